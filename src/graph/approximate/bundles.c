#include "graph/approximate/bundles.h"

#include "graph/exact/tensor.h"

#include <stdlib.h>

/* A larger table is never copied into lanes, most of which might stay empty. */
enum { LARGEST_IN_LANES = 1 << 14 };

/* Factors may be in one bundle if they have the same shape, table and share. */
typedef struct sorted_factor {
    const lt_field *field;
    double share;           /* 0 for a table in lanes */
    uint32_t table, factor; /* the table is UINT32_MAX for one in lanes */
} sorted_factor;

static int compare_kinds(const sorted_factor *a, const sorted_factor *b)
{
    if (a->table != b->table)
        return a->table < b->table ? -1 : 1;
    if (a->table != UINT32_MAX)
        return (a->share > b->share) - (a->share < b->share);
    const lt_field *field = a->field;
    size_t arity = field_arity(field, a->factor);
    if (arity != field_arity(field, b->factor))
        return arity < field_arity(field, b->factor) ? -1 : 1;
    for (size_t i = 0; i < arity; i++) {
        uint32_t left = field->n_states[field_scope(field, a->factor)[i]];
        uint32_t right = field->n_states[field_scope(field, b->factor)[i]];
        if (left != right)
            return left < right ? -1 : 1;
    }
    return 0;
}

static int compare_factors(const void *left, const void *right)
{
    const sorted_factor *a = left, *b = right;
    int order = compare_kinds(a, b);
    return order ? order : (a->factor > b->factor) - (a->factor < b->factor);
}

static void sort_factors(const lt_field *field, const double *shares, uint32_t *uses,
                         sorted_factor *order)
{
    for (size_t f = 0; f < field->n_factors; f++)
        uses[field->table_of[f]]++;
    bool sorted = true;
    for (uint32_t f = 0; f < field->n_factors; f++) {
        uint32_t table = field->table_of[f];
        if (uses[table] < LT_BUNDLE && field->tables[table].size <= LARGEST_IN_LANES)
            order[f] = (sorted_factor){field, 0, UINT32_MAX, f};
        else
            order[f] = (sorted_factor){field, shares ? shares[f] : 1, table, f};
        sorted = sorted && (!f || compare_kinds(&order[f - 1], &order[f]) <= 0);
    }
    if (!sorted)
        qsort(order, field->n_factors, sizeof *order, compare_factors);
}

/* Sets the factors and sizes of each bundle. `items` is NULL, to count them. */
static size_t cut_bundles(const lt_field *field, const sorted_factor *order,
                          lt_factor_bundle *items)
{
    size_t n_bundles = 0;
    for (size_t first = 0, count; first < field->n_factors; first += count, n_bundles++) {
        count = 1;
        while (count < LT_BUNDLE && first + count < field->n_factors &&
               !compare_kinds(&order[first], &order[first + count]))
            count++;
        if (!items)
            continue;
        lt_factor_bundle *bundle = &items[n_bundles];
        *bundle = (lt_factor_bundle){.count = (uint32_t)count,
                                     .arity = (uint32_t)field_arity(field, order[first].factor)};
        for (size_t lane = 0; lane < LT_BUNDLE; lane++) {
            bundle->factors[lane] = order[first + (lane < count ? lane : 0)].factor;
            bundle->has_zeros |= field_table(field, bundle->factors[lane])->has_zeros;
        }
        for (size_t i = 0; i < bundle->arity; i++)
            bundle->n_states += field->n_states[field_scope(field, bundle->factors[0])[i]];
    }
    return n_bundles;
}

static const double *weights_in_lanes(lt_field *field, const double *shares,
                                      const lt_factor_bundle *bundle)
{
    size_t size = field_table(field, bundle->factors[0])->size;
    double *weights = LT_NEW(&field->arena, double, size *LT_BUNDLE);
    if (!weights)
        return NULL;
    for (size_t lane = 0; lane < LT_BUNDLE; lane++) {
        const lt_log_table *table = field_table(field, bundle->factors[lane]);
        double power = shares ? 1 / shares[bundle->factors[lane]] : 1;
        for (size_t i = 0; i < size; i++)
            weights[i * LT_BUNDLE + lane] = (table->logs[i] - table->most) * power;
    }
    LT_KERNELS(lt_tensor_kernels)->exp(weights, size * LT_BUNDLE);
    return weights;
}

static void give_tables(lt_field *field, const double *shares, const sorted_factor *order,
                        lt_bundles *bundles)
{
    const lt_coupling *shared = NULL;
    for (size_t b = 0, first = 0; b < bundles->count; first += bundles->items[b++].count) {
        lt_factor_bundle *bundle = &bundles->items[b];
        const lt_log_table *table = field_table(field, bundle->factors[0]);
        if (order[first].table == UINT32_MAX) {
            bundle->weights = weights_in_lanes(field, shares, bundle);
        } else {
            if (!first || compare_kinds(&order[first - 1], &order[first])) {
                lt_coupling made = coupling_of(table, order[first].share, &field->arena);
                shared = lt_arena_copy(&field->arena, &made, 1, sizeof made);
            }
            bundle->shared = shared;
        }
        bundles->work += 40 * (size_t)bundle->n_states + table->size;
    }
}

static void give_messages(lt_field *field, lt_bundles *bundles)
{
    size_t n_states = 0, n_slots = 0;
    for (size_t b = 0; b < bundles->count; b++) {
        n_states += bundles->items[b].n_states;
        n_slots += bundles->items[b].arity;
        bundles->most_states = lt_max(bundles->most_states, bundles->items[b].n_states);
    }
    double *messages = LT_ZEROED(&field->arena, double, n_states *LT_BUNDLE);
    int32_t *starts = LT_NEW(&field->arena, int32_t, n_slots * LT_BUNDLE);
    for (size_t b = 0; !field->arena.failed && b < bundles->count; b++) {
        lt_factor_bundle *bundle = &bundles->items[b];
        bundle->messages = messages;
        bundle->starts = starts;
        for (size_t i = 0; i < bundle->arity; i++) {
            for (size_t lane = 0; lane < LT_BUNDLE; lane++) {
                size_t link = field->scope_start[bundle->factors[lane]] + i;
                *starts++ = (int32_t)field->state_start[field->scopes[link]];
                if (lane < bundle->count)
                    bundles->message_at[link] = messages + lane;
            }
            messages +=
                (size_t)field->n_states[field_scope(field, *bundle->factors)[i]] * LT_BUNDLE;
        }
    }
}

bool lt_bundles_build(lt_field *field, const double *shares, lt_bundles *bundles)
{
    lt_arena scratch = {0};
    sorted_factor *order = LT_NEW(&scratch, sorted_factor, field->n_factors);
    uint32_t *uses = LT_ZEROED(&scratch, uint32_t, field->n_tables);
    *bundles = (lt_bundles){
        .message_at = LT_NEW(&field->arena, const double *, field->scope_start[field->n_factors])};
    field->arena.failed |= scratch.failed;
    if (!field->arena.failed) {
        sort_factors(field, shares, uses, order);
        bundles->count = cut_bundles(field, order, NULL);
        bundles->items = LT_NEW(&field->arena, lt_factor_bundle, bundles->count);
    }
    if (!field->arena.failed) {
        cut_bundles(field, order, bundles->items);
        give_tables(field, shares, order, bundles);
        give_messages(field, bundles);
    }
    lt_arena_free(&scratch);
    return !field->arena.failed;
}

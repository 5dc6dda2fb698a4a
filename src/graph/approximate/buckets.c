#include "graph/approximate/buckets.h"

#include "base/error.h"
#include "base/monitor.h"
#include "graph/exact/order.h"

#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_TRIALS = 8,
    NEWEST_TRIED = 32, /* of a variable's mini-buckets, for each table */
    WIDEST_ORDERED_GRID = 40,
    LARGEST_BUCKET = 1 << 30,
};
static const double ordering_work = 3e7;

/* Variables in their order, none of which has just one live state. */
typedef struct scope {
    uint32_t arity, first_item;
    size_t size;
    uint32_t variables[LATENS_GRAPH_MAX_SCOPE];
} scope;

typedef struct sized_item {
    size_t size;
    uint32_t item;
} sized_item;

typedef struct planner {
    const lt_field *field;
    lt_buckets *buckets;
    size_t limit;
    uint32_t *waiting; /* (n): the first of the items that each variable is the next to leave */
    sized_item *sorted;
    scope *open;
    size_t sorted_room, open_room;
    bool failed;
} planner;

/* The exact engine's order; but a model too wide for it to finish goes in its declared order. */
static latens_status find_order(const lt_field *field, lt_buckets *buckets, lt_arena *scratch,
                                latens_error *error)
{
    size_t n = field->n_variables, count = 0;
    size_t *starts = LT_NEW(scratch, size_t, field->n_factors + 1);
    lt_part part = {.n_variables = n,
                    .roles = LT_ZEROED(scratch, uint8_t, n),
                    .n_leaves = field->n_factors,
                    .scope_start = starts,
                    .scopes = field->scopes};
    if (scratch->failed)
        return lt_fail_memory(error);
    lt_ordering ordering = {0};
    latens_status status = LATENS_OK;
    if (lt_min(field->height, field->width) <= WIDEST_ORDERED_GRID) {
        for (size_t f = 0; f <= field->n_factors; f++)
            starts[f] = field->scope_start[f];
        status = lt_ordering_start(&ordering, &part, buckets->sizes, error);
    }
    for (uint64_t trial = 0;
         !status && ordering.core && trial < MOST_TRIALS && ordering.work < ordering_work; trial++)
        status = lt_ordering_try(&ordering, trial, error);
    for (uint32_t v = 0; v < n && !status; v++) {
        if (!ordering.complete || buckets->sizes[v] == 1)
            buckets->order[count++] = v;
    }
    if (!status && ordering.complete)
        memcpy(buckets->order + count, ordering.order, ordering.count * sizeof(uint32_t));
    for (uint32_t i = 0; i < n && !status; i++)
        buckets->rank[buckets->order[i]] = i;
    lt_ordering_free(&ordering);
    return status;
}

/* Adds the item's variables to `into`. Returns false, with `into` spoilt, at a size past `limit`.
 */
static bool merge(const planner *work, uint32_t item, size_t limit, scope *into)
{
    const lt_buckets *buckets = work->buckets;
    size_t n_factors = work->field->n_factors;
    const lt_bucket *from = item < n_factors ? NULL : &buckets->items[item - n_factors];
    const uint32_t *variables =
        from ? buckets->scopes + from->scope + 1 : field_scope(work->field, item);
    size_t arity = from ? from->arity - 1 : field_arity(work->field, item);
    for (size_t i = 0; i < arity; i++) {
        uint32_t v = variables[i], place = into->arity;
        while (place && buckets->rank[into->variables[place - 1]] > buckets->rank[v])
            place--;
        if (buckets->sizes[v] == 1 || (place && into->variables[place - 1] == v))
            continue;
        if ((into->size *= buckets->sizes[v]) > limit)
            return false;
        for (size_t j = into->arity++; j > place; j--)
            into->variables[j] = into->variables[j - 1];
        into->variables[place] = v;
    }
    return true;
}

/* Scopes are seldom full, so these two leave the unused variables alone. */
static void find_scope(const planner *work, uint32_t item, scope *own)
{
    own->arity = 0;
    own->first_item = LT_NO_BUCKET;
    own->size = 1;
    merge(work, item, SIZE_MAX, own);
}

static void copy_scope(const scope *from, scope *to)
{
    enum { USUAL_ARITY = 8 };
    memcpy(to, from, offsetof(scope, variables[USUAL_ARITY]));
    if (from->arity > USUAL_ARITY)
        *to = *from;
}

static void add_item(uint32_t *first, uint32_t *next_item, uint32_t item)
{
    next_item[item] = *first;
    *first = item;
}

static int by_falling_size(const void *left, const void *right)
{
    const sized_item *a = left, *b = right;
    return a->size != b->size ? (a->size < b->size) - (a->size > b->size)
                              : (a->item > b->item) - (a->item < b->item);
}

/* Puts each item, largest first, in the open mini-bucket that it enlarges least. */
static size_t fill_open(planner *work, size_t n_items)
{
    size_t n_open = 0;
    for (size_t i = 0; i < n_items; i++) {
        uint32_t item = work->sorted[i].item;
        size_t best = n_open;
        scope merged, tried;
        double least = INFINITY;
        for (size_t j = n_open - lt_min(n_open, NEWEST_TRIED); j < n_open && least > 1; j++) {
            copy_scope(&work->open[j], &tried);
            if (merge(work, item, lt_max(work->limit, tried.size), &tried) &&
                (double)tried.size / (double)work->open[j].size < least) {
                least = (double)tried.size / (double)work->open[best = j].size;
                copy_scope(&tried, &merged);
            }
        }
        if (best == n_open)
            find_scope(work, item, &merged);
        if (best == n_open && !lt_reserve(&work->open, &work->open_room, ++n_open, sizeof merged)) {
            work->failed = true;
            return 0;
        }
        add_item(&merged.first_item, work->buckets->next_item, item);
        copy_scope(&merged, &work->open[best]);
    }
    return n_open;
}

static void close_bucket(planner *work, const scope *open)
{
    lt_buckets *buckets = work->buckets;
    size_t n_factors = work->field->n_factors, own = n_factors + buckets->count;
    work->failed =
        work->failed || own >= LT_NO_BUCKET ||
        !lt_reserve(&buckets->items, &buckets->item_room, buckets->count + 1, sizeof(lt_bucket)) ||
        !lt_reserve(&buckets->next_item, &buckets->next_room, own + 1, sizeof(uint32_t)) ||
        !lt_reserve(&buckets->scopes, &buckets->scope_room, buckets->n_scopes + open->arity,
                    sizeof(uint32_t));
    if (work->failed)
        return;
    for (uint32_t item = open->first_item; item != LT_NO_BUCKET; item = buckets->next_item[item]) {
        if (item >= n_factors)
            buckets->items[item - n_factors].parent = (uint32_t)buckets->count;
    }
    buckets->items[buckets->count++] =
        (lt_bucket){buckets->n_scopes, open->arity, open->size, open->first_item, LT_NO_BUCKET};
    memcpy(buckets->scopes + buckets->n_scopes, open->variables, open->arity * sizeof(uint32_t));
    buckets->n_scopes += open->arity;
    size_t count = buckets->sizes[open->variables[0]], rest = open->size / count;
    buckets->entries += (double)(open->size + 2 * rest + count);
    buckets->largest = lt_max(buckets->largest, open->size);
    if (open->arity > 1)
        add_item(&work->waiting[open->variables[1]], buckets->next_item, (uint32_t)own);
}

static void split_bucket(planner *work, uint32_t v)
{
    size_t n_items = 0;
    for (uint32_t item = work->waiting[v]; item != LT_NO_BUCKET && !work->failed;
         item = work->buckets->next_item[item]) {
        work->failed =
            !lt_reserve(&work->sorted, &work->sorted_room, n_items + 1, sizeof(sized_item));
        scope own;
        find_scope(work, item, &own);
        if (!work->failed)
            work->sorted[n_items++] = (sized_item){own.size, item};
    }
    if (n_items)
        qsort(work->sorted, n_items, sizeof *work->sorted, by_falling_size);
    else
        close_bucket(work, &(scope){1, LT_NO_BUCKET, work->buckets->sizes[v], {v}});
    for (size_t i = 0, n_open = fill_open(work, n_items); i < n_open; i++)
        close_bucket(work, &work->open[i]);
}

/* Stops once the entries pass `most`. */
static latens_status split_all(planner *work, double most, latens_error *error)
{
    lt_buckets *buckets = work->buckets;
    size_t n = work->field->n_variables;
    buckets->count = buckets->n_scopes = buckets->largest = 0;
    buckets->entries = 0;
    buckets->first_constant = LT_NO_BUCKET;
    memset(work->waiting, 0xFF, n * sizeof *work->waiting);
    for (uint32_t f = 0; f < work->field->n_factors; f++) {
        scope own;
        find_scope(work, f, &own);
        uint32_t *first = own.arity ? &work->waiting[own.variables[0]] : &buckets->first_constant;
        add_item(first, buckets->next_item, f);
    }
    for (size_t i = 0; i < n && !work->failed && buckets->entries <= most; i++) {
        if (lt_check_cancel(error))
            return LATENS_CANCELLED;
        split_bucket(work, buckets->order[i]);
        buckets->start[i + 1] = (uint32_t)buckets->count;
    }
    return work->failed ? lt_fail_memory(error) : LATENS_OK;
}

latens_status lt_buckets_plan(lt_field *field, double bytes, lt_buckets *buckets,
                              latens_error *error)
{
    size_t n = field->n_variables;
    lt_arena scratch = {0};
    *buckets = (lt_buckets){.sizes = LT_ZEROED(&field->arena, uint32_t, n),
                            .order = LT_NEW(&field->arena, uint32_t, n),
                            .rank = LT_NEW(&field->arena, uint32_t, n),
                            .start = LT_ZEROED(&field->arena, uint32_t, n + 1)};
    planner work = {field, buckets, .waiting = LT_NEW(&field->arena, uint32_t, n)};
    if (field->arena.failed || !lt_reserve(&buckets->next_item, &buckets->next_room,
                                           field->n_factors + 1, sizeof(uint32_t)))
        return lt_fail_memory(error);
    for (size_t v = 0; v < n; v++) {
        for (size_t k = 0; k < field->n_states[v]; k++)
            buckets->sizes[v] += field_node(field, v)[k] > -INFINITY;
    }
    latens_status status = find_order(field, buckets, &scratch, error);
    double most = bytes / sizeof(double);
    work.limit = (size_t)exp2(floor(log2(fmax(1, fmin(most, LARGEST_BUCKET)))));
    for (; !status; work.limit /= 2) {
        status = split_all(&work, work.limit > 1 ? most : INFINITY, error);
        if (work.limit == 1 || buckets->entries <= most)
            break;
    }
    lt_free(work.sorted);
    lt_free(work.open);
    lt_arena_free(&scratch);
    return status;
}

void lt_buckets_free(lt_buckets *buckets)
{
    lt_free(buckets->items);
    lt_free(buckets->scopes);
    lt_free(buckets->next_item);
}

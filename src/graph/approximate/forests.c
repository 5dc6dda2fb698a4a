/* Forests of a factor graph: sets of factors with no cycle through them and their variables. */
#include "graph/approximate/estimate.h"
#include "graph/components.h"

#include <float.h>
#include <string.h>

/* Forests are chosen for strength while the sorting that this takes stays within the work. */
enum { MOST_CHOSEN = 32, SORTING_WORK = 1 << 21, LEAST_RADIX = 64, AHEAD = 8 };

typedef struct ranked {
    uint32_t key, factor;
} ranked;

static void separate(const lt_field *field, size_t factor, uint32_t *leader)
{
    for (size_t i = field->scope_start[factor]; i < field->scope_start[factor + 1]; i++)
        leader[field->scopes[i]] = field->scopes[i];
}

/* Adds the factor to the forest unless that would close a cycle. */
static bool join(const lt_field *field, size_t factor, uint32_t *leader)
{
    uint32_t roots[LATENS_GRAPH_MAX_SCOPE];
    size_t arity = field_arity(field, factor), least = 0;
    for (size_t i = 0; i < arity; i++) {
        roots[i] = find_leader(leader, field_scope(field, factor)[i]);
        for (size_t j = 0; j < i; j++) {
            if (roots[j] == roots[i])
                return false;
        }
        least = roots[i] < roots[least] ? i : least;
    }
    for (size_t i = 0; i < arity; i++)
        leader[roots[i]] = roots[least];
    return true;
}

bool lt_field_is_forest(lt_field *field)
{
    if (field->width)
        return field->width == 1 || field->height == 1;
    if (field->n_factors && field->n_factors >= field->n_variables)
        return false;
    uint32_t *leader = LT_NEW(&field->arena, uint32_t, field->n_variables);
    for (uint32_t v = 0; leader && v < field->n_variables; v++)
        leader[v] = v;
    size_t joined = 0;
    while (leader && joined < field->n_factors && join(field, joined, leader))
        joined++;
    return leader && joined == field->n_factors;
}

/* How far the table is from a product of one for its first variable and one for the rest: the
 * spread of its logs once the means of rows and columns are taken out. `means` is scratch. */
static double strength_of(const lt_log_table *table, size_t n_rows, double *means)
{
    size_t n_columns = table->size / n_rows;
    double floor = table->least - 10, all = 0, squares = 0;
    for (size_t r = 0; r < n_rows; r++) {
        means[r] = 0;
        for (size_t c = 0; c < n_columns; c++)
            means[r] += fmax(table->logs[r * n_columns + c], floor) / (double)n_columns;
        all += means[r] / (double)n_rows;
    }
    for (size_t c = 0; c < n_columns; c++) {
        double column = 0;
        for (size_t r = 0; r < n_rows; r++)
            column += fmax(table->logs[r * n_columns + c], floor) / (double)n_rows;
        for (size_t r = 0; r < n_rows; r++) {
            double rest = fmax(table->logs[r * n_columns + c], floor) - means[r] - column + all;
            squares += rest * rest;
        }
    }
    return sqrt(squares / table->size) + 1e-9;
}

/* The bits of a positive float rise with it, so the key falls. */
static uint32_t key_of(double priority)
{
    const float rounded = (float)fmin(priority, FLT_MAX);
    uint32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    return ~bits;
}

/* Stable. `spare` has room for as many again. */
static void sort_by_key(ranked *order, ranked *spare, size_t count)
{
    for (size_t i = 1; count < LEAST_RADIX && i < count; i++) {
        const ranked item = order[i];
        size_t place = i;
        for (; place && order[place - 1].key > item.key; place--)
            order[place] = order[place - 1];
        order[place] = item;
    }
    for (unsigned shift = 0; count >= LEAST_RADIX && shift < 32; shift += 8) {
        const ranked *from = shift % 16 ? spare : order;
        ranked *to = shift % 16 ? order : spare;
        uint32_t next[UINT8_MAX + 2] = {0};
        for (size_t i = 0; i < count; i++)
            next[(uint8_t)(from[i].key >> shift) + 1]++;
        for (size_t digit = 0; digit < UINT8_MAX; digit++)
            next[digit + 1] += next[digit];
        for (size_t i = 0; i < count; i++)
            to[next[(uint8_t)(from[i].key >> shift)]++] = from[i];
    }
}

/* Makes one forest, greedily, and counts its factors' uses. */
static void grow_forest(const lt_field *field, const ranked *order, size_t count, uint32_t *leader,
                        double *uses)
{
    if (!count)
        return;
    /* Once few factors are left, only their own variables need to be set apart. */
    const bool few = 2 * count < field->n_variables;
    for (size_t i = 0; few && i < count; i++)
        separate(field, order[i].factor, leader);
    for (uint32_t v = 0; !few && v < field->n_variables; v++)
        leader[v] = v;
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count)
            __builtin_prefetch(field_scope(field, order[i + AHEAD].factor));
        uses[order[i].factor] += join(field, order[i].factor, leader);
    }
}

double *lt_forest_shares(lt_field *field)
{
    size_t m = field->n_factors, n_forests = 0;
    lt_arena scratch = {0};
    double *uses = LT_ZEROED(&field->arena, double, m);
    double *strengths = LT_ZEROED(&scratch, double, field->n_tables);
    double *means = LT_NEW(&scratch, double, field->most_states);
    ranked *order = LT_NEW(&scratch, ranked, 2 * m);
    uint32_t *leader = LT_NEW(&scratch, uint32_t, field->n_variables);
    size_t count = uses && !scratch.failed ? m : 0;
    for (uint32_t f = 0; f < count; f++) {
        double *strength = &strengths[field->table_of[f]];
        if (*strength == 0)
            *strength =
                strength_of(field_table(field, f), field->n_states[*field_scope(field, f)], means);
    }
    for (size_t chosen = lt_min(MOST_CHOSEN, 1 + SORTING_WORK / (m + 1)); n_forests < chosen;
         n_forests++) {
        for (uint32_t f = 0; f < count; f++)
            order[f] = (ranked){key_of(strengths[field->table_of[f]] / (uses[f] + 0.01)), f};
        if (count)
            sort_by_key(order, order + m, count);
        grow_forest(field, order, count, leader, uses);
    }
    /* More forests take in whatever none has yet. */
    while (count) {
        size_t left = 0;
        for (size_t i = 0; i < count; i++) {
            if (uses[order[i].factor] == 0)
                order[left++] = order[i];
        }
        n_forests += (count = left) > 0;
        grow_forest(field, order, count, leader, uses);
    }
    field->arena.failed |= scratch.failed;
    lt_arena_free(&scratch);
    for (size_t f = 0; !field->arena.failed && f < m; f++)
        uses[f] /= (double)n_forests;
    return field->arena.failed ? NULL : uses;
}

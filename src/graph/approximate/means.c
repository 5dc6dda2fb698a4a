#include "graph/approximate/means.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct facer {
    lt_means *means;
    uint32_t *made; /* for each table and end, one more than its facing */
    uint32_t count;
    double *next_rows;
} facer;

static lt_facing face(facer *work, const lt_log_table *table, bool first, size_t count)
{
    if (table->form == LT_TABLE_POTTS)
        return (lt_facing){.base = table->diagonal - table->cap, .bonus = table->cap};
    const lt_facing facing = {work->next_rows, table->size / count, 0, 0};
    for (size_t j = 0; j < facing.n_rows; j++) {
        for (size_t k = 0; k < count; k++)
            *work->next_rows++ = table->logs[first ? k * facing.n_rows + j : j * count + k];
    }
    return facing;
}

static lt_means_link link_of(facer *work, uint32_t factor, uint32_t v)
{
    const lt_field *field = work->means->field;
    const lt_log_table *table = field_table(field, factor);
    if (field_arity(field, factor) > 2 || table->has_zeros)
        return (lt_means_link){LT_NO_FACING, factor};
    const uint32_t *scope = field_scope(field, factor);
    const bool first = scope[0] == v;
    uint32_t *made = &work->made[2 * (size_t)field->table_of[factor] + first];
    if (!*made) {
        work->means->facings[work->count] = face(work, table, first, field->n_states[v]);
        *made = ++work->count;
    }
    return (lt_means_link){*made - 1, (uint32_t)field->state_start[scope[first]]};
}

static void list_links(facer *work)
{
    lt_means *means = work->means;
    const lt_field *field = means->field;
    uint32_t count = 0;
    for (size_t m = 0; m < field->n_variables; m++) {
        const uint32_t v = means->members[m].variable;
        means->link_start[m] = count;
        for (size_t i = field->link_start[v]; i < field->link_start[v + 1]; i++)
            means->links[count++] = link_of(work, field->factors_of[i], v);
    }
    means->link_start[field->n_variables] = count;
}

void lt_means_lay_out(lt_field *field, const lt_member *members, double *q, lt_means *means)
{
    const size_t n = field->n_variables;
    lt_arena *arena = &field->arena, scratch = {0};
    size_t n_entries = LT_MOST_LANES;
    for (size_t t = 0; t < field->n_tables; t++)
        n_entries +=
            field->tables[t].form == LT_TABLE_POTTS ? 0 : 2 * (size_t)field->tables[t].size;
    *means =
        (lt_means){field,
                   members,
                   field->link_start ? LT_NEW(arena, uint32_t, n + 1) : NULL,
                   field->link_start ? LT_NEW(arena, lt_means_link, field->link_start[n]) : NULL,
                   LT_NEW(arena, lt_facing, 2 * field->n_tables),
                   q ? q : LT_NEW(arena, double, field->state_start[n]),
                   INFINITY};
    facer work = {means, LT_ZEROED(&scratch, uint32_t, 2 * field->n_tables), 0,
                  LT_NEW(arena, double, n_entries)};
    arena->failed |= scratch.failed;
    if (!arena->failed) {
        if (field->link_start)
            list_links(&work);
        for (size_t i = 0; !field->link_start && i < 2 * field->n_tables; i++)
            means->facings[i] = face(&work, &field->tables[i / 2], i % 2, field->most_states);
        memset(work.next_rows, 0, LT_MOST_LANES * sizeof(double));
    }
    lt_arena_free(&scratch);
}

typedef struct expectation {
    const lt_field *field;
    const double *q, *logs;
    const uint32_t *last; /* of the scope */
    uint32_t variable;
    double floor;
} expectation;

/* Over the scope from `scope` on. `weight` is the chance of the earlier states, and is kept above 0
 * so that a zero within reach always shows. Once the variable is passed, `sums` is its state's. */
static void expect(const expectation *work, const uint32_t *scope, size_t entry, double weight,
                   double *sums)
{
    const size_t count = work->field->n_states[*scope];
    const double *q = work->q + work->field->state_start[*scope];
    const bool own = *scope == work->variable;
    if (scope < work->last) {
        for (size_t k = 0; k < count; k++) {
            if (own)
                expect(work, scope + 1, entry * count + k, weight, sums + k);
            else if (q[k] > 0)
                expect(work, scope + 1, entry * count + k, weight * q[k] + DBL_MIN, sums);
        }
        return;
    }
    const double *logs = work->logs + entry * count, floor = work->floor;
    double sum = 0;
    for (size_t k = 0; own && k < count; k++)
        sums[k] += weight * (logs[k] > floor ? logs[k] : floor);
    for (size_t k = 0; !own && k < count; k++)
        sum += q[k] > 0 ? q[k] * (logs[k] > floor ? logs[k] : floor) : 0;
    *sums += weight * sum;
}

void lt_means_add_factor(const lt_means *means, uint32_t factor, uint32_t v, double share,
                         double *sums)
{
    const lt_field *field = means->field;
    const lt_log_table *table = field_table(field, factor);
    const uint32_t *scope = field_scope(field, factor);
    const expectation work = {field,       means->q,
                              table->logs, scope + field_arity(field, factor) - 1,
                              v,           table->least - means->depth};
    expect(&work, scope, 0, share, sums);
}

#include "graph/learn/rows.h"

#include "base/error.h"
#include "base/number.h"
#include "base/parallel.h"
#include "graph/evidence.h"

#include <math.h>
#include <string.h>

enum { BLOCK_CELLS = 1 << 17, FEWEST_ROWS = 1024, RUN = 128, COUNTING_TASKS = 8 };

bool lt_shape_of(const latens_graph *model, lt_arena *arena, latens_graph *shape)
{
    lt_graph_expand(model);
    *shape = *model;
    shape->height = shape->width = 0;
    shape->grid_lists = NULL;
    shape->values = NULL;
    shape->log_constant = 0;
    shape->logs = !model->directed;
    if (!(shape->table_start = LT_ZEROED(arena, size_t, model->n_factors + 1)))
        return false;
    for (size_t f = 0; f < model->n_factors; f++)
        shape->table_start[f + 1] = shape->table_start[f] + graph_table_size(model, f);
    shape->n_values = shape->table_start[model->n_factors];
    return true;
}

typedef struct counting {
    const latens_graph *shape;
    const lt_weighted_rows *rows;
    size_t factors_in_task;
    double *counts;
} counting;

static latens_status count_factors(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker, (void)error;
    const counting *job = context;
    const latens_graph *shape = job->shape;
    const lt_weighted_rows *rows = job->rows;
    size_t first = task * job->factors_in_task, n = shape->n_variables;
    size_t end = lt_min(first + job->factors_in_task, shape->n_factors);
    for (size_t start = 0; start < rows->count; start += RUN) {
        for (size_t f = first; f < end; f++) {
            for (size_t r = start; r < lt_min(start + RUN, rows->count); r++) {
                size_t entry = shape_entry(shape, f, rows->cells + r * n);
                if (entry != SIZE_MAX)
                    job->counts[entry] += rows->weights[r];
            }
        }
    }
    return LATENS_OK;
}

/* Adds each row's weight to its entry in every factor whose variables it observes. */
static latens_status count_rows(const latens_graph *shape, const lt_weighted_rows *rows,
                                double *counts, latens_error *error)
{
    size_t n_workers = lt_workers_for(lt_min(COUNTING_TASKS, rows->count / RUN + 1));
    counting job = {shape, rows, .factors_in_task = lt_ceil_div(shape->n_factors, n_workers)};
    job.counts = counts;
    return lt_parallel_for(n_workers, n_workers, count_factors, &job, error);
}

typedef struct gatherer {
    const latens_graph *shape;
    const lt_training_source *source;
    lt_training_rows *rows;
    int32_t *block;            /* as read, with the table's columns */
    lt_weighted_rows complete; /* of the block, waiting to be counted */
    size_t *slots, n_slots;    /* open-addressed: a kept row's number plus 1 */
    size_t room[3];
} gatherer;

static size_t *find_slot(const gatherer *g, const int32_t *cells)
{
    size_t n = g->shape->n_variables;
    for (size_t at = lt_hash_words((const uint32_t *)cells, n);; at++) {
        size_t *slot = &g->slots[at & (g->n_slots - 1)];
        if (!*slot || !memcmp(g->rows->kept.cells + (*slot - 1) * n, cells, n * sizeof *cells))
            return slot;
    }
}

static bool keep_row(gatherer *g, const int32_t *cells, double weight, size_t origin)
{
    lt_weighted_rows *kept = &g->rows->kept;
    size_t n = g->shape->n_variables;
    if (2 * kept->count >= g->n_slots) {
        lt_free(g->slots);
        g->n_slots = lt_max(4 * g->n_slots, 1024);
        if (!(g->slots = lt_alloc_zeroed(g->n_slots, sizeof *g->slots)))
            return false;
        for (size_t r = 0; r < kept->count; r++)
            *find_slot(g, kept->cells + r * n) = r + 1;
    }
    size_t *slot = find_slot(g, cells);
    if (*slot) {
        kept->weights[*slot - 1] += weight;
        return true;
    }
    if (!lt_reserve(&kept->cells, &g->room[0], (kept->count + 1) * n, sizeof *cells) ||
        !lt_reserve(&kept->weights, &g->room[1], kept->count + 1, sizeof weight) ||
        !lt_reserve(&kept->origins, &g->room[2], kept->count + 1, sizeof origin))
        return false;
    memcpy(kept->cells + kept->count * n, cells, n * sizeof *cells);
    kept->weights[kept->count] = weight;
    kept->origins[kept->count] = origin;
    *slot = ++kept->count;
    for (size_t v = 0; v < n; v++)
        g->rows->observed[v] |= cells[v] >= 0;
    return true;
}

static latens_status refuse_gap(const latens_graph *shape, const int32_t *cells, size_t row,
                                latens_error *error)
{
    size_t v = 0;
    while (cells[v] >= 0)
        v++;
    return lt_fail_at_row(error, LATENS_INPUT, row,
                          "\"%s\" is missing, but pseudo-likelihood needs complete rows; use the "
                          "method \"exact\" or \"bp\"",
                          shape->variable_names[v]);
}

static latens_status take_row(gatherer *g, const int32_t *read, size_t row, latens_error *error)
{
    const lt_training_source *source = g->source;
    size_t n = g->shape->n_variables, n_columns = source->table->n_columns, n_seen = 0;
    double weight = source->weights ? source->weights[row] : 1;
    if (!(weight >= 0 && weight <= 1e100))
        return lt_fail_at_row(error, LATENS_INPUT, row,
                              "the weight is %s, but must be from 0 to 1e100",
                              lt_format_number(weight).chars);
    int32_t *cells = g->complete.cells + g->complete.count * n;
    if (n_columns < n)
        memset(cells, -1, n * sizeof *cells);
    for (size_t c = 0; c < n_columns; c++) {
        cells[graph_list_at(source->columns, c)] = read[c];
        n_seen += read[c] >= 0;
    }
    if (weight == 0 || !n_seen)
        return LATENS_OK;
    g->rows->total += weight;
    g->rows->least = weight < g->rows->least ? weight : g->rows->least;
    if (n_seen < n && source->for_pseudo)
        return refuse_gap(g->shape, cells, row, error);
    if (n_seen < n || source->for_pseudo)
        return keep_row(g, cells, weight, row) ? LATENS_OK : lt_fail_memory(error);
    g->complete.weights[g->complete.count++] = weight;
    return LATENS_OK;
}

static latens_status take_block(gatherer *g, size_t first, size_t count, latens_error *error)
{
    latens_status status = LATENS_OK;
    g->complete.count = 0;
    for (size_t r = 0; r < count && !status; r++)
        status = take_row(g, g->block + r * g->source->table->n_columns, first + r, error);
    if (status || !g->complete.count)
        return status;
    memset(g->rows->observed, true, g->shape->n_variables);
    return count_rows(g->shape, &g->complete, g->rows->counts, error);
}

latens_status lt_training_rows_read(const latens_graph *shape, const lt_training_source *source,
                                    lt_training_rows *rows, latens_error *error)
{
    size_t n = shape->n_variables, n_rows = source->table->n_rows;
    size_t most = lt_min(lt_max(BLOCK_CELLS / (n + 1), FEWEST_ROWS), n_rows);
    *rows = (lt_training_rows){.counts = lt_alloc_zeroed(shape->n_values, sizeof(double)),
                               .observed = lt_alloc_zeroed(n, sizeof(bool)),
                               .seen = lt_alloc(shape->n_values, sizeof(double)),
                               .least = INFINITY};
    lt_arena arena = {0};
    gatherer g = {shape, source, rows, .block = LT_NEW(&arena, int32_t, most * n),
                  .complete = {.cells = LT_NEW(&arena, int32_t, most * n),
                               .weights = LT_NEW(&arena, double, most)}};
    lt_evidence_reader reader;
    latens_status status =
        arena.failed || !rows->counts || !rows->seen || !rows->observed
            ? lt_fail_memory(error)
            : lt_evidence_open(&reader, shape, source->columns, source->table, &arena, error);
    for (size_t first = 0; first < n_rows && !status; first += most) {
        size_t count = lt_min(most, n_rows - first);
        status = lt_evidence_read(&reader, first, count, g.block, error);
        if (!status)
            status = take_block(&g, first, count, error);
    }
    lt_free(g.slots);
    lt_arena_free(&arena);
    if (status)
        return status;
    if (rows->total == 0)
        return lt_fail(error, LATENS_INPUT, "there is nothing to fit: no row observes a variable");
    memcpy(rows->seen, rows->counts, shape->n_values * sizeof(double));
    return count_rows(shape, &rows->kept, rows->seen, error);
}

void lt_training_rows_free(lt_training_rows *rows)
{
    lt_free(rows->counts);
    lt_free(rows->seen);
    lt_free(rows->observed);
    lt_free(rows->kept.cells);
    lt_free(rows->kept.weights);
    lt_free(rows->kept.origins);
}

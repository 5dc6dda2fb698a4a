#include "base/error.h"
#include "base/meter.h"
#include "base/parallel.h"
#include "dist/tails.h"
#include "hmm/run.h"

#include <latens/hmm_checking.h>
#include <math.h>
#include <string.h>

/* A task remembers the tails of the counts below REMEMBERED that it meets. */
enum { TASK_ROWS = 64 * LT_TILE, REMEMBERED = 256 };

struct checker {
    const latens_hmm *model;
    const lt_hmm_data *data;
    size_t n_predicted; /* the chain's states if a part is centred, and otherwise the user's */
    const double *predicted;
    double *residuals;
};

/* One part's work within a task. */
struct scorer {
    const struct checker *checker;
    const lt_hmm_part *part;
    double *scratch, *row, *weights;
    lt_dist_tails *remembered; /* (REMEMBERED, n_fixed), for a part that reads one count */
    bool is_known[REMEMBERED];
};

/* Half of any probability at the point itself goes to each side. */
static lt_dist_tails middle_tails(const lt_hmm_part *part, size_t state, lt_dist_point point)
{
    const lt_dist_tails through = lt_dist_tails_at(&part->by_state[state], &point);
    if (part->dist->value.domain != LT_DIST_WHOLE && !(part->family->zero_mass && point.x == 0))
        return through;
    lt_dist_tails middle = lt_dist_no_tails;
    point.x--;
    lt_dist_add_tails(&middle, 0.5, lt_dist_tails_at(&part->by_state[state], &point));
    lt_dist_add_tails(&middle, 0.5, through);
    return middle;
}

static const lt_dist_tails *recall(struct scorer *scorer, lt_dist_point point)
{
    const lt_hmm_part *part = scorer->part;
    if (!scorer->remembered || point.x >= REMEMBERED)
        return NULL;
    const size_t count = (size_t)point.x;
    lt_dist_tails *tails = scorer->remembered + count * part->n_fixed;
    for (size_t i = 0; i < part->n_fixed && !scorer->is_known[count]; i++)
        tails[i] = middle_tails(part, i, point);
    scorer->is_known[count] = true;
    return tails;
}

static const double *weights_at(const struct scorer *scorer, size_t row)
{
    const struct checker *checker = scorer->checker;
    const double *predicted = checker->predicted + row * checker->n_predicted;
    if (checker->n_predicted == scorer->part->n_fixed)
        return predicted;
    memset(scorer->weights, 0, checker->model->n_states * sizeof(double));
    for (size_t i = 0; i < checker->n_predicted; i++)
        scorer->weights[lt_hmm_owner(checker->model, i)] += predicted[i];
    return scorer->weights;
}

static double residual_at(struct scorer *scorer, const double *weights, size_t column)
{
    const lt_hmm_part *part = scorer->part;
    const lt_dist_point point = {column, scorer->row[column], scorer->row + part->n_columns,
                                 scorer->row};
    if (isnan(point.x) || part->family->symbols)
        return NAN;
    const lt_dist_tails *known = recall(scorer, point);
    lt_dist_tails sum = lt_dist_no_tails;
    for (size_t i = 0; i < part->n_fixed; i++) {
        if (weights[i] > 0)
            lt_dist_add_tails(&sum, weights[i], known ? known[i] : middle_tails(part, i, point));
    }
    return lt_dist_normal_score(sum);
}

static latens_status score_tile(struct scorer *scorer, size_t first, latens_error *error)
{
    const struct checker *checker = scorer->checker;
    const lt_hmm_part *part = scorer->part;
    const lt_tile_request tile = {
        NULL, first, lt_min(LT_TILE, checker->data->table->n_rows - first), scorer->scratch};
    lt_dist_rows rows;
    latens_status status =
        lt_hmm_read_part(checker->model, checker->data, part, &tile, &rows, error);
    for (size_t t = 0; t < tile.count && !status; t++) {
        const double *weights = weights_at(scorer, first + t);
        double *out =
            checker->residuals + (first + t) * checker->model->n_columns + part->first_column;
        for (size_t i = 0; i < part->n_columns + part->n_given; i++)
            scorer->row[i] = rows.columns[i][t];
        for (size_t column = 0; column < part->n_columns; column++)
            out[column] = residual_at(scorer, weights, column);
    }
    return status;
}

static latens_status score_task(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker;
    const struct checker *checker = context;
    const latens_hmm *model = checker->model;
    const size_t end = lt_min((task + 1) * TASK_ROWS, checker->data->table->n_rows);
    latens_status status = LATENS_OK;
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts && !status;
         part++) {
        lt_arena arena = {0};
        struct scorer scorer = {checker, part,
                                .scratch = LT_NEW(&arena, double, lt_hmm_read_size(model)),
                                .row = LT_NEW(&arena, double, part->n_columns + part->n_given),
                                .weights = LT_NEW(&arena, double, model->n_states)};
        if (part->dist->value.domain == LT_DIST_WHOLE && part->n_columns + part->n_given == 1)
            scorer.remembered = LT_NEW(&arena, lt_dist_tails, REMEMBERED * part->n_fixed);
        status = arena.failed ? lt_fail_memory(error) : LATENS_OK;
        for (size_t first = task * TASK_ROWS; first < end && !status; first += LT_TILE)
            status = score_tile(&scorer, first, error);
        lt_arena_free(&arena);
    }
    return status;
}

latens_status latens_hmm_residuals(const latens_hmm *model, const latens_table *data,
                                   double *residuals, latens_error *error)
{
    lt_markov markov = model->markov;
    for (size_t p = 0; p < model->n_parts; p++) {
        if (model->parts[p].centred) {
            markov.n_groups = markov.n_states;
            markov.group_starts = NULL;
            markov.group_of = NULL;
        }
    }
    lt_hmm_call call;
    latens_status status = lt_hmm_call_open(&call, model, data, error);
    call.run.job.markov = &markov;
    latens_filtered filtered = {
        .predicted = LT_NEW(&call.arena, double, lt_times(data->n_rows, markov.n_groups))};
    if (!status)
        status = filtered.predicted ? lt_chain_filter(&call.run.job, &filtered, error)
                                    : lt_fail_memory(error);
    struct checker checker = {model, &call.data, markov.n_groups, filtered.predicted, residuals};
    const size_t n_tasks = lt_ceil_div(data->n_rows, TASK_ROWS);
    if (!status)
        status = lt_parallel_parts("residuals", n_tasks, lt_workers_for(n_tasks), score_task,
                                   &checker, error);
    return lt_hmm_call_close(&call, status);
}

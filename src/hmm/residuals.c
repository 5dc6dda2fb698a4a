#include "base/error.h"
#include "base/meter.h"
#include "base/parallel.h"
#include "dist/tails.h"
#include "hmm/expand.h"
#include "hmm/run.h"
#include "hmm/scores.h"

#include <latens/hmm_checking.h>
#include <math.h>
#include <string.h>

/* A worker remembers the tails of as many counts as this many numbers can hold, up to a limit. */
enum { TASK_ROWS = 32 * LT_TILE, MEMORY_SIZE = 1 << 16, MOST_REMEMBERED = 4096 };

/* One worker's memory for one part. */
struct scorer {
    const struct checker *checker;
    const lt_hmm_part *part;
    double *scratch, *row;
    double *weights; /* (n_fixed, LT_TILE) */

    /* For a part that reads one count. Count c is kept at c % n_remembered. */
    size_t n_remembered;
    double *counts;            /* each plus 1, and 0 where there is none yet */
    lt_dist_tails *remembered; /* (n_remembered, n_fixed) */
};

struct checker {
    const latens_hmm *model;
    const lt_hmm_data *data;
    size_t n_predicted; /* the chain's states if a part is centred, and otherwise the user's */
    const double *predicted;
    double *residuals;
    struct scorer *scorers; /* (n_workers, n_parts) */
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

static const lt_dist_tails *recall(const struct scorer *scorer, lt_dist_point point)
{
    const lt_hmm_part *part = scorer->part;
    if (!scorer->remembered || point.x >= 0x1p52)
        return NULL;
    const size_t place = (size_t)point.x & (scorer->n_remembered - 1);
    lt_dist_tails *tails = scorer->remembered + place * part->n_fixed;
    for (size_t i = 0; i < part->n_fixed && scorer->counts[place] != point.x + 1; i++)
        tails[i] = middle_tails(part, i, point);
    scorer->counts[place] = point.x + 1;
    return tails;
}

static void read_weights(const struct scorer *scorer, size_t first, size_t count)
{
    const struct checker *checker = scorer->checker;
    const size_t n = checker->n_predicted, n_fixed = scorer->part->n_fixed;
    memset(scorer->weights, 0, n_fixed * LT_TILE * sizeof(double));
    for (size_t i = 0; i < n; i++) {
        double *weights =
            scorer->weights + (n == n_fixed ? i : lt_hmm_owner(checker->model, i)) * LT_TILE;
        for (size_t t = 0; t < count; t++)
            weights[t] += checker->predicted[(first + t) * n + i];
    }
}

static lt_dist_point point_at(const struct scorer *scorer, const lt_dist_rows *rows, size_t column,
                              size_t t)
{
    const lt_hmm_part *part = scorer->part;
    for (size_t i = 0; i < part->n_columns + part->n_given; i++)
        scorer->row[i] = rows->columns[i][t];
    return (lt_dist_point){column, scorer->row[column], scorer->row + part->n_columns, scorer->row};
}

/* Without `far`, the tails' logs are not followed. */
static lt_dist_tails mixed_tails(const struct scorer *scorer, lt_dist_point point, size_t t,
                                 bool far)
{
    const lt_dist_tails *known = recall(scorer, point);
    lt_dist_tails sum = lt_dist_no_tails;
    for (size_t i = 0; i < scorer->part->n_fixed; i++) {
        const double weight = scorer->weights[i * LT_TILE + t];
        if (!(weight > 0))
            continue;
        const lt_dist_tails tails = known ? known[i] : middle_tails(scorer->part, i, point);
        if (far) {
            lt_dist_add_tails(&sum, weight, tails);
        } else {
            sum.lower += weight * tails.lower;
            sum.upper += weight * tails.upper;
        }
    }
    return sum;
}

static bool is_normal(const lt_hmm_part *part)
{
    const lt_dist_id id = part->family->id;
    return id == LT_DIST_NORMAL || id == LT_DIST_MULTI_NORMAL || id == LT_DIST_REGRESSION;
}

static void add_normal_tails(const struct scorer *scorer, const lt_dist_rows *rows, size_t column,
                             size_t state, lt_tile_tails *sums)
{
    const lt_hmm_part *part = scorer->part;
    const lt_dist_fixed *fixed = &part->by_state[state];
    lt_dist_moments moments = lt_dist_moments_of(fixed, column, scorer->row + part->n_columns);
    const double sd = sqrt(moments.variance), *x = rows->columns[column];
    double z[LT_TILE];
#pragma omp simd
    for (size_t t = 0; t < rows->n; t++)
        z[t] = (x[t] - moments.mean) / sd;
    for (size_t t = 0; t < rows->n && part->n_given; t++) {
        moments = lt_dist_moments_of(fixed, column, point_at(scorer, rows, column, t).given);
        z[t] = (x[t] - moments.mean) / sd;
    }
    /* A variance can overflow or underflow where the standard deviation does not. */
    for (size_t t = 0; t < rows->n && !isnormal(moments.variance); t++)
        z[t] = NAN;
    LT_KERNELS(lt_score_kernels)
        ->add_normal_tails(z, scorer->weights + state * LT_TILE, rows->n, sums);
}

static void score_column(const struct scorer *scorer, const lt_dist_rows *rows, size_t column,
                         double *out)
{
    const lt_hmm_part *part = scorer->part;
    const bool has_tails = !part->family->symbols;
    const double *x = rows->columns[column];
    lt_tile_tails sums = {0};
    for (size_t i = 0; i < part->n_fixed && is_normal(part); i++)
        add_normal_tails(scorer, rows, column, i, &sums);
    for (size_t t = 0; t < rows->n && has_tails && !is_normal(part); t++) {
        if (isnan(x[t]))
            continue;
        const lt_dist_tails sum = mixed_tails(scorer, point_at(scorer, rows, column, t), t, false);
        sums.lower[t] = sum.lower;
        sums.upper[t] = sum.upper;
    }
    double scores[LT_TILE];
    LT_KERNELS(lt_score_kernels)->invert(&sums, rows->n, scores);
    for (size_t t = 0; t < rows->n; t++) {
        if (isnan(scores[t]) && has_tails && !isnan(x[t]))
            scores[t] = lt_dist_normal_score(
                mixed_tails(scorer, point_at(scorer, rows, column, t), t, true));
        out[t * scorer->checker->model->n_columns] = scores[t];
    }
}

static latens_status score_tile(const struct scorer *scorer, size_t first, latens_error *error)
{
    const struct checker *checker = scorer->checker;
    const lt_hmm_part *part = scorer->part;
    const lt_tile_request tile = {
        NULL, first, lt_min(LT_TILE, checker->data->table->n_rows - first), scorer->scratch};
    lt_dist_rows rows;
    latens_status status =
        lt_hmm_read_part(checker->model, checker->data, part, &tile, &rows, error);
    if (status)
        return status;
    read_weights(scorer, first, tile.count);
    double *out = checker->residuals + first * checker->model->n_columns + part->first_column;
    for (size_t column = 0; column < part->n_columns; column++)
        score_column(scorer, &rows, column, out + column);
    return LATENS_OK;
}

static latens_status score_task(void *context, size_t task, size_t worker, latens_error *error)
{
    const struct checker *checker = context;
    const size_t n_parts = checker->model->n_parts;
    const size_t end = lt_min((task + 1) * TASK_ROWS, checker->data->table->n_rows);
    latens_status status = LATENS_OK;
    for (size_t first = task * TASK_ROWS; first < end && !status; first += LT_TILE) {
        for (size_t p = 0; p < n_parts && !status; p++)
            status = score_tile(&checker->scorers[worker * n_parts + p], first, error);
    }
    return status;
}

static void remember_counts(struct scorer *scorer, lt_arena *arena)
{
    const size_t n_fixed = scorer->part->n_fixed, n_parts = scorer->checker->model->n_parts;
    const size_t most = lt_min(MOST_REMEMBERED, 2 * scorer->checker->data->table->n_rows);
    scorer->n_remembered = 64;
    while (scorer->n_remembered < lt_min(most, MEMORY_SIZE / n_fixed / n_parts))
        scorer->n_remembered *= 2;
    scorer->counts = LT_ZEROED(arena, double, scorer->n_remembered);
    scorer->remembered = LT_NEW(arena, lt_dist_tails, scorer->n_remembered * n_fixed);
}

/* Check the arena. */
static void make_scorers(struct checker *checker, size_t n_workers, lt_arena *arena)
{
    const latens_hmm *model = checker->model;
    struct scorer *scorer = checker->scorers =
        LT_NEW(arena, struct scorer, n_workers * model->n_parts);
    for (size_t worker = 0; scorer && worker < n_workers; worker++) {
        double *scratch = LT_NEW(arena, double, lt_hmm_read_size(model));
        double *weights = LT_NEW(arena, double, checker->n_predicted *LT_TILE);
        for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts;
             part++, scorer++) {
            const size_t n_slots = part->n_columns + part->n_given;
            *scorer = (struct scorer){checker, part, scratch, LT_ZEROED(arena, double, n_slots),
                                      .weights = weights};
            if (part->dist->value.domain == LT_DIST_WHOLE && n_slots == 1 && !part->family->symbols)
                remember_counts(scorer, arena);
        }
    }
}

latens_status latens_hmm_residuals(const latens_hmm *model, const latens_table *data,
                                   double *residuals, latens_error *error)
{
    lt_markov markov = model->markov;
    for (size_t p = 0; p < model->n_parts; p++) {
        if (model->parts[p].centred)
            markov = lt_hmm_ungrouped(model);
    }
    lt_hmm_call call;
    latens_status status = lt_hmm_call_open(&call, model, data, error);
    call.run.job.markov = &markov;
    latens_filtered filtered = {
        .predicted = LT_NEW(&call.arena, double, lt_times(data->n_rows, markov.n_groups))};
    struct checker checker = {model,     &call.data, markov.n_groups, filtered.predicted,
                              residuals, NULL};
    const size_t n_tasks = lt_ceil_div(data->n_rows, TASK_ROWS),
                 n_workers = lt_workers_for(n_tasks);
    if (!status)
        make_scorers(&checker, n_workers, &call.arena);
    if (!status)
        status = call.arena.failed ? lt_fail_memory(error)
                                   : lt_chain_filter(&call.run.job, &filtered, error);
    if (!status)
        status = lt_parallel_parts("residuals", n_tasks, n_workers, score_task, &checker, error);
    return lt_hmm_call_close(&call, status);
}

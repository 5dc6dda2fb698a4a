#include "crf/objective.h"

#include "base/error.h"
#include "base/parallel.h"

#include <math.h>
#include <string.h>

enum { LEAST_BATCH = 1 << 20 /* marginals */, LEAST_TASK = 16384, FEATURE_COST = 8 /* entries */ };

static void share_out_features(lt_crf_objective *objective)
{
    const size_t n_features = objective->design->features.count;
    const size_t *starts = objective->design->columns.starts;
    const size_t work = starts[n_features] + FEATURE_COST * n_features;
    const size_t share = lt_max(work / (LT_CRF_MOST_TASKS - 1) + 1, LEAST_TASK);
    for (size_t f = 0, done = 0; f < n_features; f++) {
        if (starts[f] + FEATURE_COST * f >= done + share) {
            objective->task_starts[++objective->n_tasks] = f;
            done = starts[f] + FEATURE_COST * f;
        }
    }
    objective->task_starts[++objective->n_tasks] = n_features;
}

latens_status lt_crf_objective_init(lt_crf_objective *objective, lt_crf_design *design, double l2,
                                    latens_error *error)
{
    lt_arena *arena = &design->arena;
    const lt_crf_lattice *lattice = &design->lattice;
    const size_t n = design->potentials.n_labels, n_features = design->features.count;
    /* Every batch visits every feature, which must cost little beside its rows. */
    size_t batch_rows = lt_max(LEAST_BATCH, 32 * n_features) / n;
    for (size_t i = 0; i < lattice->n_sequences; i++)
        batch_rows = lt_max(batch_rows, lattice->lengths[i]);
    batch_rows = lt_min(batch_rows, lattice->n_rows);
    *objective =
        (lt_crf_objective){.design = design,
                           .l2 = l2,
                           .scales = LT_NEW(arena, double, design->n_parameters),
                           .batch_rows = batch_rows,
                           .probs = LT_ZEROED(arena, double, batch_rows *n + LT_MOST_LANES),
                           .transition_counts = LT_NEW(arena, double, n *n),
                           .expectation = {.potentials = &design->potentials,
                                           .columns = design->columns,
                                           .cursors = LT_NEW(arena, size_t, n_features)}};
    if (arena->failed)
        return lt_fail_memory(error);
    objective->expectation.probs = objective->probs;
    share_out_features(objective);
    for (size_t i = 0; i < design->n_parameters; i++) {
        double curvature = design->curvature[i] + 2 * l2;
        objective->scales[i] = isnan(curvature) ? 0 : 1 / sqrt(curvature);
    }
    return LATENS_OK;
}

/* Sets parameters `first` to end - 1, starts their gradient, and adds to a task's sums. */
static void set_parameters(lt_crf_objective *objective, size_t first, size_t end, size_t task)
{
    const double *x = objective->x, *scales = objective->scales;
    const double *observed = objective->design->observed, twice_l2 = 2 * objective->l2;
    double *weights = objective->design->potentials.weights;
    double *gradient = objective->expectation.expected, score = 0, squares = 0;
#pragma omp simd reduction(+ : score, squares)
    for (size_t i = first; i < end; i++) {
        const double weight = weights[i] = scales[i] * x[i];
        gradient[i] = twice_l2 * weight - observed[i];
        score += weight * observed[i];
        squares += weight * weight;
    }
    objective->task_scores[task] += score;
    objective->task_squares[task] += squares;
}

static void scale_gradient(const lt_crf_objective *objective, size_t first, size_t end)
{
    double *gradient = objective->expectation.expected;
    const double *scales = objective->scales;
#pragma omp simd
    for (size_t i = first; i < end; i++)
        gradient[i] *= scales[i];
}

static latens_status set_task(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker, (void)error;
    lt_crf_objective *objective = context;
    const lt_crf_potentials *potentials = &objective->design->potentials;
    const size_t first = objective->task_starts[task], end = objective->task_starts[task + 1];
    objective->task_scores[task] = objective->task_squares[task] = 0;
    set_parameters(objective, potentials->starts[first], potentials->starts[end], task);
    lt_crf_update_features(potentials, first, end);
    return LATENS_OK;
}

static latens_status gather_task(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker, (void)error;
    const lt_crf_objective *objective = context;
    const uint32_t *starts = objective->design->potentials.starts;
    const size_t first = objective->task_starts[task], end = objective->task_starts[task + 1];
    LT_KERNELS(lt_crf_kernels)->expect(&objective->expectation, first, end);
    if (objective->expectation.end_row == objective->design->lattice.n_rows)
        scale_gradient(objective, starts[first], starts[end]);
    return LATENS_OK;
}

static latens_status run_tasks(lt_crf_objective *objective, lt_task task, latens_error *error)
{
    return lt_parallel_for(objective->n_tasks, lt_workers_for(objective->n_tasks), task, objective,
                           error);
}

/* Adds the expectations of the batch that starts at *sequence, and moves that on. */
static latens_status add_batch(lt_crf_objective *objective, size_t *sequence, double *log_z,
                               latens_error *error)
{
    const lt_crf_design *design = objective->design;
    lt_crf_expectation *expectation = &objective->expectation;
    lt_crf_lattice batch = design->lattice;
    expectation->first_row = expectation->end_row;
    batch.rows.starts += expectation->first_row;
    batch.continues += expectation->first_row;
    batch.lengths += *sequence;
    batch.n_rows = batch.n_sequences = 0;
    for (; *sequence < design->lattice.n_sequences &&
           batch.n_rows + batch.lengths[batch.n_sequences] <= objective->batch_rows;
         ++*sequence)
        batch.n_rows += batch.lengths[batch.n_sequences++];
    expectation->end_row += batch.n_rows;

    lt_chain_job job = {.verb = LT_CHAIN_SMOOTH,
                        .probs = objective->probs,
                        .transition_counts = objective->transition_counts};
    latens_status status = lt_crf_run(&batch, &job, error);
    if (status)
        return status;
    *log_z += job.loglik;
    for (size_t i = design->n_weights; i < design->n_parameters; i++)
        expectation->expected[i] += objective->transition_counts[i - design->n_weights];
    return run_tasks(objective, gather_task, error);
}

latens_status lt_crf_objective_at(void *context, const double *x, double *value, double *gradient,
                                  latens_error *error)
{
    lt_crf_objective *objective = context;
    lt_crf_design *design = objective->design;
    objective->x = x;
    objective->expectation.expected = gradient;
    objective->expectation.end_row = 0;
    latens_status status = run_tasks(objective, set_task, error);
    if (status)
        return status;
    set_parameters(objective, design->n_weights, design->n_parameters, 0);
    double score = 0, squares = 0, log_z = 0;
    for (size_t task = 0; task < objective->n_tasks; task++) {
        score += objective->task_scores[task];
        squares += objective->task_squares[task];
    }
    *value = INFINITY;
    if (!(squares < 1e180)) /* within this, and the design's limit on values, no score overflows */
        return LATENS_OK;
    lt_crf_update_transitions(&design->potentials);
    for (size_t sequence = 0; sequence < design->lattice.n_sequences && !status;)
        status = add_batch(objective, &sequence, &log_z, error);
    scale_gradient(objective, design->n_weights, design->n_parameters);
    objective->loglik = score - log_z;
    *value = objective->l2 * squares - objective->loglik;
    return status;
}

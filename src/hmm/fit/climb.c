#include "hmm/fit/climb.h"

#include "base/error.h"
#include "hmm/fit/starts.h"

#include <math.h>

/* Updates in a row that must all say that little is left. */
enum { WITNESSES = 3 };

static latens_status evaluate(lt_hmm_climb *climb, const lt_hmm_problem *problem,
                              latens_error *error)
{
    if (!lt_reserve(&climb->history, &climb->capacity, climb->iterations + 1, sizeof(double)))
        return lt_fail_memory(error);
    latens_status status = lt_hmm_expect(climb->model, &problem->data, &climb->counts, error);
    climb->history[climb->iterations] = climb->counts.loglik;
    return status;
}

latens_status lt_hmm_climb_begin(lt_hmm_climb *climb, const lt_hmm_problem *problem, size_t start,
                                 latens_error *error)
{
    const latens_hmm *shape = problem->shape;
    latens_status status = lt_hmm_copy(shape, NULL, &climb->model, error);
    if (status)
        return status;
    lt_hmm_counts_init(&climb->counts, shape, &climb->arena);
    climb->outcomes =
        LT_ZEROED(&climb->arena, lt_dist_fit_result, shape->n_parts * shape->n_states);
    if (climb->arena.failed)
        return lt_fail_memory(error);
    status = problem->options->start
                 ? lt_hmm_refresh(climb->model, error)
                 : lt_hmm_choose_start(climb->model, &problem->survey, start,
                                       lt_stream_from_seed(problem->options->seed), error);
    return status ? status : evaluate(climb, problem, error);
}

latens_status lt_hmm_climb_update(lt_hmm_climb *climb, const lt_hmm_problem *problem,
                                  latens_error *error)
{
    latens_status status = lt_hmm_maximise(climb->model, &climb->counts, problem->survey.sd_floor,
                                           climb->outcomes, error);
    if (status)
        return status;
    climb->iterations++;
    return evaluate(climb, problem, error);
}

void lt_hmm_climb_free(lt_hmm_climb *climb)
{
    latens_hmm_destroy(climb->model);
    lt_free(climb->history);
    lt_arena_free(&climb->arena);
}

/* Gains that shrink by a ratio r add up to gain / (1 - r). Gains that grow, however small, are
 * those of a climb that is leaving a plateau. */
static double left_to_gain(const double *last)
{
    const double gain = last[0] - last[-1], before = last[-1] - last[-2];
    if (gain <= 4e-15 * fabs(last[0]))
        return 0;
    return gain < before ? gain / (1 - gain / before) : INFINITY;
}

bool lt_hmm_climb_converged(const lt_hmm_climb *climb, double tol)
{
    if (climb->iterations <= WITNESSES)
        return false;
    for (size_t back = 0; back < WITNESSES; back++) {
        if (!(left_to_gain(climb->history + climb->iterations - back) < tol))
            return false;
    }
    return true;
}

bool lt_hmm_climb_reached(const lt_hmm_climb *climb, lt_hmm_goal goal)
{
    return climb->model &&
           (climb->iterations >= goal.max_iter || lt_hmm_climb_converged(climb, goal.tol));
}

bool lt_hmm_too_few_rows(const lt_hmm_part *part, double n_rows)
{
    return part->dist->value.domain != LT_DIST_WHOLE && n_rows >= LT_HMM_NO_COUNT &&
           n_rows < (double)part->n_columns + 1.5;
}

bool lt_hmm_climb_collapsed(const lt_hmm_climb *climb)
{
    const latens_hmm *model = climb->model;
    for (size_t k = 0; k < model->n_states; k++) {
        const double n_rows = lt_hmm_visits(&climb->counts, model->n_states, k);
        for (size_t i = 0; i < model->n_parts; i++) {
            if (climb->outcomes[i * model->n_states + k] == LT_DIST_FIT_FLOORED ||
                lt_hmm_too_few_rows(&model->parts[i], n_rows))
                return true;
        }
    }
    return false;
}

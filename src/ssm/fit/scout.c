/* Looking round a point with a likelihood that may be noisy, one coordinate at a time. */
#include "ssm/fit/search.h"

#include <math.h>

enum { MOST_PROBES = 24 };
/* Falls in the log-likelihood: one that a filter's noise could cause, and that at a reach. */
static const double slight_fall = 3, steep_fall = 30;
static const double reach_ratio = 3;

/* A value's own size says nothing of how well it is determined: a level of 1000 may be known to
 * within 1, and one of 0 to within 1000. */
static latens_status find_reach(const lt_scorer *scorer, double *point, size_t k, double here,
                                double *reach, latens_error *error)
{
    latens_status status = LATENS_OK;
    bool grows = false;
    for (size_t i = 0; i < MOST_PROBES && !status; i++) {
        double above = 0, below = 0;
        if (!(status = lt_score_shifted(scorer, point, k, *reach, &above, error)))
            status = lt_score_shifted(scorer, point, k, -*reach, &below, error);
        const bool is_near = fmax(above, below) >= here - steep_fall;
        if (i && is_near != grows) {
            *reach /= grows ? reach_ratio : 1;
            return status;
        }
        grows = is_near;
        *reach *= grows ? reach_ratio : 1 / reach_ratio;
    }
    *reach = lt_axis_unit(lt_problem_axis(scorer->problem, k), point[k]);
    return status;
}

/* Goes away from the nearer end of the range, a unit at a time, while that costs little. */
static latens_status leave_end(const lt_scorer *scorer, double *point, size_t k, double here,
                               latens_error *error)
{
    const lt_axis_kind kind = lt_problem_axis(scorer->problem, k)->kind;
    const bool has_two_ends = kind == LT_AXIS_BETWEEN || kind == LT_AXIS_SHARE;
    for (size_t i = 0; i < MOST_PROBES && !(has_two_ends && fabs(point[k]) < 2); i++) {
        const double step = has_two_ends && point[k] > 0 ? -1 : 1;
        double there = 0;
        latens_status status = lt_score_shifted(scorer, point, k, step, &there, error);
        if (status || !(there >= here - slight_fall))
            return status;
        point[k] += step;
    }
    point[k] -= has_two_ends ? 0 : MOST_PROBES; /* nothing determines it */
    return LATENS_OK;
}

latens_status lt_scout(const lt_problem *problem, size_t particles, bool leaves_ends, double *point,
                       double *reaches, latens_error *error)
{
    lt_arena arena = {0};
    lt_scorer scorer;
    latens_status status = lt_scorer_init(&scorer, problem, &arena, error);
    scorer.trial = (lt_trial){particles, problem->panel.options.seed};
    for (size_t k = 0; k < problem->n && !status; k++) {
        const lt_axis *axis = lt_problem_axis(problem, k);
        double here = 0;
        reaches[k] = lt_axis_unit(axis, point[k]);
        if (axis->kind != LT_AXIS_LINE && !leaves_ends)
            continue;
        status = lt_score_shifted(&scorer, point, k, 0, &here, error);
        if (!status && isfinite(here))
            status = axis->kind == LT_AXIS_LINE
                         ? find_reach(&scorer, point, k, here, &reaches[k], error)
                         : leave_end(&scorer, point, k, here, error);
    }
    lt_scorer_free(&scorer);
    lt_arena_free(&arena);
    return status;
}

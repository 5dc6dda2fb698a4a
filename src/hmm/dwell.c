#include "hmm/dwell.h"

#include "base/error.h"

#include <math.h>

/* Past the longest dwell time, f is summed this much further, rather than taken from 1, which would
 * lose a small tail to rounding. A tail that is still above `large_tail` is taken from 1. */
enum { FURTHER = 400 };
static const double large_tail = 1e-7;

struct curve {
    lt_arena arena;
    const lt_hmm_part *part;
    size_t longest;
    lt_dist_rows rows;
    const double *column;
    double *log_mass, *log_survival, *weights;
    bool has_tail;
};

static latens_status open_curve(const latens_hmm *model, struct curve *curve, latens_error *error)
{
    const lt_hmm_part *part = model->dwell;
    const size_t longest = model->spec.longest_dwell;
    const size_t n = part->family->symbols ? longest : longest + FURTHER;
    *curve = (struct curve){.part = part, .longest = longest};
    double *memory =
        LT_NEW(&curve->arena, double, 5 * (n + 1) + lt_dist_work_size(part->dist, part->dim));
    if (!memory)
        return lt_fail_memory(error);
    for (size_t d = 0; d < n; d++)
        memory[d] = (double)d;
    curve->column = memory;
    curve->log_mass = memory + (n + 1);
    curve->log_survival = memory + 2 * (n + 1);
    curve->weights = memory + 3 * (n + 1);
    curve->rows = (lt_dist_rows){n, &curve->column, NULL, memory + 5 * (n + 1)};
    curve->rows.shared = lt_dist_share(part->by_state, &curve->rows, memory + 4 * (n + 1));
    return LATENS_OK;
}

static double log_sum(double a, double b)
{
    const double top = fmax(a, b), gap = fmin(a, b) - top;
    return gap > -40 ? top + log1p(exp(gap)) : top;
}

static void trace_curve(struct curve *curve, size_t state)
{
    const size_t n = curve->rows.n;
    lt_dist_score(&curve->part->by_state[state], &curve->rows, false, curve->log_mass);
    double tail = 1;
    for (size_t d = 0; d < n; d++)
        tail -= curve->log_mass[d] > -40 ? exp(curve->log_mass[d]) : 0;
    curve->has_tail = tail > large_tail;
    curve->log_survival[n] = curve->has_tail ? log(tail) : -INFINITY;
    for (size_t d = n; d--;)
        curve->log_survival[d] = log_sum(curve->log_mass[d], curve->log_survival[d + 1]);
}

latens_status lt_hmm_dwell_steps(latens_hmm *model, latens_error *error)
{
    const size_t n = model->n_states;
    struct curve curve;
    latens_status status = open_curve(model, &curve, error);
    double *steps = model->steps;
    for (size_t k = 0; k < n && !status; k++) {
        trace_curve(&curve, k);
        for (size_t d = 0; d < curve.longest; d++, steps += n) {
            const double reached = curve.log_survival[d];
            const double log_leave = reached > -INFINITY ? curve.log_mass[d] - reached : 0;
            const double leave = exp(log_leave);
            model->log_leaving[k * curve.longest + d] = log_leave;
            for (size_t j = 0; j < n; j++)
                steps[j] = leave * model->transition[k * n + j];
            steps[k] = reached > -INFINITY ? exp(curve.log_survival[d + 1] - reached) : 0;
        }
    }
    lt_arena_free(&curve.arena);
    return status;
}

void lt_hmm_dwell_set_tiny(latens_hmm *model)
{
    const size_t n = model->n_states;
    for (size_t from = 0; from < model->markov.n_states; from++) {
        const double log_leave = model->log_leaving[from];
        const double *onward = model->transition + lt_hmm_owner(model, from) * n;
        for (size_t j = 0; j < n && log_leave > -INFINITY && log_leave < LT_HMM_TINY_LOG; j++) {
            if (onward[j] > 0)
                lt_markov_set_tiny_edge(&model->markov, from * n + j, log_leave + log(onward[j]));
        }
    }
}

/* With n(d) steps that leave and m(d) that stay, the log-likelihood is the sum of n(d) log f(d) and
 * u(d) log S(d), where u(d) = m(d - 1) - n(d) - m(d). S(d) is the sum of f from d on, so u(d) is
 * shared out over those f; with a tail, S(d) is 1 less the sum before d instead. */
static void weigh_times(const struct curve *curve, const double *by_place, size_t n_states,
                        size_t state)
{
    double stayed = 0, carried = 0, all = 0;
    for (size_t d = 0; d < curve->rows.n; d++, by_place += d < curve->longest ? n_states : 0) {
        double left = 0;
        for (size_t j = 0; j < n_states && d < curve->longest; j++)
            left += j == state ? 0 : by_place[j];
        const double stays = d < curve->longest ? by_place[state] : 0;
        const double unfinished = d ? stayed - left - stays : 0, reached = curve->log_survival[d];
        stayed = stays;
        curve->weights[d] = left;
        if (reached == -INFINITY)
            continue;
        /* `carried` is the sum of u(e) S(d) / S(e) over e up to d. */
        carried = (d ? carried * exp(reached - curve->log_survival[d - 1]) : 0) + unfinished;
        curve->weights[d] += carried * exp(curve->log_mass[d] - reached);
        all += curve->has_tail ? unfinished * exp(-reached) : 0;
    }
    for (size_t d = 0; curve->has_tail && d < curve->rows.n; d++)
        curve->weights[d] -= all * exp(curve->log_mass[d]);
}

latens_status lt_hmm_dwell_statistics(const latens_hmm *model, const double *by_place,
                                      double *statistics, latens_error *error)
{
    const size_t n = model->n_states;
    const lt_hmm_part *part = model->dwell;
    struct curve curve;
    latens_status status = open_curve(model, &curve, error);
    for (size_t k = 0; k < n && !status; k++) {
        trace_curve(&curve, k);
        weigh_times(&curve, by_place + k * curve.longest * n, n, k);
        lt_dist_accumulate(&part->by_state[k], &curve.rows, curve.weights, NULL,
                           statistics + part->statistics_offset + k * part->n_statistics);
    }
    lt_arena_free(&curve.arena);
    return status;
}

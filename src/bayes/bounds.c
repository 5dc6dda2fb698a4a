/* The core of a Pareto prior on the upper end of uniform(0, high). The state is (shape, scale);
 * rows add their number to the first and raise the second to their largest. */
#include "bayes/pair.h"

#include <math.h>

static void lay_out(latens_prior *prior)
{
    prior->n_state = prior->n_run_fields = 2;
    prior->n_features = prior->n_draw_work = 1;
}

static const char *from_totals(const latens_prior *prior, const double *totals, double *statistics,
                               double *work)
{
    (void)prior, (void)work;
    statistics[0] = statistics[2 + LT_TALLY_COUNT] = totals[0];
    statistics[1] = totals[0] > 0 ? totals[1] : 0;
    return NULL;
}

static double merge(const latens_prior *prior, double *into, const double *statistics, double *work)
{
    (void)prior, (void)work;
    into[0] += statistics[0];
    into[1] = fmax(into[1], statistics[1]);
    return 0;
}

static double log_evidence(const latens_prior *prior, const double *state, const double *statistics,
                           double *work)
{
    (void)prior, (void)work;
    const double shape = state[0], scale = state[1], high = fmax(scale, statistics[1]);
    return -log1p(statistics[0] / shape) - shape * log1p((high - scale) / scale) -
           statistics[0] * log(high);
}

static void marginals(const latens_prior *prior, const double *state, lt_marginal *out,
                      double *work)
{
    (void)prior, (void)work;
    *out = (lt_marginal){LT_MARGINAL_PARETO, state[0], state[1], 0};
}

static void mode(const latens_prior *prior, const double *state, double *out)
{
    (void)prior;
    *out = state[1];
}

static void draw(const latens_prior *prior, const double *state, lt_draws *draws)
{
    (void)prior;
    lt_draw_scalar(draws, LT_DIST_EXPONENTIAL, LT_FIXED(state[0]), LT_FIXED(0), draws->values);
    for (size_t i = 0; i < draws->n; i++)
        draws->values[i] = state[1] * exp(draws->values[i]);
}

static void draw_next(const latens_prior *prior, const double *setting, lt_draws *draws)
{
    (void)prior, (void)setting;
    lt_draw_scalar(draws, LT_DIST_UNIFORM, LT_FIXED(0), LT_FIXED(1), draws->work);
    for (size_t i = 0; i < draws->n; i++)
        draws->values[i] *= draws->work[i];
}

const lt_core lt_bound_core = {lay_out, lt_plain_to_state, from_totals, lt_plain_to_parameters,
                               merge,   log_evidence,      marginals,   mode,
                               draw,    draw_next};

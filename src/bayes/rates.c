/* The core of gamma pairs. The state is (shape, rate), and a row's features are what it adds to
 * them: (count, exposure), or (1, waiting time). */
#include "bayes/pair.h"

#include <math.h>
#include <string.h>

static void lay_out(latens_prior *prior)
{
    prior->n_state = prior->n_features = prior->n_run_fields = 2;
    prior->n_draw_work = 1;
}

static const char *from_totals(const latens_prior *prior, const double *totals, double *statistics,
                               double *work)
{
    (void)work;
    const double events = totals[0], exposure = totals[1];
    const bool poisson = prior->pair->has_peak;
    if (poisson && events > 0 && exposure == 0)
        return "events need an exposure above 0";
    memcpy(statistics, totals, 2 * sizeof *totals);
    statistics[2 + LT_TALLY_COUNT] = poisson || events == 0 ? exposure > 0 : events;
    statistics[2 + LT_TALLY_PEAK] =
        poisson && events > 0 ? -lt_gamma_rest(events) - log(events) : 0;
    return NULL;
}

/* The deviance of two counts from their pooled rate. */
static double pooling_loss(const double *first, const double *second)
{
    if (first[1] == 0 || second[1] == 0)
        return 0;
    const double rate = (first[0] + second[0]) / (first[1] + second[1]);
    return lt_deviance(first[0], first[1] * rate) + lt_deviance(second[0], second[1] * rate);
}

static double merge(const latens_prior *prior, double *into, const double *statistics, double *work)
{
    (void)work;
    const double loss = prior->pair->has_peak ? pooling_loss(into, statistics) : 0;
    into[0] += statistics[0];
    into[1] += statistics[1];
    return loss;
}

static double log_evidence(const latens_prior *prior, const double *state, const double *statistics,
                           double *work)
{
    (void)work;
    const double shape = state[0], rate = state[1], events = statistics[0], time = statistics[1];
    if (prior->pair->has_peak)
        return statistics[2 + LT_TALLY_PEAK] - pooling_loss(state, statistics) +
               (lt_gamma_rest(shape + events) - lt_gamma_rest(shape));
    return lt_log_rising(shape, events) - events * log(rate + time) - shape * log1p(time / rate);
}

static void marginals(const latens_prior *prior, const double *state, lt_marginal *out,
                      double *work)
{
    (void)prior, (void)work;
    *out = (lt_marginal){LT_MARGINAL_GAMMA, state[0], state[1], 0};
}

static void mode(const latens_prior *prior, const double *state, double *out)
{
    (void)prior;
    *out = fmax(state[0] - 1, 0) / state[1];
}

static void draw(const latens_prior *prior, const double *state, lt_draws *draws)
{
    (void)prior;
    lt_draw_scalar(draws, LT_DIST_GAMMA, LT_FIXED(state[0]), LT_FIXED(state[1]), draws->values);
}

static void draw_next(const latens_prior *prior, const double *exposure, lt_draws *draws)
{
    double *values = draws->values, *work = draws->work;
    if (prior->pair->id == LT_GAMMA_POISSON) {
        for (size_t i = 0; i < draws->n; i++)
            work[i] = values[i] * *exposure;
        lt_draw_scalar(draws, LT_DIST_POISSON, LT_EACH(work), LT_FIXED(0), values);
        return;
    }
    lt_draw_scalar(draws, LT_DIST_EXPONENTIAL, LT_FIXED(1), LT_FIXED(0), work);
    for (size_t i = 0; i < draws->n; i++)
        values[i] = work[i] / values[i];
}

const lt_core lt_rate_core = {lay_out, lt_plain_to_state, from_totals, lt_plain_to_parameters,
                              merge,   log_evidence,      marginals,   mode,
                              draw,    draw_next};

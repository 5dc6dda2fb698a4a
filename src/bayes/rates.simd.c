/* Kernels of the gamma pairs. */
#include "bayes/vector.h"

static void summarize(const latens_prior *prior, const lt_block *block, double *statistics)
{
    const double *events = block->features, *exposure = events + block->stride;
    statistics[0] = dot_product(block->n, block->weights, events);
    statistics[1] = dot_product(block->n, block->weights, exposure);
    if (!prior->pair->has_peak || block->skips_peak || statistics[0] == 0)
        return;
    const vec rate = vec_splat(statistics[0] / statistics[1]);
    vec peak = vec_zero();
    for (size_t i = 0; i < block->n; i += VEC_LANES) {
        vec x = vec_load(events + i);
        peak -= vec_load(block->weights + i) *
                (vec_count_rest(x) + vec_deviance(x, vec_load(exposure + i), rate));
    }
    statistics[2 + LT_TALLY_PEAK] = vec_sum_across(peak)[0];
}

/* The log predictive probability of a count less its peak, and without -rest(shape). */
LT_INLINE vec predict_count(vec shape, vec rate, vec x, vec exposure)
{
    vec mean = (shape + x) / (rate + exposure);
    return vec_gamma_rest(shape + x) - vec_deviance(shape, rate, mean) -
           vec_deviance(x, exposure, mean);
}

LT_INLINE vec predict_wait(vec shape, vec rate, vec time)
{
    return vec_log(shape / (rate + time)) - shape * vec_log1p(time / rate);
}

static void predict(const latens_prior *prior, const lt_block *block, double *out)
{
    const vec shape = vec_splat(prior->state[0]), rate = vec_splat(prior->state[1]);
    const vec rest = vec_gamma_rest(shape);
    for (size_t i = 0; i < block->n; i += VEC_LANES) {
        vec x = vec_load(block->features + i), time = vec_load(block->features + block->stride + i);
        vec_store(out + i, prior->pair->has_peak
                               ? predict_count(shape, rate, x, time) - rest - vec_count_rest(x)
                               : predict_wait(shape, rate, time));
    }
}

static void prepare(const latens_prior *prior, const lt_block *block, double *peaks,
                    double *log_coefficients)
{
    for (size_t i = 0; i < block->n && prior->pair->has_peak; i += VEC_LANES) {
        vec x = vec_load(block->features + i);
        vec_store(peaks + i, -vec_count_rest(x));
        vec_store(log_coefficients + i, -vec_log_factorial(x));
    }
}

/* With q = exposure / rate, a count has the probability shape (shape + 1) ... q^x / (1 + q)^(shape
 * + x) / x!. The products and their logs are two loops, each short enough for the processor to
 * overlap many vectors. Returns false, having changed nothing, if a product leaves a double's
 * range. */
static bool weigh_few_events(const lt_run_span *span, double x, double exposure,
                             double log_coefficient)
{
    const lt_run_span runs = *span;
    const double *shapes = runs.fields, *rates = shapes + runs.stride;
    _Alignas(LT_ALIGNMENT) double products[LT_BLOCK_ROWS], rests[LT_BLOCK_ROWS];
    vec least = vec_splat(1), most = least;
    for (size_t i = 0; i < runs.n; i += VEC_LANES) {
        vec shape = vec_load(shapes + i), q = exposure / vec_load(rates + i), term = shape * q;
        vec product = x > 0 ? term : vec_splat(1);
        for (int j = 1; j < (int)x; j++)
            product *= term += q;
        vec_store(rests + i,
                  log_coefficient - (shape + x) * (is_small(q) ? small_log1p(q) : vec_log1p(q)));
        vec_store(products + i, product);
        least = vec_min(least, product), most = vec_max(most, product);
    }
    if (!is_in_range(least) || !is_in_range(most))
        return false;
    for (size_t i = 0; i < runs.n; i += VEC_LANES)
        vec_add_to(runs.log_weights + i,
                   vec_load(rests + i) + (x > 0 ? vec_log(vec_load(products + i)) : vec_zero()));
    return true;
}

static void step(const latens_prior *prior, const lt_run_span *runs, const lt_row *row,
                 double *work)
{
    (void)work;
    const double x = row->features[0], time = row->features[row->stride];
    const bool counts = prior->pair->has_peak;
    const bool weighed =
        counts && x <= FEW_EVENTS && weigh_few_events(runs, x, time, row->log_coefficient);
    const size_t n = runs->n;
    double *shapes = runs->fields, *rates = shapes + runs->stride;
    for (size_t i = 0; i < n && !weighed; i += VEC_LANES) {
        vec shape = vec_load(shapes + i), rate = vec_load(rates + i);
        vec_add_to(runs->log_weights + i,
                   counts ? row->peak + predict_count(shape, rate, vec_splat(x), vec_splat(time)) -
                                vec_gamma_rest(shape)
                          : predict_wait(shape, rate, vec_splat(time)));
    }
    for (size_t i = 0; i < n; i += VEC_LANES) {
        vec_add_to(shapes + i, vec_splat(x));
        vec_add_to(rates + i, vec_splat(time));
    }
}

static void track(const latens_prior *prior, const lt_run_span *runs, const double *weights,
                  double *sums, double *work)
{
    (void)prior, (void)work;
    vec sum = vec_zero();
    for (size_t i = 0; i < runs->n; i += VEC_LANES)
        sum = vec_fma(vec_load(runs->fields + i) / vec_load(runs->fields + runs->stride + i),
                      vec_load(weights + i), sum);
    *sums = vec_sum_across(sum)[0];
}

static double ceiling(const latens_prior *prior, const lt_run_span *runs, double n_rows)
{
    if (prior->pair->has_peak)
        return 0;
    vec most = vec_zero();
    for (size_t i = 0; i < runs->n; i += VEC_LANES)
        most = vec_max(most, (vec_load(runs->fields + i) + n_rows) /
                                 vec_load(runs->fields + runs->stride + i));
    return log(vec_max_across(most)[0]);
}

static void leap(const latens_prior *prior, const lt_run_span *runs, const double *statistics,
                 double *work)
{
    (void)work;
    const vec events = vec_splat(statistics[0]), time = vec_splat(statistics[1]);
    for (size_t i = 0; i < runs->n; i += VEC_LANES) {
        double *shapes = runs->fields + i, *rates = shapes + runs->stride;
        const vec shape = vec_load(shapes), rate = vec_load(rates), more = shape + events;
        const vec gain =
            prior->pair->has_peak
                ? statistics[2 + LT_TALLY_PEAK] + predict_count(shape, rate, events, time)
                : events * vec_log(more / (rate + time)) + vec_gamma_rest(more) -
                      vec_deviance(shape, more, vec_splat(1)) - shape * vec_log1p(time / rate);
        vec_add_to(runs->log_weights + i, gain - vec_gamma_rest(shape));
        vec_store(shapes, more);
        vec_store(rates, rate + time);
    }
}

/* As a function of the state, the evidence of waiting times is that of as many events in their sum.
 */
static void weigh_groups(const latens_prior *prior, const double *state, const lt_block *groups,
                         double *sums)
{
    (void)prior;
    const vec shape = vec_splat(state[0]), rate = vec_splat(state[1]);
    const vec rest = vec_gamma_rest(shape), digamma_rest = vec_digamma_rest(shape);
    vec totals[3] = {0};
    for (size_t i = 0; i < groups->n; i += VEC_LANES) {
        const vec x = vec_load(groups->features + i);
        const vec time = vec_load(groups->features + groups->stride + i);
        totals[0] += predict_count(shape, rate, x, vec_max(time, vec_splat(DBL_MIN))) - rest;
        totals[1] += shape * (digamma_gain(shape, digamma_rest, x) - vec_log1p(time / rate));
        totals[2] += (shape * time - x * rate) / (rate + time);
    }
    for (size_t k = 0; k < LT_COUNT(totals); k++)
        sums[k] += vec_sum_across(totals[k])[0];
}

const struct lt_pair_kernels LT_KERNEL(lt_rate_kernels) = {
    summarize, predict, NULL, prepare, NULL, step, track, ceiling, leap, weigh_groups};

/* Kernels of the gamma pairs. */
#include "bayes/vector.h"

static void summarize(const latens_prior *prior, const lt_block *block, double *statistics)
{
    const double *events = block->features, *exposure = events + block->stride;
    statistics[0] = dot_product(block->n, block->weights, events);
    statistics[1] = dot_product(block->n, block->weights, exposure);
    if (!prior->pair->has_peak || statistics[0] == 0)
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

/* With q = exposure / rate: shape (shape + 1) ... q^x / (1 + q)^(shape + x) / x! */
LT_INLINE vec step_count(vec shape, vec rate, double x, double exposure, const lt_row *row)
{
    if (x <= FEW_EVENTS) {
        vec q = exposure / rate, term = shape * q, product = term;
        vec loss = (shape + x) * (is_small(q) ? small_log1p(q) : vec_log1p(q));
        if (x == 0)
            return -loss;
        for (int j = 1; j < (int)x; j++)
            product *= term += q;
        if (is_in_range(product))
            return row->log_coefficient + vec_log(product) - loss;
    }
    return row->peak + predict_count(shape, rate, vec_splat(x), vec_splat(exposure)) -
           vec_gamma_rest(shape);
}

static void step(const latens_prior *prior, const lt_run_span *runs, const lt_row *row,
                 double *work)
{
    (void)work;
    const double x = row->features[0], time = row->features[row->stride];
    const bool counts = prior->pair->has_peak;
    double *shapes = runs->fields, *rates = shapes + runs->stride;
    for (size_t i = 0; i < runs->n; i += VEC_LANES) {
        vec shape = vec_load(shapes + i), rate = vec_load(rates + i);
        vec_add_to(runs->log_weights + i, counts ? step_count(shape, rate, x, time, row)
                                                 : predict_wait(shape, rate, vec_splat(time)));
        vec_store(shapes + i, shape + x);
        vec_store(rates + i, rate + time);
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

const struct lt_pair_kernels LT_KERNEL(lt_rate_kernels) = {summarize, predict, NULL, prepare,
                                                           NULL,      step,    track};

/* Kernels of pareto_uniform. */
#include "bayes/vector.h"

static void summarize(const latens_prior *prior, const lt_block *block, double *statistics)
{
    (void)prior;
    vec count = vec_zero(), largest = vec_zero();
    for (size_t i = 0; i < block->n; i += VEC_LANES) {
        count += vec_load(block->weights + i);
        largest = vec_max(largest, vec_load(block->features + i));
    }
    statistics[0] = vec_sum_across(count)[0];
    statistics[1] = vec_max_across(largest)[0];
}

LT_INLINE vec predict_value(vec shape, vec scale, vec x)
{
    vec high = vec_max(scale, x), density = vec_log(shape / (shape + 1) / high);
    if (mask_any(vec_lt(scale, x)))
        density -= shape * vec_log1p((high - scale) / scale);
    return density;
}

static void predict(const latens_prior *prior, const lt_block *block, double *out)
{
    for (size_t i = 0; i < block->n; i += VEC_LANES)
        vec_store(out + i, predict_value(vec_splat(prior->state[0]), vec_splat(prior->state[1]),
                                         vec_load(block->features + i)));
}

static void step(const latens_prior *prior, const lt_run_span *runs, const lt_row *row,
                 double *work)
{
    (void)prior, (void)work;
    const vec x = vec_splat(*row->features);
    double *shapes = runs->fields, *scales = shapes + runs->stride;
    for (size_t i = 0; i < runs->n; i += VEC_LANES) {
        vec shape = vec_load(shapes + i), scale = vec_load(scales + i);
        vec_add_to(runs->log_weights + i, predict_value(shape, scale, x));
        vec_store(shapes + i, shape + 1);
        vec_store(scales + i, vec_max(scale, x));
    }
}

static void track(const latens_prior *prior, const lt_run_span *runs, const double *weights,
                  double *sums, double *work)
{
    (void)prior, (void)work;
    vec sum = vec_zero();
    for (size_t i = 0; i < runs->n; i += VEC_LANES) {
        vec shape = vec_load(runs->fields + i), weight = vec_load(weights + i);
        vec mean =
            vec_load(runs->fields + runs->stride + i) * shape / vec_max(shape - 1, vec_zero());
        sum = vec_add_where(vec_lt(vec_zero(), weight), sum, weight * mean);
    }
    *sums = vec_sum_across(sum)[0];
}

const struct lt_pair_kernels LT_KERNEL(lt_bound_kernels) = {
    .summarize = summarize, .predict = predict, .step = step, .track = track};

#include "ssm/weights.h"

#include "simd/vmath.h"

/* Beside a block's largest weight, which is 1. */
LT_INLINE vec weight_of(vec log_weight)
{
    return vec_weight(log_weight, -700);
}

LT_INLINE double largest(const double *values, size_t n)
{
    vec even = vec_splat(-INFINITY), odd = even;
    size_t i = 0;
    for (; i + 2 * VEC_LANES <= n; i += 2 * VEC_LANES) {
        even = vec_max(vec_load(values + i), even);
        odd = vec_max(vec_load(values + i + VEC_LANES), odd);
    }
    for (; i < n; i += VEC_LANES)
        even = vec_max(vec_load_first(values + i, n - i, -INFINITY), even);
    return vec_max_across(vec_max(even, odd))[0];
}

static void weigh(double *log_weights, size_t n, lt_block_weight *block, double *weights)
{
    for (size_t i = n; i % VEC_LANES; i++)
        log_weights[i] = -INFINITY;
    double top = largest(log_weights, n);
    vec shift = vec_splat(top == -INFINITY ? 0 : top), sum = vec_zero(), squares = vec_zero();
    for (size_t i = 0; i < n; i += VEC_LANES) {
        vec log_weight = vec_load(log_weights + i) - shift;
        vec_store(log_weights + i, log_weight);
        vec weight = weight_of(log_weight);
        vec_store(weights + i, weight);
        sum += weight;
        squares = vec_fma(weight, weight, squares);
    }
    block->log_scale += top;
    block->sum = vec_sum_across(sum)[0];
    block->sum_squares = vec_sum_across(squares)[0];
}

static void expand(const double *log_weights, size_t n, double scale, double *weights)
{
    size_t i = 0;
    for (; i + VEC_LANES <= n; i += VEC_LANES)
        vec_store(weights + i, weight_of(vec_load(log_weights + i)) * scale);
    if (i < n) {
        vec last = weight_of(vec_load_first(log_weights + i, n - i, 0));
        vec_store_first(weights + i, n - i, last * scale);
    }
}

static size_t heaviest(const double *weights, size_t n)
{
    vec top = vec_splat(largest(weights, n));
    for (size_t i = 0; i < n; i += VEC_LANES) {
        unsigned found = mask_bits(vec_eq(vec_load_first(weights + i, n - i, -1), top));
        if (found)
            return i + (size_t)__builtin_ctz(found);
    }
    return 0;
}

/* The vector at i, with zeros past n. */
LT_INLINE vec load_within(const double *values, size_t i, size_t n)
{
    return i + VEC_LANES <= n ? vec_load(values + i) : vec_load_first(values + i, n - i, 0);
}

LT_INLINE vec where_alive(vec weight, vec value)
{
    return vec_select(vec_lt(vec_zero(), weight), value, vec_zero());
}

static bool range(const double *values, const double *weights, size_t n, double ends[2])
{
    vec low = vec_splat(INFINITY), high = -low;
    vec_mask undefined = mask_first(0);
    for (size_t i = 0; i < n; i += VEC_LANES) {
        vec_mask alive = vec_lt(vec_zero(), load_within(weights, i, n));
        vec value = load_within(values, i, n);
        undefined |= alive & vec_is_nan(value);
        low = vec_min(vec_select(alive, value, vec_splat(INFINITY)), low);
        high = vec_max(vec_select(alive, value, vec_splat(-INFINITY)), high);
    }
    ends[0] = vec_min_across(low)[0];
    ends[1] = vec_max_across(high)[0];
    return !mask_any(undefined);
}

/* For values that are not all finite, or whose sums overflow. */
static lt_moments extreme_moments(const double *values, const double *weights, size_t n,
                                  double weight)
{
    double ends[2];
    if (!range(values, weights, n, ends))
        return (lt_moments){weight, NAN, NAN};
    lt_moments sum = {0};
    if (isinf(ends[0]) || isinf(ends[1])) {
        lt_moments_add(&sum, (lt_moments){1, ends[0], 0}, 1);
        lt_moments_add(&sum, (lt_moments){1, ends[1], 0}, 1);
        return (lt_moments){weight, sum.mean, sum.squares};
    }
    for (size_t i = 0; i < n; i++)
        lt_moments_add(&sum, (lt_moments){weights[i], values[i], 0}, 1);
    return sum;
}

static lt_moments moments(const double *values, const double *weights, size_t n, double centre)
{
    vec total = vec_zero(), first = vec_zero(), second = vec_zero();
    for (size_t i = 0; i < n; i += VEC_LANES) {
        vec weight = load_within(weights, i, n);
        vec gap = where_alive(weight, load_within(values, i, n) - centre), weighted = weight * gap;
        total += weight;
        first += weighted;
        second = vec_fma(weighted, gap, second);
    }
    double weight = vec_sum_across(total)[0], sum = vec_sum_across(first)[0];
    if (weight == 0)
        return (lt_moments){0};
    double shift = sum / weight, squares = vec_sum_across(second)[0] - sum * shift;
    if (!isfinite(squares))
        return extreme_moments(values, weights, n, weight);
    return (lt_moments){weight, centre + shift, squares < 0 ? 0 : squares};
}

static double comoment(const double *a, double a_mean, const double *b, double b_mean,
                       const double *weights, size_t n)
{
    vec sum = vec_zero();
    for (size_t i = 0; i < n; i += VEC_LANES) {
        vec weight = load_within(weights, i, n);
        vec weighted = weight * (load_within(a, i, n) - a_mean);
        sum += where_alive(weight, weighted * (load_within(b, i, n) - b_mean));
    }
    return vec_sum_across(sum)[0];
}

static void bin(const double *values, size_t n, const double ends[2], double scale, int32_t *bins)
{
    vec low = vec_splat(ends[0]), high = vec_splat(ends[1]);
    for (size_t i = 0; i < n; i += VEC_LANES) {
        vec value = vec_min(vec_max(load_within(values, i, n), low), high);
        index_store(bins + i, vec_to_index((value - low) * scale));
    }
}

static void gather(const double *source, const int32_t *parents, size_t n, double *out)
{
    size_t i = 0;
    for (; i + VEC_LANES <= n; i += VEC_LANES)
        vec_store(out + i, vec_gather(source, parents + i));
    for (; i < n; i++)
        out[i] = source[parents[i]];
}

static void accept(const double *uniforms, const double *trials, const int32_t *others, size_t n,
                   double *scores, int32_t *picks)
{
    for (size_t i = 0; i < n; i += VEC_LANES) {
        vec trial = vec_load(trials + i), score = vec_load(scores + i);
        vec_mask taken = vec_lt(vec_load(uniforms + i), vec_exp(trial - score));
        vec_store(scores + i, vec_select(taken, trial, score));
        if (i + VEC_LANES <= n) {
            vec other = vec_from_index(index_load(others + i));
            vec pick = vec_from_index(index_load(picks + i));
            index_store(picks + i, vec_to_index(vec_select(taken, other, pick)));
            continue;
        }
        for (size_t lane = 0; i + lane < n; lane++)
            picks[i + lane] = mask_bits(taken) >> lane & 1 ? others[i + lane] : picks[i + lane];
    }
}

const struct lt_weight_kernels LT_KERNEL(lt_weight_kernels) = {.weigh = weigh,
                                                               .expand = expand,
                                                               .heaviest = heaviest,
                                                               .moments = moments,
                                                               .comoment = comoment,
                                                               .range = range,
                                                               .bin = bin,
                                                               .gather = gather,
                                                               .accept = accept};

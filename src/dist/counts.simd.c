#include "dist/counts.h"

#include "dist/draws.h"
#include "dist/rejection.h"
#include "numeric/uniforms.h"
#include "simd/floats.h"

/* The arguments of a span. For the Poisson, `size` is the rate and `p` is not read. */
typedef struct count_arguments {
    input size, p;
    bool is_binomial;
} count_arguments;

LT_INLINE vec rarer(vec p)
{
    return vec_min(p, 1 - p);
}

/* From the count of the rarer outcome. */
LT_INLINE vec successes(vec n, vec p, vec count)
{
    return vec_select(vec_lt(vec_splat(0.5), p), n - count, count);
}

/* The floats are kept from underflow and overflow, by limits at which no estimate changes. */
LT_INLINE void estimate(count_arguments args, const uint32_t *words, count_estimates *counts)
{
    const size_t n = args.size.n, padded = lt_round_up(n, COUNT_GROUP);
    const vec tiny = vec_splat(1e-12), huge = vec_splat(1e12);
    vec least = huge, most = tiny;
    size_t i = 0;
    for (; i < n; i += VEC_LANES) {
        vec mean = get(args.size, i);
        if (args.is_binomial) {
            vec p = rarer(get(args.p, i));
            vec_store_floats(counts->p + i, vec_max(p, tiny));
            mean *= p;
        }
        mean = vec_min(vec_max(mean, tiny), huge);
        least = vec_min(least, mean);
        most = vec_max(most, mean);
        vec_store_floats(counts->mean + i, mean);
        vec_store_floats(counts->fraction + i, mean - vec_floor(mean));
    }
    for (; i < padded; i++)
        counts->mean[i] = counts->fraction[i] = counts->p[i] = 0;
    if ((float)vec_min_across(least)[0] < COUNT_SERIES_FROM)
        LT_KERNEL(lt_estimate_small_counts)(counts, padded, args.is_binomial, words);
    else
        memset(counts->count, 0, padded * sizeof *counts->count);
    if ((float)vec_max_across(most)[0] >= COUNT_SERIES_FROM)
        LT_KERNEL(lt_estimate_large_counts)(counts, padded, args.is_binomial, words);
}

/* The queue's a is the size, and b the p of the rarer outcome. */
static void refine(queue *rest, const count_arguments *args, const uint32_t *words,
                   lt_source source, output out)
{
    SPAN_BUFFER u[SPAN_ROOM], unused[SPAN_ROOM];
    queue_pad(rest);
    source.attempt++;
    LT_KERNEL(lt_queue_uniforms)(rest, source, u, unused);
    for (size_t i = 0; i < rest->n; i++) {
        double uniform = (words[queue_element(rest, i)] + u[i]) * 0x1p-32;
        u[i] = uniform < 1 ? uniform : 1 - 0x1p-53;
    }
    pad(u, rest->n);
    LT_KERNEL(lt_refine_counts)(rest->n, rest->a, rest->b, u);
    for (size_t i = 0; i < rest->n; i++) {
        size_t element = queue_element(rest, i);
        bool is_flipped = args->is_binomial && args->p.data[args->p.varies ? element : 0] > 0.5;
        out.data[element] = is_flipped ? rest->a[i] - u[i] : u[i];
    }
}

LT_INLINE void find_quantiles(count_arguments args, const uint32_t *words, lt_source source,
                              output out)
{
    count_estimates counts;
    queue rest;
    rest.n = 0;
    estimate(args, words, &counts);
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec count = vec_load_floats(counts.count + i), size = get(args.size, i);
        vec p = args.is_binomial ? get(args.p, i) : vec_zero();
        if (__builtin_expect(mask_any(vec_is_nan(count)), 0)) {
            vec_mask has_mean = vec_lt(vec_zero(), args.is_binomial ? size * rarer(p) : size);
            queue_add(&rest, i, out.n, vec_is_nan(count) & has_mean, size, rarer(p));
            count = vec_max(count, vec_zero());
        }
        put(out, i, args.is_binomial ? successes(size, p, count) : count);
    }
    if (rest.n)
        refine(&rest, &args, words, source, out);
}

static void poisson_quantiles(input rate, const uint32_t *words, lt_source source, output out)
{
    find_quantiles((count_arguments){rate, rate, false}, words, source, out);
}

static void binomial_quantiles(input trials, input p, const uint32_t *words, lt_source source,
                               output out)
{
    find_quantiles((count_arguments){trials, p, true}, words, source, out);
}

void LT_KERNEL(lt_draw_poisson)(input rate, lt_source source, output out)
{
    _Alignas(64) uint32_t words[LT_DIST_SPAN];
    LT_KERNEL(lt_uniform_kernels).words(source, lt_round_up(out.n, COUNT_GROUP), words);
    poisson_quantiles(rate, words, source, out);
}

void LT_KERNEL(lt_draw_binomial)(input trials, input p, lt_source source, output out)
{
    _Alignas(64) uint32_t words[LT_DIST_SPAN];
    LT_KERNEL(lt_uniform_kernels).words(source, lt_round_up(out.n, COUNT_GROUP), words);
    binomial_quantiles(trials, p, words, source, out);
}

static void quantiles(size_t n, const double *size, const double *p, const uint32_t *words,
                      lt_source source, double *out)
{
    uint32_t padded[LT_DIST_SPAN] = {0};
    memcpy(padded, words, n * sizeof *words);
    if (p)
        binomial_quantiles(array_input(size, n), array_input(p, n), padded, source,
                           (output){out, n});
    else
        poisson_quantiles(array_input(size, n), padded, source, (output){out, n});
}

const struct lt_count_kernels LT_KERNEL(lt_count_kernels) = {quantiles};

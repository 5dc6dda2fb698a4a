/* Quantiles of counts in single precision. tests/c/dist/test_counts.c holds the two error bounds
 * against the steps of the exact cdfs. */
#include "dist/counts.h"
#include "simd/floats.h"

/* u - 1/2, to within 2^-32 and its rounding. */
LT_INLINE fvec centred_uniform(fwords words)
{
    return __builtin_convertvector((fbits)(words ^ 0x80000000U), fvec) * 0x1p-32F;
}

/* ---- Small means ----
 *
 * Both distributions have P(k) = P(k - 1) (a / k + s), with s = -p / (1 - p) and
 * a = (mean + p) / (1 - p), where p is 0 for the Poisson. All lanes are at the same k, so a step
 * needs no division. */

/* Vectors searched together, steps between looks at whether all are done, and a count beyond which
 * the probability is far below SEARCH_ERROR. */
enum { GROUP = 4, STRIDE = 2, LAST_COUNT = 32 };

/* Of the cdf. */
#define SEARCH_ERROR 0x1p-17F

#define INVERSES_4(k) 1.0F / ((k) + 1), 1.0F / ((k) + 2), 1.0F / ((k) + 3), 1.0F / ((k) + 4)
#define INVERSES_16(k) INVERSES_4(k), INVERSES_4((k) + 4), INVERSES_4((k) + 8), INVERSES_4((k) + 12)

/* 1 / (k + 1) */
static const float inverses[LAST_COUNT] = {INVERSES_16(0), INVERSES_16(16)};

typedef struct search {
    fvec mass;
    fvec excess;  /* cdf + SEARCH_ERROR - u */
    fbits count;  /* of the negative excesses */
    fwords least; /* the bits of the least other one, since those of negative floats are larger */
} search;

LT_INLINE void take_step(search *lanes, fvec ratio)
{
    lanes->count -= (fbits)lanes->excess >> 31;
    /* The addend keeps the mass from becoming subnormal, which some processors are slow at. */
    lanes->mass = fvec_fma(lanes->mass, ratio, fvec_splat(1e-15F));
    lanes->excess += lanes->mass;
    lanes->least = fwords_min(lanes->least, (fwords)lanes->excess);
}

/* `counts` holds P(0) at first, and `s` is NULL for zeros. */
LT_INLINE void search_group(const float *a, const float *s, const uint32_t *words, float *counts)
{
    search all[GROUP];
    LT_UNROLL
    for (size_t j = 0; j < GROUP; j++) {
        fvec mass = fvec_load(counts + j * FLOAT_LANES);
        fvec excess =
            mass + (SEARCH_ERROR - 0.5F) - centred_uniform(fwords_load(words + j * FLOAT_LANES));
        all[j] = (search){mass, excess, {0}, (fwords)excess};
    }
    for (size_t k = 0; k < LAST_COUNT; k += STRIDE) {
        if (!fbits_any_negative((fbits)all[0].excess | (fbits)all[1].excess | (fbits)all[2].excess |
                                (fbits)all[3].excess))
            break;
        LT_UNROLL
        for (size_t step = 0; step < STRIDE; step++) {
            LT_UNROLL
            for (size_t j = 0; j < GROUP; j++) {
                fvec rise = fvec_load(a + j * FLOAT_LANES),
                     inverse = fvec_splat(inverses[k + step]);
                take_step(&all[j], s ? fvec_fma(rise, inverse, fvec_load(s + j * FLOAT_LANES))
                                     : rise * inverse);
            }
        }
    }
    LT_UNROLL
    for (size_t j = 0; j < GROUP; j++) {
        fvec count = __builtin_convertvector(all[j].count, fvec);
        fbits unsettled = (fvec)all[j].least <= 2 * SEARCH_ERROR;
        fvec_store(counts + j * FLOAT_LANES, (fvec)((fbits)count | unsettled));
    }
}

LT_INLINE void search_all(count_estimates *counts, size_t n, bool is_binomial,
                          const uint32_t *words)
{
    _Alignas(64) float a[LT_DIST_SPAN], s[LT_DIST_SPAN];
    for (size_t i = 0; i < n; i += FLOAT_LANES) {
        fvec mean = fvec_load(counts->mean + i), log2_first;
        mean = (fvec)((fbits)mean & (mean < COUNT_SERIES_FROM));
        if (is_binomial) {
            fvec p = fvec_load(counts->p + i), per_miss = 1 / (1 - p);
            log2_first = mean * FVEC_POLYNOMIAL(p, float_miss_polynomial);
            fvec_store(a + i, (mean + p) * per_miss);
            fvec_store(s + i, -p * per_miss);
        } else {
            log2_first = mean * (float)-M_LOG2E;
            fvec_store(a + i, mean);
        }
        fvec_store(counts->count + i, fvec_exp2(log2_first));
    }
    for (size_t i = 0; i < n; i += (size_t)GROUP * FLOAT_LANES)
        search_group(a + i, is_binomial ? s + i : NULL, words + i, counts->count + i);
}

void LT_KERNEL(lt_estimate_small_counts)(count_estimates *counts, size_t n, bool is_binomial,
                                         const uint32_t *words)
{
    if (is_binomial)
        search_all(counts, n, true, words);
    else
        search_all(counts, n, false, words);
}

/* ---- Large means ----
 *
 * The method of Giles, "Approximation of the inverse Poisson cumulative distribution function"
 * (2016), carried over to the binomial. The quantile is the whole number nearest to a smooth
 * function of the normal quantile w, whose Cornish-Fisher series, with Sheppard's corrections, is
 *
 *     mean + sd w + d (w^2 - 1) / 6 + w t1 / sd + d t2 / sd^2 + w t3 / sd^3 + ...
 *
 * Here d = 1 - 2 p, which is 1 for the Poisson, and each t is a polynomial in w^2 and d^2. */

/* As vec_normal_quantile, in two passes since the processor overlaps more of a short loop. Past
 * 3.76 sds it gives NaN. */
static void normal_quantiles(size_t n, const uint32_t *words, float *normals)
{
    for (size_t i = 0; i < n; i += FLOAT_LANES) {
        fbits bits = (fbits)fwords_load(words + i);
        fvec tail = __builtin_convertvector(bits ^ (bits >> 31), fvec) + 0.5F;
        fvec t = -4 - fvec_log(tail * fvec_fma(tail, fvec_splat(-0x1p-62F), fvec_splat(0x1p-30F)));
        fvec_store(normals + i, (fvec)((fbits)t | (t > 4)));
    }
    for (size_t i = 0; i < n; i += FLOAT_LANES)
        fvec_store(normals + i,
                   2 * centred_uniform(fwords_load(words + i)) *
                       FVEC_POLYNOMIAL(fvec_load(normals + i), float_quantile_polynomial));
}

LT_INLINE fvec line(fvec x, float constant, float slope)
{
    return fvec_fma(x, fvec_splat(slope), fvec_splat(constant));
}

LT_INLINE fvec parabola(fvec x, float constant, float slope, float bend)
{
    return fvec_fma(line(x, slope, bend), x, fvec_splat(constant));
}

LT_INLINE fvec combine(fvec x, fvec constant, fvec slope, fvec bend)
{
    return fvec_fma(fvec_fma(bend, x, slope), x, constant);
}

/* The series less its first two terms. */
LT_INLINE fvec correction(fvec w, fvec d, fvec per_sd)
{
    const fvec ww = w * w, dd = d * d, per_variance = per_sd * per_sd;
    fvec t1 = fvec_fma(line(dd, -1.0F / 48, 1.0F / 144), ww, line(dd, 1.0F / 48, -7.0F / 144));
    fvec t2 = combine(ww, line(dd, -1.0F / 45, 1.0F / 405), line(dd, 7.0F / 720, -7.0F / 6480),
                      line(dd, 1.0F / 240, -1.0F / 2160));
    fvec t3 = combine(ww, parabola(dd, 181.0F / 23040, 349.0F / 34560, -433.0F / 622080),
                      parabola(dd, -1.0F / 1920, -59.0F / 17280, 1.0F / 2430),
                      parabola(dd, -13.0F / 23040, -1.0F / 1280, 1.0F / 69120));
    fvec even = fvec_fma(t2, per_variance, line(ww, -1.0F / 6, 1.0F / 6));
    return fvec_fma(fvec_fma(t3, per_variance, t1), w * per_sd, even * d);
}

/* (0.05 + w^8 / 4000) / sd^4 for the terms left out, and 6e-6 sd for rounding. */
LT_INLINE fvec series_error(fvec w, fvec sd, fvec per_sd)
{
    const fvec w4 = (w * w) * (w * w), per_variance = per_sd * per_sd;
    return fvec_fma(line(w4 * w4, 0.05F, 1.0F / 4000), per_variance * per_variance, 6e-6F * sd);
}

/* Up to here a float holds the mean's whole part exactly. */
#define LARGEST_MEAN 0x1p22F

LT_INLINE void expand_all(count_estimates *counts, size_t n, bool is_binomial, const float *normals)
{
    for (size_t i = 0; i < n; i += FLOAT_LANES) {
        fvec mean = fvec_load(counts->mean + i), fraction = fvec_load(counts->fraction + i);
        fvec p = is_binomial ? fvec_load(counts->p + i) : fvec_splat(0), w = fvec_load(normals + i);
        fvec sd = fvec_sqrt(is_binomial ? fvec_fma(-mean, p, mean) : mean), per_sd = 1 / sd;
        fvec offset = fvec_fma(sd, w, fraction) + correction(w, line(p, 1, -2), per_sd);
        fvec nearest = fvec_nearest(offset), count = fvec_nearest(mean - fraction) + nearest;
        fbits settled = fvec_abs(offset - nearest) + series_error(w, sd, per_sd) < 0.5F;
        count = (fvec)((fbits)count | ~(settled & (mean < LARGEST_MEAN)));
        fvec_store(counts->count + i,
                   fvec_select(mean < COUNT_SERIES_FROM, fvec_load(counts->count + i), count));
    }
}

void LT_KERNEL(lt_estimate_large_counts)(count_estimates *counts, size_t n, bool is_binomial,
                                         const uint32_t *words)
{
    _Alignas(64) float normals[LT_DIST_SPAN];
    normal_quantiles(n, words, normals);
    if (is_binomial)
        expand_all(counts, n, true, normals);
    else
        expand_all(counts, n, false, normals);
}

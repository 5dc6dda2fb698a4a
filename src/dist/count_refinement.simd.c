/* Quantiles of counts in double precision: by the first terms of the series of
 * count_estimates.simd.c where those settle them, and else by adding up probabilities. That takes
 * about 16 sd steps, but is needed for fewer than 1 / sd^2 of all draws. */
#include "dist/counts.h"
#include "dist/kernel.h"
#include "numeric/normal.h"

/* ---- Adding up a tail ---- */

typedef struct tail_walk {
    double size, odds; /* odds is 0 for the Poisson */
    double k, mass;
} tail_walk;

/* Moves to k + direction, for a direction of 1 or -1. */
LT_INLINE void move(tail_walk *walk, double direction)
{
    double upper = walk->k + (direction > 0);
    double rise = walk->odds > 0 ? (walk->size + 1 - upper) * walk->odds : walk->size;
    walk->mass *= direction > 0 ? rise / upper : upper / rise;
    walk->k += direction;
}

static double mass_at(double size, double p, double at)
{
    const vec n = vec_splat(size), k = vec_splat(at);
    if (p == 0)
        return vec_exp(-vec_count_rest(k) - vec_deviance(k, vec_splat(1), n))[0];
    return vec_exp(vec_choose_rest(n, k) - vec_deviance(k, n, vec_splat(p)) -
                   vec_deviance(n - k, n, vec_splat(1 - p)))[0];
}

/* Walks out from a rough quantile until the rest of the tail is negligible, and sums on the way
 * back, so that nothing cancels. */
static double add_up(double size, double p, double u, double rough)
{
    const double last = p > 0 ? size : INFINITY, start = fmin(fmax(floor(rough), 0), last);
    const double outwards = u < 0.5 ? -1 : 1, tail = u < 0.5 ? u : 1 - u, end = u < 0.5 ? 0 : last;
    tail_walk walk = {size, p / (1 - p), start, mass_at(size, p, start)};
    while (walk.k != end && walk.mass > 0x1p-56 * tail)
        move(&walk, outwards);
    double sum = walk.mass;
    while (sum < tail) {
        move(&walk, -outwards);
        sum += walk.mass;
    }
    return walk.k;
}

/* ---- The series ---- */

void LT_KERNEL(lt_refine_counts)(size_t n, const double *size, const double *p, double *u)
{
    for (size_t i = 0; i < n; i += VEC_LANES) {
        vec chance = vec_load(p + i), d = 1 - 2 * chance, w = vec_normal_quantile(vec_load(u + i));
        vec mean =
            vec_load(size + i) * vec_select(vec_eq(chance, vec_zero()), vec_splat(1), chance);
        vec variance = mean * (1 - chance), sd = vec_sqrt(variance), whole = vec_floor(mean);
        vec ww = w * w, t1 = ((d * d - 3) * ww + 3 - 7 * d * d) * (1.0 / 144);
        vec offset = vec_fma(sd, w, mean - whole + 0.5) + d * (ww - 1) * (1.0 / 6) + w * t1 / sd;
        /* An error below 1e-14 is lost in the rounding of the offset. */
        vec error = (0.06 + ww * ww * 0.03) / variance, highest = vec_floor(offset + error);
        vec_mask unsettled = vec_lt(offset - error, highest) & vec_lt(vec_splat(1e-14), error);
        unsettled = (unsettled | vec_lt(mean, vec_splat(COUNT_SERIES_FROM))) & mask_first(n - i);
        vec count = whole + highest, rough = vec_fma(sd, w, mean);
        for (unsigned lanes = mask_bits(unsettled); lanes; lanes &= lanes - 1) {
            size_t lane = (size_t)__builtin_ctz(lanes);
            count[lane] = add_up(size[i + lane], p[i + lane], u[i + lane], rough[lane]);
        }
        vec_store(u + i, count);
    }
}

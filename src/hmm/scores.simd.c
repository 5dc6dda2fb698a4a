#include "hmm/scores.h"

#include "dist/fixed.h"
#include "numeric/normal.h"

static void add_normal_tails(const double *z, const double *weights, size_t count,
                             lt_tile_tails *sums)
{
    for (size_t t = 0; t < count; t += VEC_LANES) {
        const vec point = vec_load_first(z + t, count - t, 0),
                  weight = vec_load_first(weights + t, count - t, 0);
        const vec least = vec_normal_cdf(-vec_abs(point));
        const vec_mask below = vec_lt(point, vec_zero());
        vec_store(sums->lower + t,
                  vec_fma(weight, vec_select(below, least, 1 - least), vec_load(sums->lower + t)));
        vec_store(sums->upper + t,
                  vec_fma(weight, vec_select(below, 1 - least, least), vec_load(sums->upper + t)));
    }
}

static void invert(const lt_tile_tails *tails, size_t count, double *scores)
{
    for (size_t t = 0; t < count; t += VEC_LANES) {
        const vec lower = vec_load(tails->lower + t), upper = vec_load(tails->upper + t);
        const vec least = vec_min(lower, upper);
        const vec_mask sure = vec_le(vec_splat(LT_DIST_FAR), least);
        const vec z =
            vec_normal_quantile(vec_select(sure, least / (lower + upper), vec_splat(0.5)));
        vec_store(scores + t,
                  vec_select(sure, vec_select(vec_lt(lower, upper), z, -z) + 0.0, vec_splat(NAN)));
    }
}

const struct lt_score_kernels LT_KERNEL(lt_score_kernels) = {add_normal_tails, invert};

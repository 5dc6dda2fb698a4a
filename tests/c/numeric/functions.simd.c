#include "numeric/functions.h"

#include "numeric/normal.h"

#define ON_ARRAYS(name, expression)                                                                \
    static void name##_all(size_t n, const double *in, double *out)                                \
    {                                                                                              \
        for (size_t i = 0; i < n; i += VEC_LANES) {                                                \
            vec x = vec_load(in + i);                                                              \
            vec_store(out + i, expression);                                                        \
        }                                                                                          \
    }

ON_ARRAYS(exp, vec_exp(x))
ON_ARRAYS(log, vec_log(x))
ON_ARRAYS(log1p, vec_log1p(x))
ON_ARRAYS(floor, vec_floor(x))
ON_ARRAYS(ceil, vec_ceil(x))
ON_ARRAYS(round, vec_round(x))
ON_ARRAYS(power, vec_pow_quick(x, vec_splat(0.976)))
ON_ARRAYS(cube, vec_pow_quick(x, vec_splat(3)))
ON_ARRAYS(log_factorial, vec_log_factorial(x))
ON_ARRAYS(factorial_rest, vec_factorial_rest(x))
ON_ARRAYS(normal_cdf, vec_normal_cdf(x))
ON_ARRAYS(normal_quantile, vec_normal_quantile(x))

static size_t keep_positive(size_t n, const double *x, double *y)
{
    size_t kept = 0;
    for (size_t i = 0; i < n; i += VEC_LANES) {
        vec_mask positive = vec_lt(vec_zero(), vec_load(x + i));
        vec_store(y + kept, vec_compress(positive, vec_load(x + i)));
        kept += mask_count(positive);
    }
    return kept;
}

static size_t reverse_lanes(const double *x, double *y)
{
    vec_store(y, vec_permute(vec_load(x), VEC_LANES - 1 - (ivec)uvec_iota()));
    return VEC_LANES;
}

const struct functions LT_KERNEL(functions) = {exp_all,           log_all,
                                               log1p_all,         floor_all,
                                               ceil_all,          round_all,
                                               power_all,         cube_all,
                                               log_factorial_all, factorial_rest_all,
                                               normal_cdf_all,    normal_quantile_all,
                                               keep_positive,     reverse_lanes};

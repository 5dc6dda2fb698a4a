#include "ssm/fit/axis.h"

#include "simd/vmath.h"

LT_INLINE vec load(const double *source, size_t count)
{
    return count < VEC_LANES ? vec_load_first(source, count, 0) : vec_load(source);
}

LT_INLINE void store(double *target, size_t count, vec value)
{
    if (count < VEC_LANES)
        vec_store_first(target, count, value);
    else
        vec_store(target, value);
}

static void place(const lt_axis *axis, const double *z, size_t n, double *values, double *rest)
{
    const vec reach = vec_splat(LT_AXIS_REACH);
    for (size_t i = 0; i < n; i += VEC_LANES) {
        vec value = load(z + i, n - i);
        vec odds =
            axis->kind == LT_AXIS_LINE ? value : vec_exp(vec_min(vec_max(value, -reach), reach));
        if (axis->kind == LT_AXIS_ABOVE) {
            value = axis->low + odds;
        } else if (axis->kind == LT_AXIS_BELOW) {
            value = axis->high - odds;
        } else if (axis->kind == LT_AXIS_BETWEEN) {
            value = axis->low + (axis->high - axis->low) * (odds / (1 + odds));
        } else if (axis->kind == LT_AXIS_SHARE) {
            vec left = (axis->opens ? vec_splat(1) : load(rest + i, n - i)) / (1 + odds);
            store(rest + i, n - i, left);
            value = left * odds;
        }
        store(values + i, n - i,
              vec_min(vec_max(value, vec_splat(axis->least)), vec_splat(axis->most)));
    }
}

static void shake(const double *z, double sd, const double *noise, size_t n, double *out)
{
    for (size_t i = 0; i < n; i += VEC_LANES)
        store(out + i, n - i, load(z + i, n - i) + sd * load(noise + i, n - i));
}

const struct lt_axis_kernels LT_KERNEL(lt_axis_kernels) = {place, shake};

/* normal(mean, sd) given that it lies between low and high, either of which may be infinite. */
#include "dist/conditions.h"
#include "dist/rejection.h"
#include "numeric/normal.h"

static bool check(const lt_dist_span *span, lt_dist_fault *fault)
{
    return check_order(span, 2, false, fault);
}

/* Farther out than this many sds, all the mass is within rounding of the nearer end. */
#define FARTHEST 1e150

LT_INLINE normal_interval standardise(const lt_dist_span *span, size_t i)
{
    vec mean = get(span_arg(span, 0), i), sd = get(span_arg(span, 1), i);
    vec low = get(span_arg(span, 2), i), high = get(span_arg(span, 3), i);
    normal_interval z =
        normal_interval_of((low - mean) / sd, (high - mean) / sd, (high - low) / sd);
    z.low = vec_min(z.low, vec_splat(FARTHEST));
    return z;
}

/* Such an interval holds more than half of the normal's mass. */
LT_INLINE vec_mask is_wide(const normal_interval *z)
{
    return vec_lt(z->low, vec_splat(-0.7));
}

/* a and b are the ends. */
LT_INLINE vec_mask propose_normal(trial *t)
{
    t->x = vec_normal_quantile(t->u);
    return vec_le(t->a, t->x) & vec_le(t->x, t->b);
}

/* Robert, "Simulation of truncated normal variables" (1995): an exponential from the low end a,
 * of rate a + best, here cut off at the width b. x is the distance from the low end, and the ratio
 * of the densities is proportional to exp(-(x - best)^2 / 2). */
LT_INLINE vec_mask propose_exponential(trial *t)
{
    vec best = 2 / (t->a + vec_sqrt(t->a * t->a + 4)), rate = t->a + best;
    t->x = -vec_log1p(t->u * vec_expm1(-rate * t->b)) / rate;
    vec miss = t->x - best, least_miss = vec_min(t->b - best, vec_zero());
    return vec_le(t->v, vec_exp(0.5 * (least_miss * least_miss - miss * miss)));
}

static void sample(const lt_dist_span *span)
{
    const output out = span_out(span, 0);
    queue wide, rest;
    wide.n = rest.n = 0;
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        normal_interval z = standardise(span, i);
        queue_add(&wide, i, out.n, is_wide(&z), z.low, z.high);
        queue_add(&rest, i, out.n, mask_not(is_wide(&z)), z.low, z.width);
    }
    sample_by_rejection(&wide, span->source, propose_normal, out);
    sample_by_rejection(&rest, span->source, propose_exponential, out);
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        normal_interval z = standardise(span, i);
        vec low = get(span_arg(span, 2), i), high = get(span_arg(span, 3), i);
        vec origin =
            vec_select(is_wide(&z), get(span_arg(span, 0), i), vec_select(z.mirrored, high, low));
        vec offset = get(span_arg(span, 1), i) * get_back(out, i);
        put(out, i, vec_min(vec_max(origin + vec_select(z.mirrored, -offset, offset), low), high));
    }
}

/* With the peak at the point of the interval nearest the mean,
 *     z^2 - z_peak^2 = (z - z_peak) (z + z_peak). */
static void log_density(const lt_dist_span *span)
{
    const input value = span_value(span, 0);
    const output out = span_out(span, 0);
    const bool varies = any_varies(span, 0, 4);
    vec constant = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec x = get(value, i), mean = get(span_arg(span, 0), i), sd = get(span_arg(span, 1), i);
        vec low = get(span_arg(span, 2), i), high = get(span_arg(span, 3), i);
        if (varies || i == 0) {
            normal_interval z = standardise(span, i);
            constant = -vec_log(sd) - normal_interval_log_mass(&z);
        }
        vec peak = vec_min(vec_max(mean, low), high);
        vec fall = (x - peak) / sd * ((x - mean) + (peak - mean)) / sd;
        put(out, i, impossible_unless(vec_le(low, x) & vec_le(x, high), constant - 0.5 * fall));
    }
}

static const struct lt_dist_methods methods = {
    .sample = sample, .log_density = log_density, .check = check};

const lt_dist_family LT_KERNEL(lt_family_truncated_normal) = {
    .name = "truncated_normal",
    .n_parameters = 4,
    .parameters = {{"mean", LT_DIST_FINITE, LT_DIST_SCALAR},
                   {"sd", LT_DIST_POSITIVE, LT_DIST_SCALAR},
                   {"low", LT_DIST_EXTENDED, LT_DIST_SCALAR},
                   {"high", LT_DIST_EXTENDED, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_FINITE, LT_DIST_SCALAR},
    .methods = &methods,
};

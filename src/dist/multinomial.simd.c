/* The counts of n draws from categorical(probs). */
#include "dist/conditions.h"
#include "dist/draws.h"

static bool check(const lt_dist_span *span, lt_dist_fault *fault)
{
    return check_unit_sum(span, 1, fault);
}

/* Each count is binomial given those before it. Until it is drawn, a count's output holds the sum
 * of the probabilities from it on; the last output then counts down the trials that are left. */
static void sample(const lt_dist_span *span)
{
    SPAN_BUFFER buffer[LT_DIST_SPAN];
    const size_t last = span->dim - 1;
    const output left = span_out(span, last), share = {buffer, span->n};
    for (size_t i = 0; i < span->n; i += VEC_LANES) {
        vec sum = get(span_arg(span, 1 + last), i);
        for (size_t c = last; c-- > 0;) {
            sum += get(span_arg(span, 1 + c), i);
            put(span_out(span, c), i, sum);
        }
        put(left, i, get(span_arg(span, 0), i));
    }
    for (size_t c = 0; c < last; c++) {
        const input p = span_arg(span, 1 + c);
        const output count = span_out(span, c);
        for (size_t i = 0; i < span->n; i += VEC_LANES)
            put(share, i, get(p, i) / vec_max(get_back(count, i), vec_splat(DBL_MIN)));
        LT_KERNEL(lt_draw_binomial)
        (array_input(left.data, left.n), array_input(buffer, share.n), source_part(span->source, c),
         count);
        for (size_t i = 0; i < span->n; i += VEC_LANES)
            put(left, i, get_back(left, i) - get_back(count, i));
    }
}

/* Independent Poisson counts of means n probs, given that they sum to n. */
static void log_density(const lt_dist_span *span)
{
    const output out = span_out(span, 0);
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec n = get(span_arg(span, 0), i), scale = n / sum_of_vector(span, 1, i);
        vec log_mass = vec_count_rest(n), left = n;
        for (size_t c = 0; c < span->dim; c++) {
            vec k = get(span_value(span, c), i);
            log_mass -= vec_count_rest(k) + vec_deviance(k, scale, get(span_arg(span, 1 + c), i));
            left -= k;
        }
        put(out, i, impossible_unless(vec_eq(left, vec_zero()), log_mass));
    }
}

static const struct lt_dist_methods methods = {
    .sample = sample, .log_density = log_density, .check = check};

const lt_dist_family LT_KERNEL(lt_family_multinomial) = {
    .name = "multinomial",
    .n_parameters = 2,
    .parameters = {{"n", LT_DIST_WHOLE, LT_DIST_SCALAR},
                   {"probs", LT_DIST_NONNEGATIVE, LT_DIST_VECTOR}},
    .value = {"value", LT_DIST_WHOLE, LT_DIST_VECTOR},
    .methods = &methods,
};

/* Independent gamma(alpha[c]) draws divided by their sum. */
#include "dist/conditions.h"
#include "dist/draws.h"

/* The gammas are held as logs, since for tiny alpha all of them may underflow. */
static void sample(const lt_dist_span *span)
{
    SPAN_BUFFER buffer[LT_DIST_SPAN];
    const output log_factor = {buffer, span->n};
    for (size_t c = 0; c < span->dim; c++) {
        const output x = span_out(span, c);
        bool small = LT_KERNEL(lt_draw_gamma_parts)(span_arg(span, c), source_part(span->source, c),
                                                    x, log_factor);
        for (size_t i = 0; i < x.n; i += VEC_LANES)
            put(x, i, vec_log(get_back(x, i)) + get_log_factor(small, log_factor, i));
    }
    for (size_t i = 0; i < span->n; i += VEC_LANES) {
        vec largest = vec_splat(-INFINITY), total = vec_zero();
        for (size_t c = 0; c < span->dim; c++)
            largest = vec_max(largest, get_back(span_out(span, c), i));
        for (size_t c = 0; c < span->dim; c++) {
            vec x = vec_exp(get_back(span_out(span, c), i) - largest);
            put(span_out(span, c), i, x);
            total += x;
        }
        for (size_t c = 0; c < span->dim; c++)
            put(span_out(span, c), i, get_back(span_out(span, c), i) / total);
    }
}

/* The density of the gammas, at a rate of the sum of alpha, given that their sum is 1. */
static void log_density(const lt_dist_span *span)
{
    const output out = span_out(span, 0);
    const bool varies = any_varies(span, 0, span->dim);
    vec rate = vec_zero(), constant = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        if (varies || i == 0) {
            rate = sum_of_vector(span, 0, i);
            constant = -vec_gamma_constant(rate);
            for (size_t c = 0; c < span->dim; c++)
                constant += vec_gamma_constant(get(span_arg(span, c), i));
        }
        vec total = vec_zero(), sum = constant;
        for (size_t c = 0; c < span->dim; c++)
            total += get(span_value(span, c), i);
        for (size_t c = 0; c < span->dim; c++)
            sum += vec_gamma_kernel(get(span_arg(span, c), i), rate,
                                    get(span_value(span, c), i) / total);
        put(out, i, impossible_unless(is_unit_sum(total), sum));
    }
}

static const struct lt_dist_methods methods = {.sample = sample, .log_density = log_density};

const lt_dist_family LT_KERNEL(lt_family_dirichlet) = {
    .name = "dirichlet",
    .n_parameters = 1,
    .parameters = {{"alpha", LT_DIST_POSITIVE, LT_DIST_VECTOR}},
    .value = {"value", LT_DIST_PROBABILITY, LT_DIST_VECTOR},
    .methods = &methods,
};

/* P(k) = probs[k], for k from 0 to dim - 1. A draw is the number of running sums of the
 * probabilities that do not exceed u times their total, so it never has probability 0. */
#include "dist/conditions.h"

static bool check(const lt_dist_span *span, lt_dist_fault *fault)
{
    return check_unit_sum(span, 0, fault);
}

static void sample(const lt_dist_span *span)
{
    const output out = span_uniforms(span);
    const bool varies = any_varies(span, 0, span->dim);
    vec total = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        if (varies || i == 0)
            total = sum_of_vector(span, 0, i);
        vec target = get_back(out, i) * total, sum = vec_zero(), k = vec_zero();
        for (size_t c = 0; c + 1 < span->dim; c++) {
            sum += get(span_arg(span, c), i);
            k = vec_add_where(vec_le(sum, target), k, vec_splat(1));
        }
        put(out, i, k);
    }
}

static void log_density(const lt_dist_span *span)
{
    const output out = span_out(span, 0);
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec k = get(span_value(span, 0), i), chosen = vec_zero(), total = vec_zero();
        for (size_t c = 0; c < span->dim; c++) {
            vec p = get(span_arg(span, c), i);
            chosen = vec_select(vec_eq(k, vec_splat((double)c)), p, chosen);
            total += p;
        }
        put(out, i, vec_log(chosen / total));
    }
}

/* ---- Fixed probabilities ---- */

/* The logs, a 0 for the missing value, and the running sums. */
static size_t derived_size(size_t dim)
{
    return 2 * dim + 1;
}

static bool prepare(size_t dim, const double *probs, double *derived, lt_dist_fault *fault)
{
    double *sums = derived + dim + 1, total = 0;
    for (size_t c = 0; c < dim; c++) {
        total += probs[c];
        sums[c] = total;
    }
    if (!mask_any(is_unit_sum(vec_splat(total))))
        return check(&(lt_dist_span){.dim = dim, .n = 1, .parameters = probs}, fault);
    for (size_t c = 0; c < dim; c += VEC_LANES)
        put((output){derived, dim}, c, vec_log(get(array_input(probs, dim), c) / total));
    derived[dim] = 0;
    return true;
}

static void score(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out)
{
    const input values = array_input(rows->columns[0], rows->n);
    const vec missing = vec_splat((double)fixed->dim);
    for (size_t i = 0; i < values.n; i += VEC_LANES) {
        int32_t index[VEC_LANES];
        index_store(index, vec_to_index(vec_min(get(values, i), missing)));
        put_score((output){out, values.n}, i, add, vec_gather(fixed->derived, index));
    }
}

static void draw(const lt_dist_fixed *choices, const int32_t *which, size_t n, lt_source source,
                 double *const *out)
{
    const size_t dim = choices->dim;
    double *x = out[0];
    lt_source_uniforms(source, n, x);
    for (size_t i = 0; i < n; i++) {
        const double *sums = choices[which ? which[i] : 0].derived + dim + 1;
        const double target = x[i] * sums[dim - 1];
        size_t k = 0;
        for (size_t length = dim; length > 1; length -= length / 2)
            k += (size_t)(sums[k + length / 2 - 1] <= target) * (length / 2);
        x[i] = (double)(int64_t)k;
    }
}

static size_t statistics_size(size_t dim)
{
    return dim;
}

static void accumulate(const lt_dist_fixed *current, const lt_dist_rows *rows,
                       const double *weights, const double *centre, double *statistics)
{
    (void)current, (void)centre;
    const double *k = rows->columns[0];
    for (size_t i = 0; i < rows->n; i++) {
        if (!isnan(k[i]))
            statistics[(int64_t)k[i]] += weights[i];
    }
}

static lt_dist_fit_result fit(const lt_dist_fixed *current, const double *statistics,
                              const double *centre, const double *sd_floor, double *work,
                              double *probs)
{
    (void)centre, (void)sd_floor, (void)work;
    const size_t dim = current->dim;
    vec parts = vec_zero();
    for (size_t c = 0; c < dim; c += VEC_LANES)
        parts += vec_load_first(statistics + c, dim - c, 0);
    const double total = vec_sum_across(parts)[0];
    if (!(total > 0))
        return LT_DIST_FIT_EMPTY;
    for (size_t c = 0; c < dim; c += VEC_LANES)
        put((output){probs, dim}, c, get(array_input(statistics, dim), c) / total);
    return LT_DIST_FITTED;
}

static void gradient(const lt_dist_fixed *current, const double *statistics, const double *centre,
                     double *slope, double *information)
{
    (void)centre;
    for (size_t c = 0; c < current->dim; c++) {
        const double p = current->parameters[c];
        slope[c] = p > 0 ? statistics[c] / p : 0;
        information[c] = statistics[c];
    }
}

static lt_dist_moments moments(const lt_dist_fixed *fixed, size_t component, const double *given)
{
    (void)component, (void)given;
    double sum = 0, squares = 0;
    for (size_t c = 0; c < fixed->dim; c++) {
        sum += fixed->parameters[c] * (double)c;
        squares += fixed->parameters[c] * (double)c * (double)c;
    }
    return (lt_dist_moments){sum, squares - sum * sum};
}

static const struct lt_dist_methods methods = {
    .sample = sample,
    .log_density = log_density,
    .check = check,
    .derived_size = derived_size,
    .prepare = prepare,
    .score = score,
    .draw = draw,
    .statistics_size = statistics_size,
    .accumulate = accumulate,
    .fit = fit,
    .gradient = gradient,
    .moments = moments,
};

const lt_dist_family LT_KERNEL(lt_family_categorical) = {
    .name = "categorical",
    .n_parameters = 1,
    .parameters = {{"probs", LT_DIST_NONNEGATIVE, LT_DIST_VECTOR}},
    .value = {"value", LT_DIST_WHOLE, LT_DIST_SCALAR},
    .methods = &methods,
};

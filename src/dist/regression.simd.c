/* y ~ normal(mean + slopes . x, sd), for dim given columns x. It has only the fixed form.
 *
 * With r the residual under the current parameters and z = (1, x - centre), the statistics are
 * sum w r^2, sum w z r, and the lower triangle of sum w z z'. */
#include "dist/kernel.h"
#include "dist/tails.h"
#include "numeric/cholesky.h"

enum { MEAN, SD, SLOPES, TILE = 64 };

static size_t given_size(size_t dim)
{
    return dim;
}

static size_t work_size(size_t dim)
{
    return lt_max((dim + 2) * TILE, 3 * (dim + 1) * (dim + 1) + 2 * (dim + 1));
}

LT_INLINE vec residuals(const lt_dist_fixed *fixed, const lt_dist_rows *rows, size_t i)
{
    vec r = get(array_input(rows->columns[0], rows->n), i) - fixed->parameters[MEAN];
    for (size_t j = 0; j < fixed->dim; j++)
        r = vec_fma(vec_splat(-fixed->parameters[SLOPES + j]),
                    get(array_input(rows->columns[1 + j], rows->n), i), r);
    return r;
}

static bool prepare(size_t dim, const double *parameters, double *derived, lt_dist_fault *fault)
{
    (void)dim, (void)fault;
    *derived = -LT_LOG_SQRT_2PI - log(parameters[SD]);
    return true;
}

static void score(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out)
{
    const double scale = fmin(M_SQRT1_2 / fixed->parameters[SD], DBL_MAX);
    for (size_t i = 0; i < rows->n; i += VEC_LANES) {
        const vec z = residuals(fixed, rows, i) * scale;
        put_score((output){out, rows->n}, i, add,
                  zero_where_missing(z, vec_fma(-z, z, vec_splat(*fixed->derived))));
    }
}

static void draw_given(const lt_dist_fixed *choices, const int32_t *which,
                       const lt_dist_rows *given, lt_source source, double *out)
{
    lt_source_normals(source, given->n, out);
    for (size_t i = 0; i < given->n; i++) {
        const double *parameters = choices[which[i]].parameters;
        out[i] = parameters[MEAN] + parameters[SD] * out[i];
        for (size_t j = 0; j < choices->dim; j++)
            out[i] += parameters[SLOPES + j] * given->columns[j][i];
    }
}

static size_t statistics_size(size_t dim)
{
    return (dim + 2) * (dim + 3) / 2;
}

/* Sums w a b over a tile, for a and each of `count` rows b. */
static void add_products(const double *weights, const double *a, const double *b, size_t count,
                         size_t n, double *sums)
{
    vec weighted[TILE / VEC_LANES];
    for (size_t i = 0; i < n; i += VEC_LANES)
        weighted[i / VEC_LANES] = get_weights(weights, n, i) * vec_load(a + i);
    for (size_t j = 0; j < count; j++, b += TILE) {
        vec sum = vec_zero();
        for (size_t i = 0; i < n; i += VEC_LANES)
            sum = vec_fma(weighted[i / VEC_LANES], vec_load(b + i), sum);
        sums[j] += vec_total(sum);
    }
}

static void accumulate(const lt_dist_fixed *current, const lt_dist_rows *rows,
                       const double *weights, const double *centre, double *statistics)
{
    const size_t width = current->dim + 1;
    double *r = rows->work, *z = r + TILE;
    for (size_t start = 0; start < rows->n; start += TILE) {
        const size_t n = lt_min(rows->n - start, TILE);
        for (size_t i = 0; i < n; i += VEC_LANES) {
            const vec residual = residuals(current, rows, start + i);
            vec_store(r + i, zero_where_missing(residual, residual));
            vec_store(z + i, zero_where_missing(residual, vec_splat(1)));
            for (size_t j = 1; j < width; j++) {
                const vec x = get(array_input(rows->columns[j], rows->n), start + i);
                vec_store(z + j * TILE + i, zero_where_missing(residual, x - centre[j - 1]));
            }
        }
        add_products(weights + start, r, r, 1 + width, n, statistics);
        for (size_t j = 0; j < width; j++)
            add_products(weights + start, z + j * TILE, z, j + 1, n,
                         statistics + 1 + width + j * (j + 1) / 2);
    }
}

/* The correction to the current coefficients is (Z'WZ)^-1 Z'Wr. */
static lt_dist_fit_result fit(const lt_dist_fixed *current, const double *statistics,
                              const double *centre, const double *sd_floor, double *work,
                              double *parameters)
{
    const size_t width = current->dim + 1;
    const double *cross = statistics + 1, *triangle = cross + width, total = *triangle;
    if (!(total > 0))
        return LT_DIST_FIT_EMPTY;
    double *matrix = work, *factor = matrix + width * width, *inverse = factor + width * width;
    double *half = inverse + width * width, squares = statistics[0];
    for (size_t j = 0; j < width; j++) {
        for (size_t k = 0; k <= j; k++)
            matrix[j * width + k] = matrix[k * width + j] = *triangle++;
        /* A column that is constant here is not identified, and keeps its slope. */
        matrix[j * width + j] = matrix[j * width + j] > 0 ? matrix[j * width + j] * (1 + 1e-14) : 1;
    }
    lt_cholesky_raise(width, matrix, NULL, factor);
    lt_invert_lower(width, factor, inverse);
    for (size_t j = 0; j < width; j++) {
        half[j] = 0;
        for (size_t k = 0; k <= j; k++)
            half[j] += inverse[j * width + k] * cross[k];
        squares -= half[j] * half[j];
    }
    parameters[MEAN] = current->parameters[MEAN];
    for (size_t j = 0; j < width; j++) {
        double step = 0;
        for (size_t k = j; k < width; k++)
            step += inverse[k * width + j] * half[k];
        parameters[MEAN] += j ? -step * centre[j - 1] : step;
        if (j)
            parameters[SLOPES + j - 1] = current->parameters[SLOPES + j - 1] + step;
    }
    const double sd = sqrt(fmax(squares, 0) / total), least = sd_floor ? *sd_floor : 0;
    parameters[SD] = fmax(sd, least);
    return sd < least ? LT_DIST_FIT_FLOORED : LT_DIST_FITTED;
}

/* A slope's information is for turning it about its column's centre. */
static void gradient(const lt_dist_fixed *current, const double *statistics, const double *centre,
                     double *slope, double *information)
{
    const double sd = current->parameters[SD], precision = 1 / (sd * sd);
    const double *cross = statistics + 1, *triangle = cross + current->dim + 1;
    slope[MEAN] = cross[0] * precision;
    slope[SD] = (statistics[0] * precision - *triangle) / sd;
    information[MEAN] = *triangle * precision;
    information[SD] = 2 * information[MEAN];
    for (size_t j = 1; j <= current->dim; j++) {
        slope[SLOPES + j - 1] = (cross[j] + centre[j - 1] * cross[0]) * precision;
        information[SLOPES + j - 1] = triangle[j * (j + 3) / 2] * precision;
    }
}

static lt_dist_moments moments(const lt_dist_fixed *fixed, size_t component, const double *given)
{
    (void)component;
    double mean = fixed->parameters[MEAN];
    for (size_t j = 0; j < fixed->dim; j++)
        mean += fixed->parameters[SLOPES + j] * given[j];
    return (lt_dist_moments){mean, fixed->parameters[SD] * fixed->parameters[SD]};
}

static const struct lt_dist_methods methods = {
    .work_size = work_size,
    .given_size = given_size,
    .n_derived = 1,
    .prepare = prepare,
    .score = score,
    .draw_given = draw_given,
    .statistics_size = statistics_size,
    .accumulate = accumulate,
    .fit = fit,
    .gradient = gradient,
    .moments = moments,
    .tails = lt_dist_tails_from_moments,
};

const lt_dist_family LT_KERNEL(lt_family_regression) = {
    .name = "normal",
    .n_parameters = 3,
    .parameters = {{"mean", LT_DIST_FINITE, LT_DIST_SCALAR},
                   {"sd", LT_DIST_SCALE, LT_DIST_SCALAR},
                   {"coefficients", LT_DIST_FINITE, LT_DIST_VECTOR}},
    .value = {"value", LT_DIST_FINITE, LT_DIST_SCALAR},
    .methods = &methods,
};

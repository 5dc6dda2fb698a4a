/* multi_normal with fixed parameters. The derived values are L, its inverse W and the log
 * normaliser. */
#include "dist/multi_normal.h"
#include "numeric/cholesky.h"

enum { TILE = MULTI_NORMAL_TILE, GROUP = 4 };

bool LT_KERNEL(lt_multi_normal_prepare)(size_t dim, const double *parameters, double *derived,
                                        lt_dist_fault *fault)
{
    const lt_dist_span span = {.dim = dim, .n = 1, .parameters = parameters};
    if (!LT_KERNEL(lt_multi_normal_is_symmetric)(&span, fault))
        return false;
    const size_t pivot = lt_cholesky(dim, parameters + dim, derived), entry = pivot * (dim + 1);
    if (pivot < dim) {
        *fault = (lt_dist_fault){0, 1, entry, parameters[dim + entry], MUST_BE_DEFINITE};
        return false;
    }
    lt_invert_lower(dim, derived, derived + dim * dim);
    double constant = 0;
    for (size_t j = 0; j < dim; j++)
        constant -= LT_LOG_SQRT_2PI + log(derived[j * (dim + 1)]);
    derived[2 * dim * dim] = constant;
    return true;
}

/* deviations[j][r] = x_j - centre_j for a tile's rows from `start`, and 0 from the last row up to a
 * whole group of vectors. Returns whether any is missing. */
static bool load_deviations(const lt_dist_rows *rows, size_t dim, size_t start,
                            const double *centre, double *deviations)
{
    const size_t n = lt_min(rows->n - start, TILE),
                 padded = lt_round_up(n, (size_t)GROUP * VEC_LANES);
    vec_mask missing = mask_first(0);
    for (size_t j = 0; j < dim; j++) {
        const double *x = rows->columns[j] + start, origin = centre[j];
        for (size_t r = 0; r < padded; r += VEC_LANES) {
            vec value = r + VEC_LANES <= n ? vec_load(x + r)
                        : r < n            ? vec_load_first(x + r, n - r, origin)
                                           : vec_splat(origin);
            missing |= vec_is_nan(value);
            vec_store(deviations + j * TILE + r, value - origin);
        }
    }
    return mask_any(missing);
}

/* |W d|^2 for a group of vectors. */
LT_INLINE void whitened_squares(size_t dim, const double *whitener, const double *deviations,
                                vec squares[GROUP])
{
    LT_UNROLL
    for (size_t g = 0; g < GROUP; g++)
        squares[g] = vec_zero();
    for (size_t j = 0; j < dim; j++) {
        vec z[GROUP] = {0};
        for (size_t k = 0; k <= j; k++) {
            LT_UNROLL
            for (size_t g = 0; g < GROUP; g++)
                z[g] = vec_fma(vec_splat(whitener[j * dim + k]),
                               vec_load(deviations + k * TILE + g * VEC_LANES), z[g]);
        }
        LT_UNROLL
        for (size_t g = 0; g < GROUP; g++)
            squares[g] = vec_fma(z[g], z[g], squares[g]);
    }
}

/* For a vector of rows that has missing cells, or deviations that overflow. */
static vec score_in_general(const lt_dist_fixed *fixed, const lt_dist_rows *rows, size_t start,
                            double *out)
{
    const output target = {out + start, lt_min(rows->n - start, VEC_LANES)};
    const vec before = get_back(target, 0);
    const lt_dist_span span = {.dim = fixed->dim,
                               .start = start,
                               .n = target.n,
                               .parameters = fixed->parameters,
                               .columns = rows->columns,
                               .work = rows->work + TILE * fixed->dim,
                               .out = &out};
    fixed->family->methods->log_density(&span);
    vec score = get_back(target, 0);
    put(target, 0, before);
    return score;
}

void LT_KERNEL(lt_multi_normal_score)(const lt_dist_fixed *fixed, const lt_dist_rows *rows,
                                      bool add, double *out)
{
    const size_t dim = fixed->dim, n = rows->n;
    const double *whitener = fixed->derived + dim * dim, constant = whitener[dim * dim];
    for (size_t i = 0; i < n;) {
        if (i % TILE == 0)
            (void)load_deviations(rows, dim, i, fixed->parameters, rows->work);
        vec squares[GROUP];
        whitened_squares(dim, whitener, rows->work + i % TILE, squares);
        for (size_t g = 0; g < GROUP && i < n; g++, i += VEC_LANES) {
            vec score = constant - 0.5 * squares[g];
            if (mask_any(vec_is_nan(score)))
                score = vec_select(vec_is_nan(score), score_in_general(fixed, rows, i, out), score);
            put_score((output){out, n}, i, add, score);
        }
    }
}

void LT_KERNEL(lt_multi_normal_draw)(const lt_dist_fixed *choices, const int32_t *which, size_t n,
                                     lt_source source, double *const *out)
{
    const size_t dim = choices->dim;
    for (size_t start = 0; start < n; start += TILE, source.first += TILE) {
        const size_t end = lt_min(n, start + TILE);
        for (size_t j = 0; j < dim; j++)
            lt_source_normals(source_part(source, j), end - start, out[j] + start);
        for (size_t i = start; i < end; i++) {
            const lt_dist_fixed *fixed = &choices[which ? which[i] : 0];
            for (size_t j = dim; j-- > 0;) {
                double sum = 0;
                for (size_t k = 0; k <= j; k++)
                    sum += fixed->derived[j * dim + k] * out[k][i];
                out[j][i] = fixed->parameters[j] + sum;
            }
        }
    }
}

/* ---- Fitting ---- */

/* Conditions a mean and a triangle of covariances on component m being x, in the lanes where x is
 * present: mean += c (x - mean_m) / c_m and C -= c c' / c_m, with c column m of C. */
static void condition(size_t dim, size_t m, vec x, double *mean, double *cov, double *column)
{
    for (size_t j = 0; j < dim; j++)
        vec_store(column + j * VEC_LANES, vec_load(triangle_at(cov, lt_max(j, m), lt_min(j, m))));
    const vec precision = zero_where_missing(x, 1 / vec_load(column + m * VEC_LANES));
    const vec surprise = zero_where_missing(x, x - vec_load(mean + m * VEC_LANES));
    for (size_t j = 0; j < dim; j++) {
        vec gain = vec_load(column + j * VEC_LANES) * precision;
        vec_store(mean + j * VEC_LANES, vec_fma(gain, surprise, vec_load(mean + j * VEC_LANES)));
        for (size_t k = 0; k <= j; k++) {
            double *entry = triangle_at(cov, j, k);
            vec_store(entry, vec_load(entry) - gain * vec_load(column + k * VEC_LANES));
        }
    }
}

/* For a vector of rows: replaces missing deviations by their expectations, adds the weighted
 * conditional covariances to `products`, and returns the weights with empty rows at 0. */
static vec complete_rows(const lt_dist_fixed *current, const double *centre, double *deviations,
                         vec weight, double *work, double *products)
{
    const size_t dim = current->dim;
    vec_mask some = mask_first(0), all = mask_first(VEC_LANES);
    for (size_t j = 0; j < dim; j++) {
        some |= vec_is_nan(vec_load(deviations + j * TILE));
        all &= vec_is_nan(vec_load(deviations + j * TILE));
    }
    if (!mask_any(some))
        return weight;
    weight = vec_select(all, vec_zero(), weight);

    double *cov = work, *mean = triangle_at(cov, dim, 0), *column = mean + dim * VEC_LANES;
    for (size_t j = 0; j < dim; j++) {
        vec_store(mean + j * VEC_LANES, vec_splat(current->parameters[j] - centre[j]));
        for (size_t k = 0; k <= j; k++)
            vec_store(triangle_at(cov, j, k), vec_splat(current->parameters[dim + j * dim + k]));
    }
    for (size_t m = 0; m < dim; m++)
        condition(dim, m, vec_load(deviations + m * TILE), mean, cov, column);
    for (size_t j = 0; j < dim; j++) {
        for (size_t k = 0; k <= j; k++) {
            vec_mask both = vec_is_nan(vec_load(deviations + j * TILE)) &
                            vec_is_nan(vec_load(deviations + k * TILE));
            *products++ +=
                vec_total(vec_select(both, weight * vec_load(triangle_at(cov, j, k)), vec_zero()));
        }
    }
    for (size_t j = 0; j < dim; j++) {
        vec given = vec_load(deviations + j * TILE);
        vec_store(deviations + j * TILE,
                  vec_select(vec_is_nan(given), vec_load(mean + j * VEC_LANES), given));
    }
    return weight;
}

/* The weights and deviations of a constant number of vectors are all present. */
LT_INLINE void add_moments(size_t dim, size_t n_vectors, const double *weights,
                           const double *deviations, double *statistics)
{
    double *products = statistics + 1 + dim;
    vec total = vec_zero();
    LT_UNROLL
    for (size_t g = 0; g < n_vectors; g++)
        total += vec_load(weights + g * VEC_LANES);
    statistics[0] += vec_total(total);
    for (size_t j = 0; j < dim; j++) {
        vec weighted[2 * GROUP], sum = vec_zero();
        LT_UNROLL
        for (size_t g = 0; g < n_vectors; g++) {
            weighted[g] =
                vec_load(weights + g * VEC_LANES) * vec_load(deviations + j * TILE + g * VEC_LANES);
            sum += weighted[g];
        }
        statistics[1 + j] += vec_total(sum);
        for (size_t k = 0; k <= j; k++) {
            vec sums[2] = {0};
            LT_UNROLL
            for (size_t g = 0; g < n_vectors; g++)
                sums[g % 2] = vec_fma(weighted[g], vec_load(deviations + k * TILE + g * VEC_LANES),
                                      sums[g % 2]);
            *products++ += vec_total(sums[0] + sums[1]);
        }
    }
}

void LT_KERNEL(lt_multi_normal_accumulate)(const lt_dist_fixed *current, const lt_dist_rows *rows,
                                           const double *weights, const double *centre,
                                           double *statistics)
{
    const size_t dim = current->dim, group = (size_t)GROUP * VEC_LANES;
    double *deviations = rows->work;
    for (size_t start = 0; start < rows->n; start += TILE) {
        const size_t n = lt_min(rows->n - start, TILE), padded = lt_round_up(n, group);
        const bool missing = load_deviations(rows, dim, start, centre, deviations);
        SPAN_BUFFER kept[TILE];
        for (size_t r = 0; r < padded; r += VEC_LANES) {
            vec weight = r < n ? get_weights(weights + start, n, r) : vec_zero();
            if (missing)
                weight = complete_rows(current, centre, deviations + r, weight,
                                       deviations + TILE * dim, statistics + 1 + dim);
            vec_store(kept + r, weight);
        }
        size_t r = 0;
        for (; r + 2 * group <= padded; r += 2 * group)
            add_moments(dim, (size_t)2 * GROUP, kept + r, deviations + r, statistics);
        if (r < padded)
            add_moments(dim, GROUP, kept + r, deviations + r, statistics);
    }
}

lt_dist_fit_result LT_KERNEL(lt_multi_normal_fit)(const lt_dist_fixed *current,
                                                  const double *statistics, const double *centre,
                                                  const double *sd_floor, double *work,
                                                  double *parameters)
{
    const size_t dim = current->dim;
    const double total = statistics[0], *sums = statistics + 1, *products = sums + dim;
    if (!(total > 0))
        return LT_DIST_FIT_EMPTY;
    double *cov = parameters + dim;
    for (size_t j = 0; j < dim; j++) {
        parameters[j] = centre[j] + sums[j] / total;
        for (size_t k = 0; k <= j; k++)
            cov[j * dim + k] = cov[k * dim + j] =
                *products++ / total - sums[j] / total * (sums[k] / total);
    }
    return lt_cholesky_raise(dim, cov, sd_floor, work) ? LT_DIST_FIT_FLOORED : LT_DIST_FITTED;
}

/* matrix = matrix P = matrix W' W, transposed, with `row` for scratch. */
static void times_precision(size_t dim, const double *whitener, double *matrix, double *row)
{
    for (size_t i = 0; i < dim; i++) {
        for (size_t j = 0; j < dim; j++) {
            row[j] = 0;
            for (size_t k = 0; k <= j; k++)
                row[j] += whitener[j * dim + k] * matrix[i * dim + k];
        }
        for (size_t k = 0; k < dim; k++) {
            matrix[i * dim + k] = 0;
            for (size_t j = k; j < dim; j++)
                matrix[i * dim + k] += whitener[j * dim + k] * row[j];
        }
    }
    for (size_t i = 0; i < dim; i++) {
        for (size_t j = 0; j < i; j++) {
            const double upper = matrix[j * dim + i];
            matrix[j * dim + i] = matrix[i * dim + j];
            matrix[i * dim + j] = upper;
        }
    }
}

/* With P the precision, and s and S the sums of deviations from the mean and of their products, the
 * slopes are P s and P (S - total cov) P / 2. */
void LT_KERNEL(lt_multi_normal_gradient)(const lt_dist_fixed *current, const double *statistics,
                                         const double *centre, double *slope, double *information)
{
    const size_t dim = current->dim;
    const double total = statistics[0], *sums = statistics + 1, *products = sums + dim;
    const double *mean = current->parameters, *whitener = current->derived + dim * dim;
    double *excess = slope + dim;
    for (size_t j = 0; j < dim; j++) {
        for (size_t k = 0; k <= j; k++) {
            const double a = mean[j] - centre[j], b = mean[k] - centre[k];
            const double about_mean = *products++ - a * sums[k] - b * sums[j] + total * a * b;
            excess[j * dim + k] = excess[k * dim + j] =
                (about_mean - total * mean[dim + j * dim + k]) / 2;
        }
    }
    times_precision(dim, whitener, excess, slope);
    times_precision(dim, whitener, excess, slope);
    memset(slope, 0, dim * sizeof *slope);
    memset(information, 0, dim * sizeof *information);
    for (size_t j = 0; j < dim; j++) {
        const double *row = whitener + j * dim;
        double whitened = 0;
        for (size_t k = 0; k <= j; k++)
            whitened += row[k] * (sums[k] - total * (mean[k] - centre[k]));
        for (size_t k = 0; k <= j; k++) {
            slope[k] += row[k] * whitened;
            information[k] += total * row[k] * row[k];
        }
    }
    for (size_t i = 0; i < dim * dim; i++)
        information[dim + i] = total;
}

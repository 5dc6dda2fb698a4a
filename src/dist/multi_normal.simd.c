/* mean + L z, where L L' = cov, with a factor in each lane. A draw allows a singular covariance. */
#include "dist/multi_normal.h"
#include "dist/tails.h"

#include "dist/conditions.h"
#include "numeric/cholesky.h"

/* A triangle and two rows of vectors, and a tile of deviations. */
static size_t work_size(size_t dim)
{
    return LT_MOST_LANES * (dim * (dim + 1) / 2 + 2 * dim) + MULTI_NORMAL_TILE * dim;
}

LT_INLINE vec covariance(const lt_dist_span *span, size_t i, size_t j, size_t k)
{
    return get(span_arg(span, span->dim + j * span->dim + k), i);
}

LT_INLINE bool covariance_varies(const lt_dist_span *span)
{
    return any_varies(span, span->dim, span->dim * span->dim);
}

LT_INLINE vec_mask is_missing(const lt_dist_span *span, size_t i, size_t j)
{
    return vec_is_nan(get(span_value(span, j), i));
}

/* Keeps in `fault` the earliest bad element yet seen. */
LT_INLINE void blame_entry(const lt_dist_span *span, size_t i, vec_mask bad, size_t j, size_t k,
                           lt_dist_fault *fault)
{
    if (mask_any(bad) && i + mask_lowest(bad) < fault->element &&
        blame_lane(span, i, bad, covariance(span, i, j, k), fault))
        fault->component = j * span->dim + k;
}

/* Factors the covariances at element i into the work space. With `marginal`, a component whose
 * value is missing becomes an independent one of variance 1. A pivot lost to rounding leaves a
 * column of zeros. `fault`, if given, learns of a matrix that the span cannot use. */
static void factor(const lt_dist_span *span, size_t i, bool marginal, lt_dist_fault *fault)
{
    const double tolerance = lt_pivot_tolerance(span->dim);
    for (size_t j = 0; j < span->dim; j++) {
        const vec variance = covariance(span, i, j, j);
        for (size_t k = 0; k <= j; k++) {
            vec entry = covariance(span, i, j, k);
            if (marginal)
                entry = vec_select(is_missing(span, i, j) | is_missing(span, i, k),
                                   vec_splat(j == k), entry);
            const vec given = entry;
            for (size_t m = 0; m < k; m++)
                entry -= vec_load(triangle_at(span->work, j, m)) *
                         vec_load(triangle_at(span->work, k, m));
            vec_mask lost, bad;
            if (k < j) {
                vec diagonal = vec_load(triangle_at(span->work, k, k));
                lost = vec_eq(diagonal, vec_zero());
                bad = lost & vec_lt(COVARIANCE_TOLERANCE * variance * covariance(span, i, k, k),
                                    entry * entry);
                entry /= diagonal;
            } else {
                lost = mask_not(vec_lt(tolerance * given, entry));
                bad = span->drawing ? mask_not(vec_le(-COVARIANCE_TOLERANCE * given, entry)) : lost;
                entry = vec_sqrt(entry);
            }
            vec_store(triangle_at(span->work, j, k), vec_select(lost, vec_zero(), entry));
            if (fault)
                blame_entry(span, i, bad, k, k, fault);
        }
    }
}

bool LT_KERNEL(lt_multi_normal_is_symmetric)(const lt_dist_span *span, lt_dist_fault *fault)
{
    const size_t n = covariance_varies(span) ? span->n : 1;
    *fault = (lt_dist_fault){.element = span->n,
                             .parameter = 1,
                             .must_be = "equal to its mirror image across the diagonal"};
    for (size_t i = 0; i < n && fault->element == span->n; i += VEC_LANES) {
        for (size_t j = 1; j < span->dim; j++) {
            for (size_t k = 0; k < j; k++) {
                vec gap = covariance(span, i, j, k) - covariance(span, i, k, j);
                vec size = vec_abs(covariance(span, i, j, j) * covariance(span, i, k, k));
                blame_entry(span, i,
                            vec_lt(COVARIANCE_TOLERANCE * COVARIANCE_TOLERANCE * size, gap * gap),
                            j, k, fault);
            }
        }
    }
    return fault->element == span->n;
}

static bool check(const lt_dist_span *span, lt_dist_fault *fault)
{
    (void)LT_KERNEL(lt_multi_normal_is_symmetric)(span, fault);
    const size_t symmetric = fault->element,
                 n = lt_min(symmetric, covariance_varies(span) ? span->n : 1);
    for (size_t i = 0; i < n && fault->element == symmetric; i += VEC_LANES)
        factor(span, i, false, fault);
    if (fault->element < symmetric)
        fault->must_be = MUST_BE_DEFINITE;
    return fault->element == span->n;
}

static void sample(const lt_dist_span *span)
{
    const bool varies = covariance_varies(span);
    for (size_t j = 0; j < span->dim; j++)
        lt_source_normals(source_part(span->source, j), span->n, span_out(span, j).data);
    for (size_t i = 0; i < span->n; i += VEC_LANES) {
        if (varies || i == 0)
            factor(span, i, false, NULL);
        for (size_t j = span->dim; j-- > 0;) {
            vec sum = vec_zero();
            for (size_t k = 0; k <= j; k++)
                sum = vec_fma(vec_load(triangle_at(span->work, j, k)),
                              get_back(span_out(span, k), i), sum);
            put(span_out(span, j), i, get(span_arg(span, j), i) + sum);
        }
    }
}

/* -log det L - log sqrt(2 pi) for each component that is present. */
static vec log_normaliser(const lt_dist_span *span, size_t i)
{
    vec sum = vec_zero();
    for (size_t j = 0; j < span->dim; j++) {
        vec term = LT_LOG_SQRT_2PI + vec_log(vec_load(triangle_at(span->work, j, j)));
        sum -= zero_where_missing(get(span_value(span, j), i), term);
    }
    return sum;
}

static void log_density(const lt_dist_span *span)
{
    double *z = triangle_at(span->work, span->dim, 0);
    const bool varies = covariance_varies(span);
    bool reusable = false;
    vec constant = vec_zero();
    for (size_t i = 0; i < span->n; i += VEC_LANES) {
        bool own_pattern = false;
        for (size_t j = 0; j < span->dim; j++)
            own_pattern |= span_value(span, j).varies && mask_any(is_missing(span, i, j));
        if (!reusable || own_pattern) {
            factor(span, i, true, NULL);
            constant = log_normaliser(span, i);
        }
        reusable = !varies && !own_pattern;
        vec squares = vec_zero();
        for (size_t j = 0; j < span->dim; j++) {
            vec x = get(span_value(span, j), i),
                rest = zero_where_missing(x, x - get(span_arg(span, j), i));
            for (size_t k = 0; k < j; k++)
                rest -= vec_load(triangle_at(span->work, j, k)) * vec_load(z + k * VEC_LANES);
            rest /= vec_load(triangle_at(span->work, j, j));
            vec_store(z + j * VEC_LANES, rest);
            squares = vec_fma(rest, rest, squares);
        }
        /* Only an infinite deviation can have left NaN. */
        put(span_out(span, 0), i,
            impossible_unless(mask_not(vec_is_nan(squares)), constant - 0.5 * squares));
    }
}

/* L, its inverse and the log normaliser. */
static size_t derived_size(size_t dim)
{
    return 2 * dim * dim + 1;
}

static size_t statistics_size(size_t dim)
{
    return 1 + dim + dim * (dim + 1) / 2;
}

static lt_dist_moments moments(const lt_dist_fixed *fixed, size_t component, const double *given)
{
    (void)given;
    return (lt_dist_moments){fixed->parameters[component],
                             fixed->parameters[fixed->dim + component * (fixed->dim + 1)]};
}

static const struct lt_dist_methods methods = {
    .sample = sample,
    .log_density = log_density,
    .check = check,
    .work_size = work_size,
    .scores_missing = true,
    .derived_size = derived_size,
    .prepare = LT_KERNEL(lt_multi_normal_prepare),
    .score = LT_KERNEL(lt_multi_normal_score),
    .draw = LT_KERNEL(lt_multi_normal_draw),
    .statistics_size = statistics_size,
    .accumulate = LT_KERNEL(lt_multi_normal_accumulate),
    .fit = LT_KERNEL(lt_multi_normal_fit),
    .gradient = LT_KERNEL(lt_multi_normal_gradient),
    .moments = moments,
    .tails = lt_dist_tails_from_moments,
};

const lt_dist_family LT_KERNEL(lt_family_multi_normal) = {
    .name = "multi_normal",
    .n_parameters = 2,
    .parameters = {{"mean", LT_DIST_FINITE, LT_DIST_VECTOR},
                   {"cov", LT_DIST_FINITE, LT_DIST_MATRIX}},
    .value = {"value", LT_DIST_FINITE, LT_DIST_VECTOR},
    .methods = &methods,
};

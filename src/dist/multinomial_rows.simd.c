/* The multinomial given each row's own total, so that n serves only draws and forecasts. It has
 * only the fixed form. A row with missing counts is a multinomial over the others. */
#include "dist/fitting.h"

enum { N, PROBS };

static size_t derived_size(size_t dim)
{
    return dim;
}

static bool prepare(size_t dim, const double *parameters, double *log_probs, lt_dist_fault *fault)
{
    (void)fault;
    for (size_t c = 0; c < dim; c++)
        log_probs[c] = log(parameters[PROBS + c]);
    return true;
}

static void sample(const lt_dist_span *span)
{
    lt_dist_get(LT_DIST_MULTINOMIAL)->methods->sample(span);
}

/* The log of the multinomial coefficient, and the total of the row, which is NaN if it has a gap.
 */
static void share(const lt_dist_fixed *any, const lt_dist_rows *rows, double *shared)
{
    for (size_t i = 0; i < rows->n; i += VEC_LANES) {
        vec present = vec_zero(), total = vec_zero(), divisor = vec_zero();
        for (size_t c = 0; c < any->dim; c++) {
            const vec k = get(rows_column(rows, c), i), count = zero_where_missing(k, k);
            total += k;
            present += count;
            divisor += vec_log_factorial(count);
        }
        put((output){shared, rows->n}, i, vec_log_factorial(present) - divisor);
        put((output){shared + rows->n, rows->n}, i, total);
    }
}

/* Of the columns that are not missing. */
typedef struct present {
    vec count, probability;
} present;

static present sum_present(const lt_dist_fixed *fixed, const lt_dist_rows *rows, size_t i)
{
    present sums = {vec_zero(), vec_zero()};
    for (size_t c = 0; c < fixed->dim; c++) {
        const vec k = get(rows_column(rows, c), i);
        sums.count += zero_where_missing(k, k);
        sums.probability += zero_where_missing(k, vec_splat(fixed->parameters[PROBS + c]));
    }
    sums.probability = vec_max(sums.probability, vec_splat(DBL_MIN));
    return sums;
}

static void score(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out)
{
    for (size_t i = 0; i < rows->n; i += VEC_LANES) {
        vec log_mass = get(rows_shared(rows, 0), i);
        for (size_t c = 0; c < fixed->dim; c++) {
            const vec k = get(rows_column(rows, c), i);
            log_mass = vec_select(vec_lt(vec_zero(), k),
                                  vec_fma(k, vec_splat(fixed->derived[c]), log_mass), log_mass);
        }
        const vec_mask has_gap = vec_is_nan(get(rows_shared(rows, 1), i));
        if (mask_any(has_gap)) {
            const present sums = sum_present(fixed, rows, i);
            log_mass = vec_add_where(has_gap, log_mass, -sums.count * vec_log(sums.probability));
        }
        put_score((output){out, rows->n}, i, add, log_mass);
    }
}

/* Each column's count, and then the weight of the rows. A missing count is its expectation, given
 * that draws went on until the others had their total. */
static size_t statistics_size(size_t dim)
{
    return dim + 1;
}

static void add_gaps(const lt_dist_fixed *current, const lt_dist_rows *rows, const double *weights,
                     double *statistics)
{
    for (size_t i = 0; i < rows->n; i += VEC_LANES) {
        const present sums = sum_present(current, rows, i);
        const vec weight = get_weights(weights, rows->n, i),
                  draws = weight * sums.count / sums.probability;
        statistics[current->dim] -=
            vec_total(vec_select(vec_eq(sums.count, vec_zero()), weight, vec_zero()));
        for (size_t c = 0; c < current->dim; c++) {
            const vec_mask missing = vec_is_nan(get(rows_column(rows, c), i));
            if (mask_any(missing))
                statistics[c] += current->parameters[PROBS + c] *
                                 vec_total(vec_select(missing, draws, vec_zero()));
        }
    }
}

static void accumulate(const lt_dist_fixed *current, const lt_dist_rows *rows,
                       const double *weights, const double *centre, double *statistics)
{
    (void)centre;
    vec_mask gaps = mask_first(0);
    vec total = vec_zero();
    for (size_t c = 0; c < current->dim; c++) {
        const input counts = rows_column(rows, c);
        vec sum = vec_zero();
        for (size_t i = 0; i < counts.n; i += VEC_LANES) {
            const vec k = get(counts, i);
            gaps |= vec_is_nan(k);
            add_terms(k, get_weights(weights, counts.n, i), &k, 1, &sum);
        }
        statistics[c] += vec_total(sum);
    }
    for (size_t i = 0; i < rows->n; i += VEC_LANES)
        total += get_weights(weights, rows->n, i);
    statistics[current->dim] += vec_total(total);
    if (mask_any(gaps))
        add_gaps(current, rows, weights, statistics);
}

static lt_dist_fixed categorical_of(const lt_dist_fixed *fixed)
{
    return (lt_dist_fixed){lt_dist_get(LT_DIST_CATEGORICAL), fixed->dim, fixed->parameters + PROBS,
                           NULL};
}

/* n becomes the mean total. */
static lt_dist_fit_result fit(const lt_dist_fixed *current, const double *statistics,
                              const double *centre, const double *sd_floor, double *work,
                              double *parameters)
{
    const lt_dist_fixed categorical = categorical_of(current);
    double count = 0;
    for (size_t c = 0; c < current->dim; c++)
        count += statistics[c];
    const double n_rows = statistics[current->dim];
    parameters[N] = n_rows > 0 ? round(count / n_rows) : current->parameters[N];
    return lt_dist_fit(&categorical, statistics, centre, sd_floor, work, parameters + PROBS);
}

static void gradient(const lt_dist_fixed *current, const double *statistics, const double *centre,
                     double *slope, double *information)
{
    const lt_dist_fixed categorical = categorical_of(current);
    slope[N] = information[N] = 0;
    lt_dist_gradient(&categorical, statistics, centre, slope + PROBS, information + PROBS);
}

static lt_dist_moments moments(const lt_dist_fixed *fixed, size_t component, const double *given)
{
    (void)given;
    const double n = fixed->parameters[N], p = fixed->parameters[PROBS + component];
    return (lt_dist_moments){n * p, n * p * (1 - p)};
}

static lt_dist_tails tails(const lt_dist_fixed *fixed, const lt_dist_point *point)
{
    const double *probs = fixed->parameters + PROBS;
    if (!point->row)
        return lt_dist_binomial_tails(fixed->parameters[N], probs[point->component], point->x);
    double total = 0, probability = 0;
    for (size_t c = 0; c < fixed->dim; c++) {
        total += isnan(point->row[c]) ? 0 : point->row[c];
        probability += isnan(point->row[c]) ? 0 : probs[c];
    }
    return lt_dist_binomial_tails(total, probs[point->component] / fmax(probability, DBL_MIN),
                                  point->x);
}

static const struct lt_dist_methods methods = {
    .sample = sample,
    .derived_size = derived_size,
    .prepare = prepare,
    .share = share,
    .score = score,
    .statistics_size = statistics_size,
    .accumulate = accumulate,
    .fit = fit,
    .gradient = gradient,
    .moments = moments,
    .tails = tails,
};

const lt_dist_family LT_KERNEL(lt_family_multinomial_rows) = {
    .name = "multinomial",
    .n_parameters = 2,
    .parameters = {{"n", LT_DIST_WHOLE, LT_DIST_SCALAR},
                   {"probs", LT_DIST_NONNEGATIVE, LT_DIST_VECTOR}},
    .value = {"value", LT_DIST_WHOLE, LT_DIST_VECTOR},
    .methods = &methods,
};

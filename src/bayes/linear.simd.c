/* Kernels of the normal pairs. Given a state with scale matrix S, a row with residual r, and
 * w = 1 / (1 + x' precision^-1 x), the predictive density is Student's:
 *     Gamma((df + 1) / 2) / Gamma((df + 1 - d) / 2) (w / pi)^(d / 2) |S|^(-1 / 2)
 *         (1 + w r' S^-1 r)^(-(df + 1) / 2)
 * A run's fields are the factor, its rows in place of df, and log |S|. */
#include "bayes/linear.h"
#include "bayes/rows.h"
#include "bayes/vector.h"

/* For m = 2. The spare entry under the diagonal holds 1 / S. */
enum { KAPPA, MEAN, INVERSE_SCALE, SCALE, ROWS, LOG_SCALE };

static bool is_univariate(const latens_prior *prior)
{
    return !prior->pair->names;
}

/* out -= multiple x. */
LT_INLINE void subtract_multiple(size_t n, double multiple, const double *x, double *out)
{
    for (size_t i = 0; i < n; i += VEC_LANES)
        vec_store(out + i, vec_fma(vec_splat(-multiple), vec_load(x + i), vec_load(out + i)));
}

/* One round of the reduction below. It takes `multiples` of the pivot out of the columns from
 * `next` on, and finds their weighted products with column `next` as it then is. */
typedef struct reduction_round {
    const lt_block *block;
    const double *pivot, *multiples; /* NULL in the first round */
    size_t next;
    double *weighted, *products;
} reduction_round;

/* Columns that share a pass. */
enum { MOST_WIDTH = 4 };

LT_INLINE void reduce_columns(reduction_round pass, size_t first, size_t width, bool is_next)
{
    const size_t n = pass.block->n, stride = pass.block->stride;
    const double *weights = pass.block->weights;
    double *columns = pass.block->features + first * stride;
    vec multiples[MOST_WIDTH], sums[MOST_WIDTH][2] = {0};
    LT_UNROLL
    for (size_t k = 0; k < width; k++)
        multiples[k] = vec_splat(pass.pivot ? -pass.multiples[first + k] : 0);
    for (size_t i = 0; i < n; i += VEC_LANES) {
        const vec pivot = pass.pivot ? vec_load(pass.pivot + i) : vec_zero();
        vec weighted = vec_load((is_next ? weights : pass.weighted) + i);
        LT_UNROLL
        for (size_t k = 0; k < width; k++) {
            vec y = vec_load(columns + k * stride + i);
            if (pass.pivot)
                vec_store(columns + k * stride + i, y = vec_fma(multiples[k], pivot, y));
            if (is_next)
                vec_store(pass.weighted + i, weighted *= y);
            const vec sum = vec_fma(weighted, y, sums[k][0]);
            sums[k][0] = sums[k][1], sums[k][1] = sum;
        }
    }
    LT_UNROLL
    for (size_t k = 0; k < width; k++)
        pass.products[first + k] = vec_sum_across(sums[k][0] + sums[k][1])[0];
}

LT_INLINE void take_round(reduction_round pass, size_t m)
{
    reduce_columns(pass, pass.next, 1, true);
    size_t k = pass.next + 1;
    for (; k + MOST_WIDTH <= m; k += MOST_WIDTH)
        reduce_columns(pass, k, MOST_WIDTH, false);
    for (; k < m; k++)
        reduce_columns(pass, k, 1, false);
    const double square = pass.products[pass.next];
    for (k = pass.next + 1; k < m; k++)
        pass.products[k] = square > 0 ? pass.products[k] / square : 0;
}

/* Modified Gram-Schmidt on the block's columns. */
static void summarize(const latens_prior *prior, const lt_block *block, double *statistics)
{
    const size_t m = prior->n_features;
    _Alignas(LT_ALIGNMENT) double weighted[LT_BLOCK_ROWS];
    statistics[m * m] = LT_KERNEL(lt_row_kernels).sum(block->n, block->weights);
    take_round((reduction_round){block, NULL, NULL, 0, weighted, statistics}, m);
    for (size_t j = 1; j < m; j++)
        take_round((reduction_round){block, block->features + (j - 1) * block->stride,
                                     statistics + (j - 1) * m, j, weighted, statistics + j * m},
                   m);
}

/* log of Gamma((df + 1) / 2) / Gamma((df + 1 - d) / 2) / pi^(d / 2). */
static vec student_constant(vec df, double d)
{
    vec high = (df + 1) / 2, low = high - d / 2;
    return d / 2 * vec_log(high / M_PI) - vec_deviance(low, high, vec_splat(1)) +
           (vec_gamma_rest(high) - vec_gamma_rest(low));
}

static double log_scale(const latens_prior *prior)
{
    double sum = 0;
    for (size_t j = prior->n_predictors; j < prior->n_features; j++)
        sum += log(prior->state[j * (prior->n_features + 1)]);
    return sum;
}

static void predict(const latens_prior *prior, const lt_block *block, double *out)
{
    const size_t m = prior->n_features, p = prior->n_predictors;
    const double *state = prior->state, df = state[m * m], d = (double)(m - p);
    const bool known = lt_has_known_variance(prior);
    const double constant = known ? -0.5 * log(2 * M_PI * prior->constant)
                                  : student_constant(vec_splat(df), d)[0] - 0.5 * log_scale(prior);
    for (size_t j = 0; j < m; j++) {
        for (size_t k = j + 1; k < m; k++)
            subtract_multiple(block->n, state[j * m + k], block->features + j * block->stride,
                              block->features + k * block->stride);
    }
    /* Each feature's share of its sum of squares replaces it, and they add up in the first. */
    double *squares[2] = {block->features, block->features + p * block->stride};
    for (size_t j = 0; j < m; j++) {
        const double scale = 1 / sqrt(known && j ? prior->constant : state[j * (m + 1)]);
        double *sum = squares[j >= p], *x = block->features + j * block->stride;
        for (size_t i = 0; i < block->n; i += VEC_LANES) {
            vec r = vec_load(x + i) * scale;
            vec_store(sum + i, x == sum ? r * r : vec_fma(r, r, vec_load(sum + i)));
        }
    }
    vec leverage = vec_splat(NAN), w = leverage, height = leverage;
    for (size_t i = 0; i < block->n; i += VEC_LANES) {
        /* Without covariates, every row has the same. */
        if (!mask_all(vec_eq(leverage, vec_load(squares[0] + i)))) {
            leverage = vec_load(squares[0] + i);
            w = 1 / (1 + leverage);
            height = constant - 0.5 * d * vec_log1p(leverage);
        }
        vec distance = vec_load(squares[1] + i) * w;
        vec_store(out + i, height - (known ? 0.5 * distance : (df + 1) / 2 * vec_log1p(distance)));
    }
}

static void start(const latens_prior *prior, double *fields)
{
    fields[prior->n_state - 1] = 0;
    if (lt_has_known_variance(prior))
        return;
    fields[prior->n_state] = log_scale(prior);
    if (is_univariate(prior))
        fields[INVERSE_SCALE] = 1 / fields[SCALE];
}

/* For univariate pairs w depends only on the rows too, and is included. */
static vec term_of(const latens_prior *prior, vec rows)
{
    vec term = lt_has_known_variance(prior)
                   ? vec_splat(-0.5 * log(2 * M_PI * prior->constant))
                   : student_constant(prior->state[prior->n_state - 1] + rows,
                                      (double)prior->layout.n_columns);
    return is_univariate(prior) ? term - 0.5 * vec_log1p(1 / (prior->state[KAPPA] + rows)) : term;
}

static void tabulate(const latens_prior *prior, size_t first, size_t count, double *terms)
{
    for (size_t i = first; i < first + count; i += VEC_LANES)
        vec_store(terms + i, term_of(prior, vec_iota() + (double)i));
}

LT_INLINE vec terms_down_from(const double *terms)
{
    return vec_permute(vec_load(terms - (VEC_LANES - 1)), (ivec)(VEC_LANES - 1 - uvec_iota()));
}

/* Until runs are pruned or rows are missing, each run has one row fewer than the one before. */
LT_INLINE vec look_up(const latens_prior *prior, const lt_run_span *runs, const double *counts)
{
    const vec rows = vec_load(counts);
    const size_t first = (size_t)(int64_t)*counts;
    if (mask_all(vec_eq(rows + vec_iota(), vec_splat(*counts))) && first < runs->n_terms)
        return terms_down_from(runs->terms + first);
    if (!mask_all(vec_lt(rows, vec_splat((double)runs->n_terms))))
        return term_of(prior, rows);
    int32_t index[VEC_LANES];
    index_store(index, vec_to_index(rows));
    return vec_gather(runs->terms, index);
}

/* The first run's term, if that holds of them all; else NULL. */
LT_INLINE const double *first_term(const lt_run_span *runs, const double *counts)
{
    const size_t n = runs->n;
    const bool descend = runs->consecutive && n % VEC_LANES == 0 && counts[n - 1] >= 0 &&
                         counts[0] - counts[n - 1] == (double)(n - 1) &&
                         counts[0] < (double)runs->n_terms;
    return descend ? runs->terms + (ptrdiff_t)counts[0] : NULL;
}

/* Welford's update. In one loop its steps would be too long a chain for the processor to overlap
 * many vectors, so they are two. */
LT_INLINE void step_univariate(const latens_prior *prior, const lt_run_span *span, double x,
                               bool known)
{
    const lt_run_span runs = *span;
    const size_t stride = runs.stride;
    const double kappa = prior->state[KAPPA], df = prior->state[ROWS] + 1;
    const double half_precision = 0.5 / prior->constant;
    const double *terms = first_term(&runs, runs.fields + ROWS * stride);
    _Alignas(LT_ALIGNMENT) double ratios[LT_BLOCK_ROWS];
    vec largest = vec_zero();
    for (size_t i = 0; i < runs.n; i += VEC_LANES) {
        double *run = runs.fields + i;
        vec rows = vec_load(run + ROWS * stride), mean = vec_load(run + MEAN * stride),
            r = x - mean;
        vec shift = r / (kappa + 1 + rows), gain = (kappa + rows) * r * shift;
        vec_store(run + MEAN * stride, mean + shift);
        vec ratio =
            gain * (known ? vec_splat(half_precision) : vec_load(run + INVERSE_SCALE * stride));
        vec_store(ratios + i, ratio);
        largest = vec_max(largest, ratio);
        if (!known)
            vec_add_to(run + SCALE * stride, gain);
    }
    const bool all_small = is_small(largest);
    for (size_t i = 0; i < runs.n; i += VEC_LANES) {
        double *run = runs.fields + i;
        const vec term = __builtin_expect(terms != NULL, 1)
                             ? terms_down_from(terms - i)
                             : look_up(prior, &runs, run + ROWS * stride);
        const vec ratio = vec_load(ratios + i), rows = vec_load(run + ROWS * stride);
        vec_store(run + ROWS * stride, rows + 1);
        if (known) {
            vec_add_to(runs.log_weights + i, term - ratio);
            continue;
        }
        const vec log_s = vec_load(run + LOG_SCALE * stride);
        const vec growth = __builtin_expect(all_small || is_small(ratio), 1) ? small_log1p(ratio)
                                                                             : vec_log1p(ratio);
        vec_store(run + INVERSE_SCALE * stride, 1 / vec_load(run + SCALE * stride));
        vec_store(run + LOG_SCALE * stride, log_s + growth);
        vec_store(runs.log_weights + i, vec_fma(vec_fma(df + rows, growth, log_s), vec_splat(-0.5),
                                                vec_load(runs.log_weights + i) + term));
    }
}

/* lt_factor_add_row for a vector of runs. Leaves 1 / w - 1 in squares[0] and r' S^-1 r in [1]. */
LT_INLINE void add_row(size_t m, size_t p, double *run, size_t stride, vec *x, vec squares[2])
{
    vec weight = vec_splat(1);
    for (size_t j = 0; j < m; j++) {
        double *u = run + j * m * stride;
        vec diagonal = vec_load(u + j * stride), square = x[j] * x[j];
        vec total = vec_fma(weight, square, diagonal), inverse = 1 / total;
        vec keep = diagonal * inverse, step = weight * x[j] * inverse;
        for (size_t k = j + 1; k < m; k++) {
            vec old = vec_load(u + k * stride), residual = x[k] - x[j] * old;
            vec_store(u + k * stride, vec_select(vec_lt(vec_splat(0.5), keep),
                                                 old + step * residual, keep * old + step * x[k]));
            x[k] = residual;
        }
        vec_store(u + j * stride, total);
        squares[j >= p] += square / diagonal;
        weight *= keep;
    }
}

static void step_general(const latens_prior *prior, const lt_run_span *runs, const lt_row *row,
                         vec *x)
{
    const size_t m = prior->n_features, p = prior->n_predictors, stride = runs->stride;
    for (size_t i = 0; i < runs->n; i += VEC_LANES) {
        double *rows = runs->fields + m * m * stride + i, *log_s = rows + stride;
        vec squares[2] = {vec_zero(), vec_zero()}, term = look_up(prior, runs, rows);
        for (size_t j = 0; j < m; j++)
            x[j] = vec_splat(row->features[j * row->stride]);
        add_row(m, p, runs->fields + i, stride, x, squares);
        vec growth = vec_log1p(squares[1] / (1 + squares[0]));
        vec_add_to(rows, vec_splat(1));
        vec_add_to(runs->log_weights + i,
                   term - 0.5 * ((double)(m - p) * vec_log1p(squares[0]) + vec_load(log_s) +
                                 (prior->state[m * m] + vec_load(rows)) * growth));
        vec_add_to(log_s, growth);
    }
}

static void step(const latens_prior *prior, const lt_run_span *runs, const lt_row *row,
                 double *work)
{
    if (!is_univariate(prior))
        step_general(prior, runs, row, (vec *)work);
    else if (lt_has_known_variance(prior))
        step_univariate(prior, runs, row->features[row->stride], true);
    else
        step_univariate(prior, runs, row->features[row->stride], false);
}

static void track_coefficients(const latens_prior *prior, const lt_run_span *runs,
                               const double *weights, double *sums, vec *beta)
{
    const size_t m = prior->n_features, p = prior->n_predictors, stride = runs->stride;
    vec *totals = memset(beta + p, 0, p * sizeof *beta);
    for (size_t i = 0; i < runs->n; i += VEC_LANES) {
        for (size_t j = p; j--;) {
            const double *u = runs->fields + j * m * stride + i;
            beta[j] = vec_load(u + p * stride);
            for (size_t k = j + 1; k < p; k++)
                beta[j] -= vec_load(u + k * stride) * beta[k];
            totals[j] += vec_load(weights + i) * beta[j];
        }
    }
    for (size_t j = 0; j < p; j++)
        sums[j] = vec_sum_across(totals[j])[0];
}

/* Three sums take turns, to hide their latency. */
LT_INLINE double total_precision(size_t n, const double *weights, double df, const double *rows,
                                 const double *scales, bool inverted)
{
    vec first = vec_zero(), second = first, third = first;
    for (size_t i = 0; i < n; i += VEC_LANES) {
        const vec inverse = inverted ? vec_load(scales + i) : 1 / vec_load(scales + i);
        const vec sum = vec_fma((df + vec_load(rows + i)) * inverse, vec_load(weights + i), first);
        first = second, second = third, third = sum;
    }
    return vec_sum_across(first + second + third)[0];
}

static void track(const latens_prior *prior, const lt_run_span *runs, const double *weights,
                  double *sums, double *work)
{
    const size_t m = prior->n_features, stride = runs->stride;
    if (prior->n_predictors > 1)
        track_coefficients(prior, runs, weights, sums, (vec *)work);
    for (size_t j = 1; j < m && prior->n_predictors == 1; j++)
        sums[j - 1] = dot_product(runs->n, weights, runs->fields + j * stride);
    if (prior->layout.n_tracked == prior->dim)
        return;
    const double *rows = runs->fields + m * m * stride, df = prior->state[m * m];
    sums[prior->dim] = is_univariate(prior)
                           ? total_precision(runs->n, weights, df, rows,
                                             runs->fields + INVERSE_SCALE * stride, true)
                           : total_precision(runs->n, weights, df, rows, rows - stride, false);
}

/* The density at its mode. There w is at most 1, S only grows, and Gamma(x + 1/2) / Gamma(x) is at
 * most the root of x. */
static double ceiling(const latens_prior *prior, const lt_run_span *runs, double n_rows)
{
    if (lt_has_known_variance(prior))
        return -0.5 * log(2 * M_PI * prior->constant);
    const double *rows = runs->fields + (prior->n_state - 1) * runs->stride;
    const double df = prior->state[prior->n_state - 1] + n_rows;
    vec most = vec_splat(-INFINITY);
    for (size_t i = 0; i < runs->n; i += VEC_LANES) {
        const vec log_df = vec_log((df + vec_load(rows + i)) * (0.5 * M_1_PI));
        most = vec_max(most, (double)prior->layout.n_columns * log_df -
                                 vec_load(rows + runs->stride + i));
    }
    return vec_max_across(most)[0] / 2;
}

/* These two merge statistics into a vector of runs. They return the growth of the log determinant
 * of the precision, and set that of log |S|, or with a known variance that of S. */
LT_INLINE vec merge_univariate(const latens_prior *prior, double *run, size_t stride,
                               const double *statistics, vec *growth)
{
    const vec kappa = prior->state[KAPPA] + vec_load(run + ROWS * stride);
    const vec r = statistics[MEAN] - vec_load(run + MEAN * stride);
    const vec shift = r * (statistics[KAPPA] / (kappa + statistics[KAPPA]));
    const vec gain = *growth = statistics[SCALE] + kappa * r * shift;
    vec_add_to(run + MEAN * stride, shift);
    if (!lt_has_known_variance(prior)) {
        *growth = vec_log1p(gain * vec_load(run + INVERSE_SCALE * stride));
        vec_add_to(run + SCALE * stride, gain);
        vec_store(run + INVERSE_SCALE * stride, 1 / vec_load(run + SCALE * stride));
    }
    return vec_log1p(statistics[KAPPA] / kappa);
}

LT_INLINE vec merge_general(const latens_prior *prior, double *run, size_t stride,
                            const double *statistics, vec *growth, vec *x)
{
    const size_t m = prior->n_features;
    vec log_gain = *growth = vec_zero();
    for (size_t j = 0; j < m; j++) {
        const double root = sqrt(statistics[j * (m + 1)]);
        for (size_t k = 0; k < m; k++)
            x[k] = vec_splat(k < j ? 0 : k == j ? root : root * statistics[j * m + k]);
        vec squares[2] = {vec_zero(), vec_zero()};
        add_row(m, prior->n_predictors, run, stride, x, squares);
        log_gain += vec_log1p(squares[0]);
        *growth += vec_log1p(squares[1] / (1 + squares[0]));
    }
    return log_gain;
}

/* The rows' ratios of gamma functions telescope, column by column. */
static void leap(const latens_prior *prior, const lt_run_span *runs, const double *statistics,
                 double *work)
{
    const size_t last = prior->n_state - 1, d = prior->layout.n_columns, stride = runs->stride;
    const double count = statistics[last];
    for (size_t i = 0; i < runs->n; i += VEC_LANES) {
        double *run = runs->fields + i, *rows = run + last * stride, *log_s = rows + stride;
        vec growth,
            gain = is_univariate(prior)
                       ? merge_univariate(prior, run, stride, statistics, &growth)
                       : merge_general(prior, run, stride, statistics, &growth, (vec *)work);
        gain *= -0.5 * (double)d;
        vec_add_to(rows, vec_splat(count));
        if (lt_has_known_variance(prior)) {
            gain -= 0.5 * (count * log(2 * M_PI * prior->constant) + growth / prior->constant);
        } else {
            const vec df = prior->state[last] + vec_load(rows);
            for (size_t j = 1; j <= d; j++)
                gain += student_constant(df - (double)j, count);
            gain -= 0.5 * (count * vec_load(log_s) + df * growth);
            vec_add_to(log_s, growth);
        }
        vec_add_to(runs->log_weights + i, gain);
    }
}

const struct lt_pair_kernels LT_KERNEL(lt_linear_kernels) = {
    summarize, predict, start, NULL, tabulate, step, track, ceiling, leap, NULL};

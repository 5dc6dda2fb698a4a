/* poisson(mean G / size) for G ~ gamma(size): the variance is mean + mean^2 / size. */
#include "dist/draws.h"
#include "dist/fitting.h"

static void sample(const lt_dist_span *span)
{
    SPAN_BUFFER buffer[LT_DIST_SPAN];
    const input mean = span_arg(span, 0), size = span_arg(span, 1);
    const output rate = {buffer, span->n};
    LT_KERNEL(lt_draw_gamma)(size, span->source, rate);
    for (size_t i = 0; i < rate.n; i += VEC_LANES)
        put(rate, i, vec_min(get_back(rate, i) / get(size, i) * get(mean, i), vec_splat(DBL_MAX)));
    LT_KERNEL(lt_draw_poisson)
    (array_input(buffer, rate.n), source_part(span->source, 1), span_out(span, 0));
}

/* P(k) = r / (r + k) binomial(r; r + k, r / (r + mean)), with r the size. */
static void log_density(const lt_dist_span *span)
{
    const input value = span_value(span, 0), means = span_arg(span, 0), size = span_arg(span, 1);
    const output out = span_out(span, 0);
    vec size_constant = vec_zero(), constant = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec k = get(value, i), mean = get(means, i), r = get(size, i);
        if (is_new(size, i))
            size_constant = vec_gamma_constant(r);
        if (is_new(size, i) || value.varies)
            constant = size_constant - vec_gamma_constant(r + k) - vec_count_rest(k);
        vec scale = (r + k) / (r + mean);
        put(out, i, constant - vec_deviance(r, scale, r) - vec_deviance(k, scale, mean));
    }
}

/* ---- Fixed parameters ---- */

enum { MEAN, SIZE, SMALL = 16 };
/* With r the size, the log probability of k is
 *     CONSTANT + k PER_COUNT + log(Gamma(r + k) / (Gamma(r) r^k)) - log k!
 * The third term, and digamma(r + k) - digamma(r), are tabled for small k and are Stirling's
 * series for the rest. Neither cancels as r grows and the counts become Poisson. */
enum {
    RISING,
    DIGAMMA = SMALL,
    CONSTANT = 2 * SMALL,
    PER_COUNT,
    STIRLING,
    DIGAMMA_REST,
    LOG_SHARE,
    N_DERIVED
};
/* With g a row's slope by the size: the sums of w, w k, w g and w g^2. */
enum { TOTAL, SUM, SLOPE, SQUARES, N_STATISTICS };

/* Beyond this, rounding in the plain form is enough to stall a line search. */
#define PLAIN_MEAN_LIMIT 256

static bool prepare(size_t dim, const double *parameters, double *derived, lt_dist_fault *fault)
{
    (void)dim, (void)fault;
    const double mean = parameters[MEAN], size = parameters[SIZE];
    double logs[SMALL];
    for (size_t k = 0; k < SMALL; k += VEC_LANES)
        vec_store(logs + k, vec_log1p((vec_iota() + (double)k) / size));
    derived[RISING] = derived[DIGAMMA] = 0;
    for (size_t k = 1; k < SMALL; k++) {
        derived[RISING + k] = derived[RISING + k - 1] + logs[k - 1];
        derived[DIGAMMA + k] = derived[DIGAMMA + k - 1] + 1 / (size + (double)(k - 1));
    }
    derived[LOG_SHARE] = -log1p(mean / size);
    derived[CONSTANT] = size * derived[LOG_SHARE];
    derived[PER_COUNT] = log(mean) + derived[LOG_SHARE];
    derived[STIRLING] = lt_gamma_rest(size) + 0.5 * log(size) - LT_LOG_SQRT_2PI;
    derived[DIGAMMA_REST] = lt_digamma_rest(size);
    return true;
}

static void score(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out)
{
    const double mean = fixed->parameters[MEAN], size = fixed->parameters[SIZE],
                 *derived = fixed->derived;
    if (mean == 0 || mean > PLAIN_MEAN_LIMIT || size < 1e-100) {
        LT_KERNEL(lt_dist_kernels).score(fixed, rows, add, out);
        return;
    }
    const input counts = rows_column(rows, 0), log_factorials = rows_shared(rows, 0);
    for (size_t i = 0; i < counts.n; i += VEC_LANES) {
        const vec k = get(counts, i);
        const vec_mask large = vec_le(vec_splat(SMALL), k);
        vec rising = vec_lookup16(derived + RISING, k);
        if (mask_any(large)) {
            const vec rest = vec_stirling_series(1 / (k + size)) - derived[STIRLING] - k;
            rising = vec_select(large, vec_fma(k + (size - 0.5), vec_log1p(k * (1 / size)), rest),
                                rising);
        }
        const vec plain =
            vec_fma(k, vec_splat(derived[PER_COUNT]), derived[CONSTANT] - get(log_factorials, i));
        put_score((output){out, counts.n}, i, add, zero_where_missing(k, plain + rising));
    }
}

static void accumulate(const lt_dist_fixed *current, const lt_dist_rows *rows,
                       const double *weights, const double *centre, double *statistics)
{
    (void)centre;
    static const double series[] = {1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132};
    const double mean = current->parameters[MEAN], size = current->parameters[SIZE],
                 *derived = current->derived;
    const input counts = rows_column(rows, 0);
    vec sums[N_STATISTICS] = {0};
    for (size_t i = 0; i < counts.n; i += VEC_LANES) {
        const vec k = get(counts, i);
        const vec_mask large = vec_le(vec_splat(SMALL), k);
        vec digammas = vec_lookup16(derived + DIGAMMA, k);
        if (mask_any(large)) {
            const vec inverse = 1 / (k + size);
            const vec rest = inverse * (0.5 + inverse * VEC_POLYNOMIAL(inverse * inverse, series));
            digammas = vec_select(large, vec_log1p(k * (1 / size)) - rest - derived[DIGAMMA_REST],
                                  digammas);
        }
        const vec slope = digammas + derived[LOG_SHARE] + (mean - k) * (1 / (size + mean));
        add_terms(k, get_weights(weights, counts.n, i),
                  (vec[]){vec_splat(1), k, slope, slope * slope}, N_STATISTICS, sums);
    }
    add_totals(sums, N_STATISTICS, statistics);
}

static void gradient(const lt_dist_fixed *current, const double *statistics, const double *centre,
                     double *slope, double *information)
{
    (void)centre;
    const double mean = current->parameters[MEAN],
                 variance = mean * (1 + mean / current->parameters[SIZE]);
    slope[MEAN] = mean > 0 ? (statistics[SUM] - mean * statistics[TOTAL]) / variance : 0;
    information[MEAN] = mean > 0 ? fabs(statistics[TOTAL]) / variance : 0;
    slope[SIZE] = statistics[SLOPE];
    information[SIZE] = fabs(statistics[SQUARES]);
}

static lt_dist_fit_result fit(const lt_dist_fixed *current, const double *statistics,
                              const double *centre, const double *sd_floor, double *work,
                              double *parameters)
{
    (void)centre, (void)sd_floor, (void)work;
    if (!(statistics[TOTAL] > 0))
        return LT_DIST_FIT_EMPTY;
    parameters[MEAN] = statistics[SUM] / statistics[TOTAL];
    parameters[SIZE] = step_in_log(current->parameters[SIZE], statistics[SLOPE],
                                   statistics[SQUARES], 20 * (1 + parameters[MEAN]));
    return LT_DIST_FITTED;
}

static lt_dist_moments moments(const lt_dist_fixed *fixed, size_t component, const double *given)
{
    (void)component, (void)given;
    const double mean = fixed->parameters[MEAN];
    return (lt_dist_moments){mean, mean * (1 + mean / fixed->parameters[SIZE])};
}

static lt_dist_tails tails(const lt_dist_fixed *fixed, const lt_dist_point *point)
{
    const double mean = fixed->parameters[MEAN], size = fixed->parameters[SIZE];
    return point->x < 0 ? lt_dist_edge_tails(false)
                        : lt_dist_beta_tails(size, floor(point->x) + 1, size / (size + mean),
                                             mean / (size + mean));
}

static const struct lt_dist_methods methods = {
    .sample = sample,
    .log_density = log_density,
    .n_derived = N_DERIVED,
    .share = share_log_factorials,
    .n_statistics = N_STATISTICS,
    .prepare = prepare,
    .score = score,
    .accumulate = accumulate,
    .fit = fit,
    .gradient = gradient,
    .moments = moments,
    .tails = tails,
};

const lt_dist_family LT_KERNEL(lt_family_neg_binomial) = {
    .name = "neg_binomial",
    .n_parameters = 2,
    .parameters = {{"mean", LT_DIST_NONNEGATIVE, LT_DIST_SCALAR},
                   {"size", LT_DIST_POSITIVE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_WHOLE, LT_DIST_SCALAR},
    .methods = &methods,
};

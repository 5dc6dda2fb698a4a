/* P(k) = C(n, k) p^k (1 - p)^(n - k). */
#include "dist/draws.h"
#include "dist/fitting.h"

static void sample(const lt_dist_span *span)
{
    LT_KERNEL(lt_draw_binomial)
    (span_arg(span, 0), span_arg(span, 1), span->source, span_out(span, 0));
}

LT_INLINE vec deviances(vec k, vec n, vec p)
{
    return vec_deviance(k, n, p) + vec_deviance(n - k, n, 1 - p);
}

static void log_density(const lt_dist_span *span)
{
    const input value = span_value(span, 0), trials = span_arg(span, 0),
                probability = span_arg(span, 1);
    const output out = span_out(span, 0);
    vec constant = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec n = get(trials, i), p = get(probability, i), k = vec_min(get(value, i), n);
        if (is_new(value, i) || trials.varies)
            constant = vec_choose_rest(n, k);
        vec log_mass = constant - deviances(k, n, p);
        put(out, i, impossible_unless(vec_le(get(value, i), n), log_mass));
    }
}

/* ---- Fixed parameters ---- */

/* These serve two families. In one, n is the first parameter; in the other it is a given column. */

static bool has_column(const lt_dist_fixed *fixed)
{
    return fixed->family->n_parameters == 1;
}

static double probability_of(const lt_dist_fixed *fixed)
{
    return fixed->parameters[!has_column(fixed)];
}

LT_INLINE input trials_of(const lt_dist_fixed *fixed, const lt_dist_rows *rows)
{
    return has_column(fixed) ? rows_column(rows, 1) : (input){fixed->parameters, rows->n, false};
}

static bool prepare_logs(size_t dim, const double *p, double *logs, lt_dist_fault *fault)
{
    return lt_dist_get(LT_DIST_BERNOULLI)->methods->prepare(dim, p, logs, fault);
}

static bool prepare(size_t dim, const double *parameters, double *derived, lt_dist_fault *fault)
{
    return prepare_logs(dim, parameters + 1, derived, fault);
}

/* log C(n, k), and the n that it is for. */
static void share(const lt_dist_fixed *any, const lt_dist_rows *rows, double *shared)
{
    const input values = rows_column(rows, 0), trials = trials_of(any, rows);
    vec of_trials = vec_zero();
    for (size_t i = 0; i < values.n; i += VEC_LANES) {
        const vec n = get(trials, i), k = vec_min(get(values, i), n);
        if (is_new(trials, i))
            of_trials = vec_log_factorial(n);
        put((output){shared, values.n}, i,
            of_trials - vec_log_factorial(k) - vec_log_factorial(n - k));
        put((output){shared + values.n, values.n}, i, n);
    }
}

static __attribute__((noinline)) vec careful_log_mass(vec k, vec n, vec p)
{
    return vec_choose_rest(n, k) - deviances(k, n, p);
}

static void score(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out)
{
    const input values = rows_column(rows, 0), trials = trials_of(fixed, rows);
    const input choices = rows_shared(rows, 0), shared_trials = rows_shared(rows, 1);
    const vec of_failure = vec_splat(fixed->derived[0]), of_success = vec_splat(fixed->derived[1]);
    for (size_t i = 0; i < values.n; i += VEC_LANES) {
        const vec k = get(values, i), n = get(trials, i);
        vec log_mass =
            add_log_power(k, of_success, add_log_power(n - k, of_failure, get(choices, i)));
        const vec_mask hard =
            vec_lt(vec_splat(PLAIN_COUNT_LIMIT), n) | vec_ne(n, get(shared_trials, i));
        if (__builtin_expect(mask_any(hard), 0))
            log_mass = vec_select(
                hard, careful_log_mass(vec_min(k, n), n, vec_splat(probability_of(fixed))),
                log_mass);
        put_score((output){out, values.n}, i, add,
                  zero_where_missing(n - k, impossible_unless(vec_le(k, n), log_mass)));
    }
}

static void accumulate(const lt_dist_fixed *current, const lt_dist_rows *rows,
                       const double *weights, const double *centre, double *statistics)
{
    (void)centre;
    accumulate_outcomes(rows_column(rows, 0), trials_of(current, rows), weights, statistics);
}

static lt_dist_fit_result fit(const lt_dist_fixed *current, const double *statistics,
                              const double *centre, const double *sd_floor, double *work,
                              double *parameters)
{
    (void)centre, (void)sd_floor, (void)work;
    parameters[0] = current->parameters[0];
    return fit_proportion(statistics, parameters + !has_column(current));
}

static void gradient(const lt_dist_fixed *current, const double *statistics, const double *centre,
                     double *slope, double *information)
{
    (void)centre;
    const size_t last = !has_column(current);
    slope[0] = information[0] = 0;
    proportion_gradient(statistics, probability_of(current), slope + last, information + last);
}

static lt_dist_moments moments(const lt_dist_fixed *fixed, size_t component, const double *given)
{
    (void)component;
    const double n = has_column(fixed) ? *given : fixed->parameters[0], p = probability_of(fixed);
    return (lt_dist_moments){n * p, n * p * (1 - p)};
}

static lt_dist_tails tails(const lt_dist_fixed *fixed, const lt_dist_point *point)
{
    return lt_dist_binomial_tails(has_column(fixed) ? *point->given : fixed->parameters[0],
                                  probability_of(fixed), point->x);
}

static const struct lt_dist_methods methods = {
    .sample = sample,
    .log_density = log_density,
    .n_derived = 2,
    .share = share,
    .n_statistics = 2,
    .prepare = prepare,
    .score = score,
    .accumulate = accumulate,
    .fit = fit,
    .gradient = gradient,
    .moments = moments,
    .tails = tails,
};

const lt_dist_family LT_KERNEL(lt_family_binomial) = {
    .name = "binomial",
    .n_parameters = 2,
    .parameters = {{"n", LT_DIST_WHOLE, LT_DIST_SCALAR},
                   {"p", LT_DIST_PROBABILITY, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_WHOLE, LT_DIST_SCALAR},
    .methods = &methods,
};

/* ---- A given column of trials ---- */

static size_t given_size(size_t dim)
{
    (void)dim;
    return 1;
}

static void draw_given(const lt_dist_fixed *choices, const int32_t *which,
                       const lt_dist_rows *given, lt_source source, double *out)
{
    SPAN_BUFFER p[LT_DIST_SPAN];
    for (size_t done = 0, n; done < given->n; done += n, source.first += n) {
        n = lt_min(given->n - done, LT_DIST_SPAN);
        for (size_t i = 0; i < n; i++)
            p[i] = *choices[which[done + i]].parameters;
        LT_KERNEL(lt_draw_binomial)
        (array_input(given->columns[0] + done, n), array_input(p, n), source,
         (output){out + done, n});
    }
}

static const struct lt_dist_methods column_methods = {
    .given_size = given_size,
    .draw_given = draw_given,
    .n_derived = 2,
    .prepare = prepare_logs,
    .share = share,
    .score = score,
    .n_statistics = 2,
    .accumulate = accumulate,
    .fit = fit,
    .gradient = gradient,
    .moments = moments,
    .tails = tails,
};

const lt_dist_family LT_KERNEL(lt_family_binomial_trials) = {
    .name = "binomial",
    .n_parameters = 1,
    .parameters = {{"p", LT_DIST_PROBABILITY, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_WHOLE, LT_DIST_SCALAR},
    .methods = &column_methods,
};

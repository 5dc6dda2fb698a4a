/* A family of positive values with a mass at zero, which is its last parameter. These have only the
 * fixed form. The base family sees the zeros as missing values. */
#include "dist/fitting.h"

enum { LOG_ZERO = POSITIVE_MOST_DERIVED, LOG_REST, N_DERIVED };
enum { COUNTS = POSITIVE_MOST_STATISTICS, N_STATISTICS = COUNTS + 2 };

static lt_dist_fixed base_of(const lt_dist_fixed *fixed)
{
    return (lt_dist_fixed){fixed->family->methods->base, 1, fixed->parameters, fixed->derived};
}

static size_t mass_index(const lt_dist_fixed *fixed)
{
    return fixed->family->n_parameters - 1;
}

/* The first shared array is the positive values, and the rest are the base's own. */
static lt_dist_rows base_rows(const lt_dist_rows *rows)
{
    return (lt_dist_rows){rows->n, &rows->shared, rows->shared + rows->n, rows->work};
}

static void sample_over(const lt_dist_family *base, const lt_dist_span *span)
{
    SPAN_BUFFER uniforms[LT_DIST_SPAN];
    const input mass = span_arg(span, base->n_parameters);
    const output out = span_out(span, 0);
    base->methods->sample(span);
    lt_dist_keep_inside(base, out.n, out.data);
    lt_source_uniforms(source_part(span->source, 2), out.n, uniforms);
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        const vec_mask zero = vec_lt(get(array_input(uniforms, out.n), i), get(mass, i));
        put(out, i, vec_select(zero, vec_zero(), get_back(out, i)));
    }
}

static bool prepare_over(const lt_dist_family *base, const double *parameters, double *derived,
                         lt_dist_fault *fault)
{
    derived[LOG_ZERO] = log(parameters[base->n_parameters]);
    derived[LOG_REST] = log1p(-parameters[base->n_parameters]);
    return base->methods->prepare(1, parameters, derived, fault);
}

static void share(const lt_dist_fixed *any, const lt_dist_rows *rows, double *shared)
{
    const lt_dist_fixed base = base_of(any);
    const input values = rows_column(rows, 0);
    for (size_t i = 0; i < rows->n; i += VEC_LANES) {
        const vec x = get(values, i);
        put((output){shared, rows->n}, i, vec_select(vec_eq(x, vec_zero()), vec_splat(NAN), x));
    }
    lt_dist_share(&base, &(lt_dist_rows){rows->n, (const double *[]){shared}, NULL, rows->work},
                  shared + rows->n);
}

static void score(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out)
{
    const lt_dist_fixed base = base_of(fixed);
    const lt_dist_rows positive = base_rows(rows);
    const input values = rows_column(rows, 0);
    const vec log_zero = vec_splat(fixed->derived[LOG_ZERO]),
              log_rest = vec_splat(fixed->derived[LOG_REST]);
    base.family->methods->score(&base, &positive, add, out);
    for (size_t i = 0; i < values.n; i += VEC_LANES) {
        const vec x = get(values, i);
        put_score((output){out, values.n}, i, true,
                  zero_where_missing(x, vec_select(vec_eq(x, vec_zero()), log_zero, log_rest)));
    }
}

static void accumulate(const lt_dist_fixed *current, const lt_dist_rows *rows,
                       const double *weights, const double *centre, double *statistics)
{
    const lt_dist_fixed base = base_of(current);
    const lt_dist_rows positive = base_rows(rows);
    const input values = rows_column(rows, 0);
    const double before = statistics[0];
    vec zeros = vec_zero();
    base.family->methods->accumulate(&base, &positive, weights, centre, statistics);
    for (size_t i = 0; i < values.n; i += VEC_LANES)
        zeros = vec_add_where(vec_eq(get(values, i), vec_zero()), zeros,
                              get_weights(weights, values.n, i));
    statistics[COUNTS] += vec_total(zeros);
    statistics[COUNTS + 1] += statistics[0] - before;
}

/* A state of nothing but zeros keeps the other parameters that it has. */
static lt_dist_fit_result fit(const lt_dist_fixed *current, const double *statistics,
                              const double *centre, const double *sd_floor, double *work,
                              double *parameters)
{
    const lt_dist_fixed base = base_of(current);
    if (fit_proportion(statistics + COUNTS, parameters + mass_index(current)))
        return LT_DIST_FIT_EMPTY;
    if (parameters[mass_index(current)] < 1 - 1e-9)
        return lt_dist_fit(&base, statistics, centre, sd_floor, work, parameters);
    memmove(parameters, current->parameters, mass_index(current) * sizeof *parameters);
    return LT_DIST_FITTED;
}

static void gradient(const lt_dist_fixed *current, const double *statistics, const double *centre,
                     double *slope, double *information)
{
    const lt_dist_fixed base = base_of(current);
    const size_t last = mass_index(current);
    lt_dist_gradient(&base, statistics, centre, slope, information);
    proportion_gradient(statistics + COUNTS, current->parameters[last], slope + last,
                        information + last);
}

static lt_dist_moments moments(const lt_dist_fixed *fixed, size_t component, const double *given)
{
    const lt_dist_fixed base = base_of(fixed);
    const lt_dist_moments own = lt_dist_moments_of(&base, component, given);
    const double mass = fixed->parameters[mass_index(fixed)];
    return (lt_dist_moments){(1 - mass) * own.mean,
                             (1 - mass) * (own.variance + mass * own.mean * own.mean)};
}

static double spread(const lt_dist_fixed *fixed)
{
    const lt_dist_fixed base = base_of(fixed);
    return lt_dist_spread(&base);
}

static lt_dist_tails tails(const lt_dist_fixed *fixed, const lt_dist_point *point)
{
    const lt_dist_fixed base = base_of(fixed);
    const double mass = fixed->parameters[mass_index(fixed)];
    lt_dist_tails sum = lt_dist_no_tails;
    lt_dist_add_tails(&sum, mass, lt_dist_edge_tails(point->x >= 0));
    lt_dist_add_tails(&sum, 1 - mass, lt_dist_tails_at(&base, point));
    return sum;
}

/* clang-format off */
#define SCALAR(name, domain) {name, LT_DIST_##domain, LT_DIST_SCALAR}
#define WITH_ZERO_MASS(family, count, domain, ...) \
    extern const lt_dist_family LT_KERNEL(lt_family_##family); \
    static void sample_##family(const lt_dist_span *span) \
    { \
        sample_over(&LT_KERNEL(lt_family_##family), span); \
    } \
    static bool prepare_##family(size_t dim, const double *parameters, double *derived, \
                                 lt_dist_fault *fault) \
    { \
        (void)dim; \
        return prepare_over(&LT_KERNEL(lt_family_##family), parameters, derived, fault); \
    } \
    static const struct lt_dist_methods methods_##family = { \
        .base = &LT_KERNEL(lt_family_##family), .sample = sample_##family, \
        .n_derived = N_DERIVED, .prepare = prepare_##family, .share = share, .score = score, \
        .n_statistics = N_STATISTICS, .accumulates_shared = true, .accumulate = accumulate, \
        .fit = fit, .gradient = gradient, .moments = moments, .spread = spread, .tails = tails}; \
    const lt_dist_family LT_KERNEL(lt_family_zero_##family) = { \
        "zero_" #family, (count) + 1, {__VA_ARGS__, SCALAR("zero_mass", PROBABILITY)}, \
        SCALAR("value", domain), &methods_##family};

WITH_ZERO_MASS(gamma, 2, NONNEGATIVE, SCALAR("shape", POSITIVE), SCALAR("rate", POSITIVE))
WITH_ZERO_MASS(lognormal, 2, NONNEGATIVE, SCALAR("meanlog", FINITE), SCALAR("sdlog", SCALE))
WITH_ZERO_MASS(weibull, 2, NONNEGATIVE, SCALAR("shape", POSITIVE), SCALAR("scale", POSITIVE))
WITH_ZERO_MASS(exponential, 1, NONNEGATIVE, SCALAR("rate", POSITIVE))
WITH_ZERO_MASS(beta, 2, PROBABILITY, SCALAR("a", POSITIVE), SCALAR("b", POSITIVE))
/* clang-format on */

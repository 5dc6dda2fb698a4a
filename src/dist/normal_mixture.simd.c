/* sum_c weights[c] normal(mean[c], sd[c]), over dim components. It has only the fixed form.
 *
 * Each component has a normal's statistics about its own mean, with the rows weighted by its share
 * of their density; so a fit is one update of EM. */
#include "dist/fitting.h"

enum { WEIGHTS, MEAN, SD };
enum { SCALE, CONSTANT, RUNNING_SUM, N_DERIVED };
enum { PER_COMPONENT = 3, GROUP = 4, GROUP_ROWS = GROUP * VEC_LANES };

static double parameter(const lt_dist_fixed *fixed, size_t which, size_t component)
{
    return fixed->parameters[which * fixed->dim + component];
}

static size_t derived_size(size_t dim)
{
    return N_DERIVED * dim;
}

static size_t work_size(size_t dim)
{
    return dim * (GROUP + PER_COMPONENT) * LT_MOST_LANES;
}

static bool prepare(size_t dim, const double *parameters, double *derived, lt_dist_fault *fault)
{
    (void)fault;
    double sum = 0;
    for (size_t c = 0; c < dim; c++, derived += N_DERIVED) {
        const double sd = parameters[SD * dim + c];
        derived[SCALE] = fmin(M_SQRT1_2 / sd, DBL_MAX);
        derived[CONSTANT] = log(parameters[c]) - log(sd) - LT_LOG_SQRT_2PI;
        derived[RUNNING_SUM] = sum += parameters[c];
    }
    return true;
}

/* A group of vectors of rows, whose density is total exp(top). */
typedef struct group {
    vec x[GROUP], top[GROUP], total[GROUP];
} group;

LT_INLINE double *term_at(double *terms, size_t component, size_t g)
{
    return terms + (component * GROUP + g) * VEC_LANES;
}

/* Leaves each component's part of the total in the work space. */
LT_INLINE group weigh_components(const lt_dist_fixed *fixed, const lt_dist_rows *rows, size_t first)
{
    group rows_here;
    LT_UNROLL
    for (size_t g = 0; g < GROUP; g++) {
        const size_t i = first + g * VEC_LANES;
        rows_here.x[g] = i < rows->n ? get(rows_column(rows, 0), i) : vec_zero();
        rows_here.top[g] = vec_splat(-DBL_MAX);
        rows_here.total[g] = vec_zero();
    }
    for (size_t c = 0; c < fixed->dim; c++) {
        const double *derived = fixed->derived + c * N_DERIVED;
        LT_UNROLL
        for (size_t g = 0; g < GROUP; g++) {
            const vec z = (rows_here.x[g] - parameter(fixed, MEAN, c)) * derived[SCALE];
            const vec term = vec_fma(-z, z, vec_splat(derived[CONSTANT]));
            rows_here.top[g] = vec_max(term, rows_here.top[g]);
            vec_store(term_at(rows->work, c, g), term);
        }
    }
    for (size_t c = 0; c < fixed->dim; c++) {
        LT_UNROLL
        for (size_t g = 0; g < GROUP; g++) {
            const vec part = vec_exp(vec_load(term_at(rows->work, c, g)) - rows_here.top[g]);
            rows_here.total[g] += part;
            vec_store(term_at(rows->work, c, g), part);
        }
    }
    return rows_here;
}

static void score(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out)
{
    for (size_t first = 0; first < rows->n; first += GROUP_ROWS) {
        const group here = weigh_components(fixed, rows, first);
        for (size_t g = 0, i = first; g < GROUP && i < rows->n; g++, i += VEC_LANES)
            put_score((output){out, rows->n}, i, add,
                      zero_where_missing(here.x[g], here.top[g] + vec_log(here.total[g])));
    }
}

static void draw(const lt_dist_fixed *choices, const int32_t *which, size_t n, lt_source source,
                 double *const *out)
{
    const size_t last = choices->dim - 1;
    double *x = out[0], uniforms[LT_DIST_SPAN];
    lt_source_normals(source, n, x);
    source = source_part(source, 1);
    for (size_t i = 0; i < n; i++, source.first++) {
        if (i % LT_DIST_SPAN == 0)
            lt_source_uniforms(source, lt_min(n - i, LT_DIST_SPAN), uniforms);
        const lt_dist_fixed *fixed = &choices[which ? which[i] : 0];
        const double *sums = fixed->derived + RUNNING_SUM;
        size_t c = 0;
        for (size_t j = 0; j < last; j++)
            c += sums[j * N_DERIVED] <= uniforms[i % LT_DIST_SPAN] * sums[last * N_DERIVED];
        x[i] = parameter(fixed, MEAN, c) + parameter(fixed, SD, c) * x[i];
    }
}

static size_t statistics_size(size_t dim)
{
    return PER_COMPONENT * dim;
}

static void accumulate(const lt_dist_fixed *current, const lt_dist_rows *rows,
                       const double *weights, const double *centre, double *statistics)
{
    (void)centre;
    const size_t dim = current->dim;
    double *sums = term_at(rows->work, dim, 0);
    memset(sums, 0, statistics_size(dim) * sizeof(vec));
    for (size_t first = 0; first < rows->n; first += GROUP_ROWS) {
        const group here = weigh_components(current, rows, first);
        for (size_t g = 0, i = first; g < GROUP && i < rows->n; g++, i += VEC_LANES) {
            const vec unit =
                get_weights(weights, rows->n, i) / vec_max(here.total[g], vec_splat(1));
            for (size_t c = 0; c < dim; c++) {
                const vec d =
                    zero_where_missing(here.x[g], here.x[g] - parameter(current, MEAN, c));
                vec term =
                    zero_where_missing(here.x[g], unit * vec_load(term_at(rows->work, c, g)));
                LT_UNROLL
                for (size_t j = 0; j < PER_COMPONENT; j++, term *= d) {
                    double *sum = sums + (c * PER_COMPONENT + j) * VEC_LANES;
                    vec_store(sum, vec_load(sum) + term);
                }
            }
        }
    }
    for (size_t j = 0; j < statistics_size(dim); j++)
        statistics[j] += vec_total(vec_load(sums + j * VEC_LANES));
}

/* `own` gets the component's mean and sd. */
static lt_dist_fixed component_of(const lt_dist_fixed *fixed, size_t c, double own[2])
{
    own[0] = parameter(fixed, MEAN, c);
    own[1] = parameter(fixed, SD, c);
    return (lt_dist_fixed){lt_dist_get(LT_DIST_NORMAL), 1, own, NULL};
}

static lt_dist_fit_result fit(const lt_dist_fixed *current, const double *statistics,
                              const double *centre, const double *sd_floor, double *work,
                              double *parameters)
{
    (void)centre;
    const size_t dim = current->dim;
    double total = 0, own[2], fitted[2];
    for (size_t c = 0; c < dim; c++)
        total += statistics[c * PER_COMPONENT];
    if (!(total > 0))
        return LT_DIST_FIT_EMPTY;
    bool floored = false;
    for (size_t c = 0; c < dim; c++, statistics += PER_COMPONENT) {
        const lt_dist_fixed normal = component_of(current, c, own);
        floored |=
            lt_dist_fit(&normal, statistics, NULL, sd_floor, work, fitted) == LT_DIST_FIT_FLOORED;
        parameters[c] = statistics[0] / total;
        parameters[MEAN * dim + c] = fitted[0];
        parameters[SD * dim + c] = fitted[1];
    }
    return floored ? LT_DIST_FIT_FLOORED : LT_DIST_FITTED;
}

static void gradient(const lt_dist_fixed *current, const double *statistics, const double *centre,
                     double *slope, double *information)
{
    (void)centre;
    const size_t dim = current->dim;
    for (size_t c = 0; c < dim; c++, statistics += PER_COMPONENT) {
        double own[2], own_slope[2], own_information[2];
        const lt_dist_fixed normal = component_of(current, c, own);
        lt_dist_gradient(&normal, statistics, NULL, own_slope, own_information);
        slope[c] = current->parameters[c] > 0 ? statistics[0] / current->parameters[c] : 0;
        information[c] = statistics[0];
        for (size_t p = MEAN; p <= SD; p++) {
            slope[p * dim + c] = own_slope[p - MEAN];
            information[p * dim + c] = own_information[p - MEAN];
        }
    }
}

static lt_dist_moments moments(const lt_dist_fixed *fixed, size_t component, const double *given)
{
    (void)component, (void)given;
    lt_dist_moments mixed = {0};
    for (size_t c = 0; c < fixed->dim; c++)
        mixed.mean += parameter(fixed, WEIGHTS, c) * parameter(fixed, MEAN, c);
    for (size_t c = 0; c < fixed->dim; c++) {
        const double gap = parameter(fixed, MEAN, c) - mixed.mean, sd = parameter(fixed, SD, c);
        mixed.variance += parameter(fixed, WEIGHTS, c) * (gap * gap + sd * sd);
    }
    return mixed;
}

static double spread(const lt_dist_fixed *fixed)
{
    double least = INFINITY;
    for (size_t c = 0; c < fixed->dim; c++)
        least = fmin(least, parameter(fixed, SD, c));
    return least;
}

static lt_dist_tails tails(const lt_dist_fixed *fixed, const lt_dist_point *point)
{
    lt_dist_tails sum = lt_dist_no_tails;
    for (size_t c = 0; c < fixed->dim; c++)
        lt_dist_add_tails(
            &sum, parameter(fixed, WEIGHTS, c),
            lt_dist_normal_tails((point->x - parameter(fixed, MEAN, c)) / parameter(fixed, SD, c)));
    return sum;
}

static const struct lt_dist_methods methods = {
    .work_size = work_size,
    .derived_size = derived_size,
    .prepare = prepare,
    .score = score,
    .draw = draw,
    .statistics_size = statistics_size,
    .accumulate = accumulate,
    .fit = fit,
    .gradient = gradient,
    .moments = moments,
    .spread = spread,
    .tails = tails,
};

const lt_dist_family LT_KERNEL(lt_family_normal_mixture) = {
    .name = "normal_mixture",
    .n_parameters = 3,
    .parameters = {{"weights", LT_DIST_NONNEGATIVE, LT_DIST_VECTOR},
                   {"mean", LT_DIST_FINITE, LT_DIST_VECTOR},
                   {"sd", LT_DIST_SCALE, LT_DIST_VECTOR}},
    .value = {"value", LT_DIST_FINITE, LT_DIST_SCALAR},
    .methods = &methods,
};

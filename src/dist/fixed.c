#include "dist/fixed.h"

#include "dist/methods.h"

#include <float.h>
#include <math.h>
#include <string.h>

size_t lt_dist_fixed_size(const lt_dist_family *family, size_t dim)
{
    const struct lt_dist_methods *methods = family->methods;
    size_t derived = methods->derived_size ? methods->derived_size(dim) : methods->n_derived;
    return lt_dist_argument_count(family, dim) + derived;
}

bool lt_dist_prepare(const lt_dist_family *family, size_t dim, const double *parameters,
                     double *storage, lt_dist_fixed *fixed, lt_dist_fault *fault)
{
    const struct lt_dist_methods *methods = family->methods;
    const lt_dist_span span = {.dim = dim, .n = 1, .parameters = storage};
    const size_t count = lt_dist_argument_count(family, dim);
    memmove(storage, parameters, count * sizeof *storage);
    *fixed = (lt_dist_fixed){family, dim, storage, storage + count};
    if (!LT_KERNELS(lt_dist_kernels)->check_domains(family, &span, fault))
        return false;
    if (methods->prepare)
        return methods->prepare(dim, storage, storage + count, fault);
    return !methods->check || methods->check(&span, fault);
}

size_t lt_dist_first_beyond(const double *values, size_t n, double low, double high)
{
    return LT_KERNELS(lt_dist_kernels)->first_beyond(values, n, low, high);
}

const double *lt_dist_share(const lt_dist_fixed *any, const lt_dist_rows *rows, double *shared)
{
    if (!any->family->methods->share)
        return NULL;
    any->family->methods->share(any, rows, shared);
    return shared;
}

const double *lt_dist_share_for_statistics(const lt_dist_fixed *any, const lt_dist_rows *rows,
                                           double *shared)
{
    return any->family->methods->accumulates_shared ? lt_dist_share(any, rows, shared) : NULL;
}

void lt_dist_score(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out)
{
    const struct lt_dist_methods *methods = fixed->family->methods;
    if (methods->score && (rows->shared || !methods->share))
        methods->score(fixed, rows, add, out);
    else
        LT_KERNELS(lt_dist_kernels)->score(fixed, rows, add, out);
}

void lt_dist_keep_inside(const lt_dist_family *family, size_t n, double *values)
{
    if (!family->methods->open_support)
        return;
    const double low = DBL_TRUE_MIN,
                 high = family->value.domain == LT_DIST_PROBABILITY ? 1 - DBL_EPSILON / 2 : DBL_MAX;
    for (size_t i = lt_dist_first_beyond(values, n, low, high); i < n; i++)
        values[i] = values[i] < low ? low : values[i] > high ? high : values[i];
}

/* Lays out each element's own scalar parameters, so that one vector draw serves all choices. */
static void draw_gathered(const lt_dist_fixed *choices, const int32_t *which, size_t n,
                          lt_source source, double *out)
{
    const lt_dist_family *family = choices->family;
    double gathered[LT_DIST_MAX_PARAMETERS][LT_DIST_SPAN];
    lt_dist_operand args[LT_DIST_MAX_PARAMETERS];
    lt_dist_span span = {.dim = 1, .args = args, .drawing = true, .source = source, .out = &out};
    for (size_t done = 0; done < n; done += span.n, out += span.n, span.source.first += span.n) {
        span.n = lt_min(n - done, LT_DIST_SPAN);
        for (size_t p = 0; p < family->n_parameters; p++) {
            args[p] = (lt_dist_operand){gathered[p], true};
            for (size_t i = 0; i < span.n; i++)
                gathered[p][i] = choices[which[done + i]].parameters[p];
        }
        family->methods->sample(&span);
        lt_dist_keep_inside(family, span.n, out);
    }
}

void lt_dist_draw(const lt_dist_fixed *choices, const int32_t *which, size_t n, lt_source source,
                  double *work, double *const *out)
{
    const lt_dist_family *family = choices->family;
    if (family->methods->draw) {
        family->methods->draw(choices, which, n, source, out);
        return;
    }
    if (which && choices->dim == 1) {
        draw_gathered(choices, which, n, source, out[0]);
        return;
    }
    lt_dist_span span = {
        .dim = choices->dim, .drawing = true, .source = source, .work = work, .out = out};
    for (; span.start < n; span.start += span.n, span.source.first += span.n) {
        const int32_t choice = which ? which[span.start] : 0;
        const size_t most = lt_min(n - span.start, LT_DIST_SPAN);
        span.n = which ? 1 : most;
        while (span.n < most && which[span.start + span.n] == choice)
            span.n++;
        span.parameters = choices[choice].parameters;
        family->methods->sample(&span);
    }
    lt_dist_keep_inside(family, n, out[0]);
}

size_t lt_dist_given_size(const lt_dist_family *family, size_t dim)
{
    return family->methods->given_size ? family->methods->given_size(dim) : 0;
}

void lt_dist_draw_given(const lt_dist_fixed *choices, const int32_t *which,
                        const lt_dist_rows *given, lt_source source, double *out)
{
    choices->family->methods->draw_given(choices, which, given, source, out);
}

size_t lt_dist_statistics_size(const lt_dist_family *family, size_t dim)
{
    return family->methods->statistics_size ? family->methods->statistics_size(dim)
                                            : family->methods->n_statistics;
}

/* The families that use a centre have their mean as their first parameter. */
void lt_dist_accumulate(const lt_dist_fixed *current, const lt_dist_rows *rows,
                        const double *weights, const double *centre, double *statistics)
{
    centre = centre ? centre : current->parameters;
    current->family->methods->accumulate(current, rows, weights, centre, statistics);
}

lt_dist_fit_result lt_dist_fit(const lt_dist_fixed *current, const double *statistics,
                               const double *centre, const double *sd_floor, double *work,
                               double *parameters)
{
    centre = centre ? centre : current->parameters;
    lt_dist_fit_result result =
        current->family->methods->fit(current, statistics, centre, sd_floor, work, parameters);
    if (result == LT_DIST_FIT_EMPTY)
        memmove(parameters, current->parameters,
                lt_dist_argument_count(current->family, current->dim) * sizeof *parameters);
    return result;
}

void lt_dist_gradient(const lt_dist_fixed *current, const double *statistics, const double *centre,
                      double *slope, double *information)
{
    centre = centre ? centre : current->parameters;
    current->family->methods->gradient(current, statistics, centre, slope, information);
}

lt_dist_moments lt_dist_moments_of(const lt_dist_fixed *fixed, size_t component,
                                   const double *given)
{
    return fixed->family->methods->moments(fixed, component, given);
}

double lt_dist_spread(const lt_dist_fixed *fixed)
{
    const struct lt_dist_methods *methods = fixed->family->methods;
    return methods->spread ? methods->spread(fixed)
                           : sqrt(methods->moments(fixed, 0, NULL).variance);
}

lt_dist_tails lt_dist_tails_at(const lt_dist_fixed *fixed, const lt_dist_point *point)
{
    return fixed->family->methods->tails(fixed, point);
}

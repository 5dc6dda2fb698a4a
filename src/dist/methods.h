/* The inside of src/dist: what a family provides, and the kernels that drive it. */
#ifndef LT_DIST_METHODS_H
#define LT_DIST_METHODS_H

#include "dist/fixed.h"
#include "simd/dispatch.h"

/* The most elements that a family sees at once, which bounds its buffers. */
enum { LT_DIST_SPAN = 512 };

/* Elements start to start + n - 1 of a call. */
typedef struct lt_dist_span {
    size_t dim, start, n;
    const lt_dist_operand *args;  /* or NULL, and then */
    const double *parameters;     /* one number for each component */
    const lt_dist_operand *value; /* or NULL, and then */
    const double *const *columns;
    bool drawing;
    lt_source source; /* `first` is the element at `start` */
    double *work;
    double *const *out;
} lt_dist_span;

/* Only the first two are required. */
struct lt_dist_methods {
    /* The arguments are in range. A value may be any number, but the result for one that is
     * missing or outside family->value.domain is replaced afterwards. */
    void (*sample)(const lt_dist_span *span);
    void (*log_density)(const lt_dist_span *span);

    /* Conditions that tie components together, each of which is in its domain. On failure it gives
     * the first bad element, counted within the span. */
    bool (*check)(const lt_dist_span *span, lt_dist_fault *fault);
    size_t (*work_size)(size_t dim);
    bool scores_missing; /* log_density deals with missing and infinite values itself */

    /* The quick paths of fixed.h. `prepare` takes the place of `check`. */
    size_t n_derived, n_statistics; /* or, where they depend on dim, the functions below */
    bool open_support; /* draws are kept off 0, and off 1 if that is the greatest value */
    bool accumulates_shared;
    const lt_dist_family *base; /* of a family that adds a mass at zero to another */
    size_t (*derived_size)(size_t dim);
    bool (*prepare)(size_t dim, const double *parameters, double *derived, lt_dist_fault *fault);
    void (*share)(const lt_dist_fixed *any, const lt_dist_rows *rows, double *shared);
    void (*score)(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out);
    void (*draw)(const lt_dist_fixed *choices, const int32_t *which, size_t n, lt_source source,
                 double *const *out);

    /* A centre is never NULL here, and a fit of no weight need write nothing. */
    size_t (*statistics_size)(size_t dim);
    void (*accumulate)(const lt_dist_fixed *current, const lt_dist_rows *rows,
                       const double *weights, const double *centre, double *statistics);
    lt_dist_fit_result (*fit)(const lt_dist_fixed *current, const double *statistics,
                              const double *centre, const double *sd_floor, double *work,
                              double *parameters);
    void (*gradient)(const lt_dist_fixed *current, const double *statistics, const double *centre,
                     double *slope, double *information);
    lt_dist_moments (*moments)(const lt_dist_fixed *fixed, size_t component, const double *given);

    /* NULL where nothing is given. */
    size_t (*given_size)(size_t dim);
    void (*draw_given)(const lt_dist_fixed *choices, const int32_t *which,
                       const lt_dist_rows *given, lt_source source, double *out);

    double (*spread)(const lt_dist_fixed *fixed); /* where it is not the standard deviation */
    lt_dist_tails (*tails)(const lt_dist_fixed *fixed, const lt_dist_point *point);
};

/* Applies `open_support` to draws that were rounded onto an edge. */
void lt_dist_keep_inside(const lt_dist_family *family, size_t n, double *values);

typedef struct lt_dist_bounds {
    double low, high;
    bool whole;
} lt_dist_bounds;

static inline lt_dist_bounds lt_dist_domain_bounds(lt_dist_domain domain, bool drawing)
{
    const double most = __DBL_MAX__, least = __DBL_DENORM_MIN__;
    switch (domain) {
    case LT_DIST_FINITE:
        return (lt_dist_bounds){-most, most, false};
    case LT_DIST_EXTENDED:
        return (lt_dist_bounds){-__builtin_inf(), __builtin_inf(), false};
    case LT_DIST_POSITIVE:
        return (lt_dist_bounds){least, most, false};
    case LT_DIST_SCALE:
        return (lt_dist_bounds){drawing ? 0 : least, most, false};
    case LT_DIST_PROBABILITY:
        return (lt_dist_bounds){0, 1, false};
    default:
        return (lt_dist_bounds){0, most, domain == LT_DIST_WHOLE};
    }
}

struct lt_dist_kernels {
    /* Whether each component of each argument is in its domain; as methods->check otherwise. */
    bool (*check_domains)(const lt_dist_family *family, const lt_dist_span *span,
                          lt_dist_fault *fault);
    /* Checks, then samples or scores, a span of any length. */
    bool (*run)(const lt_dist_family *family, const lt_dist_span *call, const double *log_weights,
                lt_dist_fault *fault);
    /* lt_dist_score by way of the family's log_density. */
    void (*score)(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out);
    size_t (*first_beyond)(const double *values, size_t n, double low, double high);
    double (*normal_quantile)(double p);
};
LT_DECLARE_KERNELS(struct lt_dist_kernels, lt_dist_kernels);

struct lt_dist_table {
    const lt_dist_family *families[LT_DIST_TOTAL];
};
LT_DECLARE_KERNELS(struct lt_dist_table, lt_dist_table);

#endif

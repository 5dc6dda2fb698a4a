/* Searches and chains move along the whole real line; an axis maps it into a parameter's range. */
#ifndef LT_SSM_FIT_AXIS_H
#define LT_SSM_FIT_AXIS_H

#include "simd/dispatch.h"

/* Coordinates beyond this give the value at this. */
#define LT_AXIS_REACH 700.0

typedef enum lt_axis_kind {
    LT_AXIS_LINE,    /* z */
    LT_AXIS_ABOVE,   /* low + exp(z) */
    LT_AXIS_BELOW,   /* high - exp(z) */
    LT_AXIS_BETWEEN, /* low + (high - low) inv_logit(z) */
    /* Of a vector that adds up to 1: the share inv_logit(z) of what its earlier elements leave. Its
     * last element has no axis, and holds what is left. */
    LT_AXIS_SHARE,
} lt_axis_kind;

typedef struct lt_axis {
    lt_axis_kind kind;
    double low, high;
    double least, most; /* the values nearest to them on the inside */
    size_t param;
    size_t rest; /* a share's last element; else `param` */
    bool opens;  /* it is the first share of its vector */
} lt_axis;

struct lt_axis_kernels {
    /* The values at n coordinates. Shares are taken in order, and update `rest`. */
    void (*place)(const lt_axis *axis, const double *z, size_t n, double *values, double *rest);
    /* out = z + sd * noise; `out` may be `z`. */
    void (*shake)(const double *z, double sd, const double *noise, size_t n, double *out);
};
LT_DECLARE_KERNELS(struct lt_axis_kernels, lt_axis_kernels);

/* The coordinate of the axis' value among `values`, moved inside from the end of a closed range. */
double lt_axis_coordinate(const lt_axis *axis, const double *values);

/* Sets `values` from n axes. Returns the log of the Jacobian, up to a constant. */
double lt_axes_place(const lt_axis *axes, size_t n, const double *z, double *values);

/* A large step: about a factor of e in the value. */
double lt_axis_unit(const lt_axis *axis, double z);

#endif

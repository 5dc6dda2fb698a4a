#include "ssm/fit/axis.h"

#include <math.h>

/* How far inside a value at the end of its range starts, in odds or in its own unit. */
static const double nudge = 0.01;

double lt_axis_coordinate(const lt_axis *axis, const double *values)
{
    double value = values[axis->param], above = value - axis->low, below = axis->high - value;
    if (axis->kind == LT_AXIS_LINE)
        return value;
    if (axis->kind == LT_AXIS_ABOVE || axis->kind == LT_AXIS_BELOW) {
        double distance = fmin(above, below);
        return log(distance > 0 ? distance : nudge);
    }
    if (axis->kind == LT_AXIS_SHARE) {
        above = value;
        below = 0;
        for (size_t i = axis->param + 1; i <= axis->rest; i++)
            below += values[i];
    }
    return above <= 0 ? log(nudge) : below <= 0 ? -log(nudge) : log(above / below);
}

/* log(1 + exp(z)) */
static double softplus(double z)
{
    return fmax(z, 0) + log1p(exp(-fabs(z)));
}

double lt_axes_place(const lt_axis *axes, size_t n, const double *z, double *values)
{
    double log_jacobian = 0;
    for (size_t j = 0; j < n; j++) {
        const lt_axis *axis = &axes[j];
        LT_KERNELS(lt_axis_kernels)
            ->place(axis, z + j, 1, values + axis->param, values + axis->rest);
        if (axis->kind == LT_AXIS_LINE)
            continue;
        if (fabs(z[j]) > LT_AXIS_REACH)
            log_jacobian = -INFINITY;
        else if (axis->kind == LT_AXIS_BETWEEN)
            log_jacobian -= softplus(z[j]) + softplus(-z[j]);
        else if (axis->kind == LT_AXIS_SHARE)
            log_jacobian += log(values[axis->param]) - softplus(z[j]);
        else
            log_jacobian += z[j];
    }
    return log_jacobian;
}

double lt_axis_unit(const lt_axis *axis, double z)
{
    return axis->kind == LT_AXIS_LINE && z != 0 ? fabs(z) : 1;
}

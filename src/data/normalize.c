/* Weights divided by their total along one axis. */
#include "base/error.h"
#include "base/number.h"

#include <math.h>

/* Each of these takes n weights that lie `step` apart, and returns their total. */

static double normalize_logs(const double *weights, size_t n, size_t step, double *out)
{
    double top = -INFINITY, sum = 0;
    for (size_t i = 0; i < n; i++)
        top = weights[i * step] > top ? weights[i * step] : top;
    for (size_t i = 0; i < n && top > -INFINITY; i++)
        sum += exp(weights[i * step] - top);
    const double log_sum = log(sum);
    for (size_t i = 0; i < n; i++)
        out[i * step] = top > -INFINITY ? weights[i * step] - top - log_sum : top;
    return top + log_sum;
}

static double scaled_sum(const double *weights, size_t n, size_t step, double scale)
{
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += weights[i * step] * scale;
    return sum;
}

/* The shares are right even where the total overflows. */
static double normalize_plain(const double *weights, size_t n, size_t step, double *out)
{
    const double total = scaled_sum(weights, n, step, 1), scale = isinf(total) ? 0x1p-64 : 1;
    const double divisor = isinf(total) ? scaled_sum(weights, n, step, scale) : total;
    for (size_t i = 0; i < n; i++)
        out[i * step] = total > 0 ? weights[i * step] * scale / divisor : 0;
    return total;
}

latens_status latens_normalize(const double *weights, size_t outer, size_t n, size_t inner,
                               bool logs, double *out, double *totals, latens_error *error)
{
    const double lowest = logs ? -INFINITY : 0;
    for (size_t i = 0; i < outer * n * inner; i++) {
        if (!(weights[i] >= lowest && weights[i] < INFINITY))
            return lt_fail(error, LATENS_INPUT, "entry %zu is %s, but %s", i,
                           lt_format_number(weights[i]).chars,
                           logs ? "a log weight must be finite or -inf"
                                : "a weight must be finite and cannot be negative");
    }
    for (size_t i = 0; i < outer; i++) {
        for (size_t j = 0; j < inner; j++) {
            const size_t first = i * n * inner + j;
            double total = logs ? normalize_logs(weights + first, n, inner, out + first)
                                : normalize_plain(weights + first, n, inner, out + first);
            if (totals)
                totals[i * inner + j] = total;
        }
    }
    return LATENS_OK;
}

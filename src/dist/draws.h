/* The samplers that other families are built from. Each covers at most one span, takes arguments
 * that are in range, and uses only its own part of the source. */
#ifndef LT_DIST_DRAWS_H
#define LT_DIST_DRAWS_H

#include "dist/kernel.h"

void LT_KERNEL(lt_draw_poisson)(input rate, lt_source source, output out);
void LT_KERNEL(lt_draw_binomial)(input trials, input p, lt_source source, output out);
void LT_KERNEL(lt_draw_beta)(input a, input b, lt_source source, output out); /* uses two parts */

/* gamma(shape, 1). */
void LT_KERNEL(lt_draw_gamma)(input shape, lt_source source, output out);

/* The same draw as body exp(log_factor), which does not underflow for tiny shapes. Returns false,
 * and leaves log_factor alone, if it would be all zeros. */
bool LT_KERNEL(lt_draw_gamma_parts)(input shape, lt_source source, output body, output log_factor);

/* What lt_draw_gamma_parts left at element i. */
LT_INLINE vec get_log_factor(bool filled, output log_factor, size_t i)
{
    return filled ? get_back(log_factor, i) : vec_zero();
}

#endif

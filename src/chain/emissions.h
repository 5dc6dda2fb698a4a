/* Work that runs along the rows, and so at the widest vectors for any K. */
#ifndef LT_CHAIN_EMISSIONS_H
#define LT_CHAIN_EMISSIONS_H

#include "simd/dispatch.h"

struct lt_emission_kernels {
    void (*take_logs)(const double *values, size_t count, double *logs);
    /* Takes from each row of a (K, LT_TILE) tile its largest value, which goes to `shifts`, and
     * then exponentiates unless `keep_logs`. `least` receives its least finite shifted log. Both
     * are 0 from the last row to the end of its vector. */
    void (*shift)(double *by_state, size_t n_states, size_t n_rows, bool keep_logs, double *shifts,
                  double *least);
    /* Copies with streaming stores (simd/streaming.h). */
    void (*stream)(double *target, const double *source, size_t count);
};
LT_DECLARE_KERNELS(struct lt_emission_kernels, lt_emission_kernels);

#endif

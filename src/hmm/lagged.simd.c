#include "hmm/lagged.h"

#include "simd/simd.h"

enum { BLOCK = LT_LAGGED_BLOCK };

static void smooth(const lt_lagged_rows *rows, size_t first, size_t count, double *work,
                   double *out)
{
    const size_t n = rows->n_states, pitch = rows->pitch;
    double *smoothed = work, *ratios = work + n * BLOCK;
    for (size_t k = 0; k < n; k++)
        memcpy(smoothed + k * BLOCK, rows->filtered + k * pitch + first,
               lt_round_up(count, VEC_LANES) * sizeof(double));
    for (size_t row = first; row > first - rows->lag; row--) {
        for (size_t j = 0; j < n; j++) {
            const double *inverse = rows->inverse + j * pitch + row;
            for (size_t t = 0; t < count; t += VEC_LANES)
                vec_store(ratios + j * BLOCK + t,
                          vec_load(smoothed + j * BLOCK + t) * vec_load(inverse + t));
        }
        for (size_t i = 0; i < n; i++) {
            const double *from = rows->transition + i * n,
                         *filtered = rows->filtered + i * pitch + row - 1;
            for (size_t t = 0; t < count; t += VEC_LANES) {
                vec sum = vec_zero();
                for (size_t j = 0; j < n; j++)
                    sum = vec_fma(vec_splat(from[j]), vec_load(ratios + j * BLOCK + t), sum);
                vec_store(smoothed + i * BLOCK + t, sum * vec_load(filtered + t));
            }
        }
    }
    for (size_t t = 0; t < count; t++) {
        for (size_t k = 0; k < n; k++)
            out[t * n + k] = smoothed[k * BLOCK + t];
    }
}

const struct lt_lagged_kernels LT_KERNEL(lt_lagged_kernels) = {smooth};

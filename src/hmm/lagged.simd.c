#include "hmm/lagged.h"

#include "chain/bundle.h"
#include "simd/simd.h"

enum { BLOCK = LT_LAGGED_BLOCK, WIDTH = 8, PANEL = WIDTH * VEC_LANES };

/* An edge's probabilities of entering a vector of rows. */
LT_INLINE vec step_at(const lt_lagged_rows *rows, bool varies, size_t e, size_t row)
{
    return varies ? vec_load(rows->steps + rows->edges[e].place * rows->pitch + row)
                  : vec_splat(rows->steps[e]);
}

static void divide(const lt_lagged_rows *rows, size_t first, double *work)
{
    const size_t n = rows->n_states, pitch = rows->pitch;
    memset(work, 0, n * BLOCK * sizeof *work);
    for (size_t e = 0; e < rows->n_edges; e++) {
        const double *from = rows->filtered + (size_t)rows->edges[e].from * pitch + first - 1;
        double *predicted = work + (size_t)rows->edges[e].to * BLOCK;
        for (size_t t = 0; t < BLOCK; t += VEC_LANES)
            vec_store(predicted + t,
                      vec_fma(step_at(rows, rows->model->spec.n_covariates, e, first + t),
                              vec_load(from + t), vec_load(predicted + t)));
    }
    for (size_t k = 0; k < n; k++) {
        for (size_t t = 0; t < BLOCK; t += VEC_LANES) {
            const size_t at = k * pitch + first + t;
            const vec p = vec_load(work + k * BLOCK + t);
            vec_store(rows->ratios + at, vec_select(vec_le(vec_splat(LT_SAFE_LEVEL), p),
                                                    vec_load(rows->filtered + at) / p, vec_zero()));
        }
    }
}

/* From s / p of a panel of rows to `factors` times their product with A, for the rows before. */
LT_INLINE void step_back(const lt_lagged_rows *rows, bool varies, size_t row, const double *later,
                         const double *factors, double *earlier)
{
    for (size_t i = 0, e = 0; i < rows->n_states; i++) {
        vec sums[WIDTH] = {0};
        for (; e < rows->n_edges && (size_t)rows->edges[e].from == i; e++) {
            const double *ratios = later + (size_t)rows->edges[e].to * PANEL;
            LT_UNROLL
            for (size_t v = 0; v < WIDTH; v++)
                sums[v] = vec_fma(step_at(rows, varies, e, row + v * VEC_LANES),
                                  vec_load(ratios + v * VEC_LANES), sums[v]);
        }
        const double *factor = factors + i * rows->pitch + row - 1;
        LT_UNROLL
        for (size_t v = 0; v < WIDTH; v++)
            vec_store(earlier + i * PANEL + v * VEC_LANES,
                      sums[v] * vec_load(factor + v * VEC_LANES));
    }
}

/* Adds up the chain's states by the user's, in place, and writes them by row. */
static void write_panel(const lt_lagged_rows *rows, double *smoothed, size_t count, double *out)
{
    const size_t n = rows->model->n_states, size = rows->n_states / n;
    const double tolerance = 1e-13 + 1e-15 * (double)rows->lag;
    for (size_t t = 0; t < count; t += VEC_LANES) {
        vec total = vec_zero();
        for (size_t k = 0; k < n; k++) {
            vec sum = vec_zero();
            for (size_t i = k * size; i < (k + 1) * size; i++)
                sum += vec_load(smoothed + i * PANEL + t);
            vec_store(smoothed + k * PANEL + t, sum);
            total += sum;
        }
        vec_store(smoothed + t, vec_select(vec_lt(vec_abs(total - 1), vec_splat(tolerance)),
                                           vec_load(smoothed + t), vec_splat(NAN)));
    }
    for (size_t t = 0; t < count; t++) {
        for (size_t k = 0; k < n; k++)
            out[t * n + k] = smoothed[k * PANEL + t];
    }
}

static void smooth(const lt_lagged_rows *rows, size_t first, size_t count, double *work,
                   double *out)
{
    const size_t n = rows->n_states;
    for (size_t done = 0; done < count; done += PANEL) {
        double *later = work, *earlier = work + n * PANEL;
        const size_t own = first + done;
        const double *last = rows->lag ? rows->ratios : rows->filtered;
        for (size_t k = 0; k < n; k++)
            memcpy(later + k * PANEL, last + k * rows->pitch + own, PANEL * sizeof *later);
        for (size_t row = own; row > own - rows->lag; row--) {
            const double *factors = row - 1 > own - rows->lag ? rows->ratios : rows->filtered;
            if (rows->model->spec.n_covariates)
                step_back(rows, true, row, later, factors, earlier);
            else
                step_back(rows, false, row, later, factors, earlier);
            double *spare = later;
            later = earlier;
            earlier = spare;
        }
        write_panel(rows, later, lt_min(PANEL, count - done), out + done * rows->model->n_states);
    }
}

const struct lt_lagged_kernels LT_KERNEL(lt_lagged_kernels) = {divide, smooth};

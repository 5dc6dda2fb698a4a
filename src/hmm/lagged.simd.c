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

/* ---- Deep lags ----
 * The step back into row t - 1 is a matrix B[t]. Every window of a run of `lag` rows spans the
 * run's first row, so the products of the B on each side of that row are built up once for them
 * all. */

static void set_identity(size_t n, size_t stride, double *matrix)
{
    memset(matrix, 0, n * stride * sizeof *matrix);
    for (size_t i = 0; i < n; i++)
        matrix[i * stride + i] = 1;
}

/* to = B[row] from, or with `transposed`, B[row]' from. `inverses` is scratch for a row. */
static void apply_step(const lt_lagged_rows *rows, size_t row, bool transposed, const double *from,
                       double *to, double *inverses)
{
    const size_t n = rows->n_states, stride = lt_round_up(n, VEC_LANES), pitch = rows->pitch;
    for (size_t j = 0; j < n; j++) {
        const double filtered = rows->filtered[j * pitch + row];
        inverses[j] = filtered > 0 ? rows->ratios[j * pitch + row] / filtered : 0;
    }
    memset(to, 0, n * stride * sizeof *to);
    for (size_t e = 0; e < rows->n_edges; e++) {
        const size_t i = (size_t)rows->edges[e].from, j = (size_t)rows->edges[e].to;
        const double step =
            rows->steps[rows->model->spec.n_covariates ? rows->edges[e].place * pitch + row : e];
        const vec weight = vec_splat(rows->filtered[i * pitch + row - 1] * inverses[j] * step);
        const double *source = from + (transposed ? i : j) * stride;
        double *target = to + (transposed ? j : i) * stride;
        for (size_t k = 0; k < stride; k += VEC_LANES)
            vec_store(target + k, vec_fma(weight, vec_load(source + k), vec_load(target + k)));
    }
}

static void smooth_deep(const lt_lagged_rows *rows, size_t first, size_t count, double *work,
                        double *out)
{
    const size_t n = rows->n_states, stride = lt_round_up(n, VEC_LANES), size = n * stride;
    double *inverses = work + n * BLOCK, *products = inverses + n * BLOCK;
    double *at_first = products + 2 * size; /* row `first`, given the rows up to each later one */
    set_identity(n, stride, products);
    for (size_t t = 0; t < count; t++) {
        double *product = products + t % 2 * size;
        if (t)
            apply_step(rows, first + t, true, products + (t - 1) % 2 * size, product, inverses);
        for (size_t k = 0; k < stride; k += VEC_LANES) {
            vec sum = vec_zero();
            for (size_t j = 0; j < n; j++)
                sum += rows->filtered[j * rows->pitch + first + t] *
                       vec_load(product + j * stride + k);
            vec_store(at_first + t * stride + k, sum);
        }
    }
    memset(work, 0, n * PANEL * sizeof *work);
    set_identity(n, stride, products + rows->lag % 2 * size);
    for (size_t t = rows->lag; t--;) {
        double *product = products + t % 2 * size;
        apply_step(rows, first - rows->lag + t + 1, false, products + (t + 1) % 2 * size, product,
                   inverses);
        for (size_t i = 0; i < n && t < count; i++) {
            vec sum = vec_zero();
            for (size_t k = 0; k < stride; k += VEC_LANES)
                sum += vec_load(product + i * stride + k) * vec_load(at_first + t * stride + k);
            work[i * PANEL + t % PANEL] = vec_sum_across(sum)[0];
        }
        if (t < count && t % PANEL == 0)
            write_panel(rows, work, lt_min(PANEL, count - t), out + t * rows->model->n_states);
    }
}

const struct lt_lagged_kernels LT_KERNEL(lt_lagged_kernels) = {divide, smooth, smooth_deep};

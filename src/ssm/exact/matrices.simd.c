#include "ssm/exact/matrices.h"

#include "numeric/normal.h"
#include "simd/lanes.h"

/* Squares of the shares of a row's length that count as rounding: in what is left of a pivot, and
 * in the change from one row's factor to the next. */
static const double lost_pivot = 0x1p-96, no_change = 0x1p-98;

/* Lags and separate parts of a model leave most of a large map zero. */
enum { LEAST_SPARSE = 16, MOST_SPARSE = 512 };

/* A vector of the left factor's rows, and the columns in which it counts; NULL for the first few.
 */
typedef struct strip {
    size_t row, n_used;
    const uint16_t *used;
} strip;

LT_INLINE void multiply_tile(const lt_product *product, strip rows, size_t column, size_t width)
{
    vec sums[8] = {0};
    const double *left = product->left.at + rows.row;
    const double *right = product->right + column * product->across;
    for (size_t i = 0; i < rows.n_used; i++) {
        size_t k = rows.used ? rows.used[i] : i;
        vec entries = vec_load(left + k * product->left.pitch);
        LT_UNROLL
        for (size_t j = 0; j < width; j++)
            sums[j] = vec_fma(entries, vec_splat(right[k * product->down + j * product->across]),
                              sums[j]);
    }
    LT_UNROLL
    for (size_t j = 0; j < width; j++)
        vec_store(lt_matrix_at(product->out, rows.row, column + j), sums[j]);
}

LT_INLINE void multiply_strip(const lt_product *product, strip rows)
{
    size_t column = 0;
    for (; column + 8 <= product->n_columns; column += 8)
        multiply_tile(product, rows, column, 8);
    for (; column + 4 <= product->n_columns; column += 4)
        multiply_tile(product, rows, column, 4);
    for (; column < product->n_columns; column++)
        multiply_tile(product, rows, column, 1);
}

static __attribute__((noinline)) void multiply_sparse(const lt_product *given)
{
    const lt_product product = *given;
    uint16_t used[MOST_SPARSE];
    for (size_t row = 0; row < product.n_rows; row += VEC_LANES) {
        size_t n_used = 0;
        for (size_t k = 0; k < product.n_inner; k++) {
            used[n_used] = (uint16_t)k;
            n_used += mask_any(vec_ne(vec_load(lt_matrix_at(product.left, row, k)), vec_zero()) &
                               mask_first(product.n_rows - row));
        }
        multiply_strip(&product, (strip){row, n_used, used});
    }
}

static void multiply(const lt_product *given)
{
    if (given->n_inner >= LEAST_SPARSE && given->n_inner <= MOST_SPARSE) {
        multiply_sparse(given);
        return;
    }
    const lt_product product = *given; /* which no store can change */
    for (size_t row = 0; row < product.n_rows; row += VEC_LANES)
        multiply_strip(&product, (strip){row, product.n_inner, NULL});
}

/* The products of a vector of rows with one row, or with NULL each with itself. */
LT_INLINE vec row_products(const double *rows, const double *other, size_t pitch, size_t n_columns)
{
    vec sums[4] = {0};
    size_t at = 0, end = n_columns * pitch;
    for (; at + 3 * pitch < end; at += 4 * pitch) {
        LT_UNROLL
        for (size_t j = 0; j < 4; j++) {
            vec entries = vec_load(rows + at + j * pitch);
            sums[j] = vec_fma(entries, other ? vec_splat(other[at + j * pitch]) : entries, sums[j]);
        }
    }
    for (; at < end; at += pitch) {
        vec entries = vec_load(rows + at);
        sums[0] = vec_fma(entries, other ? vec_splat(other[at]) : entries, sums[0]);
    }
    return (sums[1] + sums[2]) + sums[3] + sums[0];
}

/* Vectors of rows that take one pass together, and the sums that hide a product's latency. */
enum { MOST_HEIGHT = 2, N_SUMS = 4 };

typedef struct projection {
    size_t row, pivot, next;
    bool has_next; /* the next pivot is a lane of the first vector; otherwise it was done first */
    vec shares[MOST_HEIGHT];
} projection;

LT_INLINE void project_column(const projection *pass, size_t height, double *column, vec *sums)
{
    const vec pivot = vec_splat(column[pass->pivot]);
    vec entries[MOST_HEIGHT];
    LT_UNROLL
    for (size_t v = 0; v < height; v++)
        entries[v] = vec_fma(pass->shares[v], pivot, vec_load(column + pass->row + v * VEC_LANES));
    const vec next = pass->has_next
                         ? vec_permute(entries[0], (ivec){0} + (long long)(pass->next % VEC_LANES))
                         : vec_splat(column[pass->next]);
    LT_UNROLL
    for (size_t v = 0; v < height; v++) {
        vec_store(column + pass->row + v * VEC_LANES, entries[v]);
        sums[v] = vec_fma(entries[v], next, sums[v]);
    }
}

/* One pass over `height` vectors of rows, which takes its share of the pivot out of each row, and
 * leaves in the triangle their products with the next pivot as it then is. */
LT_INLINE void project(const lt_reduction *reduction, projection pass, size_t height, double square)
{
    const size_t pitch = reduction->array.pitch, stride = N_SUMS / height;
    LT_UNROLL
    for (size_t v = 0, row = pass.row; v < height; v++, row += VEC_LANES) {
        vec_mask done = mask_first(row <= pass.pivot ? pass.pivot - row + 1 : 0);
        vec products = vec_load(lt_matrix_at(reduction->triangle, row, pass.pivot));
        pass.shares[v] = vec_select(done, vec_zero(), products / -square);
    }
    size_t count = lt_min(reduction->n_columns, reduction->n_dense + pass.next + 1);
    double *column = reduction->array.at;
    vec sums[N_SUMS] = {0};
    for (; count >= stride; count -= stride) {
        LT_UNROLL
        for (size_t j = 0; j < stride; j++, column += pitch)
            project_column(&pass, height, column, sums + j * height);
    }
    LT_UNROLL
    for (size_t j = 0; j + 1 < stride; j++) {
        if (j < count)
            project_column(&pass, height, column + j * pitch, sums + j * height);
    }
    if (pass.next >= reduction->n_pivots)
        return;
    LT_UNROLL
    for (size_t v = 0; v < height; v++)
        vec_store(lt_matrix_at(reduction->triangle, pass.row + v * VEC_LANES, pass.next),
                  height == 1 ? (sums[0] + sums[1]) + (sums[2] + sums[3]) : sums[v] + sums[2 + v]);
}

/* All the rows from the next pivot's on. */
LT_INLINE void project_rest(const lt_reduction *reduction, size_t pivot, size_t next, double square)
{
    const size_t n_rows = reduction->n_rows, pair = (size_t)MOST_HEIGHT * VEC_LANES;
    projection pass = {
        .row = next / VEC_LANES * VEC_LANES, .pivot = pivot, .next = next, .has_next = true};
    if (pass.row + VEC_LANES >= n_rows) {
        project(reduction, pass, 1, square);
        return;
    }
    project(reduction, pass, MOST_HEIGHT, square);
    pass.has_next = false;
    for (pass.row += pair; pass.row + VEC_LANES < n_rows; pass.row += pair)
        project(reduction, pass, MOST_HEIGHT, square);
    if (pass.row < n_rows)
        project(reduction, pass, 1, square);
}

LT_INLINE void clear(double *column, size_t n_rows)
{
    for (size_t row = 0; row < n_rows; row += VEC_LANES)
        vec_store(column + row, vec_zero());
}

/* The first pivot from `row` on that is not passed over, or n_pivots. */
LT_INLINE size_t next_pivot(const lt_reduction *reduction, size_t row)
{
    for (; reduction->passed && row < reduction->n_pivots && reduction->passed[row]; row++)
        clear(lt_matrix_at(reduction->triangle, 0, row), reduction->n_rows);
    return row;
}

/* The triangle's column holds the rows' products with the pivot. Finishes it, and starts the next.
 */
LT_INLINE void take_pivot(const lt_reduction *reduction, size_t pivot, size_t next)
{
    double *column = lt_matrix_at(reduction->triangle, 0, pivot), square = column[pivot];
    size_t first = pivot / VEC_LANES * VEC_LANES, n_rows = reduction->n_rows;
    if (square <= lost_pivot * reduction->squares[pivot] && square < INFINITY) {
        clear(column, n_rows);
        square = 1;
    }
    if (next < n_rows)
        project_rest(reduction, pivot, next, square);
    clear(column, first);
    const double scale = 1 / sqrt(square);
    for (size_t row = first; row < n_rows; row += VEC_LANES)
        vec_store(column + row, vec_select(mask_first(row == first ? pivot - first : 0), vec_zero(),
                                           vec_load(column + row) * scale));
}

static void reduce(const lt_reduction *given)
{
    const lt_reduction reduction = *given;
    const double *array = reduction.array.at;
    size_t pitch = reduction.array.pitch, pivot = next_pivot(&reduction, 0);
    for (size_t row = 0; row < reduction.n_pivots; row += VEC_LANES)
        vec_store(reduction.squares + row,
                  row_products(array + row, NULL, pitch, reduction.n_columns));
    for (size_t row = 0; pivot < reduction.n_pivots && row < reduction.n_rows; row += VEC_LANES)
        vec_store(lt_matrix_at(reduction.triangle, row, pivot),
                  row_products(array + row, array + pivot, pitch,
                               lt_min(reduction.n_columns, reduction.n_dense + pivot + 1)));
    while (pivot < reduction.n_pivots) {
        size_t next = next_pivot(&reduction, pivot + 1);
        take_pivot(&reduction, pivot, next);
        pivot = next;
    }
}

LT_INLINE vec predict(const lt_correction *step, size_t row)
{
    vec sums[3] = {vec_zero(), vec_zero(), vec_load(step->offset + row)};
    for (size_t k = 0; k < step->n_before; k++) {
        vec sum = vec_fma(vec_load(lt_matrix_at(step->slopes, row, k)), vec_splat(step->before[k]),
                          sums[0]);
        sums[0] = sums[1];
        sums[1] = sums[2];
        sums[2] = sum;
    }
    return sums[0] + sums[1] + sums[2];
}

/* A vector of rows stays in its register until it is finished. */
static double correct(const lt_correction *step)
{
    double squares = 0;
    for (size_t row = 0; row < step->n_rows; row += VEC_LANES) {
        vec mean = predict(step, row);
        for (size_t i = 0; i < lt_min(step->n_observed, row + VEC_LANES); i++) {
            if (step->precisions[i] == 0)
                continue;
            vec innovation;
            if (i < row) {
                innovation = vec_splat(step->innovations[i]);
            } else {
                vec expected = vec_permute(mean, (ivec){0} + (long long)(i - row));
                innovation = (step->values[i] - expected) * step->precisions[i];
                step->innovations[i] = innovation[0];
                squares += innovation[0] * innovation[0];
            }
            mean = vec_fma(vec_load(lt_matrix_at(step->triangle, row, i)), innovation, mean);
        }
        vec_store(step->mean + row, mean);
    }
    return squares;
}

static void copy(lt_matrix to, lt_matrix from, size_t n_rows, size_t n_columns)
{
    for (size_t column = 0; column < n_columns; column++) {
        for (size_t row = 0; row < n_rows; row += VEC_LANES)
            vec_store(lt_matrix_at(to, row, column), vec_load(lt_matrix_at(from, row, column)));
    }
}

static void norms(lt_matrix matrix, size_t n_rows, size_t n_columns, double *out)
{
    for (size_t row = 0; row < n_rows; row += VEC_LANES)
        vec_store(out + row,
                  vec_sqrt(row_products(matrix.at + row, NULL, matrix.pitch, n_columns)));
}

static bool agree(lt_matrix a, lt_matrix b, size_t n, const double *squares)
{
    for (size_t row = 0; row < n; row += VEC_LANES) {
        vec most = vec_load(squares + row) * no_change;
        for (size_t column = 0; column < n; column++) {
            vec change =
                vec_load(lt_matrix_at(a, row, column)) - vec_load(lt_matrix_at(b, row, column));
            if (mask_any(mask_not(vec_le(change * change, most)) & mask_first(n - row)))
                return false;
        }
    }
    return true;
}

static double normal_quantile(double prob)
{
    return vec_normal_quantile(vec_splat(prob))[0];
}

const struct lt_matrix_kernels LT_KERNEL(lt_matrix_kernels) = {
    multiply, reduce, correct, copy, norms, agree, normal_quantile};

#include "numeric/cholesky.h"

#include <math.h>

static double dot(const double *a, const double *b, size_t n)
{
    double sum = 0;
    for (size_t k = 0; k < n; k++)
        sum += a[k] * b[k];
    return sum;
}

/* Writes row j of the factor but for its diagonal, and returns the sum of its squares:
 *     L[j][k] = (A[j][k] - sum_{i < k} L[j][i] L[k][i]) / L[k][k] */
static double eliminate_row(size_t n, size_t j, const double *matrix, double *factor)
{
    double *row = factor + j * n;
    for (size_t k = 0; k < j; k++) {
        double diagonal = factor[k * n + k];
        row[k] = diagonal > 0 ? (matrix[j * n + k] - dot(row, factor + k * n, k)) / diagonal : 0;
    }
    for (size_t k = j + 1; k < n; k++)
        row[k] = 0;
    return dot(row, row, j);
}

size_t lt_cholesky(size_t n, const double *matrix, double *factor)
{
    for (size_t j = 0; j < n; j++) {
        double pivot = matrix[j * n + j] - eliminate_row(n, j, matrix, factor);
        if (!(pivot > lt_pivot_tolerance(n) * matrix[j * n + j]))
            return j;
        factor[j * n + j] = sqrt(pivot);
    }
    return n;
}

bool lt_cholesky_raise(size_t n, double *matrix, const double *least, double *factor)
{
    bool raised = false;
    for (size_t j = 0; j < n; j++) {
        double explained = eliminate_row(n, j, matrix, factor);
        double lowest =
            fmax(least ? least[j] * least[j] : 0, 64 * lt_pivot_tolerance(n) * explained);
        if (matrix[j * n + j] < explained + lowest) {
            matrix[j * n + j] = explained + lowest;
            raised = true;
        }
        factor[j * n + j] = sqrt(matrix[j * n + j] - explained);
    }
    return raised;
}

void lt_invert_lower(size_t n, const double *factor, double *inverse)
{
    for (size_t j = 0; j < n; j++) {
        for (size_t k = 0; k < n; k++) {
            double sum = j == k;
            for (size_t i = k; i < j; i++)
                sum -= factor[j * n + i] * inverse[i * n + k];
            inverse[j * n + k] = sum / factor[j * n + j];
        }
    }
}

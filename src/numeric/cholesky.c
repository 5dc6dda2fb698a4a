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

bool lt_cholesky_singular(size_t n, double *matrix)
{
    const double slack = 1e-8;
    /* Column j is finished at step j, so the later diagonal entries are still the variances. */
    for (size_t j = 0; j < n; j++) {
        double variance = matrix[j * n + j], pivot = variance;
        for (size_t k = 0; k < j; k++)
            pivot -= matrix[j * n + k] * matrix[j * n + k];
        if (!(pivot >= -slack * variance && variance >= 0 && variance < INFINITY))
            return false;
        double root = pivot > lt_pivot_tolerance(n) * variance ? sqrt(pivot) : 0;
        for (size_t i = j + 1; i < n; i++) {
            double entry = matrix[i * n + j], size = variance * matrix[i * n + i];
            if (!(fabs(entry - matrix[j * n + i]) <= slack * sqrt(size)))
                return false;
            for (size_t k = 0; k < j; k++)
                entry -= matrix[i * n + k] * matrix[j * n + k];
            if (root == 0 && entry * entry > slack * size)
                return false;
            matrix[i * n + j] = root == 0 ? 0 : entry / root;
            matrix[j * n + i] = 0;
        }
        matrix[j * n + j] = root;
    }
    return true;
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

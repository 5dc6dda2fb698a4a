/* Standard errors from the observed information, by second differences.
 *
 * A series' own coordinates meet only the shared ones. Sweeping them out of its information leaves
 * what it tells of the shared ones. With all series' total in that place, sweeping the rest gives
 * the series' block of the whole inverse, so no matrix is larger than one series'. Coordinates are
 * in the units of lt_find_scales, in which a well determined one has an information near 1. */
#include "base/error.h"
#include "base/monitor.h"
#include "ssm/fit/search.h"

#include <math.h>
#include <string.h>

static const double difference_step = 0.02;
/* Less information than this counts as none. A coordinate that follows such a one by more than
 * `least_tie` is not determined either. */
static const double least_information = 1e-4, least_tie = 0.02;

struct study {
    lt_arena arena;
    const lt_problem *problem;
    lt_scorer scorer;
    size_t n; /* axes */
    double *point, *scales;
    double *matrices; /* (S, n, n) */
    bool *swept;      /* (S, n) */
    double *total;    /* (n, n), of which the shared corner is used */
    double *slopes;   /* (n, P) */
};

/* The series' log-likelihood after a steps along axis i and b along axis j. */
static latens_status score_at(const struct study *study, size_t series, const size_t axes[2],
                              const double steps[2], double *loglik, latens_error *error)
{
    size_t places[2];
    double held[2];
    for (size_t i = 0; i < 2; i++) {
        places[i] = lt_problem_place(study->problem, series, axes[i]);
        held[i] = study->point[places[i]];
    }
    for (size_t i = 0; i < 2; i++)
        study->point[places[i]] += steps[i] * difference_step * study->scales[places[i]];
    latens_status status =
        lt_score(&study->scorer, study->point, series, (lt_trial){0}, loglik, error);
    for (size_t i = 0; i < 2; i++)
        study->point[places[i]] = held[i];
    *loglik = status ? NAN : *loglik;
    return status && status != LATENS_INPUT ? status : lt_check_cancel(error);
}

static latens_status measure(const struct study *study, size_t series, double *matrix,
                             latens_error *error)
{
    static const double corners[4][2] = {{1, 1}, {-1, -1}, {1, -1}, {-1, 1}};
    for (size_t i = 0; i < study->n; i++) {
        for (size_t j = 0; j <= i; j++) {
            double at[4] = {0};
            for (size_t c = 0; c < 4; c++) {
                latens_status status =
                    score_at(study, series, (size_t[]){i, j}, corners[c], &at[c], error);
                if (status)
                    return status;
            }
            matrix[i * study->n + j] = matrix[j * study->n + i] =
                ((at[2] - at[0]) + (at[3] - at[1])) / (4 * difference_step * difference_step);
        }
    }
    return LATENS_OK;
}

/* The sweep operator (Goodnight 1979): the swept rows and columns hold minus their inverse. */
static bool sweep(double *matrix, size_t n, size_t k)
{
    double pivot = matrix[k * n + k];
    if (!(pivot > least_information))
        return false;
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; i != k && j < n; j++)
            matrix[i * n + j] -= j == k ? 0 : matrix[i * n + k] * matrix[k * n + j] / pivot;
    }
    for (size_t i = 0; i < n; i++)
        matrix[i * n + k] = matrix[k * n + i] /= pivot;
    matrix[k * n + k] = -1 / pivot;
    return true;
}

/* How each value moves along each axis. */
static void find_slopes(const struct study *study, size_t series)
{
    const lt_problem *problem = study->problem;
    for (size_t j = 0; j < study->n; j++) {
        size_t k = lt_problem_place(problem, series, j);
        double held = study->point[k], *slopes = study->slopes + j * problem->n_params;
        study->point[k] = held + 1e-3 * study->scales[k];
        lt_problem_values(problem, study->point, series, slopes, (double[2]){0});
        study->point[k] = held - 1e-3 * study->scales[k];
        lt_problem_values(problem, study->point, series, study->scorer.values, (double[2]){0});
        study->point[k] = held;
        for (size_t i = 0; i < problem->n_params; i++)
            slopes[i] = (slopes[i] - study->scorer.values[i]) / 2e-3;
    }
}

static bool is_determined(const double *matrix, const bool *swept, size_t n, size_t j)
{
    bool determined = swept[j];
    for (size_t k = 0; k < n; k++)
        determined &= swept[k] || !(fabs(matrix[j * n + k]) > least_tie);
    return determined;
}

static void finish_series(const struct study *study, size_t series, double *errors)
{
    const lt_problem *problem = study->problem;
    size_t n = study->n, width = problem->n_params;
    double *matrix = study->matrices + series * n * n;
    bool *swept = study->swept + series * n;
    for (size_t j = 0; j < problem->n_shared; j++)
        memcpy(matrix + j * n, study->total + j * n, problem->n_shared * sizeof *matrix);
    for (size_t j = 0; j < problem->n_shared; j++)
        swept[j] = sweep(matrix, n, j);
    find_slopes(study, series);
    for (size_t i = 0; i < width; i++) {
        double variance = 0;
        for (size_t j = 0; j < n; j++) {
            double slope = study->slopes[j * width + i];
            if (slope != 0 && !is_determined(matrix, swept, n, j))
                variance = NAN;
            for (size_t k = 0; slope != 0 && k < n; k++)
                variance -= swept[k] ? slope * matrix[j * n + k] * study->slopes[k * width + i] : 0;
        }
        errors[i] = variance > 0 ? sqrt(variance) : NAN;
    }
}

static latens_status study_all(struct study *study, double *errors, latens_error *error)
{
    const lt_problem *problem = study->problem;
    size_t n = study->n;
    latens_status status = lt_find_scales(&study->scorer, study->point, study->scales, error);
    for (size_t s = 0; s < problem->panel.n_series && !status; s++) {
        double *matrix = study->matrices + s * n * n;
        status = measure(study, s, matrix, error);
        for (size_t j = problem->n_shared; j < n && !status; j++)
            study->swept[s * n + j] = sweep(matrix, n, j);
        for (size_t i = 0; i < n * n && !status; i++)
            study->total[i] += matrix[i];
    }
    for (size_t s = 0; s < problem->panel.n_sets && !status; s++)
        finish_series(study, s, errors + s * problem->n_params);
    return status;
}

latens_status lt_standard_errors(const lt_problem *problem, double *point, double *errors,
                                 latens_error *error)
{
    size_t n = problem->n_shared + problem->n_own, n_series = problem->panel.n_series;
    struct study study = {.problem = problem, .n = n};
    lt_arena *arena = &study.arena;
    study.point = point;
    study.scales = LT_NEW(arena, double, problem->n);
    study.matrices = LT_NEW(arena, double, lt_times(n_series, n * n));
    study.swept = LT_NEW(arena, bool, lt_times(n_series, n));
    study.total = LT_ZEROED(arena, double, lt_times(n, n));
    study.slopes = LT_NEW(arena, double, lt_times(n, problem->n_params));
    latens_status status = lt_scorer_init(&study.scorer, problem, arena, error);
    if (!status)
        status = study_all(&study, errors, error);
    lt_scorer_free(&study.scorer);
    lt_arena_free(arena);
    return status;
}

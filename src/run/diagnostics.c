#include "run/diagnostics.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/meter.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "numeric/incomplete.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Past this many lags, pairs of them are summed at widening strides, which bounds the time for
 * chains that hardly move. */
enum { FEWEST_DRAWS = 4, EXACT_LAGS = 4096 };

typedef struct ranked {
    double value;
    size_t place; /* among the split draws; SIZE_MAX for the middle one of an odd chain */
} ranked;

typedef struct diagnosing {
    const double *draws;
    size_t n_chains, n_draws, n_parameters;
    size_t n_halves, length, size; /* of the split chains */
    double *scores;                /* the normal score of each rank */
    ranked *sorted;                /* for each worker: all the draws, twice over */
    double *series;                /* for each worker: the split draws, transformed */
    const latens_diagnostics *out;
} diagnosing;

static double lagged_sum(const double *x, size_t n, size_t lag)
{
    enum { WIDTH = 16 };
    double sums[WIDTH] = {0}, sum = 0;
    size_t i = 0;
    for (; i + lag + WIDTH <= n; i += WIDTH) {
        LT_UNROLL
        for (size_t k = 0; k < WIDTH; k++)
            sums[k] += x[i + k] * x[i + k + lag];
    }
    for (; i + lag < n; i++)
        sum += x[i] * x[i + lag];
    for (size_t k = 0; k < WIDTH; k++)
        sum += sums[k];
    return sum;
}

static double autocovariance(const diagnosing *job, const double *x, size_t lag)
{
    double sum = 0;
    for (size_t c = 0; c < job->n_halves; c++)
        sum += lagged_sum(x + c * job->length, job->length, lag);
    return sum / (double)job->size;
}

typedef struct variances {
    double within, pooled;
} variances;

/* Takes each half chain's mean out of it. */
static variances centre(const diagnosing *job, double *x)
{
    const double n = (double)job->length;
    double grand = 0, between = 0;
    for (size_t c = 0; c < job->n_halves; c++) {
        double *half = x + c * job->length, mean = 0;
        for (size_t i = 0; i < job->length; i++)
            mean += half[i];
        mean /= n;
        for (size_t i = 0; i < job->length; i++)
            half[i] -= mean;
        between += (mean - grand) * (mean - grand) * (double)c / (double)(c + 1);
        grand += (mean - grand) / (double)(c + 1);
    }
    const double spread = autocovariance(job, x, 0);
    return (variances){spread * n / (n - 1), spread + between / (double)(job->n_halves - 1)};
}

/* Geyer's initial monotone sequence of sums of neighbouring autocorrelations. */
static double effective_size(const diagnosing *job, const double *x, variances v)
{
    const double size = (double)job->size;
    if (!(v.pooled > 0))
        return size;
    double even = 1, pair = even + 1 - (v.within - autocovariance(job, x, 1)) / v.pooled;
    double bound = INFINITY, sum = 0;
    for (size_t lag = 0, step = 1; lag + 2 * step + 2 < job->length && pair > 0;) {
        bound = fmin(bound, pair);
        sum += (double)step * bound;
        lag += 2 * step;
        step = lag < EXACT_LAGS ? 1 : lag / 256;
        even = 1 - (v.within - autocovariance(job, x, lag)) / v.pooled;
        pair = even + 1 - (v.within - autocovariance(job, x, lag + 1)) / v.pooled;
    }
    return size / fmax(2 * sum - 1 + (pair >= 0 || even > 0 ? even : 0), 1 / log10(size));
}

static double normal_score(double rank, size_t size)
{
    const double p = (rank + 1 - 0.375) / ((double)size + 0.25), beyond = 2 * fmin(p, 1 - p);
    double z = sqrt(-2 * log(beyond / 2));
    z -= (2.30753 + 0.27061 * z) / (1 + z * (0.99229 + 0.04481 * z));
    /* Two of Halley's steps. */
    for (int i = 0; i < 2; i++) {
        const double miss =
            (lt_normal_tails(z).upper - beyond / 2) * sqrt(2 * M_PI) * exp(z * z / 2);
        z += miss / (1 - z * miss / 2);
    }
    return copysign(z, p - 0.5);
}

/* Replaces the split draws, given in order, by the scores of their ranks; ties share their mean. */
static variances normalize(const diagnosing *job, const ranked *sorted, double *x)
{
    for (size_t first = 0, end; first < job->size; first = end) {
        for (end = first + 1; end < job->size && sorted[end].value == sorted[first].value;)
            end++;
        const double score = (end - first) % 2
                                 ? job->scores[(first + end) / 2]
                                 : normal_score((double)(first + end - 1) / 2, job->size);
        for (size_t i = first; i < end; i++)
            x[sorted[i].place] = end - first == job->size ? 0 : score;
    }
    return centre(job, x);
}

/* The distances from the median, in order. */
static void fold(size_t n, const ranked *sorted, ranked *folded)
{
    const double median = (sorted[n / 2 - 1].value + sorted[n / 2].value) / 2;
    for (size_t low = 0, high = n - 1, i = n; i--;) {
        const bool from_low = median - sorted[low].value > sorted[high].value - median;
        folded[i] = sorted[from_low ? low++ : high--];
        folded[i].value = fabs(folded[i].value - median);
    }
}

static double quantile(const ranked *sorted, size_t n, double p)
{
    const double at = p * (double)(n - 1), part = at - floor(at);
    const double low = sorted[(size_t)at].value, high = sorted[lt_min((size_t)at + 1, n - 1)].value;
    return low == high || part == 0 ? low : low + part * (high - low);
}

static int by_value(const void *a, const void *b)
{
    const double first = ((const ranked *)a)->value, second = ((const ranked *)b)->value;
    return (first > second) - (first < second);
}

static void put(double *array, size_t at, double value)
{
    if (array)
        array[at] = value;
}

/* Sorts one parameter's draws and writes their summaries. False if one is NaN, or there are none.
 */
static bool summarize(const diagnosing *job, size_t parameter, ranked *sorted)
{
    const size_t n = job->n_chains * job->n_draws, skipped = job->n_draws - 2 * job->length;
    double mean = 0, squares = 0;
    bool valid = n > 0;
    for (size_t i = 0; i < n; i++) {
        const size_t chain = i / job->n_draws, draw = i % job->n_draws;
        const bool late = draw >= job->length;
        const double value = job->draws[i * job->n_parameters + parameter], step = value - mean;
        sorted[i] = (ranked){value, skipped && draw == job->length
                                        ? SIZE_MAX
                                        : 2 * chain * job->length + draw - late * skipped};
        mean += step / (double)(i + 1);
        squares += step * (value - mean);
        valid &= !isnan(value);
    }
    if (valid)
        qsort(sorted, n, sizeof *sorted, by_value);
    put(job->out->mean, parameter, valid ? mean : NAN);
    put(job->out->sd, parameter, valid ? sqrt(squares / (double)(n - 1)) : NAN);
    put(job->out->lower, parameter, valid ? quantile(sorted, n, 0.025) : NAN);
    put(job->out->upper, parameter, valid ? quantile(sorted, n, 0.975) : NAN);
    return valid;
}

static latens_status diagnose_one(void *context, size_t parameter, size_t worker,
                                  latens_error *error)
{
    const diagnosing *job = context;
    const size_t n = job->n_chains * job->n_draws;
    ranked *sorted = job->sorted + 2 * n * worker;
    double *x = job->series + n * worker, rhat = NAN, ess = NAN, ess_tail = NAN;
    if (summarize(job, parameter, sorted) && job->n_draws >= FEWEST_DRAWS) {
        const double cuts[] = {quantile(sorted, n, 0.05), quantile(sorted, n, 0.95)};
        for (size_t i = 0, kept = 0; i < n; i++) {
            if (sorted[i].place != SIZE_MAX)
                sorted[kept++] = sorted[i];
        }
        const variances bulk = normalize(job, sorted, x);
        ess = effective_size(job, x, bulk);
        fold(job->size, sorted, sorted + n);
        const variances folded = normalize(job, sorted + n, x);
        rhat = sqrt(fmax(bulk.pooled / bulk.within, folded.pooled / folded.within));
        for (size_t side = 0; side < 2; side++) {
            for (size_t i = 0; i < job->size; i++)
                x[sorted[i].place] = sorted[i].value <= cuts[side];
            ess_tail = fmin(ess_tail, effective_size(job, x, centre(job, x)));
        }
    }
    put(job->out->rhat, parameter, rhat);
    put(job->out->ess, parameter, ess);
    put(job->out->ess_tail, parameter, ess_tail);
    return lt_check_cancel(error);
}

latens_status latens_diagnose(const double *draws, size_t n_chains, size_t n_draws,
                              size_t n_parameters, const latens_diagnostics *diagnostics,
                              latens_error *error)
{
    diagnosing job = {draws,        n_chains,    n_draws,           n_parameters,
                      2 * n_chains, n_draws / 2, .out = diagnostics};
    const size_t n_workers = lt_workers_for(n_parameters);
    const size_t room = lt_times(lt_times(n_chains, n_draws), n_workers);
    lt_arena arena = {0};
    job.size = job.n_halves * job.length;
    job.scores = LT_NEW(&arena, double, job.size);
    job.sorted = LT_NEW(&arena, ranked, lt_times(2, room));
    job.series = LT_NEW(&arena, double, room);
    for (size_t i = 0; i < job.size / 2 && !arena.failed; i++)
        job.scores[job.size - 1 - i] = -(job.scores[i] = normal_score((double)i, job.size));
    latens_status status = arena.failed ? lt_fail_memory(error)
                                        : lt_parallel_parts("diagnostics", n_parameters, n_workers,
                                                            diagnose_one, &job, error);
    lt_arena_free(&arena);
    return status;
}

bool lt_diagnostics_warning(const latens_diagnostics *diagnostics, const char *const *names,
                            size_t n_parameters, char *text, size_t size)
{
    double rhat = LT_GOOD_RHAT, ess = LT_GOOD_ESS;
    const char *unmixed = NULL, *scarce = NULL;
    for (size_t i = 0; i < n_parameters; i++) {
        const double least = fmin(diagnostics->ess[i], diagnostics->ess_tail[i]);
        if (diagnostics->rhat[i] > rhat)
            rhat = diagnostics->rhat[i], unmixed = names[i];
        if (!(least >= ess))
            ess = fmax(least, 0), scarce = names[i];
    }
    if (unmixed)
        snprintf(text, size, "the chains disagree on %s (R-hat %.3f); take more draws", unmixed,
                 rhat);
    else if (scarce)
        snprintf(text, size, "the draws of %s are worth only %.0f independent ones; take more",
                 scarce, ess);
    return unmixed || scarce;
}

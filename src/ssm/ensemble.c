#include "ssm/ensemble.h"

#include "base/error.h"
#include "base/parallel.h"
#include "run/driver.h"

#include <math.h>
#include <string.h>

latens_status lt_ensemble_init(lt_ensemble *ensemble, const lt_ssm_job *job, size_t first,
                               size_t count, lt_detail detail, latens_error *error)
{
    *ensemble = (lt_ensemble){.job = job, .tally.min_ess = (double)job->particles};
    latens_status status =
        lt_check_particle_memory(lt_times(lt_filter_bytes(job), count), "the particles", error);
    if (status)
        return status;
    ensemble->filters = lt_alloc(count, sizeof *ensemble->filters);
    ensemble->logliks = lt_alloc_zeroed(count, 2 * sizeof(double));
    if (!ensemble->filters || !ensemble->logliks)
        return lt_fail_memory(error);
    ensemble->shares = ensemble->logliks + count;
    for (size_t r = 0; r < count && !status; r++) {
        ensemble->shares[ensemble->n_filters++] = 1 / (double)count;
        status = lt_filter_init(&ensemble->filters[r], job, first + r, detail, error);
    }
    return status;
}

void lt_ensemble_free(lt_ensemble *ensemble)
{
    for (size_t r = 0; r < ensemble->n_filters; r++)
        lt_filter_free(&ensemble->filters[r]);
    lt_free(ensemble->filters);
    lt_free(ensemble->logliks);
}

void lt_ensemble_copy(lt_ensemble *to, const lt_ensemble *from)
{
    for (size_t r = 0; r < from->n_filters; r++) {
        lt_filter_copy(&to->filters[r], &from->filters[r]);
        to->logliks[r] = from->logliks[r];
        to->shares[r] = from->shares[r];
    }
    to->tally = from->tally;
}

void lt_ensemble_archive(lt_archive *archive, lt_ensemble *ensemble, bool has_ended)
{
    lt_tally *tally = &ensemble->tally;
    lt_archive_size(archive, "rows", &tally->n_rows, SIZE_MAX / 2);
    lt_archive_double(archive, "loglik", &tally->loglik);
    lt_archive_double(archive, "least ess", &tally->min_ess);
    lt_archive_size(archive, "its row", &tally->min_ess_row, tally->n_rows);
    lt_archive_doubles(archive, "logliks", ensemble->logliks, ensemble->n_filters);
    if (has_ended)
        return;
    lt_archive_doubles(archive, "shares", ensemble->shares, ensemble->n_filters);
    for (size_t r = 0; r < ensemble->n_filters; r++) {
        lt_filter *filter = &ensemble->filters[r];
        lt_filter_archive(archive, filter);
        lt_archive_require(archive,
                           filter->loglik == -INFINITY ||
                               filter->walk.course.clock.n_rows == tally->n_rows,
                           "rows");
    }
}

void lt_ensemble_attach(lt_ensemble *ensemble, const lt_rows *rows)
{
    for (size_t r = 0; r < ensemble->n_filters; r++)
        lt_course_attach(&ensemble->filters[r].walk.course, rows, ensemble->job->inputs);
}

/* The place of the largest value, other than `skipped`. */
static size_t best_of(const double *logliks, size_t n, size_t skipped)
{
    size_t best = skipped == 0;
    for (size_t r = best + 1; r < n; r++)
        best = r != skipped && logliks[r] > logliks[best] ? r : best;
    return best;
}

/* log(mean(exp(logliks))), leaving out the one at `skipped` unless that is SIZE_MAX. */
static double log_mean_exp(const double *logliks, size_t n, size_t skipped)
{
    double top = logliks[best_of(logliks, n, skipped)], sum = 0;
    if (n == 1 || top == -INFINITY)
        return top;
    for (size_t r = 0; r < n; r++)
        sum += r == skipped ? 0 : exp(logliks[r] - top);
    return top + log(sum / (double)(n - (skipped < n)));
}

static double jackknife(const double *logliks, size_t n, double loglik)
{
    size_t best = best_of(logliks, n, SIZE_MAX);
    double count = (double)n;
    lt_moments spread = {0};
    for (size_t r = 0; r < n; r++) {
        /* Only the largest likelihood can be nearly all of the sum. */
        double change = r == best ? log_mean_exp(logliks, n, r) - loglik
                                  : log1p((1 - exp(logliks[r] - loglik)) / (count - 1));
        if (!isfinite(change))
            return INFINITY;
        lt_moments_add(&spread, (lt_moments){.weight = 1, .mean = change}, 1);
    }
    return sqrt(spread.squares * (count - 1) / count);
}

const char *const lt_ssm_warnings[] = {
    [LT_COLLAPSED] = "the result is unreliable, as very few particles could explain some row; "
                     "check that row, or use more particles or a proposal",
    [LT_SHORT_LAG] = "a state remembers longer than the smoother's lag, so its early rows may be "
                     "too uncertain; more particles allow a longer lag"};

/* Below 10, a row's mean errs by a third of its sd or more. A small filter is held to less. */
void lt_judge_collapse(latens_ssm_estimate *estimate)
{
    const bool collapsed = estimate->min_ess < fmin(10, (double)estimate->particles / 50);
    estimate->warning = lt_ssm_warnings[collapsed ? LT_COLLAPSED : LT_NO_WARNING];
}

void lt_estimate(const lt_ssm_job *job, const double *logliks, const lt_tally *tally,
                 latens_ssm_estimate *estimate)
{
    const size_t n = job->replicates;
    estimate->particles = job->particles;
    estimate->loglik = log_mean_exp(logliks, n, SIZE_MAX);
    estimate->standard_error = n > 1 ? jackknife(logliks, n, estimate->loglik) : NAN;
    estimate->min_ess = tally->min_ess;
    estimate->min_ess_row = tally->min_ess_row;
    estimate->method = "particle";
    estimate->exact = false;
    lt_judge_collapse(estimate);
    if (estimate->logliks)
        memcpy(estimate->logliks, logliks, n * sizeof *logliks);
}

static latens_status advance_filter(void *context, size_t replicate, size_t worker,
                                    latens_error *error)
{
    (void)worker;
    lt_filter *filter = &((lt_ensemble *)context)->filters[replicate];
    filter->resampled = false;
    return filter->loglik == -INFINITY ? LATENS_OK : lt_filter_advance(filter, error);
}

static void pool(lt_ensemble *ensemble)
{
    lt_tally *tally = &ensemble->tally;
    size_t n = ensemble->n_filters;
    if (n == 1) {
        tally->loglik = ensemble->logliks[0];
        tally->increment = ensemble->filters->increment;
        tally->ess = ensemble->filters->weights.ess;
        return;
    }
    double loglik = log_mean_exp(ensemble->logliks, n, SIZE_MAX), total = 0, squares = 0;
    tally->increment = loglik - tally->loglik;
    tally->loglik = loglik;
    for (size_t r = 0; r < n; r++)
        total += ensemble->shares[r] = exp(ensemble->logliks[r] - loglik);
    for (size_t r = 0; r < n; r++) {
        double share = ensemble->shares[r] /= total;
        squares += share > 0 ? share * share / ensemble->filters[r].weights.ess : 0;
    }
    tally->ess = 1 / squares;
}

latens_status lt_ensemble_advance(lt_ensemble *ensemble, latens_error *error)
{
    size_t n = ensemble->n_filters, n_workers = lt_workers_for_filters(ensemble->job, n);
    latens_status status = lt_parallel_for(n, n_workers, advance_filter, ensemble, error);
    if (status)
        return status;
    lt_tally *tally = &ensemble->tally;
    size_t leader = best_of(ensemble->logliks, n, SIZE_MAX);
    for (size_t r = 0; r < n; r++) {
        const lt_filter *filter = &ensemble->filters[r];
        ensemble->logliks[r] = filter->loglik;
        if (filter->weights.ess < tally->min_ess) {
            tally->min_ess = filter->weights.ess;
            tally->min_ess_row = tally->n_rows;
        }
    }
    tally->n_rows++;
    pool(ensemble);
    if (tally->loglik == -INFINITY)
        return lt_filter_explain_collapse(&ensemble->filters[leader], error);
    return LATENS_OK;
}

struct pass {
    lt_ensemble *ensemble;
    const lt_rows *rows;
    lt_row_watcher watcher;
};

static latens_status take_row(void *state, latens_progress *progress, bool *finished,
                              latens_error *error)
{
    const struct pass *pass = state;
    const lt_tally *tally = &pass->ensemble->tally;
    size_t row = tally->n_rows - pass->rows->first;
    *finished = row == pass->rows->n;
    if (*finished)
        return LATENS_OK;
    latens_status status = lt_ensemble_advance(pass->ensemble, error);
    if (!status && pass->watcher.after_row)
        status = pass->watcher.after_row(pass->watcher.context, row, error);
    progress->done = row + 1;
    progress->total = pass->rows->n;
    progress->objective = tally->loglik;
    return status;
}

static void archive_pass(lt_archive *archive, void *state)
{
    const struct pass *pass = state;
    const lt_tally *tally = &pass->ensemble->tally;
    size_t n_done = tally->n_rows - pass->rows->first;
    lt_archive_size(archive, "rows done", &n_done, pass->rows->n);
    lt_ensemble_archive(archive, pass->ensemble, n_done == pass->rows->n);
    if (lt_archive_require(archive, tally->n_rows == pass->rows->first + n_done, "rows"))
        pass->watcher.archive(archive, pass->watcher.context, n_done);
}

latens_status lt_ensemble_run(lt_ensemble *ensemble, lt_row_watcher watcher, latens_error *error)
{
    struct pass pass = {ensemble, ensemble->filters->walk.course.rows, watcher};
    return lt_run(&(lt_job){.name = "filter",
                            .state = &pass,
                            .step = take_row,
                            .archive = watcher.archive ? archive_pass : NULL},
                  error);
}

void lt_ensemble_weights(const lt_ensemble *ensemble, double *weights)
{
    size_t n = ensemble->job->particles;
    for (size_t r = 0; r < ensemble->n_filters; r++) {
        if (ensemble->shares[r] > 0)
            lt_weights_expand(&ensemble->filters[r].weights, ensemble->shares[r], weights + r * n);
        else
            memset(weights + r * n, 0, n * sizeof *weights);
    }
}

void lt_ensemble_values(const lt_ensemble *ensemble, double *pooled, const double **values)
{
    size_t each = ensemble->job->particles, n = each * ensemble->n_filters;
    size_t n_values = ensemble->job->model->description.n_values;
    for (size_t r = 0; r < ensemble->n_filters; r++) {
        const lt_cloud *cloud = &ensemble->filters[r].walk.cloud;
        lt_cloud_values(cloud, &cloud->rings, n_values, values);
        for (size_t v = 0; pooled && v < n_values; v++)
            memcpy(pooled + v * n + r * each, values[v], each * sizeof *pooled);
    }
    for (size_t v = 0; pooled && v < n_values; v++)
        values[v] = pooled + v * n;
}

bool lt_ensemble_resampled(const lt_ensemble *ensemble)
{
    bool any = false;
    for (size_t r = 0; r < ensemble->n_filters; r++)
        any |= ensemble->filters[r].resampled;
    return any;
}

void lt_ensemble_parents(const lt_ensemble *ensemble, int32_t *parents)
{
    int32_t each = (int32_t)ensemble->job->particles, first = 0;
    for (size_t r = 0; r < ensemble->n_filters; r++, first += each) {
        const lt_filter *filter = &ensemble->filters[r];
        for (int32_t i = 0; i < each; i++)
            parents[first + i] = first + (filter->resampled ? filter->resampler.parents[i] : i);
    }
}

const lt_course *lt_ensemble_course(const lt_ensemble *ensemble)
{
    return &ensemble->filters[best_of(ensemble->logliks, ensemble->n_filters, SIZE_MAX)]
                .walk.course;
}

#include "ssm/summary.h"

#include "base/error.h"
#include "base/number.h"
#include "base/parallel.h"
#include "ssm/quantile.h"

#include <math.h>

/* Fewer particles than this are summarised on one thread. */
enum { LEAST_FOR_THREADS = 4096 };

latens_status lt_summariser_init(lt_summariser *summariser, const latens_ssm_summary *summary,
                                 size_t n_values, size_t most, lt_arena *arena, latens_error *error)
{
    *summariser =
        (lt_summariser){.summary = *summary, .most = most, .n_workers = lt_workers_for(n_values)};
    if (!summary->quantiles || !summary->n_probs) {
        summariser->summary.quantiles = NULL;
        return LATENS_OK;
    }
    for (size_t i = 0; i < summary->n_probs; i++) {
        if (!(summary->probs[i] >= 0 && summary->probs[i] <= 1))
            return lt_fail(error, LATENS_INPUT,
                           "a quantile's probability is %s, but it must be from 0 to 1",
                           lt_format_number(summary->probs[i]).chars);
    }
    size_t each = lt_quantile_scratch(most, summary->n_probs);
    summariser->scratch = LT_NEW(arena, double, lt_times(summariser->n_workers, each));
    return summariser->scratch ? LATENS_OK : lt_fail_memory(error);
}

void lt_summary_set(const latens_ssm_summary *summary, size_t place, lt_moments moments)
{
    if (summary->mean)
        summary->mean[place] = moments.mean;
    if (summary->sd)
        summary->sd[place] = sqrt(moments.squares / moments.weight);
}

static lt_moments moments_of(const lt_sample *sample, size_t value)
{
    const struct lt_weight_kernels *kernels = LT_KERNELS(lt_weight_kernels);
    lt_moments moments = {0};
    for (size_t start = 0; start < sample->n; start += LT_BLOCK) {
        size_t n = lt_min(LT_BLOCK, sample->n - start);
        const double *values = sample->values[value] + start, *weights = sample->weights + start;
        double centre = values[kernels->heaviest(weights, n)];
        lt_moments_add(&moments, kernels->moments(values, weights, n, centre), 1);
    }
    return moments;
}

struct job {
    const lt_summariser *summariser;
    const lt_sample *sample;
    size_t row;
};

static latens_status summarise_value(void *context, size_t value, size_t worker,
                                     latens_error *error)
{
    const struct job *job = context;
    const latens_ssm_summary *summary = &job->summariser->summary;
    const lt_sample *sample = job->sample;
    size_t n_values = sample->n_values;
    if (summary->mean || summary->sd)
        lt_summary_set(summary, job->row * n_values + value, moments_of(sample, value));
    if (summary->quantiles) {
        size_t each = lt_quantile_scratch(job->summariser->most, summary->n_probs);
        lt_quantile_request request = {.probs = summary->probs,
                                       .n_probs = summary->n_probs,
                                       .out = summary->quantiles +
                                              job->row * summary->n_probs * n_values + value,
                                       .stride = n_values};
        return lt_quantiles(sample->values[value], sample->weights, sample->n, &request,
                            job->summariser->scratch + worker * each, error);
    }
    return LATENS_OK;
}

void lt_summarise_path(const lt_summariser *summariser, const lt_sample *sample, size_t row)
{
    const latens_ssm_summary summary = summariser->summary;
    const size_t width = sample->n_values, n = sample->n;
    for (size_t v = 0; v < width; v++) {
        const double *values = sample->values[v];
        for (size_t i = 0; summary.mean && i < n; i++)
            summary.mean[(row + i) * width + v] = values[i];
        for (size_t i = 0; summary.sd && i < n; i++)
            summary.sd[(row + i) * width + v] = isnan(values[i]) ? NAN : 0;
        for (size_t j = 0; summary.quantiles && j < summary.n_probs; j++) {
            for (size_t i = 0; i < n; i++)
                summary.quantiles[((row + i) * summary.n_probs + j) * width + v] = values[i];
        }
    }
}

latens_status lt_summarise(const lt_summariser *summariser, const lt_sample *sample, size_t row,
                           latens_error *error)
{
    if (sample->n == 1) {
        lt_summarise_path(summariser, sample, row);
        return LATENS_OK;
    }
    struct job job = {summariser, sample, row};
    /* Too few values to go round leave the threads to each value's quantiles in turn. */
    bool shared = sample->n >= LEAST_FOR_THREADS &&
                  (sample->n_values >= latens_threads() || !summariser->summary.quantiles);
    size_t n_workers = shared ? summariser->n_workers : 1;
    return lt_parallel_for(sample->n_values, n_workers, summarise_value, &job, error);
}

void lt_sample_covariance(const lt_sample *sample, double *means, double *cov)
{
    size_t size = sample->n_values;
    for (size_t a = 0; a < size; a++) {
        lt_moments moments = moments_of(sample, a);
        means[a] = moments.mean;
        cov[a * size + a] = moments.squares / moments.weight;
        for (size_t b = 0; b < a; b++) {
            double sum = LT_KERNELS(lt_weight_kernels)
                             ->comoment(sample->values[a], means[a], sample->values[b], means[b],
                                        sample->weights, sample->n);
            /* A value that never varies may be infinite, and still has no covariance. */
            bool constant = cov[a * size + a] == 0 || cov[b * size + b] == 0;
            cov[a * size + b] = cov[b * size + a] = constant ? 0 : sum / moments.weight;
        }
    }
}

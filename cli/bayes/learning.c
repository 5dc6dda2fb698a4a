/* From the prior to the posterior, by rows, by groups or by --total. */
#include "bayes/job.h"

/* NAME=X,X,... */
static latens_bayes_value read_total(const bayes_job *job, const char *name, const char *text)
{
    size_t count;
    const double *values = cli_numbers(job->run, "total", text, &count);
    return (latens_bayes_value){name, values, LATENS_BAYES_FLAT, {count}};
}

static latens_status add_part(bayes_job *job, latens_statistics **sum, latens_error *error)
{
    latens_statistics *part = NULL, *merged = NULL;
    latens_status status = bayes_read(job, true, error);
    if (!status)
        status = cli_locate(
            job->block, latens_statistics_from_rows(job->prior, &job->data, &part, error), error);
    if (!status && *sum) {
        status = latens_statistics_merge(*sum, part, &merged, error);
        latens_statistics_destroy(part);
        part = merged;
    }
    latens_statistics_destroy(*sum);
    *sum = part;
    return status;
}

latens_status bayes_learn(bayes_job *job, double *log_evidence, latens_error *error)
{
    latens_statistics *sum = NULL;
    latens_status status = LATENS_OK;
    *log_evidence = 0;
    const size_t n_totals = job->totals.keys.count;
    latens_bayes_value *totals = cli_need(job->run, n_totals, sizeof *totals);
    for (size_t i = 0; i < n_totals; i++)
        totals[i] = read_total(job, job->totals.keys.items[i], job->totals.values.items[i]);
    if (n_totals)
        status = latens_statistics_from_totals(job->prior, totals, n_totals, &sum, error);
    while (job->input && !status && !(job->block && job->block->last))
        status = add_part(job, &sum, error);
    latens_prior *posterior;
    if (!status && sum &&
        !(status = latens_bayes_absorb(job->prior, sum, &posterior, log_evidence, error))) {
        job->before = job->prior;
        job->prior = posterior;
    }
    latens_statistics_destroy(sum);
    return status;
}

latens_status bayes_read_groups(bayes_job *job, bool empirical, latens_groups **groups,
                                latens_error *error)
{
    latens_status status = bayes_read(job, false, error);
    if (!status)
        status = cli_locate(job->block,
                            latens_bayes_groups(job->prior, &job->data, empirical, groups, error),
                            error);
    if (!status && (*groups)->warning)
        cli_note(job->run, "latens: %s", (*groups)->warning);
    return status;
}

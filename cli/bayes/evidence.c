#include "bayes/job.h"

static latens_status find_factor(bayes_job *job, const char *against, const char *of,
                                 double *factor, latens_error *error)
{
    double value;
    latens_prior *other = NULL;
    latens_status status = bayes_read(job, false, error);
    if (status)
        return status;
    if (bayes_is_number(against, &value))
        status = latens_bayes_log_factor_at(job->prior, of, value, &job->data, factor, error);
    else if (!(status = bayes_read_prior(against, &other, error)))
        status = latens_bayes_log_factor(job->prior, other, &job->data, factor, error);
    latens_prior_destroy(other);
    return cli_locate(job->block, status, error);
}

static latens_status run_evidence(cli_run *run, latens_error *error)
{
    bayes_job job = {.run = run};
    const char *against = NULL, *of = NULL;
    bool empirical = false;
    bayes_parse(
        &job,
        (const cli_option[]){
            {"against", CLI_TEXT, &against, "PRIOR|X",
             "give the log Bayes factor against another prior, or against a fixed value"},
            {"of", CLI_TEXT, &of, "COMPONENT", "what that value fixes (default: the first)"},
            bayes_empirical_option(&empirical),
            {0}},
        true);
    if ((against && (run->by || run->arguments.count < 2)) || (empirical && !run->by))
        cli_wrong_usage(run,
                        against ? "--against needs DATA, and no --by" : "--empirical needs --by");
    double value = 0;
    latens_groups *groups = NULL;
    latens_status status = bayes_start(&job, error);
    if (!status)
        status = against   ? find_factor(&job, against, of, &value, error)
                 : run->by ? bayes_read_groups(&job, empirical, &groups, error)
                           : bayes_learn(&job, &value, error);
    if (!status)
        status = cli_write_number(run, against ? "log_bayes_factor" : "log_evidence",
                                  groups ? groups->log_evidence : value, error);
    latens_groups_destroy(groups);
    return bayes_close(&job, status);
}

const cli_command bayes_evidence = {
    .name = "evidence",
    .arguments = "PRIOR [DATA]",
    .summary = "Print the log marginal likelihood, or a log Bayes factor",
    .details = "With --by, each group has its own unknowns.\n\n" BAYES_PRIOR_HELP,
    .example = "latens bayes evidence 'gamma_poisson(2, 1)' quakes.csv --column count\n"
               "latens bayes evidence 'beta_bernoulli(1, 1)' tosses.csv --against 0.5",
    .takes = CLI_TAKES_DATA | CLI_TAKES_BY,
    .run = run_evidence};

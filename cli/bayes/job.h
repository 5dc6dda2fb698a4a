/* What the commands on conjugate pairs share: a prior, and the data that it reads. */
#ifndef CLI_BAYES_JOB_H
#define CLI_BAYES_JOB_H

#include "common/plot.h"
#include "tables/output.h"

#include <latens/bayes.h>

extern const cli_command bayes_update, bayes_evidence, bayes_predict, bayes_sample, bayes_compare,
    bayes_changepoints;

enum { BAYES_WEIGHTS, BAYES_TRIALS, BAYES_EXPOSURE, BAYES_N_ROLES };

/* Start from {run}. */
typedef struct bayes_job {
    cli_run *run;
    cli_list columns, covariates;
    cli_pairs totals;
    const char *roles[BAYES_N_ROLES]; /* each a column's name, a number, or NULL */
    bool is_series;                   /* the order of the rows matters */
    latens_prior *prior;
    latens_prior *before; /* NULL, or the prior that bayes_learn replaced */

    cli_input *input;
    size_t n_observed, n_covariates;
    bool is_column[BAYES_N_ROLES];
    const cli_block *block;
    latens_bayes_data data; /* of the block */
    latens_column constants[BAYES_N_ROLES];
    lt_arena block_arena;
} bayes_job;

#define BAYES_PRIOR_HELP                                                                           \
    "PRIOR is a file that `update -o FILE.json` wrote, or one of\n"                                \
    "  beta_bernoulli(a, b)     beta_binomial(a, b)      beta_geometric(a, b)\n"                   \
    "  beta_neg_binomial(a, b, size)\n"                                                            \
    "  dirichlet_categorical([alpha, ...], symbols=[name, ...])\n"                                 \
    "  dirichlet_multinomial([alpha, ...], symbols=[name, ...])\n"                                 \
    "  gamma_poisson(shape, rate)   gamma_exponential(shape, rate)\n"                              \
    "  normal_normal(mean, sd, noise_sd)\n"                                                        \
    "  normal_inverse_gamma(mean, kappa, shape, scale)\n"                                          \
    "  normal_inverse_wishart([mean, ...], kappa, df, scale)\n"                                    \
    "  linear_regression([mean, ...], precision, shape, scale, intercept=1)\n"                     \
    "  pareto_uniform(shape, scale)"

cli_option bayes_empirical_option(bool *empirical);

/* As cli_parse, adding the options that choose columns and, with `pools`, weights and totals. */
void bayes_parse(bayes_job *job, const cli_option *own, bool pools);
/* Whether an option's text is a number, and so not a column's name. */
bool bayes_is_number(const char *text, double *value);

/* From its text, or from the file of that name. */
latens_status bayes_read_prior(const char *text, latens_prior **prior,
                               latens_error *error) LATENS_MUST_CHECK;
/* Opens a table and selects what the prior reads. */
latens_status bayes_open(bayes_job *job, const char *path, latens_error *error) LATENS_MUST_CHECK;
/* Reads the prior, opens any DATA after it, and opens the output. */
latens_status bayes_start(bayes_job *job, latens_error *error) LATENS_MUST_CHECK;
/* Returns `status`. */
latens_status bayes_close(bayes_job *job, latens_status status);

/* Sets job->block and job->data to the next rows; to all of them unless `in_parts`. */
latens_status bayes_read(bayes_job *job, bool in_parts, latens_error *error) LATENS_MUST_CHECK;
/* Replaces the prior by the posterior after DATA or --total, if there is either. */
latens_status bayes_learn(bayes_job *job, double *log_evidence,
                          latens_error *error) LATENS_MUST_CHECK;
/* Reads everything, and updates each group. */
latens_status bayes_read_groups(bayes_job *job, bool empirical, latens_groups **groups,
                                latens_error *error) LATENS_MUST_CHECK;

#endif

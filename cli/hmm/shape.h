/* The options that say what to fit, and the columns that they ask for. */
#ifndef CLI_HMM_SHAPE_H
#define CLI_HMM_SHAPE_H

#include "hmm/job.h"

/* Start from {.options = latens_hmm_fit_defaults()}. */
typedef struct hmm_fitting {
    latens_hmm_fit_options options;

    /* As given. */
    cli_list families, lags, emission_covariates, trials, components;
    cli_list transition_covariates, tied, fixed;
    const char *states, *symbols, *start, *known;
    bool centred;
    int initial, direct, standard_errors;

    size_t *compared, n_compared; /* numbers of states, where --states gives several */
    latens_emission *emissions;
    cli_list inputs; /* covariates and trials */
    cli_list names;  /* of the selected columns: their numbers, where there is no header */
} hmm_fitting;

/* Reads the command line, with any further options of `more`. */
void hmm_fitting_parse(hmm_job *job, hmm_fitting *fitting, const cli_option *more);

/* Loads any model to start from, opens the data and selects its columns. */
latens_status hmm_fitting_open(hmm_job *job, hmm_fitting *fitting,
                               latens_error *error) LATENS_MUST_CHECK;

/* The table to fit, once job->block is read. It completes fitting->options. */
latens_status hmm_fitting_table(hmm_job *job, hmm_fitting *fitting, latens_table *table,
                                latens_error *error) LATENS_MUST_CHECK;

#endif

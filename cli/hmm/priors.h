/* The options that give a model's priors. */
#ifndef CLI_HMM_PRIORS_H
#define CLI_HMM_PRIORS_H

#include "hmm/job.h"

#include <latens/hmm_posterior.h>

/* Start with `prior` at its defaults. */
typedef struct hmm_priors {
    latens_hmm_prior prior;
    cli_list texts;
    latens_prior **parsed;
} hmm_priors;

/* clang-format off */
#define HMM_PRIOR_OPTIONS(priors) \
    {"prior", CLI_LIST, &(priors)->texts, "PRIOR", \
     "an emission's, as in `latens bayes`, or \"default\"; repeat it for each"}, \
    {"concentration", CLI_NUMBER, &(priors)->prior.concentration, "X", \
     "each entry of the transitions' Dirichlet priors"}, \
    {"stickiness", CLI_NUMBER, &(priors)->prior.stickiness, "X", "added to the entry for staying"}
/* clang-format on */

/* Completes `prior`. Free it after a failure too. */
latens_status hmm_priors_read(cli_run *run, hmm_priors *priors,
                              latens_error *error) LATENS_MUST_CHECK;
void hmm_priors_free(hmm_priors *priors);

#endif

#include "hmm/job.h"

const cli_family cli_hmm_family = {
    "hmm", "Hidden Markov models",
    (const cli_command *const[]){&hmm_fit, &hmm_sample, &hmm_loglik, &hmm_filter, &hmm_smooth,
                                 &hmm_decode, &hmm_forecast, &hmm_sample_paths, &hmm_posterior,
                                 &hmm_residuals, &hmm_summary, &hmm_steps_and_angles, NULL}};

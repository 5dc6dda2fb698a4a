#include "bayes/job.h"

const cli_family cli_bayes_family = {
    "bayes", "Conjugate Bayesian inference and changepoints",
    (const cli_command *const[]){&bayes_update, &bayes_evidence, &bayes_predict, &bayes_sample,
                                 &bayes_compare, &bayes_changepoints, NULL}};

#include "crf/family.h"

const cli_family cli_crf_family = {"crf", "Conditional random fields for labelling sequences",
                                   (const cli_command *const[]){&crf_fit, &crf_decode,
                                                                &crf_marginals, &crf_loglik,
                                                                &crf_evaluate, NULL}};

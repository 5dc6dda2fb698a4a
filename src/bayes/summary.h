/* Means, modes and credible intervals. */
#ifndef LT_BAYES_SUMMARY_H
#define LT_BAYES_SUMMARY_H

#include "bayes/pair.h"

latens_status lt_check_level(double level, latens_error *error) LATENS_MUST_CHECK;

/* Summarises the posterior after each of `count` sets of statistics, or with NULL the prior. */
latens_status lt_summarize_posteriors(const latens_prior *prior, const double *statistics,
                                      size_t count, const latens_bayes_summary *summary,
                                      latens_error *error) LATENS_MUST_CHECK;

#endif

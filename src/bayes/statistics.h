/* From rows to statistics, and from statistics to posteriors. */
#ifndef LT_BAYES_STATISTICS_H
#define LT_BAYES_STATISTICS_H

#include "bayes/rows.h"

/* One worker's memory. */
typedef struct lt_summarizer {
    lt_block block;
    double *statistics, *work;
} lt_summarizer;

lt_summarizer lt_summarizer_new(const latens_prior *prior, size_t n_rows, lt_arena *arena);
/* Adds the summarizer's block, which it spoils, to statistics. */
void lt_summarize_block(const latens_prior *prior, lt_summarizer *summarizer, double *statistics);

/* Sets *statistics to those of each sequence, or with `pooled` to those of all rows. */
latens_status lt_summarize_rows(const lt_bayes_rows *rows, bool pooled, double **statistics,
                                lt_arena *arena, latens_error *error) LATENS_MUST_CHECK;

double lt_log_evidence(const latens_prior *prior, const double *state, const double *statistics,
                       double *work);
/* `after` is the prior's state with the statistics merged in. */
void lt_state_after(const latens_prior *prior, const double *statistics, double *after,
                    double *work);
/* As latens_bayes_absorb. */
latens_status lt_absorb(const latens_prior *prior, const double *statistics,
                        latens_prior **posterior, double *log_evidence,
                        latens_error *error) LATENS_MUST_CHECK;

#endif

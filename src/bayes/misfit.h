/* Whether a prior is so far from the scale of a series that it hides changes. */
#ifndef LT_BAYES_MISFIT_H
#define LT_BAYES_MISFIT_H

#include "bayes/statistics.h"

/* The rows of one segment, as they come. */
typedef struct lt_misfit {
    const latens_prior *prior;
    size_t capacity; /* of the summarizer, in rows */
    lt_summarizer summarizer;
    double *statistics, *after;
} lt_misfit;

/* With room to take `n_rows` at a time. False for lack of memory. */
bool lt_misfit_open(lt_misfit *misfit, const latens_prior *prior, size_t n_rows,
                    lt_arena *arena) LATENS_MUST_CHECK;
latens_status lt_misfit_add(lt_misfit *misfit, const lt_bayes_rows *rows, size_t first, size_t end,
                            latens_error *error) LATENS_MUST_CHECK;
/* Static text, or NULL if the prior suits the rows. */
const char *lt_misfit_warning(const lt_misfit *misfit);

/* Judges by the longest of the `segments`, which are numbered as in latens_changepoints. Sets
 * *warning to static text, or to NULL. */
latens_status lt_warn_of_misfit(const lt_bayes_rows *rows, const int32_t *segments,
                                const char **warning, lt_arena *arena,
                                latens_error *error) LATENS_MUST_CHECK;

#endif

/* Whether a prior is so far from the scale of a series that it hides changes. */
#ifndef LT_BAYES_MISFIT_H
#define LT_BAYES_MISFIT_H

#include "bayes/rows.h"

/* Judges by the longest of the `segments`, which are numbered as in latens_changepoints. Sets
 * *warning to static text, or to NULL. */
latens_status lt_warn_of_misfit(const lt_bayes_rows *rows, const int32_t *segments,
                                const char **warning, lt_arena *arena,
                                latens_error *error) LATENS_MUST_CHECK;

#endif

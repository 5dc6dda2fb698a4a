/* A fit's passes over data that lies in partitions. Each does what its namesake does with a table,
 * by asking every partition and pooling the replies in their order. */
#ifndef LT_HMM_FIT_PARTITIONS_H
#define LT_HMM_FIT_PARTITIONS_H

#include "data/symbols.h"
#include "hmm/fit/em.h"
#include "hmm/fit/survey.h"
#include "hmm/posterior/conjugate.h"

/* As lt_find_symbols, for a column of `names` or, with NULL, for the known states. */
latens_status lt_hmm_ask_symbols(const latens_partitions *partitions, const latens_table *names,
                                 const latens_column *column, lt_symbols *symbols, lt_arena *arena,
                                 latens_error *error) LATENS_MUST_CHECK;

latens_status lt_hmm_ask_observations(const latens_hmm *model, const lt_hmm_data *data,
                                      size_t *count, latens_error *error) LATENS_MUST_CHECK;

latens_status lt_hmm_ask_sample(const latens_hmm *model, const lt_hmm_data *data,
                                lt_hmm_survey *survey, latens_error *error) LATENS_MUST_CHECK;

latens_status lt_hmm_ask_moments(const latens_partitions *partitions, const latens_column *column,
                                 lt_hmm_moments *moments, latens_error *error) LATENS_MUST_CHECK;

/* Sets the counts that are on the chain. */
latens_status lt_hmm_ask_counts(const latens_hmm *model, const lt_hmm_data *data,
                                lt_hmm_counts *counts, latens_error *error) LATENS_MUST_CHECK;

#endif

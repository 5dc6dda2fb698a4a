/* The parts of a survey that read rows, from a table or at a partition. */
#ifndef LT_HMM_FIT_SCAN_H
#define LT_HMM_FIT_SCAN_H

#include "hmm/fit/survey.h"

/* Consecutive rows in the sample. */
enum { LT_HMM_SAMPLED_RUN = 8 * LT_TILE };

static inline size_t lt_hmm_n_sampled_columns(const latens_hmm *model)
{
    return model->n_slots + model->spec.n_covariates;
}

/* Reads every row, so that the first bad one is reported before any work is done. */
latens_status lt_hmm_count_observations(const latens_hmm *model, const lt_hmm_data *data,
                                        size_t *count, latens_error *error) LATENS_MUST_CHECK;

/* How many rows of the sample come before this row of the data. */
size_t lt_hmm_sampled_before(const lt_hmm_survey *survey, size_t row);

/* Makes `columns` and `known`. Check the arena. */
void lt_hmm_allocate_sample(const latens_hmm *model, const lt_hmm_data *data, size_t n_rows,
                            lt_hmm_survey *survey, lt_arena *arena);

/* Fills them with the sampled rows among `data`, which starts at `first_row` of all the data. */
latens_status lt_hmm_copy_sample(const latens_hmm *model, const lt_hmm_data *data, size_t first_row,
                                 const lt_hmm_survey *survey,
                                 latens_error *error) LATENS_MUST_CHECK;

#endif

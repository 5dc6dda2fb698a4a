/* What a fit learns of the data before it starts: a sample of rows, and each column's scale. */
#ifndef LT_HMM_FIT_SURVEY_H
#define LT_HMM_FIT_SURVEY_H

#include "hmm/data.h"

typedef struct lt_hmm_survey {
    size_t n_observations; /* rows that are not wholly missing */
    /* Runs of rows from all over the data, for each of the model's slots and then each covariate of
     * its transitions. */
    size_t n_rows;
    size_t gap; /* rows of the data between two runs */
    double **columns;
    double *known; /* their states, or NULL */
    /* For each of the same. A state's standard deviation is kept at or above the floor, as
     * otherwise it could shrink onto one value and make the likelihood infinite. */
    double *mean, *sd, *sd_floor;
} lt_hmm_survey;

/* Refuses data on which no maximum exists: a continuous column that is constant, or that is a
 * linear function of others in the same emission. */
latens_status lt_hmm_survey_data(const latens_hmm *model, const lt_hmm_data *data,
                                 lt_hmm_survey *survey, lt_arena *arena,
                                 latens_error *error) LATENS_MUST_CHECK;

/* ---- The parts of that which read rows, for a partition to do ---- */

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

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

/* The same of the rows with one label, in the emissions' slots alone. Check the arena. */
lt_hmm_survey lt_hmm_survey_of_state(const latens_hmm *model, const lt_hmm_survey *survey,
                                     const size_t *labels, size_t state, lt_arena *arena);

#endif

/* States and observations after the last row. */
#ifndef LT_HMM_FORECAST_H
#define LT_HMM_FORECAST_H

#include "hmm/data.h"

/* `exits` has, for each sequence of `data`, what a chain job leaves there. The data's last rows are
 * read for lags, and need not be all the rows that the job ran on. */
latens_status lt_hmm_forecast_from(const latens_hmm *model, const lt_hmm_data *data,
                                   const double *exits, const latens_forecast *result,
                                   latens_error *error) LATENS_MUST_CHECK;

/* One sequence's forecast. */
typedef struct lt_hmm_future {
    const latens_hmm *model;
    const latens_forecast *result;
    lt_hmm_data inputs;
    size_t first_step;   /* its first row in the inputs and the result */
    double *first_probs; /* of the chain's states at that step */
    double *recent;      /* (columns, most_lags): the last values, the latest first */
} lt_hmm_future;

/* The given values of a part at a step; its lags are those of the first step. */
void lt_hmm_future_given(const lt_hmm_future *future, const lt_hmm_part *part, size_t step,
                         double *given);

/* Overwrites the figures of a part with lags, from the second step on. */
latens_status lt_hmm_simulate_future(const lt_hmm_future *future, const lt_hmm_part *part,
                                     latens_error *error) LATENS_MUST_CHECK;

#endif

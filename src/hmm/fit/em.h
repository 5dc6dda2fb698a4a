/* The two halves of an EM update. */
#ifndef LT_HMM_FIT_EM_H
#define LT_HMM_FIT_EM_H

#include "hmm/data.h"

/* An expected count below this says nothing about a parameter, which then keeps its value. */
#define LT_HMM_NO_COUNT 1e-12

/* What the data says under one model. */
typedef struct lt_hmm_counts {
    double loglik;
    /* On the chain. The counts of two parts of the data merge by adding these. */
    double *first_states, *steps, *statistics;
    /* The same in the user's states. With dwell times, `transition` counts the ends of visits. */
    double *initial, *transition;
    double *visits, *departures; /* rows in each state, and those of them that have a next row */
    double *work;
} lt_hmm_counts;

/* Check the arena. */
void lt_hmm_counts_init(lt_hmm_counts *counts, const latens_hmm *model, lt_arena *arena);

latens_status lt_hmm_expect(const latens_hmm *model, const lt_hmm_data *data, lt_hmm_counts *counts,
                            latens_error *error) LATENS_MUST_CHECK;

/* The parameters that one state's counts call for, which lie in counts->work. `sd_floor` is by
 * slot. Not for a centred part. */
lt_dist_fit_result lt_hmm_fit_state(const lt_hmm_data *data, const lt_hmm_part *part,
                                    const lt_hmm_counts *counts, const double *sd_floor,
                                    size_t state);

/* Replaces the numbers of the model that `counts` came from, as if no covariate moved its
 * transitions and its start were free. Zeros stay zero; dwell times and centred parts are left
 * alone. `outcomes` receives one for each part and state. The model then needs a refresh. */
void lt_hmm_maximise(latens_hmm *model, const lt_hmm_data *data, const lt_hmm_counts *counts,
                     const double *sd_floor, lt_dist_fit_result *outcomes);

#endif

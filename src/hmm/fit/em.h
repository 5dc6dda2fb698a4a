/* The two halves of an EM update. */
#ifndef LT_HMM_FIT_EM_H
#define LT_HMM_FIT_EM_H

#include "hmm/data.h"

/* An expected count below this says nothing about a parameter, which then keeps its value. */
#define LT_HMM_NO_COUNT 1e-12

/* What the data says under one model. The arrays of two parts of the data merge by addition. */
typedef struct lt_hmm_counts {
    double loglik;
    double *initial;    /* (K): sequences that start in each state */
    double *transition; /* (K, K) */
    double *statistics; /* laid out by the model's parts */
    double *work;
} lt_hmm_counts;

/* Check the arena. */
void lt_hmm_counts_init(lt_hmm_counts *counts, const latens_hmm *model, lt_arena *arena);

latens_status lt_hmm_expect(const latens_hmm *model, const lt_hmm_data *data, lt_hmm_counts *counts,
                            latens_error *error) LATENS_MUST_CHECK;

/* The expected rows in a state, and those of them that have a next row. */
double lt_hmm_visits(const lt_hmm_counts *counts, size_t n_states, size_t state);
double lt_hmm_departures(const lt_hmm_counts *counts, size_t n_states, size_t state);

/* Replaces the numbers of the model that `counts` came from. Zeros stay zero. `sd_floor` has an
 * entry for each column, and `outcomes` receives one for each part and state. */
latens_status lt_hmm_maximise(latens_hmm *model, const lt_hmm_counts *counts,
                              const double *sd_floor, lt_dist_fit_result *outcomes,
                              latens_error *error) LATENS_MUST_CHECK;

#endif

/* Fits under conjugate priors, which enter EM as extra counts. */
#ifndef LT_HMM_FIT_MAP_H
#define LT_HMM_FIT_MAP_H

#include "hmm/fit/em.h"
#include "hmm/posterior/conjugate.h"

typedef struct lt_hmm_map {
    lt_hmm_conjugate conjugate; /* a pair for each part of the model */
    const bool *held;           /* as in freedom.h: the zeros that a prior does not lift */
} lt_hmm_map;

/* Default priors take their scale from `model` and the data. Close it after a failure too. */
latens_status lt_hmm_map_open(lt_hmm_map *map, const latens_hmm *model, const latens_table *table,
                              const latens_hmm_fit_options *options,
                              latens_error *error) LATENS_MUST_CHECK;

/* Like lt_hmm_maximise, for the posterior. It spoils the counts. */
void lt_hmm_map_maximise(const lt_hmm_map *map, latens_hmm *model, const lt_hmm_counts *counts);

/* Up to a constant. `work` is that of the counts. */
double lt_hmm_log_prior(const lt_hmm_map *map, const latens_hmm *model, double *work);

#endif

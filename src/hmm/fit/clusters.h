/* Guessing the state of each sampled row, in a different way for each start. */
#ifndef LT_HMM_FIT_CLUSTERS_H
#define LT_HMM_FIT_CLUSTERS_H

#include "hmm/fit/survey.h"

typedef struct lt_hmm_clustering {
    size_t n_clusters, start;
    lt_random *random;
} lt_hmm_clustering;

/* Writes a cluster for each row of the survey. Memory comes from `arena`. */
latens_status lt_hmm_cluster_rows(const latens_hmm *model, const lt_hmm_survey *survey,
                                  lt_hmm_clustering how, size_t *labels, lt_arena *arena,
                                  latens_error *error) LATENS_MUST_CHECK;

/* Half the starts see the columns of a wide family by their orders of magnitude. */
bool lt_hmm_starts_in_logs(const lt_hmm_part *part, size_t start);

#endif

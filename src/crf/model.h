/* A model: names, and the numbers that go with them. */
#ifndef LT_CRF_MODEL_H
#define LT_CRF_MODEL_H

#include "crf/potentials.h"
#include "crf/vocabulary.h"

#include <latens/crf.h>

enum { LT_CRF_MOST_LABELS = 2000 };

struct latens_crf {
    lt_arena arena;
    lt_vocabulary labels, features;
    const char **label_list, **feature_list;
    lt_crf_potentials potentials;
};

latens_status lt_crf_check_n_labels(size_t n_labels, latens_error *error) LATENS_MUST_CHECK;

#endif

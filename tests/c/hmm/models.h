/* Small models and tables for the tests. */
#ifndef TESTS_HMM_MODELS_H
#define TESTS_HMM_MODELS_H

#include "base/memory.h"

#include <latens/hmm.h>

/* Two states that start evenly and stay with probability `stay`, and emit N(0, 1) and N(mean, 1).
 */
latens_hmm *two_normals(double mean, double stay);
latens_hmm *casino(void);

/* One unnamed column of doubles. */
latens_table table_of(const double *values, size_t n_rows, latens_column *column);

/* A draw's observations. */
double *sample_of(const latens_hmm *model, size_t n_rows, uint64_t seed, lt_arena *arena);

/* The values of parameter `index` of a model's first emission. */
const double *parameter_of(const latens_hmm *model, size_t index);

#endif

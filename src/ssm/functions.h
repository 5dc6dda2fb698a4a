/* Models made of the user's functions. */
#ifndef LT_SSM_FUNCTIONS_H
#define LT_SSM_FUNCTIONS_H

#include "numeric/random.h"
#include "ssm/model.h"

/* Where in a run a function is called. */
struct latens_ssm_place {
    lt_stream stream; /* one for each function */
    uint32_t step;
    size_t first;
    const double *log_weights; /* of the block; NULL in a simulation */
};

/* Runs model->functions, whose declarations give every state and every column the same depth. */
extern const lt_dynamics lt_function_dynamics;
size_t lt_function_shared_size(const lt_lang_declarations *declared);

#endif

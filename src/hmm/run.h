/* The chain job that runs a model on its data. */
#ifndef LT_HMM_RUN_H
#define LT_HMM_RUN_H

#include "hmm/data.h"

/* It points into itself, so it cannot be copied.  */
typedef struct lt_hmm_run {
    const latens_hmm *model;
    const lt_hmm_data *data;
    size_t offset; /* the row of the data that is the job's first */
    lt_row_source source;
    lt_chain_job job;
} lt_hmm_run;

void lt_hmm_run_init(lt_hmm_run *run, const latens_hmm *model, const lt_hmm_data *data);

/* All of the above for one call, without reaching the heap for a small model. */
typedef struct lt_hmm_call {
    lt_arena arena;
    lt_hmm_data data;
    lt_hmm_run run;
    char memory[1024];
} lt_hmm_call;

latens_status lt_hmm_call_open(lt_hmm_call *call, const latens_hmm *model,
                               const latens_table *table, latens_error *error) LATENS_MUST_CHECK;
/* Returns `status`. Call it whether or not opening failed. */
latens_status lt_hmm_call_close(lt_hmm_call *call, latens_status status);

#endif

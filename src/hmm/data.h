/* A table bound to a model's columns, and the chain job that runs the model on it. */
#ifndef LT_HMM_DATA_H
#define LT_HMM_DATA_H

#include "chain/chain.h"
#include "data/reader.h"
#include "hmm/model.h"

/* It serves any model of the same shape, while the one that it was opened with lives. */
typedef struct lt_hmm_data {
    const latens_table *table;
    lt_reader *readers; /* one for each of the model's columns */
} lt_hmm_data;

latens_status lt_hmm_data_open(lt_hmm_data *data, const latens_hmm *model,
                               const latens_table *table, lt_arena *arena,
                               latens_error *error) LATENS_MUST_CHECK;

/* Doubles of scratch for lt_hmm_read_part. */
size_t lt_hmm_scratch_size(const latens_hmm *model);

/* Reads and checks a tile of one part's columns into the tile's scratch. Symbols become positions.
 */
latens_status lt_hmm_read_part(const lt_hmm_data *data, const lt_hmm_part *part,
                               const lt_tile_request *tile, lt_dist_rows *rows,
                               latens_error *error) LATENS_MUST_CHECK;

/* It points into itself, so it cannot be copied. The source's `fill` works with a table too. */
typedef struct lt_hmm_run {
    const latens_hmm *model;
    const lt_hmm_data *data;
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

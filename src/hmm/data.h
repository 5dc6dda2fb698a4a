/* A table bound to a model's columns. */
#ifndef LT_HMM_DATA_H
#define LT_HMM_DATA_H

#include "chain/chain.h"
#include "data/reader.h"
#include "hmm/model.h"

/* It serves any model of the same shape, while the one that it was opened with lives. */
typedef struct lt_hmm_data {
    const latens_table *table;
    lt_reader *readers; /* one for each of the model's columns, and then its inputs */
    size_t n_sequences;
    size_t *starts; /* (n_sequences + 1) first rows; NULL for a model that has no use for them */

    /* For fits. */
    const lt_reader *known; /* or NULL */
    const double *centres;  /* by slot; what statistics of given columns are taken about */
    const latens_partitions *partitions; /* or NULL; with them, `table` has no values */
} lt_hmm_data;

static inline size_t lt_hmm_n_readers(const latens_hmm *model)
{
    return model->n_columns + model->n_inputs;
}

latens_status lt_hmm_data_open(lt_hmm_data *data, const latens_hmm *model,
                               const latens_table *table, lt_arena *arena,
                               latens_error *error) LATENS_MUST_CHECK;

latens_status lt_hmm_open_known(lt_hmm_data *data, const latens_hmm *model,
                                const latens_column *known, lt_arena *arena,
                                latens_error *error) LATENS_MUST_CHECK;

/* Binds a table of n_rows that holds the model's inputs alone, in which no cell that is read may be
 * missing. `table` may be NULL for a model without inputs. */
latens_status lt_hmm_inputs_open(lt_hmm_data *data, const latens_hmm *model,
                                 const latens_table *table, size_t n_rows, lt_arena *arena,
                                 latens_error *error) LATENS_MUST_CHECK;

/* Positions as doubles, with NaN where missing. */
latens_status lt_hmm_read_symbols(const lt_reader *reader, size_t first, size_t count,
                                  double *values, latens_error *error) LATENS_MUST_CHECK;

/* Reads rows of a column or input that have already passed a check. */
void lt_hmm_read_checked(const lt_hmm_data *data, size_t column, size_t first, size_t count,
                         double *values);

/* Doubles of scratch for lt_hmm_read_part. */
size_t lt_hmm_read_size(const latens_hmm *model);

/* Reads and checks up to LT_TILE rows of one part's slots into the tile's scratch, whose start
 * it leaves free for lt_dist_share. Symbols become positions. A row that lacks a given value has
 * its own value missing too. */
latens_status lt_hmm_read_part(const latens_hmm *model, const lt_hmm_data *data,
                               const lt_hmm_part *part, const lt_tile_request *tile,
                               lt_dist_rows *rows, latens_error *error) LATENS_MUST_CHECK;

/* The centre for lt_dist_accumulate and its kin. */
static inline const double *lt_hmm_centre(const lt_hmm_data *data, const lt_hmm_part *part)
{
    return part->n_given ? data->centres + part->first_slot + part->n_columns : NULL;
}

#endif

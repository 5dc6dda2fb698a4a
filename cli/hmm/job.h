/* What the commands on hidden Markov models share: a model, and the data that it reads. */
#ifndef CLI_HMM_JOB_H
#define CLI_HMM_JOB_H

#include "common/plot.h"
#include "tables/output.h"

#include <latens/files.h>

extern const cli_command hmm_sample, hmm_loglik, hmm_filter, hmm_smooth, hmm_decode, hmm_forecast,
    hmm_sample_paths, hmm_fit, hmm_posterior, hmm_summary, hmm_residuals, hmm_steps_and_angles;

/* Start from {run}. */
typedef struct hmm_job {
    cli_run *run;
    cli_list columns; /* --column */
    latens_hmm *model;
    const latens_hmm_spec *spec;
    size_t n_states;
    cli_input *input;
    const cli_block *block;
    latens_hmm_online *online; /* for a sequence that spans blocks */
    bool continues;            /* the block's first sequence began in an earlier one */
    lt_arena block_arena;      /* emptied before each block */
    const char *inputs_path;
    const cli_block *inputs; /* all of that file; NULL without one */
} hmm_job;

cli_option hmm_column_option(hmm_job *job);
cli_option hmm_inputs_option(hmm_job *job);

bool hmm_has_symbols(const latens_emission *emission);

latens_status hmm_load(hmm_job *job, const char *path, latens_error *error) LATENS_MUST_CHECK;
/* Opens the data, and selects the columns that the model reads. */
latens_status hmm_open_data(hmm_job *job, const char *path, latens_error *error) LATENS_MUST_CHECK;
/* Both, for the arguments MODEL [DATA], and opens the output. */
latens_status hmm_open(hmm_job *job, latens_error *error) LATENS_MUST_CHECK;
/* Returns `status`. */
latens_status hmm_close(hmm_job *job, latens_status status);

/* Reads and checks --inputs, which a model has if and only if it needs them. */
latens_status hmm_read_inputs(hmm_job *job, latens_error *error) LATENS_MUST_CHECK;
/* The inputs of `steps` rows after each of the block's sequences, matched by --by. Only the
 * table and the kept columns of `future` are set. */
latens_status hmm_future_inputs(hmm_job *job, size_t steps, cli_block *future,
                                latens_error *error) LATENS_MUST_CHECK;

/* The name of each of the model's columns ("y", or "y0", "y1", ... where they have none), and then
 * of its inputs. NULL for lack of memory. */
const char **hmm_column_names(const hmm_job *job);

/* Rows in a block whose answers have `width` numbers a row; everything under --json. */
size_t hmm_block_rows(const hmm_job *job, size_t width);

typedef latens_status (*hmm_block_step)(hmm_job *job, void *context, latens_error *error);

/* Calls `step` with each block in job->block. */
latens_status hmm_each_block(hmm_job *job, cli_extent extent, hmm_block_step step, void *context,
                             latens_error *error) LATENS_MUST_CHECK;

/* Rows of a block: whole sequences, or a part of one that job->online follows. */
typedef struct hmm_part {
    latens_table table;
    size_t first_row, first_sequence;
    bool is_online;
    bool ends; /* whether its last sequence does */
} hmm_part;

typedef latens_status (*hmm_part_step)(hmm_job *job, const hmm_part *part, void *context,
                                       latens_error *error);

/* Calls `step`, whose errors name rows of the part, on each part of the block's new rows. With a
 * `lag`, every sequence is a part for job->online. */
latens_status hmm_each_part(hmm_job *job, size_t lag, hmm_part_step step, void *context,
                            latens_error *error) LATENS_MUST_CHECK;

/* What a picture needs to know of the model. */
latens_timeline_spec hmm_plot_spec(const hmm_job *job);

latens_column hmm_state_column(const hmm_job *job, const char *name, const int32_t *states);
/* `counts` has the layout of the model's transitions. */
latens_status hmm_write_counts(hmm_job *job, const double *counts,
                               latens_error *error) LATENS_MUST_CHECK;

#endif

/* A linear-Gaussian model as matrices. Each block of the text is a map
 *
 *     outputs = offsets + slopes * (history, independent standard normals)
 *
 * whose numbers may depend in any way on parameters, inputs, time and data. `initial` and `step`
 * put out the whole history, already shifted. `observe` puts out the observations, then the history
 * as it is, then the reports; it has one normal for each observation. */
#ifndef LT_LANG_LINEAR_H
#define LT_LANG_LINEAR_H

#include "lang/program.h"

/* Of history, of observations, of reports, and of one block's draws. */
enum { LINEAR_MOST_NUMBERS = 512 };

typedef enum { LINEAR_INITIAL, LINEAR_STEP, LINEAR_OBSERVE, LINEAR_N_BLOCKS } lt_linear_kind;

/* The offsets or the slopes of a block, and what they depend on beside the parameters. */
typedef struct {
    bool reads_moment; /* inputs, data, the time or the row */
    bool reads_dt, reads_data;
    const struct code_phase *code;
} lt_linear_part;

typedef struct {
    size_t n_outputs, n_normals;
    lt_linear_part offsets, slopes;
    size_t n_entries, n_noises;
    const struct linear_entry *entries;
    const struct linear_noise *noises;
} lt_linear_block;

typedef struct {
    const char *obstacle;        /* why the model is not linear-Gaussian; NULL if it is */
    const char *report_obstacle; /* why its reports are not; they are then left out */
    lt_linear_block blocks[LINEAR_N_BLOCKS];
    size_t n_observations, n_reports;
    const size_t *cells; /* each observation's place in lt_lang_moment.data */
    size_t work_size;    /* in doubles */
} lt_linear_model;

/* Owned by the program. */
const lt_linear_model *lt_lang_program_linear(const lt_lang_program *program);

/* One evaluation. Messages are as those of lt_lang_prepare. */
typedef struct {
    const lt_lang_program *program;
    lt_linear_kind kind;
    const lt_lang_moment *moment;
    double *work;
    /* For each observation, whether its line reads a missing cell, so that its numbers hold no
     * meaning. lt_linear_offsets writes it, and lt_linear_slopes reads it. */
    bool *skipped;
} lt_linear_call;

latens_status lt_linear_offsets(const lt_linear_call *call, double *offsets,
                                latens_error *error) LATENS_MUST_CHECK;
/* Writes n_history + n_normals whole columns, `pitch` apart. */
latens_status lt_linear_slopes(const lt_linear_call *call, double *slopes, size_t pitch,
                               latens_error *error) LATENS_MUST_CHECK;

#endif

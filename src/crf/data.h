/* Sequences of rows of named features. Names stay as text, so one set of data serves any model. */
#ifndef LT_CRF_DATA_H
#define LT_CRF_DATA_H

#include "crf/vocabulary.h"

#include <latens/crf.h>

#define LT_NO_LABEL UINT32_MAX

/* An entry is one feature of one row. */
struct latens_crf_data {
    size_t n_sequences, n_rows, n_entries, n_bytes, n_labelled;
    size_t n_ended_rows; /* those whose sequence has ended */

    size_t *lengths;                    /* (n_sequences) */
    size_t *entry_starts, *text_starts; /* (n_rows + 1) */
    uint32_t *row_labels;               /* (n_rows): in `labels`, or LT_NO_LABEL */
    uint32_t *name_lengths;             /* (n_entries) */
    double *values;                     /* (n_entries), or NULL while all are 1 */
    char *text;
    lt_vocabulary labels;

    /* For messages about data from a file. */
    char *file;
    size_t *first_lines; /* (n_sequences) */

    struct {
        size_t lengths, entry_starts, text_starts, row_labels, name_lengths, values, text,
            first_lines;
    } capacity;
};

/* The names of the entries of rows `first` to end - 1. */
lt_words lt_crf_names(const latens_crf_data *data, size_t first, size_t end);

/* That the last row and sequence were ended. */
latens_status lt_crf_check_ended(const latens_crf_data *data,
                                 latens_error *error) LATENS_MUST_CHECK;
latens_status lt_crf_check_labelled(const latens_crf_data *data,
                                    latens_error *error) LATENS_MUST_CHECK;

/* Where a failure names a row, names its file and line instead, or its sequence. Returns `status`.
 */
latens_status lt_crf_locate(const latens_crf_data *data, latens_status status, latens_error *error);

#endif

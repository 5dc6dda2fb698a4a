/* A run's one output: standard output or -o FILE. It opens at its first use, and a file takes the
 * place of an old one only if the command succeeds. */
#ifndef CLI_TABLES_OUTPUT_H
#define CLI_TABLES_OUTPUT_H

#include "formats/json_writer.h"
#include "tables/input.h"

/* Part of a table. Every part has the same columns, and the first writes the header. */
typedef struct cli_rows {
    size_t n_rows;
    const latens_column *columns; /* text shows labels, and .npy their positions */
    size_t n_columns;
    size_t n_keys;  /* leading columns that only say which row it is; .npy leaves them out */
    bool is_matrix; /* .npy has two dimensions even for one column */
    bool is_bed;    /* tabs and no header, as a file named .bed requires */
    /* NULL, or the block whose first n_rows rows these answer one for one. Its ids and kept columns
     * then come first in text, and the rows go out in the file's order. */
    const cli_block *about;
} cli_rows;

/* Whether -o names a file of this kind, such as ".npy". */
bool cli_output_is(const cli_run *run, const char *extension);

/* Call before long work, so that a file that cannot be written fails at once. */
latens_status cli_output_open(cli_run *run, latens_error *error) LATENS_MUST_CHECK;

/* CSV, or by the file's name .tsv or .npy. A missing value is empty. */
latens_status cli_write_rows(cli_run *run, const cli_rows *rows,
                             latens_error *error) LATENS_MUST_CHECK;
latens_status cli_write_text(cli_run *run, const char *chars, size_t length,
                             latens_error *error) LATENS_MUST_CHECK;
/* Writes and frees `text`, which a call that ended with `status` has made. */
latens_status cli_write_and_free(cli_run *run, latens_status status, char *text,
                                 latens_error *error) LATENS_MUST_CHECK;
/* One number on a line, or as {key: number} under --json. */
latens_status cli_write_number(cli_run *run, const char *key, double value,
                               latens_error *error) LATENS_MUST_CHECK;

/* Opens the one object of --json. Add its members; the run ends it and reports any failure. */
latens_status cli_write_json(cli_run *run, lt_json_writer **json,
                             latens_error *error) LATENS_MUST_CHECK;
/* A member with a number, or `width` of them when that is not 0, for each row of `about`, in the
 * file's order. */
void cli_json_rows(lt_json_writer *json, const char *key, const cli_block *about,
                   const double *values, size_t width);
/* If the block has ids or kept columns: the member "index", with an array of text for each. For
 * FASTA: "sequences" and "lengths". */
void cli_json_index(lt_json_writer *json, const cli_block *about);

/* A column of every `step`th value. */
latens_column cli_strided(const char *name, const double *values, size_t step);
/* A column with a row for each of `texts`. A lack of memory sets arena->failed. */
latens_column cli_text_column(lt_arena *arena, const char *name, const char *const *texts,
                              size_t count);
/* The ids of the block's sequences, as a column over positions among them. */
latens_column cli_id_column(const cli_block *block, const void *values, latens_type type);
/* Fills in `width` columns over a row-major matrix, each named `prefix` and one of `names`. A lack
 * of memory sets run->arena.failed, which writing reports. */
void cli_matrix_columns(cli_run *run, const double *values, size_t width, const char *prefix,
                        const char *const *names, latens_column *columns);

/* For the caller of commands. As lt_output_close. */
latens_status cli_output_close(cli_run *run, latens_status status,
                               latens_error *error) LATENS_MUST_CHECK;

/* Where -o has taken a model: completes that file, and turns to standard output, as JSON only
 * under --json. */
latens_status cli_turn_to_report(cli_run *run, latens_error *error) LATENS_MUST_CHECK;
/* Gives a fitted model to -o, or to standard output unless --json takes that for the report. Sets
 * `json` to the report, or NULL for none. */
latens_status cli_write_model(cli_run *run, const char *text, lt_json_writer **json,
                              latens_error *error) LATENS_MUST_CHECK;

#endif

/* Reading DATA (delimited text, .npy or FASTA) as blocks of latens_table:
 *
 *     cli_input_open, then cli_input_select for each column wanted, then
 *     do cli_input_read(...); while (!block->last);
 *
 * An input belongs to its run, which closes it. Errors name the file and the line. */
#ifndef CLI_TABLES_INPUT_H
#define CLI_TABLES_INPUT_H

#include "common/command.h"

#include <latens/table.h>

typedef struct cli_input cli_input;

typedef struct cli_request {
    const char *path;
    const char *by; /* NULL, or the column whose values divide the rows into sequences */
    /* Whether columns pass through to the output: those of --keep, or else the ids and dates that
     * are not selected. */
    bool passes_through;
    bool is_series;        /* its rows are steps in time, so its dates may not run backwards */
    bool checks_own_times; /* so that only the series' ids are watched */
    bool rows_stand_alone; /* each is a query, so one of empty cells is a row too */
    /* What the caller knows, if anything, which tells a header from a title and from data: names
     * of columns, and of symbols. Symbols that are all single letters are a FASTA alphabet. */
    cli_list columns, symbols;
    size_t width; /* the number of columns to be read, if they have no names */
} cli_request;

typedef struct cli_header {
    const char *file; /* for messages */
    size_t n_columns;
    const char *const *names; /* NULL when the file has none */
    /* For each column, whether it seems to identify rows rather than measure them: --by, --keep,
     * dates, and names such as "id" or "year". */
    const bool *is_key;
    const bool *is_date; /* whether the first rows hold dates */
} cli_header;

typedef enum cli_kind {
    CLI_AS_NUMBERS, /* doubles */
    /* int32_t positions in `labels`, which only grow from block to block; -1 is missing. */
    CLI_AS_LABELS,
    /* Doubles: numbers, or dates as days since 1970. The column passes through as written. */
    CLI_AS_TIMES,
} cli_kind;

/* How much to read; {0} is everything. With `by`, everything is read whatever this says. */
typedef struct cli_extent {
    size_t rows;          /* the most new rows in a block */
    bool whole_sequences; /* but go on to the end of a sequence */
    size_t overlap;       /* start with up to this many last rows of the sequence that goes on */
} cli_extent;

/* Text that passes through. Row i is the string at chars + starts[i]. */
typedef struct cli_kept {
    const char *name, *chars;
    const size_t *starts;
} cli_kept;

/* Valid until the next read. The last block may have no rows. */
typedef struct cli_block {
    latens_table table; /* the selected columns in turn; `lengths` is always set */
    bool last;
    bool unfinished;   /* its last sequence is also the first of the next block */
    size_t offset;     /* rows of its first sequence that came before it */
    size_t n_repeated; /* rows of overlap that it starts with */

    const char *id_name;    /* `by`, or "sequence" for FASTA; else NULL, as is `ids` */
    const char *const *ids; /* of each sequence */
    const size_t *starts;   /* (n_sequences + 1): the first row of each */
    bool has_positions;     /* FASTA: a row is known by its position in its sequence */
    /* NULL, or where each of the file's rows went when rows of one id were brought together. */
    const size_t *order;
    const cli_kept *kept;
    size_t n_kept;
    const cli_input *input;
} cli_block;

latens_status cli_input_open(cli_run *run, cli_request request, cli_input **opened,
                             latens_error *error) LATENS_MUST_CHECK;
const cli_header *cli_input_header(const cli_input *input);

/* By the library's rule; without a header, the columns are "0", "1", ... */
latens_status cli_input_find(const cli_input *input, const char *name, size_t *column,
                             latens_error *error) LATENS_MUST_CHECK;

/* Adds a column to the table. The `declared` names of a column of labels, which must outlive the
 * input, are never read as missing values. A .npy file gives numbers of its own type, and FASTA
 * labels, whatever the kind. */
latens_status cli_input_select(cli_input *input, size_t column, cli_kind kind, cli_list declared,
                               latens_error *error) LATENS_MUST_CHECK;

/* Finds a column, and adds it with no declared names. */
latens_status cli_input_select_named(cli_input *input, const char *name, cli_kind kind,
                                     latens_error *error) LATENS_MUST_CHECK;

/* Where no column is named: all but the `taken` ones, less the ids and dates if they are too many.
 */
typedef struct cli_spare {
    const char *reader; /* for the message when they are not as many as `wanted` */
    size_t wanted;
    const size_t *taken;
    size_t n_taken;
} cli_spare;
latens_status cli_input_find_spare(const cli_input *input, cli_spare spare, size_t *columns,
                                   latens_error *error) LATENS_MUST_CHECK;

latens_status cli_input_read(cli_input *input, cli_extent extent, const cli_block **result,
                             latens_error *error) LATENS_MUST_CHECK;

/* Returns `status`, that of a library call on the block's table, having put the file and the line
 * in the place of the error's row. */
latens_status cli_locate(const cli_block *block, latens_status status,
                         latens_error *error) LATENS_MUST_CHECK;

/* Likewise, where a failure with no row is the model's or the options', not the file's. */
static inline latens_status cli_locate_row(const cli_block *block, latens_status status,
                                           latens_error *error)
{
    return error->row == LATENS_NO_ROW ? status : cli_locate(block, status, error);
}

/* Refuses a missing value in some columns of numbers, which need one for each row. */
latens_status cli_refuse_gaps(const cli_block *block, size_t first, size_t count,
                              latens_error *error) LATENS_MUST_CHECK;

/* The block's row for one of the file's. Without a block, they are the same. */
static inline size_t cli_row_at(const cli_block *block, size_t file_row)
{
    return block && block->order ? block->order[file_row] : file_row;
}
/* The way back, which takes a search. */
size_t cli_file_row(const cli_block *block, size_t row);

/* The sequence that holds a row. */
size_t cli_sequence_of(const cli_block *block, size_t row);

/* For the caller of commands. */
void cli_close_inputs(cli_run *run);

#endif

/* Inside an input: the rows in hand, and the formats that add to them. */
#ifndef CLI_TABLES_SOURCE_H
#define CLI_TABLES_SOURCE_H

#include "base/text.h"
#include "data/columns.h"
#include "data/order.h"
#include "formats/file.h"
#include "tables/input.h"
#include "tables/labels.h"

typedef enum cli_use {
    CLI_USE_NUMBERS = CLI_AS_NUMBERS,
    CLI_USE_LABELS = CLI_AS_LABELS,
    CLI_USE_TIMES = CLI_AS_TIMES,
    CLI_USE_IDS,  /* labels, none of which is missing */
    CLI_USE_TEXT, /* size_t positions in `chars` */
    /* Doubles that only series.c reads. */
    CLI_USE_ORDER,  /* times, read in one `way`; NaN for what is none */
    CLI_USE_HASHES, /* of the text; NaN if there is none */
} cli_use;

/* One use of one of the file's columns, and its values in the rows in hand. */
typedef struct cli_store {
    size_t column;
    cli_use use;
    cli_list declared;
    latens_type type;
    void *values;
    size_t capacity;
    cli_labels labels;
    lt_text chars;
    size_t way;
    lt_last_day last_day;
    /* What series.c has seen of its hashes. */
    double first_id;
    bool has_id, id_recurs, id_changes;
} cli_store;

/* From `row` on, each row is one line. Rows count from the file's first. */
typedef struct cli_line_mark {
    size_t row, line;
} cli_line_mark;

typedef struct cli_sequence {
    size_t row;  /* its first, from the file's first */
    size_t name; /* a position in the input's `names` */
} cli_sequence;

/* What series.c has seen of the rows so far. */
typedef struct cli_series_watch {
    /* A column of dates, or else one of years and one of weeks or the like. */
    struct cli_watched_times {
        size_t column;
        latens_order order;
    } times[2];
} cli_series_watch;

typedef struct cli_format {
    /* Sets the header's n_columns and names, and `state`. */
    latens_status (*open)(cli_input *input, latens_error *error);
    /* Adds some rows to every store, or sets `ended`, or both. */
    latens_status (*read)(cli_input *input, latens_error *error);
    void (*close)(cli_input *input);
} cli_format;

extern const cli_format cli_text_format, cli_npy_format, cli_fasta_format;

struct cli_input {
    cli_run *run;
    cli_input *older;
    cli_request request;
    lt_input file;
    const cli_format *format;
    void *state;
    cli_header header;
    lt_column_index by_name, known_columns, known_symbols; /* the header's, and the request's */
    /* For each column, as its first rows show; 0 if it holds no dates. NULL but for text. */
    lt_date_ways *date_ways;
    size_t stacked_ids; /* of text: as cli_find_stacked_ids */
    size_t by_column;

    /* The selected columns, then from the first read on those that pass through, those that are
     * watched, and the ids. */
    cli_store *stores;
    size_t n_stores, stores_capacity, n_selected;
    size_t first_row, n_rows; /* in hand */
    bool started, ended;
    cli_line_mark *lines;
    size_t n_lines, lines_capacity;
    cli_sequence *sequences;
    size_t n_sequences, sequences_capacity;
    lt_text names;

    cli_series_watch watch;
    cli_block block;
    lt_arena block_arena;
    size_t block_row;               /* the block's first, from the file's first */
    size_t next_row, next_sequence; /* where the next block's new rows start */
};

/* Makes room for n_rows values. */
bool cli_store_reserve(cli_store *store, size_t n_rows) LATENS_MUST_CHECK;
void cli_store_free(cli_store *store);

/* Starts a sequence at the next row. */
bool cli_add_sequence(cli_input *input, const char *name, size_t length) LATENS_MUST_CHECK;

latens_status cli_add_store(cli_input *input, size_t column, cli_use use, cli_list declared,
                            latens_error *error) LATENS_MUST_CHECK;
/* Adds the stores of what passes through, of what is watched, and of the ids. */
latens_status cli_add_unselected(cli_input *input, latens_error *error) LATENS_MUST_CHECK;

/* Adds the stores that show whether the rows are a series, and checks the block's new rows. */
latens_status cli_watch_series(cli_input *input, latens_error *error) LATENS_MUST_CHECK;
latens_status cli_check_series(cli_input *input, latens_error *error) LATENS_MUST_CHECK;

/* Its name or else its number, valid as long as the block; "" when memory runs out. */
const char *cli_column_name(cli_input *input, size_t column);

/* Once all rows are in hand, makes a sequence of each id's rows. Sets block.order if any moved. */
latens_status cli_group_rows(cli_input *input, latens_error *error) LATENS_MUST_CHECK;

#endif

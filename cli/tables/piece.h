/* Parsing a stretch of delimited text on its own, so that threads can share a file. */
#ifndef CLI_TABLES_PIECE_H
#define CLI_TABLES_PIECE_H

#include "tables/layout.h"

/* What a row with nothing in it is. */
typedef enum cli_emptiness { CLI_NO_ROW, CLI_MISSING_ROW, CLI_DOUBTFUL_ROW } cli_emptiness;

typedef struct cli_row_rules {
    const cli_input *input;
    cli_layout layout;
    cli_emptiness empty_line, empty_cells; /* without and with separators */
    size_t key;                            /* a column of ids or dates, or SIZE_MAX */
    bool checks_first, checks_key; /* whether "Total" in that column would caption a total */
    const char *last_name; /* the header's, if a second header could pass for data; or NULL */
} cli_row_rules;

/* Sets those last three, given the key. */
void cli_watch_asides(cli_row_rules *rules);
/* Refuses a total or a second header. `above` starts the row before. */
latens_status cli_refuse_aside(const cli_row_rules *rules, const cli_field *fields, cli_field above,
                               latens_error *error) LATENS_MUST_CHECK;
/* Whether a last row that starts with `label`, unlike the row above, is a total or a note. */
bool cli_may_be_footer(const cli_row_rules *rules, cli_field label, size_t reach);

/* Rows and lines count from 0 at the piece's start, and labels are numbered within it. */
typedef struct cli_piece {
    const char *start, *stop; /* it takes the rows that start between these */
    cli_scanner scanner;
    cli_store *stores;
    cli_field *fields;
    lt_text scratch;
    size_t n_rows;
    cli_line_mark *lines;
    size_t n_lines, lines_capacity;
    size_t doubtful_line; /* the first CLI_DOUBTFUL_ROW, or SIZE_MAX; no row is read after it */
    bool row_follows_doubt, in_quotes;
    size_t footer_line; /* that of the last row if it seems a total or a note, or SIZE_MAX */
    latens_status status;
    latens_error error; /* at scanner.line, and without the place */
} cli_piece;

/* Leaves the scanner after the rows, or at the start of one that is at fault or `in_quotes`. */
void cli_parse_piece(const cli_row_rules *rules, cli_piece *piece);

#endif

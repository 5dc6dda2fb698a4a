/* The first rows of delimited text, from which its layout is worked out. */
#ifndef CLI_TABLES_SAMPLE_H
#define CLI_TABLES_SAMPLE_H

#include "tables/cells.h"
#include "tables/source.h"

/* A row that is not empty. */
typedef struct cli_record {
    const cli_field *fields;
    size_t n_fields;
    size_t reach; /* fields up to the last that is not empty */
    size_t line;
    cli_scanner after;
    bool is_comment; /* starts with #, which its first field is without */
} cli_record;

typedef struct cli_sample {
    const cli_input *input;
    char separator;
    cli_record *records;
    size_t count;
    size_t width;   /* the usual n_fields */
    size_t n_usual; /* records that have it */
    size_t reach;   /* the largest of theirs */
} cli_sample;

/* Samples the text at the input's window, which starts at `line`, with the separator that suits it
 * unless one is given. */
latens_status cli_take_sample(const cli_input *input, size_t line, char separator, lt_arena *arena,
                              cli_sample *sample, latens_error *error) LATENS_MUST_CHECK;

/* Whether the field is a number or a date, however written. */
bool cli_is_quantity(const cli_sample *sample, cli_field field);
/* Whether it is one of `names`, in any letter case. */
bool cli_is_among(cli_field field, const lt_column_index *names);

/* Whether that record is a header as R's write.table has it: quoted names, above rows that each
 * start with one more field, a quoted name of their own. */
bool cli_lacks_first_name(const cli_sample *sample, size_t header);

/* Where the table starts: at a header, or at its first row of data. */
typedef struct cli_start {
    size_t record;
    bool is_header;
    bool is_guess; /* the header of a lone column, which nothing that the caller knows confirms */
    bool is_above_text; /* the table holds no numbers or dates */
} cli_start;

latens_status cli_find_start(const cli_sample *sample, lt_arena *arena, cli_start *start,
                             latens_error *error) LATENS_MUST_CHECK;

/* Refuses a start that may well be something else. */
latens_status cli_weigh_start(const cli_sample *sample, cli_start start,
                              latens_error *error) LATENS_MUST_CHECK;

/* Sets the decimal mark of each column of `data`, which has no header. `shown` is room for a number
 * a column. */
void cli_find_marks(const cli_sample *data, cli_mark *marks, unsigned *shown);

/* A column of `data` that tells series apart, whatever its name: one that goes through the same
 * names at each date or week, or the chromosomes of a bedGraph. SIZE_MAX for none. */
size_t cli_find_stacked_ids(const cli_sample *data);

/* How many records, from `first` on, have this text in the column. */
size_t cli_count_in_column(const cli_sample *sample, size_t first, size_t column, cli_field field);

#endif

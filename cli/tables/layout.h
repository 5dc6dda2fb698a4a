/* How a file of delimited text is written, from the options and its first rows. */
#ifndef CLI_TABLES_LAYOUT_H
#define CLI_TABLES_LAYOUT_H

#include "tables/cells.h"
#include "tables/source.h"

typedef struct cli_layout {
    char separator;
    size_t line;      /* of the first row of data */
    cli_mark *marks;  /* of each column */
    bool is_numbered; /* the first of several columns starts with numbers or dates, in every row */
    bool name_is_guess; /* a lone column of text, whose name may be its first value */
} cli_layout;

/* Sets the input's header and date_ways, and moves its window to the first row of data. */
latens_status cli_read_layout(cli_input *input, cli_layout *layout,
                              latens_error *error) LATENS_MUST_CHECK;

#endif

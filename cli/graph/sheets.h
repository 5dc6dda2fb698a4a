/* The tables of nodes and of edges that describe graphs with features. */
#ifndef CLI_GRAPH_SHEETS_H
#define CLI_GRAPH_SHEETS_H

#include "graph/learning.h"

/* Its block has the leading columns, any kind, the features, and last any ids. */
typedef struct graph_sheet {
    const char *leading[2]; /* the label, or the two ends */
    size_t n_leading;
    latens_loglinear_part *form; /* with names, the features to read; else it gets all the rest */

    const cli_block *block;
    latens_example_part all;
    const char **ids; /* of the nodes; NULL if they have none */
} graph_sheet;

typedef struct graph_sheets {
    graph_sheet nodes, edges;
    cli_list ignore;
    latens_example *examples; /* one for each value of --by */
    size_t n_examples;
} graph_sheets;

cli_option graph_ignore_option(graph_sheets *sheets);

/* `paths` are those of the nodes and of the edges. Set their `form`, and the nodes' label. */
latens_status graph_read_sheets(cli_run *run, const char *const *paths, graph_sheets *sheets,
                                latens_error *error) LATENS_MUST_CHECK;

#endif

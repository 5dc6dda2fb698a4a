/* A Bayes net as BIF, XMLBIF and Hugin declare one. A reader adds every variable, ends the list,
 * then adds the tables. Failures go to the scanner, after which each call does nothing. */
#ifndef LT_FORMATS_GRAPH_NETWORK_H
#define LT_FORMATS_GRAPH_NETWORK_H

#include "formats/graph/scanner.h"
#include "graph/draft.h"

/* Some text of the file, and where it stands. */
typedef struct lt_mention {
    const char *text, *at;
} lt_mention;

typedef struct lt_mentions {
    lt_mention *items;
    size_t count, capacity;
} lt_mentions;

typedef struct lt_declaration {
    lt_mention name;
    lt_names states;
    bool has_table;
} lt_declaration;

typedef struct lt_net_file {
    lt_scanner scanner;
    lt_declaration *variables;
    size_t capacity, all_states;
    lt_names index;
    latens_graph_spec spec;
    lt_draft draft;
    lt_arena arena;

    lt_mentions names; /* gathered for the next variable's states, or the next table's scope */
    /* The table being read: its parents, then its child, which changes fastest. */
    uint32_t scope[LATENS_GRAPH_MAX_SCOPE];
    size_t arity, n_rows, row_length;
    double *table;
} lt_net_file;

/* Appends a lasting copy of `text`. */
void lt_net_file_mention(lt_net_file *network, lt_mentions *list, const char *text, const char *at);

/* Scans a name, and gives a lasting copy. `what` is as in lt_take_name. */
lt_mention lt_net_file_take_name(lt_net_file *network, const char *what);

/* Takes `names` as the states. When they are all empty, the states are numbered. */
void lt_net_file_add_variable(lt_net_file *network, lt_mention name);
void lt_net_file_end_variables(lt_net_file *network);

/* Takes `names` as the child and then its parents, and makes room for the table. Unless the file
 * may leave entries `implied`, it must be long enough to hold them. Returns whether all is well. */
bool lt_net_file_start_table(lt_net_file *network, const char *at, bool implied);
const char *lt_net_file_child(const lt_net_file *network);
/* Reads the whole table, whose numbers may be parted by `separators`, up to `end`. */
void lt_net_file_read_table(lt_net_file *network, const char *separators, char end,
                            bool child_slowest);
/* Divides rows by their sums, which must be near 1 unless the rows are `weights`. */
void lt_net_file_normalize(lt_net_file *network, size_t first, size_t count, bool weights,
                           const char *at);

/* Makes the model if nothing has failed, and frees the network. */
latens_status lt_net_file_finish(lt_net_file *network, latens_graph **graph) LATENS_MUST_CHECK;

#endif

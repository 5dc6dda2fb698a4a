/* A table's cells as states of the variables that its columns observe. */
#ifndef LT_GRAPH_EVIDENCE_H
#define LT_GRAPH_EVIDENCE_H

#include "data/reader.h"
#include "graph/model.h"

typedef struct lt_evidence_reader {
    lt_reader *columns;
    size_t n_columns;
} lt_evidence_reader;

/* Column i of `table` observes the i-th of `variables`. */
latens_status lt_evidence_open(lt_evidence_reader *reader, const latens_graph *graph,
                               latens_graph_list variables, const latens_table *table,
                               lt_arena *arena, latens_error *error) LATENS_MUST_CHECK;

/* `cells` is (count, columns), with LATENS_GRAPH_FREE for a missing one. */
latens_status lt_evidence_read(const lt_evidence_reader *reader, size_t first, size_t count,
                               int32_t *cells, latens_error *error) LATENS_MUST_CHECK;

#endif

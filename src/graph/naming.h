/* The names of variables and states. */
#ifndef LT_GRAPH_NAMING_H
#define LT_GRAPH_NAMING_H

#include "graph/model.h"

/* Copies and indexes the names of a model that is being made. */
latens_status lt_graph_take_names(latens_graph *graph, const latens_graph_spec *spec,
                                  latens_error *error) LATENS_MUST_CHECK;

/* That a name is text that every format can hold: UTF-8, not empty, and with no control character
 * but tabs and line ends. */
latens_status lt_graph_check_name(const char *name, latens_error *error) LATENS_MUST_CHECK;

/* As latens_graph_find_variable and latens_graph_find_state, with SIZE_MAX for no match. */
size_t lt_graph_variable_called(const latens_graph *graph, const char *name);
size_t lt_graph_state_called(const latens_graph *graph, size_t variable, const char *text,
                             bool codes);

#endif

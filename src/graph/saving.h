/* What ties a checkpoint to a graph and to what is asked of it. */
#ifndef LT_GRAPH_SAVING_H
#define LT_GRAPH_SAVING_H

#include "graph/method.h"
#include "run/checkpoint.h"

#include <latens/graph_fit.h>

void lt_graph_mark(lt_fingerprint *print, const latens_graph *graph);
void lt_graph_mark_list(lt_fingerprint *print, const char *what, latens_graph_list list);
void lt_graph_mark_fit_options(lt_fingerprint *print, const latens_graph_fit_options *options);

/* lt_graph_answer for a public call, which a checkpoint saves or says that it does not. */
latens_status lt_graph_answer_call(const lt_graph_method *method, lt_graph_verb verb,
                                   lt_graph_request *request, latens_graph_outcome *outcome,
                                   latens_error *error) LATENS_MUST_CHECK;

#endif

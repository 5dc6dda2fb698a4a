/* The decoding methods that are asked for by name. */
#ifndef LT_GRAPH_DECODE_METHODS_H
#define LT_GRAPH_DECODE_METHODS_H

#include "graph/decode/incumbent.h"
#include "graph/method.h"

extern const lt_graph_method lt_cut_method, lt_expansion_method, lt_swap_method, lt_trws_method,
    lt_icm_method, lt_local_method, lt_best_decoding_method;

/* Whatever suits the model, until the incumbent is proved or the request's time is up. */
latens_status lt_decode_best(const lt_graph_request *request, lt_incumbent *best, lt_effort *effort,
                             latens_error *error) LATENS_MUST_CHECK;

#endif

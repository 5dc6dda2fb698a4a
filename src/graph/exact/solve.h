/* Answers from one part's program, slice by slice. */
#ifndef LT_GRAPH_EXACT_SOLVE_H
#define LT_GRAPH_EXACT_SOLVE_H

#include "graph/exact/exact.h"
#include "graph/exact/executor.h"
#include "numeric/random.h"

/* Where marginals go: a reading's at probs + start[its source], in the shape of the whole variable
 * or table. They start as zeros. */
typedef struct lt_beliefs {
    double *probs;
    const size_t *start;
} lt_beliefs;

/* Where chosen states go: row `draw` of [n_draws][the model's variables], counting live states
 * only. Decoding has one draw and no stream. */
typedef struct lt_choices {
    int32_t *states;
    size_t n_draws;
    lt_stream stream;
    size_t first; /* the number of row 0 among the stream's draws */
} lt_choices;

typedef struct lt_answers {
    lt_beliefs beliefs;
    lt_choices choices;
} lt_answers;

/* Gives log Z, or for decoding the best log weight. If it is -inf the answers mean nothing. */
latens_status lt_solve(const lt_program *program, const lt_exact_query *query, lt_answers answers,
                       double *log_weight, latens_error *error);

/* The downward pass of decoding or sampling, for `count` draws: those listed in `draws`, or
 * without a list, the first. */
typedef struct lt_graph_draws {
    const size_t *draws;
    size_t count;
} lt_graph_draws;

latens_status lt_trace(lt_executor *executor, lt_choices choices, lt_graph_draws draws,
                       latens_error *error);

/* Completes draws that hold the model's own states for all but the barren variables. */
latens_status lt_draw_barren(const lt_network *network, lt_choices choices, latens_error *error);

/* The first of the ascending `totals` that passes the share `uniform` of the last. */
static inline size_t lt_pick_term(const double *totals, size_t count, double uniform)
{
    /* Rounding must not carry the point to the end, past the last term that has any weight. */
    double last = totals[count - 1], point = uniform * last < last ? uniform * last : 0;
    size_t first = 0;
    for (; count > 1; count -= count / 2)
        first += totals[first + count / 2 - 1] <= point ? count / 2 : 0;
    return first;
}

#endif

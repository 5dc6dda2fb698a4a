/* A model under evidence, simplified for one question. Tables are views into the model's own, so
 * nothing is copied: fixing a variable moves a view's start, and ruling out a state shortens the
 * variable's list of live states. */
#ifndef LT_GRAPH_EXACT_NETWORK_H
#define LT_GRAPH_EXACT_NETWORK_H

#include "base/memory.h"
#include "graph/exact/exact.h"

typedef enum lt_question {
    LT_ASK_LOG_Z,
    LT_ASK_MARGINALS,
    LT_ASK_FACTOR_MARGINALS,
    LT_ASK_JOINT,
    LT_ASK_DECODE,
    LT_ASK_SAMPLE,
    LT_ASK_ROW_MARGINALS,
} lt_question;

typedef struct lt_goal {
    lt_question question;
    latens_graph_list targets;
    const bool *ruled_out; /* for each state of the model, or NULL */
    size_t first_draw, n_draws;
    bool is_trial; /* a decoding that bounds have set, and that gets no more of them */
    uint64_t seed;
    /* Rows of evidence on these columns are taken n_lanes at a time; 0 for no rows. */
    latens_graph_list columns;
    uint32_t n_lanes;
    double repeats; /* how often the plan will run, which raises the effort of the search */
} lt_goal;

/* Sets of flags on a variable. */
enum { LT_TARGET = 1, LT_COLUMN = 2 };

typedef struct lt_table_axis {
    uint32_t variable;
    size_t stride;
} lt_table_axis;

/* The entry for states x is values[start + sum of x[variable] * stride]. */
typedef struct lt_view {
    const double *values; /* NULL for a table of ones */
    size_t start;
    lt_table_axis *axes; /* the free variables, slowest first; none once the table is a constant */
    uint32_t arity;
    bool read; /* its marginal is asked for */
} lt_view;

/* A barren table as it was when dropped, and the variable that went with it. */
typedef struct lt_barren {
    lt_view table;
    lt_table_axis axis;
    uint32_t n_live;
} lt_barren;

typedef struct lt_network {
    const latens_graph *graph;
    lt_question question;

    /* The model's variables, then with rows of evidence the row, which is never summed out. */
    size_t n_variables;
    bool has_rows;
    uint8_t *flags;
    uint32_t *n_live; /* 1 for a variable that takes no further part */
    uint32_t *live;   /* at state_start: the states that are left, ascending */

    /* The model's factors, then tables of ones: for LT_ASK_JOINT one over the targets, with rows an
     * indicator over (variable, row) for each variable that is observed or read, and one for any
     * variable that would otherwise be in no table. */
    size_t n_tables;
    lt_view *tables;

    lt_barren *barren; /* in the order of dropping; kept only for LT_ASK_SAMPLE */
    size_t n_barren;

    double log_constant; /* -inf if simplification alone shows the evidence to be impossible */
} lt_network;

latens_status lt_network_build(const lt_exact_query *query, const lt_goal *goal, lt_arena *arena,
                               lt_network *network, latens_error *error);

static inline uint32_t *lt_live_states(const lt_network *network, uint32_t variable)
{
    return network->live + network->graph->state_start[variable];
}

/* How many entries the axes' live states span. */
size_t lt_axes_size(const lt_network *network, const lt_table_axis *axes, size_t arity);

/* The position of each of those entries, with the last axis fastest. */
void lt_axes_offsets(const lt_network *network, const lt_table_axis *axes, size_t arity,
                     size_t start, size_t *offsets);

/* Copies those entries from `values`, in the same order. */
void lt_axes_gather(const lt_network *network, const lt_table_axis *axes, size_t arity,
                    const double *values, double *entries);

/* How many of the last axes span one run of neighbouring entries, and the length of that. */
size_t lt_axes_run(const lt_network *network, const lt_table_axis *axes, size_t arity,
                   size_t *length);

/* Fixes observed variables, rules out states that some table gives no weight (arc consistency),
 * takes variables out of tables that do not depend on them, and drops barren tables. */
latens_status lt_network_simplify(lt_network *network, latens_error *error);

#endif

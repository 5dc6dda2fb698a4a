/* Discrete graphical models: Markov networks with factors of any order, and Bayes nets.
 *
 *     weight(x) = exp(log_constant) * prod_f table_f(x[scope_f]),    Z = sum_x weight(x)
 *
 * n is the number of variables. Variables and states are given by position; evidence is an array of
 * n positions, with LATENS_GRAPH_FREE for a variable that is not observed. */
#ifndef LATENS_GRAPH_H
#define LATENS_GRAPH_H

#include <latens/table.h>

#define LATENS_GRAPH_FREE (-1)

/* A model past one of these is refused with LATENS_LIMIT. */
enum {
    LATENS_GRAPH_MAX_STATES = 1 << 20,     /* of one variable */
    LATENS_GRAPH_MAX_ALL_STATES = 1 << 30, /* of all variables together */
    LATENS_GRAPH_MAX_SCOPE = 64,           /* variables of one factor */
    LATENS_GRAPH_MAX_TABLE = 1 << 28,      /* entries of one table */
};

/* ---- Models ---- */

typedef struct latens_graph_spec {
    size_t n_variables;
    const uint32_t *n_states; /* (n) */
    /* Names are UTF-8. Where `variables`, `states` or an entry of `states` is NULL, the names are
     * "0", "1", ... */
    const char *const *variables;
    const char *const *const *states;

    /* Factor f is over scopes[scope_start[f]] up to scopes[scope_start[f + 1]], in any order, and
     * the last of them changes fastest in its table. An empty scope joins the constant. */
    size_t n_factors;
    const size_t *scope_start; /* (n_factors + 1) */
    const uint32_t *scopes;
    /* (n_factors): where each table begins in `values`. Factors may share a table. NULL when the
     * tables lie end to end. */
    const size_t *table_start;
    const double *values;
    size_t n_values;
    bool logs; /* the values are natural logs */
    double log_constant;

    /* A Bayes net: each variable is last in the scope of one factor, which is its distribution
     * given the others, and there is no cycle. Rows must add up to 1 within 0.002; `normalize`
     * then divides them by their sums. In the model, factor v is that of variable v. */
    bool directed, normalize;
} latens_graph_spec;

/* Read-only once made, and so safe to share between threads. */
typedef struct latens_graph latens_graph;

LATENS_CALL latens_graph_create(const latens_graph_spec *spec, latens_graph **graph,
                                latens_error *error);
LATENS_API void latens_graph_destroy(latens_graph *graph);

/* Unnamed variables of K states each. The factors are the nodes in order, then the edges. */
typedef struct latens_graph_potentials {
    size_t n_states;
    const double *nodes;  /* (n, K) */
    const double *tables; /* (edges, K, K), or one (K, K) when `shared` */
    bool shared, logs;
} latens_graph_potentials;

/* `edges` is (n_edges, 2); a table's rows belong to the first of the two. */
LATENS_CALL latens_graph_pairwise(size_t n_variables, const int64_t *edges, size_t n_edges,
                                  const latens_graph_potentials *potentials, latens_graph **graph,
                                  latens_error *error);
/* Variables are numbered row by row. Each in turn has an edge to its right, then one downwards. */
LATENS_CALL latens_graph_grid(size_t height, size_t width,
                              const latens_graph_potentials *potentials, latens_graph **graph,
                              latens_error *error);

/* A view of the model, valid while it lives, from which latens_graph_create makes an equal one.
 * `table_start` is filled in. For names, prefer the two calls below, which never return NULL. */
LATENS_API latens_graph_spec latens_graph_describe(const latens_graph *graph);
/* The same without scope_start, scopes and table_start, which a grid has to list first. */
LATENS_API latens_graph_spec latens_graph_outline(const latens_graph *graph);
LATENS_API const char *const *latens_graph_variables(const latens_graph *graph);
LATENS_API const char *const *latens_graph_states(const latens_graph *graph, size_t variable);

LATENS_CALL latens_graph_find_variable(const latens_graph *graph, const char *name,
                                       uint32_t *variable, latens_error *error);
/* Finds the state that `text` spells, as a latens_table does: "3.0" finds "3", and with `codes` an
 * integer is a position. "true" and "false" match in any case, or else as 1 and 0. */
LATENS_CALL latens_graph_find_state(const latens_graph *graph, size_t variable, const char *text,
                                    bool codes, int32_t *state, latens_error *error);

/* Some variables, none twice. With `variables` NULL it is all of them, in declared order. */
typedef struct latens_graph_list {
    const uint32_t *variables;
    size_t count;
} latens_graph_list;

/* ---- Models made from models. Each result stands alone. ---- */

/* The model over the variables that `given` leaves free, with their names and order. Whatever
 * touches one free variable only is folded into one factor of that variable, and whatever touches
 * none into log_constant, so its Z is that of `graph` given the evidence. A folded factor that
 * would leave the range of a double is rescaled, or else the result holds logs. */
LATENS_CALL latens_graph_condition(const latens_graph *graph, const int32_t *given,
                                   latens_graph **rest, latens_error *error);

/* Soft evidence: appends a factor for each listed variable. `likelihoods` holds their weights, one
 * for each state, end to end; they are never logs. */
LATENS_CALL latens_graph_weigh(const latens_graph *graph, latens_graph_list variables,
                               const double *likelihoods, latens_graph **weighed,
                               latens_error *error);

/* do(): the Bayes net in which each variable that `set` fixes has no parents and is certain. */
LATENS_CALL latens_graph_intervene(const latens_graph *graph, const int32_t *set,
                                   latens_graph **changed, latens_error *error);

/* ---- Queries ---- */

#define LATENS_GRAPH_NO_SEED UINT64_MAX

/* How far the approximate methods go. Start from latens_graph_default_options. */
typedef struct latens_graph_options {
    size_t max_iter; /* sweeps over the model; 0 for the method's own number */
    double tol;      /* converged once a sweep changes less than this; with 0, all sweeps run */
    double damping;  /* the share of its old value that a message keeps, from 0 to below 1 */
    double seconds;  /* stop with what there is after about this long; in a batch, for each row */
    uint64_t seed;   /* without one, a sampler picks one and reports it */
} latens_graph_options;

LATENS_API latens_graph_options latens_graph_default_options(void);

/* Evidence of probability zero is LATENS_IMPOSSIBLE, except in latens_graph_log_z and in batches.
 * A job past the limits is LATENS_LIMIT before any of it runs. A NULL query is {0}, and `outcome`
 * may be NULL. */
typedef struct latens_graph_query {
    const int32_t *given; /* (n), or NULL for no evidence */
    const char *method;   /* NULL for "exact"; the docs describe the approximate ones */
    /* Bytes of working tables; 0 for 6 GiB. Past it, the work is done in slices, one for each
     * assignment of a few variables. */
    double memory;
    double max_operations;               /* multiply-adds; 0 for 1e13 */
    const latens_graph_options *options; /* NULL for the defaults */
} latens_graph_query;

/* What comes with every answer. */
typedef struct latens_graph_outcome {
    double log_value;    /* log Z given the evidence; from decode, the log weight of its states */
    double lower, upper; /* bounds on the true log Z, or on the best log weight */
    const char *method;  /* that ran; static text */
    bool exact;
    bool converged;      /* exact, or the method settled before it ran out of sweeps or time */
    size_t iterations;   /* sweeps */
    const char *warning; /* NULL, or a reason to doubt the answer; static text */

    /* From a sampler, and else LATENS_GRAPH_NO_SEED and NaN: the worst R-hat and effective sample
     * size, and the largest standard error of a probability. */
    uint64_t seed;
    double rhat, ess, standard_error;
} latens_graph_outcome;

typedef struct latens_graph_cost {
    size_t variables, factors, components; /* that are left after simplification */
    size_t width;                          /* variables in the widest contraction, less one */
    double operations, bytes;
    double slices; /* that keep it within `memory`, or make it quicker; 1 when it runs whole */
    bool feasible; /* within both limits */
    bool at_least; /* so far out of reach that counting stopped: the figures are lower bounds */
} latens_graph_cost;

/* What all the marginals would cost. Allocates no tables. */
LATENS_CALL latens_graph_plan(const latens_graph *graph, const latens_graph_query *query,
                              latens_graph_cost *cost, latens_error *error);
/* Up to `most` more variables, best first, whose fixing makes the model cheap. costs[i] is the cost
 * with the first i + 1 of them fixed, whatever their states. */
LATENS_CALL latens_graph_suggest(const latens_graph *graph, const latens_graph_query *query,
                                 size_t most, uint32_t *variables, latens_graph_cost *costs,
                                 size_t *count, latens_error *error);

/* The log of the total weight that agrees with the evidence: for a Bayes net, its probability. */
LATENS_CALL latens_graph_log_z(const latens_graph *graph, const latens_graph_query *query,
                               latens_graph_outcome *outcome, latens_error *error);
/* The targets' marginals, end to end. An observed variable is one-hot. */
LATENS_CALL latens_graph_marginals(const latens_graph *graph, const latens_graph_query *query,
                                   latens_graph_list targets, double *probs,
                                   latens_graph_outcome *outcome, latens_error *error);
/* The entries of all the factors' tables, counting a shared one each time. */
LATENS_API size_t latens_graph_factor_entries(const latens_graph *graph);
/* The marginal of each factor's scope, shaped like its table, end to end. */
LATENS_CALL latens_graph_factor_marginals(const latens_graph *graph,
                                          const latens_graph_query *query, double *probs,
                                          latens_graph_outcome *outcome, latens_error *error);
/* The entries of the targets' joint, or LATENS_LIMIT past the limits of a table. */
LATENS_CALL latens_graph_joint_size(const latens_graph *graph, latens_graph_list targets,
                                    size_t *size, latens_error *error);
/* The joint distribution of the targets; the last changes fastest. */
LATENS_CALL latens_graph_joint(const latens_graph *graph, const latens_graph_query *query,
                               latens_graph_list targets, double *probs,
                               latens_graph_outcome *outcome, latens_error *error);
/* The jointly most probable states of the targets, with the other variables summed out (marginal
 * MAP, unless all are targets). */
LATENS_CALL latens_graph_decode(const latens_graph *graph, const latens_graph_query *query,
                                latens_graph_list targets, int32_t *states,
                                latens_graph_outcome *outcome, latens_error *error);
/* Independent exact draws; `states` is (n_draws, n). The outcome has no value (NaN). */
LATENS_CALL latens_graph_sample(const latens_graph *graph, const latens_graph_query *query,
                                size_t n_draws, uint64_t seed, int32_t *states,
                                latens_graph_outcome *outcome, latens_error *error);
/* The same, after skipping the seed's first `first_draw`, so that many can be made in blocks. */
LATENS_CALL latens_graph_sample_from(const latens_graph *graph, const latens_graph_query *query,
                                     size_t first_draw, size_t n_draws, uint64_t seed,
                                     int32_t *states, latens_graph_outcome *outcome,
                                     latens_error *error);

/* ---- Batches: one query for each row of a table ---- */

typedef struct latens_graph_header {
    const char *const *columns; /* NULL when they have no names: then one for each variable */
    size_t n_columns;
    latens_graph_list targets; /* the column of a listed target is never evidence */
    /* Columns that must exist and are not taken for misspellings. One in `keep` is still evidence
     * if it names a variable; one in `ignore` is not. */
    const char *const *keep, *const *ignore;
    size_t n_keep, n_ignore;
} latens_graph_header;

/* variables[i] becomes the variable that column i observes, or LATENS_GRAPH_FREE. Names match
 * exactly, or else ignoring case. Refuses a column that nearly names a variable, and a header that
 * names none. */
LATENS_CALL latens_graph_match_columns(const latens_graph *graph, const latens_graph_header *header,
                                       int32_t *variables, latens_error *error);

typedef struct latens_graph_batch latens_graph_batch;

/* `columns` are the variables that rows may observe; query->given holds for every row. `targets`
 * may be empty, for log Z alone. `expected_rows` sets how hard to search for a good plan. The graph
 * must outlive the batch, which takes one call at a time. */
LATENS_CALL latens_graph_batch_create(const latens_graph *graph, const latens_graph_query *query,
                                      latens_graph_list columns, latens_graph_list targets,
                                      size_t expected_rows, latens_graph_batch **batch,
                                      latens_error *error);
LATENS_API void latens_graph_batch_destroy(latens_graph_batch *batch);
/* For a new batch whose rows start at `row` of a larger table: gives them its random numbers. */
LATENS_API void latens_graph_batch_start_at(latens_graph_batch *batch, size_t row);

/* `rows` has the batch's columns, in order, and any cell may be missing. `probs` is (rows, states
 * of all targets). An impossible row gets -inf and NaN, and the rest go on. */
LATENS_CALL latens_graph_batch_marginals(latens_graph_batch *batch, const latens_table *rows,
                                         double *probs, double *log_z, latens_error *error);
/* `states` is (rows, targets). An impossible row gets -inf and LATENS_GRAPH_FREE. */
LATENS_CALL latens_graph_batch_decode(latens_graph_batch *batch, const latens_table *rows,
                                      int32_t *states, double *log_weight, latens_error *error);
/* The method that answers the rows, and the worst of their outcomes so far, without a value or
 * bounds. */
LATENS_API latens_graph_outcome latens_graph_batch_outcome(const latens_graph_batch *batch);
/* The outcome of each row of the last call, until the next; NULL if the method is "exact". */
LATENS_API const latens_graph_outcome *latens_graph_batch_outcomes(const latens_graph_batch *batch);

/* ---- Files, gzipped or not ---- */

/* Reads UAI, BIF, XMLBIF or Hugin .net, whatever the file is called. */
LATENS_CALL latens_graph_load(const char *path, latens_graph **graph, latens_error *error);

/* Writes the format that the name ends in: .uai, .bif, .xml (or .bifxml, .xmlbif) or .dot (or .gv),
 * gzipped after a further .gz. BIF and XMLBIF hold Bayes nets only. */
LATENS_CALL latens_graph_save(const latens_graph *graph, const char *path, latens_error *error);
/* `format` is "uai", "bif", "xml" or "dot", or a name that ends as above. The caller frees *text
 * with latens_free. */
LATENS_CALL latens_graph_write(const latens_graph *graph, const char *format, char **text,
                               latens_error *error);

/* Reads a UAI evidence file into (n_samples, n) positions, which the caller frees with latens_free.
 */
LATENS_CALL latens_graph_load_evidence(const latens_graph *graph, const char *path, int32_t **given,
                                       size_t *n_samples, latens_error *error);

/* The text of a UAI evidence file, and of the competition's answers: PR (which holds log10 Z), MAR
 * and MAP. The caller frees *text with latens_free. */
LATENS_CALL latens_graph_write_evidence(const latens_graph *graph, const int32_t *given,
                                        char **text, latens_error *error);
LATENS_CALL latens_graph_write_pr(double log_z, char **text, latens_error *error);
LATENS_CALL latens_graph_write_mar(const latens_graph *graph, latens_graph_list targets,
                                   const double *probs, char **text, latens_error *error);
LATENS_CALL latens_graph_write_map(const latens_graph *graph, latens_graph_list targets,
                                   const int32_t *states, char **text, latens_error *error);

#endif

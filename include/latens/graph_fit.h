/* Learning graphical models: a model's tables from rows, and log-linear models from examples. */
#ifndef LATENS_GRAPH_FIT_H
#define LATENS_GRAPH_FIT_H

#include <latens/graph.h>

/* Start from latens_graph_fit_defaults. An option that the model has no use for is refused. */
typedef struct latens_graph_fit_options {
    size_t max_iter;
    double tol; /* converged once the objective gains less than this share of itself */
    double memory, max_operations; /* of exact inference, as in latens_graph_query */
    bool tied;                     /* factors that share a table in the model go on sharing one */
    bool warm_start;               /* start from the model's tables, which are otherwise unused */

    /* Bayes nets. Each entry's count is raised by prior + ess / (entries of its table) +
     * model_weight * (its probability in the model). */
    double prior, ess, model_weight;
    size_t restarts; /* 0 for 10 if a variable is never observed, and else (or if warm) 1 */
    uint64_t seed;

    /* Undirected models. The penalty on the log potentials w is l1 sum |w| + l2 sum w^2. */
    const char *method; /* NULL or "exact"; "bp" for the Bethe approximation; or "pseudo" */
    double l1, l2;
} latens_graph_fit_options;

LATENS_API latens_graph_fit_options latens_graph_fit_defaults(void);

/* How a fit went. The texts are static. */
typedef struct latens_graph_fit_report {
    double loglik;      /* of the fitted model, as `method` measures it */
    double objective;   /* what was maximised: loglik less the penalty, or plus the prior's log */
    const char *method; /* "counting", "em", "exact", "bp" or "pseudo" */
    bool exact;         /* loglik is the true log likelihood */
    bool converged;
    const char *stop_reason;
    size_t iterations, restarts;
    size_t n_parameters; /* a Bayes net's free probabilities; else the weights that are not 0 */
} latens_graph_fit_report;

/* A row of a variable's table; rows are numbered with the last parent fastest. */
typedef struct latens_graph_unseen {
    uint32_t variable, row;
} latens_graph_unseen;

/* Owns all that it points to, until latens_graph_fitted_free. */
typedef struct latens_graph_fitted {
    latens_graph *model;
    latens_graph_fit_report report;
    uint32_t *hidden; /* the variables that no row observes */
    size_t n_hidden;
    /* Bayes nets only. `counts` is shaped like the tables, end to end: the rows that each entry is
     * expected to hold. The states of parents that hold under a thousandth of a row are `unseen`.
     */
    double *counts;
    latens_graph_unseen *unseen;
    size_t n_unseen;
} latens_graph_fitted;

/* Fits new tables to the variables and scopes of `model`. Column i of `rows` observes the i-th of
 * `columns` (see latens_graph_match_columns), and cells are taken to be missing at random.
 * `weights` is NULL, or says how many times each row counts. `options` may be NULL. */
LATENS_CALL latens_graph_fit(const latens_graph *model, latens_graph_list columns,
                             const latens_table *rows, const double *weights,
                             const latens_graph_fit_options *options, latens_graph_fitted *fitted,
                             latens_error *error);
/* To keep the model, first take it and set the member to NULL. */
LATENS_API void latens_graph_fitted_free(latens_graph_fitted *fitted);

/* ---- Log-linear models: conditional random fields on any graph ----
 *
 * Every node has the same K states. With x the features of a node or edge, after a leading 1:
 *
 *     log table[a]    = sum_j x[j] * node_weights[kind][j][a]
 *     log table[a][b] = sum_j x[j] * edge_weights[kind][j][a][b]
 */

/* The nodes, or the edges, of one example. */
typedef struct latens_example_part {
    size_t count;
    const double *features; /* (count, the model's n_features) */
    const uint32_t *kinds;  /* (count); those of one kind share weights. NULL for all 0. */
} latens_example_part;

typedef struct latens_example {
    latens_example_part nodes, edges;
    const int64_t *ends; /* (edges, 2); a table's rows belong to the first of the two */
} latens_example;

/* The `ends` of a grid that is numbered row by row: all edges that go right, then all that go down.
 * Returns their number, or SIZE_MAX if that overflows; with NULL it only counts. */
LATENS_API size_t latens_example_grid(uint32_t height, uint32_t width, int64_t *ends);

typedef struct latens_loglinear_part {
    size_t n_kinds, n_features;
    const char *const *features; /* their names, or NULL */
    const double
        *weights; /* (kinds, 1 + features, K) for nodes, (kinds, 1 + features, K, K) else */
} latens_loglinear_part;

enum { LATENS_LOGLINEAR_MAX_WEIGHTS = 1 << 26 };

typedef struct latens_loglinear_spec {
    size_t n_states;
    const char *const *states; /* NULL for "0", "1", ... */
    latens_loglinear_part nodes, edges;
} latens_loglinear_spec;

/* Read-only once made. */
typedef struct latens_loglinear latens_loglinear;

LATENS_CALL latens_loglinear_create(const latens_loglinear_spec *spec, latens_loglinear **model,
                                    latens_error *error);
LATENS_API void latens_loglinear_destroy(latens_loglinear *model);
/* A view, valid while the model lives. `states` is never NULL. */
LATENS_API latens_loglinear_spec latens_loglinear_describe(const latens_loglinear *model);

/* The Markov network of an example: its factors are the nodes in order, then the edges. */
LATENS_CALL latens_loglinear_graph(const latens_loglinear *model, const latens_example *example,
                                   latens_graph **graph, latens_error *error);

typedef struct latens_loglinear_data {
    /* The states, kinds and features of the model to fit; its weights are not read. With n_states 0
     * the states are the labels that occur, and with n_kinds 0 the kinds go up to the largest. */
    latens_loglinear_spec form;
    /* How each K x K table of weights is tied: NULL or "full" not at all; "symmetric"; or "potts",
     * with one weight on the diagonal and 0 elsewhere. */
    const char *coupling;
    const latens_example *examples;
    size_t n_examples;
    latens_table labels; /* one column, for all the nodes end to end; some may be missing */
} latens_loglinear_data;

/* As latens_graph_fit_defaults, but l2 is 1. Features that vary little, or lie far from 0, are
 * standardised for the penalty. */
LATENS_API latens_graph_fit_options latens_loglinear_fit_defaults(void);
/* The row of an error counts the nodes end to end. `options` may be NULL. */
LATENS_CALL latens_loglinear_fit(const latens_loglinear_data *data,
                                 const latens_graph_fit_options *options, latens_loglinear **model,
                                 latens_graph_fit_report *report, latens_error *error);

/* Versioned JSON. The caller frees *text with latens_free. */
LATENS_CALL latens_loglinear_to_json(const latens_loglinear *model, char **text,
                                     latens_error *error);
LATENS_CALL latens_loglinear_from_json(const char *text, size_t length, latens_loglinear **model,
                                       latens_error *error);
LATENS_CALL latens_loglinear_save(const latens_loglinear *model, const char *path,
                                  latens_error *error);
LATENS_CALL latens_loglinear_load(const char *path, latens_loglinear **model, latens_error *error);

#endif

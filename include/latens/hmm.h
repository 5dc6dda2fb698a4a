/* Hidden Markov models. T is the number of rows, K of states, and D of the columns that all the
 * emissions read together. */
#ifndef LATENS_HMM_H
#define LATENS_HMM_H

#include <latens/chain.h>
#include <latens/table.h>

/* ---- Models ---- */

typedef struct latens_parameter {
    const char *name;
    const double *values;
    size_t n_dims;
    size_t shape[3];
} latens_parameter;

/* How the state gives rise to one column, or to several. Emissions are independent given the state.
 *
 *   family          parameters                          columns
 *   "categorical"   probs (K, symbols)                  1
 *   "poisson"       rate (K) or (K, d)                  d, independent
 *   "normal"        mean and sd, both (K) or (K, d)     d, independent
 *   "multi_normal"  mean (K, d) and cov (K, d, d)       d */
typedef struct latens_emission {
    const char *family;
    const char *const *columns; /* their names; NULL when unnamed */
    size_t n_columns;           /* may be 0 when unnamed */
    const char *const *symbols; /* categorical only; NULL for "0", "1", ... */
    size_t n_symbols;
    const latens_parameter *parameters;
    size_t n_parameters;
} latens_emission;

/* Probabilities that add up to 1 within 1e-12 are kept as they are; within 1e-4 they are divided by
 * their sum; otherwise they are refused. */
typedef struct latens_hmm_spec {
    size_t n_states;
    const char *const *states; /* NULL for "0", "1", ... */
    const double *initial;     /* (K) */
    const double *transition;  /* (K, K), from by to */
    const latens_emission *emissions;
    size_t n_emissions;
} latens_hmm_spec;

/* Read-only once made, and so safe to share between threads. */
typedef struct latens_hmm latens_hmm;

LATENS_CALL latens_hmm_create(const latens_hmm_spec *spec, latens_hmm **model, latens_error *error);
LATENS_API void latens_hmm_destroy(latens_hmm *model);

/* The model's own copy of its description, valid while it lives. `states`, `symbols` and
 * `n_columns` are always filled in. */
LATENS_API const latens_hmm_spec *latens_hmm_describe(const latens_hmm *model);
LATENS_API size_t latens_hmm_n_columns(const latens_hmm *model);

/* The long-run share of time in each state (K), starting from `initial`. That is the stationary
 * distribution wherever there is only one. */
LATENS_CALL latens_hmm_stationary(const latens_hmm *model, double *probs, latens_error *error);
/* The mean number of rows that a visit to each state lasts (K); inf for a state never left. */
LATENS_API void latens_hmm_dwell_times(const latens_hmm *model, double *rows);
/* The model in words and tables. The caller frees *text with latens_free. */
LATENS_CALL latens_hmm_summary(const latens_hmm *model, char **text, latens_error *error);

/* ---- Inference: see chain.h for the results ---- */

LATENS_CALL latens_hmm_loglik(const latens_hmm *model, const latens_table *data, double *loglik,
                              double *per_sequence, latens_error *error);
LATENS_CALL latens_hmm_filter(const latens_hmm *model, const latens_table *data,
                              latens_filtered *result, latens_error *error);
LATENS_CALL latens_hmm_smooth(const latens_hmm *model, const latens_table *data,
                              latens_smoothed *result, latens_error *error);
LATENS_CALL latens_hmm_decode(const latens_hmm *model, const latens_table *data,
                              latens_decoded *result, latens_error *error);
LATENS_CALL latens_hmm_sample_paths(const latens_hmm *model, const latens_table *data,
                                    size_t n_draws, uint64_t seed, int32_t *paths,
                                    latens_error *error);

/* ---- Sampling ---- */

typedef struct latens_hmm_draw {
    size_t n_rows;
    const size_t *lengths; /* as in latens_table */
    size_t n_sequences;
    uint64_t seed;
    /* To make a long draw in parts that join up to the same bits: the rows drawn before this part,
     * and whether its first sequence goes on from `previous_state`. */
    size_t rows_before;
    bool continues;
    int32_t previous_state;

    int32_t *states;      /* (T) */
    double *observations; /* (T, D) or NULL; a symbol is given by its position */
} latens_hmm_draw;

LATENS_CALL latens_hmm_sample(const latens_hmm *model, const latens_hmm_draw *draw,
                              latens_error *error);

/* ---- Forecasts ---- */

/* For S sequences; each array may be NULL. The observations' distribution is the mixture of the
 * emissions with weights `probs`. */
typedef struct latens_forecast {
    size_t steps;
    double *probs;     /* (S, steps, K) */
    double *mean, *sd; /* (S, steps, D); NaN for a categorical column */
    /* (S, steps, symbols), the symbols of all categorical emissions one after another */
    double *symbol_probs;
} latens_forecast;

/* What follows the last row of each sequence. With no rows, the first step is `initial`. */
LATENS_CALL latens_hmm_forecast(const latens_hmm *model, const latens_table *data,
                                const latens_forecast *result, latens_error *error);

/* ---- The online filter: one sequence that arrives in parts, in constant memory ---- */

typedef struct latens_hmm_online latens_hmm_online;

/* The model must outlive the filter. `lag` is how many rows fixed-lag smoothing looks ahead. */
LATENS_CALL latens_hmm_online_create(const latens_hmm *model, size_t lag,
                                     latens_hmm_online **online, latens_error *error);
LATENS_API void latens_hmm_online_destroy(latens_hmm_online *online);
/* Starts a new sequence. */
LATENS_API void latens_hmm_online_reset(latens_hmm_online *online);

/* Takes the next rows: one, or a block, which runs at the speed of latens_hmm_filter.
 * `result->loglik` is that of all rows so far. `lagged` is NULL or (T, K): for each new row, the
 * state `lag` rows earlier given everything up to the new row, NaN while there is no such row.
 * After an error, whose row counts from the start of `rows`, the filter is as it was. */
LATENS_CALL latens_hmm_online_update(latens_hmm_online *online, const latens_table *rows,
                                     latens_filtered *result, double *lagged, latens_error *error);
LATENS_API size_t latens_hmm_online_n_rows(const latens_hmm_online *online);
/* The last min(lag + 1, rows so far) states given all rows so far, oldest first, K numbers each. */
LATENS_CALL latens_hmm_online_smooth(const latens_hmm_online *online, double *probs,
                                     latens_error *error);
LATENS_CALL latens_hmm_online_forecast(const latens_hmm_online *online,
                                       const latens_forecast *result, latens_error *error);

/* ---- Fitting ---- */

typedef struct latens_hmm_fit_options {
    /* Either the model's shape, for starting values from the data. Parameters are not read. An
     * emission without column names takes every column, and must then be the only one; one without
     * symbols takes those in the data, sorted (as numbers when they all are). */
    size_t n_states;
    const latens_emission *emissions;
    size_t n_emissions;
    /* Or one model to start from. Its states keep their names and order, and its zeros stay. */
    const latens_hmm *start;

    size_t restarts; /* starts to try; 0 to choose by the size of the job */
    size_t max_iter; /* updates of each start */
    /* A start has converged when the log-likelihood still to gain, extrapolated from the last
     * gains, is below `tol`. With 0 it makes exactly `max_iter` updates. */
    double tol;
    uint64_t seed;
} latens_hmm_fit_options;

LATENS_API latens_hmm_fit_options latens_hmm_fit_defaults(void);

/* Everything it points to is its own, and goes with latens_hmm_fit_destroy. */
typedef struct latens_hmm_fitted {
    const latens_hmm *model;
    double loglik; /* of `model` */
    double aic, bic;
    size_t n_parameters;
    size_t n_observations; /* rows that are not wholly missing */
    bool converged;
    const char *stop_reason; /* "converged" or "max_iter" */
    size_t iterations;       /* updates that led to `model` */
    const double *history;   /* (iterations + 1): the log-likelihood at the start and after each */
    size_t restarts;         /* starts tried */
    size_t agreed;           /* those that reached `loglik`, within 0.01 */
    uint64_t seed;
    const char *const *warnings;
    size_t n_warnings;
    const char *summary; /* all of the above and the model, for a person to read */
} latens_hmm_fitted;

LATENS_CALL latens_hmm_fit(const latens_table *data, const latens_hmm_fit_options *options,
                           latens_hmm_fitted **fitted, latens_error *error);
LATENS_API void latens_hmm_fit_destroy(latens_hmm_fitted *fitted);

#endif

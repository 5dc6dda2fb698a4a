/* Hidden Markov models. T is the number of rows, K of states, and D of the columns that all the
 * emissions read together. */
#ifndef LATENS_HMM_H
#define LATENS_HMM_H

#include <latens/chain.h>
#include <latens/table.h>
#include <latens/workers.h>

/* ---- Models ---- */

typedef struct latens_parameter {
    const char *name;
    const double *values;
    size_t n_dims;
    size_t shape[4];
} latens_parameter;

/* How the state gives rise to one column, or to several. Emissions are independent given the state.
 *
 *   family          parameters                          columns
 *   "categorical"   probs (K, symbols)                  1
 *   "poisson"       rate (K) or (K, d)                  d, independent
 *   "normal"        mean and sd, both (K) or (K, d)     d, independent
 *   "multi_normal"  mean (K, d) and cov (K, d, d)       d
 *   "multinomial"   n (K) and probs (K, d)              d; n is only for draws and forecasts
 *   "normal_mixture" weights, mean and sd, each (K, components) or (K, d, components)
 *
 * The rest are shaped like "normal", and n may also be one number: "student_t" (df, location,
 * scale), "bernoulli" (p), "binomial" (n, p), "neg_binomial" (mean, size), "von_mises" (mean,
 * concentration), "gamma" (shape, rate), "lognormal" (meanlog, sdlog), "weibull" (shape, scale),
 * "exponential" (rate) and "beta" (a, b). The last five have forms such as "zero_gamma", whose
 * further parameter zero_mass is the probability of 0.
 *
 * A normal emission is a regression when it has `covariates`, with "coefficients" (K, covariates),
 * or lags, with "ar" (K, lags); for d columns those are (K, d, ...). In state k, row t has the mean
 *     mean[k] + sum_j ar[k][j - 1] y[t - j] + coefficients[k] . x[t]
 * and with `centred`, y[t - j] less the `mean` of the state at row t - j takes the place of
 * y[t - j]. A row whose lag or covariate is missing, or lies before its sequence, is not scored. */
typedef struct latens_emission {
    const char *family;
    const char *const *columns; /* their names; NULL when unnamed */
    size_t n_columns;           /* may be 0 when unnamed */
    const char *const *symbols; /* categorical only; NULL for "0", "1", ... */
    size_t n_symbols;
    const latens_parameter *parameters;
    size_t n_parameters;

    const char *const *covariates; /* names of columns */
    size_t n_covariates;
    size_t lags; /* may be 0 where "ar" is given */
    bool centred;
    const char *trials;  /* binomial: the column that holds each row's n, in place of "n" */
    size_t n_trials;     /* binomial, in a fit: the n of every row */
    size_t n_components; /* mixtures; may be 0 where the parameters are given */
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

    /* The rest may be left as zeros. */

    /* Start from the stationary distribution. `initial` is then not read, and reads back as that.
     */
    bool stationary;
    /* How many of the last states a transition depends on; 0 means 1. `transition` then has an axis
     * of K for each, oldest first, before that of the next state. History starts filled with the
     * first state. */
    size_t order;
    /* Sparse transitions: `transition` has n_entries numbers, of which entry e is from sources[e]
     * to targets[e]. They are in order of source and then of target; the rest are zero. */
    const int32_t *sources, *targets;
    size_t n_entries;
    /* Columns that move the transitions, read at the row entered. The probability of i to j is in
     * proportion to transition[i][j] exp(sum_c coefficients[c][i][j] (x[c] - centres[c])). */
    const char *const *covariates;
    size_t n_covariates;
    const double *coefficients; /* for each covariate, an array like `transition` */
    const double *centres;      /* NULL for zeros */
    /* Semi-Markov: a visit to a state lasts one row more than a draw from `dwell`, which is
     * "poisson", "neg_binomial" or "categorical" (probs (K, longest_dwell)) and has no columns.
     * From longest_dwell rows on, the chance of leaving stays as it is there. `transition` says
     * where a visit leads when it ends, and so has zeros on its diagonal. */
    const latens_emission *dwell;
    size_t longest_dwell; /* 0 for the width of probs, or as many as the visits need, from 50 */
} latens_hmm_spec;

/* Read-only once made, and so safe to share between threads. */
typedef struct latens_hmm latens_hmm;

LATENS_CALL latens_hmm_create(const latens_hmm_spec *spec, latens_hmm **model, latens_error *error);
LATENS_API void latens_hmm_destroy(latens_hmm *model);

/* The model's own copy of its description, valid while it lives. `states`, `symbols` and
 * `n_columns` are always filled in. */
LATENS_API const latens_hmm_spec *latens_hmm_describe(const latens_hmm *model);
LATENS_API size_t latens_hmm_n_columns(const latens_hmm *model);
/* The numbers in `transition`. */
LATENS_API size_t latens_hmm_n_transitions(const latens_hmm *model);
/* The columns that a model reads but does not explain: covariates and trials. A model that has any
 * names all its columns; data without names holds them after the D others. */
LATENS_API const char *const *latens_hmm_inputs(const latens_hmm *model, size_t *n_inputs);
/* Whether a row's state is all that later rows depend on, with no history, lags or dwell times. */
LATENS_API bool latens_hmm_is_first_order(const latens_hmm *model);

/* The long-run share of time in each state (K), starting from `initial`. That is the stationary
 * distribution wherever there is only one. Covariates are taken at their centres, here and below.
 */
LATENS_CALL latens_hmm_stationary(const latens_hmm *model, double *probs, latens_error *error);
/* The mean number of rows that a visit to each state lasts (K); inf for a state never left.
 * Returns false if memory ran out. */
LATENS_API bool latens_hmm_dwell_times(const latens_hmm *model, double *rows);
/* The model in words and tables. The caller frees *text with latens_free. */
LATENS_CALL latens_hmm_summary(const latens_hmm *model, char **text, latens_error *error);

/* ---- Inference: see chain.h for the results, whose transition_counts is like `transition` ---- */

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
     * and whether its first sequence goes on from `previous_state`, which only a first-order model
     * can. */
    size_t rows_before;
    bool continues;
    int32_t previous_state;

    int32_t *states;      /* (T) */
    double *observations; /* (T, D) or NULL; a symbol is given by its position */

    /* T rows of the model's inputs, if it has any. Lags from before a sequence are taken at the
     * first state's long-run mean. */
    const latens_table *inputs;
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

    const latens_table *inputs; /* S * steps rows of the model's inputs, if it has any */

    /* (S, steps, D), like `mean`: the quantiles that leave (1 - level) / 2 on each side. For
     * angles, `mean` and `sd` are circular, and these lie within pi of `mean`. */
    double *lower, *upper;
    double level;
} latens_forecast;

/* It is not where a column has lags: from the second step on, that column's figures come from this
 * many simulated futures, with a fixed seed. */
#define LATENS_FORECAST_DRAWS 40000
LATENS_API bool latens_hmm_forecast_is_exact(const latens_hmm *model, size_t steps);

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
/* That of all rows so far. */
LATENS_API double latens_hmm_online_loglik(const latens_hmm_online *online);

/* The filter's state, as bytes that every later release reads. Free them with latens_free. */
LATENS_CALL latens_hmm_online_save(const latens_hmm_online *online, void **bytes, size_t *size,
                                   latens_error *error);
/* Takes the state of a filter with the same model and lag. After an error it is as it was. */
LATENS_CALL latens_hmm_online_restore(latens_hmm_online *online, const void *bytes, size_t size,
                                      latens_error *error);

/* ---- Fitting ---- */

typedef enum latens_when { LATENS_AUTO = 0, LATENS_ALWAYS, LATENS_NEVER } latens_when;

typedef struct latens_hmm_fit_options {
    /* Either the model's shape, for starting values from the data. Parameters are not read. An
     * emission without column names takes every column but the ids, and must then be the only one;
     * one without symbols takes those in the data, sorted (as numbers when they all are). */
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

    /* More of the shape, as in latens_hmm_spec. With `start`, only `stationary` may be set. */
    const char *const *states;
    bool stationary;
    size_t order;
    const char *const *covariates;
    size_t n_covariates;
    const char *dwell;
    size_t longest_dwell;

    /* Parameters that all states share, and those that keep their values in `start`. Each is a
     * name ("sd", "transition", "initial", "coefficients" of emissions, "transition_coefficients",
     * "dwell.rate"), perhaps for one column ("step.shape"). A fixed one may have leading indices:
     * "transition[0]", "transition[0,1]", "mean[2]". */
    const char *const *tied, *const *fixed;
    size_t n_tied, n_fixed;

    /* The state of each row where it is known, and missing elsewhere. Its values name the states,
     * and the log-likelihood is that of the data and those states together. */
    const latens_column *known;

    /* Direct maximisation, by L-BFGS on the exact gradient. By default it takes over where EM
     * crawls, unless `tol` is 0. It is always used where EM cannot express the model. */
    latens_when direct;
    /* By default they are computed after a fit that converged, unless that would take much longer
     * than the fit. */
    latens_when standard_errors;
    double level; /* of the intervals */

    /* NULL, or conjugate priors (hmm_posterior.h), for the posterior's mode instead. That is found
     * by EM alone and has no standard errors, and `history` includes the log prior, less a
     * constant. */
    const struct latens_hmm_prior *prior;

    /* NULL, or where the rows are: each pass over them is then a request to every partition, which
     * latens_hmm_partition_task answers. `data` and `known` have no rows, and only name columns. */
    const latens_partitions *partitions;
    /* NULL, or workers that each have all the data, and race the starts with latens_hmm_fit_task.
     * They play no part where there are partitions. */
    const latens_workers *workers;

    /* What the states rise in, and so take their names by: "mean" or "spread". NULL is the mean,
     * but fails the fit if named states differ more in a spread that runs the other way. */
    const char *sort_by;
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
    const char *stop_reason; /* "converged", "max_iter", or "stalled" where no way up was found */
    size_t iterations;       /* updates that led to `model` */
    const double *history;   /* (iterations + 1): the log-likelihood at the start and after each */
    size_t restarts;         /* starts tried */
    size_t agreed;           /* those that reached `loglik`, within 0.01 */
    uint64_t seed;
    const char *const *warnings;
    size_t n_warnings;
    const char *summary; /* all of the above and the model, for a person to read */

    const char *method; /* "em", "direct" or "em+direct" */
    /* Each is laid out like the model's description, or all are NULL. They come from the observed
     * information. A number that was not estimated has the standard error 0; one that lies on a
     * boundary (1 in `on_boundary`) or is not identified has NaN. Intervals are symmetric in the
     * log of a positive number and in the logit of a probability. */
    const latens_hmm_spec *standard_errors, *lower, *upper, *on_boundary;
    /* A state has shrunk onto too few values, so that `loglik` says little of the model. */
    bool collapsed;
} latens_hmm_fitted;

LATENS_CALL latens_hmm_fit(const latens_table *data, const latens_hmm_fit_options *options,
                           latens_hmm_fitted **fitted, latens_error *error);
LATENS_API void latens_hmm_fit_destroy(latens_hmm_fitted *fitted);

/* On a worker, with the data and options of the fit or comparison. */
LATENS_CALL latens_hmm_fit_task(const latens_table *data, const latens_hmm_fit_options *options,
                                latens_message request, latens_message *reply, latens_error *error);
/* On a worker. `known` is NULL, or the known states of the partition's rows. */
LATENS_CALL latens_hmm_partition_task(const latens_table *partition, const latens_column *known,
                                      latens_message request, latens_message *reply,
                                      latens_error *error);

#endif

/* State-space models, and particle filters that keep each particle's history.
 *
 * A model is a text in the model language or a set of functions. Its results cover V values: the
 * scalars of its states, then those of its reports. Below, T is the number of rows, C the number of
 * data columns, and N the number of particles in all replicates together. Every output array may
 * be NULL. One seed gives the same bits at any thread count.
 *
 * The sequences of a table are independent series, but for the online filter, which takes one.
 * Their log-likelihoods add up, and a forecast has `steps` rows for each in turn. A table of inputs
 * holds one sequence for them all, or one for each. */
#ifndef LATENS_SSM_H
#define LATENS_SSM_H

#include <latens/table.h>

/* ---- Models ---- */

typedef struct latens_ssm latens_ssm;

/* `file_name` is for messages, and may be NULL. */
LATENS_CALL latens_ssm_parse(const char *text, size_t length, const char *file_name,
                             latens_ssm **model, latens_error *error);
LATENS_CALL latens_ssm_load(const char *path, latens_ssm **model, latens_error *error);
/* Writes the model's text. A model made of functions has none, and is refused. */
LATENS_CALL latens_ssm_save(const latens_ssm *model, const char *path, latens_error *error);
LATENS_API void latens_ssm_destroy(latens_ssm *model);

/* A name as the model spells it, which stands for the scalars first to first + size - 1. */
typedef struct latens_ssm_variable {
    const char *name;
    size_t rank; /* 0 for a scalar, 1 for a vector, 2 for a matrix */
    size_t shape[2];
    size_t first, size;
} latens_ssm_variable;

typedef struct latens_ssm_description {
    const char *text;               /* NULL for a model made of functions */
    const char *time_column;        /* NULL when rows are one step apart */
    size_t n_values;                /* V */
    const char *const *value_names; /* "x", or "v.(0)" for an element */
    size_t n_variables, n_state_variables;
    const latens_ssm_variable *variables; /* the states, then the reports */
    size_t n_columns;                     /* C */
    const char *const *columns;
    size_t n_inputs;
    const char *const *inputs;
    size_t n_param_values;
    const double *param_values; /* the scalars of `params` */
    size_t n_params;
    const latens_ssm_variable *params;
} latens_ssm_description;

/* Owned by the model. */
LATENS_API const latens_ssm_description *latens_ssm_describe(const latens_ssm *model);

/* ---- Options ---- */

/* Leaves a count to the library. */
#define LATENS_SSM_AUTO SIZE_MAX

/* The paths that the command line and Python draw when smoothing or forecasting, unless told. */
#define LATENS_SSM_DRAWS 1000

typedef struct latens_ssm_param {
    const char *name;
    /* One for each element, or those of each series in turn. A single one serves for all. */
    const double *values;
    size_t n_values;
} latens_ssm_param;

typedef struct latens_ssm_options {
    uint64_t seed;
    /* Of each replicate. LATENS_SSM_AUTO is 10,000, and up to 100 times that for a series on which
     * they collapse, unless the filter is online or its particles are to be kept. */
    size_t particles;
    size_t replicates; /* independent filters, pooled by their likelihoods */
    /* "particle", "kalman", "chain", or "exact" for either of the last two; one that cannot run
     * fails, and says why. "auto" is exact where that is cheap, unless `particles` or a smoother is
     * given, or the particles are to be kept. */
    const char *method;
    const char *resampling; /* "systematic", "stratified", "multinomial" or "residual" */
    /* Resample when the effective sample size is below this share of the particles. */
    double ess_threshold;
    const latens_ssm_param *params; /* these replace the model's values */
    size_t n_params;
    /* The model's inputs and its time column; NULL when the inputs are columns of the data. */
    const latens_table *inputs;
    /* Times that are numbers count days from 1970-01-01, so messages give them as dates. */
    bool dated;
    const char *smoother; /* "auto", "backward", "ancestry" or "fixed_lag" */
    size_t lag;           /* in rows, for "fixed_lag"; 0 leaves it to the library */
} latens_ssm_options;

/* Seed 0, one replicate, systematic resampling below one half. */
LATENS_API latens_ssm_options latens_ssm_defaults(void);

/* Checks the options, and gives the particles of each replicate, for sizing outputs. */
LATENS_CALL latens_ssm_particles(const latens_ssm_options *options, size_t *particles,
                                 latens_error *error);

/* Checks a table of inputs as every verb does. The row of this error is one of that table, with its
 * series end to end; the verbs keep their errors' rows for the data. */
LATENS_CALL latens_ssm_check_inputs(const latens_ssm *model, const latens_table *inputs,
                                    latens_error *error);

/* ---- Likelihood, filtering and smoothing ---- */

typedef struct latens_ssm_estimate {
    double loglik;         /* the log of the mean of the replicates' likelihoods */
    double standard_error; /* of `loglik`, by the jackknife; NaN with one replicate */
    double min_ess;        /* the lowest effective sample size of any replicate, at any row */
    size_t min_ess_row;
    const char *method; /* static text: "particle", "kalman" or "chain" */
    /* The standard error is then 0, and every sample size infinite. A forecast whose summary had to
     * be simulated is not exact, whatever the method. */
    bool exact;
    double *logliks;  /* the caller's array (replicates) */
    size_t particles; /* of each replicate, and the most of any series; 0 for an exact method */
    /* Static text if the result is unreliable, as the filter collapsed or a smoother's lag is too
     * short; else NULL. */
    const char *warning;
} latens_ssm_estimate;

/* Memory does not grow with T, but for "chain". When every particle has weight zero, `loglik` is
 * -inf, `min_ess` is 0, and the call succeeds. */
LATENS_CALL latens_ssm_loglik(const latens_ssm *model, const latens_table *data,
                              const latens_ssm_options *options, latens_ssm_estimate *estimate,
                              latens_error *error);

/* Each row's distribution. A quantile is the least value with at least that share of the weight at
 * or below it. */
typedef struct latens_ssm_summary {
    double *times;       /* (T); dates count days from 1970-01-01 */
    double *mean, *sd;   /* (T, V) */
    const double *probs; /* (n_probs), each from 0 to 1 */
    size_t n_probs;
    double *quantiles; /* (T, n_probs, V) */
} latens_ssm_summary;

typedef struct latens_ssm_filtered {
    latens_ssm_estimate estimate;
    latens_ssm_summary summary;
    double *increments; /* (T): each row's log-likelihood given those before it */
    double *ess;        /* (T), once the row has been weighed */
    bool *resampled;    /* (T): whether the particles were resampled on the way to the row */
    double *cov;        /* (T, V, V) */
    double *particles;  /* (T, V, N) */
    double *weights;    /* (T, N), adding up to 1 */
    int32_t *parents;   /* (T, N): each particle's place at the row before */
} latens_ssm_filtered;

/* Fails with LATENS_IMPOSSIBLE when every particle has weight zero. */
LATENS_CALL latens_ssm_filter(const latens_ssm *model, const latens_table *data,
                              const latens_ssm_options *options, latens_ssm_filtered *result,
                              latens_error *error);

typedef struct latens_ssm_smoothed {
    latens_ssm_estimate estimate;
    latens_ssm_summary summary;
    /* (T): how many of the row's particles the summary rests on, and their effective sample size.
     * It is no better than a sample of that size. */
    double *ancestors, *ess;
    size_t draws;
    double *paths;        /* (T, V, draws) */
    const char *smoother; /* static text: the one that ran, "exact", or over series "mixed" */
    size_t lag;           /* of "fixed_lag", else 0 */
} latens_ssm_smoothed;

/* With particles, "auto" simulates backwards where the step has a density and all the rows'
 * particles fit in 1 GB. Otherwise it follows ancestors, in memory like T + N log N: from the last
 * row, or from a fixed lag if the early rows would rest on few. Paths are then whole ancestries. */
LATENS_CALL latens_ssm_smooth(const latens_ssm *model, const latens_table *data,
                              const latens_ssm_options *options, latens_ssm_smoothed *result,
                              latens_error *error);

/* ---- Simulating and forecasting ---- */

/* Here T is `steps`, and the C data columns follow the V values in `summary` and `paths`. */
typedef struct latens_ssm_simulated {
    size_t steps;
    /* The rows' times, for a model with a time column. A forecast may leave them out when the
     * data's rows are evenly spaced. */
    const latens_column *times;
    latens_ssm_summary summary;
    size_t draws;
    double *paths;                /* (T, V + C, draws) */
    latens_ssm_estimate estimate; /* of the data before a forecast */
} latens_ssm_simulated;

/* Of the options, only the seed, the parameters and the inputs matter. */
LATENS_CALL latens_ssm_sample(const latens_ssm *model, const latens_ssm_options *options,
                              latens_ssm_simulated *result, latens_error *error);

/* Filters the data, and simulates on from its last row. The summary rests on N paths, or on `draws`
 * if that is more. For an input that is a column of the data, options->inputs may hold what comes
 * after it. */
LATENS_CALL latens_ssm_forecast(const latens_ssm *model, const latens_table *data,
                                const latens_ssm_options *options, latens_ssm_simulated *result,
                                latens_error *error);

/* ---- The online filter: rows as they arrive, with the same bits as latens_ssm_filter ---- */

typedef struct latens_ssm_online latens_ssm_online;

/* The model must outlive the filter. */
LATENS_CALL latens_ssm_online_create(const latens_ssm *model, const latens_ssm_options *options,
                                     latens_ssm_online **online, latens_error *error);
LATENS_API void latens_ssm_online_destroy(latens_ssm_online *online);

/* Takes the next rows. The estimate, and the row of an error, count from the first row ever given.
 * After an error the filter is as it was. */
LATENS_CALL latens_ssm_online_update(latens_ssm_online *online, const latens_table *rows,
                                     latens_ssm_filtered *result, latens_error *error);

/* `inputs` holds future inputs, or is NULL for the table that the filter was created with. */
LATENS_CALL latens_ssm_online_forecast(const latens_ssm_online *online, const latens_table *inputs,
                                       latens_ssm_simulated *result, latens_error *error);

typedef struct latens_ssm_online_place {
    size_t n_rows; /* taken so far */
    double loglik;
    bool dated; /* their times were dates */
} latens_ssm_online_place;

LATENS_API latens_ssm_online_place latens_ssm_online_where(const latens_ssm_online *online);

/* The filter's state, as bytes that the caller owns. A filter made with the same model and options
 * goes on from them with the same bits; any other refuses them, and is left as it was. */
LATENS_CALL latens_ssm_online_save(const latens_ssm_online *online, void **bytes, size_t *size,
                                   latens_error *error);
LATENS_CALL latens_ssm_online_restore(latens_ssm_online *online, const void *bytes, size_t size,
                                      latens_error *error);

/* The library cannot see the code of functions. A `digest` of it is saved with the filter, which
 * then refuses a state that has another digest by the same `scheme`. Scheme 0 is none. */
LATENS_API void latens_ssm_online_tag(latens_ssm_online *online, uint64_t scheme, uint64_t digest);

/* ---- Models made of functions ---- */

/* What a function is told about a block of n particles. */
typedef struct latens_ssm_block {
    size_t n;
    size_t row;   /* being seen or approached */
    double t, dt; /* t is the start of a step, or the time of the row that is seen */
    const double *params, *inputs;
    /* past[k * n_states + s][i] is state s of particle i: the last `history` states, oldest first,
     * the last being the current one. At first each is the initial state. NULL before there is one.
     */
    const double *const *past;
    const double *const *proposed; /* [s][i], for the two density functions */
    const double *cells;           /* the row, NaN where missing; NULL in a simulation */
    /* earlier[k * n_columns + c]: the `observation_history` rows before it, oldest first, NaN where
     * missing or before the first. Each points to one number, or in a simulation to n of them. */
    const double *const *earlier;
    /* For a generator of the function's own: differs between calls, and not between runs. */
    uint64_t seed;
    const struct latens_ssm_place *place; /* for the library */
} latens_ssm_block;

/* Fills out[j][0] to out[j][n - 1]. A status other than LATENS_OK stops the run with `error`, which
 * is never NULL. */
typedef latens_status (*latens_ssm_function)(void *user, const latens_ssm_block *block,
                                             double *const *out, latens_error *error);

typedef struct latens_ssm_functions {
    void *user;
    latens_ssm_function initial, step; /* out[s]: the states */
    /* out[0]: the row's log density. It is not called for a row that is wholly missing. */
    latens_ssm_function observe;
    latens_ssm_function draw; /* optional; out[c]: a row, for simulating */
    /* Optional, and each needs the density function after it. out[s]: the states, and
     * out[n_states]: their log density under the proposal. Not used for a row with a missing cell.
     */
    latens_ssm_function propose, step_logpdf;
    latens_ssm_function propose_initial, initial_logpdf;

    const char *const *states, *const *columns, *const *inputs, *const *params; /* names */
    size_t n_states, n_columns, n_inputs, n_params;
    const double *param_values;
    size_t history; /* 0 means 1 */
    size_t observation_history;

    const char *time_column; /* NULL for one step between rows */
    const double *start;     /* the initial state's time; NULL for the first row's */
    double longest_step;     /* 0 to cross each gap in one step */
    bool interpolated;       /* inputs are linear between their rows, rather than held */

    /* Call each function once for all the particles, on the calling thread. Otherwise they are
     * called on blocks, from several threads at once. */
    bool serial;
} latens_ssm_functions;

/* Everything is copied but what `user` points to. */
LATENS_CALL latens_ssm_from_functions(const latens_ssm_functions *functions, latens_ssm **model,
                                      latens_error *error);

/* The language's distributions of scalars, for such functions. `out` must not be an argument. */
typedef struct latens_ssm_argument {
    const double *values;
    bool varies; /* a value for each particle, rather than one for all */
} latens_ssm_argument;

typedef struct latens_ssm_distribution {
    const char *family;
    latens_ssm_argument arguments[4];
} latens_ssm_distribution;

/* Give each draw of a function its own `number`. A block that the caller makes needs only `n`
 * and `seed`. */
LATENS_CALL latens_ssm_draw(const latens_ssm_block *block, uint16_t number,
                            const latens_ssm_distribution *distribution, double *out,
                            latens_error *error);
/* A missing value gets 0. */
LATENS_CALL latens_ssm_log_density(const latens_ssm_block *block, latens_ssm_argument value,
                                   const latens_ssm_distribution *distribution, double *out,
                                   latens_error *error);

#endif

/* Estimating the parameters of a state-space model that is written in the model language.
 *
 * P is the description's n_param_values, and S the number of series in the data. G is S when some
 * parameter is per series, and otherwise 1; a shared parameter then has the same value in each of
 * the G rows. The options' `params` give the start, and the values of what is held fixed. An exact
 * likelihood is used whenever latens_ssm_loglik would use one. */
#ifndef LATENS_SSM_FIT_H
#define LATENS_SSM_FIT_H

#include <latens/ssm.h>
#include <latens/workers.h>

typedef struct latens_ssm_unknowns {
    const char *const *fixed; /* names of parameters, or of elements such as "v.(0)" */
    size_t n_fixed;
    /* Parameters of which each series has its own, like any that is given a value for each. */
    const char *const *per_series;
    size_t n_per_series;
} latens_ssm_unknowns;

/* Gives G, for sizing outputs, and unless it is NULL, a flag for each of the P values. */
LATENS_CALL latens_ssm_per_series(const latens_ssm *model, const latens_table *data,
                                  const latens_ssm_options *options,
                                  const latens_ssm_unknowns *unknowns, size_t *n_sets,
                                  bool *per_series, latens_error *error);

/* The model whose text has these P values in place of its own. */
LATENS_CALL latens_ssm_with_params(const latens_ssm *model, const double *values,
                                   latens_ssm **result, latens_error *error);

/* ---- Maximum likelihood ---- */

typedef struct latens_ssm_search {
    latens_ssm_unknowns unknowns;
    size_t starts; /* the given values, and others around them */
    /* Passes of iterated filtering, or the most iterations of a direct search. LATENS_SSM_AUTO is
     * 1,000 iterations; or 60 passes, and then rounds of 30 from the best until one gains nothing.
     */
    size_t max_iter;
    /* NULL, or they take the starts, and a profile's points, with latens_ssm_fit_task. */
    const latens_workers *workers;
} latens_ssm_search;

/* Four starts. */
LATENS_API latens_ssm_search latens_ssm_search_defaults(void);

typedef struct latens_ssm_fitted {
    /* At `params`. With particles it is measured afresh once they have been chosen. */
    double loglik;
    double loglik_se; /* its standard error; 0 when it is exact */
    double aic, bic;
    size_t n_free;
    const char *method; /* static text: the exact method's name, or "particle" */
    bool exact;
    bool converged;    /* with particles: two starts have ended at the same height */
    size_t particles;  /* of the search; 0 when it is exact */
    char warning[512]; /* empty when there is none */

    /* The caller's arrays, which may be NULL. */
    double *params; /* (G, P) */
    /* (G, P), from the observed information. NaN with particles, and for a value that is fixed, at
     * the end of its range, or not determined by the data. */
    double *standard_errors;
    bool *estimated;       /* (P): neither fixed nor unused */
    double *start_logliks; /* (starts): where each ended */
} latens_ssm_fitted;

/* Maximises an exact likelihood directly, and any other by iterated filtering, with 2,000 particles
 * unless told. Priors play no part. */
LATENS_CALL latens_ssm_fit(const latens_ssm *model, const latens_table *data,
                           const latens_ssm_options *options, const latens_ssm_search *search,
                           latens_ssm_fitted *result, latens_error *error);

typedef struct latens_ssm_profiled {
    const char *name;     /* of a shared scalar parameter or element */
    const double *values; /* (n_values), rising */
    size_t n_values;

    latens_ssm_fitted best; /* with that parameter free */
    /* The 95% likelihood-ratio interval, interpolated; NaN for an end that `values` do not pass. */
    double lower, upper;
    double *logliks, *loglik_se; /* (n_values); the second may be NULL */
    double *params;              /* (n_values, G, P), or NULL */
} latens_ssm_profiled;

/* Maximises over the other parameters at each value of one. */
LATENS_CALL latens_ssm_profile(const latens_ssm *model, const latens_table *data,
                               const latens_ssm_options *options, const latens_ssm_search *search,
                               latens_ssm_profiled *result, latens_error *error);

/* On a worker, with the arguments of the fit or profile. */
LATENS_CALL latens_ssm_fit_task(const latens_ssm *model, const latens_table *data,
                                const latens_ssm_options *options, const latens_ssm_search *search,
                                latens_message request, latens_message *reply, latens_error *error);

/* ---- Posterior draws ---- */

typedef struct latens_ssm_sampler {
    latens_ssm_unknowns unknowns;
    size_t chains;
    /* Each of these is a count for one chain. */
    size_t draws;
    size_t warmup; /* LATENS_SSM_AUTO is 200 for each parameter of an update, and at least 600 */
    size_t paths;  /* LATENS_SSM_AUTO is 50, or fewer for very large data */
    const latens_workers *workers; /* NULL, or they run the chains with latens_ssm_posterior_task */
} latens_ssm_sampler;

/* Four chains of 2,000 draws. */
LATENS_API latens_ssm_sampler latens_ssm_sampler_defaults(void);

/* Checks the counts, and gives the paths of each chain, for sizing outputs. */
LATENS_CALL latens_ssm_sampler_paths(const latens_ssm *model, const latens_table *data,
                                     const latens_ssm_sampler *sampler, size_t *paths,
                                     latens_error *error);

typedef struct latens_ssm_drawn {
    const char *method; /* static text: the exact method's name, or "particle" */
    bool exact;         /* whether the likelihood is; the chains' target is in either case */
    size_t particles, warmup;
    double loglik_sd;   /* the noise of one estimate of the log-likelihood, after warm-up */
    double acceptance;  /* the share of proposals that were taken, after warm-up */
    char warning[1024]; /* empty when there is none */

    /* The caller's arrays; all but the first may be NULL. */
    double *params;      /* (chains, draws, G, P) */
    double *logliks;     /* (chains, draws) */
    bool *estimated;     /* (P) */
    double *paths;       /* (chains, paths, T, V) */
    int64_t *path_draws; /* (paths): the draw of its chain that each path goes with */
} latens_ssm_drawn;

/* Particle-marginal Metropolis-Hastings, or plain Metropolis-Hastings on an exact likelihood.
 * Every parameter that is not fixed needs a prior. Unless told, warm-up sets the particles so that
 * loglik_sd is about 1. See latens_diagnose for summaries. */
LATENS_CALL latens_ssm_posterior(const latens_ssm *model, const latens_table *data,
                                 const latens_ssm_options *options,
                                 const latens_ssm_sampler *sampler, latens_ssm_drawn *result,
                                 latens_error *error);

/* On a worker, with the arguments of that call. */
LATENS_CALL latens_ssm_posterior_task(const latens_ssm *model, const latens_table *data,
                                      const latens_ssm_options *options,
                                      const latens_ssm_sampler *sampler, latens_message request,
                                      latens_message *reply, latens_error *error);

/* Each of `params` holds n_draws sets of values end to end; a set is as in the options. */
typedef struct latens_ssm_param_draws {
    const latens_ssm_param *params;
    size_t n_params, n_draws;
} latens_ssm_param_draws;

/* A forecast, or with `data` NULL a sample, in which each path has its own draw of the parameters,
 * unless the options give their values. Each path has a filter of its own, of 1,000 particles
 * unless told. The summary rests on `result->draws` paths, and the estimate is that of the path
 * whose filter had the lowest effective sample size, with the mean of all their log-likelihoods. */
LATENS_CALL latens_ssm_simulate_draws(const latens_ssm *model, const latens_table *data,
                                      const latens_ssm_options *options,
                                      const latens_ssm_param_draws *draws,
                                      latens_ssm_simulated *result, latens_error *error);

#endif

/* Conjugate Bayesian inference: priors, updates, evidence, groups and changepoints. T is the number
 * of rows, and U that of the numbers that a pair leaves unknown. */
#ifndef LATENS_BAYES_H
#define LATENS_BAYES_H

#include <latens/table.h>

/* ---- Priors. A posterior is a prior too. ---- */

typedef struct latens_bayes_value {
    const char *name;     /* NULL to give it by position */
    const double *values; /* row-major */
    size_t n_dims;        /* 0, 1, 2 or LATENS_BAYES_FLAT */
    size_t shape[2];
} latens_bayes_value;

/* shape[0] numbers, to be given the shape that their parameter or total has. */
#define LATENS_BAYES_FLAT SIZE_MAX

/*   family                  parameters                           unknowns
 *   beta_bernoulli          a, b                                 p
 *   beta_binomial           a, b                                 p
 *   beta_geometric          a, b                                 p
 *   beta_neg_binomial       a, b, size                           p
 *   dirichlet_categorical   alpha (d)                            probs (d)
 *   dirichlet_multinomial   alpha (d)                            probs (d)
 *   gamma_poisson           shape, rate                          rate
 *   gamma_exponential       shape, rate                          rate
 *   normal_normal           mean, sd, noise_sd                   mean
 *   normal_inverse_gamma    mean, kappa, shape, scale            mean, variance
 *   normal_inverse_wishart  mean (d), kappa, df, scale (d, d)    mean (d), cov (d, d)
 *   linear_regression       mean (d), precision (d, d), shape,   coefficients (d), variance
 *                           scale, intercept (1 by default)
 *   pareto_uniform          shape, scale                         high
 *
 * One number in place of a matrix stands for that multiple of the identity. */
typedef struct latens_prior_spec {
    const char *family;
    const latens_bayes_value *parameters;
    size_t n_parameters;
    /* A Dirichlet's symbols, a Wishart's columns or a regression's covariates; or NULL. */
    const char *const *names;
    size_t n_names;
    /* NULL, or as latens_prior_describe gave it: the matrices in factored form, which keeps digits
     * that they lose. It is used only if it reproduces the parameters. */
    const double *factor;
    size_t n_factor;
} latens_prior_spec;

/* Read-only once made, and so safe to share between threads. */
typedef struct latens_prior latens_prior;

LATENS_CALL latens_prior_create(const latens_prior_spec *spec, latens_prior **prior,
                                latens_error *error);
LATENS_API void latens_prior_destroy(latens_prior *prior);
/* Every parameter, named and in order. Valid while the prior lives. */
LATENS_API const latens_prior_spec *latens_prior_describe(const latens_prior *prior);

/* Text such as `gamma_poisson(2, rate=1)` or `dirichlet_categorical([1, 2], symbols=[no, yes])`.
 * The caller frees the text of `format` and `to_json` with latens_free. */
LATENS_CALL latens_prior_parse(const char *text, latens_prior **prior, latens_error *error);
LATENS_CALL latens_prior_format(const latens_prior *prior, char **text, latens_error *error);
LATENS_CALL latens_prior_to_json(const latens_prior *prior, char **text, latens_error *error);
LATENS_CALL latens_prior_from_json(const char *text, size_t length, latens_prior **prior,
                                   latens_error *error);
LATENS_CALL latens_prior_save(const latens_prior *prior, const char *path, latens_error *error);
LATENS_CALL latens_prior_load(const char *path, latens_prior **prior, latens_error *error);

typedef struct latens_prior_layout {
    const latens_bayes_value *unknowns; /* names and shapes only */
    size_t n_unknowns;
    const char *const *components; /* (U): "rate", "probs[small]", "cov[0,1]" */
    size_t n_components;
    /* What changepoints follow through time: the first unknown and, where the second is a variance,
     * its inverse, "precision". */
    const char *const *tracked;
    size_t n_tracked;
    size_t n_columns;    /* that make one observation */
    size_t n_covariates; /* not counting an intercept */
    const char *names;   /* what the spec's names are: "symbols", "columns", "covariates", NULL */
    bool categorical;    /* whether an observation is a symbol */
} latens_prior_layout;

LATENS_API const latens_prior_layout *latens_prior_layout_of(const latens_prior *prior);

/* Each array is (U) or NULL. A moment that diverges is inf, and one that is undefined NaN. */
typedef struct latens_bayes_summary {
    double level; /* of the equal-tailed credible intervals */
    double *mean, *sd;
    double *mode;          /* of all the unknowns jointly; NaN where there is no single one */
    double *lower, *upper; /* NaN for covariances between columns, which have no closed form */
} latens_bayes_summary;

#define LATENS_BAYES_LEVEL 0.95
#define LATENS_BAYES_DRAWS 1000

LATENS_CALL latens_prior_summarize(const latens_prior *prior, const latens_bayes_summary *summary,
                                   latens_error *error);
/* Draws of the unknowns, (n_draws, U). */
LATENS_CALL latens_prior_sample(const latens_prior *prior, size_t n_draws, uint64_t seed,
                                double *draws, latens_error *error);

/* ---- Data ---- */

/* A row whose observation is missing is skipped. The other columns have the table's rows, and are
 * NULL where they do not apply. Columns are matched by name where the prior has names. */
typedef struct latens_bayes_data {
    latens_table table;
    const latens_column *weights;  /* how many times each row counts */
    const latens_column *trials;   /* beta_binomial; beta_bernoulli, for totals in a known order */
    const latens_column *exposure; /* gamma_poisson */
    const latens_column *covariates;
    size_t n_covariates;
} latens_bayes_data;

/* All that a pair needs to know of some data. They serve every prior of the same family and size.
 * Read-only once made. */
typedef struct latens_statistics latens_statistics;

LATENS_CALL latens_statistics_from_rows(const latens_prior *prior, const latens_bayes_data *data,
                                        latens_statistics **statistics, latens_error *error);
/*   beta                     successes, trials
 *   dirichlet                counts (d)
 *   gamma                    events, exposure (for waiting times, their sum)
 *   normal                   n, mean, sd (dividing by n - 1)
 *   normal_inverse_wishart   n, mean (d), cov (d, d) (dividing by n - 1)
 *   linear_regression        n, xx (d, d), xy (d), yy
 *   pareto_uniform           n, largest
 *
 * Binomial, negative binomial, multinomial and Poisson totals have the evidence of a single row. */
LATENS_CALL latens_statistics_from_totals(const latens_prior *prior,
                                          const latens_bayes_value *totals, size_t n_totals,
                                          latens_statistics **statistics, latens_error *error);
LATENS_CALL latens_statistics_merge(const latens_statistics *first, const latens_statistics *second,
                                    latens_statistics **merged, latens_error *error);
LATENS_API void latens_statistics_destroy(latens_statistics *statistics);
/* The rows, weighted, that were not missing. */
LATENS_API double latens_statistics_count(const latens_statistics *statistics);
/* To hand statistics to another process of the same release: their numbers, and the way back. */
LATENS_API const double *latens_statistics_values(const latens_statistics *statistics,
                                                  size_t *n_values);
LATENS_CALL latens_statistics_restore(const latens_prior *prior, const double *values,
                                      size_t n_values, latens_statistics **statistics,
                                      latens_error *error);

/* ---- Inference ---- */

/* Either result may be NULL. No data gives the prior again and log evidence 0. */
LATENS_CALL latens_bayes_update(const latens_prior *prior, const latens_bayes_data *data,
                                latens_prior **posterior, double *log_evidence,
                                latens_error *error);
LATENS_CALL latens_bayes_absorb(const latens_prior *prior, const latens_statistics *statistics,
                                latens_prior **posterior, double *log_evidence,
                                latens_error *error);

/* The log density (T) of each row on its own as the next observation; 0 where it is missing. */
LATENS_CALL latens_bayes_log_predictive(const latens_prior *prior, const latens_bayes_data *data,
                                        double *log_densities, latens_error *error);

/* The setting of the next observation; NULL where it does not apply. */
typedef struct latens_bayes_setting {
    const double *trials;   /* one number: binomial and multinomial */
    const double *exposure; /* one number; 1 if NULL */
    const double *covariates;
    size_t n_covariates;
} latens_bayes_setting;

/* Independent draws (n_draws, n_columns) of the next observation; a symbol by its position. */
LATENS_CALL latens_bayes_sample_predictive(const latens_prior *prior,
                                           const latens_bayes_setting *setting, size_t n_draws,
                                           uint64_t seed, double *draws, latens_error *error);

/* The log Bayes factor of `prior` against another prior for the same data. */
LATENS_CALL latens_bayes_log_factor(const latens_prior *prior, const latens_prior *against,
                                    const latens_bayes_data *data, double *log_factor,
                                    latens_error *error);
/* The same, against the prior given that one component (NULL for the first) equals `value`. */
LATENS_CALL latens_bayes_log_factor_at(const latens_prior *prior, const char *component,
                                       double value, const latens_bayes_data *data,
                                       double *log_factor, latens_error *error);

typedef struct latens_comparison {
    double prob_greater;                                   /* P(b > a) */
    double difference, difference_lower, difference_upper; /* b - a: its mean and interval */
    /* b / a - 1: its median and interval; NaN for an unknown that may be negative */
    double lift, lift_lower, lift_upper;
    double loss_a, loss_b; /* from choosing a, E max(b - a, 0), and from choosing b */
} latens_comparison;

/* Compares one component (NULL for the first) of two independent posteriors, by quadrature. */
LATENS_CALL latens_bayes_compare(const latens_prior *a, const latens_prior *b,
                                 const char *component, double level, latens_comparison *result,
                                 latens_error *error);

/* ---- Groups: each sequence of the table has its own unknowns, drawn from one prior ---- */

/* Everything it points to is its own, and goes with latens_groups_destroy. */
typedef struct latens_groups {
    size_t n_groups;
    const latens_prior *prior;   /* the shared one */
    const double *counts;        /* (G): weighted rows */
    const double *log_evidences; /* (G) */
    double log_evidence;
    double log_bayes_factor; /* against all groups having the same unknowns, under `prior` */
    bool converged;
    const char *warning; /* or NULL */
} latens_groups;

/* With `empirical`, the shared prior is the one of greatest evidence, searched for from `prior`. */
LATENS_CALL latens_bayes_groups(const latens_prior *prior, const latens_bayes_data *data,
                                bool empirical, latens_groups **groups, latens_error *error);
LATENS_API void latens_groups_destroy(latens_groups *groups);
LATENS_CALL latens_groups_posterior(const latens_groups *groups, size_t group,
                                    latens_prior **posterior, latens_error *error);
/* As latens_prior_summarize, with arrays of (G, U). */
LATENS_CALL latens_groups_summarize(const latens_groups *groups,
                                    const latens_bayes_summary *summary, latens_error *error);

/* ---- Changepoints: each segment has its own unknowns, drawn from the prior ---- */

#define LATENS_MAX_CHANGEPOINT_ROWS 200000
#define LATENS_ANY_CHANGES SIZE_MAX

typedef struct latens_changepoint_options {
    /* The prior probability that a row starts a new segment. NaN for 1 / T offline, where it makes
     * about one change expected in each sequence, and 1 / 100 online. */
    double hazard;
    /* Offline, in place of a hazard: exactly so many changes, all placings alike. */
    size_t changes;
    /* Online: the most run lengths to keep; 0 for all. */
    size_t max_runs;
} latens_changepoint_options;

LATENS_API latens_changepoint_options latens_changepoint_defaults(void);

/* The caller points the arrays that it wants at its own memory and leaves the rest NULL. */
typedef struct latens_changepoints {
    double *probs;     /* (T): that a new segment starts at the row; 0 at a sequence's first */
    double *means;     /* (T, n_tracked): posterior means of the row's unknowns */
    int32_t *segments; /* (T): the most probable segmentation, from 0 in each sequence */
    /* (T): at k places after a sequence's first row, the probability that it has k changes */
    double *count_probs;
    double *log_evidences; /* one for each sequence */
    double log_evidence;
    /* NULL, or static text if the prior is not on the data's scale. It needs `segments`. */
    const char *warning;
    double expected_changes; /* in all the sequences; NaN without `probs` */
} latens_changepoints;

/* Exact, in time that grows as the square of a sequence's rows. */
LATENS_CALL latens_bayes_changepoints(const latens_prior *prior, const latens_bayes_data *data,
                                      const latens_changepoint_options *options,
                                      latens_changepoints *result, latens_error *error);

/* For each row, given the rows up to and including it. A run length counts the earlier rows of the
 * row's segment. Arrays are as in latens_changepoints. */
typedef struct latens_runs {
    double *probs;            /* (T): that a new segment starts at the row */
    int64_t *run_lengths;     /* (T): the most probable */
    double *mean_run_lengths; /* (T) */
    double *increments;       /* (T): log p(row | the rows before it) */
    double *means;            /* (T, n_tracked) */
    double log_evidence;      /* of all rows so far */
    double discarded;         /* the share of probability that pruning has dropped so far */
    bool exact;               /* whether no run has been dropped */
    /* NULL, or static text if the prior is not on the scale of the first 20 values. */
    const char *warning;
} latens_runs;

/* The run-length filter of one series that arrives in parts. The prior must outlive it. */
typedef struct latens_run_filter latens_run_filter;

LATENS_CALL latens_run_filter_create(const latens_prior *prior,
                                     const latens_changepoint_options *options,
                                     latens_run_filter **filter, latens_error *error);
LATENS_API void latens_run_filter_destroy(latens_run_filter *filter);
/* After an error the filter is as it was. */
LATENS_CALL latens_run_filter_update(latens_run_filter *filter, const latens_bayes_data *data,
                                     latens_runs *result, latens_error *error);
LATENS_API size_t latens_run_filter_n_rows(const latens_run_filter *filter);
/* As latens_hmm_online_save and _restore, for a filter with the same prior and options. */
LATENS_CALL latens_run_filter_save(const latens_run_filter *filter, void **bytes, size_t *size,
                                   latens_error *error);
LATENS_CALL latens_run_filter_restore(latens_run_filter *filter, const void *bytes, size_t size,
                                      latens_error *error);
/* Returns how many run lengths are kept and, unless the arrays are NULL, writes them, shortest
 * first, with their probabilities. */
LATENS_API size_t latens_run_filter_runs(const latens_run_filter *filter, int64_t *run_lengths,
                                         double *probs);

/* A fresh filter over each sequence. `discarded` is the largest of any. */
LATENS_CALL latens_bayes_filter_runs(const latens_prior *prior, const latens_bayes_data *data,
                                     const latens_changepoint_options *options, latens_runs *result,
                                     latens_error *error);

#endif

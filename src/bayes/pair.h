/* What a conjugate pair is made of.
 *
 * The pairs share four cores: counts (beta, Dirichlet), rates (gamma), linear (the normal ones) and
 * bounds (Pareto). A core turns a prior's parameters into a *state*, and rows into *statistics*,
 * which have the layout of a state followed by the two numbers of lt_tally_kind. Updating is
 * merging statistics into a state. */
#ifndef LT_BAYES_PAIR_H
#define LT_BAYES_PAIR_H

#include "bayes/marginal.h"
#include "data/names.h"
#include "dist/dist.h"

#include <latens/bayes.h>

typedef enum lt_pair_id {
    LT_BETA_BERNOULLI,
    LT_BETA_BINOMIAL,
    LT_BETA_GEOMETRIC,
    LT_BETA_NEG_BINOMIAL,
    LT_DIRICHLET_CATEGORICAL,
    LT_DIRICHLET_MULTINOMIAL,
    LT_GAMMA_POISSON,
    LT_GAMMA_EXPONENTIAL,
    LT_NORMAL_NORMAL,
    LT_NORMAL_INVERSE_GAMMA,
    LT_NORMAL_INVERSE_WISHART,
    LT_LINEAR_REGRESSION,
    LT_PARETO_UNIFORM,
    LT_N_PAIRS
} lt_pair_id;

typedef enum lt_tally_kind {
    LT_TALLY_COUNT, /* the weight of the rows */
    /* Where a row's probability has a coefficient: the log-likelihood at its maximum. Keeping this,
     * and not the sum of the coefficients, leaves no large terms to cancel in the evidence. */
    LT_TALLY_PEAK,
    LT_N_TALLIES
} lt_tally_kind;

enum { LT_MOST_FIELDS = 5, LT_BLOCK_ROWS = 512 };

/* Rows as a core wants them: feature k of row i is features[k * stride + i]. A missing row has
 * weight 0 and harmless features. The arrays are padded with such rows to whole vectors. */
typedef struct lt_block {
    size_t n, stride;
    double *features, *weights;
    bool skips_peak; /* its statistics will give no evidence */
} lt_block;

/* Draws for n elements: number k of element i is values[k * stride + i]. */
typedef struct lt_draws {
    size_t n, stride;
    lt_source source; /* its `draw` counts up as distributions are drawn from */
    double *values;
    double *work; /* n_draw_work arrays of `stride` numbers */
} lt_draws;

typedef struct lt_core {
    /* Sets the prior's sizes and constants from its pair, dim and parameters. */
    void (*lay_out)(latens_prior *prior);
    /* Both return NULL, or the name of the matrix that is not positive (semi)definite, or else
     * words with a space in them that say what is wrong. */
    const char *(*to_state)(const latens_prior *prior, double *state, double *work);
    const char *(*from_totals)(const latens_prior *prior, const double *totals, double *statistics,
                               double *work);
    /* Overwrites the parameters that an update changes. */
    void (*to_parameters)(const latens_prior *prior, const double *state, double *parameters);
    /* Adds statistics to a state or to other statistics, leaving any tallies alone. Returns how far
     * the peak of the two together lies below the sum of their peaks. */
    double (*merge)(const latens_prior *prior, double *into, const double *statistics,
                    double *work);
    double (*log_evidence)(const latens_prior *prior, const double *state, const double *statistics,
                           double *work);
    /* Both fill n_components entries. */
    void (*marginals)(const latens_prior *prior, const double *state, lt_marginal *marginals,
                      double *work);
    void (*mode)(const latens_prior *prior, const double *state, double *mode);
    void (*draw)(const latens_prior *prior, const double *state, lt_draws *draws);
    /* Replaces draws of the unknowns by draws of an observation. `setting` is the trials, the
     * exposure or the covariates. */
    void (*draw_next)(const latens_prior *prior, const double *setting, lt_draws *draws);
} lt_core;

/* For a core whose state is its first parameters as they are. */
const char *lt_plain_to_state(const latens_prior *prior, double *state, double *work);
void lt_plain_to_parameters(const latens_prior *prior, const double *state, double *parameters);

extern const lt_core lt_count_core, lt_rate_core, lt_linear_core, lt_bound_core;

/* Lists of fields end at the first without a name. */
typedef struct lt_pair {
    const char *name;
    const lt_core *core;
    lt_dist_parameter parameters[LT_MOST_FIELDS + 1], totals[LT_MOST_FIELDS], unknowns[3];
    lt_dist_parameter row; /* its name is words for messages, such as "a Poisson count" */
    const char *names;     /* as in latens_prior_layout */
    lt_pair_id id;
    bool has_peak;
} lt_pair;

extern const lt_pair lt_pairs[LT_N_PAIRS];

struct latens_prior {
    const lt_pair *pair;
    size_t dim;      /* the length of its vectors; 1 if it has none */
    double constant; /* a negative binomial's size, the known variance, or 1 for an intercept */
    size_t n_features, n_state;
    size_t n_work;      /* doubles of `work` for the core's functions */
    size_t n_draw_work; /* see lt_draws */
    size_t n_run_fields;
    size_t n_predictors; /* linear core: the features that come before the observation */
    double *parameters;  /* every component of every parameter, in order */
    size_t n_parameters;
    double *state;
    lt_names symbols; /* categorical only */
    latens_prior_spec spec;
    latens_prior_layout layout;
    lt_arena arena;
};

static inline size_t lt_statistics_size(const latens_prior *prior)
{
    return prior->n_state + LT_N_TALLIES;
}

/* Checks values against `fields` and lays them end to end in new memory. A *dim of 0 is found from
 * them. `owner` starts the messages. */
latens_status lt_gather_fields(const char *owner, const lt_dist_parameter *fields,
                               const latens_bayes_value *values, size_t n_values, size_t *dim,
                               double **gathered, lt_arena *arena,
                               latens_error *error) LATENS_MUST_CHECK;
size_t lt_fields_size(const lt_dist_parameter *fields, size_t dim);
/* The error for what to_state or from_totals returned. */
latens_status lt_refuse_fault(const char *owner, const char *fault, const char *definite,
                              latens_error *error) LATENS_MUST_CHECK;

/* A prior like `like` with another state. */
latens_status lt_prior_with_state(const latens_prior *like, const double *state,
                                  latens_prior **prior, latens_error *error) LATENS_MUST_CHECK;
/* The marginal of the component with that name, or of the first for NULL. */
latens_status lt_prior_marginal(const latens_prior *prior, const char *component,
                                lt_marginal *marginal, latens_error *error) LATENS_MUST_CHECK;

/* Merges statistics into others, tallies included. */
void lt_statistics_add(const latens_prior *prior, double *into, const double *statistics,
                       double *work);

/* out = a draw from a scalar family for each element. An argument out of range gives NaN. */
void lt_draw_scalar(lt_draws *draws, lt_dist_id family, lt_dist_operand first,
                    lt_dist_operand second, double *out);
#define LT_FIXED(value) ((lt_dist_operand){&(double){value}, false})
#define LT_EACH(values) ((lt_dist_operand){values, true})

#endif

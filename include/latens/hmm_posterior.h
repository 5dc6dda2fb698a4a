/* Bayesian hidden Markov models, for emissions that have a conjugate pair. */
#ifndef LATENS_HMM_POSTERIOR_H
#define LATENS_HMM_POSTERIOR_H

#include <latens/bayes.h>
#include <latens/diagnostics.h>
#include <latens/hmm.h>

/* All states have the same prior. */
typedef struct latens_hmm_prior {
    double concentration; /* each entry of the Dirichlet priors of `initial` and of each row */
    double stickiness;    /* is added to the entry for staying */
    /* Rule out what is zero in the model's `initial` and `transition`. A fit's zeros are often only
     * underflows, so by default nothing is. A fit from a start always keeps its zeros. */
    bool keep_zeros;
    /* None, or one for each emission: dirichlet_categorical, gamma_poisson, normal_inverse_gamma or
     * normal_inverse_wishart. NULL stands for a weak one on the scale of the data. */
    const latens_prior *const *emissions;
    size_t n_emissions;
} latens_hmm_prior;

typedef struct latens_hmm_posterior_options {
    latens_hmm_prior prior;
    size_t chains, draws; /* draws that each chain keeps */
    size_t warmup;        /* sweeps that it makes first */
    uint64_t seed;
    const latens_workers *workers; /* NULL, or they run the chains with latens_hmm_posterior_task */
} latens_hmm_posterior_options;

LATENS_API latens_hmm_posterior_options latens_hmm_posterior_defaults(void);

/* Everything it points to is its own, and goes with latens_hmm_posterior_destroy. */
typedef struct latens_hmm_draws {
    size_t chains, draws, n_numbers;
    const double *values; /* (chains, draws, n_numbers) */
    /* Names and shapes, in the order of a draw's numbers: "initial", "transition", then those of
     * the emissions, as "step.mean" where there are several. */
    const latens_parameter *parameters;
    size_t n_parameters;
    const char *const *labels; /* (n_numbers): "transition[0,1]" */
    latens_diagnostics diagnostics;
    const char *warning; /* or NULL */
} latens_hmm_draws;

/* Blocked Gibbs sampling, one chain starting from `model` and the others around it. Unless some
 * zeros are kept, each draw's states are numbered so as to be nearest to those of `model`. */
LATENS_CALL latens_hmm_posterior(const latens_hmm *model, const latens_table *data,
                                 const latens_hmm_posterior_options *options,
                                 latens_hmm_draws **draws, latens_error *error);
LATENS_API void latens_hmm_posterior_destroy(latens_hmm_draws *draws);

/* On a worker, with the arguments of that call. */
LATENS_CALL latens_hmm_posterior_task(const latens_hmm *model, const latens_table *data,
                                      const latens_hmm_posterior_options *options,
                                      latens_message request, latens_message *reply,
                                      latens_error *error);

#endif

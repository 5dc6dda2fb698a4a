/* Chains side by side, which pool what they learn in warm-up. */
#ifndef LT_SSM_FIT_SAMPLER_H
#define LT_SSM_FIT_SAMPLER_H

#include "ssm/fit/chain.h"

typedef struct lt_ssm_sampler {
    lt_problem problem; /* whose arena holds the rest */
    lt_target target;
    lt_ssm_chain *chains;
    size_t n_chains, draws, warmup;
    size_t iteration; /* of every chain, counting warm-up */
    lt_chain_stage stage;
    double *history;         /* (chains, warmup, n) */
    double *scratch;         /* for each chain or each parameter, whichever are more */
    double *given, *shrinks; /* by coordinate: the start, and the share of its unit to go by */
    double noise;            /* the variance of the log-likelihood's estimate, as last measured */
} lt_ssm_sampler;

/* Puts each chain near the given values, at a point of some probability. */
latens_status lt_warmup_start(lt_ssm_sampler *sampler, latens_error *error) LATENS_MUST_CHECK;

/* The next iteration at which lt_warmup_adapt is due; the last is the end of warm-up. */
size_t lt_warmup_next_stop(const lt_ssm_sampler *sampler);

/* Sets the proposals, the particles and the stage from the iterations so far. */
latens_status lt_warmup_adapt(lt_ssm_sampler *sampler, latens_error *error) LATENS_MUST_CHECK;

#endif

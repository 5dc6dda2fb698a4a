/* One Metropolis-Hastings chain. With particles, the likelihood in its state is the unbiased
 * estimate that was accepted with the point, so its target is still the exact posterior (Andrieu,
 * Doucet and Holenstein 2010).
 *
 * An iteration updates each block in turn: the shared coordinates, at the cost of every series, and
 * then each series' own, at the cost of that series. */
#ifndef LT_SSM_FIT_CHAIN_H
#define LT_SSM_FIT_CHAIN_H

#include "ssm/fit/problem.h"
#include "ssm/fit/proposal.h"

typedef struct lt_param_block {
    size_t first; /* of its proposal.n coordinates */
    size_t first_series, end_series;
    lt_proposal proposal;
} lt_param_block;

/* What the chains share. It changes only between their steps. */
typedef struct lt_target {
    const lt_problem *problem;
    lt_lang_program *priors[2]; /* of the shared parameters, and of a series' own or NULL */
    lt_param_block *blocks;
    size_t n_blocks;
    size_t particles;
} lt_target;

/* One series' part of the log posterior, and the seed of the filter that estimated it. */
typedef struct lt_term {
    double log_priors[2]; /* with the Jacobians. The shared one is 0 but in the first series */
    double loglik;
    uint64_t seed;
} lt_term;

typedef enum lt_chain_stage {
    LT_EXPLORING, /* one coordinate at a time, each learning its step */
    LT_TUNING,    /* by the proposals, learning the walks' scales */
    LT_SAMPLING,
} lt_chain_stage;

enum { LT_WALK, LT_JUMP };

/* A chain's experience of one block. */
typedef struct lt_record {
    double tried[2], taken[2]; /* walks and jumps */
    double log_scale;
    size_t n_refusals; /* in a row */
} lt_record;

typedef struct lt_ssm_chain {
    const lt_target *target;
    lt_scorer scorer;
    lt_random random;
    double *point, *proposed;
    lt_term *terms, *proposed_terms; /* by series */
    double *steps;                   /* by coordinate */
    lt_record *records;              /* by block */
    double *normals;
    size_t n_faults;    /* proposals that the model refused */
    latens_error fault; /* the first of them */
} lt_ssm_chain;

/* Free its scorer even after a failure. */
latens_status lt_ssm_chain_init(lt_ssm_chain *chain, const lt_target *target, size_t number,
                                lt_arena *arena, latens_error *error) LATENS_MUST_CHECK;

/* What changes as they run. */
void lt_target_archive(lt_archive *archive, lt_target *target);
void lt_ssm_chain_archive(lt_archive *archive, lt_ssm_chain *chain);

/* Works out the terms afresh at the chain's point. *log_posterior may be -inf. */
latens_status lt_ssm_chain_refresh(lt_ssm_chain *chain, double *log_posterior,
                                   latens_error *error) LATENS_MUST_CHECK;

latens_status lt_ssm_chain_iterate(lt_ssm_chain *chain, lt_chain_stage stage, size_t iteration,
                                   latens_error *error) LATENS_MUST_CHECK;

/* The variance of the log-likelihood's estimate in the noisiest update, from `n_runs` of them at
 * the chain's point; inf if one is -inf. */
latens_status lt_ssm_chain_noise(lt_ssm_chain *chain, size_t n_runs, double *variance,
                                 latens_error *error) LATENS_MUST_CHECK;

#endif

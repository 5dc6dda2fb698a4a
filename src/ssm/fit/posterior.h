/* One call for posterior draws, at home or at a worker. */
#ifndef LT_SSM_FIT_POSTERIOR_H
#define LT_SSM_FIT_POSTERIOR_H

#include "ssm/fit/sampler.h"

typedef struct lt_posterior {
    lt_ssm_sampler sampler;
    latens_ssm_drawn *result;
    size_t width; /* G * P */
    size_t until; /* the iteration that ends the step in hand */
    size_t n_paths;
    const latens_workers *workers;
    size_t own_chain;     /* at a worker */
    uint64_t *path_seeds; /* (chains, paths, S) */
} lt_posterior;

/* The draw of its chain that a path goes with. */
static inline size_t lt_draw_of_path(const lt_posterior *run, size_t path)
{
    return (path + 1) * run->sampler.draws / run->n_paths - 1;
}

/* After the last iteration: fills in the rest of the result. */
latens_status lt_posterior_conclude(lt_posterior *run, latens_error *error) LATENS_MUST_CHECK;

#endif

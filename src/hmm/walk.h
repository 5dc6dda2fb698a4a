/* Drawing the next state of a model's chain from one uniform number. */
#ifndef LT_HMM_WALK_H
#define LT_HMM_WALK_H

#include "hmm/model.h"

/* The ways out of each state of the chain, and after the last of those, the ways to start. */
typedef struct lt_hmm_walk {
    const latens_hmm *model;
    size_t *starts;
    int32_t *targets;
    /* Running sums of the probabilities. From a state's last possible way on they are infinite, so
     * that rounding cannot pass it. */
    double *sums;
} lt_hmm_walk;

/* Sets the model's own steps and start. Check the arena. */
void lt_hmm_walk_init(lt_hmm_walk *walk, const latens_hmm *model, lt_arena *arena);
/* The probability of place e is steps[e * pitch]. */
void lt_hmm_walk_set_steps(const lt_hmm_walk *walk, size_t state, const double *steps,
                           size_t pitch);
void lt_hmm_walk_set_start(const lt_hmm_walk *walk, const double *probs);

/* The number of the chain's states stands for the start. */
static inline size_t lt_hmm_walk_from(const lt_hmm_walk *walk, size_t state, double uniform)
{
    size_t way = walk->starts[state];
    for (size_t length = walk->starts[state + 1] - way; length > 1; length -= length / 2)
        way += (size_t)(walk->sums[way + length / 2 - 1] <= uniform) * (length / 2);
    return (size_t)walk->targets[way];
}

#endif

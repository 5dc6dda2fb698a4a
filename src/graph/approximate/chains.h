/* The chains of the Gibbs sampler, one in each lane. */
#ifndef LT_GRAPH_APPROXIMATE_CHAINS_H
#define LT_GRAPH_APPROXIMATE_CHAINS_H

#include "graph/approximate/blocks.h"
#include "simd/dispatch.h"

enum { LT_CHAINS = LT_MOST_LANES };

/* A product of a block's messages through such tables stays above e^-504. */
enum { LT_MILD_RANGE = 8 };

typedef struct lt_chains {
    const lt_field *field;
    /* By table: exp(logs - most) if the logs span at most LT_MILD_RANGE and have no zero; else
     * NULL. */
    const double **weights;
    int32_t *states; /* (n, chains) */
    /* How often each chain has been in each state but a variable's last; see chain_counts. */
    uint32_t *counts;
} lt_chains;

static inline uint32_t *chain_counts(const lt_chains *chains, size_t variable)
{
    return chains->counts + (chains->field->state_start[variable] - variable) * LT_CHAINS;
}

struct lt_chain_kernels {
    /* Draws each of a run of whole blocks given the other variables, and counts the states.
     * `uniforms` is (count, chains). `scratch` is aligned, with 3 LT_CHAINS doubles for each of the
     * members' states. */
    void (*draw)(const lt_chains *chains, const bool *within, const lt_member *members,
                 size_t count, const double *uniforms, double *scratch);
};
LT_DECLARE_KERNELS(struct lt_chain_kernels, lt_chain_kernels);

#endif

/* The chain that inference runs on.
 *
 * With a memory of m states, a state of the chain is the digits, base K, of the last m + 1 states,
 * the newest being the most significant. With dwell times it is k * longest_dwell + d, for a visit
 * to state k that has already lasted d rows (or more, for the last d). Otherwise it is the state.
 */
#ifndef LT_HMM_EXPAND_H
#define LT_HMM_EXPAND_H

#include "hmm/model.h"

/* Checks that the features of `shape` go together, and sets the model's memory and n_rows. */
latens_status lt_hmm_size_chain(latens_hmm *model, const latens_hmm_spec *shape,
                                size_t *n_chain_states, latens_error *error) LATENS_MUST_CHECK;

/* Allocates the chain, as lt_hmm_allocate does with `transition`. Check the model's arena. */
void lt_hmm_make_chain(latens_hmm *model, size_t n_chain_states, const double *transition);

/* The state of the chain in which a sequence that starts in `state` begins. */
size_t lt_hmm_entry_state(const latens_hmm *model, size_t state);

/* The user's state `back` rows before that of a state of the chain, for back <= memory. */
size_t lt_hmm_earlier_state(const latens_hmm *model, size_t chain_state, size_t back);

/* The chain with results for each of its own states, rather than for the user's. */
static inline lt_markov lt_hmm_ungrouped(const latens_hmm *model)
{
    lt_markov markov = model->markov;
    markov.n_groups = markov.n_states;
    markov.group_starts = NULL;
    return markov;
}

/* The chain's edges in order of their source, whether or not they are listed. */
static inline size_t lt_hmm_n_edges(const latens_hmm *model)
{
    return model->markov.edges.all ? model->markov.edges.count : model->n_transitions;
}

static inline lt_edge lt_hmm_edge(const latens_hmm *model, size_t e)
{
    const size_t n = model->n_states;
    return model->markov.edges.all ? model->markov.edges.all[e]
                                   : (lt_edge){(int32_t)(e / n), (int32_t)(e % n), e};
}

/* to = from times the chain's matrix, which `steps` gives by place. */
void lt_hmm_advance(const latens_hmm *model, const double *steps, const double *from, double *to);

/* Turns expected steps on the chain into counts like `transition`. With dwell times they are the
 * steps that end a visit and, on the diagonal, those that do not. */
void lt_hmm_fold_steps(const latens_hmm *model, const double *by_place, double *counts);

/* The next `longest_dwell` to try: up to twice the model's, or 0 at the limit. */
size_t lt_hmm_longer_dwell(const latens_hmm *model);

#endif

/* Going through every outcome of a block whose draws each have finitely many values, and numbering
 * the histories that turn up. */
#ifndef LT_SSM_EXACT_CASES_H
#define LT_SSM_EXACT_CASES_H

#include "ssm/model.h"

enum { LT_MOST_JOINT_VALUES = 4096, LT_MOST_JOINT_HISTORY = 128 };

typedef struct lt_outcome {
    int32_t from, to;
    double prob;
    double log_prob; /* kept up only while the outcome is tiny */
} lt_outcome;

/* Whether `prob` may have lost digits to underflow, or be 0 although the outcome is possible. */
static inline bool lt_outcome_is_tiny(lt_outcome outcome)
{
    return outcome.prob < 1e-290;
}

/* Start from {0}, and free `all`. */
typedef struct lt_outcomes {
    lt_outcome *all;
    size_t count, capacity;
} lt_outcomes;

typedef struct lt_cases {
    const latens_ssm *model;
    size_t n_joint;
    double **joint; /* [place of history][joint value] */
    size_t budget;  /* cases that may still be tried */

    lt_lang_machine *machine;
    int16_t *table;  /* open addressing; a joint value + 1, or 0 */
    size_t *latest;  /* by joint value: the last outcome that led to it */
    double *history; /* of one outcome */
    struct lt_level *levels;
    double **results, *log_weights;
} lt_cases;

/* Free it even after a failure. */
latens_status lt_cases_init(lt_cases *cases, const latens_ssm *model, size_t budget,
                            lt_arena *arena, latens_error *error) LATENS_MUST_CHECK;
void lt_cases_free(lt_cases *cases);

/* What happens between two stops of an itinerary, or before the first. */
typedef struct lt_move {
    enum { LT_STARTS, LT_STEPS, LT_STAYS } kind;
    bool clears;        /* the accumulators, first */
    const void *shared; /* the given phase, prepared */
    lt_outcomes outcomes;
} lt_move;

/* Adds the move's outcomes from these joint values, in their order, each pair once. LT_STARTS takes
 * one source, which means nothing. Past a limit it fails with LATENS_LIMIT. */
latens_status lt_cases_expand(lt_cases *cases, lt_move *move, const int32_t *sources,
                              size_t n_sources, latens_error *error) LATENS_MUST_CHECK;

#endif

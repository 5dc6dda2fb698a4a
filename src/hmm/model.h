/* A hidden Markov model: its numbers, and what is derived from them for the kernels.
 *
 * All the numbers are in one array, so that a gradient or a set of standard errors is another array
 * of the same layout. Where states have a history or dwell times, inference runs on a larger chain
 * (expand.h), whose states come in one group for each of the user's. */
#ifndef LT_HMM_MODEL_H
#define LT_HMM_MODEL_H

#include "chain/codes.h"
#include "data/names.h"
#include "hmm/family.h"

#include <latens/hmm.h>

enum { LT_HMM_MOST_LAGS = 64, LT_HMM_MOST_ARGUMENTS = LT_DIST_MAX_PARAMETERS + 1 };

/* A step whose log is below this may have underflowed, so the chain is given the log itself. */
#define LT_HMM_TINY_LOG (-700)

typedef enum lt_hmm_range {
    LT_HMM_REAL,
    LT_HMM_POSITIVE,
    LT_HMM_NONNEGATIVE,
    LT_HMM_PROBABILITY,
    LT_HMM_SIMPLEX,
    LT_HMM_COVARIANCE,
    LT_HMM_CONSTANT, /* never estimated */
} lt_hmm_range;

/* One named parameter of a part. State k has `size` numbers from offset + k * step. */
typedef struct lt_hmm_argument {
    const char *name;
    lt_hmm_range range;
    size_t n_axes, width, size; /* size is width to the power of n_axes */
    size_t offset, step;
} lt_hmm_argument;

/* One distribution for each state, on one column or on several jointly. An emission is one part,
 * or one for each of its independent columns. */
typedef struct lt_hmm_part {
    const lt_hmm_family *family;
    const lt_dist_family *dist;
    size_t dim; /* as in src/dist */
    size_t emission, first_column, n_columns;
    lt_names symbols;

    /* Its given columns are its lags and then its inputs. Counting those too, the parts' columns
     * are numbered in one run, as slots. */
    size_t lags, n_given, first_slot;
    const size_t *inputs; /* positions among the model's */
    bool centred;

    /* A state's arguments, one after another, are the n_values parameters of its distribution. */
    lt_hmm_argument arguments[LT_HMM_MOST_ARGUMENTS];
    size_t n_arguments, n_values;

    /* One for each state, or if the part is centred, for each state of the chain. */
    size_t n_fixed;
    lt_dist_fixed *by_state;
    double *storage;
    size_t statistics_offset, n_statistics; /* by_state[i]'s are at offset + i * n_statistics */
} lt_hmm_part;

struct latens_hmm {
    lt_arena arena;
    latens_hmm_spec spec;
    size_t n_states, n_columns, n_inputs, n_slots, most_lags;
    const char **columns; /* then the inputs; NULL where unnamed */

    double *numbers;
    size_t n_numbers;
    double *initial, *transition, *coefficients; /* in `numbers` */

    /* `transition` has a row for each history, in which the state itself changes fastest. */
    size_t n_rows, n_transitions;
    size_t *row_starts;       /* (n_rows + 1) */
    size_t *covariate_inputs; /* positions among the inputs */
    double *centres;

    /* The dwell times, if any, are a part without columns that follows the n_parts others. */
    lt_hmm_part *parts, *dwell;
    size_t n_parts;
    /* With covariates, the parts' statistics are followed by those of steps.h. */
    size_t n_statistics, steps_offset;

    size_t memory;          /* earlier states that a state of the chain holds */
    double *chain_initial;  /* for each state of the chain */
    double *steps;          /* probabilities by the places of the chain's edges */
    double *log_transition; /* with covariates */
    double *log_leaving;    /* with dwell times, for each state of the chain */
    lt_markov markov;
    lt_code_table table; /* when the model is one categorical column; else n_codes is 0 */
};

/* Takes the shape of a model from `shape`, whose emissions give n_columns, and n_symbols, lags or
 * n_components where they apply. `transition`, if given, shows which steps can be left out as zero.
 * The numbers are still to be written, and then taken in with lt_hmm_refresh. */
latens_status lt_hmm_allocate(const latens_hmm_spec *shape, latens_hmm **model,
                              latens_error *error) LATENS_MUST_CHECK;

/* Checks the numbers and derives the rest from them. */
latens_status lt_hmm_refresh(latens_hmm *model, latens_error *error) LATENS_MUST_CHECK;

/* Like lt_hmm_allocate, with the numbers copied too. */
latens_status lt_hmm_copy(const latens_hmm *model, latens_hmm **copy,
                          latens_error *error) LATENS_MUST_CHECK;

/* A state with given columns has no mean of its own, so its first parameter stands in. */
lt_dist_moments lt_hmm_moments_of(const latens_hmm *model, const lt_hmm_part *part, size_t column,
                                  size_t state);
/* The states by the mean or the spread of the first column, a symbol counting as its position. */
void lt_hmm_sort_states(const latens_hmm *model, bool by_spread, size_t *order);
/* Writes numbers in which state k is state order[k] of `from`. Not for sparse transitions. */
void lt_hmm_permute(const latens_hmm *model, const size_t *order, const double *from, double *to);

/* A description like the model's own whose arrays point into `numbers`. Check the arena. */
latens_hmm_spec lt_hmm_view(const latens_hmm *model, const double *numbers, lt_arena *arena);

/* Between `numbers` and one state's parameters as in dist/fixed.h. */
void lt_hmm_part_load(const lt_hmm_part *part, const double *numbers, size_t state,
                      double *parameters);
void lt_hmm_part_store(const lt_hmm_part *part, const double *parameters, size_t state,
                       double *numbers);

static inline size_t lt_hmm_parameter_size(const latens_parameter *parameter)
{
    size_t size = 1;
    for (size_t axis = 0; axis < parameter->n_dims; axis++)
        size *= parameter->shape[axis];
    return size;
}

/* One past the last part, the dwell times included. */
static inline const lt_hmm_part *lt_hmm_parts_end(const latens_hmm *model)
{
    return model->parts + model->n_parts + (model->dwell != NULL);
}

/* The state that an entry of `transition`, in the given row, leads to. */
static inline size_t lt_hmm_target(const latens_hmm *model, size_t row, size_t entry)
{
    return model->spec.targets ? (size_t)model->spec.targets[entry]
                               : entry - model->row_starts[row];
}

/* The user's state that a state of the chain belongs to. */
static inline size_t lt_hmm_owner(const latens_hmm *model, size_t chain_state)
{
    return model->markov.group_of ? (size_t)model->markov.group_of[chain_state] : chain_state;
}

/* For messages: the name of a column or input, or its number. */
typedef struct lt_hmm_label {
    char chars[128];
} lt_hmm_label;
lt_hmm_label lt_hmm_column_label(const latens_hmm *model, size_t column);

#endif

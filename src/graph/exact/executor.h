/* Running a program. What all threads share is prepared once; each then has an executor of its own.
 */
#ifndef LT_GRAPH_EXACT_EXECUTOR_H
#define LT_GRAPH_EXACT_EXECUTOR_H

#include "graph/exact/program.h"
#include "graph/exact/tensor.h"

/* A leaf's values move by `stride` for each state of a cut variable. */
typedef struct lt_cut_axis {
    uint32_t leaf, variable;
    size_t stride;
} lt_cut_axis;

typedef struct lt_prepared {
    const lt_program *program;
    lt_tensor *leaves; /* in the program's layout; the unit is all ones, as wide as the root */
    lt_scale scale;    /* taken out of them */
    lt_cut_axis *cut_axes;
    size_t n_cut_axes;
    lt_contraction *contractions; /* one for each step, or NULL to compile each as it comes */
} lt_prepared;

/* A program that is `reused`, for slices or for rows, has its steps compiled beforehand. */
latens_status lt_prepare(const lt_program *program, bool reused, lt_arena *arena,
                         lt_prepared *prepared, latens_error *error);

/* Those of a, b and c in the step's contraction. */
void lt_step_scopes(const lt_program *program, lt_step step, lt_scope scopes[3]);

typedef struct lt_executor {
    const lt_prepared *prepared;
    lt_tensor *values, *gradients; /* of each node */
    double *memory;
    double *beliefs;      /* what the readings found, normalised */
    uint32_t *cut_states; /* of the slice in hand, counting live states only */
    lt_tensor_workspace workspace;
    lt_arena arena;
} lt_executor;

/* Free the executor even after a failure. One that is all zeros may be freed too. */
latens_status lt_executor_start(lt_executor *executor, const lt_prepared *prepared,
                                latens_error *error);
void lt_executor_free(lt_executor *executor);

/* The last variable of the cutset changes fastest from slice to slice. */
void lt_executor_set_slice(lt_executor *executor, size_t slice);

/* The upward pass. Gives the log of the root's value: one, or one for each row in the lanes. */
latens_status lt_executor_go_up(lt_executor *executor, double *log_weights, latens_error *error);

/* Steps from `first` up to `end`, none of which traces. */
latens_status lt_executor_run(lt_executor *executor, size_t first, size_t end, latens_error *error);

#endif

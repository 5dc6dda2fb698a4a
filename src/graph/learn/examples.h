/* The likelihood of labelled examples under a log-linear model. Examples with the same graph share
 * its compiled inference, and go through it side by side. */
#ifndef LT_GRAPH_LEARN_EXAMPLES_H
#define LT_GRAPH_LEARN_EXAMPLES_H

#include "graph/learn/expect.h"
#include "graph/learn/loglinear.h"

typedef struct lt_labelled {
    const latens_example *example;
    size_t number;
    const int32_t *labels;
    bool complete;
} lt_labelled;

/* Start from the first four members. */
typedef struct lt_examples {
    lt_loglinear_layout layout;
    const lt_inference *inference;
    lt_labelled *labelled; /* checked; they get sorted by graph */
    size_t count;

    struct lt_example_family *families;
    struct lt_example_group *groups;
    size_t n_families, n_groups;
    double *scratch;
    size_t table_room, scratch_room; /* of one worker */
    const double *weights;
    lt_sums sums;
    lt_arena arena;
} lt_examples;

latens_status lt_examples_prepare(lt_examples *examples, latens_error *error) LATENS_MUST_CHECK;
/* Leaves the gradient at the padded `weights` in sums.totals, with its extras. */
latens_status lt_examples_evaluate(lt_examples *examples, const double *weights,
                                   latens_error *error) LATENS_MUST_CHECK;
void lt_examples_free(lt_examples *examples);

#endif

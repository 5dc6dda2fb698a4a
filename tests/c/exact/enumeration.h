/* Small random models, and the answers that come from listing every assignment. */
#ifndef TESTS_EXACT_ENUMERATION_H
#define TESTS_EXACT_ENUMERATION_H

#include "graph/exact/exact.h"
#include "numeric/random.h"

enum { MOST_VARIABLES = 16, MOST_STATES = 7 };

typedef enum potentials {
    MILD,
    WITH_ZEROS,
    EXTREME,    /* from 1e-300 to 1e300, and zeros */
    LARGE_LOGS, /* log potentials from -2000 to 2000, and -inf */
    BAYES_NET,
    N_POTENTIALS
} potentials;

/* At most `most_assignments` joint states. Variables may have one state or lie in no factor. A
 * third of the models are forests. */
latens_graph *random_model(lt_random *random, potentials kind, size_t most_assignments);

/* Observes each variable with the given probability. */
void random_evidence(lt_random *random, const latens_graph *graph, double share, int32_t *given);

/* Up to `most` variables in random order, stored in `variables`. */
latens_graph_list random_list(lt_random *random, const latens_graph *graph, size_t most,
                              uint32_t *variables);

double log_weight_of(const latens_graph *graph, const int32_t *states);

typedef struct enumeration {
    const latens_graph *graph;
    size_t count;
    double *probs; /* of each assignment, the last variable fastest */
    double log_z;
} enumeration;

/* The caller frees `probs`. */
enumeration enumerate(const latens_graph *graph, const int32_t *given);

/* The joint of some variables, which the caller frees. */
double *enumerated_joint(const enumeration *all, latens_graph_list list, size_t *size);

/* Where their states are in that joint. states[i] belongs to the list's variable i. */
size_t joint_index(const latens_graph *graph, latens_graph_list list, const int32_t *states);

#endif

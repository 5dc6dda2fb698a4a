/* Belief propagation on any factor graph, with each factor f given a share r_f of 1 (loopy BP) or
 * its share in a mixture of forests (Wainwright, Jaakkola and Willsky, 2005):
 *
 *     belief_v = node_v * prod_f message_fv ^ r_f
 *     belief_f = table_f ^ (1 / r_f) * prod_v belief_v / message_fv,   with sum Z_f
 *     message_fv <- the marginal of belief_f on v, over belief_v / message_fv
 *
 * With the sums Z_v taken out of the beliefs, log Z is about sum_v log Z_v + sum_f r_f log Z_f.
 *
 * With the shares of forests, that is an upper bound at a fixed point. It is one for any messages
 * once each log Z_f is raised by its slack, the greatest log ratio of a marginal of belief_f to a
 * belief_v: sum each forest out from its leaves, and each factor gives at most its slack. */
#ifndef LT_GRAPH_APPROXIMATE_MESSAGES_H
#define LT_GRAPH_APPROXIMATE_MESSAGES_H

#include "graph/approximate/coupling.h"
#include "simd/dispatch.h"

enum { LT_BUNDLE = LT_MOST_LANES };

/* Factors of one shape that are updated together, one in each lane. Spare lanes repeat the first.
 */
typedef struct lt_factor_bundle {
    uint32_t factors[LT_BUNDLE];
    uint32_t count, arity;
    uint32_t n_states; /* of all the variables of one factor */
    bool has_zeros;
    const lt_coupling *shared; /* NULL if each lane has its own table */
    const double *weights;     /* those, as (entries, lanes) */
    const int32_t *starts;     /* (arity, lanes): each variable's state_start */
    double *messages;          /* (n_states, lanes), in logs; 0 for a state that is ruled out */
} lt_factor_bundle;

typedef struct lt_messages {
    const lt_field *field;
    const double *shares; /* NULL when all are 1 */
    double *beliefs;      /* in logs */
    double damping;
    double floor; /* of a message: zeros in a cycle can drive one down without end */
} lt_messages;

/* `scratch` is aligned, and has room for this many doubles for each of a bundle's n_states. */
enum { LT_BUNDLE_SCRATCH = 4 * LT_MOST_LANES };

struct lt_message_kernels {
    /* Returns the largest change of a message, before damping. */
    double (*update)(const lt_messages *messages, const lt_factor_bundle *bundle, double *scratch);
    /* Each lane's log Z_f and slack. */
    void (*measure)(const lt_messages *messages, const lt_factor_bundle *bundle, double *scratch,
                    double *log_sums, double *slacks);
};
LT_DECLARE_KERNELS(struct lt_message_kernels, lt_message_kernels);

static inline double share_of(const lt_messages *messages, size_t factor)
{
    return messages->shares ? messages->shares[factor] : 1;
}

#endif

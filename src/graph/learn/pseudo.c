/* Pseudo-likelihood (Besag 1975). The score of a state is the sum of the tables' entries when its
 * variable takes it and all others keep theirs. */
#include "graph/learn/descent.h"

/* Along each axis through each factor's entry, adds the tables to the scores, or else the scores to
 * the gradient. */
LT_INLINE void cross(const latens_graph *shape, const int32_t *states, const double *values,
                     double *scores, double *gradient)
{
    for (size_t f = 0; f < shape->n_factors; f++) {
        size_t entry = shape_entry(shape, f, states), stride = 1;
        for (size_t i = shape->scope_start[f + 1]; i-- > shape->scope_start[f];) {
            uint32_t v = shape->scopes[i];
            size_t count = shape->n_states[v], at = entry - (size_t)states[v] * stride;
            double *own = scores + shape->state_start[v];
            for (size_t k = 0; k < count; k++, at += stride) {
                if (values)
                    own[k] += values[at];
                else
                    gradient[at] += own[k];
            }
            stride *= count;
        }
    }
}

double lt_pseudo_loglik(const latens_graph *shape, const double *values, const int32_t *states,
                        double weight, double *scores, double *gradient)
{
    const size_t *start = shape->state_start;
    size_t n = shape->n_variables;
    for (size_t i = 0; i < start[n]; i++)
        scores[i] = 0;
    cross(shape, states, values, scores, NULL);
    double loglik = 0, product = 1;
    for (size_t v = 0; v < n; v++) {
        double most = -INFINITY;
        for (size_t i = start[v]; i < start[v + 1]; i++)
            most = scores[i] > most ? scores[i] : most;
        for (size_t i = start[v]; i < start[v + 1]; i++)
            scores[i] -= most;
        loglik += scores[start[v] + (size_t)states[v]];
    }
    LT_KERNELS(lt_tensor_kernels)->exp(scores, start[n]);
    for (size_t v = 0; v < n; v++) {
        double total = 0;
        for (size_t i = start[v]; i < start[v + 1]; i++)
            total += scores[i];
        double factor = -weight / total;
        for (size_t i = start[v]; i < start[v + 1]; i++)
            scores[i] *= factor;
        scores[start[v] + (size_t)states[v]] += weight;
        product *= total;
        if (product > 1e200) {
            loglik -= log(product);
            product = 1;
        }
    }
    cross(shape, states, NULL, scores, gradient);
    return weight * (loglik - log(product));
}

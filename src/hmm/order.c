/* Putting a model's states in order. */
#include "hmm/model.h"

#include <math.h>
#include <string.h>

/* Each digit of an entry's number, base K, is a state. */
static size_t permuted_entry(const latens_hmm *model, const size_t *order, size_t entry)
{
    size_t result = 0;
    for (size_t axis = 0, scale = 1; axis <= model->spec.order; axis++, scale *= model->n_states)
        result += order[entry / scale % model->n_states] * scale;
    return result;
}

void lt_hmm_permute(const latens_hmm *model, const size_t *order, const double *from, double *to)
{
    const size_t n = model->n_states;
    for (size_t e = 0; e < model->n_transitions; e++) {
        const size_t source = permuted_entry(model, order, e);
        for (size_t c = 0; c <= model->spec.n_covariates; c++)
            to[n + c * model->n_transitions + e] = from[n + c * model->n_transitions + source];
    }
    for (size_t k = 0; k < n; k++) {
        to[k] = from[order[k]];
        for (const lt_hmm_part *part = model->parts; part < lt_hmm_parts_end(model); part++) {
            for (const lt_hmm_argument *a = part->arguments;
                 a < part->arguments + part->n_arguments; a++)
                memcpy(to + a->offset + k * a->step, from + a->offset + order[k] * a->step,
                       a->size * sizeof *to);
        }
    }
}

lt_dist_moments lt_hmm_moments_of(const latens_hmm *model, const lt_hmm_part *part, size_t column,
                                  size_t state)
{
    if (!part->n_given)
        return lt_dist_moments_of(&part->by_state[state], column, NULL);
    const lt_hmm_argument *first = part->arguments, *second = first + (part->n_arguments > 1);
    const double spread = model->numbers[second->offset + state * second->step];
    return (lt_dist_moments){model->numbers[first->offset + state * first->step], spread * spread};
}

/* Where the chosen moment agrees to within a fit's accuracy, the other decides, and then the next
 * column. */
static bool comes_before(const latens_hmm *model, bool by_spread, size_t first, size_t second)
{
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++) {
        for (size_t column = 0; column < part->n_columns; column++) {
            const lt_dist_moments a = lt_hmm_moments_of(model, part, column, first);
            const lt_dist_moments b = lt_hmm_moments_of(model, part, column, second);
            const double variance = fmin(a.variance, b.variance);
            const bool spreads_differ = fabs(a.variance - b.variance) > 1e-6 * variance;
            if (!(by_spread && spreads_differ) &&
                fabs(a.mean - b.mean) > (isfinite(variance) ? 1e-6 * sqrt(variance) : 0))
                return a.mean < b.mean;
            if (spreads_differ)
                return a.variance < b.variance;
        }
    }
    return false;
}

void lt_hmm_sort_states(const latens_hmm *model, bool by_spread, size_t *order)
{
    for (size_t k = 0; k < model->n_states; k++) {
        size_t place = k;
        for (; place && comes_before(model, by_spread, k, order[place - 1]); place--)
            order[place] = order[place - 1];
        order[place] = k;
    }
}

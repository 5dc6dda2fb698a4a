/* Copying a model, with its states in another order. */
#include "hmm/model.h"

#include <math.h>
#include <string.h>

static void copy_parameter(const latens_parameter *from, const size_t *order, latens_parameter *to)
{
    size_t size = 1;
    for (size_t axis = 1; axis < from->n_dims; axis++)
        size *= from->shape[axis];
    for (size_t k = 0; k < from->shape[0]; k++)
        memcpy((double *)to->values + k * size, from->values + (order ? order[k] : k) * size,
               size * sizeof(double));
    to->n_dims = from->n_dims;
    memcpy(to->shape, from->shape, sizeof to->shape);
}

latens_status lt_hmm_copy(const latens_hmm *model, const size_t *order, latens_hmm **copy,
                          latens_error *error)
{
    const latens_hmm_spec *spec = &model->spec;
    const size_t n = model->n_states;
    latens_status status =
        lt_hmm_allocate(n, spec->states, spec->emissions, spec->n_emissions, copy, error);
    if (status)
        return status;
    for (size_t i = 0; i < n; i++) {
        const size_t from = order ? order[i] : i;
        (*copy)->initial[i] = model->initial[from];
        for (size_t j = 0; j < n; j++)
            (*copy)->transition[i * n + j] = model->transition[from * n + (order ? order[j] : j)];
    }
    for (size_t i = 0; i < spec->n_emissions; i++) {
        for (size_t p = 0; p < spec->emissions[i].n_parameters; p++)
            copy_parameter(&spec->emissions[i].parameters[p], order,
                           (latens_parameter *)&(*copy)->spec.emissions[i].parameters[p]);
    }
    return LATENS_OK;
}

/* Means that agree to within a fit's accuracy leave the choice to the spread, and then to the next
 * column. */
static bool comes_before(const latens_hmm *model, size_t a, size_t b)
{
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++) {
        for (size_t column = 0; column < part->n_columns; column++) {
            double mean_a, mean_b, variance_a, variance_b;
            part->family->moments(&part->by_state[a], column, &mean_a, &variance_a);
            part->family->moments(&part->by_state[b], column, &mean_b, &variance_b);
            if (fabs(mean_a - mean_b) > 1e-6 * sqrt(fmin(variance_a, variance_b)))
                return mean_a < mean_b;
            if (fabs(variance_a - variance_b) > 1e-6 * fmin(variance_a, variance_b))
                return variance_a < variance_b;
        }
    }
    return false;
}

void lt_hmm_sort_states(const latens_hmm *model, size_t *order)
{
    for (size_t k = 0; k < model->n_states; k++) {
        size_t place = k;
        for (; place && comes_before(model, k, order[place - 1]); place--)
            order[place] = order[place - 1];
        order[place] = k;
    }
}

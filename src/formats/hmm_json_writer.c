/* Writing hidden Markov models as JSON. */
#include "formats/hmm_json.h"

#include "base/error.h"
#include "base/memory.h"

#include <string.h>

/* A full matrix is written as lists of its non-zeros from this many states on, if at most one in
 * LISTED_SHARE is not zero. */
enum { LISTED_STATES = 32, LISTED_SHARE = 4 };

lt_hmm_axes lt_hmm_transition_axes(const latens_hmm_spec *spec)
{
    if (spec->targets)
        return (lt_hmm_axes){1, {spec->n_entries}};
    lt_hmm_axes axes = {.count = lt_max(spec->order, 1) + 1};
    for (size_t axis = 0; axis < axes.count; axis++)
        axes.sizes[axis] = spec->n_states;
    return axes;
}

static void write_lists(lt_json_writer *json, const latens_hmm_spec *spec, const char *noun,
                        const double *values)
{
    lt_json_integers(json, "from", spec->sources, 1, &spec->n_entries);
    lt_json_integers(json, "to", spec->targets, 1, &spec->n_entries);
    lt_json_numbers(json, noun, values, 1, &spec->n_entries);
}

void lt_hmm_json_steps(lt_json_writer *json, const char *key, const latens_hmm_spec *spec,
                       const char *noun, const double *values)
{
    if (!spec->targets) {
        const lt_hmm_axes axes = lt_hmm_transition_axes(spec);
        lt_json_numbers(json, key, values, axes.count, axes.sizes);
        return;
    }
    lt_json_begin_object(json, key);
    write_lists(json, spec, noun, values);
    lt_json_end_object(json);
}

static latens_status write_transition(lt_json_writer *json, const latens_hmm_spec *spec,
                                      latens_error *error)
{
    const size_t n = spec->n_states;
    const size_t n_cells = spec->targets || spec->order > 1 || n < LISTED_STATES ? 0 : n * n;
    size_t count = 0;
    for (size_t cell = 0; cell < n_cells; cell++)
        count += spec->transition[cell] != 0;
    if (!count || count > n_cells / LISTED_SHARE) {
        lt_hmm_json_steps(json, "transition", spec, "probs", spec->transition);
        return LATENS_OK;
    }
    double *probs = lt_alloc(count, sizeof(double) + 2 * sizeof(int32_t));
    if (!probs)
        return lt_fail_memory(error);
    int32_t *from = (void *)(probs + count), *to = from + count;
    for (size_t cell = 0, entry = 0; cell < n_cells; cell++) {
        if (spec->transition[cell] == 0)
            continue;
        from[entry] = (int32_t)(cell / n);
        to[entry] = (int32_t)(cell % n);
        probs[entry++] = spec->transition[cell];
    }
    lt_json_begin_object(json, "transition");
    lt_json_bool(json, "dense", true);
    write_lists(json, &(latens_hmm_spec){.sources = from, .targets = to, .n_entries = count},
                "probs", probs);
    lt_json_end_object(json);
    lt_free(probs);
    return LATENS_OK;
}

static void write_emission(lt_json_writer *json, const char *key, const latens_emission *emission)
{
    lt_json_begin_object(json, key);
    if (emission->columns && emission->n_columns == 1)
        lt_json_string(json, "column", emission->columns[0]);
    else if (emission->columns)
        lt_json_strings(json, "columns", emission->columns, emission->n_columns);
    lt_json_string(json, "family", emission->family);
    if (emission->n_symbols)
        lt_json_strings(json, "symbols", emission->symbols, emission->n_symbols);
    if (emission->n_covariates)
        lt_json_strings(json, "covariates", emission->covariates, emission->n_covariates);
    if (emission->centred)
        lt_json_bool(json, "centred", true);
    if (emission->trials)
        lt_json_string(json, "trials", emission->trials);
    for (size_t i = 0; i < emission->n_parameters; i++) {
        const latens_parameter *parameter = &emission->parameters[i];
        lt_json_numbers(json, parameter->name, parameter->values, parameter->n_dims,
                        parameter->shape);
    }
    lt_json_end_object(json);
}

/* The arrays that follow `transition`. */
static void write_the_rest(lt_json_writer *json, const latens_hmm_spec *spec)
{
    if (spec->n_covariates) {
        const lt_hmm_axes like = lt_hmm_transition_axes(spec);
        size_t shape[1 + LT_COUNT(like.sizes)] = {spec->n_covariates};
        memcpy(shape + 1, like.sizes, sizeof like.sizes);
        lt_json_numbers(json, "transition_coefficients", spec->coefficients, 1 + like.count, shape);
    }
    if (spec->dwell)
        write_emission(json, "dwell", spec->dwell);
    lt_json_begin_array(json, "emissions");
    for (size_t i = 0; i < spec->n_emissions; i++)
        write_emission(json, NULL, &spec->emissions[i]);
    lt_json_end_array(json);
}

void lt_hmm_json_arrays(lt_json_writer *json, const char *key, const latens_hmm_spec *spec)
{
    if (!spec) {
        lt_json_string(json, key, NULL);
        return;
    }
    lt_json_begin_object(json, key);
    lt_json_numbers(json, "initial", spec->initial, 1, &spec->n_states);
    lt_hmm_json_steps(json, "transition", spec, "probs", spec->transition);
    write_the_rest(json, spec);
    lt_json_end_object(json);
}

latens_status latens_hmm_to_json(const latens_hmm *model, char **text, latens_error *error)
{
    const latens_hmm_spec *spec = latens_hmm_describe(model);
    lt_json_writer json = lt_json_begin_model(LT_HMM_FORMAT, LT_HMM_FORMAT_VERSION);
    *text = NULL;
    lt_json_strings(&json, "states", spec->states, spec->n_states);
    if (spec->stationary)
        lt_json_string(&json, "initial", "stationary");
    else
        lt_json_numbers(&json, "initial", spec->initial, 1, &spec->n_states);
    latens_status status = write_transition(&json, spec, error);
    if (status) {
        lt_free(json.text.chars);
        return status;
    }
    if (spec->n_covariates) {
        lt_json_strings(&json, "transition_covariates", spec->covariates, spec->n_covariates);
        lt_json_numbers(&json, "transition_centres", spec->centres, 1, &spec->n_covariates);
    }
    if (spec->dwell)
        lt_json_count(&json, "longest_dwell", spec->longest_dwell);
    write_the_rest(&json, spec);
    lt_json_end_object(&json);
    return lt_json_finish(&json, text, error);
}

latens_status latens_hmm_save(const latens_hmm *model, const char *path, latens_error *error)
{
    char *text;
    latens_status status = latens_hmm_to_json(model, &text, error);
    return status ? status : lt_write_and_free(path, text, error);
}

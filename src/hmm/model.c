/* A model's memory and its description. */
#include "hmm/model.h"

#include "base/error.h"
#include "hmm/expand.h"
#include "hmm/parts.h"

#include <stdio.h>
#include <string.h>

static latens_status check_entries(const latens_hmm_spec *shape, latens_error *error)
{
    for (size_t e = 0; e < shape->n_entries; e++) {
        const int32_t from = shape->sources[e], to = shape->targets[e];
        if ((size_t)from >= shape->n_states || (size_t)to >= shape->n_states)
            return lt_fail(error, LATENS_INPUT,
                           "transition entry %zu is from %d to %d, but there are %zu states", e,
                           from, to, shape->n_states);
        if (e && (from < shape->sources[e - 1] ||
                  (from == shape->sources[e - 1] && to <= shape->targets[e - 1])))
            return lt_fail(error, LATENS_INPUT,
                           "transition entry %zu, from %d to %d, is repeated or out of order; sort "
                           "them by source and then by target",
                           e, from, to);
    }
    return LATENS_OK;
}

static void lay_out_transitions(latens_hmm *model, const latens_hmm_spec *shape)
{
    lt_arena *arena = &model->arena;
    latens_hmm_spec *spec = &model->spec;
    model->n_transitions = shape->targets ? shape->n_entries : model->n_rows * model->n_states;
    model->n_numbers = model->n_states + lt_times(model->n_transitions, 1 + shape->n_covariates);
    size_t *starts = model->row_starts = LT_ZEROED(arena, size_t, model->n_rows + 1);
    for (size_t e = 0; starts && shape->targets && e < shape->n_entries; e++)
        starts[shape->sources[e] + 1]++;
    for (size_t row = 0; starts && row < model->n_rows; row++)
        starts[row + 1] += starts[row] + (shape->targets ? 0 : model->n_states);
    if (shape->targets) {
        spec->n_entries = shape->n_entries;
        spec->sources = lt_arena_copy(arena, shape->sources, shape->n_entries, sizeof(int32_t));
        spec->targets = lt_arena_copy(arena, shape->targets, shape->n_entries, sizeof(int32_t));
    }
    if (!shape->n_covariates)
        return;
    spec->n_covariates = shape->n_covariates;
    spec->covariates = lt_names_copy(shape->covariates, shape->n_covariates, arena);
    spec->centres = model->centres = LT_ZEROED(arena, double, shape->n_covariates);
    if (shape->centres && model->centres)
        memcpy(model->centres, shape->centres, shape->n_covariates * sizeof(double));
    model->log_transition = LT_NEW(arena, double, model->n_transitions);
}

static latens_status check_names(latens_hmm *model, latens_error *error)
{
    const size_t n_all = model->n_columns + model->n_inputs;
    size_t n_named = 0;
    for (size_t i = 0; i < n_all; i++)
        n_named += model->columns[i] != NULL;
    if (n_named && n_named < n_all)
        return lt_fail(error, LATENS_INPUT, "%s",
                       model->n_inputs
                           ? "with covariates or trials, every emission must name its columns"
                           : "name the columns of every emission, or of none");
    lt_names index;
    latens_status status =
        lt_names_index(&index, model->columns, n_named, "column", &model->arena, error);
    if (!status)
        status = lt_names_index(&index, model->spec.covariates, model->spec.n_covariates,
                                "covariate", &model->arena, error);
    return status ? status
                  : lt_names_index(&index, model->spec.states, model->n_states, "state",
                                   &model->arena, error);
}

/* An array is (K), with an axis for the columns where they are independent and several (or where
 * the caller gave one), and then the argument's own axes. */
static void describe_parameters(const latens_hmm *model, const lt_hmm_part *part,
                                const double *numbers, latens_emission *emission, lt_arena *arena)
{
    const size_t n_parts = part->arguments->step / part->arguments->size;
    const bool has_columns =
        n_parts > 1 || (part->n_columns && !part->family->joint && emission->n_parameters &&
                        emission->parameters->n_dims == 2 + part->arguments->n_axes);
    latens_parameter *parameters = LT_NEW(arena, latens_parameter, part->n_arguments);
    for (size_t p = 0; parameters && p < part->n_arguments; p++) {
        const lt_hmm_argument *argument = &part->arguments[p];
        latens_parameter *parameter = &parameters[p];
        *parameter =
            (latens_parameter){argument->name, numbers + argument->offset, 1, {model->n_states}};
        if (has_columns)
            parameter->shape[parameter->n_dims++] = n_parts;
        for (size_t axis = 0; axis < argument->n_axes; axis++)
            parameter->shape[parameter->n_dims++] = argument->width;
    }
    emission->parameters = parameters;
    emission->n_parameters = part->n_arguments;
}

latens_hmm_spec lt_hmm_view(const latens_hmm *model, const double *numbers, lt_arena *arena)
{
    latens_hmm_spec view = model->spec;
    latens_emission *emissions = LT_NEW(arena, latens_emission, view.n_emissions + 1);
    for (const lt_hmm_part *part = model->parts; emissions && part < lt_hmm_parts_end(model);
         part++) {
        if (part > model->parts && part->emission == part[-1].emission)
            continue;
        emissions[part->emission] =
            part == model->dwell ? *view.dwell : view.emissions[part->emission];
        describe_parameters(model, part, numbers, &emissions[part->emission], arena);
    }
    view.emissions = emissions;
    view.dwell = view.dwell && emissions ? emissions + view.n_emissions : NULL;
    view.initial = numbers;
    view.transition = numbers + model->n_states;
    view.coefficients = view.n_covariates ? view.transition + model->n_transitions : NULL;
    return view;
}

static latens_status lay_out(latens_hmm *model, const latens_hmm_spec *shape, latens_error *error)
{
    lt_arena *arena = &model->arena;
    size_t n_chain_states;
    latens_status status = lt_hmm_size_chain(model, shape, &n_chain_states, error);
    if (status)
        return status;
    model->spec.states = lt_names_copy(shape->states, model->n_states, arena);
    lay_out_transitions(model, shape);
    status = lt_hmm_add_parts(model, shape, n_chain_states, error);
    if (status)
        return status;
    model->covariate_inputs = lt_hmm_add_inputs(model, shape->covariates, shape->n_covariates);
    model->steps_offset = model->n_statistics;
    if (shape->n_covariates)
        model->n_statistics += 2 * (1 + shape->n_covariates) * model->n_transitions;
    model->numbers = model->initial = LT_ZEROED(arena, double, model->n_numbers);
    if (arena->failed)
        return lt_fail_memory(error);
    model->transition = model->numbers + model->n_states;
    model->coefficients = model->transition + model->n_transitions;
    model->spec = lt_hmm_view(model, model->numbers, arena);
    lt_hmm_make_chain(model, n_chain_states, shape->transition);
    if (!arena->failed && model->n_parts == 1 && model->parts->family->symbols &&
        n_chain_states == model->n_states && !shape->n_covariates)
        lt_code_table_init(&model->table, &model->markov, model->parts->dim, arena);
    return arena->failed ? lt_fail_memory(error) : check_names(model, error);
}

latens_status lt_hmm_allocate(const latens_hmm_spec *shape, latens_hmm **model, latens_error *error)
{
    *model = NULL;
    latens_status status = lt_check_n_states(shape->n_states, error);
    if (!status && shape->targets)
        status = check_entries(shape, error);
    if (status)
        return status;
    lt_arena arena = {0};
    latens_hmm *made = LT_NEW(&arena, latens_hmm, 1);
    if (!made)
        return lt_fail_memory(error);
    *made = (latens_hmm){.arena = arena,
                         .spec = {.n_states = shape->n_states,
                                  .n_emissions = shape->n_emissions,
                                  .stationary = shape->stationary},
                         .n_states = shape->n_states};
    status = lay_out(made, shape, error);
    if (status)
        latens_hmm_destroy(made);
    else
        *model = made;
    return status;
}

latens_status lt_hmm_copy(const latens_hmm *model, latens_hmm **copy, latens_error *error)
{
    latens_hmm_spec shape = model->spec;
    shape.transition = model->markov.edges.all ? shape.transition : NULL;
    latens_status status = lt_hmm_allocate(&shape, copy, error);
    if (!status)
        memcpy((*copy)->numbers, model->numbers, model->n_numbers * sizeof(double));
    return status;
}

void latens_hmm_destroy(latens_hmm *model)
{
    if (model)
        lt_arena_free(&model->arena);
}

const latens_hmm_spec *latens_hmm_describe(const latens_hmm *model)
{
    return &model->spec;
}

size_t latens_hmm_n_columns(const latens_hmm *model)
{
    return model->n_columns;
}

size_t latens_hmm_n_transitions(const latens_hmm *model)
{
    return model->n_transitions;
}

const char *const *latens_hmm_inputs(const latens_hmm *model, size_t *n_inputs)
{
    *n_inputs = model->n_inputs;
    return model->columns + model->n_columns;
}

bool latens_hmm_is_first_order(const latens_hmm *model)
{
    return !model->memory && !model->most_lags && !model->dwell;
}

lt_hmm_label lt_hmm_column_label(const latens_hmm *model, size_t column)
{
    lt_hmm_label label;
    if (model->columns[column])
        snprintf(label.chars, sizeof label.chars, "\"%s\"", model->columns[column]);
    else
        snprintf(label.chars, sizeof label.chars, "%zu", column);
    return label;
}

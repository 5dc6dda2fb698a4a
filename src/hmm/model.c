/* A model's memory, and deriving from its numbers what inference needs. */
#include "hmm/model.h"

#include "base/error.h"

#include <stdio.h>
#include <string.h>

enum { MOST_COLUMNS = 100000, MOST_JOINT_COLUMNS = 2000 };

static size_t count_parts(const lt_hmm_family *family, const latens_emission *emission)
{
    return family->joint ? 1 : emission->n_columns;
}

static latens_status measure(latens_hmm *model, const latens_emission *emissions,
                             size_t n_emissions, latens_error *error)
{
    if (!n_emissions)
        return lt_fail(error, LATENS_INPUT, "a model needs at least one emission");
    for (const latens_emission *emission = emissions; emission < emissions + n_emissions;
         emission++) {
        const lt_hmm_family *family;
        latens_status status = lt_hmm_find_family(emission->family, &family, error);
        if (status)
            return status;
        const size_t limit = family->joint ? MOST_JOINT_COLUMNS : MOST_COLUMNS;
        if (emission->n_columns > limit)
            return lt_fail(error, LATENS_LIMIT, "%zu %s columns are more than the limit of %zu",
                           emission->n_columns, emission->family, limit);
        if (!emission->n_columns || (family->symbols && emission->n_columns > 1))
            return lt_fail(error, LATENS_INPUT, "a %s emission cannot have %zu columns",
                           emission->family, emission->n_columns);
        if (family->symbols != (emission->n_symbols > 0))
            return lt_fail(error, LATENS_INPUT, "a %s emission %s symbols", emission->family,
                           family->symbols ? "needs" : "has no");
        model->n_columns += emission->n_columns;
        model->n_parts += count_parts(family, emission);
    }
    return LATENS_OK;
}

/* Arrays are (K), with an axis for the columns if they are independent and several, and then the
 * argument's own axes. */
static void add_parameters(latens_hmm *model, latens_emission *emission, lt_hmm_part *parts,
                           size_t n_parts)
{
    const lt_dist_family *dist = parts->dist;
    latens_parameter *parameters = LT_ZEROED(&model->arena, latens_parameter, dist->n_parameters);
    for (size_t p = 0; parameters && p < dist->n_parameters; p++) {
        const lt_dist_rank rank = dist->parameters[p].rank;
        const size_t size = lt_dist_rank_size(rank, parts->dim);
        double *values =
            LT_ZEROED(&model->arena, double, lt_times(model->n_states, n_parts * size));
        latens_parameter *parameter = &parameters[p];
        *parameter = (latens_parameter){dist->parameters[p].name, values, 1, {model->n_states}};
        if (n_parts > 1)
            parameter->shape[parameter->n_dims++] = n_parts;
        for (size_t axis = 0; axis < (size_t)rank; axis++)
            parameter->shape[parameter->n_dims++] = parts->dim;
        for (size_t i = 0; values && i < n_parts; i++) {
            parts[i].values[p] = values + i * size;
            parts[i].steps[p] = n_parts * size;
        }
    }
    emission->parameters = parameters;
    emission->n_parameters = dist->n_parameters;
}

/* `next` says where the emission's first part goes, and is moved past its last. */
static latens_status add_emission(latens_hmm *model, latens_emission *emission, lt_hmm_part *parts,
                                  lt_hmm_part *next, latens_error *error)
{
    lt_arena *arena = &model->arena;
    const size_t n_parts = count_parts(next->family, emission);
    next->dist = lt_dist_get(next->family->id);
    next->n_columns = emission->n_columns / n_parts;
    next->dim = next->family->symbols ? emission->n_symbols : next->n_columns;
    next->n_statistics = lt_dist_statistics_size(next->dist, next->dim);
    emission->family = next->dist->name;
    if (emission->columns)
        emission->columns = lt_names_copy(emission->columns, emission->n_columns, arena);
    for (size_t i = 0; i < emission->n_columns; i++)
        model->columns[next->first_column + i] = emission->columns ? emission->columns[i] : NULL;
    const size_t fixed_size = lt_dist_fixed_size(next->dist, next->dim);
    for (size_t i = 0; i < n_parts; i++) {
        parts[i] = *next;
        parts[i].by_state = LT_NEW(arena, lt_dist_fixed, model->n_states);
        parts[i].storage = LT_NEW(arena, double, lt_times(model->n_states, fixed_size));
        next->first_column += next->n_columns;
        next->statistics_offset += model->n_states * next->n_statistics;
    }
    add_parameters(model, emission, parts, n_parts);
    if (!arena->failed && next->family->symbols)
        emission->symbols = lt_names_copy(emission->symbols, emission->n_symbols, arena);
    if (arena->failed)
        return lt_fail_memory(error);
    if (!next->family->symbols)
        return LATENS_OK;
    return lt_names_index(&parts->symbols, emission->symbols, emission->n_symbols, "symbol", arena,
                          error);
}

static latens_status check_names(latens_hmm *model, latens_error *error)
{
    size_t n_named = 0;
    for (size_t i = 0; i < model->n_columns; i++)
        n_named += model->columns[i] != NULL;
    if (n_named && n_named < model->n_columns)
        return lt_fail(error, LATENS_INPUT, "name the columns of every emission, or of none");
    lt_names index;
    latens_status status =
        lt_names_index(&index, model->columns, n_named, "column", &model->arena, error);
    if (status)
        return status;
    return lt_names_index(&index, model->spec.states, model->n_states, "state", &model->arena,
                          error);
}

static latens_status lay_out(latens_hmm *model, const char *const *states,
                             const latens_emission *given, size_t n_emissions, latens_error *error)
{
    lt_arena *arena = &model->arena;
    const size_t n = model->n_states;
    latens_emission *emissions = lt_arena_copy(arena, given, n_emissions, sizeof *given);
    model->initial = LT_ZEROED(arena, double, n);
    model->transition = LT_ZEROED(arena, double, n *n);
    model->columns = LT_NEW(arena, const char *, model->n_columns);
    model->parts = LT_NEW(arena, lt_hmm_part, model->n_parts);
    model->spec = (latens_hmm_spec){
        n,          lt_names_copy(states, n, arena), model->initial, model->transition, emissions,
        n_emissions};
    lt_markov_init(&model->markov, n, (lt_edges){0}, false, arena);
    if (arena->failed)
        return lt_fail_memory(error);
    lt_hmm_part next = {0}, *parts = model->parts;
    for (; next.emission < n_emissions; next.emission++) {
        latens_emission *emission = &emissions[next.emission];
        latens_status status = lt_hmm_find_family(emission->family, &next.family, error);
        if (!status)
            status = add_emission(model, emission, parts, &next, error);
        if (status)
            return status;
        parts += count_parts(next.family, emission);
    }
    model->n_statistics = next.statistics_offset;
    if (model->n_parts == 1 && next.family->symbols)
        lt_code_table_init(&model->table, &model->markov, next.dim, arena);
    return arena->failed ? lt_fail_memory(error) : check_names(model, error);
}

latens_status lt_hmm_allocate(size_t n_states, const char *const *states,
                              const latens_emission *emissions, size_t n_emissions,
                              latens_hmm **model, latens_error *error)
{
    *model = NULL;
    latens_hmm sizes = {.n_states = n_states};
    latens_status status = lt_check_n_states(n_states, error);
    if (!status)
        status = measure(&sizes, emissions, n_emissions, error);
    if (status)
        return status;
    latens_hmm *made = LT_NEW(&sizes.arena, latens_hmm, 1);
    if (!made)
        return lt_fail_memory(error);
    *made = sizes;
    status = lay_out(made, states, emissions, n_emissions, error);
    if (status)
        latens_hmm_destroy(made);
    else
        *model = made;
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

lt_hmm_label lt_hmm_column_label(const latens_hmm *model, size_t column)
{
    lt_hmm_label label;
    if (model->columns[column])
        snprintf(label.chars, sizeof label.chars, "\"%s\"", model->columns[column]);
    else
        snprintf(label.chars, sizeof label.chars, "%zu", column);
    return label;
}

void lt_hmm_part_store(const lt_hmm_part *part, size_t state, const double *parameters)
{
    for (size_t p = 0; p < part->dist->n_parameters; p++) {
        size_t size = lt_dist_rank_size(part->dist->parameters[p].rank, part->dim);
        memcpy(part->values[p] + state * part->steps[p], parameters, size * sizeof *parameters);
        parameters += size;
    }
}

static latens_status settle_probabilities(double *probs, size_t count, latens_error *error)
{
    if (lt_check_probabilities(probs, count, error))
        return LATENS_INPUT;
    const double divisor = lt_probability_divisor(probs, count);
    for (size_t i = 0; divisor != 1 && i < count; i++)
        probs[i] /= divisor;
    return LATENS_OK;
}

static latens_status prepare_state(const lt_hmm_part *part, size_t state, latens_error *error)
{
    if (part->family->symbols &&
        settle_probabilities(part->values[0] + state * part->dim, part->dim, error))
        return LATENS_INPUT;
    double *storage = part->storage + state * lt_dist_fixed_size(part->dist, part->dim),
           *next = storage;
    for (size_t p = 0; p < part->dist->n_parameters; p++) {
        size_t size = lt_dist_rank_size(part->dist->parameters[p].rank, part->dim);
        memcpy(next, part->values[p] + state * part->steps[p], size * sizeof *next);
        next += size;
    }
    lt_dist_fault fault;
    if (lt_dist_prepare(part->dist, part->dim, storage, storage, &part->by_state[state], &fault))
        return LATENS_OK;
    char text[256];
    lt_dist_fault_text(part->dist, part->dim, &fault, text, sizeof text);
    return lt_fail(error, LATENS_INPUT, "%s", text);
}

latens_status lt_hmm_refresh(latens_hmm *model, latens_error *error)
{
    const size_t n = model->n_states;
    const char *const *states = model->spec.states;
    if (settle_probabilities(model->initial, n, error)) {
        lt_error_within(error, "initial");
        return LATENS_INPUT;
    }
    for (size_t k = 0; k < n; k++) {
        if (settle_probabilities(model->transition + k * n, n, error)) {
            lt_error_within(error, "transition row %zu (from state \"%s\")", k, states[k]);
            return LATENS_INPUT;
        }
        for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++) {
            if (prepare_state(part, k, error)) {
                lt_error_within(error, "emission of column %s in state \"%s\"",
                                lt_hmm_column_label(model, part->first_column).chars, states[k]);
                return LATENS_INPUT;
            }
        }
    }
    lt_markov_set(&model->markov, model->initial, model->transition);
    if (model->table.n_codes)
        lt_code_table_set(&model->table, &model->markov, model->parts->values[0]);
    return LATENS_OK;
}

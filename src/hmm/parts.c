#include "hmm/parts.h"

#include "base/error.h"

#include <string.h>

enum {
    MOST_COLUMNS = 100000,
    MOST_JOINT_COLUMNS = 2000,
    MOST_GIVEN = 2000,
    MOST_COMPONENTS = 4096
};

latens_status lt_hmm_family_of(const latens_emission *emission, const lt_hmm_family **family,
                               latens_error *error)
{
    latens_status status = lt_hmm_find_family(emission->family, family, error);
    if (status)
        return status;
    const char *name = (*family)->name;
    if (emission->centred && !emission->lags)
        return lt_fail(error, LATENS_INPUT, "only an emission with lags can be centred");
    if ((emission->lags || emission->n_covariates) && !(*family = (*family)->regression))
        return lt_fail(error, LATENS_INPUT,
                       "a %s emission cannot have lags or covariates; a normal one can", name);
    if (emission->trials && !(*family = (*family)->with_trials))
        return lt_fail(error, LATENS_INPUT, "a %s emission has no trials; a binomial one has",
                       name);
    return LATENS_OK;
}

static latens_status check_sizes(const latens_emission *emission, const lt_hmm_family *family,
                                 latens_error *error)
{
    const struct {
        const char *noun;
        size_t count, limit;
    } sizes[] = {
        {"columns", emission->n_columns, family->joint ? MOST_JOINT_COLUMNS : MOST_COLUMNS},
        {"lags", emission->lags, LT_HMM_MOST_LAGS},
        {"covariates", emission->n_covariates, MOST_GIVEN},
        {"components", emission->n_components, MOST_COMPONENTS}};
    for (size_t i = 0; i < LT_COUNT(sizes); i++) {
        if (sizes[i].count > sizes[i].limit)
            return lt_fail(error, LATENS_LIMIT,
                           "%zu %s of a %s emission are more than the limit of %zu", sizes[i].count,
                           sizes[i].noun, family->name, sizes[i].limit);
    }
    if (!emission->n_columns || (family->symbols && emission->n_columns > 1))
        return lt_fail(error, LATENS_INPUT, "a %s emission cannot have %zu columns", family->name,
                       emission->n_columns);
    if (family->symbols != (emission->n_symbols > 0))
        return lt_fail(error, LATENS_INPUT, "a %s emission %s symbols", family->name,
                       family->symbols ? "needs" : "has no");
    if (family->mixture != (emission->n_components > 0))
        return lt_fail(error, LATENS_INPUT, "a %s emission %s components", family->name,
                       family->mixture ? "needs a number of" : "has no");
    return LATENS_OK;
}

static size_t count_parts(const lt_hmm_family *family, const latens_emission *emission)
{
    return family->joint ? 1 : emission->n_columns;
}

size_t *lt_hmm_add_inputs(latens_hmm *model, const char *const *names, size_t count)
{
    size_t *positions = LT_NEW(&model->arena, size_t, count);
    const char **inputs = model->columns + model->n_columns;
    for (size_t i = 0; i < count && !model->arena.failed; i++) {
        size_t at = 0;
        while (at < model->n_inputs && strcmp(inputs[at], names[i]) != 0)
            at++;
        if (at == model->n_inputs)
            inputs[model->n_inputs++] = lt_arena_string(&model->arena, names[i], strlen(names[i]));
        positions[i] = at;
    }
    return positions;
}

static lt_hmm_range range_of(const lt_dist_parameter *parameter)
{
    static const lt_hmm_range ranges[] = {
        [LT_DIST_FINITE] = LT_HMM_REAL,       [LT_DIST_EXTENDED] = LT_HMM_REAL,
        [LT_DIST_POSITIVE] = LT_HMM_POSITIVE, [LT_DIST_NONNEGATIVE] = LT_HMM_NONNEGATIVE,
        [LT_DIST_SCALE] = LT_HMM_POSITIVE,    [LT_DIST_PROBABILITY] = LT_HMM_PROBABILITY,
        [LT_DIST_WHOLE] = LT_HMM_CONSTANT};
    if (parameter->rank == LT_DIST_MATRIX)
        return LT_HMM_COVARIANCE;
    const bool sums_to_one =
        parameter->rank == LT_DIST_VECTOR && parameter->domain == LT_DIST_NONNEGATIVE;
    return sums_to_one ? LT_HMM_SIMPLEX : ranges[parameter->domain];
}

static void add_argument(lt_hmm_part *part, const char *name, const lt_dist_parameter *parameter,
                         size_t width)
{
    const size_t size = lt_dist_rank_size(parameter->rank, width);
    if (size)
        part->arguments[part->n_arguments++] = (lt_hmm_argument){
            name, range_of(parameter), (size_t)parameter->rank, size > 1 ? width : 1, .size = size};
    part->n_values += size;
}

/* A regression's slopes are shown as two arrays, those of its lags first. */
static void list_arguments(lt_hmm_part *part)
{
    for (size_t p = 0; p < part->dist->n_parameters; p++) {
        const lt_dist_parameter *parameter = &part->dist->parameters[p];
        if (parameter->rank == LT_DIST_VECTOR)
            add_argument(part, "ar", parameter, part->lags);
        add_argument(part, parameter->name, parameter, part->dim - part->lags);
    }
}

static void copy_names(latens_emission *emission, lt_arena *arena)
{
    if (emission->columns)
        emission->columns = lt_names_copy(emission->columns, emission->n_columns, arena);
    if (emission->n_symbols)
        emission->symbols = lt_names_copy(emission->symbols, emission->n_symbols, arena);
    emission->covariates = emission->n_covariates
                               ? lt_names_copy(emission->covariates, emission->n_covariates, arena)
                               : NULL;
    if (emission->trials)
        emission->trials = lt_arena_string(arena, emission->trials, strlen(emission->trials));
}

/* What all the parts of an emission share. */
static lt_hmm_part first_part(latens_hmm *model, const latens_emission *emission,
                              const lt_hmm_family *family, size_t n_chain_states)
{
    lt_hmm_part part = {.family = family,
                        .dist = lt_dist_get(family->id),
                        .n_columns = emission->n_columns / count_parts(family, emission),
                        .lags = emission->lags,
                        .centred = emission->centred,
                        .n_fixed = emission->centred ? n_chain_states : model->n_states};
    const size_t n_slopes = emission->lags + emission->n_covariates;
    part.dim = family->symbols   ? emission->n_symbols
               : family->mixture ? emission->n_components
               : n_slopes        ? n_slopes
                                 : part.n_columns;
    part.n_given = lt_dist_given_size(part.dist, part.dim);
    part.inputs = emission->trials
                      ? lt_hmm_add_inputs(model, &emission->trials, 1)
                      : lt_hmm_add_inputs(model, emission->covariates, emission->n_covariates);
    part.n_statistics = lt_dist_statistics_size(part.dist, part.dim);
    list_arguments(&part);
    return part;
}

/* Each argument is one array, with the states first and then the parts. */
static void place_parts(latens_hmm *model, lt_hmm_part *parts, size_t n_parts)
{
    const size_t fixed_size = lt_dist_fixed_size(parts->dist, parts->dim);
    for (size_t p = 0; p < parts->n_arguments; p++) {
        lt_hmm_argument *argument = &parts->arguments[p];
        argument->offset = model->n_numbers;
        argument->step = n_parts * argument->size;
        model->n_numbers += model->n_states * argument->step;
    }
    for (size_t i = 0; i < n_parts; i++) {
        lt_hmm_part *part = &parts[i];
        if (i)
            *part = *parts;
        for (size_t p = 0; p < part->n_arguments; p++)
            part->arguments[p].offset += i * part->arguments[p].size;
        part->first_column += i * part->n_columns;
        part->first_slot = model->n_slots;
        part->statistics_offset = model->n_statistics;
        part->by_state = LT_NEW(&model->arena, lt_dist_fixed, part->n_fixed);
        part->storage = LT_NEW(&model->arena, double, lt_times(part->n_fixed, fixed_size));
        model->n_slots += part->n_columns + part->n_given;
        model->n_statistics += part->n_fixed * part->n_statistics;
    }
}

static latens_status count_all(latens_hmm *model, const latens_hmm_spec *shape, size_t *n_inputs,
                               latens_error *error)
{
    if (!shape->n_emissions)
        return lt_fail(error, LATENS_INPUT, "a model needs at least one emission");
    for (size_t i = 0; i < shape->n_emissions; i++) {
        const latens_emission *emission = &shape->emissions[i];
        const lt_hmm_family *family;
        latens_status status = lt_hmm_family_of(emission, &family, error);
        if (status || (status = check_sizes(emission, family, error)))
            return status;
        model->n_columns += emission->n_columns;
        model->n_parts += count_parts(family, emission);
        model->most_lags = lt_max(model->most_lags, emission->lags);
        *n_inputs += emission->n_covariates + 1;
    }
    return LATENS_OK;
}

static latens_status add_dwell(latens_hmm *model, const latens_hmm_spec *shape, latens_error *error)
{
    const lt_hmm_family *family;
    latens_status status = lt_hmm_find_family(shape->dwell->family, &family, error);
    if (status ||
        (!family->symbols && family->id != LT_DIST_POISSON && family->id != LT_DIST_NEG_BINOMIAL))
        return lt_fail(
            error, LATENS_INPUT,
            "dwell times cannot be \"%s\"; they are poisson, neg_binomial or categorical",
            shape->dwell->family ? shape->dwell->family : "");
    latens_emission dwell = {.family = family->name,
                             .n_columns = 1,
                             .n_symbols = family->symbols ? model->spec.longest_dwell : 0};
    model->dwell = &model->parts[model->n_parts];
    *model->dwell = first_part(model, &dwell, family, 0);
    model->dwell->n_columns = 0;
    model->dwell->emission = shape->n_emissions;
    place_parts(model, model->dwell, 1);
    model->spec.dwell =
        lt_arena_copy(&model->arena, &(latens_emission){.family = family->name}, 1, sizeof dwell);
    return LATENS_OK;
}

latens_status lt_hmm_add_parts(latens_hmm *model, const latens_hmm_spec *shape,
                               size_t n_chain_states, latens_error *error)
{
    lt_arena *arena = &model->arena;
    size_t n_inputs = shape->n_covariates;
    latens_status status = count_all(model, shape, &n_inputs, error);
    if (status)
        return status;
    latens_emission *emissions =
        lt_arena_copy(arena, shape->emissions, shape->n_emissions, sizeof *emissions);
    model->spec.emissions = emissions;
    model->columns = LT_ZEROED(arena, const char *, model->n_columns + n_inputs);
    lt_hmm_part *part = model->parts = LT_NEW(arena, lt_hmm_part, model->n_parts + 1);
    for (size_t i = 0, column = 0; i < shape->n_emissions && !arena->failed && !status; i++) {
        latens_emission *emission = &emissions[i];
        const lt_hmm_family *family;
        if ((status = lt_hmm_family_of(emission, &family, error)))
            return status;
        emission->family = family->name;
        copy_names(emission, arena);
        *part = first_part(model, emission, family, n_chain_states);
        part->emission = i;
        part->first_column = column;
        place_parts(model, part, count_parts(family, emission));
        if (family->symbols && !arena->failed)
            status = lt_names_index(&part->symbols, emission->symbols, emission->n_symbols,
                                    "symbol", arena, error);
        for (size_t c = 0; c < emission->n_columns; c++)
            model->columns[column++] = emission->columns ? emission->columns[c] : NULL;
        part += count_parts(family, emission);
    }
    if (!status && !arena->failed && shape->dwell)
        status = add_dwell(model, shape, error);
    return !status && arena->failed ? lt_fail_memory(error) : status;
}

void lt_hmm_part_load(const lt_hmm_part *part, const double *numbers, size_t state,
                      double *parameters)
{
    for (const lt_hmm_argument *a = part->arguments; a < part->arguments + part->n_arguments; a++) {
        memcpy(parameters, numbers + a->offset + state * a->step, a->size * sizeof *numbers);
        parameters += a->size;
    }
}

void lt_hmm_part_store(const lt_hmm_part *part, const double *parameters, size_t state,
                       double *numbers)
{
    for (const lt_hmm_argument *a = part->arguments; a < part->arguments + part->n_arguments; a++) {
        memcpy(numbers + a->offset + state * a->step, parameters, a->size * sizeof *numbers);
        parameters += a->size;
    }
}

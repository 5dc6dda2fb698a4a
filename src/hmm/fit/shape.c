#include "hmm/fit/shape.h"

#include "base/error.h"
#include "base/text.h"
#include "data/symbols.h"
#include "data/table.h"
#include "hmm/fit/partitions.h"
#include "hmm/parts.h"

#include <string.h>

struct shape {
    const latens_table *table;
    const latens_hmm_fit_options *options;
    lt_arena arena;
    latens_emission *emissions;
    size_t n_emissions;
};

static bool is_spare(const char *name, const latens_hmm_fit_options *options)
{
    const latens_emission *emission = options->emissions;
    return !lt_is_one_of(name, emission->covariates, emission->n_covariates) &&
           !lt_is_one_of(name, &emission->trials, 1) &&
           !lt_is_one_of(name, options->covariates, options->n_covariates) &&
           !(options->known && lt_is_one_of(name, &options->known->name, 1));
}

static bool is_id(const char *name)
{
    return name && latens_names_an_id(name);
}

bool lt_hmm_leaves_out(const latens_table *table, const latens_hmm_fit_options *options,
                       size_t column)
{
    const char *name = table->columns[column].name;
    if (options->start || options->emissions->columns || !is_id(name) || !is_spare(name, options))
        return false;
    for (size_t i = 0; i < table->n_columns; i++) {
        if (is_spare(table->columns[i].name, options) && !is_id(table->columns[i].name))
            return true;
    }
    return false;
}

/* Every column that the fit has no other use for. */
static size_t take_the_rest(const struct shape *shape, size_t *positions)
{
    size_t count = 0;
    for (size_t i = 0; i < shape->table->n_columns; i++) {
        if (is_spare(shape->table->columns[i].name, shape->options) &&
            !lt_hmm_leaves_out(shape->table, shape->options, i))
            positions[count++] = i;
    }
    return count;
}

/* The model keeps the data's spelling of each name, and has names only if the data has them all. */
static latens_status choose_columns(struct shape *shape, latens_emission *emission, size_t first,
                                    size_t *positions, latens_error *error)
{
    const latens_table *table = shape->table;
    latens_status status = LATENS_OK;
    if (!emission->columns)
        emission->n_columns = take_the_rest(shape, positions);
    else if (table->n_columns && table->columns->name)
        status = lt_table_match(table, emission->columns, emission->n_columns, positions, error);
    else if (first + emission->n_columns > table->n_columns)
        status = lt_fail(error, LATENS_INPUT,
                         "the data has %zu columns without names, too few for the emissions",
                         table->n_columns);
    else
        for (size_t i = 0; i < emission->n_columns; i++)
            positions[i] = first + i;
    const char **names = LT_NEW(&shape->arena, const char *, emission->n_columns);
    bool named = true;
    for (size_t i = 0; names && i < emission->n_columns && !status; i++) {
        names[i] = table->columns[positions[i]].name;
        named &= names[i] != NULL;
    }
    emission->columns = named ? names : emission->columns;
    return names ? status : lt_fail_memory(error);
}

/* Of a column or, with NULL, of the known states. */
static latens_status find_symbols(struct shape *shape, const latens_column *column,
                                  lt_symbols *symbols, latens_error *error)
{
    const latens_hmm_fit_options *options = shape->options;
    if (options->partitions)
        return lt_hmm_ask_symbols(options->partitions, shape->table, column, symbols, &shape->arena,
                                  error);
    return lt_find_symbols(shape->table, column ? column : options->known, symbols, &shape->arena,
                           error);
}

/* Symbols belong to one column, so each column becomes an emission of its own. */
static latens_status add_with_symbols(struct shape *shape, latens_emission emission,
                                      const size_t *positions, latens_error *error)
{
    for (size_t i = 0; i < emission.n_columns; i++) {
        const latens_column *column = &shape->table->columns[positions[i]];
        latens_emission *own = &shape->emissions[shape->n_emissions++];
        *own = emission;
        own->columns = emission.columns ? emission.columns + i : NULL;
        own->n_columns = 1;
        if (own->symbols)
            continue;
        lt_symbols symbols;
        latens_status status = find_symbols(shape, column, &symbols, error);
        if (status)
            return status;
        if (!symbols.count)
            return lt_fail(error, LATENS_INPUT, "%s is missing in every row",
                           lt_title_of(column).chars);
        own->symbols = symbols.names;
        own->n_symbols = symbols.count;
    }
    return LATENS_OK;
}

static latens_status add_emission(struct shape *shape, latens_emission emission, size_t first,
                                  latens_error *error)
{
    const lt_hmm_family *family;
    size_t *positions = LT_NEW(&shape->arena, size_t,
                               emission.columns ? emission.n_columns : shape->table->n_columns);
    latens_status status =
        positions ? lt_hmm_family_of(&emission, &family, error) : lt_fail_memory(error);
    if (!status)
        status = choose_columns(shape, &emission, first, positions, error);
    if (status)
        return status;
    emission.n_parameters = 0;
    if (family->mixture && !emission.n_components)
        emission.n_components = 2;
    if (emission.n_trials && !family->with_trials)
        return lt_fail(error, LATENS_INPUT, "a %s emission has no trials; a binomial one has",
                       family->name);
    if (family->with_trials && !emission.n_trials)
        return lt_fail(error, LATENS_INPUT,
                       "a %s emission needs its trials: a number, or the name of a column",
                       family->name);
    if (family->symbols)
        return add_with_symbols(shape, emission, positions, error);
    shape->emissions[shape->n_emissions++] = emission;
    return LATENS_OK;
}

/* Known states keep their names and come first. The rest take the numbers that are left, and so do
 * all the states if every known one is such a number. */
static latens_status name_states(struct shape *shape, latens_hmm_spec *spec, latens_error *error)
{
    lt_symbols found;
    latens_status status = find_symbols(shape, NULL, &found, error);
    if (status)
        return status;
    if (!spec->n_states)
        spec->n_states = found.count;
    if (found.count > spec->n_states)
        return lt_fail(error, LATENS_INPUT,
                       "the known states have %zu different values, but there are %zu states",
                       found.count, spec->n_states);
    if ((status = lt_check_n_states(spec->n_states, error)))
        return status;
    const char **numbers = lt_names_copy(NULL, spec->n_states, &shape->arena);
    const char **names = LT_NEW(&shape->arena, const char *, spec->n_states);
    if (shape->arena.failed)
        return lt_fail_memory(error);
    bool all_numbers = true;
    for (size_t i = 0; i < found.count; i++)
        all_numbers &= lt_is_one_of(names[i] = found.names[i], numbers, spec->n_states);
    for (size_t i = 0, count = found.count; count < spec->n_states; i++) {
        if (!lt_is_one_of(numbers[i], found.names, found.count))
            names[count++] = numbers[i];
    }
    spec->states = all_numbers ? numbers : names;
    return LATENS_OK;
}

latens_status lt_hmm_shape_for(const latens_table *table, const latens_hmm_fit_options *options,
                               latens_hmm **model, latens_error *error)
{
    size_t n_columns = table->n_columns;
    for (size_t i = 0; i < options->n_emissions; i++) {
        if (!options->emissions[i].columns && options->n_emissions > 1)
            return lt_fail(error, LATENS_INPUT,
                           "with several emissions, each must name its columns");
        n_columns += options->emissions[i].n_columns + 1;
    }
    struct shape shape = {.table = table, .options = options};
    shape.emissions = LT_NEW(&shape.arena, latens_emission, n_columns);
    latens_status status = shape.emissions ? LATENS_OK : lt_fail_memory(error);
    for (size_t i = 0, first = 0; i < options->n_emissions && !status;
         first += options->emissions[i++].n_columns)
        status = add_emission(&shape, options->emissions[i], first, error);
    const latens_emission dwell = {.family = options->dwell};
    latens_hmm_spec spec = {.n_states = options->n_states,
                            .states = options->states,
                            .emissions = shape.emissions,
                            .n_emissions = shape.n_emissions,
                            .stationary = options->stationary,
                            .order = options->order,
                            .covariates = options->covariates,
                            .n_covariates = options->n_covariates,
                            .dwell = options->dwell ? &dwell : NULL,
                            .longest_dwell = options->longest_dwell};
    if (!status && options->known && !options->states)
        status = name_states(&shape, &spec, error);
    if (!status)
        status = lt_hmm_allocate(&spec, model, error);
    lt_arena_free(&shape.arena);
    return status;
}

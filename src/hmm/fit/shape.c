#include "hmm/fit/shape.h"

#include "base/error.h"
#include "data/symbols.h"
#include "data/table.h"

struct shape {
    const latens_table *table;
    lt_arena arena;
    latens_emission *emissions;
    size_t n_emissions;
};

/* The model keeps the data's spelling of each name, and has names only if the data has them all. */
static latens_status choose_columns(struct shape *shape, latens_emission *emission,
                                    size_t *positions, latens_error *error)
{
    const latens_table *table = shape->table;
    if (!emission->columns)
        emission->n_columns = table->n_columns;
    const char **names = LT_NEW(&shape->arena, const char *, emission->n_columns);
    if (!names)
        return lt_fail_memory(error);
    latens_status status =
        lt_table_match(table, emission->columns, emission->n_columns, positions, error);
    bool named = true;
    for (size_t i = 0; i < emission->n_columns && !status; i++) {
        names[i] = table->columns[positions[i]].name;
        named &= names[i] != NULL;
    }
    emission->columns = named ? names : emission->columns;
    return status;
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
        latens_status status =
            lt_find_symbols(shape->table, column, &symbols, &shape->arena, error);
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

static latens_status add_emission(struct shape *shape, latens_emission emission,
                                  latens_error *error)
{
    const lt_hmm_family *family;
    size_t *positions =
        LT_NEW(&shape->arena, size_t, lt_max(emission.n_columns, shape->table->n_columns));
    latens_status status =
        positions ? lt_hmm_find_family(emission.family, &family, error) : lt_fail_memory(error);
    if (!status)
        status = choose_columns(shape, &emission, positions, error);
    if (status)
        return status;
    if (family->symbols)
        return add_with_symbols(shape, emission, positions, error);
    shape->emissions[shape->n_emissions++] = emission;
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
    struct shape shape = {.table = table};
    shape.emissions = LT_NEW(&shape.arena, latens_emission, n_columns);
    latens_status status = shape.emissions ? LATENS_OK : lt_fail_memory(error);
    for (size_t i = 0; i < options->n_emissions && !status; i++)
        status = add_emission(&shape, options->emissions[i], error);
    if (!status)
        status = lt_hmm_allocate(options->n_states, NULL, shape.emissions, shape.n_emissions, model,
                                 error);
    lt_arena_free(&shape.arena);
    return status;
}

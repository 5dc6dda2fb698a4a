#include "hmm/carry.h"

#include <string.h>

/* The array to write from, or a new one to read into. */
static void *place_for(lt_archive *archive, const void *given, size_t count, size_t size,
                       lt_arena *arena)
{
    void *place = archive->reading ? lt_arena_zeroed(arena, count, size) : (void *)given;
    return lt_archive_allocated(archive, !archive->reading || place) ? place : NULL;
}

static bool is_there(lt_archive *archive, const void *given)
{
    bool there = given;
    lt_archive_flag(archive, "there", &there);
    return there && !archive->status;
}

static void carry_count(lt_archive *archive, size_t *count)
{
    lt_archive_size(archive, "count", count, lt_archive_room(archive, 1));
}

void lt_carry_name(lt_archive *archive, const char **name, lt_arena *arena)
{
    if (!is_there(archive, *name))
        return;
    size_t length = archive->reading ? 0 : strlen(*name);
    carry_count(archive, &length);
    char *chars = place_for(archive, *name, length + 1, 1, arena);
    lt_archive_bytes(archive, "name", (uint8_t *)chars, length);
    *name = archive->reading ? chars : *name;
}

void lt_carry_names(lt_archive *archive, const char *const **names, size_t *count, lt_arena *arena)
{
    lt_archive_size(archive, "count", count, SIZE_MAX);
    if (!is_there(archive, *names) ||
        !lt_archive_require(archive, *count <= lt_archive_room(archive, 1), "names"))
        return;
    const char **each = place_for(archive, *names, *count, sizeof *each, arena);
    for (size_t i = 0; i < *count && !archive->status; i++) {
        const char *name = each[i];
        lt_carry_name(archive, &name, arena);
        if (archive->reading && lt_archive_require(archive, name, "names"))
            each[i] = name;
    }
    *names = archive->reading ? each : *names;
}

static latens_emission carry_emission(lt_archive *archive, latens_emission emission,
                                      lt_arena *arena)
{
    lt_carry_name(archive, &emission.family, arena);
    lt_carry_names(archive, &emission.columns, &emission.n_columns, arena);
    lt_carry_names(archive, &emission.symbols, &emission.n_symbols, arena);
    lt_carry_names(archive, &emission.covariates, &emission.n_covariates, arena);
    lt_carry_name(archive, &emission.trials, arena);
    lt_archive_size(archive, "lags", &emission.lags, LT_HMM_MOST_LAGS);
    lt_archive_flag(archive, "centred", &emission.centred);
    lt_archive_size(archive, "n_trials", &emission.n_trials, SIZE_MAX);
    lt_archive_size(archive, "n_components", &emission.n_components, SIZE_MAX);
    return emission;
}

static const latens_emission *carry_emissions(lt_archive *archive, const latens_emission *given,
                                              size_t count, lt_arena *arena)
{
    latens_emission *each = place_for(archive, given, count, sizeof *each, arena);
    for (size_t i = 0; i < count && !archive->status; i++) {
        const latens_emission emission = carry_emission(archive, each[i], arena);
        if (archive->reading)
            each[i] = emission;
    }
    return each;
}

static const int32_t *carry_states(lt_archive *archive, const int32_t *given, size_t count,
                                   lt_arena *arena)
{
    int32_t *states = place_for(archive, given, count, sizeof *states, arena);
    lt_archive_ints(archive, "states", states, count, 0, INT32_MAX);
    return states;
}

static const double *carry_numbers(lt_archive *archive, const double *given, size_t count,
                                   lt_arena *arena)
{
    double *numbers = place_for(archive, given, count, sizeof *numbers, arena);
    lt_archive_doubles(archive, "numbers", numbers, count);
    return numbers;
}

static void carry_shape(lt_archive *archive, latens_hmm_spec *shape, lt_arena *arena)
{
    lt_carry_names(archive, &shape->states, &shape->n_states, arena);
    carry_count(archive, &shape->n_emissions);
    shape->emissions = carry_emissions(archive, shape->emissions, shape->n_emissions, arena);
    lt_archive_flag(archive, "stationary", &shape->stationary);
    lt_archive_size(archive, "order", &shape->order, SIZE_MAX);
    if (is_there(archive, shape->targets)) {
        carry_count(archive, &shape->n_entries);
        shape->sources = carry_states(archive, shape->sources, shape->n_entries, arena);
        shape->targets = carry_states(archive, shape->targets, shape->n_entries, arena);
    }
    lt_carry_names(archive, &shape->covariates, &shape->n_covariates, arena);
    if (shape->n_covariates)
        shape->centres = carry_numbers(archive, shape->centres, shape->n_covariates, arena);
    if (is_there(archive, shape->dwell))
        shape->dwell = carry_emissions(archive, shape->dwell, 1, arena);
    lt_archive_size(archive, "longest_dwell", &shape->longest_dwell, SIZE_MAX);
}

latens_hmm *lt_carry_hmm(lt_archive *archive, const latens_hmm *model, lt_arena *arena)
{
    latens_hmm_spec shape = archive->reading ? (latens_hmm_spec){0} : model->spec;
    size_t count = archive->reading ? 0 : model->n_numbers;
    carry_shape(archive, &shape, arena);
    carry_count(archive, &count);
    const double *numbers =
        carry_numbers(archive, archive->reading ? NULL : model->numbers, count, arena);
    const bool skips_zeros = is_there(archive, archive->reading ? NULL : model->markov.edges.all);
    if (!lt_archive_restoring(archive))
        return NULL;
    if (skips_zeros && count >= lt_times(shape.n_states, shape.n_states + 1))
        shape.transition = numbers + shape.n_states;
    latens_hmm *made;
    archive->status = lt_hmm_allocate(&shape, &made, archive->error);
    if (!archive->status && lt_archive_require(archive, made->n_numbers == count, "numbers")) {
        memcpy(made->numbers, numbers, count * sizeof *numbers);
        return made;
    }
    latens_hmm_destroy(made);
    return NULL;
}

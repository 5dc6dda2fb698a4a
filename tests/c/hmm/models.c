#include "models.h"

#include "support/testing.h"

static latens_hmm *create(const double *transition, latens_emission emission)
{
    const latens_hmm_spec spec = {.n_states = 2,
                                  .initial = (const double[]){0.5, 0.5},
                                  .transition = transition,
                                  .emissions = &emission,
                                  .n_emissions = 1};
    latens_hmm *model;
    assert_ok(latens_hmm_create(&spec, &model, &test_error));
    return model;
}

latens_hmm *two_normals(double mean, double stay)
{
    const latens_parameter parameters[] = {{"mean", (const double[]){0, mean}, 1, {2}},
                                           {"sd", (const double[]){1, 1}, 1, {2}}};
    return create(
        (const double[]){stay, 1 - stay, 1 - stay, stay},
        (latens_emission){.family = "normal", .parameters = parameters, .n_parameters = 2});
}

latens_hmm *casino(void)
{
    const double fair = 1.0 / 6;
    const double probs[] = {fair, fair, fair, fair, fair, fair, 0.1, 0.1, 0.1, 0.1, 0.1, 0.5};
    return create((const double[]){0.95, 0.05, 0.1, 0.9},
                  (latens_emission){.family = "categorical",
                                    .parameters = &(latens_parameter){"probs", probs, 2, {2, 6}},
                                    .n_parameters = 1});
}

latens_table table_of(const double *values, size_t n_rows, latens_column *column)
{
    *column = (latens_column){.values = values};
    return (latens_table){.n_rows = n_rows, .columns = column, .n_columns = 1};
}

double *sample_of(const latens_hmm *model, size_t n_rows, uint64_t seed, lt_arena *arena)
{
    const latens_hmm_draw draw = {.n_rows = n_rows,
                                  .seed = seed,
                                  .states = LT_NEW(arena, int32_t, n_rows),
                                  .observations =
                                      LT_NEW(arena, double, n_rows *latens_hmm_n_columns(model))};
    assert_ok(latens_hmm_sample(model, &draw, &test_error));
    return draw.observations;
}

const double *parameter_of(const latens_hmm *model, size_t index)
{
    return latens_hmm_describe(model)->emissions[0].parameters[index].values;
}

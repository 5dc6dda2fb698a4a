#include "kinds.h"

#include "numeric/random.h"
#include "support/testing.h"

#include <string.h>

enum { LONGEST_DWELL = 4 };

const model_kind model_kinds[] = {
    {3, .stationary = true},
    {3, .sparse = true},
    {2, .order = 3},
    {3, .order = 2, .covariate_of_steps = true},
    {3, .covariate_of_steps = true, .covariate_of_y = true},
    {2, .lags = 2, .covariate_of_y = true},
    {2, .lags = 4, .centred = true, .stationary = true},
    {2, .order = 2, .lags = 2, .centred = true, .covariate_of_y = true, .covariate_of_steps = true},
    {3, .dwell = "poisson"},
    {3, .dwell = "categorical", .lags = 1},
    {1, .lags = 2, .centred = true},
};
const size_t n_model_kinds = LT_COUNT(model_kinds);

struct maker {
    lt_random random;
    lt_arena *arena;
    size_t n;
};

static double *numbers(struct maker *m, size_t count, double low, double high)
{
    double *values = LT_NEW(m->arena, double, count);
    for (size_t i = 0; i < count; i++)
        values[i] = low + (high - low) * lt_random_uniform(&m->random);
    return values;
}

static double *distributions(struct maker *m, size_t n_rows, size_t width, bool hollow)
{
    double *probs = numbers(m, n_rows * width, 0.1, 1);
    for (size_t i = 0; i < n_rows && hollow; i++)
        probs[i * width + i] = 0;
    assert_ok(latens_normalize(probs, n_rows, width, 1, false, probs, NULL, &test_error));
    return probs;
}

static latens_emission emission_of(const struct maker *m, const char *family,
                                   const char *const *columns, size_t n_columns,
                                   const latens_parameter *parameters, size_t count)
{
    return (latens_emission){family, columns, n_columns,
                             .parameters =
                                 lt_arena_copy(m->arena, parameters, count, sizeof *parameters),
                             .n_parameters = count};
}

static const char *const names[] = {"y", "count", "symbol", "a", "b", "x"};

static latens_emission regression(struct maker *m, model_kind kind)
{
    const size_t n = m->n;
    latens_parameter parameters[4] = {{"mean", numbers(m, n, -2, 2), 1, {n}},
                                      {"sd", numbers(m, n, 0.5, 1.5), 1, {n}}};
    size_t count = 2;
    if (kind.lags)
        parameters[count++] =
            (latens_parameter){"ar", numbers(m, n * kind.lags, -0.3, 0.3), 2, {n, kind.lags}};
    if (kind.covariate_of_y)
        parameters[count++] = (latens_parameter){"coefficients", numbers(m, n, -1, 1), 2, {n, 1}};
    latens_emission emission = emission_of(m, "normal", names, 1, parameters, count);
    emission.centred = kind.centred;
    emission.covariates = names + 5;
    emission.n_covariates = kind.covariate_of_y;
    return emission;
}

static void add_columns(struct maker *m, latens_emission *emissions)
{
    const size_t n = m->n;
    double *cov = numbers(m, 4 * n, 1, 2);
    for (size_t k = 0; k < n; k++)
        cov[4 * k + 1] = cov[4 * k + 2] = cov[4 * k + 1] - 1.3;
    emissions[1] = emission_of(m, "poisson", names + 1, 1,
                               &(latens_parameter){"rate", numbers(m, n, 1, 4), 1, {n}}, 1);
    emissions[2] =
        emission_of(m, "categorical", names + 2, 1,
                    &(latens_parameter){"probs", distributions(m, n, 3, false), 2, {n, 3}}, 1);
    emissions[3] =
        emission_of(m, "multi_normal", names + 3, 2,
                    (const latens_parameter[]){{"mean", numbers(m, 2 * n, -1, 1), 2, {n, 2}},
                                               {"cov", cov, 3, {n, 2, 2}}},
                    2);
}

latens_hmm *random_model(model_kind kind, uint64_t seed, lt_arena *arena)
{
    static const int32_t sources[] = {0, 0, 1, 1, 2, 2}, targets[] = {0, 1, 1, 2, 0, 2};
    const size_t n = kind.n_states, n_rows = (size_t)pow((double)n, fmax((double)kind.order, 1));
    struct maker m = {{.stream = lt_stream_from_seed(seed)}, arena, n};
    latens_emission emissions[4] = {regression(&m, kind)}, dwell;
    if (kind.more_columns)
        add_columns(&m, emissions);
    if (kind.dwell && !strcmp(kind.dwell, "poisson"))
        dwell = emission_of(&m, kind.dwell, NULL, 0,
                            &(latens_parameter){"rate", numbers(&m, n, 1, 3), 1, {n}}, 1);
    else if (kind.dwell)
        dwell = emission_of(
            &m, kind.dwell, NULL, 0,
            &(latens_parameter){
                "probs", distributions(&m, n, LONGEST_DWELL, false), 2, {n, LONGEST_DWELL}},
            1);
    const latens_hmm_spec spec = {.n_states = n,
                                  .initial = distributions(&m, 1, n, false),
                                  .transition =
                                      distributions(&m, n_rows, kind.sparse ? 2 : n, kind.dwell),
                                  .emissions = emissions,
                                  .n_emissions = kind.more_columns ? 4 : 1,
                                  .stationary = kind.stationary,
                                  .order = kind.order,
                                  .sources = kind.sparse ? sources : NULL,
                                  .targets = kind.sparse ? targets : NULL,
                                  .n_entries = kind.sparse ? LT_COUNT(targets) : 0,
                                  .covariates = names + 5,
                                  .n_covariates = kind.covariate_of_steps,
                                  .coefficients = numbers(&m, n_rows * n, -1, 1),
                                  .centres = numbers(&m, 1, 0, 1),
                                  .dwell = kind.dwell ? &dwell : NULL,
                                  .longest_dwell = kind.dwell ? LONGEST_DWELL : 0};
    latens_hmm *model;
    assert_ok(latens_hmm_create(&spec, &model, &test_error));
    return model;
}

latens_table random_rows(const latens_hmm *model, size_t n_rows, uint64_t seed, lt_arena *arena)
{
    const size_t width = latens_hmm_n_columns(model);
    size_t n_inputs;
    latens_hmm_inputs(model, &n_inputs);
    struct maker m = {{.stream = lt_stream_from_seed(~seed)}, arena, 0};
    latens_column *columns = LT_NEW(arena, latens_column, width + 1);
    columns[width] = (latens_column){
        .name = "x", .values = numbers(&m, n_rows, -1, 3), .stride = sizeof(double)};
    const latens_hmm_draw draw = {
        .n_rows = n_rows,
        .seed = seed,
        .states = LT_NEW(arena, int32_t, n_rows),
        .observations = LT_NEW(arena, double, n_rows *width),
        .inputs = &(latens_table){n_rows, columns + width, .n_columns = n_inputs}};
    assert_ok(latens_hmm_sample(model, &draw, &test_error));
    for (size_t i = 0; i < width; i++)
        columns[i] = (latens_column){names[i], draw.observations + i,
                                     .stride = (ptrdiff_t)(width * sizeof(double))};
    return (latens_table){n_rows, columns, .n_columns = width + 1};
}

latens_table some_rows(const latens_table *table, size_t first, size_t count, lt_arena *arena)
{
    latens_column *columns =
        lt_arena_copy(arena, table->columns, table->n_columns, sizeof *columns);
    for (size_t i = 0; i < table->n_columns; i++)
        columns[i].values = (const char *)columns[i].values + (ptrdiff_t)first * columns[i].stride;
    return (latens_table){count, columns, .n_columns = table->n_columns};
}

static double step_weight(const latens_hmm_spec *spec, size_t row, size_t to, double x)
{
    const size_t n = spec->n_states;
    for (size_t e = 0; e < spec->n_entries; e++) {
        if ((size_t)spec->sources[e] == row && (size_t)spec->targets[e] == to)
            return spec->transition[e];
    }
    if (spec->targets)
        return 0;
    return spec->transition[row * n + to] *
           (spec->n_covariates ? exp(spec->coefficients[row * n + to] * (x - spec->centres[0]))
                               : 1);
}

static double chance_of_ending(const latens_hmm_spec *spec, size_t state, size_t lasted)
{
    const double *values = spec->dwell->parameters->values;
    const bool is_table = spec->dwell->parameters->n_dims == 2;
    double survival = 1, mass = 0;
    for (size_t d = 0; d < lt_min(lasted, LONGEST_DWELL); d++) {
        survival -= mass;
        mass = is_table ? values[state * LONGEST_DWELL + d]
               : d      ? mass * values[state] / (double)d
                        : exp(-values[state]);
    }
    return is_table && lasted >= LONGEST_DWELL ? 1 : mass / survival;
}

static double step_probability(const latens_hmm_spec *spec, const int32_t *states, size_t t,
                               double x)
{
    size_t row = 0, lasted = 1;
    for (size_t back = spec->order; back; back--)
        row = row * spec->n_states + (size_t)states[t - lt_min(t, back)];
    double total = 0;
    for (size_t j = 0; j < spec->n_states; j++)
        total += step_weight(spec, row, j, x);
    const double probability = step_weight(spec, row, (size_t)states[t], x) / total;
    if (!spec->dwell)
        return probability;
    while (lasted < t && states[t - 1 - lasted] == states[t - 1])
        lasted++;
    const double ending = chance_of_ending(spec, row, lasted);
    return states[t] == states[t - 1] ? 1 - ending : ending * probability;
}

static double first_probability(const latens_hmm_spec *spec, size_t state)
{
    if (!spec->stationary)
        return spec->initial[state];
    double probs[2][3] = {{1}};
    for (size_t round = 0; round < 200; round++) {
        for (size_t j = 0; j < spec->n_states; j++) {
            probs[1 - round % 2][j] = 0;
            for (size_t i = 0; i < spec->n_states; i++)
                probs[1 - round % 2][j] +=
                    probs[round % 2][i] * spec->transition[i * spec->n_states + j];
        }
    }
    return probs[0][state];
}

double path_mean(const latens_hmm_spec *spec, const latens_table *table, const int32_t *states,
                 size_t row)
{
    const latens_emission *emission = spec->emissions;
    const double *y = table->columns[0].values, *x = table->columns[1].values,
                 *means = emission->parameters[0].values;
    const size_t state = (size_t)states[row];
    double mean = means[state];
    for (size_t j = 1; j <= emission->lags; j++)
        mean += j > row ? NAN
                        : emission->parameters[2].values[state * emission->lags + j - 1] *
                              (y[row - j] - (emission->centred ? means[states[row - j]] : 0));
    return mean + (emission->n_covariates
                       ? emission->parameters[emission->n_parameters - 1].values[state] * x[row]
                       : 0);
}

double path_logprob(const latens_hmm_spec *spec, const latens_table *table, const int32_t *states,
                    size_t n_scored)
{
    const double *y = table->columns[0].values, *x = table->columns[1].values;
    double total = log(first_probability(spec, (size_t)states[0]));
    for (size_t t = 0; t < table->n_rows; t++) {
        const double sd = spec->emissions->parameters[1].values[states[t]];
        const double z = (y[t] - path_mean(spec, table, states, t)) / sd;
        total += t ? log(step_probability(spec, states, t, x[t])) : 0;
        total += isnan(z) || t >= n_scored ? 0 : -z * z / 2 - log(sd * sqrt(2 * M_PI));
    }
    return total;
}

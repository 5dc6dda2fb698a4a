#include "jobs/jobs.h"

#include <string.h>
#include <unistd.h>

/* V and C are the most values and columns of any model. */
enum { V = 6, C = 2, N = 16, DRAWS = 3, STEPS = 2, FUNCTIONS = N_SSMS - 2, WITH_PRIORS = 3 };
/* Enough rows for a single path to go on in tiles. */
enum { LONG_PATH = 20 };
/* The place of finite.ssm among the models. */
enum { FINITE = 3 };

static latens_status move(void *user, const latens_ssm_block *block, double *const *out,
                          latens_error *error)
{
    static const double zero = 0, one = 1;
    latens_ssm_distribution normal = {"normal", {{&zero, false}, {&one, false}}};
    if (block->past)
        normal.arguments[0] = (latens_ssm_argument){block->past[1], true};
    (void)user;
    return latens_ssm_draw(block, 0, &normal, out[0], error);
}

static latens_status observe(void *user, const latens_ssm_block *block, double *const *out,
                             latens_error *error)
{
    latens_ssm_distribution normal = {"normal", {{block->past[1], true}, {block->params, false}}};
    (void)user;
    return latens_ssm_log_density(block, (latens_ssm_argument){block->cells, false}, &normal,
                                  out[0], error);
}

latens_ssm *make_ssm(trial *t)
{
    static const char *const paths[FUNCTIONS] = {"in/level.ssm",   "in/counts.ssm",
                                                 "in/switch.ssm",  "in/finite.ssm",
                                                 "in/vectors.ssm", "seeds/language/proposals.ssm",
                                                 "in/shares.ssm"};
    latens_ssm *model = NULL;
    latens_ssm_functions functions = {.initial = move,
                                      .step = move,
                                      .observe = observe,
                                      .draw = move,
                                      .states = (const char *[]){"level"},
                                      .columns = (const char *[]){"y"},
                                      .params = (const char *[]){"noise"},
                                      .n_states = 1,
                                      .n_columns = 1,
                                      .n_params = 1,
                                      .param_values = (double[]){1},
                                      .history = 2,
                                      .observation_history = 1,
                                      .serial = t->variant > FUNCTIONS};
    if (t->variant < FUNCTIONS)
        CALL(t, latens_ssm_load, paths[t->variant], &model);
    else
        CALL(t, latens_ssm_from_functions, &functions, &model);
    return model;
}

static void store(trial *t)
{
    latens_ssm *model = make_ssm(t), *parsed = NULL, *changed = NULL;
    const latens_ssm_description *about = latens_ssm_describe(t->models->ssm[t->variant]);
    const char *path = scratch_file(t, "ssm");
    if (about->text) {
        CALL(t, latens_ssm_parse, about->text, strlen(about->text), NULL, &parsed);
        CALL(t, latens_ssm_with_params, parsed, about->param_values, &changed);
        if (TRY(t, latens_ssm_save, changed, path))
            unlink(path);
    }
    latens_ssm_destroy(model);
    latens_ssm_destroy(parsed);
    latens_ssm_destroy(changed);
}

/* A variant is a model, and then: exact where possible, particles, and two series of replicates. */
typedef struct setting {
    const latens_ssm *model;
    latens_ssm_options options;
    rows data, inputs;
} setting;

static void set_up(trial *t, setting *s, size_t n_models)
{
    static const char *const schemes[] = {"systematic", "stratified", "multinomial", "residual"};
    size_t manner = t->variant / n_models;
    s->model = t->models->ssm[t->variant % n_models];
    make_rows(&s->data, "y z n day", manner == 2 ? 2 : 1);
    s->data.table.n_rows = manner == 2 ? N_ROWS : 8;
    s->options = latens_ssm_defaults();
    s->options.method = manner == 0 && t->variant != 1 && t->variant < 5 ? "exact" : "particle";
    if (!strcmp(s->options.method, "particle")) {
        s->options.particles = manner == 2 ? N / 2 : N;
        s->options.replicates = manner == 2 ? 2 : 1;
        s->options.resampling = schemes[t->variant % LT_COUNT(schemes)];
    }
    if (latens_ssm_describe(s->model)->n_inputs)
        s->options.inputs = make_rows(&s->inputs, "x day", 1);
}

static latens_ssm_summary summary_room(trial *t, size_t n_rows)
{
    static const double probs[] = {0.1, 0.5};
    return (latens_ssm_summary){DOUBLES(t, n_rows),
                                DOUBLES(t, n_rows * (V + C)),
                                DOUBLES(t, n_rows * (V + C)),
                                probs,
                                2,
                                DOUBLES(t, n_rows * 2 * (V + C))};
}

static latens_ssm_simulated simulation_room(trial *t)
{
    return (latens_ssm_simulated){.steps = STEPS,
                                  .summary = summary_room(t, 2 * STEPS),
                                  .draws = DRAWS,
                                  .paths = DOUBLES(t, 2 * STEPS * (V + C) * DRAWS)};
}

static void filter(trial *t)
{
    setting s;
    set_up(t, &s, N_SSMS);
    latens_ssm_estimate estimate = {0};
    latens_ssm_filtered filtered = {.summary = summary_room(t, N_ROWS),
                                    .increments = DOUBLES(t, N_ROWS),
                                    .cov = DOUBLES(t, N_ROWS * V * V)};
    if (s.options.particles != LATENS_SSM_AUTO && t->variant % 2) {
        filtered.particles = DOUBLES(t, N_ROWS * V * N);
        filtered.parents = ROOM(t, int32_t, N_ROWS * N);
    }
    CALL(t, latens_ssm_particles, &s.options, ROOM(t, size_t, 1));
    CALL(t, latens_ssm_loglik, s.model, &s.data.table, &s.options, &estimate);
    CALL(t, latens_ssm_filter, s.model, &s.data.table, &s.options, &filtered);
    /* Left to choose, two series share a Kalman filter, and the finite model keeps its chain. */
    latens_ssm_options automatic = latens_ssm_defaults();
    automatic.inputs = s.options.inputs;
    if (t->variant == 2 * (size_t)N_SSMS || t->variant == FINITE)
        CALL(t, latens_ssm_loglik, s.model, &s.data.table, &automatic, &estimate);
    keep(t, estimate.loglik);
}

static void smooth(trial *t)
{
    static const char *const smoothers[] = {"auto", "ancestry", "fixed_lag"};
    setting s;
    set_up(t, &s, N_SSMS);
    for (size_t i = 0; i < (s.options.particles == LATENS_SSM_AUTO ? 1 : 3); i++) {
        latens_ssm_smoothed smoothed = {.summary = summary_room(t, N_ROWS),
                                        .ancestors = DOUBLES(t, N_ROWS),
                                        .draws = DRAWS,
                                        .paths = DOUBLES(t, N_ROWS * V * DRAWS)};
        s.options.smoother = smoothers[i];
        CALL(t, latens_ssm_smooth, s.model, &s.data.table, &s.options, &smoothed);
    }
}

static void simulate(trial *t)
{
    setting s;
    set_up(t, &s, N_SSMS);
    latens_ssm_simulated forecast = simulation_room(t), sample = simulation_room(t);
    CALL(t, latens_ssm_forecast, s.model, &s.data.table, &s.options, &forecast);
    if (latens_ssm_describe(s.model)->time_column)
        sample.times = &s.data.columns[3];
    CALL(t, latens_ssm_sample, s.model, &s.options, &sample);
    latens_ssm_simulated path = {.steps = LONG_PATH, .draws = 1};
    if (t->variant < WITH_PRIORS && !sample.times && !s.options.inputs)
        CALL(t, latens_ssm_sample, s.model, &s.options, &path);
}

static void follow(trial *t)
{
    setting s;
    set_up(t, &s, N_SSMS);
    latens_ssm_online *online = NULL;
    latens_ssm_filtered filtered = {.summary = summary_room(t, N_ROWS)};
    latens_ssm_simulated forecast = simulation_room(t);
    if (!strcmp(s.options.method, "exact"))
        s.options.method = "auto";
    if (s.options.inputs) {
        latens_table halves = *s.options.inputs;
        halves.lengths = (size_t[]){1, halves.n_rows - 1};
        halves.n_sequences = 2;
        CALL(t, latens_ssm_check_inputs, s.model, &halves);
    }
    CALL(t, latens_ssm_online_create, s.model, &s.options, &online);
    CALL(t, latens_ssm_online_update, online, &s.data.table, &filtered);
    SAVE_AND_RESTORE(t, latens_ssm_online, online);
    if (!latens_ssm_describe(s.model)->time_column)
        CALL(t, latens_ssm_online_update, online, &s.data.table, &filtered);
    CALL(t, latens_ssm_online_forecast, online, NULL, &forecast);
    latens_ssm_online_destroy(online);
}

static latens_ssm_unknowns unknowns_for(const setting *s)
{
    static const char *const names[] = {"a"};
    return (latens_ssm_unknowns){.per_series = names, .n_per_series = s->data.table.lengths != 0};
}

static void fit(trial *t)
{
    setting s;
    set_up(t, &s, WITH_PRIORS);
    latens_ssm_search search = {.unknowns = unknowns_for(&s), .starts = 2, .max_iter = 2};
    latens_ssm_fitted fitted = {.params = DOUBLES(t, 4), .standard_errors = DOUBLES(t, 4)};
    latens_ssm_profiled profiled = {.name = "b",
                                    .values = (double[]){0.4, 0.6},
                                    .n_values = 2,
                                    .logliks = DOUBLES(t, 2),
                                    .params = DOUBLES(t, 8)};
    CALL(t, latens_ssm_per_series, s.model, &s.data.table, &s.options, &search.unknowns,
         ROOM(t, size_t, 1), ROOM(t, bool, 2));
    CALL(t, latens_ssm_fit, s.model, &s.data.table, &s.options, &search, &fitted);
    if (t->variant < 2)
        CALL(t, latens_ssm_profile, s.model, &s.data.table, &s.options, &search, &profiled);
}

static void draw_posterior(trial *t)
{
    setting s;
    set_up(t, &s, WITH_PRIORS);
    s.options.replicates = 1;
    latens_ssm_sampler sampler = {
        .unknowns = unknowns_for(&s), .chains = 2, .draws = 4, .warmup = 4, .paths = 1};
    latens_ssm_drawn drawn = {.params = DOUBLES(t, 32), .paths = DOUBLES(t, 2 * N_ROWS * V)};
    CALL(t, latens_ssm_sampler_paths, s.model, &s.data.table, &sampler, ROOM(t, size_t, 1));
    CALL(t, latens_ssm_posterior, s.model, &s.data.table, &s.options, &sampler, &drawn);
    latens_ssm_param b = {"b", (double[]){0.4, 0.6}, 2};
    latens_ssm_param_draws draws = {&b, 1, 2};
    latens_ssm_simulated forecast = simulation_room(t), sample = simulation_room(t);
    forecast.paths = NULL;
    CALL(t, latens_ssm_simulate_draws, s.model, &s.data.table, &s.options, &draws, &forecast);
    if (!latens_ssm_describe(s.model)->time_column)
        CALL(t, latens_ssm_simulate_draws, s.model, NULL, &s.options, &draws, &sample);
}

const job ssm_jobs[] = {{"ssm store", store, N_SSMS},
                        {"ssm filter", filter, 3 * (size_t)N_SSMS},
                        {"ssm smooth", smooth, 3 * (size_t)N_SSMS},
                        {"ssm simulate", simulate, 3 * (size_t)N_SSMS},
                        {"ssm follow", follow, 2 * (size_t)N_SSMS},
                        {"ssm fit", fit, 3 * (size_t)WITH_PRIORS},
                        {"ssm posterior", draw_posterior, 3 * (size_t)WITH_PRIORS},
                        {0}};

#include "jobs/jobs.h"

#include <string.h>
#include <unistd.h>

enum { K = 3, D = 8, PLAIN = 0, VECTORS = 1 };
static const char every_column[] = "y z w n b s x day";

latens_hmm *make_hmm(trial *t)
{
    static const char *const paths[N_HMMS] = {"in/plain.json",
                                              "in/vectors.json",
                                              "in/history.json",
                                              "in/families.json",
                                              "stored/hmm_dwell_1.json",
                                              "stored/hmm_sparse_1.json",
                                              "stored/hmm_covariates_1.json"};
    latens_hmm *model = NULL;
    CALL(t, latens_hmm_load, paths[t->variant], &model);
    return model;
}

static const latens_table *data_for(const trial *t, rows *r, size_t n_sequences)
{
    make_rows(r, t->variant == 4 ? "w" : every_column, n_sequences);
    r->columns[0].name = "y";
    return &r->table;
}

static const latens_table *inputs_for(const latens_hmm *model, rows *r, size_t n_rows)
{
    size_t n_inputs;
    latens_hmm_inputs(model, &n_inputs);
    make_rows(r, "x day", 1)->n_rows = n_rows;
    return n_inputs ? &r->table : NULL;
}

static void store(trial *t)
{
    const latens_hmm *shared = t->models->hmm[t->variant];
    const char *path = scratch_file(t, t->variant % 2 ? "json" : "json.gz");
    latens_hmm *loaded = make_hmm(t), *copy = NULL, *parsed = NULL;
    char *text = NULL;
    CALL(t, latens_hmm_create, latens_hmm_describe(shared), &copy);
    if (TRY(t, latens_hmm_to_json, loaded, &text))
        CALL(t, latens_hmm_from_json, text, strlen(text), &parsed);
    keep_text(t, &text);
    CALL(t, latens_hmm_summary, parsed, &text);
    keep_text(t, &text);
    CALL(t, latens_hmm_stationary, shared, DOUBLES(t, K));
    if (!latens_hmm_dwell_times(shared, DOUBLES(t, K)))
        t->status = t->error.status = LATENS_MEMORY;
    if (TRY(t, latens_hmm_save, copy, path))
        unlink(path);
    latens_hmm_destroy(loaded);
    latens_hmm_destroy(copy);
    latens_hmm_destroy(parsed);
}

static latens_filtered filter_room(trial *t, size_t n_rows)
{
    return (latens_filtered){DOUBLES(t, n_rows * K), DOUBLES(t, n_rows * K), DOUBLES(t, n_rows), 0};
}

static void infer_on(trial *t, const latens_table *data)
{
    const latens_hmm *model = t->models->hmm[t->variant];
    size_t n = data->n_rows;
    latens_filtered filtered = filter_room(t, n);
    latens_smoothed smoothed = {DOUBLES(t, n * K), DOUBLES(t, K * K * K), 0};
    latens_decoded decoded = {ROOM(t, int32_t, n), 0};
    CALL(t, latens_hmm_loglik, model, data, DOUBLES(t, 1), DOUBLES(t, 2));
    CALL(t, latens_hmm_filter, model, data, &filtered);
    CALL(t, latens_hmm_smooth, model, data, &smoothed);
    CALL(t, latens_hmm_decode, model, data, &decoded);
    CALL(t, latens_hmm_sample_paths, model, data, 2, 1, ROOM(t, int32_t, 2 * n));
}

static void infer(trial *t)
{
    rows r;
    infer_on(t, data_for(t, &r, 2));
    CALL(t, latens_hmm_residuals, t->models->hmm[t->variant], &r.table, DOUBLES(t, N_ROWS * D));
}

/* Long enough to be cut into pieces. */
static void infer_at_length(trial *t)
{
    enum { LONG = 20000 };
    double *values = DOUBLES(t, LONG * 3);
    latens_hmm_draw draw = {
        .n_rows = LONG, .states = ROOM(t, int32_t, LONG), .observations = values};
    latens_column columns[3];
    for (size_t c = 0; c < 3; c++)
        columns[c] = (latens_column){.values = values + c, .stride = 3 * sizeof *values};
    CALL(t, latens_hmm_sample, t->models->hmm[PLAIN], &draw);
    infer_on(t, &(latens_table){.n_rows = LONG, .columns = columns, .n_columns = 3, .codes = true});
}

static latens_forecast forecast_room(trial *t, size_t steps, const latens_table *inputs)
{
    return (latens_forecast){.steps = steps,
                             .probs = DOUBLES(t, 2 * steps * K),
                             .mean = DOUBLES(t, 2 * steps * D),
                             .sd = DOUBLES(t, 2 * steps * D),
                             .symbol_probs = DOUBLES(t, 2 * steps * D),
                             .inputs = inputs,
                             .lower = DOUBLES(t, 2 * steps * D),
                             .upper = DOUBLES(t, 2 * steps * D),
                             .level = 0.9};
}

static void look_ahead(trial *t)
{
    const latens_hmm *model = t->models->hmm[t->variant];
    rows r, inputs;
    latens_hmm_draw draw = {.n_rows = N_ROWS,
                            .states = ROOM(t, int32_t, N_ROWS),
                            .observations = DOUBLES(t, N_ROWS * D),
                            .inputs = inputs_for(model, &inputs, N_ROWS)};
    CALL(t, latens_hmm_sample, model, &draw);
    latens_forecast forecast = forecast_room(t, 2, inputs_for(model, &inputs, 2));
    CALL(t, latens_hmm_forecast, model, data_for(t, &r, 1), &forecast);
}

static void follow(trial *t)
{
    const latens_hmm *model = t->models->hmm[t->variant];
    rows r, inputs;
    latens_hmm_online *online = NULL;
    latens_filtered filtered = filter_room(t, N_ROWS);
    latens_forecast forecast = forecast_room(t, 1, inputs_for(model, &inputs, 1));
    CALL(t, latens_hmm_online_create, model, 2, &online);
    data_for(t, &r, 1);
    CALL(t, latens_hmm_online_update, online, &r.table, &filtered, DOUBLES(t, N_ROWS * K));
    SAVE_AND_RESTORE(t, latens_hmm_online, online);
    r.table.n_rows = 1;
    CALL(t, latens_hmm_online_update, online, &r.table, &filtered, DOUBLES(t, K));
    CALL(t, latens_hmm_online_smooth, online, DOUBLES(t, 3 * K));
    CALL(t, latens_hmm_online_forecast, online, &forecast);
    latens_hmm_online_destroy(online);
}

static void fit_with(trial *t, const latens_table *data, const latens_hmm_fit_options *options)
{
    latens_hmm_fitted *fitted = NULL;
    if (TRY(t, latens_hmm_fit, data, options, &fitted)) {
        keep(t, fitted->loglik);
        memcpy(room(t, strlen(fitted->summary), 1), fitted->summary, strlen(fitted->summary));
    }
    latens_hmm_fit_destroy(fitted);
}

static void refit(trial *t)
{
    rows r;
    latens_hmm_fit_options options = latens_hmm_fit_defaults();
    options.start = t->models->hmm[t->variant];
    options.max_iter = 3;
    options.standard_errors = LATENS_ALWAYS;
    fit_with(t, data_for(t, &r, 2), &options);
}

static void fit(trial *t)
{
    static const char *const y[] = {"y"}, *const s[] = {"s"}, *const x[] = {"x"};
    static const char *const sd[] = {"sd"}, *const n[] = {"n"};
    const latens_emission emissions[] = {
        {.family = "normal", .columns = y, .n_columns = 1, .lags = t->variant == 3},
        {.family = "categorical", .columns = s, .n_columns = 1},
        {.family = "poisson", .columns = n, .n_columns = 1}};
    rows r;
    const latens_table *data = make_rows(&r, every_column, 2);
    latens_hmm_prior prior = latens_hmm_posterior_defaults().prior;
    latens_hmm_fit_options options = latens_hmm_fit_defaults();
    options.n_states = options.restarts = 2;
    options.emissions = emissions;
    options.n_emissions = LT_COUNT(emissions);
    options.max_iter = t->variant ? 4 : 50;
    options.prior = t->variant == 1 ? &prior : NULL;
    options.known = t->variant == 2 ? &r.columns[4] : NULL;
    if (t->variant == 3) {
        options.tied = sd, options.covariates = x;
        options.n_tied = options.n_covariates = 1;
    }
    options.dwell = t->variant == 4 ? "poisson" : NULL;
    options.order = t->variant == 5 ? 2 : 0;
    fit_with(t, data, &options);
}

static void compare(trial *t)
{
    rows r;
    latens_hmm_fit_options options = latens_hmm_fit_defaults();
    options.emissions = &(latens_emission){.family = "poisson"};
    options.n_emissions = 1;
    options.max_iter = options.restarts = 2;
    latens_hmm_fitted *fits[2] = {0};
    latens_hmm_comparison comparison = {.n_states = (size_t[]){1, 2}, .n_fits = 2, .fits = fits};
    char *text = NULL;
    CALL(t, latens_hmm_compare, make_rows(&r, "n", 1), &options, &comparison);
    CALL(t, latens_hmm_comparison_summary, &comparison, &text);
    keep_text(t, &text);
    latens_hmm_fit_destroy(fits[0]);
    latens_hmm_fit_destroy(fits[1]);
}

static void draw_posterior(trial *t)
{
    rows r;
    latens_hmm_posterior_options options = latens_hmm_posterior_defaults();
    options.chains = options.warmup = 2;
    options.draws = 8;
    latens_hmm_draws *draws = NULL;
    if (TRY(t, latens_hmm_posterior, t->models->hmm[t->variant], data_for(t, &r, 2), &options,
            &draws))
        keep(t, draws->diagnostics.mean[draws->n_numbers - 1]);
    latens_hmm_posterior_destroy(draws);
}

/* The second variant underflows, and so is redone in logs. */
static void infer_on_chain(trial *t)
{
    enum { T = 4 };
    static const double mixing[] = {0.9, 0.1, 0.2, 0.8, 0.5, 0.5, 0.4, 0.6, 1, 0, 0.3, 0.7};
    const latens_chain chain = {.n_states = 2,
                                .n_rows = T,
                                .initial = (double[]){0.5, 0.5},
                                .transition = t->variant ? (double[]){1, 0, 0, 1} : mixing,
                                .time_varying = !t->variant,
                                .log_likelihoods = (double[]){0, -900, 0, -900, -900, 0, -1000, 0}};
    latens_filtered filtered = filter_room(t, T);
    latens_smoothed smoothed = {DOUBLES(t, T * 2), DOUBLES(t, 4), 0};
    latens_decoded decoded = {ROOM(t, int32_t, T), 0};
    latens_segment *segments = NULL;
    CALL(t, latens_chain_loglik, &chain, DOUBLES(t, 1), NULL);
    CALL(t, latens_chain_filter, &chain, &filtered);
    CALL(t, latens_chain_smooth, &chain, &smoothed);
    CALL(t, latens_chain_decode, &chain, &decoded);
    CALL(t, latens_chain_sample_paths, &chain, 2, 1, ROOM(t, int32_t, 2 * T));
    latens_path path = {.states = decoded.states, .n_rows = T};
    CALL(t, latens_path_segments, &path, NULL, 2, &segments, ROOM(t, size_t, 1));
    latens_free(segments);
}

static void use_aids(trial *t)
{
    rows r;
    latens_tracks tracks = {.steps = DOUBLES(t, N_ROWS), .angles = DOUBLES(t, N_ROWS)};
    CALL(t, latens_steps_and_angles, make_rows(&r, "y z", 2), &tracks);
    CALL(t, latens_find_column, "Y", (const char *[]){"x", "y"}, 2, ROOM(t, size_t, 1));
    const char *const many[] = {"a", "b", "c", "d", "e", "f", "g", "h", "i"};
    CALL(t, latens_find_columns, many, LT_COUNT(many), many, LT_COUNT(many),
         ROOM(t, size_t, LT_COUNT(many)));
    CALL(t, latens_find_twins, many, LT_COUNT(many), ROOM(t, latens_twins, 1));
    CALL(t, latens_find_ids, many, LT_COUNT(many), "node", many, 2, ROOM(t, int64_t, 2));
    const double weights[] = {1, 2, 3, 4, 2, 1, 5, 3};
    CALL(t, latens_normalize, weights, 2, 2, 2, false, DOUBLES(t, 8), DOUBLES(t, 4));
    latens_diagnostics diagnostics = {.rhat = DOUBLES(t, 1), .ess = DOUBLES(t, 1)};
    CALL(t, latens_diagnose, weights, 2, 4, 1, &diagnostics);
    latens_fasta *fasta = NULL;
    if (TRY(t, latens_fasta_read, t->variant ? "seeds/fasta/gzipped" : "seeds/fasta/records", NULL,
            &fasta))
        keep(t, (double)(fasta->table.n_rows + strlen(fasta->names[0])));
    latens_fasta_destroy(fasta);
}

const job hmm_jobs[] = {{"hmm store", store, N_HMMS},
                        {"hmm infer", infer, N_HMMS},
                        {"hmm infer at length", infer_at_length, 1},
                        {"hmm look ahead", look_ahead, N_HMMS},
                        {"hmm follow", follow, N_HMMS},
                        {"hmm refit", refit, N_HMMS},
                        {"hmm fit", fit, 6},
                        {"hmm compare", compare, 1},
                        {"hmm posterior", draw_posterior, VECTORS + 1},
                        {"chain", infer_on_chain, 2},
                        {"aids", use_aids, 2},
                        {0}};

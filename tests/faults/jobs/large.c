/* Jobs just large enough for each part of the library to share its work among threads. */
#include "jobs/jobs.h"

#include <stdio.h>
#include <string.h>

enum { LONG = 17000, SEQUENCES = 600, EACH = 4 };

/* Whole numbers below `bound`, without a short period. */
static double *scattered(trial *t, size_t count, size_t bound, double least)
{
    double *values = DOUBLES(t, count);
    for (size_t i = 0; i < count; i++)
        values[i] = least + (double)(((i + 1) * (i + 7) * 0x9E3779B97F4A7C15 >> 40) % bound);
    return values;
}

static latens_table table_of(trial *t, latens_column *columns, size_t n_columns, size_t n_rows)
{
    const double *values = scattered(t, n_rows * n_columns, 2, 0);
    for (size_t c = 0; c < n_columns; c++)
        columns[c] = (latens_column){.values = values + c * n_rows};
    return (latens_table){
        .n_rows = n_rows, .columns = columns, .n_columns = n_columns, .codes = true};
}

static void divide(trial *t, latens_table *table, size_t each)
{
    size_t *lengths = ROOM(t, size_t, table->n_rows / each);
    for (table->n_sequences = 0; table->n_sequences < table->n_rows / each;)
        lengths[table->n_sequences++] = each;
    table->lengths = lengths;
}

static void use_hmm(trial *t)
{
    enum { K = 2, D = 3, SOME = 4400, DRAWN = 40000 };
    const latens_hmm *model = t->models->hmm[0];
    latens_column columns[D];
    latens_table data = table_of(t, columns, D, LONG);
    latens_hmm_fit_options options = latens_hmm_fit_defaults();
    options.start = model, options.max_iter = 1;
    latens_hmm_fitted *fitted = NULL;
    if (TRY(t, latens_hmm_fit, &data, &options, &fitted))
        keep(t, fitted->loglik);
    latens_hmm_fit_destroy(fitted);
    latens_hmm_draw draw = {
        .n_rows = DRAWN, .states = ROOM(t, int32_t, DRAWN), .observations = DOUBLES(t, DRAWN * D)};
    CALL(t, latens_hmm_sample, model, &draw);
    data.n_rows = SOME;
    CALL(t, latens_hmm_residuals, model, &data, DOUBLES(t, SOME * D));
    latens_hmm_online *online = NULL;
    latens_filtered filtered = {.probs = DOUBLES(t, SOME * K)};
    CALL(t, latens_hmm_online_create, model, 2, &online);
    CALL(t, latens_hmm_online_update, online, &data, &filtered, DOUBLES(t, SOME * K));
    latens_hmm_online_destroy(online);
    data.n_columns = 2;
    latens_tracks tracks = {.steps = DOUBLES(t, SOME), .angles = DOUBLES(t, SOME)};
    CALL(t, latens_steps_and_angles, &data, &tracks);
}

/* A model of text by each smoother, one of functions, and the Kalman smoother. */
static void use_ssm(trial *t)
{
    enum { T = 5, V = 3, DRAWS = 600, FUNCTIONS = N_SSMS - 2 };
    static const char *const smoothers[] = {"ancestry", "backward", "ancestry", "auto"};
    const latens_ssm *model = t->models->ssm[t->variant == 2 ? FUNCTIONS : 0];
    rows r;
    make_rows(&r, "y z", 1)->n_rows = T;
    latens_ssm_options options = latens_ssm_defaults();
    if (t->variant < 3)
        options.method = "particle", options.particles = t->variant ? 4200 : 17000;
    options.smoother = smoothers[t->variant];
    latens_ssm_summary summary = {.mean = DOUBLES(t, T * V), .sd = DOUBLES(t, T * V)};
    if (!t->variant) {
        static const double half = 0.5;
        summary.probs = &half, summary.n_probs = 1, summary.quantiles = DOUBLES(t, T * V);
    }
    latens_ssm_smoothed smoothed = {
        .summary = summary, .draws = DRAWS, .paths = DOUBLES(t, T * V * DRAWS)};
    CALL(t, latens_ssm_smooth, model, &r.table, &options, &smoothed);
}

static void filter_series(trial *t)
{
    latens_column columns[2];
    latens_table data = table_of(t, columns, 2, 32);
    divide(t, &data, EACH);
    latens_ssm_options options = latens_ssm_defaults();
    options.method = "particle", options.particles = 64;
    latens_ssm_filtered filtered = {.summary.mean = DOUBLES(t, 32)};
    CALL(t, latens_ssm_filter, t->models->ssm[0], &data, &options, &filtered);
}

static latens_graph *make_grid(trial *t, size_t height, size_t width, size_t n_states)
{
    const double *table =
        n_states == 2 ? (const double[]){2, 1, 1, 2} : (const double[]){3, 1, 1, 1, 3, 1, 1, 1, 3};
    latens_graph_potentials potentials = {n_states, scattered(t, height * width * n_states, 7, 1),
                                          table, .shared = true};
    latens_graph *graph = NULL;
    CALL(t, latens_graph_grid, height, width, &potentials, &graph);
    return graph;
}

static const struct grid_job {
    const char *method;
    size_t height, width, n_states;
    bool decodes;
} grid_jobs[] = {
    {"bp", 128, 128, 2, false},  {"trw", 128, 90, 3, false},       {"mean_field", 40, 40, 3, false},
    {"gibbs", 40, 40, 2, false}, {"wmb", 9, 9, 3, false},          {"exact", 10, 10, 3, false},
    {"cut", 364, 364, 2, true},  {"expansion", 130, 130, 3, true}, {"trws", 80, 130, 3, true}};

static void solve_grid(trial *t)
{
    const struct grid_job *own = &grid_jobs[t->variant];
    const size_t n = own->height * own->width;
    latens_graph *graph = make_grid(t, own->height, own->width, own->n_states);
    latens_graph_options options = latens_graph_default_options();
    options.max_iter = options.seed = 1;
    latens_graph_query query = {.method = own->method, .options = &options};
    latens_graph_list all = {0};
    if (own->decodes)
        CALL(t, latens_graph_decode, graph, &query, all, ROOM(t, int32_t, n), NULL);
    else
        CALL(t, latens_graph_marginals, graph, &query, all, DOUBLES(t, n * own->n_states), NULL);
    latens_graph_destroy(graph);
}

/* A Bayes net, a tree and a grid. */
static void use_rows(trial *t)
{
    enum { ROWS = 1100, MOST = 16, BINARY_GRID = 5 };
    latens_graph *chain = t->variant == 1 ? make_grid(t, 1, MOST, 2) : NULL;
    const latens_graph *graph = chain ? chain : t->models->graph[t->variant ? BINARY_GRID : 0];
    const size_t n = latens_graph_outline(graph).n_variables;
    latens_graph_query query = {0};
    CALL(t, latens_graph_sample, graph, &query, 4 * ROWS, 1, ROOM(t, int32_t, 4 * ROWS * n), NULL);
    latens_column columns[MOST];
    latens_table data = table_of(t, columns, n, ROWS);
    uint32_t variables[MOST];
    for (uint32_t v = 0; v < n; v++)
        variables[v] = v;
    latens_graph_fit_options options = latens_graph_fit_defaults();
    options.max_iter = 1;
    latens_graph_fitted fitted = {0};
    CALL(t, latens_graph_fit, graph, (latens_graph_list){variables, n}, &data, NULL, &options,
         &fitted);
    keep(t, fitted.report.loglik);
    latens_graph_fitted_free(&fitted);
    latens_graph_batch *batch = NULL;
    data.n_columns = 2;
    latens_graph_list seen = {variables + 1, data.n_columns}, first = {variables, 1};
    CALL(t, latens_graph_batch_create, graph, &query, seen, first, ROWS, &batch);
    CALL(t, latens_graph_batch_marginals, batch, &data, DOUBLES(t, 3 * ROWS), DOUBLES(t, ROWS));
    latens_graph_batch_destroy(batch);
    latens_graph_destroy(chain);
}

static void use_crf(trial *t)
{
    enum { ROWS = 3000, FEATURES = 3, LABELS = 4 };
    latens_crf_data *data = NULL;
    CALL(t, latens_crf_data_create, &data);
    for (size_t i = 1; i <= ROWS * FEATURES; i++) {
        char name[24];
        CALL(t, latens_crf_data_add, data, name, (size_t)sprintf(name, "%zu", i % 5000), 1);
        if (i % FEATURES == 0)
            CALL(t, latens_crf_data_end_row, data, &"ABCD"[i % LABELS], 1);
        if (i % (10 * FEATURES) == 0)
            CALL(t, latens_crf_data_end_sequence, data);
    }
    latens_crf_fit_options options = latens_crf_fit_defaults();
    options.max_iter = 2, options.all_labels = true;
    latens_crf_fitted fitted = {0};
    CALL(t, latens_crf_fit, data, &options, &fitted);
    CALL(t, latens_crf_marginals, fitted.model, data, DOUBLES(t, ROWS * LABELS), NULL);
    latens_crf_destroy(fitted.model);
    latens_crf_data_destroy(data);
}

static void use_prior(trial *t)
{
    enum { POISSON = 6, SERIES = 1500 };
    const latens_prior *prior = t->models->prior[POISSON];
    latens_column column;
    latens_bayes_data data = {.table = table_of(t, &column, 1, 2 * LONG)};
    CALL(t, latens_bayes_log_predictive, prior, &data, DOUBLES(t, 2 * LONG));
    CALL(t, latens_prior_sample, prior, LONG, 1, DOUBLES(t, LONG));
    latens_prior *posterior = NULL;
    CALL(t, latens_bayes_update, prior, &data, &posterior, DOUBLES(t, 1));
    latens_prior_destroy(posterior);
    data.table.n_rows = SERIES;
    latens_changepoint_options options = latens_changepoint_defaults();
    latens_changepoints changes = {.probs = DOUBLES(t, SERIES)};
    CALL(t, latens_bayes_changepoints, prior, &data, &options, &changes);
    data.table.n_rows = SEQUENCES * EACH;
    column.values = scattered(t, data.table.n_rows, 30, 0);
    divide(t, &data.table, EACH);
    changes.probs = DOUBLES(t, data.table.n_rows);
    CALL(t, latens_bayes_changepoints, prior, &data, &options, &changes);
    latens_groups *groups = NULL;
    latens_bayes_summary summary = {.level = 0.9, .lower = DOUBLES(t, SEQUENCES)};
    CALL(t, latens_bayes_groups, prior, &data, true, &groups);
    CALL(t, latens_groups_summarize, groups, &summary);
    latens_groups_destroy(groups);
}

const job large_jobs[] = {
    {"large hmm", use_hmm, 1},         {"large ssm", use_ssm, 4},
    {"large panel", filter_series, 1}, {"large grid", solve_grid, LT_COUNT(grid_jobs)},
    {"large graph rows", use_rows, 3}, {"large crf", use_crf, 1},
    {"large bayes", use_prior, 1},     {0}};

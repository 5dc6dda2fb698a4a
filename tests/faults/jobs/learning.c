/* Fitting graphs and log-linear models, and chain CRFs. */
#include "jobs/jobs.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

static const char *const methods[] = {"exact", "bp", "pseudo"};

/* A Bayes net, a grid of 16 variables, and the grid by each other method; with all cells, with some
 * missing, and with most variables hidden. */
static void fit_graph(trial *t)
{
    enum { MOST = 16, ROWS = 6 };
    size_t kind = t->variant % 4, gaps = t->variant / 4;
    if (kind == 3 && gaps)
        return;
    const latens_graph *model = t->models->graph[kind ? 5 : 0];
    size_t n = gaps == 2 ? 2 : latens_graph_outline(model).n_variables;
    double cells[MOST][ROWS];
    uint32_t variables[MOST];
    latens_column columns[MOST];
    for (uint32_t v = 0; v < n; v++) {
        for (size_t row = 0; row < ROWS; row++)
            cells[v][row] = gaps && (v + row) % 5 == 0 ? NAN : (double)((v * row + row / 2) % 2);
        columns[v] = (latens_column){.values = cells[v]};
        variables[v] = v;
    }
    latens_table data = {.n_rows = ROWS, .columns = columns, .n_columns = n, .codes = true};
    latens_graph_fit_options options = latens_graph_fit_defaults();
    options.max_iter = 2;
    if (kind)
        options.method = methods[kind - 1], options.l2 = 1, options.tied = gaps == 1;
    else
        options.prior = 1, options.restarts = gaps;
    latens_graph_fitted fitted = {0};
    CALL(t, latens_graph_fit, model, (latens_graph_list){variables, n}, &data,
         (double[ROWS]){1, 2, 1, 1, 3, 1}, &options, &fitted);
    keep(t, fitted.report.loglik);
    latens_graph_fitted_free(&fitted);
}

static const double features[] = {3, 0.2, 1, 0.5, 0, 0.9};
static const int64_t ends[] = {0, 1, 1, 2, 2, 0};
static const latens_example triangle = {{3, features, NULL}, {3, features, NULL}, ends};

static void use_loglinear(trial *t)
{
    latens_loglinear *loaded = NULL, *copy = NULL, *parsed = NULL;
    latens_graph *graph = NULL;
    latens_loglinear_spec spec = latens_loglinear_describe(t->models->loglinear);
    const char *path = scratch_file(t, "json");
    char *text = NULL;
    CALL(t, latens_loglinear_load, "stored/loglinear_1.json", &loaded);
    CALL(t, latens_loglinear_create, &spec, &copy);
    if (TRY(t, latens_loglinear_to_json, loaded, &text))
        CALL(t, latens_loglinear_from_json, text, strlen(text), &parsed);
    keep_text(t, &text);
    CALL(t, latens_loglinear_graph, t->models->loglinear, &triangle, &graph);
    if (TRY(t, latens_loglinear_save, copy, path))
        unlink(path);
    latens_graph_destroy(graph);
    latens_loglinear_destroy(loaded);
    latens_loglinear_destroy(copy);
    latens_loglinear_destroy(parsed);
}

static void fit_loglinear(trial *t)
{
    static const char *const couplings[] = {"full", "symmetric", "potts"};
    latens_column labels = {.values = (double[]){0, 1, 1, 1, t->variant > 2 ? NAN : 0, 0}};
    latens_loglinear_data data = {.form = {.nodes.n_features = 2, .edges.n_features = 1},
                                  .coupling = couplings[t->variant % 3],
                                  .examples = (latens_example[]){triangle, triangle},
                                  .n_examples = 2,
                                  .labels = {.n_rows = 6, .columns = &labels, .n_columns = 1}};
    latens_graph_fit_options options = latens_loglinear_fit_defaults();
    options.method = methods[t->variant % 3];
    options.max_iter = 2;
    latens_loglinear *model = NULL;
    latens_graph_fit_report report = {0};
    CALL(t, latens_loglinear_fit, &data, &options, &model, &report);
    keep(t, report.loglik);
    latens_loglinear_destroy(model);
}

static void store_crf(trial *t)
{
    latens_crf *loaded = NULL, *copy = NULL, *parsed = NULL;
    latens_crf_parts parts = latens_crf_describe(t->models->crf);
    const char *path = scratch_file(t, "crf");
    char *text = NULL;
    CALL(t, latens_crf_load, "stored/crf_1.crf", &loaded);
    CALL(t, latens_crf_create, &parts, &copy);
    if (TRY(t, latens_crf_to_text, loaded, &text))
        CALL(t, latens_crf_from_text, text, strlen(text), &parsed);
    keep_text(t, &text);
    if (TRY(t, latens_crf_save, copy, path))
        unlink(path);
    latens_crf_destroy(loaded);
    latens_crf_destroy(copy);
    latens_crf_destroy(parsed);
}

static void tag(trial *t)
{
    enum { MOST = 70 };
    const latens_crf *model = t->models->crf;
    latens_crf_data *own = NULL;
    if (t->variant == 1)
        CALL(t, latens_crf_data_read, "in/tagged.txt", &own);
    if (t->variant == 2) {
        CALL(t, latens_crf_data_create, &own);
        for (size_t row = 0; row < MOST; row++) {
            for (size_t i = 0; i < 8; i++)
                CALL(t, latens_crf_data_add, own, "word:abc", 8, 2);
            CALL(t, latens_crf_data_end_row, own, "X", 1);
            CALL(t, latens_crf_data_end_sequence, own);
        }
    }
    const latens_crf_data *data = own ? own : t->models->crf_data;
    latens_decoded decoded = {ROOM(t, int32_t, MOST), 0};
    latens_crf_scores scores = {
        DOUBLES(t, 2), DOUBLES(t, 2), DOUBLES(t, 2), ROOM(t, size_t, 2), 0, 0};
    CALL(t, latens_crf_decode, model, data, &decoded);
    CALL(t, latens_crf_marginals, model, data, DOUBLES(t, 2 * MOST), DOUBLES(t, MOST));
    CALL(t, latens_crf_loglik, model, data, DOUBLES(t, 1), DOUBLES(t, MOST));
    CALL(t, latens_crf_evaluate, model, data, &scores);
    latens_crf_data_destroy(own);
}

static void fit_crf(trial *t)
{
    latens_crf_fit_options options = latens_crf_fit_defaults();
    options.max_iter = 3;
    options.l1 = t->variant ? 0.01 : 0;
    options.all_labels = t->variant;
    latens_crf_fitted fitted = {0};
    CALL(t, latens_crf_fit, t->models->crf_data, &options, &fitted);
    keep(t, fitted.objective);
    latens_crf_destroy(fitted.model);
}

const job learning_jobs[] = {{"graph fit", fit_graph, 12},
                             {"loglinear", use_loglinear, 1},
                             {"loglinear fit", fit_loglinear, 5},
                             {"crf store", store_crf, 1},
                             {"crf tag", tag, 3},
                             {"crf fit", fit_crf, 2},
                             {0}};

/* latens crf: chain conditional random fields, on files in CRFsuite's text format. */
#include "tables/output.h"

#include <latens/crf.h>

#include <string.h>

#define DATA_FORMAT                                                                                \
    "DATA has a line for each row: its label and then its features, with tabs\n"                   \
    "between them. A feature is NAME or NAME:VALUE. A blank line ends a sequence."

/* ---- Fitting ---- */

static latens_status report_fit(cli_run *run, const latens_crf_fitted *fitted, latens_error *error)
{
    const latens_crf_parts parts = latens_crf_describe(fitted->model);
    cli_note(run, "%s after %zu iterations: %s", fitted->converged ? "converged" : "NOT converged",
             fitted->iterations, fitted->stop_reason);
    cli_note(run, "objective %.10g, loglik %.10g; %zu labels, %zu features, %zu parameters",
             fitted->objective, fitted->loglik, parts.n_labels, parts.n_features,
             fitted->n_parameters);
    lt_json_writer *json = NULL;
    latens_status status = run->json ? cli_write_json(run, &json, error) : LATENS_OK;
    if (status || !json)
        return status;
    lt_json_number(json, "objective", fitted->objective);
    lt_json_number(json, "loglik", fitted->loglik);
    lt_json_count(json, "n_parameters", fitted->n_parameters);
    lt_json_count(json, "iterations", fitted->iterations);
    lt_json_bool(json, "converged", fitted->converged);
    lt_json_string(json, "stop_reason", fitted->stop_reason);
    return LATENS_OK;
}

/* Without -o, --json takes standard output for itself. */
static latens_status fit_and_write(cli_run *run, const latens_crf_fit_options *options,
                                   latens_error *error)
{
    latens_crf_data *data = NULL;
    latens_crf_fitted fitted = {0};
    char *text = NULL;
    latens_status status = latens_crf_data_read(run->arguments.items[0], &data, error);
    if (!status)
        status = latens_crf_fit(data, options, &fitted, error);
    latens_crf_data_destroy(data);
    if (!status)
        status = latens_crf_to_text(fitted.model, &text, error);
    if (!status && (run->output_path || !run->json))
        status = cli_write_text(run, text, strlen(text), error);
    if (!status && !(status = cli_turn_to_report(run, error)))
        status = report_fit(run, &fitted, error);
    latens_free(text);
    latens_crf_destroy(fitted.model);
    return status;
}

static latens_status run_fit(cli_run *run, latens_error *error)
{
    latens_crf_fit_options options = latens_crf_fit_defaults();
    cli_parse(run, (const cli_option[]){
                       {"l1", CLI_NUMBER, &options.l1, "X", "penalty on the sizes of the weights"},
                       {"l2", CLI_NUMBER, &options.l2, "X", "penalty on their squares"},
                       {"max-iter", CLI_COUNT, &options.max_iter, "N", "the most iterations"},
                       {"tol", CLI_NUMBER, &options.tol, "X",
                        "stop once 10 iterations gain less than this share"},
                       {"min-count", CLI_COUNT, &options.min_count, "N",
                        "rows that a feature and label must share to get a weight"},
                       {"all-labels", CLI_FLAG, &options.all_labels, NULL,
                        "give each feature a weight for every label"},
                       {"all-transitions", CLI_FLAG, &options.all_transitions, NULL,
                        "also fit the transitions that the data never takes"},
                       {0},
                   });
    latens_status status = cli_output_open(run, error);
    return status ? status : fit_and_write(run, &options, error);
}

/* ---- A model on data ---- */

typedef struct tagging {
    cli_run *run;
    latens_crf *model;
    latens_crf_data *data;
    latens_crf_parts parts;
    latens_crf_data_view view;
    lt_json_writer *json; /* NULL unless --json */
} tagging;

static latens_status run_verb(cli_run *run, latens_status (*verb)(const tagging *, latens_error *),
                              latens_error *error)
{
    cli_parse(run, NULL);
    tagging job = {.run = run};
    latens_status status = cli_output_open(run, error);
    if (!status)
        status = latens_crf_load(run->arguments.items[0], &job.model, error);
    if (!status)
        status = latens_crf_data_read(run->arguments.items[1], &job.data, error);
    if (!status && run->json)
        status = cli_write_json(run, &job.json, error);
    if (!status) {
        job.parts = latens_crf_describe(job.model);
        job.view = latens_crf_data_describe(job.data);
        status = verb(&job, error);
    }
    latens_crf_data_destroy(job.data);
    latens_crf_destroy(job.model);
    return status;
}

static void write_lengths(const tagging *job)
{
    lt_json_begin_array(job->json, "lengths");
    for (size_t i = 0; i < job->view.n_sequences; i++)
        lt_json_count(job->json, NULL, job->view.lengths[i]);
    lt_json_end_array(job->json);
}

/* Fills in the first two columns, which number each row's sequence and its place in that. */
static latens_status write_table(const tagging *job, latens_column *columns, size_t n_columns,
                                 latens_error *error)
{
    const size_t n_rows = job->view.n_rows;
    uint32_t *places = LT_NEW(&job->run->arena, uint32_t, 2 * n_rows);
    if (!places)
        return lt_fail_memory(error);
    for (size_t i = 0, row = 0; i < job->view.n_sequences; i++) {
        for (uint32_t t = 0; t < job->view.lengths[i]; t++, row++) {
            places[row] = (uint32_t)i;
            places[n_rows + row] = t;
        }
    }
    columns[0] = (latens_column){.name = "sequence", .values = places, .type = LATENS_UINT32};
    columns[1] = (latens_column){.name = "row", .values = places + n_rows, .type = LATENS_UINT32};
    const cli_rows rows = {n_rows, columns, n_columns, .n_keys = 2,
                           .is_matrix = columns[2].type == LATENS_FLOAT64};
    return cli_write_rows(job->run, &rows, error);
}

static latens_status decode(const tagging *job, latens_error *error)
{
    latens_decoded best = {.states = LT_NEW(&job->run->arena, int32_t, job->view.n_rows)};
    latens_status status = best.states ? latens_crf_decode(job->model, job->data, &best, error)
                                       : lt_fail_memory(error);
    if (status)
        return status;
    if (!job->json) {
        latens_column columns[3] = {
            [2] = {"label", best.states, LATENS_INT32, 0, job->parts.labels, job->parts.n_labels}};
        return write_table(job, columns, 3, error);
    }
    lt_json_begin_array(job->json, "labels");
    for (size_t i = 0, row = 0; i < job->view.n_sequences; i++) {
        lt_json_begin_array(job->json, NULL);
        for (size_t left = job->view.lengths[i]; left; left--)
            lt_json_string(job->json, NULL, job->parts.labels[best.states[row++]]);
        lt_json_end_array(job->json);
    }
    lt_json_end_array(job->json);
    lt_json_integers(job->json, "states", best.states, 1, &job->view.n_rows);
    lt_json_number(job->json, "logprob", best.logprob);
    write_lengths(job);
    return LATENS_OK;
}

static latens_status marginals(const tagging *job, latens_error *error)
{
    const size_t n = job->parts.n_labels;
    double *probs = LT_NEW(&job->run->arena, double, job->view.n_rows *n), log_z;
    latens_column *columns = LT_NEW(&job->run->arena, latens_column, n + 2);
    latens_status status = probs && columns
                               ? latens_crf_marginals(job->model, job->data, probs, &log_z, error)
                               : lt_fail_memory(error);
    if (status)
        return status;
    if (!job->json) {
        cli_matrix_columns(job->run, probs, n, "p_", job->parts.labels, columns + 2);
        return write_table(job, columns, n + 2, error);
    }
    lt_json_numbers(job->json, "probs", probs, 2, (const size_t[]){job->view.n_rows, n});
    lt_json_number(job->json, "log_z", log_z);
    lt_json_strings(job->json, "labels", job->parts.labels, n);
    write_lengths(job);
    return LATENS_OK;
}

static latens_status loglik(const tagging *job, latens_error *error)
{
    double total;
    latens_status status = latens_crf_loglik(job->model, job->data, &total, NULL, error);
    if (status || !job->json)
        return status ? status : cli_write_number(job->run, "loglik", total, error);
    lt_json_number(job->json, "loglik", total);
    return LATENS_OK;
}

static latens_status evaluate(const tagging *job, latens_error *error)
{
    lt_arena *arena = &job->run->arena;
    const size_t n = job->parts.n_labels;
    latens_crf_scores scores = {LT_NEW(arena, double, n), LT_NEW(arena, double, n),
                                LT_NEW(arena, double, n), .support = LT_NEW(arena, size_t, n)};
    int32_t *positions = LT_NEW(arena, int32_t, n);
    double *support = LT_NEW(arena, double, n);
    latens_status status = arena->failed
                               ? lt_fail_memory(error)
                               : latens_crf_evaluate(job->model, job->data, &scores, error);
    if (status)
        return status;
    for (size_t k = 0; k < n; k++) {
        positions[k] = (int32_t)k;
        support[k] = (double)scores.support[k];
    }
    const latens_column columns[] = {{"label", positions, LATENS_INT32, 0, job->parts.labels, n},
                                     {.name = "precision", .values = scores.precision},
                                     {.name = "recall", .values = scores.recall},
                                     {.name = "f1", .values = scores.f1},
                                     {.name = "support", .values = support}};
    if (!job->json) {
        cli_note(job->run, "accuracy %.6g, sequence accuracy %.6g", scores.accuracy,
                 scores.sequence_accuracy);
        return cli_write_rows(job->run, &(cli_rows){n, columns, LT_COUNT(columns), .n_keys = 1},
                              error);
    }
    lt_json_number(job->json, "accuracy", scores.accuracy);
    lt_json_number(job->json, "sequence_accuracy", scores.sequence_accuracy);
    for (size_t i = 1; i < LT_COUNT(columns); i++)
        lt_json_numbers(job->json, columns[i].name, columns[i].values, 1, &n);
    lt_json_strings(job->json, "labels", job->parts.labels, n);
    return LATENS_OK;
}

static latens_status run_decode(cli_run *run, latens_error *error)
{
    return run_verb(run, decode, error);
}

static latens_status run_marginals(cli_run *run, latens_error *error)
{
    return run_verb(run, marginals, error);
}

static latens_status run_loglik(cli_run *run, latens_error *error)
{
    return run_verb(run, loglik, error);
}

static latens_status run_evaluate(cli_run *run, latens_error *error)
{
    return run_verb(run, evaluate, error);
}

static const cli_command *const commands[] = {
    &(const cli_command){"fit", "DATA", "Learn a model from labelled sequences",
                         DATA_FORMAT "\nThe model goes to -o FILE, or else to standard output.",
                         "latens crf fit train.txt --l1 0.1 --l2 0.1 -o model.crf",
                         CLI_TAKES_CHECKPOINT, run_fit},
    &(const cli_command){"decode", "MODEL DATA", "The jointly most probable labels",
                         DATA_FORMAT "\nThe labels are not read, and may be empty.",
                         "latens crf decode model.crf test.txt -o labels.csv", 0, run_decode},
    &(const cli_command){"marginals", "MODEL DATA", "The probability of each label in each row",
                         DATA_FORMAT "\nThe labels are not read, and may be empty.",
                         "latens crf marginals model.crf test.txt", 0, run_marginals},
    &(const cli_command){"loglik", "MODEL DATA", "The log probability of the data's labels",
                         DATA_FORMAT, "latens crf loglik model.crf test.txt", 0, run_loglik},
    &(const cli_command){"evaluate", "MODEL DATA",
                         "Accuracy, and each label's precision and recall", DATA_FORMAT,
                         "latens crf evaluate model.crf test.txt", 0, run_evaluate},
    NULL,
};

const cli_family cli_crf_family = {"crf", "Conditional random fields for labelling sequences",
                                   commands};

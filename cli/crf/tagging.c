/* The commands that apply a model to data. */
#include "crf/family.h"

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
    double *support = LT_NEW(arena, double, n);
    latens_status status = arena->failed
                               ? lt_fail_memory(error)
                               : latens_crf_evaluate(job->model, job->data, &scores, error);
    if (status)
        return status;
    for (size_t k = 0; k < n; k++)
        support[k] = (double)scores.support[k];
    const latens_column columns[] = {cli_text_column(arena, "label", job->parts.labels, n),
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

const cli_command crf_decode = {.name = "decode",
                                .arguments = "MODEL DATA",
                                .summary = "The jointly most probable labels",
                                .details =
                                    CRF_DATA_HELP "\nThe labels are not read, and may be empty.",
                                .example = "latens crf decode model.crf test.txt -o labels.csv",
                                .run = run_decode};

const cli_command crf_marginals = {.name = "marginals",
                                   .arguments = "MODEL DATA",
                                   .summary = "The probability of each label in each row",
                                   .details =
                                       CRF_DATA_HELP "\nThe labels are not read, and may be empty.",
                                   .example = "latens crf marginals model.crf test.txt",
                                   .run = run_marginals};

const cli_command crf_loglik = {.name = "loglik",
                                .arguments = "MODEL DATA",
                                .summary = "The log probability of the data's labels",
                                .details = CRF_DATA_HELP,
                                .example = "latens crf loglik model.crf test.txt",
                                .run = run_loglik};

const cli_command crf_evaluate = {.name = "evaluate",
                                  .arguments = "MODEL DATA",
                                  .summary = "Accuracy, and each label's precision and recall",
                                  .details = CRF_DATA_HELP,
                                  .example = "latens crf evaluate model.crf test.txt",
                                  .run = run_evaluate};

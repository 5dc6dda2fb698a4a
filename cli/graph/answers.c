/* log-z, marginals and decode: the commands that take one set of evidence or many. */
#include "common/plot.h"
#include "graph/job.h"

enum {
    QUERY = GRAPH_TAKES_LIMITS | GRAPH_TAKES_ROWS,
    TABLE = CLI_TAKES_DATA | CLI_TAKES_KEEP | CLI_TAKES_SEED | CLI_TAKES_CHECKPOINT,
};

static bool has_rows(const graph_job *job)
{
    return job->table || job->n_samples > 1;
}

static latens_status write_log_z_json(graph_job *job, latens_error *error)
{
    lt_json_writer *json;
    latens_status status = cli_write_json(job->run, &json, error);
    if (!status) {
        lt_json_number(json, "log_z", job->outcome.log_value);
        graph_json_method(job, json);
    }
    return status;
}

static latens_status find_log_z(graph_job *job, void *context, latens_error *error)
{
    (void)context;
    if (has_rows(job))
        return graph_answer_rows(job, GRAPH_LOG_Z, error);
    latens_status status = latens_graph_log_z(job->graph, &job->query, &job->outcome, error);
    double log_z = job->outcome.log_value;
    if (status)
        return status;
    if (job->run->json && job->query.method)
        return write_log_z_json(job, error);
    graph_note_doubts(job);
    if (!job->uai)
        return cli_write_number(job->run, "log_z", log_z, error);
    char *text;
    status = latens_graph_write_pr(log_z, &text, error);
    return cli_write_and_free(job->run, status, text, error);
}

/* A row for each of `states`, or else for each state of each target, with `probs`. */
static latens_status write_by_variable(graph_job *job, const int32_t *states, const double *probs,
                                       latens_error *error)
{
    size_t n_rows = states ? job->n_targets : job->n_target_states, row = 0, n_labels = 0;
    uint32_t *variables = graph_alloc(job, n_rows, sizeof *variables, error);
    int32_t *positions = graph_alloc(job, n_rows, sizeof *positions, error);
    const char **labels = graph_alloc(job, job->n_target_states, sizeof *labels, error);
    if (!variables || !positions || !labels)
        return LATENS_MEMORY;
    const char *const *last = NULL;
    for (size_t i = 0, first = 0, last_count = 0; i < job->n_targets; i++) {
        uint32_t v = graph_target(job, i), count = job->spec.n_states[v];
        const char *const *names = latens_graph_states(job->graph, v);
        if (names != last || count > last_count) {
            first = n_labels, last = names, last_count = count;
            for (size_t k = 0; k < count; k++)
                labels[n_labels++] = names[k];
        }
        for (size_t k = 0; k < (states ? 1 : count); k++, row++) {
            variables[row] = v;
            positions[row] = (int32_t)(first + (states ? (size_t)states[i] : k));
        }
    }
    bool as_positions = cli_output_is(job->run, ".npy");
    const latens_column columns[] = {
        {"variable", variables, LATENS_UINT32, 0, job->names, job->spec.n_variables},
        {"state", as_positions && states ? states : positions, LATENS_INT32, 0, labels, n_labels},
        {.name = "prob", .values = probs}};
    size_t n_columns = states ? 2 : 3;
    cli_rows rows = {n_rows, columns, n_columns, .n_keys = n_columns - 1};
    return cli_write_rows(job->run, &rows, error);
}

static latens_status write_marginals_json(graph_job *job, const double *probs, latens_error *error)
{
    lt_json_writer *json;
    latens_status status = cli_write_json(job->run, &json, error);
    if (status)
        return status;
    graph_json_targets(job, json);
    lt_json_begin_object(json, "probs");
    for (size_t i = 0; i < job->n_targets; i++) {
        size_t v = graph_target(job, i), count = job->spec.n_states[v];
        lt_json_numbers(json, job->names[v], probs, 1, &count);
        probs += count;
    }
    lt_json_end_object(json);
    lt_json_number(json, "log_z", job->outcome.log_value);
    graph_json_method(job, json);
    return LATENS_OK;
}

static latens_status find_marginals(graph_job *job, void *context, latens_error *error)
{
    (void)context;
    cli_plot *plot = &job->run->plot;
    if (has_rows(job) && plot->path)
        cli_wrong_usage(job->run, "--plot draws one set of evidence; give it with --given");
    if (has_rows(job))
        return graph_answer_rows(job, GRAPH_MARGINALS, error);
    double *probs = graph_alloc(job, job->n_target_states, sizeof *probs, error);
    if (!probs)
        return LATENS_MEMORY;
    latens_status status =
        latens_graph_marginals(job->graph, &job->query, job->targets, probs, &job->outcome, error);
    if (!status && plot->path)
        status = latens_plot_marginals(job->graph, job->targets, probs, job->outcome.exact,
                                       &plot->figure, error);
    if (status)
        return status;
    if (job->run->json)
        return write_marginals_json(job, probs, error);
    graph_note_outcome(job, "log Z");
    if (!job->uai)
        return write_by_variable(job, NULL, probs, error);
    char *text;
    status = latens_graph_write_mar(job->graph, job->targets, probs, &text, error);
    return cli_write_and_free(job->run, status, text, error);
}

static latens_status write_decoded_json(graph_job *job, const int32_t *states, latens_error *error)
{
    lt_json_writer *json;
    latens_status status = cli_write_json(job->run, &json, error);
    if (status)
        return status;
    graph_json_targets(job, json);
    lt_json_integers(json, "states", states, 1, &job->n_targets);
    lt_json_begin_object(json, "assignment");
    for (size_t i = 0; i < job->n_targets; i++) {
        size_t v = graph_target(job, i);
        lt_json_string(json, job->names[v], latens_graph_states(job->graph, v)[states[i]]);
    }
    lt_json_end_object(json);
    lt_json_number(json, "log_weight", job->outcome.log_value);
    lt_json_number(json, "bound", job->outcome.upper);
    lt_json_number(json, "gap", job->outcome.upper - job->outcome.log_value);
    graph_json_method(job, json);
    return LATENS_OK;
}

static latens_status find_best(graph_job *job, void *context, latens_error *error)
{
    (void)context;
    if (has_rows(job))
        return graph_answer_rows(job, GRAPH_DECODE, error);
    int32_t *states = graph_alloc(job, job->n_targets, sizeof *states, error);
    if (!states)
        return LATENS_MEMORY;
    latens_status status =
        latens_graph_decode(job->graph, &job->query, job->targets, states, &job->outcome, error);
    if (status)
        return status;
    if (job->run->json)
        return write_decoded_json(job, states, error);
    graph_note_outcome(job, "log weight");
    if (!job->uai)
        return write_by_variable(job, states, NULL, error);
    char *text;
    status = latens_graph_write_map(job->graph, job->targets, states, &text, error);
    return cli_write_and_free(job->run, status, text, error);
}

static latens_status run_log_z(cli_run *run, latens_error *error)
{
    return graph_run(run, QUERY, NULL, find_log_z, NULL, error);
}

static latens_status run_marginals(cli_run *run, latens_error *error)
{
    return graph_run(run, QUERY | GRAPH_TAKES_TARGETS, NULL, find_marginals, NULL, error);
}

static latens_status run_decode(cli_run *run, latens_error *error)
{
    return graph_run(run, QUERY | GRAPH_TAKES_TARGETS, NULL, find_best, NULL, error);
}

static const char surplus[] =
    ", with --evidence FILE for a table, or --given X=STATE for each variable";

const cli_command graph_log_z_command = {
    .name = "log-z",
    .arguments = "MODEL",
    .surplus = surplus,
    .summary = "The log of the normaliser, or of the probability of the evidence",
    .details = "The log is natural, except in the UAI format (--uai, -o FILE.PR), which has\n"
               "log10 Z. Impossible evidence gives -inf.",
    .example = "latens graph log-z examples/greenhouse.bif --given leaves=wilted",
    .takes = TABLE,
    .run = run_log_z};

const cli_command graph_marginals_command = {
    .name = "marginals",
    .arguments = "MODEL",
    .surplus = surplus,
    .summary = "The probabilities of each variable's states, given the evidence",
    .details = "With a table as --evidence, each row is a query: its columns name variables, any\n"
               "cell may be missing, and a target's own column is never evidence. An impossible\n"
               "row has that status and empty cells, and the rest go on.",
    .example = "latens graph marginals examples/greenhouse.bif --given leaves=wilted\n"
               "latens graph marginals examples/greenhouse.bif --targets pump \\\n"
               "    --evidence examples/greenhouse.csv",
    .takes = TABLE | CLI_TAKES_PLOT,
    .run = run_marginals};

const cli_command graph_decode_command = {
    .name = "decode",
    .arguments = "MODEL",
    .surplus = surplus,
    .summary = "The jointly most probable states",
    .details = "With --targets, the other variables are summed out (marginal MAP). With a table\n"
               "as --evidence, each row is a query. For a model that is too wide, --method may\n"
               "be cut, expansion, swap, trws, icm, local, or best (within --seconds).",
    .example = "latens graph decode examples/greenhouse.bif --given leaves=wilted\n"
               "latens graph decode examples/greenhouse.bif --method best --seconds 2",
    .takes = TABLE,
    .run = run_decode};

/* joint, factor-marginals and sample: the answers that are about several variables at once. */
#include "graph/job.h"

#include <string.h>

static latens_status write_joint_rows(graph_job *job, const double *probs, size_t size,
                                      latens_error *error)
{
    enum { PART = 4096 };
    size_t n = job->n_targets;
    latens_column *columns = graph_alloc(job, n + 1, sizeof *columns, error);
    int32_t *states = graph_alloc(job, PART * n, sizeof *states, error);
    if (!columns || !states)
        return LATENS_MEMORY;
    for (size_t i = 0; i < n; i++)
        columns[i] = graph_state_column(job, graph_target(job, i), states + i, n);
    latens_status status = LATENS_OK;
    for (size_t first = 0; first < size && !status; first += PART) {
        cli_rows rows = {lt_min(PART, size - first), columns, n + 1, .n_keys = n};
        for (size_t row = 0; row < rows.n_rows; row++) {
            for (size_t i = n, rest = first + row; i-- > 0; rest /= columns[i].n_labels)
                states[row * n + i] = (int32_t)(rest % columns[i].n_labels);
        }
        columns[n] = (latens_column){.name = "prob", .values = probs + first};
        status = cli_write_rows(job->run, &rows, error);
    }
    return status;
}

static latens_status find_joint(graph_job *job, void *context, latens_error *error)
{
    (void)context;
    size_t size, shape[LATENS_GRAPH_MAX_SCOPE];
    latens_status status = latens_graph_joint_size(job->graph, job->targets, &size, error);
    if (status)
        return status;
    double *probs = graph_alloc(job, size, sizeof *probs, error);
    if (!probs)
        return LATENS_MEMORY;
    status = latens_graph_joint(job->graph, &job->query, job->targets, probs, &job->outcome, error);
    if (status || !job->run->json)
        return status ? status : write_joint_rows(job, probs, size, error);
    lt_json_writer *json;
    status = cli_write_json(job->run, &json, error);
    if (status)
        return status;
    for (size_t i = 0; i < job->n_targets; i++)
        shape[i] = job->spec.n_states[graph_target(job, i)];
    graph_json_targets(job, json);
    lt_json_numbers(json, "probs", probs, job->n_targets, shape);
    lt_json_number(json, "log_z", job->outcome.log_value);
    graph_json_method(job, json);
    return LATENS_OK;
}

/* The scope's names, or with `entry` the names of that entry's states, between spaces. */
static const char *spell(graph_job *job, const graph_factor *factor, const size_t *entry)
{
    const char *names[LATENS_GRAPH_MAX_SCOPE];
    size_t bytes = 0;
    for (size_t i = factor->arity, rest = entry ? *entry : 0; i-- > 0; rest /= factor->shape[i]) {
        uint32_t v = factor->scope[i];
        names[i] =
            entry ? latens_graph_states(job->graph, v)[rest % factor->shape[i]] : job->names[v];
        bytes += strlen(names[i]) + 1;
    }
    char *text = LT_NEW(&job->run->arena, char, bytes), *end = text;
    for (size_t i = 0; text && i < factor->arity; i++)
        end = stpcpy(i ? stpcpy(end, " ") : end, names[i]);
    return text;
}

static latens_status write_factor_rows(graph_job *job, const double *probs, size_t size,
                                       latens_error *error)
{
    uint32_t *factors = graph_alloc(job, size, sizeof *factors, error);
    uint32_t *entries = graph_alloc(job, size, sizeof *entries, error);
    const char **scopes = graph_alloc(job, job->n_own_factors, sizeof *scopes, error);
    const char **states = graph_alloc(job, size, sizeof *states, error);
    if (job->run->arena.failed)
        return LATENS_MEMORY;
    uint32_t row = 0;
    for (uint32_t f = 0; f < job->n_own_factors; f++) {
        graph_factor factor = graph_factor_of(&job->spec, f);
        scopes[f] = spell(job, &factor, NULL);
        for (size_t entry = 0; entry < factor.size; entry++, row++) {
            factors[row] = f;
            entries[row] = row;
            states[row] = spell(job, &factor, &entry);
        }
    }
    const latens_column columns[] = {
        {.name = "factor", .values = factors, .type = LATENS_UINT32},
        {"variables", factors, LATENS_UINT32, 0, scopes, job->n_own_factors},
        {"states", entries, LATENS_UINT32, 0, states, row},
        {.name = "prob", .values = probs}};
    return cli_write_rows(job->run, &(cli_rows){row, columns, 4, .n_keys = 3}, error);
}

static latens_status find_factor_marginals(graph_job *job, void *context, latens_error *error)
{
    (void)context;
    size_t size = latens_graph_factor_entries(job->graph);
    double *probs = graph_alloc(job, size, sizeof *probs, error);
    if (!probs)
        return LATENS_MEMORY;
    latens_status status =
        latens_graph_factor_marginals(job->graph, &job->query, probs, &job->outcome, error);
    if (!status && !job->run->json)
        graph_note_doubts(job);
    if (status || !job->run->json)
        return status ? status : write_factor_rows(job, probs, size, error);
    lt_json_writer *json;
    status = cli_write_json(job->run, &json, error);
    if (status)
        return status;
    graph_json_factors(job->graph, job->n_own_factors, probs, json, "factors");
    lt_json_number(json, "log_z", job->outcome.log_value);
    graph_json_method(job, json);
    return LATENS_OK;
}

/* Each block solves the model again, so blocks are large. */
static size_t draws_in_block(const graph_job *job, size_t n_draws)
{
    enum { BLOCK_STATES = 1 << 24 };
    if (job->run->json || graph_approximates(job))
        return n_draws;
    return lt_min(n_draws, BLOCK_STATES / lt_max(job->spec.n_variables, 1) + 1);
}

static latens_status draw(graph_job *job, void *context, latens_error *error)
{
    size_t n = job->spec.n_variables, n_draws = *(size_t *)context;
    size_t in_block = draws_in_block(job, n_draws);
    int32_t *states = graph_alloc(job, lt_times(in_block, n), sizeof *states, error);
    latens_column *columns = graph_alloc(job, n, sizeof *columns, error);
    if (!states || !columns)
        return LATENS_MEMORY;
    uint64_t seed = cli_seed(job->run);
    for (uint32_t v = 0; v < n; v++)
        columns[v] = graph_state_column(job, v, states + v, n);
    size_t first = 0;
    latens_status status;
    do {
        cli_rows rows = {lt_min(in_block, n_draws - first), columns, n, .is_matrix = true};
        status = latens_graph_sample_from(job->graph, &job->query, first, rows.n_rows, seed, states,
                                          &job->outcome, error);
        if (!status && !job->run->json)
            status = cli_write_rows(job->run, &rows, error);
        first += rows.n_rows;
    } while (!status && first < n_draws);
    if (!status && !job->run->json)
        graph_note_doubts(job);
    if (status || !job->run->json)
        return status;
    lt_json_writer *json;
    status = cli_write_json(job->run, &json, error);
    if (status)
        return status;
    graph_json_targets(job, json);
    lt_json_integers(json, "states", states, 2, (size_t[]){n_draws, n});
    if (job->outcome.seed == LATENS_GRAPH_NO_SEED)
        lt_json_count(json, "seed", seed);
    graph_json_method(job, json);
    return LATENS_OK;
}

static latens_status run_joint(cli_run *run, latens_error *error)
{
    return graph_run(run, GRAPH_TAKES_LIMITS | GRAPH_TAKES_TARGETS, NULL, find_joint, NULL, error);
}

static latens_status run_factor_marginals(cli_run *run, latens_error *error)
{
    return graph_run(run, GRAPH_TAKES_LIMITS, NULL, find_factor_marginals, NULL, error);
}

static latens_status run_sample(cli_run *run, latens_error *error)
{
    size_t n_draws = 1;
    const cli_option options[] = {{"draws", CLI_COUNT, &n_draws, "N", "how many to draw"}, {0}};
    return graph_run(run, GRAPH_TAKES_LIMITS, options, draw, &n_draws, error);
}

const cli_command graph_joint_command = {
    .name = "joint",
    .arguments = "MODEL",
    .summary = "The joint distribution of chosen variables",
    .example =
        "latens graph joint examples/greenhouse.bif --targets pump,roots --given leaves=wilted",
    .takes = CLI_TAKES_CHECKPOINT,
    .run = run_joint};

const cli_command graph_factor_marginals_command = {
    .name = "factor-marginals",
    .arguments = "MODEL",
    .summary = "The joint distribution of each factor's variables",
    .example = "latens graph factor-marginals examples/greenhouse.bif --json",
    .takes = CLI_TAKES_CHECKPOINT,
    .run = run_factor_marginals};

const cli_command graph_sample_command = {
    .name = "sample",
    .arguments = "MODEL",
    .summary = "Independent exact draws, given the evidence",
    .example = "latens graph sample examples/greenhouse.bif --draws 10 --seed 1",
    .takes = CLI_TAKES_SEED | CLI_TAKES_CHECKPOINT,
    .run = run_sample};

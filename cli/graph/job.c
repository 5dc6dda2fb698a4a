#include "graph/job.h"

#include <string.h>

typedef struct settings {
    cli_pairs given, soft, set;
    const char *evidence;
    cli_list targets;
    size_t memory;
} settings;

static void parse(graph_job *job, unsigned takes, const cli_option *own, settings *chosen)
{
    const cli_option evidence[] = {
        {"given", CLI_PAIRS, &chosen->given, "X=STATE", "fix a variable; may be repeated"},
        {"evidence", CLI_TEXT, &chosen->evidence, "FILE",
         takes & GRAPH_TAKES_ROWS ? "a UAI evidence file (.evid), or a table with a query a row"
                                  : "a UAI evidence file"},
        {"soft", CLI_PAIRS, &chosen->soft, "X=W,W...",
         "soft evidence: a likelihood for each state"},
        {"do", CLI_PAIRS, &chosen->set, "X=STATE", "intervene on a variable of a Bayes net"},
        {0}};
    const cli_option targets[] = {
        {"targets", CLI_LIST, &chosen->targets, "X,Y...", "the variables to answer for"}, {0}};
    const cli_option rows[] = {
        {"ignore", CLI_LIST, &job->ignore, "COLUMN", "a column that is not evidence"},
        {"uai", CLI_FLAG, &job->uai, NULL, "answer in the UAI competitions' format"},
        {0}};
    const cli_option limits[] = {
        {"method", CLI_TEXT, &job->query.method, "NAME",
         "exact (the default), or one that approximates"},
        {"memory", CLI_BYTES, &chosen->memory, "BYTES", "the most for working tables, such as 2G"},
        {"max-operations", CLI_NUMBER, &job->query.max_operations, "N",
         "refuse a job of more multiply-adds"},
        {"max-iter", CLI_COUNT, &job->options.max_iter, "N", "the most sweeps of a method"},
        {"tol", CLI_NUMBER, &job->options.tol, "X", "stop once a sweep changes less than this"},
        {"damping", CLI_NUMBER, &job->options.damping, "X", "the share that a message keeps"},
        {"seconds", CLI_NUMBER, &job->options.seconds, "X", "stop approximating after this long"},
        {0}};
    const cli_option codes[] = {{"codes", CLI_FLAG, &job->run->data.codes, NULL,
                                 "read integers as positions among the names"},
                                {0}};
    cli_run *run = job->run;
    const cli_option *table = cli_join(run, own, evidence);
    table = cli_join(run, table, takes & GRAPH_TAKES_TARGETS ? targets : NULL);
    table = cli_join(run, table, takes & GRAPH_TAKES_ROWS ? rows : codes);
    table = cli_join(run, table, takes & GRAPH_TAKES_LIMITS ? limits : NULL);
    job->options = latens_graph_default_options();
    job->query.options = &job->options;
    cli_parse(job->run, table);
    if (cli_given(job->run, "seed"))
        job->options.seed = job->run->seed;
    job->query.memory = (double)chosen->memory;
}

void *graph_alloc(graph_job *job, size_t count, size_t size, latens_error *error)
{
    void *memory = lt_arena_zeroed(&job->run->arena, count, size);
    if (!memory)
        (void)lt_fail_memory(error);
    return memory;
}

static void take_model(graph_job *job, latens_graph *graph)
{
    if (!graph)
        return;
    latens_graph_destroy(job->graph);
    job->graph = graph;
    job->spec = latens_graph_describe(graph);
    job->names = latens_graph_variables(graph);
}

/* Reads NAME=VALUE. It was split at the first =, but that may be part of a variable's name. */
static latens_status split_pair(graph_job *job, cli_pairs pairs, size_t i, uint32_t *variable,
                                const char **value, latens_error *error)
{
    *value = pairs.values.items[i];
    latens_status status =
        latens_graph_find_variable(job->graph, pairs.keys.items[i], variable, error);
    for (const char *at = strchr(*value, '='); status && at; at = strchr(at + 1, '=')) {
        const char *name = lt_arena_printf(&job->run->arena, "%s=%.*s", pairs.keys.items[i],
                                           (int)(at - *value), *value);
        if (!name)
            return lt_fail_memory(error);
        if (!latens_graph_find_variable(job->graph, name, variable, NULL)) {
            *value = at + 1;
            return LATENS_OK;
        }
    }
    return status;
}

/* Fills in `given`, over `known` if that is not NULL. */
static latens_status fix_states(graph_job *job, cli_pairs pairs, const int32_t *known,
                                const int32_t **given, latens_error *error)
{
    size_t n = job->spec.n_variables;
    int32_t *states = graph_alloc(job, n, sizeof *states, error);
    if (!states)
        return LATENS_MEMORY;
    for (size_t v = 0; v < n; v++)
        states[v] = known ? known[v] : LATENS_GRAPH_FREE;
    *given = states;
    for (size_t i = 0; i < pairs.keys.count; i++) {
        uint32_t v;
        int32_t state;
        const char *text;
        latens_status status = split_pair(job, pairs, i, &v, &text, error);
        if (!status)
            status =
                latens_graph_find_state(job->graph, v, text, job->run->data.codes, &state, error);
        if (status == LATENS_INPUT && strchr(text, ',') && strchr(text, '='))
            lt_error_within(error, "repeat the option for each variable");
        if (status)
            return status;
        if (states[v] != LATENS_GRAPH_FREE && states[v] != state)
            return lt_fail(error, LATENS_INPUT, "\"%s\" is given both \"%s\" and \"%s\"",
                           job->names[v], latens_graph_states(job->graph, v)[states[v]],
                           latens_graph_states(job->graph, v)[state]);
        states[v] = state;
    }
    return LATENS_OK;
}

static latens_status intervene(graph_job *job, cli_pairs set, latens_error *error)
{
    const int32_t *states;
    latens_graph *changed = NULL;
    latens_status status = fix_states(job, set, NULL, &states, error);
    if (!status)
        status = latens_graph_intervene(job->graph, states, &changed, error);
    take_model(job, changed);
    return status;
}

static latens_status weigh(graph_job *job, cli_pairs soft, size_t i, latens_error *error)
{
    uint32_t v;
    const char *text;
    latens_status status = split_pair(job, soft, i, &v, &text, error);
    if (status)
        return status;
    const char *name = job->names[v];
    size_t count;
    const double *weights = cli_numbers(job->run, "soft", text, &count);
    if (count != job->spec.n_states[v])
        return lt_fail(error, LATENS_INPUT, "--soft gives \"%s\" %zu weights, but it has %u states",
                       name, count, job->spec.n_states[v]);
    latens_graph *weighed;
    status = latens_graph_weigh(job->graph, (latens_graph_list){&v, 1}, weights, &weighed, error);
    take_model(job, weighed);
    return status;
}

/* An item is one name if the model has it, commas and all. */
static latens_status find_targets(graph_job *job, cli_list items, latens_error *error)
{
    size_t most = 0;
    for (size_t i = 0; i < items.count; i++)
        most += strlen(items.items[i]) + 1;
    uint32_t *variables = graph_alloc(job, most, sizeof *variables, error);
    if (!variables)
        return LATENS_MEMORY;
    latens_status status = LATENS_OK;
    size_t count = 0;
    for (size_t i = 0; i < items.count && !status; i++) {
        cli_list names = {&items.items[i], 1};
        if (latens_graph_find_variable(job->graph, items.items[i], &variables[count], NULL))
            names = cli_split(job->run, items.items[i]);
        for (size_t j = 0; j < names.count && !status; j++)
            status =
                latens_graph_find_variable(job->graph, names.items[j], &variables[count++], error);
    }
    job->targets = (latens_graph_list){items.count ? variables : NULL, count};
    job->n_targets = items.count ? count : job->spec.n_variables;
    for (size_t i = 0; i < job->n_targets && !status; i++)
        job->n_target_states += job->spec.n_states[graph_target(job, i)];
    return status;
}

static latens_status read_evidence(graph_job *job, unsigned takes, const settings *chosen,
                                   latens_error *error)
{
    const char *path = chosen->evidence;
    latens_status status = LATENS_OK;
    if (path)
        cli_spare_input(job->run, path);
    if (path && (lt_has_extension(path, ".evid") || lt_has_extension(path, ".evidence")))
        status =
            latens_graph_load_evidence(job->graph, path, &job->samples, &job->n_samples, error);
    else
        job->table = path;
    if (status)
        return status;
    if (!job->table && (job->ignore.count || job->run->keep.count))
        cli_wrong_usage(job->run, "--keep and --ignore need a table as --evidence");
    if ((job->table || job->n_samples > 1) && (job->uai || !(takes & GRAPH_TAKES_ROWS)))
        return lt_fail(error, LATENS_INPUT,
                       "%s: this answer is for one set of evidence; use --given, or a UAI evidence "
                       "file that ends in .evid and has one sample",
                       path);
    const int32_t *known = job->n_samples == 1 ? job->samples : NULL;
    return fix_states(job, chosen->given, known, &job->query.given, error);
}

static latens_status prepare(graph_job *job, unsigned takes, const settings *chosen,
                             latens_error *error)
{
    latens_graph *graph;
    latens_status status = latens_graph_load(job->run->arguments.items[0], &graph, error);
    take_model(job, graph);
    job->n_own_factors = job->spec.n_factors;
    if (!status && chosen->set.keys.count)
        status = intervene(job, chosen->set, error);
    for (size_t i = 0; i < chosen->soft.keys.count && !status; i++)
        status = weigh(job, chosen->soft, i, error);
    if (!status)
        status = find_targets(job, chosen->targets, error);
    return status ? status : read_evidence(job, takes, chosen, error);
}

latens_status graph_run(cli_run *run, unsigned takes, const cli_option *own, graph_work *work,
                        void *context, latens_error *error)
{
    static const char *const answers[] = {".PR", ".MAR", ".MAP", ".MPE", ".MMAP"};
    graph_job job = {.run = run};
    settings chosen = {0};
    parse(&job, takes, own, &chosen);
    for (size_t i = 0; run->output_path && i < LT_COUNT(answers); i++)
        job.uai |= lt_has_extension(run->output_path, answers[i]);
    if (job.uai && run->json)
        cli_wrong_usage(run, "the answer is either JSON or in the UAI format, not both");
    latens_status status = prepare(&job, takes, &chosen, error);
    if (!status && takes & GRAPH_TAKES_LIMITS)
        status = cli_output_open(run, error);
    if (!status)
        status = work(&job, context, error);
    latens_free(job.samples);
    latens_graph_destroy(job.graph);
    return status;
}

/* condition and convert: the commands that write a model. */
#include "graph/job.h"

#include <string.h>

static latens_status write_json(cli_run *run, const latens_graph *graph, latens_error *error)
{
    lt_json_writer *json;
    latens_status status = cli_write_json(run, &json, error);
    if (status)
        return status;
    latens_graph_spec spec = latens_graph_describe(graph);
    const char *const *names = latens_graph_variables(graph);
    lt_json_strings(json, "variables", names, spec.n_variables);
    lt_json_begin_object(json, "states");
    for (size_t v = 0; v < spec.n_variables; v++)
        lt_json_strings(json, names[v], latens_graph_states(graph, v), spec.n_states[v]);
    lt_json_end_object(json);
    graph_json_factors(graph, spec.n_factors, NULL, json, spec.logs ? "log_factors" : "factors");
    lt_json_number(json, "log_constant", spec.log_constant);
    lt_json_bool(json, "directed", spec.directed);
    return LATENS_OK;
}

latens_status graph_write_model(cli_run *run, const latens_graph *graph, const char *format,
                                latens_error *error)
{
    if (run->json)
        return write_json(run, graph, error);
    if (!format && run->output_path)
        return latens_graph_save(graph, run->output_path, error);
    char *text;
    latens_status status = latens_graph_write(graph, format ? format : "uai", &text, error);
    return cli_write_and_free(run, status, text, error);
}

static latens_status condition(graph_job *job, void *context, latens_error *error)
{
    latens_graph *rest;
    latens_status status = latens_graph_condition(job->graph, job->query.given, &rest, error);
    if (status)
        return status;
    status = graph_write_model(job->run, rest, *(const char **)context, error);
    latens_graph_spec left = latens_graph_describe(rest);
    if (!status)
        cli_note(job->run, "%zu of %zu variables are left, in %zu factors; log constant %.12g",
                 left.n_variables, job->spec.n_variables, left.n_factors, left.log_constant);
    latens_graph_destroy(rest);
    return status;
}

static latens_status convert(graph_job *job, void *context, latens_error *error)
{
    const char *format = *(const char **)context;
    if (format ? !strcmp(format, "evid") : cli_output_is(job->run, ".evid")) {
        char *text;
        latens_status status =
            latens_graph_write_evidence(job->graph, job->query.given, &text, error);
        return cli_write_and_free(job->run, status, text, error);
    }
    if (cli_given(job->run, "given") || cli_given(job->run, "evidence"))
        cli_wrong_usage(job->run, "convert writes evidence only to a .evid file; to fold it into "
                                  "the model, use condition");
    return graph_write_model(job->run, job->graph, format, error);
}

static latens_status run_with_format(cli_run *run, graph_work *work, latens_error *error)
{
    const char *format = NULL;
    const cli_option options[] = {{"format", CLI_TEXT, &format, "NAME",
                                   "uai, bif, xml or dot (default: as -o ends, or else uai)"},
                                  {0}};
    return graph_run(run, 0, options, work, &format, error);
}

static latens_status run_condition(cli_run *run, latens_error *error)
{
    return run_with_format(run, condition, error);
}

static latens_status run_convert(cli_run *run, latens_error *error)
{
    return run_with_format(run, convert, error);
}

const cli_command graph_condition_command = {
    .name = "condition",
    .arguments = "MODEL",
    .summary = "The smaller model that is left once variables are fixed",
    .details = "Each edge to a fixed variable is folded into its neighbour, and the constants\n"
               "into the normaliser, so the result has the log Z of the evidence. It keeps its\n"
               "names.",
    .example = "latens graph condition examples/greenhouse.bif --given soil=dry -o rest.uai\n"
               "latens graph condition examples/greenhouse.bif --given soil=dry --format dot",
    .run = run_condition};

const cli_command graph_convert_command = {
    .name = "convert",
    .arguments = "MODEL",
    .summary = "Write a model in another format, or draw it",
    .details = "Reads UAI, BIF, XMLBIF and Hugin .net; writes UAI, BIF, XMLBIF and Graphviz DOT.\n"
               "With -o FILE.evid (or --format evid) it writes --given as a UAI evidence file.",
    .example = "latens graph convert examples/greenhouse.bif -o greenhouse.xml.gz",
    .run = run_convert};

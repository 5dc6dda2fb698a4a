/* The UAI competitions' evidence files and answers. */
#include "formats/graph/formats.h"
#include "formats/graph/scanner.h"

#include <math.h>
#include <string.h>

static void read_sample(lt_scanner *scanner, const latens_graph *graph, int32_t *given)
{
    size_t count = lt_take_count(scanner, "the number of observed variables");
    for (size_t i = 0; i < count && !scanner->status; i++) {
        size_t v = lt_take_count(scanner, "a variable's number");
        if (v >= graph->n_variables)
            lt_scan_fail(scanner, scanner->last,
                         "there is no variable %zu; the model's %zu are numbered from 0", v,
                         graph->n_variables);
        size_t state = lt_take_count(scanner, "a state's number");
        if (scanner->status)
            return;
        if (state >= graph->n_states[v])
            lt_scan_fail(scanner, scanner->last,
                         "variable %zu has no state %zu; its %u are numbered from 0", v, state,
                         graph->n_states[v]);
        else if (given[v] != LATENS_GRAPH_FREE && given[v] != (int32_t)state)
            lt_scan_fail(scanner, scanner->last,
                         "variable %zu is given both state %d and state %zu", v, given[v], state);
        given[v] = (int32_t)state;
    }
}

/* A file is one sample, `k variable state ...`, when it holds exactly 1 + 2k numbers. Otherwise its
 * first number is the count of such samples, and is taken. */
static size_t take_sample_count(lt_scanner *scanner)
{
    const char *start = scanner->at;
    size_t first = lt_take_count(scanner, "a count"), n_numbers = 1;
    const char *place = scanner->last, *rest = scanner->at;
    for (; lt_peek(scanner); n_numbers++)
        lt_take_count(scanner, "a whole number");
    bool single = n_numbers == 1 + 2 * first;
    if (!single && (!first || first >= n_numbers))
        lt_scan_fail(scanner, place,
                     "%zu numbers follow, which makes %zu a count neither of (variable, state) "
                     "pairs nor of samples",
                     n_numbers - 1, first);
    scanner->at = single ? start : rest;
    return single ? 1 : first;
}

static latens_status read_evidence(const lt_document *document, const latens_graph *graph,
                                   int32_t **given, size_t *n_samples, latens_error *error)
{
    lt_scanner scanner = lt_scanner_over(document, (lt_syntax){"", "#"}, error);
    if (!lt_peek(&scanner))
        lt_scan_fail(&scanner, scanner.at, "the file is empty; for no evidence it should hold 0");
    *n_samples = take_sample_count(&scanner);
    size_t cells = lt_times(*n_samples, graph->n_variables);
    if (scanner.status)
        return scanner.status;
    if (cells > LATENS_GRAPH_MAX_TABLE)
        return lt_fail(error, LATENS_LIMIT,
                       "%s: %zu samples of %zu variables are past the limit of %d cells; give "
                       "them as a table, which is streamed",
                       document->name, *n_samples, graph->n_variables, LATENS_GRAPH_MAX_TABLE);
    *given = lt_alloc(cells, sizeof **given);
    if (!*given)
        return lt_fail_memory(error);
    memset(*given, LATENS_GRAPH_FREE, cells * sizeof **given);
    for (size_t i = 0; i < *n_samples; i++)
        read_sample(&scanner, graph, *given + i * graph->n_variables);
    if (lt_peek(&scanner))
        lt_scan_unexpected(&scanner, "nothing more after the last sample");
    return scanner.status;
}

latens_status latens_graph_load_evidence(const latens_graph *graph, const char *path,
                                         int32_t **given, size_t *n_samples, latens_error *error)
{
    *given = NULL;
    lt_document document;
    latens_status status = lt_document_read(&document, path, NULL, error);
    if (!status)
        status = read_evidence(&document, graph, given, n_samples, error);
    if (status) {
        lt_free(*given);
        *given = NULL;
    }
    lt_document_free(&document);
    return status;
}

static latens_status finish_line(lt_text *line, char **text, latens_error *error)
{
    lt_put(line, "\n");
    return lt_text_finish(line, text, error);
}

latens_status latens_graph_write_evidence(const latens_graph *graph, const int32_t *given,
                                          char **text, latens_error *error)
{
    *text = NULL;
    latens_status status = lt_graph_check_given(graph, given, error);
    if (status)
        return status;
    size_t n = given ? graph->n_variables : 0, count = 0;
    for (size_t v = 0; v < n; v++)
        count += given[v] != LATENS_GRAPH_FREE;
    lt_text line = {0};
    lt_put_number(&line, "", (double)count);
    for (size_t v = 0; v < n; v++) {
        if (given[v] != LATENS_GRAPH_FREE)
            lt_text_printf(&line, " %zu %d", v, given[v]);
    }
    return finish_line(&line, text, error);
}

latens_status latens_graph_write_pr(double log_z, char **text, latens_error *error)
{
    lt_text line = {0};
    lt_put_number(&line, "PR\n", log_z / M_LN10);
    return finish_line(&line, text, error);
}

latens_status latens_graph_write_mar(const latens_graph *graph, latens_graph_list targets,
                                     const double *probs, char **text, latens_error *error)
{
    *text = NULL;
    if (targets.variables)
        return lt_fail(error, LATENS_INPUT,
                       "a MAR answer holds every variable's marginal; leave the targets out");
    lt_text line = {0};
    lt_put_number(&line, "MAR\n", (double)graph->n_variables);
    for (size_t v = 0; v < graph->n_variables; v++) {
        lt_put_number(&line, " ", graph->n_states[v]);
        for (size_t k = 0; k < graph->n_states[v]; k++)
            lt_put_number(&line, " ", *probs++);
    }
    return finish_line(&line, text, error);
}

latens_status latens_graph_write_map(const latens_graph *graph, latens_graph_list targets,
                                     const int32_t *states, char **text, latens_error *error)
{
    size_t count = graph_list_count(graph, targets);
    lt_text line = {0};
    lt_put_number(&line, targets.variables ? "MMAP\n" : "MAP\n", (double)count);
    for (size_t i = 0; i < count; i++) {
        if (targets.variables)
            lt_put_number(&line, " ", targets.variables[i]);
        lt_put_number(&line, " ", states[i]);
    }
    return finish_line(&line, text, error);
}

#include "graph/learning.h"

#include "data/reader.h"

#include <string.h>

void graph_parse_fit(cli_run *run, const cli_option *own, latens_graph_fit_options *options)
{
    size_t memory = 0;
    const cli_option shared[] = {
        {"method", CLI_TEXT, &options->method, "NAME",
         "for undirected models: exact, bp or pseudo"},
        {"l1", CLI_NUMBER, &options->l1, "X", "penalty on the sizes of the weights"},
        {"l2", CLI_NUMBER, &options->l2, "X", "penalty on their squares"},
        {"max-iter", CLI_COUNT, &options->max_iter, "N", "the most iterations"},
        {"tol", CLI_NUMBER, &options->tol, "X",
         "stop once the objective gains less than this share"},
        {"memory", CLI_BYTES, &memory, "BYTES", "the most working memory of exact inference"},
        {"max-operations", CLI_NUMBER, &options->max_operations, "N",
         "refuse an inference of more multiply-adds"},
        {0}};
    cli_parse(run, cli_join(run, own, shared));
    options->memory = (double)memory;
}

void graph_note_fit(const cli_run *run, const latens_graph_fit_report *report)
{
    const char *measure = report->exact                   ? "log likelihood"
                          : !strcmp(report->method, "bp") ? "approximate log likelihood"
                                                          : "log pseudo-likelihood";
    cli_note(run, "%s %.12g by %s, with %zu parameters", measure, report->loglik, report->method,
             report->n_parameters);
    cli_note(run, "%s after %zu iterations: %s", report->converged ? "converged" : "NOT converged",
             report->iterations, report->stop_reason);
}

void graph_json_fit(lt_json_writer *json, const latens_graph_fit_report *report)
{
    lt_json_number(json, "loglik", report->loglik);
    lt_json_number(json, "objective", report->objective);
    lt_json_string(json, "method", report->method);
    lt_json_bool(json, "exact", report->exact);
    lt_json_bool(json, "converged", report->converged);
    lt_json_string(json, "stop_reason", report->stop_reason);
    lt_json_count(json, "iterations", report->iterations);
    lt_json_count(json, "n_parameters", report->n_parameters);
}

latens_status graph_read_numbers(cli_run *run, const cli_block *block, size_t first, size_t count,
                                 const double **matrix, latens_error *error)
{
    size_t n_rows = block->table.n_rows;
    double *values = LT_NEW(&run->arena, double, lt_times(n_rows, count));
    double *column = LT_NEW(&run->arena, double, n_rows);
    *matrix = values;
    latens_status status = run->arena.failed ? lt_fail_memory(error) : LATENS_OK;
    for (size_t c = 0; c < count && !status; c++) {
        lt_reader reader;
        status = lt_reader_open(&reader, &block->table.columns[first + c], NULL, false, &run->arena,
                                error);
        if (!status)
            status = lt_read_numbers(&reader, 0, n_rows, column, error);
        for (size_t row = 0; row < n_rows && !status; row++)
            values[row * count + c] = column[row];
    }
    return status ? cli_locate(block, status, error) : cli_refuse_gaps(block, first, count, error);
}

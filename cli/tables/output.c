#include "tables/output.h"

#include "base/number.h"
#include "common/console.h"
#include "tables/npy_writer.h"
#include "tables/text_writer.h"

#include <string.h>
#include <unistd.h>

typedef struct cli_output {
    lt_sink sink;
    bool is_terminal, is_npy;
    cli_text_writer text;
    lt_json_writer json; /* in use once it has a sink */
    lt_npy npy;          /* in use once it has dimensions */
} cli_output;

bool cli_output_is(const cli_run *run, const char *extension)
{
    return run->output_path && lt_has_extension(run->output_path, extension);
}

latens_status cli_output_open(cli_run *run, latens_error *error)
{
    if (run->output)
        return LATENS_OK;
    cli_output *output = LT_ZEROED(&run->arena, cli_output, 1);
    if (!output)
        return lt_fail_memory(error);
    output->sink = (lt_sink){.name = "standard output", .output.stream = stdout};
    if (run->output_path) {
        latens_status status = lt_sink_open(&output->sink, run->output_path, error);
        if (status)
            return status;
        if (output->sink.output.temporary)
            cli_set_temporary(output->sink.output.temporary);
    }
    output->is_terminal = isatty(fileno(output->sink.output.stream));
    output->is_npy = cli_output_is(run, ".npy");
    output->text.sink = &output->sink;
    output->text.is_bed = cli_output_is(run, ".bed");
    output->text.separator = output->text.is_bed || cli_output_is(run, ".tsv") ? '\t' : ',';
    run->output = output;
    return LATENS_OK;
}

static latens_status prepare(cli_run *run, latens_error *error)
{
    latens_status status = run->arena.failed ? lt_fail_memory(error) : cli_output_open(run, error);
    if (!status && run->output->is_terminal)
        cli_clear_progress();
    return status;
}

latens_status cli_write_rows(cli_run *run, const cli_rows *rows, latens_error *error)
{
    latens_status status = prepare(run, error);
    if (status)
        return status;
    cli_output *output = run->output;
    if (output->is_npy)
        return cli_npy_write(&output->sink, &output->npy, rows, error);
    if (rows->is_bed) {
        output->text.is_bed = true;
        output->text.separator = '\t';
    } else if (output->text.is_bed) {
        cli_wrong_usage(run, "only segments can be written as BED");
    }
    status = cli_text_write(&output->text, rows, error);
    /* So that a note which follows the table appears below it. */
    return output->is_terminal ? cli_text_finish(&output->text, status, error) : status;
}

latens_status cli_write_text(cli_run *run, const char *chars, size_t length, latens_error *error)
{
    latens_status status = prepare(run, error);
    if (status)
        return status;
    if (run->output->is_npy)
        cli_wrong_usage(run, "this result is text, which a .npy file cannot hold");
    status = cli_text_finish(&run->output->text, status, error);
    return status ? status : lt_sink_write(&run->output->sink, chars, length, error);
}

latens_status cli_write_and_free(cli_run *run, latens_status status, char *text,
                                 latens_error *error)
{
    if (!status)
        status = cli_write_text(run, text, strlen(text), error);
    latens_free(text);
    return status;
}

latens_status cli_write_number(cli_run *run, const char *key, double value, latens_error *error)
{
    if (run->json) {
        lt_json_writer *json;
        latens_status status = cli_write_json(run, &json, error);
        if (!status)
            lt_json_number(json, key, value);
        return status;
    }
    if (cli_output_is(run, ".npy")) {
        latens_column column = {.name = key, .values = &value};
        return cli_write_rows(run, &(cli_rows){.n_rows = 1, .columns = &column, .n_columns = 1},
                              error);
    }
    lt_number_text text = lt_format_number(value);
    text.chars[text.length] = '\n';
    return cli_write_text(run, text.chars, text.length + 1, error);
}

latens_status cli_write_json(cli_run *run, lt_json_writer **json, latens_error *error)
{
    latens_status status = prepare(run, error);
    if (status)
        return status;
    if (run->output->is_npy)
        cli_wrong_usage(run, "--json cannot be written to a .npy file");
    *json = &run->output->json;
    if (!(*json)->sink) {
        (*json)->sink = &run->output->sink;
        lt_json_begin_object(*json, NULL);
    }
    return LATENS_OK;
}

latens_status cli_output_close(cli_run *run, latens_status status, latens_error *error)
{
    cli_output *output = run->output;
    if (!output)
        return status;
    run->output = NULL;
    status = cli_text_finish(&output->text, status, error);
    if (output->json.sink && !status) {
        lt_json_end_object(&output->json);
        status = lt_json_finish(&output->json, NULL, error);
    }
    lt_free(output->json.text.chars);
    if (output->npy.n_dims && !status)
        status = cli_npy_write_header(&output->sink, &output->npy, error);
    if (!run->output_path)
        return !status && (fflush(stdout) || ferror(stdout))
                   ? lt_fail_file("write", output->sink.name, error)
                   : status;
    return lt_sink_close(&output->sink, status, error);
}

latens_status cli_turn_to_report(cli_run *run, latens_error *error)
{
    latens_status status = cli_output_close(run, LATENS_OK, error);
    run->output_path = NULL;
    run->json = cli_given(run, "json");
    return status;
}

latens_status cli_write_model(cli_run *run, const char *text, lt_json_writer **json,
                              latens_error *error)
{
    bool reports = cli_given(run, "json");
    *json = NULL;
    latens_status status =
        run->output_path || !reports ? cli_write_text(run, text, strlen(text), error) : LATENS_OK;
    if (status || !reports || (status = cli_turn_to_report(run, error)))
        return status;
    return cli_write_json(run, json, error);
}

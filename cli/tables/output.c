#include "tables/output.h"

#include "base/monitor.h"
#include "base/number.h"
#include "common/console.h"
#include "formats/npy.h"
#include "tables/text_writer.h"
#include "tables/values.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

typedef struct cli_output {
    lt_sink sink;
    bool is_terminal, is_npy;
    cli_text_writer text;
    lt_json_writer json; /* in use once it has a sink */
    lt_npy npy;          /* in use once it has dimensions */
} cli_output;

static bool named(const cli_run *run, const char *extension)
{
    return run->output_path && lt_has_extension(run->output_path, extension);
}

static latens_status cannot_write(const cli_output *output, latens_error *error)
{
    return lt_fail_file("write", output->sink.name, error);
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
    output->is_npy = named(run, ".npy");
    output->text.sink = &output->sink;
    output->text.is_bed = named(run, ".bed");
    output->text.separator = output->text.is_bed || named(run, ".tsv") ? '\t' : ',';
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

/* ---- .npy, whose header is written again once the rows are counted ---- */

static latens_status write_npy_header(cli_output *output, latens_error *error)
{
    if (output->sink.compressed)
        return lt_fail(error, LATENS_INPUT, "cannot write %s: leave a .npy file uncompressed",
                       output->sink.name);
    if (fseek(output->sink.output.stream, 0, SEEK_SET))
        return cannot_write(output, error);
    char header[LT_NPY_HEADER_SIZE];
    lt_npy_write_header(&output->npy, header);
    return lt_sink_write(&output->sink, header, sizeof header, error);
}

static latens_status start_npy(cli_output *output, const cli_rows *rows, latens_error *error)
{
    size_t width = rows->n_columns - rows->n_keys;
    output->npy = (lt_npy){
        .type = LATENS_INT32, .n_dims = width == 1 && !rows->is_matrix ? 1 : 2, .n_columns = width};
    for (size_t i = rows->n_keys; i < rows->n_columns; i++) {
        if (rows->columns[i].type != LATENS_INT32)
            output->npy.type = LATENS_FLOAT64;
    }
    return write_npy_header(output, error);
}

static latens_status write_npy_rows(cli_output *output, const cli_rows *rows, latens_error *error)
{
    enum { BATCH = 16384 };
    static union {
        double numbers[BATCH];
        int32_t integers[BATCH];
    } batch;
    latens_status status = output->npy.n_dims ? LATENS_OK : start_npy(output, rows, error);
    const size_t *order = rows->about ? rows->about->order : NULL;
    latens_type type = output->npy.type;
    size_t count = 0;
    for (size_t row = 0; row < rows->n_rows && !status; row++) {
        for (size_t i = rows->n_keys; i < rows->n_columns && !status; i++) {
            double value = cli_value_at(&rows->columns[i], order ? order[row] : row);
            if (type == LATENS_INT32)
                batch.integers[count++] = (int32_t)value;
            else
                batch.numbers[count++] = value;
            if (count == BATCH) {
                status = lt_sink_write(&output->sink, &batch, count * cli_type_size(type), error);
                status = status ? status : lt_check_cancel(error);
                count = 0;
            }
        }
    }
    output->npy.n_rows += rows->n_rows;
    return status ? status
                  : lt_sink_write(&output->sink, &batch, count * cli_type_size(type), error);
}

/* ---- Tables and text ---- */

latens_status cli_write_rows(cli_run *run, const cli_rows *rows, latens_error *error)
{
    latens_status status = prepare(run, error);
    if (status)
        return status;
    cli_output *output = run->output;
    if (output->is_npy)
        return write_npy_rows(output, rows, error);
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

latens_status cli_write_number(cli_run *run, const char *key, double value, latens_error *error)
{
    if (run->json) {
        lt_json_writer *json;
        latens_status status = cli_write_json(run, &json, error);
        if (!status)
            lt_json_number(json, key, value);
        return status;
    }
    if (named(run, ".npy")) {
        latens_column column = {.name = key, .values = &value};
        return cli_write_rows(run, &(cli_rows){.n_rows = 1, .columns = &column, .n_columns = 1},
                              error);
    }
    lt_number_text text = lt_format_number(value);
    text.chars[text.length] = '\n';
    return cli_write_text(run, text.chars, text.length + 1, error);
}

void cli_matrix_columns(cli_run *run, const double *values, size_t width, const char *prefix,
                        const char *const *names, latens_column *columns)
{
    for (size_t i = 0; i < width; i++)
        columns[i] = (latens_column){.name = lt_arena_printf(&run->arena, "%s%s", prefix, names[i]),
                                     .values = values ? values + i : NULL,
                                     .stride = (ptrdiff_t)(width * sizeof *values)};
}

/* ---- JSON ---- */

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

static size_t row_at(const cli_block *about, size_t file_row)
{
    return about->order ? about->order[file_row] : file_row;
}

void cli_json_rows(lt_json_writer *json, const char *key, const cli_block *about,
                   const double *values, size_t width)
{
    lt_json_begin_array(json, key);
    for (size_t i = 0; i < about->table.n_rows; i++)
        lt_json_numbers(json, NULL, values + row_at(about, i) * lt_max(width, 1), width != 0,
                        &width);
    lt_json_end_array(json);
}

void cli_json_index(lt_json_writer *json, const cli_block *about)
{
    bool has_ids = about->ids && !about->has_positions;
    if (about->has_positions) {
        lt_json_strings(json, "sequences", about->ids, about->table.n_sequences);
        lt_json_begin_array(json, "lengths");
        for (size_t i = 0; i < about->table.n_sequences; i++)
            lt_json_count(json, NULL, about->table.lengths[i]);
        lt_json_end_array(json);
    }
    if (!has_ids && !about->n_kept)
        return;
    lt_json_begin_object(json, "index");
    if (has_ids) {
        lt_json_begin_array(json, about->id_name);
        for (size_t i = 0; i < about->table.n_rows; i++)
            lt_json_string(json, NULL, about->ids[cli_sequence_of(about, row_at(about, i))]);
        lt_json_end_array(json);
    }
    for (const cli_kept *kept = about->kept; kept != about->kept + about->n_kept; kept++) {
        lt_json_begin_array(json, kept->name);
        for (size_t i = 0; i < about->table.n_rows; i++)
            lt_json_string(json, NULL, kept->chars + kept->starts[row_at(about, i)]);
        lt_json_end_array(json);
    }
    lt_json_end_object(json);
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
        status = write_npy_header(output, error);
    if (!run->output_path)
        return !status && (fflush(stdout) || ferror(stdout)) ? cannot_write(output, error) : status;
    return lt_sink_close(&output->sink, status, error);
}

latens_status cli_turn_to_report(cli_run *run, latens_error *error)
{
    latens_status status = cli_output_close(run, LATENS_OK, error);
    run->output_path = NULL;
    run->json = cli_given(run, "json");
    return status;
}

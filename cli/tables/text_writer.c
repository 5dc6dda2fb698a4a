#include "tables/text_writer.h"

#include "base/meter.h"
#include "base/number.h"
#include "base/parallel.h"
#include "tables/fields.h"
#include "tables/values.h"

#include <math.h>
#include <string.h>

enum { PIECE_CELLS = 8192, SHORT_CELL = 16 };

/* Text as it is written, with SHORT_CELL readable bytes at least. */
typedef struct cell {
    const char *chars;
    size_t length;
} cell;

typedef struct job {
    cli_text_writer *writer;
    const cli_rows *rows;
    cell **labels;   /* for each column; NULL for numbers */
    size_t row_room; /* bytes that a row needs, ids and kept text aside */
    size_t first, piece_rows;
} job;

static size_t room_for(size_t length)
{
    return 2 * length + 4;
}

static char *write_text(const cli_text_writer *writer, char *out, const char *text, size_t length)
{
    if (!length)
        return out;
    if (writer->is_bed) {
        for (size_t i = 0; i < length; i++)
            *out++ = (unsigned char)text[i] <= ' ' ? (char)'_' : text[i];
        return out;
    }
    bool quoted = text[0] == ' ' || text[length - 1] == ' ';
    for (size_t i = 0; i < length; i++) {
        char c = out[i] = text[i];
        quoted |= (c == ',') | (c == ';') | (c == '"') | (c == '\t') | (c == '\n') | (c == '\r');
    }
    bool is_formula = cli_is_formula(text, length);
    if (!quoted && !is_formula)
        return out + length;
    if (quoted)
        *out++ = '"';
    if (is_formula)
        *out++ = '\'';
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '"')
            *out++ = '"';
        *out++ = text[i];
    }
    if (quoted)
        *out++ = '"';
    return out;
}

static void add_cell(const cli_text_writer *writer, lt_text *text, const char *chars)
{
    size_t length = strlen(chars);
    char *out = cli_make_room(text, room_for(length));
    if (!out)
        return;
    out = write_text(writer, out, chars, length);
    *out++ = writer->separator;
    text->length = (size_t)(out - text->chars);
}

static void add_input_name(const cli_text_writer *writer, const cli_rows *rows, lt_text *text,
                           const char *name)
{
    char distinct[256];
    for (size_t i = 0; i < rows->n_columns; i++) {
        if (rows->columns[i].name && !strcmp(name, rows->columns[i].name)) {
            snprintf(distinct, sizeof distinct, "input_%s", name);
            add_cell(writer, text, distinct);
            return;
        }
    }
    add_cell(writer, text, name);
}

static latens_status write_header(const cli_text_writer *writer, const cli_rows *rows,
                                  latens_error *error)
{
    const cli_block *about = rows->about;
    lt_text text = {0};
    if (about && about->ids)
        add_input_name(writer, rows, &text, about->id_name);
    if (about && about->has_positions)
        add_input_name(writer, rows, &text, "position");
    for (size_t i = 0; about && i < about->n_kept; i++)
        add_input_name(writer, rows, &text, about->kept[i].name);
    for (size_t i = 0; i < rows->n_columns; i++)
        add_cell(writer, &text, rows->columns[i].name ? rows->columns[i].name : "");
    if (text.length)
        text.chars[text.length - 1] = '\n';
    latens_status status = text.failed
                               ? lt_fail_memory(error)
                               : lt_sink_write(writer->sink, text.chars, text.length, error);
    lt_free(text.chars);
    return status;
}

/* `sequence` is that of the row before, as a guess. */
static void add_input_cells(const job *job, lt_text *text, size_t row, size_t *sequence)
{
    const cli_block *about = job->rows->about;
    if (about->ids) {
        if (row < about->starts[*sequence] || row >= about->starts[*sequence + 1])
            *sequence = cli_sequence_of(about, row);
        add_cell(job->writer, text, about->ids[*sequence]);
    }
    char *out = about->has_positions ? cli_make_room(text, LT_NUMBER_ROOM) : NULL;
    if (out) {
        out = lt_write_count(out, row - about->starts[*sequence] + (*sequence ? 0 : about->offset));
        *out++ = job->writer->separator;
        text->length = (size_t)(out - text->chars);
    }
    for (size_t i = 0; i < about->n_kept; i++)
        add_cell(job->writer, text, about->kept[i].chars + about->kept[i].starts[row]);
}

static char *write_values(const job *job, char *out, size_t row)
{
    const cli_rows *rows = job->rows;
    char separator = job->writer->separator;
    for (size_t i = 0; i < rows->n_columns; i++) {
        double value = cli_value_at(&rows->columns[i], row);
        if (!job->labels[i]) {
            out = isnan(value) ? out : lt_write_number(out, value);
        } else if (value >= 0 && value < (double)rows->columns[i].n_labels) {
            cell label = job->labels[i][(ptrdiff_t)value];
            memcpy(out, label.chars, SHORT_CELL);
            if (label.length > SHORT_CELL)
                memcpy(out, label.chars, label.length);
            out += label.length;
        }
        *out++ = separator;
    }
    return out;
}

static latens_status format_piece(const job *job, size_t piece, latens_error *error)
{
    const cli_block *about = job->rows->about;
    lt_text *home = &job->writer->pieces[job->writer->filling][piece];
    lt_text text = {.chars = home->chars, .capacity = home->capacity};
    size_t first = job->first + piece * job->piece_rows, sequence = 0;
    size_t end = lt_min(first + job->piece_rows, job->rows->n_rows);
    for (size_t i = first; i < end; i++) {
        size_t row = cli_row_at(about, i), start = text.length;
        if (about)
            add_input_cells(job, &text, row, &sequence);
        char *out = cli_make_room(&text, job->row_room);
        if (!out)
            break;
        out = write_values(job, out, row) - 1;
        /* An empty line would read as no row. */
        if (out <= text.chars + start)
            out = stpcpy(text.chars + start, "NA");
        *out++ = '\n';
        text.length = (size_t)(out - text.chars);
    }
    *home = text;
    return text.failed ? lt_fail_memory(error) : LATENS_OK;
}

static latens_status write_waiting(const cli_text_writer *writer, latens_error *error)
{
    const lt_text *pieces = writer->pieces[!writer->filling];
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < writer->n_waiting && !status; i++)
        status = lt_sink_write(writer->sink, pieces[i].chars, pieces[i].length, error);
    return status;
}

static latens_status write_or_format(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker;
    const job *job = context;
    return task ? format_piece(job, task - 1, error) : write_waiting(job->writer, error);
}

static void prepare_labels(job *job, lt_arena *arena)
{
    const cli_rows *rows = job->rows;
    job->labels = LT_ZEROED(arena, cell *, rows->n_columns);
    job->row_room = LT_NUMBER_ROOM;
    for (size_t i = 0; i < rows->n_columns && !arena->failed; i++) {
        const latens_column *column = &rows->columns[i];
        size_t room = LT_NUMBER_ROOM;
        if (column->labels)
            job->labels[i] = LT_NEW(arena, cell, column->n_labels);
        for (size_t j = 0; job->labels[i] && j < column->n_labels; j++) {
            const char *label = column->labels[j] ? column->labels[j] : "";
            size_t length = strlen(label);
            char *chars = LT_NEW(arena, char, room_for(length) + SHORT_CELL);
            if (!chars)
                return;
            length = (size_t)(write_text(job->writer, chars, label, length) - chars);
            job->labels[i][j] = (cell){chars, length};
            room = lt_max(room, length + 1);
        }
        job->row_room += room;
    }
}

latens_status cli_text_write(cli_text_writer *writer, const cli_rows *rows, latens_error *error)
{
    latens_status status = LATENS_OK;
    if (!writer->started && !writer->is_bed)
        status = write_header(writer, rows, error);
    writer->started = true;

    lt_arena arena = {0};
    job job = {writer, rows, .piece_rows = 1 + PIECE_CELLS / lt_max(rows->n_columns, 1)};
    prepare_labels(&job, &arena);
    if (!status && arena.failed)
        status = lt_fail_memory(error);
    lt_meter meter;
    lt_meter_open(&meter, "writing", rows->n_rows);
    for (; !status && job.first < rows->n_rows; job.first += CLI_TEXT_PIECES * job.piece_rows) {
        size_t count =
            lt_min(lt_ceil_div(rows->n_rows - job.first, job.piece_rows), CLI_TEXT_PIECES);
        size_t n_workers = lt_workers_for(count > 1 ? count + 1 : 1);
        status = lt_parallel_for(count + 1, n_workers, write_or_format, &job, error);
        writer->n_waiting = count;
        writer->filling = !writer->filling;
        meter.progress.done = job.first;
    }
    lt_meter_close(&meter);
    lt_arena_free(&arena);
    return status;
}

latens_status cli_text_finish(cli_text_writer *writer, latens_status status, latens_error *error)
{
    if (!status)
        status = write_waiting(writer, error);
    writer->n_waiting = 0;
    for (size_t i = 0; i < LT_COUNT(writer->pieces); i++) {
        for (size_t j = 0; j < CLI_TEXT_PIECES; j++) {
            lt_free(writer->pieces[i][j].chars);
            writer->pieces[i][j] = (lt_text){0};
        }
    }
    return status;
}

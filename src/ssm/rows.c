#include "ssm/rows.h"

#include "base/date.h"
#include "base/error.h"
#include "data/dates.h"
#include "data/table.h"

#include <math.h>
#include <string.h>

/* Reads numbers and dates. */
static latens_status open_times(lt_rows *rows, const latens_column *column, lt_arena *arena,
                                latens_error *error)
{
    lt_reader *reader = &rows->time;
    latens_status status = lt_reader_open(reader, column, NULL, false, arena, error);
    /* Later dates may settle whether the first ones start with the day. */
    lt_date_ways ways = LT_ANY_WAY;
    for (size_t k = 0; !status && column->labels && k < 2 * column->n_labels; k++) {
        const size_t i = k % column->n_labels;
        const char *label = column->labels[i];
        lt_date date;
        double days;
        if (isinf(reader->label_numbers[i]) && lt_read_date(label, strlen(label), &date) &&
            lt_settle_date(&date, &ways, &days) == LT_READ) {
            reader->label_numbers[i] = days;
            rows->dated = true;
        }
    }
    return status;
}

static bool has_names(const latens_table *table)
{
    bool named = false;
    for (size_t i = 0; i < table->n_columns; i++)
        named |= table->columns[i].name != NULL;
    return named;
}

/* The columns that are sought in one table, in the order that a table without names has them. */
struct search {
    const char **names;
    lt_reader **readers;
    size_t n;
};

static void seek(struct search *search, const char *name, lt_reader *reader)
{
    search->names[search->n] = name;
    search->readers[search->n++] = reader;
}

static latens_status look_for(const latens_table *table, const char *name)
{
    size_t position;
    return has_names(table) ? lt_table_match(table, &name, 1, &position, NULL) : LATENS_INPUT;
}

/* `optional` tells which inputs may be absent: those that it has, or all for `rows` itself. */
static latens_status match(const latens_ssm *model, const latens_table *table, size_t n_cells,
                           const lt_rows *optional, lt_arena *arena, lt_rows *rows,
                           latens_error *error)
{
    const latens_ssm_description *about = &model->description;
    size_t most = 1 + n_cells + about->n_inputs;
    struct search search = {LT_NEW(arena, const char *, most), LT_NEW(arena, lt_reader *, most), 0};
    size_t *positions = LT_NEW(arena, size_t, most);
    *rows = (lt_rows){.n = table->n_rows,
                      .cells = LT_NEW(arena, lt_reader, n_cells),
                      .inputs = LT_ZEROED(arena, lt_reader, about->n_inputs)};
    if (arena->failed)
        return lt_fail_memory(error);
    if (about->time_column)
        seek(&search, about->time_column, &rows->time);
    for (size_t c = 0; c < n_cells; c++)
        seek(&search, about->columns[c], &rows->cells[c]);
    for (size_t j = 0; j < about->n_inputs; j++) {
        bool needed = optional == rows ? !has_names(table) : !lt_rows_have_input(optional, j);
        latens_status absent = needed ? LATENS_OK : look_for(table, about->inputs[j]);
        if (absent == LATENS_MEMORY)
            return lt_fail_memory(error);
        if (!absent)
            seek(&search, about->inputs[j], &rows->inputs[j]);
    }
    latens_status status = lt_table_check(table, error);
    if (!status && table->lengths && table->n_sequences != 1)
        return lt_fail(error, LATENS_INPUT,
                       "the table holds %zu sequences, but only one can be taken here",
                       table->n_sequences);
    if (!status)
        status = lt_table_match(table, search.names, search.n, positions, error);
    for (size_t i = 0; i < search.n && !status; i++) {
        const latens_column *column = &table->columns[positions[i]];
        status = search.readers[i] == &rows->time
                     ? open_times(rows, column, arena, error)
                     : lt_reader_open(search.readers[i], column, NULL, false, arena, error);
    }
    return status;
}

static bool spells_a_date(double time)
{
    if (!(time > 19000000 && time < 21000000) || time != floor(time))
        return false;
    int month = (int)time / 100 % 100, day = (int)time % 100;
    return month >= 1 && month <= 12 && day >= 1 && day <= 31;
}

static bool spells_a_week_or_month(double time)
{
    return time > 190000 && time < 210000 && time == floor(time) && (int)time % 100 >= 1 &&
           (int)time % 100 <= 53;
}

/* As numbers, 20210131 and 20210201 would lie 70 days apart, and 202152 and 202201 49 weeks. */
static latens_status check_not_packed(const lt_rows *rows, latens_error *error)
{
    double first = 0, time = 0;
    bool are_days = true, are_periods = rows->n > 2;
    for (size_t i = 0; i < rows->n; i++) {
        if (lt_rows_time(rows, i, &time, NULL))
            return LATENS_OK;
        are_days &= spells_a_date(time);
        are_periods &= spells_a_week_or_month(time);
        if (!are_days && !are_periods)
            return LATENS_OK;
        first = i ? first : time;
    }
    if (floor(first / 100) == floor(time / 100))
        return LATENS_OK;
    if (are_periods)
        return lt_fail(error, LATENS_INPUT,
                       "the times %.0f to %.0f are numbers but look like weeks or months; write "
                       "them as 2024-W05 or 2024-05, or count them from 0",
                       first, time);
    return lt_fail(
        error, LATENS_INPUT,
        "the times %.0f to %.0f are numbers but look like dates; read them as dates (the "
        "command takes --date-format %%Y%%m%%d), or count them from 0",
        first, time);
}

latens_status lt_rows_of_data(const latens_ssm *model, const latens_table *table,
                              const lt_rows *other_inputs, lt_arena *arena, lt_rows *rows,
                              latens_error *error)
{
    latens_status status =
        match(model, table, model->description.n_columns, other_inputs, arena, rows, error);
    if (!status)
        status = check_not_packed(rows, error);
    if (status || !other_inputs || !other_inputs->n || !rows->n ||
        rows->dated == other_inputs->dated)
        return status;
    return lt_fail(
        error, LATENS_INPUT,
        "the times of the %s are dates, but those of the %s are numbers; write both alike",
        rows->dated ? "data" : "inputs", rows->dated ? "inputs" : "data");
}

static latens_status check_order(const lt_rows *rows, latens_error *error)
{
    double before = -INFINITY, time = 0;
    lt_number_text (*spell)(double) = rows->dated ? lt_format_date : lt_format_number;
    for (size_t i = 0; i < rows->n; i++, before = time) {
        latens_status status = lt_rows_time(rows, i, &time, error);
        if (status)
            return status;
        if (time < before)
            return lt_fail_at_row(error, LATENS_INPUT, i,
                                  "time runs backwards, from %s to %s; sort the rows by time",
                                  spell(before).chars, spell(time).chars);
    }
    return LATENS_OK;
}

/* Points the reader at a copy of its column. */
static latens_status detach(lt_reader *reader, size_t n, lt_arena *arena, latens_error *error)
{
    if (!reader->column)
        return LATENS_OK;
    const char *name = reader->column->name;
    double *values = LT_NEW(arena, double, n);
    latens_column *copy = LT_NEW(arena, latens_column, 1);
    name = name ? lt_arena_string(arena, name, strlen(name)) : NULL;
    if (arena->failed)
        return lt_fail_memory(error);
    latens_status status = lt_read_numbers(reader, 0, n, values, error);
    *copy = (latens_column){.name = name, .values = values};
    *reader = (lt_reader){.column = copy};
    return status;
}

latens_status lt_rows_decode(const latens_ssm *model, const latens_table *table, bool is_data,
                             lt_arena *arena, latens_table *decoded, bool *dated)
{
    const size_t n_cells = is_data ? model->description.n_columns : 0;
    latens_column *columns =
        lt_arena_copy(arena, table->columns, table->n_columns, sizeof *columns);
    latens_table whole = {table->n_rows, columns, table->n_columns, .codes = table->codes};
    lt_rows rows = {0};
    latens_status status =
        columns ? match(model, &whole, n_cells, &rows, arena, &rows, NULL) : LATENS_MEMORY;
    for (size_t k = 0; k <= n_cells + model->description.n_inputs && !status; k++) {
        lt_reader *reader = !k             ? &rows.time
                            : k <= n_cells ? &rows.cells[k - 1]
                                           : &rows.inputs[k - 1 - n_cells];
        const latens_column *column = reader->column;
        if (column && column->labels && !(status = detach(reader, rows.n, arena, NULL)))
            columns[column - columns] = *reader->column;
    }
    *decoded = *table;
    decoded->columns = columns;
    *dated = rows.dated;
    return status;
}

latens_status lt_rows_read_inputs(const latens_ssm *model, const latens_table *table,
                                  lt_arena *arena, lt_rows *rows, latens_error *error)
{
    const latens_ssm_description *about = &model->description;
    if (!about->n_inputs)
        return lt_fail(error, LATENS_INPUT, "inputs are given, but the model declares none");
    latens_status status = match(model, table, 0, rows, arena, rows, error);
    if (!status)
        status = check_order(rows, error);
    if (!status)
        status = detach(&rows->time, rows->n, arena, error);
    bool any = false;
    for (size_t j = 0; j < about->n_inputs && !status; j++) {
        any |= lt_rows_have_input(rows, j);
        status = detach(&rows->inputs[j], rows->n, arena, error);
    }
    size_t position;
    if (!status && !any)
        status = lt_table_match(table, about->inputs, 1, &position, error);
    return status;
}

latens_status lt_rows_of_inputs(const latens_ssm *model, const latens_table *table, lt_arena *arena,
                                lt_rows *rows, latens_error *error)
{
    latens_status status = lt_rows_read_inputs(model, table, arena, rows, error);
    /* The row is none of the data's. */
    if (status && error && model->description.n_inputs) {
        latens_error inner = *error;
        lt_error_set(error, status, LATENS_NO_ROW, "the inputs: %s", inner.message);
    }
    return status;
}

latens_status lt_rows_of_times(const latens_column *times, size_t n, lt_arena *arena, lt_rows *rows,
                               latens_error *error)
{
    *rows = (lt_rows){.n = n};
    if (!times)
        return LATENS_OK;
    latens_status status =
        lt_table_check(&(latens_table){.n_rows = n, .columns = times, .n_columns = 1}, error);
    return status ? status : open_times(rows, times, arena, error);
}

latens_status lt_rows_read(const lt_rows *rows, const lt_reader *reader, size_t i, double *value,
                           latens_error *error)
{
    latens_status status = lt_read_numbers(reader, i, 1, value, error);
    if (status && error) {
        latens_error inner = *error;
        lt_error_set(error, status, rows->first + i, "%s%s", inner.message + inner.detail,
                     reader == &rows->time ? ", or a date such as 2020-01-31" : "");
    }
    return status;
}

latens_status lt_rows_time(const lt_rows *rows, size_t i, double *time, latens_error *error)
{
    *time = (double)(rows->first + i);
    if (!rows->time.column)
        return LATENS_OK;
    latens_status status = lt_rows_read(rows, &rows->time, i, time, error);
    if (status || isfinite(*time))
        return status;
    return lt_fail_at_row(
        error, LATENS_INPUT, rows->first + i, "%s is %s, but every row needs a time",
        lt_title_of(rows->time.column).chars, isnan(*time) ? "missing" : "infinite");
}

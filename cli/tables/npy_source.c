/* A .npy array as a table without a header. */
#include "base/number.h"
#include "formats/npy.h"
#include "tables/source.h"
#include "tables/values.h"

#include <math.h>
#include <string.h>

enum { STEP_BYTES = 1 << 18, MOST_COLUMNS = 1 << 24 };

static latens_status open_npy(cli_input *input, latens_error *error)
{
    lt_npy *npy = input->state = LT_ZEROED(&input->run->arena, lt_npy, 1);
    if (!npy)
        return lt_fail_memory(error);
    latens_status status = lt_npy_read_header(&input->file, npy, error);
    if (!status && (!npy->n_columns || npy->n_columns > MOST_COLUMNS))
        return lt_fail(error, npy->n_columns ? LATENS_LIMIT : LATENS_INPUT,
                       "%s: the array has %zu columns, but a table has from 1 to %d",
                       input->header.file, npy->n_columns, MOST_COLUMNS);
    input->header.n_columns = npy->n_columns;
    return status;
}

LT_INLINE void gather(char *out, const char *values, size_t stride, size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * size, values + i * stride, size);
}

static void copy_values(const lt_npy *npy, char *out, const char *values, size_t stride,
                        size_t count)
{
    size_t size = npy->item_size;
    if (npy->big_endian) {
        for (size_t byte = 0; byte < count * size; byte++)
            out[byte] = values[byte / size * stride + size - 1 - byte % size];
    } else if (stride == size) {
        memcpy(out, values, count * size);
    } else if (size == 8) {
        gather(out, values, stride, count, 8);
    } else {
        gather(out, values, stride, count, size);
    }
}

/* Integers are written exactly, as ids can be larger than a double holds. */
static lt_number_text text_of(const lt_npy *npy, const char *bytes)
{
    union {
        double number;
        int64_t integer;
        uint64_t count;
        float single;
        int32_t words;
        int16_t halves;
    } value = {0};
    copy_values(npy, (char *)&value, bytes, npy->item_size, 1);
    double number = cli_value_at(&(latens_column){.values = &value, .type = npy->type}, 0);
    lt_number_text text = isnan(number) ? (lt_number_text){0} : lt_format_number(number);
    if (npy->type == LATENS_UINT64 || (npy->type == LATENS_INT64 && value.integer >= 0)) {
        text.length = (size_t)(lt_write_count(text.chars, value.count) - text.chars);
        text.chars[text.length] = '\0';
    }
    return text;
}

static latens_status add_texts(cli_input *input, cli_store *store, const char *values,
                               size_t stride, size_t count, latens_error *error)
{
    for (size_t i = 0, row = input->n_rows; i < count; i++, row++) {
        lt_number_text text = text_of(input->state, values + i * stride);
        if (store->use == CLI_USE_TEXT) {
            ((size_t *)store->values)[row] = store->chars.length;
            lt_text_add(&store->chars, text.chars, text.length + 1);
            continue;
        }
        if (!text.length)
            return lt_fail(error, LATENS_INPUT, "%s: row %zu: the id for --by is missing",
                           input->header.file, input->first_row + row);
        int32_t id = cli_labels_add(&store->labels, text.chars, text.length);
        if (id < 0)
            return lt_fail_memory(error);
        ((int32_t *)store->values)[row] = id;
    }
    return store->chars.failed ? lt_fail_memory(error) : LATENS_OK;
}

static latens_status read_npy(cli_input *input, latens_error *error)
{
    const lt_npy *npy = input->state;
    size_t size = npy->item_size, row_size = npy->n_columns * size;
    size_t left = npy->n_rows - input->first_row - input->n_rows;
    bool by_columns = npy->by_columns && npy->n_columns > 1;
    size_t count = by_columns ? left : lt_min(left, lt_ceil_div(STEP_BYTES, row_size));
    latens_status status = lt_input_fill(&input->file, count * row_size + (count == left), error);
    if (!status && lt_input_size(&input->file) < count * row_size)
        return lt_fail(error, LATENS_INPUT, "%s is cut short: its header promises %zu rows",
                       input->header.file, npy->n_rows);
    if (!status && count == left && lt_input_size(&input->file) > count * row_size)
        return lt_fail(error, LATENS_INPUT,
                       "%s goes on after the %zu rows that its header promises", input->header.file,
                       npy->n_rows);
    for (size_t i = 0; i < input->n_stores && !status; i++) {
        cli_store *store = &input->stores[i];
        const char *values = input->file.next + store->column * size * (by_columns ? count : 1);
        size_t stride = by_columns ? size : row_size;
        if (i < input->n_selected) {
            store->use = CLI_USE_NUMBERS;
            store->type = npy->type;
        }
        if (!cli_store_reserve(store, input->n_rows + count))
            return lt_fail_memory(error);
        if (i < input->n_selected)
            copy_values(npy, (char *)store->values + input->n_rows * size, values, stride, count);
        else
            status = add_texts(input, store, values, stride, count, error);
    }
    if (status)
        return status;
    input->file.next += count * row_size;
    input->n_rows += count;
    input->ended = count == left;
    return LATENS_OK;
}

const cli_format cli_npy_format = {open_npy, read_npy, NULL};

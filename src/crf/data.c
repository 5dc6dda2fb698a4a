#include "crf/data.h"

#include "base/error.h"
#include "base/number.h"

#include <math.h>
#include <string.h>

#define RESERVE(data, array, needed)                                                               \
    ((needed) <= (data)->capacity.array ||                                                         \
     lt_reserve(&(data)->array, &(data)->capacity.array, needed, sizeof *(data)->array))

latens_status latens_crf_data_create(latens_crf_data **data, latens_error *error)
{
    latens_crf_data *made = lt_alloc(1, sizeof *made);
    if (!made)
        return lt_fail_memory(error);
    *made = (latens_crf_data){0};
    /* Blocks of up to 1 kB are the quickest to get and to give back. */
    if (!RESERVE(made, entry_starts, 64) || !RESERVE(made, text_starts, 64) ||
        !RESERVE(made, name_lengths, 256) || !RESERVE(made, text, 1024) ||
        !RESERVE(made, row_labels, 64) || !RESERVE(made, lengths, 1)) {
        latens_crf_data_destroy(made);
        return lt_fail_memory(error);
    }
    made->entry_starts[0] = made->text_starts[0] = 0;
    *data = made;
    return LATENS_OK;
}

void latens_crf_data_destroy(latens_crf_data *data)
{
    if (!data)
        return;
    void *arrays[] = {data->lengths,      data->entry_starts, data->text_starts,
                      data->row_labels,   data->values,       data->text,
                      data->name_lengths, data->file,         data->first_lines};
    for (size_t i = 0; i < LT_COUNT(arrays); i++)
        lt_free(arrays[i]);
    lt_vocabulary_free(&data->labels);
    lt_free(data);
}

static bool store_value(latens_crf_data *data, double value)
{
    const size_t n_stored = data->values ? data->n_entries : 0;
    if (!RESERVE(data, values, data->n_entries + 1))
        return false;
    for (size_t i = n_stored; i < data->n_entries; i++)
        data->values[i] = 1;
    data->values[data->n_entries] = value;
    return true;
}

latens_status latens_crf_data_add(latens_crf_data *data, const char *name, size_t length,
                                  double value, latens_error *error)
{
    if (isnan(value))
        return LATENS_OK;
    if (isinf(value))
        return lt_fail(error, LATENS_INPUT, "the feature \"%.*s\" is %s, but must be finite",
                       (int)lt_min(length, 200), name, lt_format_number(value).chars);
    if (length > UINT32_MAX)
        return lt_fail(error, LATENS_LIMIT, "a feature's name is longer than 4 GB");
    if (!RESERVE(data, text, data->n_bytes + length) ||
        !RESERVE(data, name_lengths, data->n_entries + 1) ||
        ((data->values || value != 1) && !store_value(data, value)))
        return lt_fail_memory(error);
    memcpy(data->text + data->n_bytes, name, length);
    data->n_bytes += length;
    data->name_lengths[data->n_entries++] = (uint32_t)length;
    return LATENS_OK;
}

latens_status latens_crf_data_end_row(latens_crf_data *data, const char *label, size_t length,
                                      latens_error *error)
{
    const size_t row = data->n_rows;
    if (row == UINT32_MAX)
        return lt_fail(error, LATENS_LIMIT, "more than %zu rows", row);
    if (!RESERVE(data, entry_starts, row + 2) || !RESERVE(data, text_starts, row + 2) ||
        !RESERVE(data, row_labels, row + 1))
        return lt_fail_memory(error);
    data->row_labels[row] = LT_NO_LABEL;
    if (label) {
        latens_status status =
            lt_vocabulary_add_one(&data->labels, label, length, &data->row_labels[row], error);
        if (status)
            return status;
        data->n_labelled++;
    }
    data->entry_starts[row + 1] = data->n_entries;
    data->text_starts[row + 1] = data->n_bytes;
    data->n_rows++;
    return LATENS_OK;
}

static latens_status check_row_ended(const latens_crf_data *data, latens_error *error)
{
    if (data->entry_starts[data->n_rows] != data->n_entries)
        return lt_fail(error, LATENS_INPUT, "the last row is open; call latens_crf_data_end_row");
    return LATENS_OK;
}

latens_status latens_crf_data_end_sequence(latens_crf_data *data, latens_error *error)
{
    if (check_row_ended(data, error))
        return LATENS_INPUT;
    if (!RESERVE(data, lengths, data->n_sequences + 1) ||
        !RESERVE(data, first_lines, data->n_sequences + 1))
        return lt_fail_memory(error);
    data->first_lines[data->n_sequences] = 0;
    data->lengths[data->n_sequences++] = data->n_rows - data->n_ended_rows;
    data->n_ended_rows = data->n_rows;
    return LATENS_OK;
}

latens_crf_data_view latens_crf_data_describe(const latens_crf_data *data)
{
    return (latens_crf_data_view){data->n_rows, data->n_sequences, data->lengths, data->n_labelled};
}

latens_crf_row latens_crf_data_row(const latens_crf_data *data, size_t row)
{
    const lt_words names = lt_crf_names(data, row, row + 1);
    const uint32_t label = data->row_labels[row];
    const bool known = label != LT_NO_LABEL;
    return (latens_crf_row){names.count,
                            names.text,
                            names.lengths,
                            data->values ? data->values + data->entry_starts[row] : NULL,
                            known ? lt_vocabulary_word(&data->labels, label) : NULL,
                            known ? lt_vocabulary_length(&data->labels, label) : 0};
}

lt_words lt_crf_names(const latens_crf_data *data, size_t first, size_t end)
{
    return (lt_words){data->text + data->text_starts[first],
                      data->name_lengths + data->entry_starts[first],
                      data->entry_starts[end] - data->entry_starts[first]};
}

latens_status lt_crf_check_ended(const latens_crf_data *data, latens_error *error)
{
    if (data->n_ended_rows != data->n_rows)
        return lt_fail(error, LATENS_INPUT,
                       "the last sequence is open; call latens_crf_data_end_sequence");
    return check_row_ended(data, error);
}

latens_status lt_crf_check_labelled(const latens_crf_data *data, latens_error *error)
{
    for (size_t row = 0; row < data->n_rows; row++) {
        if (data->row_labels[row] == LT_NO_LABEL)
            return lt_fail_at_row(error, LATENS_INPUT, row,
                                  "there is no label, but every row needs one here");
    }
    return LATENS_OK;
}

latens_status lt_crf_locate(const latens_crf_data *data, latens_status status, latens_error *error)
{
    if (!status || !error || error->row >= data->n_ended_rows)
        return status;
    const latens_error original = *error;
    const char *detail = original.message + original.detail;
    size_t sequence = 0, row = original.row;
    while (row >= data->lengths[sequence])
        row -= data->lengths[sequence++];
    if (data->first_lines[sequence])
        return lt_fail(error, status, "%s:%zu: %s", data->file, data->first_lines[sequence] + row,
                       detail);
    return lt_fail(error, status, "sequence %zu, row %zu: %s", sequence, row, detail);
}

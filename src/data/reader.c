#include "data/reader.h"

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "data/convert.h"
#include "data/table.h"

#include <math.h>
#include <string.h>

enum { BLOCK = 256 };

static double label_number(const char *label)
{
    double value = NAN;
    return !label || lt_parse_number(label, strlen(label), &value) ? value : INFINITY;
}

static size_t number_position(const lt_reader *reader, double value)
{
    const lt_names *names = reader->names;
    if (isnan(value))
        return names->count;
    if (!reader->codes)
        return lt_names_find_number(names, value);
    bool valid = value >= 0 && value < (double)names->count && value == (int32_t)value;
    return valid ? (size_t)value : SIZE_MAX;
}

static size_t label_position(const lt_reader *reader, const char *label)
{
    if (!label)
        return reader->names->count;
    if (reader->codes && isfinite(label_number(label)))
        return number_position(reader, label_number(label));
    return lt_names_find(reader->names, label);
}

latens_status lt_reader_open(lt_reader *reader, const latens_column *column, const lt_names *names,
                             bool codes, lt_arena *arena, latens_error *error)
{
    *reader = (lt_reader){.column = column, .names = names, .codes = codes};
    if (!column->labels)
        return LATENS_OK;
    if (column->n_labels >= INT32_MAX)
        return lt_fail(error, LATENS_LIMIT, "a column has more than %d labels", INT32_MAX - 1);
    if (names)
        reader->label_positions = LT_NEW(arena, int32_t, column->n_labels + 1);
    else
        reader->label_numbers = LT_NEW(arena, double, column->n_labels + 1);
    if (arena->failed)
        return lt_fail_memory(error);
    for (size_t i = 0; i <= column->n_labels; i++) {
        const char *label = i < column->n_labels ? column->labels[i] : NULL;
        if (names)
            reader->label_positions[i] = (int32_t)label_position(reader, label);
        else
            reader->label_numbers[i] = label_number(label);
    }
    return LATENS_OK;
}

static double raw_value(const latens_column *column, size_t row)
{
    double value;
    LT_KERNELS(lt_convert_kernels)->to_doubles(column, row, 1, &value);
    return value;
}

latens_status lt_read_labels(const latens_column *column, size_t first, size_t count,
                             int32_t *positions, latens_error *error)
{
    const struct lt_convert_kernels *kernels = LT_KERNELS(lt_convert_kernels);
    if (kernels->to_positions(column, first, count, 0, column->n_labels, positions))
        return LATENS_OK;
    /* Gaps are usually -1, and fall at random, so they are replaced without a branch. */
    if (kernels->to_positions(column, first, count, -1, column->n_labels + 1, positions)) {
        const int32_t missing = (int32_t)column->n_labels;
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            positions[i] = positions[i] ? positions[i] - 1 : missing;
        return LATENS_OK;
    }
    double values[BLOCK], n_labels = (double)column->n_labels;
    for (size_t i = 0; i < count; i++) {
        if (i % BLOCK == 0)
            kernels->to_doubles(column, first + i, lt_min(BLOCK, count - i), values);
        double value = values[i % BLOCK];
        if (value >= n_labels || (value >= 0 && value != (int32_t)value))
            return lt_fail_at_row(error, LATENS_INPUT, first + i,
                                  "%s is %s, which is not a position among its %zu labels",
                                  lt_title_of(column).chars, lt_format_number(value).chars,
                                  column->n_labels);
        positions[i] = (int32_t)(value >= 0 ? value : n_labels);
    }
    return LATENS_OK;
}

latens_status lt_read_numbers(const lt_reader *reader, size_t first, size_t count, double *values,
                              latens_error *error)
{
    const latens_column *column = reader->column;
    if (!column->labels) {
        LT_KERNELS(lt_convert_kernels)->to_doubles(column, first, count, values);
        return LATENS_OK;
    }
    int32_t labels[BLOCK];
    for (size_t done = 0; done < count; done += BLOCK) {
        size_t size = lt_min(BLOCK, count - done);
        latens_status status = lt_read_labels(column, first + done, size, labels, error);
        if (status)
            return status;
        for (size_t i = 0; i < size; i++) {
            values[done + i] = reader->label_numbers[labels[i]];
            if (isinf(values[done + i]))
                return lt_fail_at_row(error, LATENS_INPUT, first + done + i,
                                      "%s is \"%s\", but a finite number is needed",
                                      lt_title_of(column).chars, column->labels[labels[i]]);
        }
    }
    return LATENS_OK;
}

size_t lt_first_unfit(const double *values, size_t count, bool counts)
{
    return LT_KERNELS(lt_convert_kernels)->first_unfit(values, count, counts);
}

static latens_status refuse_value(const lt_reader *reader, size_t row, latens_error *error)
{
    const latens_column *column = reader->column;
    const lt_names *names = reader->names;
    double value = raw_value(column, row);
    lt_number_text number = lt_format_number(value);
    const char *text = column->labels ? column->labels[(size_t)value] : number.chars;
    const char *quote = column->labels ? "\"" : "";
    if (column->labels)
        value = label_number(text);
    if (reader->codes && isfinite(value))
        return lt_fail_at_row(error, LATENS_INPUT, row,
                              "%s is %s, but positions are whole numbers from 0 to %zu",
                              lt_title_of(column).chars, text, names->count - 1);
    lt_reader by_position = {.names = names, .codes = true};
    bool may_be_position = number_position(&by_position, value) < names->count;
    return lt_fail_at_row(error, LATENS_INPUT, row, "%s is %s%s%s, which is not one of %s%s",
                          lt_title_of(column).chars, quote, text, quote,
                          lt_list_names(names->names, names->count).chars,
                          may_be_position ? "; to read integers as positions, set codes" : "");
}

static void match_numbers(const lt_reader *reader, size_t first, size_t count, int32_t *positions)
{
    double values[BLOCK];
    for (size_t done = 0; done < count; done += BLOCK) {
        size_t size = lt_min(BLOCK, count - done);
        LT_KERNELS(lt_convert_kernels)->to_doubles(reader->column, first + done, size, values);
        for (size_t i = 0; i < size; i++)
            positions[done + i] = (int32_t)number_position(reader, values[i]);
    }
}

latens_status lt_read_positions(const lt_reader *reader, size_t first, size_t count,
                                int32_t *positions, latens_error *error)
{
    const latens_column *column = reader->column;
    const lt_names *names = reader->names;
    if (column->labels) {
        latens_status status = lt_read_labels(column, first, count, positions, error);
        if (status)
            return status;
        for (size_t i = 0; i < count; i++)
            positions[i] = reader->label_positions[positions[i]];
    } else {
        int32_t low = reader->codes ? 0 : names->first;
        if ((reader->codes || names->consecutive) &&
            LT_KERNELS(lt_convert_kernels)
                ->to_positions(column, first, count, low, names->count, positions))
            return LATENS_OK;
        match_numbers(reader, first, count, positions);
    }
    int32_t signs = 0;
#pragma omp simd reduction(| : signs)
    for (size_t i = 0; i < count; i++)
        signs |= positions[i];
    for (size_t i = 0; signs < 0 && i < count; i++) {
        if (positions[i] < 0)
            return refuse_value(reader, first + i, error);
    }
    return LATENS_OK;
}

#include "hmm/data.h"

#include "base/error.h"
#include "base/number.h"
#include "data/table.h"

#include <math.h>
#include <string.h>

static latens_status refuse_input(const lt_reader *reader, size_t row, double value,
                                  const char *rule, latens_error *error)
{
    return lt_fail_at_row(error, LATENS_INPUT, row, "%s is %s, but %s",
                          lt_title_of(reader->column).chars,
                          isnan(value) ? "missing" : lt_format_number(value).chars, rule);
}

/* Checks rows `first` to end - 1. */
static latens_status check_complete(const lt_reader *reader, size_t first, size_t end, bool whole,
                                    const char *rule, latens_error *error)
{
    for (; first < end; first += LT_TILE) {
        const size_t count = lt_min(LT_TILE, end - first);
        double values[LT_TILE];
        latens_status status = lt_read_numbers(reader, first, count, values, error);
        if (status)
            return status;
        const size_t unfit = lt_first_unfit(values, count, whole);
        for (size_t t = 0; t < count; t++) {
            if (t == unfit || isnan(values[t]))
                return refuse_input(reader, first + t, values[t], rule, error);
        }
    }
    return LATENS_OK;
}

/* No step enters a sequence's first row. */
static latens_status check_covariates(const lt_hmm_data *data, const latens_hmm *model,
                                      latens_error *error)
{
    latens_status status = LATENS_OK;
    for (size_t c = 0; c < model->spec.n_covariates; c++) {
        for (size_t i = 0; i < data->n_sequences && !status; i++)
            status = check_complete(&data->readers[model->n_columns + model->covariate_inputs[c]],
                                    data->starts[i] + 1, data->starts[i + 1], false,
                                    "a covariate of the transitions must be a finite number in "
                                    "every row but a sequence's first",
                                    error);
    }
    return status;
}

/* Opens the readers of the model's columns and inputs from `first` on. */
static latens_status open_readers(lt_hmm_data *data, const latens_hmm *model,
                                  const latens_table *table, size_t first, lt_arena *arena,
                                  latens_error *error)
{
    const size_t end = lt_hmm_n_readers(model);
    *data = (lt_hmm_data){.table = table,
                          .readers = LT_NEW(arena, lt_reader, end),
                          .n_sequences = table->lengths ? table->n_sequences : 1};
    size_t *positions = LT_NEW(arena, size_t, end);
    latens_status status = arena->failed ? lt_fail_memory(error) : lt_table_check(table, error);
    if (!status)
        status =
            lt_table_match(table, model->columns + first, end - first, positions + first, error);
    const lt_hmm_part *part = model->parts;
    for (size_t i = first; i < end && !status; i++) {
        part += i < model->n_columns && i == part->first_column + part->n_columns;
        const lt_names *symbols =
            i < model->n_columns && part->family->symbols ? &part->symbols : NULL;
        status = lt_reader_open(&data->readers[i], &table->columns[positions[i]], symbols,
                                table->codes, arena, error);
    }
    return status;
}

latens_status lt_hmm_data_open(lt_hmm_data *data, const latens_hmm *model,
                               const latens_table *table, lt_arena *arena, latens_error *error)
{
    latens_status status = open_readers(data, model, table, 0, arena, error);
    if (status || (!model->most_lags && !model->spec.n_covariates))
        return status;
    data->starts = LT_ZEROED(arena, size_t, data->n_sequences + 1);
    if (!data->starts)
        return lt_fail_memory(error);
    for (size_t i = 0; i < data->n_sequences; i++)
        data->starts[i + 1] =
            data->starts[i] + (table->lengths ? table->lengths[i] : table->n_rows);
    return check_covariates(data, model, error);
}

latens_status lt_hmm_open_known(lt_hmm_data *data, const latens_hmm *model,
                                const latens_column *known, lt_arena *arena, latens_error *error)
{
    lt_names *names = LT_NEW(arena, lt_names, 1);
    lt_reader *reader = LT_NEW(arena, lt_reader, 1);
    if (arena->failed)
        return lt_fail_memory(error);
    data->known = reader;
    latens_status status =
        lt_names_index(names, model->spec.states, model->n_states, "state", arena, error);
    return status ? status : lt_reader_open(reader, known, names, data->table->codes, arena, error);
}

latens_status lt_hmm_inputs_open(lt_hmm_data *data, const latens_hmm *model,
                                 const latens_table *table, size_t n_rows, lt_arena *arena,
                                 latens_error *error)
{
    *data = (lt_hmm_data){0};
    if (!model->n_inputs)
        return table && table->n_columns
                   ? lt_fail(error, LATENS_INPUT,
                             "the model has no covariates or trials, so it takes no inputs")
                   : LATENS_OK;
    if (!table)
        return lt_fail(error, LATENS_INPUT,
                       "the model needs inputs: column %s for each of the %zu rows",
                       lt_hmm_column_label(model, model->n_columns).chars, n_rows);
    if (table->n_rows != n_rows)
        return lt_fail(error, LATENS_INPUT, "the inputs have %zu rows, but %zu are needed",
                       table->n_rows, n_rows);
    latens_status status = open_readers(data, model, table, model->n_columns, arena, error);
    for (size_t i = 0; i < model->n_inputs && !status; i++)
        status = check_complete(&data->readers[model->n_columns + i], 0, n_rows, false,
                                "an input must be a finite number", error);
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts && !status;
         part++) {
        if (model->spec.emissions[part->emission].trials)
            status =
                check_complete(&data->readers[model->n_columns + *part->inputs], 0, n_rows, true,
                               "trials must be a whole number that is not negative", error);
    }
    return status;
}

void lt_hmm_read_checked(const lt_hmm_data *data, size_t column, size_t first, size_t count,
                         double *values)
{
    if (lt_read_numbers(&data->readers[column], first, count, values, NULL))
        memset(values, 0, count * sizeof *values);
}

/* A tile's scratch: room for lt_dist_share, the rows before the tile and in it for lags, each slot
 * that is not a lag, the slots' addresses, and work. */
static size_t addresses_offset(const lt_hmm_part *part)
{
    return (LT_DIST_MOST_SHARED + (part->lags ? 2U : 0U) + part->n_columns + part->n_given -
            part->lags) *
           LT_TILE;
}

static size_t work_offset(const lt_hmm_part *part)
{
    return addresses_offset(part) + lt_round_up(part->n_columns + part->n_given, LT_MOST_LANES);
}

size_t lt_hmm_read_size(const latens_hmm *model)
{
    size_t size = 0;
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++)
        size = lt_max(size, work_offset(part) + lt_dist_work_size(part->dist, part->dim));
    return lt_round_up(size, LT_MOST_LANES);
}

latens_status lt_hmm_read_symbols(const lt_reader *reader, size_t first, size_t count,
                                  double *values, latens_error *error)
{
    const int32_t missing = (int32_t)reader->names->count;
    for (size_t done = 0; done < count; done += LT_TILE) {
        const size_t size = lt_min(LT_TILE, count - done);
        int32_t positions[LT_TILE];
        latens_status status = lt_read_positions(reader, first + done, size, positions, error);
        if (status)
            return status;
#pragma omp simd
        for (size_t t = 0; t < size; t++)
            values[done + t] = positions[t] == missing ? NAN : (double)positions[t];
    }
    return LATENS_OK;
}

static latens_status refuse_value(const lt_reader *reader, size_t row, double value,
                                  const char *noun, const char *rule, latens_error *error)
{
    return lt_fail_at_row(error, LATENS_INPUT, row, "%s is %s, but %s %s",
                          lt_title_of(reader->column).chars, lt_format_number(value).chars, noun,
                          rule);
}

static latens_status read_numbers(const lt_reader *reader, size_t first, size_t count, bool whole,
                                  const char *noun, double *values, latens_error *error)
{
    latens_status status = lt_read_numbers(reader, first, count, values, error);
    const size_t t = status ? count : lt_first_unfit(values, count, whole);
    if (t == count)
        return status;
    return refuse_value(reader, first + t, values[t], noun,
                        isinf(values[t]) ? "must be finite"
                        : values[t] < 0  ? "cannot be negative"
                                         : "must be a whole number",
                        error);
}

/* Takes out the rows that have too few before them in their sequence. */
static void skip_first_rows(const lt_hmm_data *data, size_t lags, const lt_tile_request *tile,
                            double *values)
{
    size_t i = 0;
    for (size_t length = data->n_sequences; length > 1; length -= length / 2)
        i += data->starts[i + length / 2] <= tile->first ? length / 2 : 0;
    for (const size_t end = tile->first + tile->count; data->starts[i] < end; i++) {
        const size_t stop = lt_min(data->starts[i] + lags, end);
        for (size_t row = lt_max(data->starts[i], tile->first); row < stop; row++)
            values[row - tile->first] = NAN;
    }
}

static latens_status read_given(const latens_hmm *model, const lt_hmm_data *data,
                                const lt_hmm_part *part, const lt_tile_request *tile, double *own,
                                const double **given, latens_error *error)
{
    double *next = own + LT_TILE;
    latens_status status = LATENS_OK;
    if (part->lags) {
        const size_t n_before = lt_min(part->lags, tile->first);
        double *here = next + LT_HMM_MOST_LAGS;
        memset(here - part->lags, 0, part->lags * sizeof *here);
        memcpy(here, own, tile->count * sizeof *here);
        status = read_numbers(&data->readers[part->first_column], tile->first - n_before, n_before,
                              false, part->family->value_noun, here - n_before, error);
        for (size_t lag = 1; lag <= part->lags; lag++)
            given[lag - 1] = here - lag;
        skip_first_rows(data, part->lags, tile, own);
        next += (size_t)2 * LT_TILE;
    }
    const bool trials = model->spec.emissions[part->emission].trials;
    for (size_t i = part->lags; i < part->n_given && !status; i++, next += LT_TILE) {
        status = read_numbers(&data->readers[model->n_columns + part->inputs[i - part->lags]],
                              tile->first, tile->count, trials,
                              trials ? "a number of trials" : "a covariate", next, error);
        given[i] = next;
    }
    for (size_t i = 0; i < part->n_given && !status; i++) {
#pragma omp simd
        for (size_t t = 0; t < tile->count; t++)
            own[t] += 0 * given[i][t];
    }
    return status;
}

latens_status lt_hmm_read_part(const latens_hmm *model, const lt_hmm_data *data,
                               const lt_hmm_part *part, const lt_tile_request *tile,
                               lt_dist_rows *rows, latens_error *error)
{
    const lt_hmm_family *family = part->family;
    const lt_reader *readers = data->readers + part->first_column;
    double *values = tile->scratch + (size_t)LT_DIST_MOST_SHARED * LT_TILE;
    const double **columns = (void *)(tile->scratch + addresses_offset(part));
    *rows = (lt_dist_rows){tile->count, columns, NULL, tile->scratch + work_offset(part)};
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < part->n_columns && !status; i++) {
        columns[i] = values + i * LT_TILE;
        status = family->symbols
                     ? lt_hmm_read_symbols(&readers[i], tile->first, tile->count, values, error)
                     : read_numbers(&readers[i], tile->first, tile->count,
                                    part->dist->value.domain == LT_DIST_WHOLE, family->value_noun,
                                    values + i * LT_TILE, error);
    }
    if (!status && part->n_given)
        status = read_given(model, data, part, tile, values, columns + 1, error);
    if (status || !family->rule)
        return status;
    const size_t t =
        lt_hmm_first_invalid(family, model->spec.emissions[part->emission].n_trials, rows);
    return t == tile->count ? LATENS_OK
                            : refuse_value(readers, tile->first + t, values[t], family->value_noun,
                                           family->rule(values[t]), error);
}

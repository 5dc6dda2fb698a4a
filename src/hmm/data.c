#include "hmm/data.h"

#include "base/error.h"
#include "base/number.h"
#include "data/table.h"

#include <math.h>

latens_status lt_hmm_data_open(lt_hmm_data *data, const latens_hmm *model,
                               const latens_table *table, lt_arena *arena, latens_error *error)
{
    *data = (lt_hmm_data){table, LT_NEW(arena, lt_reader, model->n_columns)};
    size_t *positions = LT_NEW(arena, size_t, model->n_columns);
    latens_status status = arena->failed ? lt_fail_memory(error) : lt_table_check(table, error);
    if (!status)
        status = lt_table_match(table, model->columns, model->n_columns, positions, error);
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++) {
        const lt_names *symbols = part->family->symbols ? &part->symbols : NULL;
        for (size_t i = part->first_column; i < part->first_column + part->n_columns && !status;
             i++)
            status = lt_reader_open(&data->readers[i], &table->columns[positions[i]], symbols,
                                    table->codes, arena, error);
    }
    return status;
}

/* A tile's scratch: the values that all states share, each column, their addresses, and work. */
static size_t work_offset(const lt_hmm_part *part)
{
    return (1 + part->n_columns) * LT_TILE + lt_round_up(part->n_columns, LT_MOST_LANES);
}

size_t lt_hmm_scratch_size(const latens_hmm *model)
{
    size_t size = 0;
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++)
        size = lt_max(size, work_offset(part) + lt_dist_work_size(part->dist, part->dim));
    return size;
}

static latens_status read_symbols(const lt_reader *reader, const lt_tile_request *tile,
                                  double *values, latens_error *error)
{
    int32_t positions[LT_TILE];
    const int32_t missing = (int32_t)reader->names->count;
    latens_status status = lt_read_positions(reader, tile->first, tile->count, positions, error);
    for (size_t t = 0; t < tile->count && !status; t++)
        values[t] = positions[t] == missing ? NAN : (double)positions[t];
    return status;
}

static latens_status read_numbers(const lt_reader *reader, const lt_hmm_part *part,
                                  const lt_tile_request *tile, double *values, latens_error *error)
{
    latens_status status = lt_read_numbers(reader, tile->first, tile->count, values, error);
    if (status)
        return status;
    size_t t = lt_first_unfit(values, tile->count, part->dist->value.domain == LT_DIST_WHOLE);
    if (t == tile->count)
        return LATENS_OK;
    const char *rule = isinf(values[t]) ? "must be finite"
                       : values[t] < 0  ? "cannot be negative"
                                        : "must be a whole number";
    return lt_fail_at_row(error, LATENS_INPUT, tile->first + t, "%s is %s, but %s %s",
                          lt_title_of(reader->column).chars, lt_format_number(values[t]).chars,
                          part->family->value_noun, rule);
}

latens_status lt_hmm_read_part(const lt_hmm_data *data, const lt_hmm_part *part,
                               const lt_tile_request *tile, lt_dist_rows *rows, latens_error *error)
{
    double *values = tile->scratch + LT_TILE;
    void *addresses = values + part->n_columns * LT_TILE;
    const double **columns = addresses;
    *rows = (lt_dist_rows){tile->count, columns, NULL, tile->scratch + work_offset(part)};
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < part->n_columns && !status; i++, values += LT_TILE) {
        const lt_reader *reader = &data->readers[part->first_column + i];
        columns[i] = values;
        status = part->family->symbols ? read_symbols(reader, tile, values, error)
                                       : read_numbers(reader, part, tile, values, error);
    }
    return status;
}

static latens_status read_codes(const lt_tile_request *tile, int32_t *codes, latens_error *error)
{
    const lt_hmm_run *run = tile->context;
    return lt_read_positions(run->data->readers, tile->first, tile->count, codes, error);
}

static latens_status fill(const lt_tile_request *tile, double *by_state, latens_error *error)
{
    const lt_hmm_run *run = tile->context;
    const latens_hmm *model = run->model;
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++) {
        lt_dist_rows rows;
        latens_status status = lt_hmm_read_part(run->data, part, tile, &rows, error);
        if (status)
            return status;
        rows.shared = lt_dist_share(part->dist, &rows, tile->scratch);
        for (size_t k = 0; k < model->n_states; k++)
            lt_dist_score(&part->by_state[k], &rows, part > model->parts, by_state + k * LT_TILE);
    }
    return LATENS_OK;
}

static latens_status collect(const lt_tile_request *tile, const double *by_state,
                             double *statistics, latens_error *error)
{
    const lt_hmm_run *run = tile->context;
    const latens_hmm *model = run->model;
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++) {
        lt_dist_rows rows;
        latens_status status = lt_hmm_read_part(run->data, part, tile, &rows, error);
        if (status)
            return status;
        for (size_t k = 0; k < model->n_states; k++) {
            lt_dist_accumulate(&part->by_state[k], &rows, by_state + k * LT_TILE, NULL,
                               statistics + part->statistics_offset + k * part->n_statistics);
        }
    }
    return LATENS_OK;
}

void lt_hmm_run_init(lt_hmm_run *run, const latens_hmm *model, const lt_hmm_data *data)
{
    run->model = model;
    run->data = data;
    run->source = (lt_row_source){.context = run,
                                  .scratch_size = lt_hmm_scratch_size(model),
                                  .table = model->table.n_codes ? &model->table : NULL,
                                  .read_codes = read_codes,
                                  .fill = fill,
                                  .collect = collect,
                                  .n_statistics = model->n_statistics};
    run->job = (lt_chain_job){.markov = &model->markov,
                              .source = &run->source,
                              .n_rows = data->table->n_rows,
                              .lengths = data->table->lengths,
                              .n_sequences = data->table->n_sequences};
}

latens_status lt_hmm_call_open(lt_hmm_call *call, const latens_hmm *model,
                               const latens_table *table, latens_error *error)
{
    call->arena = lt_arena_over(call->memory, sizeof call->memory);
    latens_status status = lt_hmm_data_open(&call->data, model, table, &call->arena, error);
    lt_hmm_run_init(&call->run, model, &call->data);
    return status;
}

latens_status lt_hmm_call_close(lt_hmm_call *call, latens_status status)
{
    lt_arena_free(&call->arena);
    return status;
}

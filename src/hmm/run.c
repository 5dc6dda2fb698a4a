#include "hmm/run.h"

#include "hmm/steps.h"

#include <math.h>
#include <string.h>

static lt_tile_request in_data(const lt_tile_request *tile, size_t further)
{
    const lt_hmm_run *run = tile->context;
    return (lt_tile_request){run, tile->first + run->offset + further, tile->count, tile->scratch};
}

static latens_status read_codes(const lt_tile_request *tile, int32_t *codes, latens_error *error)
{
    const lt_hmm_run *run = tile->context;
    return lt_read_positions(run->data->readers, tile->first + run->offset, tile->count, codes,
                             error);
}

/* Adds the parts that are centred, or those that are not, to rows that `started` says are set. */
static latens_status score_parts(const lt_tile_request *tile, bool centred, bool *started,
                                 double *by_state, latens_error *error)
{
    const lt_hmm_run *run = tile->context;
    const latens_hmm *model = run->model;
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++) {
        if (part->centred != centred)
            continue;
        lt_dist_rows rows;
        latens_status status = lt_hmm_read_part(model, run->data, part, tile, &rows, error);
        if (status)
            return status;
        rows.shared = lt_dist_share(part->by_state, &rows, tile->scratch);
        for (size_t i = 0; i < part->n_fixed; i++)
            lt_dist_score(&part->by_state[i], &rows, *started, by_state + i * LT_TILE);
        *started = true;
    }
    return LATENS_OK;
}

static latens_status rule_out_others(const lt_tile_request *tile, double *by_state,
                                     latens_error *error)
{
    const lt_hmm_run *run = tile->context;
    const int32_t unknown = (int32_t)run->model->n_states;
    int32_t known[LT_TILE];
    latens_status status =
        lt_read_positions(run->data->known, tile->first, tile->count, known, error);
    for (size_t i = 0; i < run->model->markov.n_states && !status; i++, by_state += LT_TILE) {
        const int32_t state = (int32_t)lt_hmm_owner(run->model, i);
#pragma omp simd
        for (size_t t = 0; t < tile->count; t++)
            by_state[t] = ((known[t] == state) | (known[t] == unknown)) ? by_state[t] : -INFINITY;
    }
    return status;
}

static bool fills_groups(const latens_hmm *model, const lt_hmm_data *data)
{
    bool by_owner = model->markov.group_of && !data->known;
    for (size_t i = 0; i < model->n_parts; i++)
        by_owner &= !model->parts[i].centred;
    return by_owner;
}

static latens_status fill(const lt_tile_request *request, double *by_state, latens_error *error)
{
    const lt_tile_request tile = in_data(request, 0);
    const lt_hmm_run *run = tile.context;
    const latens_hmm *model = run->model;
    bool started = false;
    latens_status status = score_parts(&tile, false, &started, by_state, error);
    if (run->source.n_groups)
        return status;
    /* Each state of the chain takes its owner's row, which is never a later one. */
    for (size_t i = model->markov.n_states; started && model->markov.group_of && --i;)
        memcpy(by_state + i * LT_TILE, by_state + lt_hmm_owner(model, i) * LT_TILE,
               LT_TILE * sizeof *by_state);
    if (!status && model->memory)
        status = score_parts(&tile, true, &started, by_state, error);
    return !status && run->data->known ? rule_out_others(&tile, by_state, error) : status;
}

static const double *weights_of_owners(const lt_tile_request *tile, const double *by_state)
{
    const lt_hmm_run *run = tile->context;
    const latens_hmm *model = run->model;
    if (!model->markov.group_of)
        return by_state;
    double *sums = tile->scratch + run->source.scratch_size - model->n_states * LT_TILE;
    memset(sums, 0, model->n_states * LT_TILE * sizeof *sums);
    for (size_t i = 0; i < model->markov.n_states; i++) {
        double *sum = sums + lt_hmm_owner(model, i) * LT_TILE;
#pragma omp simd
        for (size_t t = 0; t < tile->count; t++)
            sum[t] += by_state[i * LT_TILE + t];
    }
    return sums;
}

static latens_status collect(const lt_tile_request *request, const double *by_state,
                             double *statistics, latens_error *error)
{
    const lt_tile_request tile = in_data(request, 0);
    const lt_hmm_run *run = tile.context;
    const latens_hmm *model = run->model;
    const double *by_owner = weights_of_owners(&tile, by_state);
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++) {
        lt_dist_rows rows;
        latens_status status = lt_hmm_read_part(model, run->data, part, &tile, &rows, error);
        if (status)
            return status;
        rows.shared = lt_dist_share_for_statistics(part->by_state, &rows, tile.scratch);
        for (size_t i = 0; i < part->n_fixed; i++)
            lt_dist_accumulate(&part->by_state[i], &rows,
                               (part->centred ? by_state : by_owner) + i * LT_TILE,
                               lt_hmm_centre(run->data, part),
                               statistics + part->statistics_offset + i * part->n_statistics);
    }
    return LATENS_OK;
}

static void fill_steps(const lt_tile_request *request, double *by_entry)
{
    const lt_tile_request entered = in_data(request, 1);
    const lt_hmm_run *run = entered.context;
    LT_KERNELS(lt_step_kernels)->fill(run->model, run->data, &entered, by_entry);
}

static void set_tiny_steps(const lt_tile_request *request, double *by_entry)
{
    const lt_tile_request entered = in_data(request, 1);
    const lt_hmm_run *run = entered.context;
    LT_KERNELS(lt_step_kernels)->set_tiny(run->model, run->data, &entered, by_entry);
}

static void collect_steps(const lt_tile_request *request, const double *by_entry,
                          double *statistics)
{
    const lt_tile_request entered = in_data(request, 1);
    const lt_hmm_run *run = entered.context;
    LT_KERNELS(lt_step_kernels)->collect(run->model, run->data, &entered, by_entry, statistics);
}

void lt_hmm_run_init(lt_hmm_run *run, const latens_hmm *model, const lt_hmm_data *data)
{
    const size_t sums_size = model->markov.group_of ? model->n_states * LT_TILE : 0;
    run->model = model;
    run->data = data;
    run->offset = 0;
    run->source = (lt_row_source){
        .context = run,
        .scratch_size = lt_max(lt_hmm_read_size(model) + sums_size, lt_hmm_steps_size(model)),
        .table = model->table.n_codes && !data->known ? &model->table : NULL,
        .read_codes = read_codes,
        .fill = fill,
        .n_groups = fills_groups(model, data) ? model->n_states : 0,
        .collect = collect,
        .n_statistics = model->n_statistics,
        .fill_steps = fill_steps,
        .set_tiny_steps = set_tiny_steps,
        .collect_steps = collect_steps};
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

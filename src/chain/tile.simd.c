/* Moving a tile's rows in and out of a bundle. */
#include "chain/tile.h"

#include "chain/emissions.h"

const struct lt_bundle_kernels LT_KERNEL(lt_bundle_kernels) = {
    LT_KERNEL(lt_bundle_forward), LT_KERNEL(lt_bundle_smooth), LT_KERNEL(lt_bundle_trace)};

lt_tile LT_KERNEL(lt_tile_at)(lt_bundle *bundle, size_t index)
{
    const lt_chain_job *job = bundle->job;
    const lt_code_table *table = job->source->table;
    const size_t stride = bundle->markov->stride;
    /* Only smoothing reads the emissions again on its way back. */
    const size_t kept = bundle->pass.backward ? index : 0;
    const size_t kept_emissions = job->verb == LT_CHAIN_SMOOTH ? kept : 0;
    lt_tile tile = {
        .bundle = bundle,
        .n_states = bundle->markov->n_states,
        .stride = stride,
        .row_step = bundle->row_step,
        .offset = index * LT_TILE,
        .rows = bundle->rows + kept * LT_TILE_HEIGHT * bundle->row_step,
        .own_emissions =
            bundle->emissions + kept_emissions * bundle->n_slots * LT_TILE_HEIGHT * stride,
        .codes = bundle->codes + (table ? kept_emissions : 0) * bundle->n_slots * LT_CODE_PITCH,
        .in_logs = bundle->in_logs + kept,
    };
    tile.emissions = tile.own_emissions;
    if (table)
        tile.emissions = job->verb == LT_CHAIN_DECODE ? table->logs : table->scaled;
    for (size_t slot = 0; slot < bundle->n_stretches; slot++) {
        size_t n_rows = bundle->stretches[slot]->n_rows;
        if (n_rows > tile.offset)
            tile.n_rows[tile.n_active++] = lt_min(n_rows - tile.offset, LT_TILE);
    }
    return tile;
}

/* Transitions that vary run one stretch to a bundle. */
lt_matrices LT_KERNEL(lt_tile_matrices)(const lt_tile *tile, int form)
{
    const lt_bundle *bundle = tile->bundle;
    const lt_markov *markov = bundle->markov;
    if (!markov->varying)
        return (lt_matrices){markov->forms[form], 0};
    const size_t n = tile->n_states, step = (n + 1) * markov->pitch;
    /* Nothing leaves the last row of a sequence, so any valid matrix will do there. */
    bool ends = is_last_tile_of(tile, 0) && !bundle->stretches[0]->exit;
    for (size_t t = 0; t < tile->n_rows[0]; t++) {
        double *packed = bundle->matrices[form] + t * step;
        if (ends && t + 1 == tile->n_rows[0]) {
            for (size_t i = 0; i < step; i++)
                packed[i] = form & LT_IN_LOGS ? 0 : 1 / (double)n;
        } else {
            lt_markov_pack(markov, markov->varying + (first_row_of(tile, 0) + t) * n * n, form,
                           packed);
        }
    }
    return (lt_matrices){bundle->matrices[form], step};
}

static void rows_from_states(const lt_tile *tile, size_t slot, double padding)
{
    const double *by_state = tile->bundle->by_state;
    for (size_t k = 0; k < tile->n_states; k += VEC_LANES) {
        for (size_t t = 0; t < tile->n_rows[slot]; t += VEC_LANES) {
            vec block[VEC_LANES];
            LT_UNROLL
            for (size_t i = 0; i < VEC_LANES; i++) {
                block[i] = k + i < tile->n_states ? vec_load(by_state + (k + i) * LT_TILE + t)
                                                  : vec_splat(padding);
            }
            vec_transpose(block);
            LT_UNROLL
            for (size_t i = 0; i < VEC_LANES; i++)
                vec_store(own_emissions_at(tile, slot, t + i) + k, block[i]);
        }
    }
}

void LT_KERNEL(lt_tile_by_state)(const lt_tile *tile, const double *rows, size_t n_rows)
{
    for (size_t k = 0; k < tile->n_states; k += VEC_LANES) {
        for (size_t t = 0; t < n_rows; t += VEC_LANES) {
            vec block[VEC_LANES];
            LT_UNROLL
            for (size_t i = 0; i < VEC_LANES; i++)
                block[i] =
                    t + i < n_rows ? vec_load(rows + (t + i) * tile->row_step + k) : vec_zero();
            vec_transpose(block);
            LT_UNROLL
            for (size_t i = 0; i < VEC_LANES; i++)
                vec_store(tile->bundle->by_state + (k + i) * LT_TILE + t, block[i]);
        }
    }
}

static latens_status load_codes(const lt_tile *tile, size_t slot, double *least,
                                latens_error *error)
{
    const lt_row_source *source = tile->bundle->job->source;
    const lt_code_table *table = source->table;
    const lt_tile_request request = request_for(tile, slot);
    int32_t *codes = tile->codes + slot * LT_CODE_PITCH;
    latens_status status = source->read_codes(&request, codes, error);
    if (status)
        return status;
    codes[request.count] = (int32_t)table->n_codes - 1;
    double *shifts = tile->bundle->shifts + slot * LT_TILE;
    for (size_t t = 0; t < LT_TILE; t += VEC_LANES)
        vec_store(shifts + t, vec_zero());
    for (size_t t = 0; table->shifted && t < request.count; t++)
        shifts[t] = table->shifts[codes[t]];
    *least = table->smallest;
    return LATENS_OK;
}

latens_status LT_KERNEL(lt_tile_load)(const lt_tile *tile, size_t slot, bool in_logs, double *least,
                                      latens_error *error)
{
    const lt_bundle *bundle = tile->bundle;
    const lt_row_source *source = bundle->job->source;
    if (source->table)
        return load_codes(tile, slot, least, error);
    const lt_tile_request request = request_for(tile, slot);
    latens_status status = source->fill(&request, bundle->by_state, error);
    if (status)
        return status;
    double least_log = LT_KERNELS(lt_emission_kernels)
                           ->shift(bundle->by_state, tile->n_states, request.count, in_logs,
                                   bundle->shifts + slot * LT_TILE);
    *least = least_log > -700 ? exp(least_log) : 0;
    const double zero = in_logs ? -INFINITY : 0, one = in_logs ? 0 : 1;
    rows_from_states(tile, slot, zero);
    row_fill(own_emissions_at(tile, slot, request.count), one, tile->n_states, zero);
    return LATENS_OK;
}

void LT_KERNEL(lt_tile_copy_out)(const lt_tile *tile, const double *rows, size_t n_rows,
                                 double *target)
{
    const size_t n = tile->n_states, stride = tile->stride, row_step = tile->row_step;
    /* A row's padding may spill into the next, which then overwrites it. */
    size_t t = 0;
    for (; t * n + stride <= n_rows * n; t++)
        row_copy(target + t * n, rows + t * row_step, stride);
    for (; t < n_rows; t++) {
        for (size_t j = 0; j < n; j += VEC_LANES)
            vec_store_first(target + t * n + j, n - j, vec_load(rows + t * row_step + j));
    }
}

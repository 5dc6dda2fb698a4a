/* The backward pass of a bundle: smoothed rows and expected counts. `carried` holds the smoothed
 * probabilities of the row after the tile. */
#include "base/monitor.h"
#include "chain/tile.h"
#include "simd/streaming.h"

/* r = smoothed / p for the row after the tile. Past the end of a sequence, smoothed is p itself. */
static void start_ratios(const lt_tile *tile, size_t slot)
{
    const lt_bundle *bundle = tile->bundle;
    const size_t stride = tile->stride, n_rows = tile->n_rows[slot];
    const double *predicted = row_at(tile, tile->rows, slot, n_rows);
    double *ratios = row_at(tile, bundle->ratios, slot, n_rows);
    if (ends_sequence(tile, slot)) {
        row_fill(ratios, 1 / row_sum(predicted, stride), tile->n_states, 0);
        return;
    }
    for (size_t j = 0; j < stride; j += VEC_LANES) {
        vec p = vec_load(predicted + j), smoothed = vec_load(bundle->carried + slot * stride + j);
        vec_store(ratios + j, vec_select(vec_lt(vec_zero(), p), smoothed / p, vec_zero()));
    }
}

LT_INLINE void count_rows(const lt_tile *tile, size_t stride)
{
    const double *probs = tile->bundle->probs;
    const int32_t *codes = tile->codes;
    const size_t row_step = tile->row_step, apart = lt_slot_counts_step(tile->bundle->job);
    const size_t n_together = tile->n_active == LT_BUNDLE ? tile->n_rows[LT_BUNDLE - 1] : 0;
    double *counts = tile->bundle->counts.statistics;
    for (size_t t = 0; t < n_together; t++) {
        LT_UNROLL
        for (size_t slot = 0; slot < LT_BUNDLE; slot++)
            row_add(counts + slot * apart + (size_t)codes[slot * LT_CODE_PITCH + t] * stride,
                    probs + t * row_step + slot * stride, stride);
    }
    for (size_t slot = 0; slot < tile->n_active; slot++) {
        for (size_t t = n_together, end = tile->n_rows[slot]; t < end; t++)
            row_add(counts + (size_t)codes[slot * LT_CODE_PITCH + t] * stride,
                    probs + t * row_step + slot * stride, stride);
    }
}

static void count_codes(const lt_tile *tile)
{
    if (tile->stride == VEC_LANES)
        count_rows(tile, VEC_LANES);
    else
        count_rows(tile, tile->stride);
}

static latens_status add_statistics(const lt_tile *tile, size_t slot, latens_error *error)
{
    const lt_bundle *bundle = tile->bundle;
    const lt_row_source *source = bundle->job->source;
    const double *probs = row_at(tile, bundle->probs, slot, 0);
    const size_t n_rows = tile->n_rows[slot];
    double *statistics = bundle->counts.statistics;
    if (source->table)
        return LATENS_OK;
    const lt_tile_request request = request_for(tile, slot);
    LT_KERNEL(lt_tile_by_state)(tile, probs, n_rows, bundle->by_state);
    return source->collect(&request, bundle->by_state, statistics, error);
}

static latens_status finish_slot(const lt_tile *tile, size_t slot, latens_error *error)
{
    const lt_bundle *bundle = tile->bundle;
    const lt_chain_job *job = bundle->job;
    const lt_stretch *stretch = bundle->stretches[slot];
    const size_t stride = tile->stride;
    if (*tile->in_logs >> slot & 1)
        LT_KERNEL(lt_backward_in_logs)(tile, slot);

    const double *probs = row_at(tile, bundle->probs, slot, 0), total = row_sum(probs, stride);
    double *carried = bundle->carried + slot * stride;
    row_affine(carried, probs, total > 0 ? 1 / total : 0, 0, stride);
    if (!tile->offset && stretch->to_previous)
        memcpy(stretch->to_previous, carried, tile->n_states * sizeof *carried);
    if (!tile->offset && !stretch->entry && bundle->pass.counts)
        row_add(bundle->counts.initial, carried, stride);
    if (bundle->pass.outputs && job->probs)
        LT_KERNEL(lt_tile_copy_out)
    (tile, slot, bundle->probs, job->probs);
    return bundle->pass.counts && job->statistics ? add_statistics(tile, slot, error) : LATENS_OK;
}

latens_status LT_KERNEL(lt_bundle_smooth)(lt_bundle *bundle, latens_error *error)
{
    const lt_markov *markov = bundle->markov;
    for (size_t slot = 0; slot < bundle->n_stretches; slot++) {
        const double *message = bundle->stretches[slot]->from_next;
        if (message)
            row_pad(bundle->carried + slot * markov->stride, message, markov->n_states, 0);
    }
    latens_status status = LATENS_OK;
    for (size_t index = count_tiles(bundle); index-- && !status;) {
        lt_tile tile;
        LT_KERNEL(lt_tile_at)(bundle, index, &tile);
        /* Slots in logs sweep along with the rest, and are then overwritten. */
        if (*tile.in_logs != (1U << tile.n_active) - 1) {
            for (size_t slot = 0; slot < tile.n_active; slot++)
                start_ratios(&tile, slot);
            LT_KERNEL(lt_sweep)(&tile, LT_SWEEP_BACKWARD, NULL);
        }
        for (size_t slot = 0; slot < tile.n_active && !status; slot++)
            status = finish_slot(&tile, slot, error);
        if (!status && bundle->pass.counts)
            LT_KERNEL(lt_add_pairs)(&tile);
        if (bundle->pass.counts && bundle->job->statistics && bundle->job->source->table)
            count_codes(&tile);
        meter_tile(&tile);
        if (!status)
            status = lt_check_cancel(error);
    }
    if (bundle->pass.outputs)
        finish_streaming();
    return status;
}

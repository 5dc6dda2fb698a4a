/* The forward pass of a bundle: which tiles need logs, the log-likelihood, and filtered rows. */
#include "base/monitor.h"
#include "chain/emissions.h"
#include "chain/tile.h"
#include "simd/streaming.h"

/* p leaves logs again once its entries are above exp of this. */
static const double comfortable = -400;
/* A best score that falls this far within a tile has lost the digits that choose the path. */
static const double blurred = -1e6;

static bool is_decoding(const lt_bundle *bundle)
{
    return bundle->job->verb == LT_CHAIN_DECODE;
}

/* The least value above `floor` in some rows, or +inf. */
static double least_above(double floor, const lt_tile *tile, const double *rows, size_t n_rows)
{
    vec least = vec_splat(INFINITY);
    for (size_t j = 0; j < tile->stride; j += VEC_LANES) {
        for (size_t t = 0; t < n_rows; t++) {
            vec value = vec_load(rows + t * tile->row_step + j);
            least = vec_min(
                least, vec_select(vec_lt(vec_splat(floor), value), value, vec_splat(INFINITY)));
        }
    }
    return vec_min_across(least)[0];
}

/* Takes note that a slot's carried p is in logs, and takes it out of them if that is safe. */
static void carry_logs(const lt_tile *tile, size_t slot)
{
    lt_bundle *bundle = tile->bundle;
    double *carried = bundle->carried + slot * tile->stride;
    bundle->carried_in_logs |= 1U << slot;
    if (!is_decoding(bundle) && least_above(-INFINITY, tile, carried, 1) > comfortable) {
        row_exp(carried, carried, tile->stride);
        bundle->carried_in_logs &= ~(1U << slot);
    }
}

static void enter(const lt_tile *tile, size_t slot)
{
    lt_bundle *bundle = tile->bundle;
    lt_stretch *stretch = bundle->stretches[slot];
    double *carried = bundle->carried + slot * tile->stride;
    const double *entry = stretch->entry ? stretch->entry : bundle->job->entry;
    stretch->loglik = 0;
    stretch->impossible_row = LATENS_NO_ROW;
    if (entry || is_decoding(bundle)) {
        row_pad(carried, entry ? entry : bundle->markov->log_initial, tile->n_states, -INFINITY);
        carry_logs(tile, slot);
    } else {
        row_copy(carried, bundle->markov->initial, tile->stride);
        bundle->carried_in_logs &= ~(1U << slot);
    }
}

static void leave(const lt_tile *tile, size_t slot)
{
    const lt_bundle *bundle = tile->bundle;
    double *carried = bundle->carried + slot * tile->stride;
    if (!(bundle->carried_in_logs >> slot & 1))
        row_log(carried, carried, tile->stride);
    memcpy(bundle->stretches[slot]->exit, carried, tile->n_states * sizeof *carried);
}

/* a[0] = p e[0]. A slot that is bound for logs sweeps along, to no effect. */
static void start_rows(const lt_tile *tile, size_t slot)
{
    const lt_bundle *bundle = tile->bundle;
    const double *carried = bundle->carried + slot * tile->stride;
    const double *emit = tile->emissions + (size_t)tile->codes[slot * LT_CODE_PITCH] * tile->stride;
    double *row = row_at(tile, tile->rows, slot, 0);
    const bool best = is_decoding(bundle);
    for (size_t j = 0; j < tile->stride; j += VEC_LANES) {
        vec p = vec_load(carried + j), likelihood = vec_load(emit + j);
        vec_store(row + j, best ? p + likelihood : p * likelihood);
    }
    if (keeps_predictions(bundle))
        row_copy(row_at(tile, bundle->probs, slot, 0), carried, tile->stride);
}

/* Whether every product in the tile was too large to underflow, so that its zeros are true ones. */
static bool nothing_underflowed(const lt_tile *tile, size_t slot)
{
    const lt_bundle *bundle = tile->bundle;
    const double least_emission = exp(LT_KERNEL(lt_tile_least_log)(tile, slot));
    if (least_emission < LT_SAFE_LEVEL)
        return false;
    double least_p = least_above(0, tile, bundle->carried + slot * tile->stride, 1);
    double least_a = least_above(0, tile, row_at(tile, tile->rows, slot, 0), tile->n_rows[slot]);
    return fmin(least_p, least_a * bundle->markov->smallest) * least_emission >= LT_SAFE_LEVEL;
}

/* `least` is the slot's lowest p. */
static bool sweep_stands(const lt_tile *tile, size_t slot, double least)
{
    if (is_decoding(tile->bundle))
        return row_max(row_at(tile, tile->rows, slot, tile->n_rows[slot] - 1), tile->stride) >
               blurred;
    if (tile->bundle->carried_in_logs >> slot & 1)
        return false;
    return least >= LT_SAFE_LEVEL || nothing_underflowed(tile, slot);
}

static void mark_impossible(const lt_tile *tile, size_t slot, double zero)
{
    lt_stretch *stretch = tile->bundle->stretches[slot];
    size_t t = 0;
    while (t + 1 < tile->n_rows[slot] &&
           row_max(row_at(tile, tile->rows, slot, t), tile->stride) > zero)
        t++;
    stretch->impossible_row = lt_min(stretch->impossible_row, first_row_of(tile, slot) + t);
}

/* Divides the p that leaves the tile by the total of the last a, and returns that total, whose log
 * has yet to join the log-likelihood. */
static double rescale(const lt_tile *tile, size_t slot, bool stands)
{
    const lt_bundle *bundle = tile->bundle;
    const bool in_logs = !stands || is_decoding(bundle);
    const size_t stride = tile->stride, n_rows = tile->n_rows[slot];
    const double *last = row_at(tile, tile->rows, slot, n_rows - 1), *next = last + tile->row_step;
    double *carried = bundle->carried + slot * stride, total = 1, log_total = 0;
    if (in_logs) {
        if (!is_decoding(bundle))
            row_exp(carried, last, stride);
        log_total = is_decoding(bundle) ? row_max(last, stride) : log(row_sum(carried, stride));
        row_affine(carried, next, 1, log_total > -INFINITY ? -log_total : 0, stride);
        carry_logs(tile, slot);
    } else {
        total = row_sum(last, stride);
        row_affine(carried, next, total > 0 ? 1 / total : 0, 0, stride);
    }
    if (log_total == -INFINITY || total == 0)
        mark_impossible(tile, slot, in_logs ? -INFINITY : 0);
    if (!stands || always_shifts(bundle))
        log_total += row_sum(bundle->shifts + slot * LT_TILE, lt_round_up(n_rows, VEC_LANES));
    bundle->stretches[slot]->loglik += log_total;
    return total;
}

/* With totals c[t] of a[t]: filtered = a[t] / c[t], predicted = p[t] / c[t - 1], and the row's
 * likelihood is c[t] / c[t - 1] times what was shifted out of it. Spoils the tile's rows. */
static void write_filtered(const lt_tile *tile, size_t slot, bool in_logs)
{
    const lt_bundle *bundle = tile->bundle;
    const lt_chain_job *job = bundle->job;
    const size_t stride = tile->stride, n_rows = tile->n_rows[slot],
                 first = first_row_of(tile, slot);
    double growth[LT_TILE], previous_scale = 1;
    for (size_t t = 0; t < n_rows; t++) {
        double *row = row_at(tile, tile->rows, slot, t);
        if (in_logs)
            row_exp(row, row, stride);
        double total = row_sum(row, stride), scale = 1 / total;
        row_affine(row, row, scale, 0, stride);
        if (job->predicted) {
            double *predicted = row_at(tile, bundle->probs, slot, t);
            if (in_logs)
                row_exp(predicted, predicted, stride);
            row_affine(predicted, predicted, previous_scale, 0, stride);
        }
        growth[t] = total * previous_scale;
        previous_scale = scale;
    }
    if (job->probs)
        LT_KERNEL(lt_tile_copy_out)(tile, slot, tile->rows, job->probs);
    if (job->predicted)
        LT_KERNEL(lt_tile_copy_out)(tile, slot, bundle->probs, job->predicted);
    for (size_t t = 0; job->increments && t < n_rows; t += VEC_LANES) {
        vec increment = vec_log(vec_load_first(growth + t, n_rows - t, 1));
        vec_store_first(job->increments + first + t, n_rows - t,
                        increment + vec_load(bundle->shifts + slot * LT_TILE + t));
    }
}

static latens_status finish_slot(const lt_tile *tile, size_t slot, bool stands, double *total,
                                 latens_error *error)
{
    lt_bundle *bundle = tile->bundle;
    const bool in_logs = !stands || is_decoding(bundle);
    if (!stands && !(bundle->carried_in_logs >> slot & 1)) {
        double *carried = bundle->carried + slot * tile->stride;
        row_log(carried, carried, tile->stride);
        latens_status status = LT_KERNEL(lt_tile_load)(tile, slot, true, error);
        if (status)
            return status;
    }
    if (!stands)
        LT_KERNEL(lt_forward_in_logs)(tile, slot);
    *tile->in_logs |= (uint8_t)(in_logs << slot);
    *total = rescale(tile, slot, stands);
    if (bundle->pass.outputs && bundle->job->verb == LT_CHAIN_FILTER)
        write_filtered(tile, slot, in_logs);
    if (!stands)
        memset(bundle->shifts + slot * LT_TILE, 0, LT_TILE * sizeof(double));
    if (bundle->stretches[slot]->exit && is_last_tile_of(tile, slot))
        leave(tile, slot);
    return LATENS_OK;
}

static latens_status forward_tile(const lt_tile *tile, latens_error *error)
{
    const lt_bundle *bundle = tile->bundle;
    const bool best = is_decoding(bundle);
    const unsigned active = (1U << tile->n_active) - 1;
    double least[LT_BUNDLE] = {0}, totals[LT_BUNDLE];
    latens_status status = LATENS_OK;
    for (size_t slot = 0; slot < tile->n_active; slot++) {
        const bool in_logs = bundle->carried_in_logs >> slot & 1;
        status = LT_KERNEL(lt_tile_load)(tile, slot, in_logs, error);
        if (status)
            return status;
        start_rows(tile, slot);
    }
    if (best || (bundle->carried_in_logs & active) != active)
        LT_KERNEL(lt_sweep)(tile, best ? LT_SWEEP_BEST : LT_SWEEP_FORWARD, least);
    *tile->in_logs = 0;
    for (size_t slot = 0; slot < tile->n_active && !status; slot++) {
        const bool stands = sweep_stands(tile, slot, least[slot]);
        status = finish_slot(tile, slot, stands, &totals[slot], error);
    }
    if (status || best)
        return status;
    LT_KERNELS(lt_emission_kernels)->take_logs(totals, tile->n_active, totals);
    for (size_t slot = 0; slot < tile->n_active; slot++)
        bundle->stretches[slot]->loglik += totals[slot];
    return LATENS_OK;
}

latens_status LT_KERNEL(lt_bundle_forward)(lt_bundle *bundle, latens_error *error)
{
    latens_status status = LATENS_OK;
    for (size_t index = 0; index < count_tiles(bundle) && !status; index++) {
        lt_tile tile;
        LT_KERNEL(lt_tile_at)(bundle, index, &tile);
        for (size_t slot = 0; slot < tile.n_active && !index; slot++)
            enter(&tile, slot);
        status = forward_tile(&tile, error);
        meter_tile(&tile);
        if (!status)
            status = lt_check_cancel(error);
    }
    if (bundle->pass.outputs)
        finish_streaming();
    return status;
}

/* The recursions in logs, for the tiles that scaled arithmetic cannot vouch for. Each row is
 * shifted so that its largest a is 1, which keeps an extreme outlier from blurring later rows. */
#include "chain/tile.h"

/* exp of this is below rounding, even when there are LATENS_MAX_STATES such terms. */
static const double negligible = -48;

/* to[j] = log sum_i exp(from[i] + matrix[i][j]), or with `best`, the largest term's log. */
static void log_product(const lt_tile *tile, const double *from, const double *matrix, bool best,
                        double *to)
{
    const size_t n = tile->n_states, pitch = tile->bundle->markov->pitch;
    const vec impossible = vec_splat(-INFINITY);
    for (size_t j = 0; j < n; j += VEC_LANES) {
        vec top = impossible, sum = vec_zero();
        for (size_t i = 0; i < n; i++)
            top = vec_max(top, from[i] + vec_load(matrix + i * pitch + j));
        for (size_t i = 0; i < n && !best; i++) {
            vec term = from[i] + vec_load(matrix + i * pitch + j) - top;
            vec_mask matters = vec_lt(vec_splat(negligible), term);
            if (mask_any(matters))
                sum +=
                    vec_select(matters, vec_exp(vec_max(term, vec_splat(negligible))), vec_zero());
        }
        vec_store(to + j,
                  vec_select(mask_first(n - j), best ? top : top + vec_log(sum), impossible));
    }
}

latens_status LT_KERNEL(lt_forward_in_logs)(const lt_tile *tile, size_t slot, latens_error *error)
{
    const lt_bundle *bundle = tile->bundle;
    const lt_code_table *table = bundle->job->source->table;
    const size_t stride = tile->stride;
    double least;
    latens_status status = LT_KERNEL(lt_tile_load)(tile, slot, true, &least, error);
    if (status)
        return status;
    const lt_matrices matrices = LT_KERNEL(lt_tile_matrices)(tile, LT_BY_SOURCE | LT_IN_LOGS);
    row_copy(row_at(tile, tile->rows, slot, 0), bundle->carried + slot * stride, stride);
    for (size_t t = 0; t < tile->n_rows[slot]; t++) {
        double *row = row_at(tile, tile->rows, slot, t), *emit = own_emissions_at(tile, slot, t);
        if (table)
            row_copy(emit, table->logs + (size_t)tile->codes[slot * LT_CODE_PITCH + t] * stride,
                     stride);
        if (keeps_predictions(bundle))
            row_copy(row_at(tile, bundle->probs, slot, t), row, stride);
        vec top = vec_splat(-INFINITY);
        for (size_t j = 0; j < stride; j += VEC_LANES)
            top = vec_max(top, vec_load(row + j) + vec_load(emit + j));
        double shift = vec_max_across(top)[0];
        if (shift > -INFINITY) {
            row_affine(emit, emit, 1, -shift, stride);
            bundle->shifts[slot * LT_TILE + t] += shift;
        }
        row_add(row, emit, stride);
        log_product(tile, row, matrices.first + t * matrices.step,
                    bundle->job->verb == LT_CHAIN_DECODE, row + tile->row_step);
    }
    return LATENS_OK;
}

/* counts[i][j] += exp(row[i] + matrix[i][j] + ratios[j]) */
static void add_pairs(const lt_tile *tile, const double *row, const double *matrix,
                      const double *ratios)
{
    const size_t pitch = tile->bundle->markov->pitch;
    for (size_t i = 0; i < tile->n_states; i++) {
        double *counts = tile->bundle->counts.transitions + i * tile->stride;
        for (size_t j = 0; j < tile->stride; j += VEC_LANES) {
            vec term = row[i] + vec_load(matrix + i * pitch + j) + vec_load(ratios + j);
            if (mask_any(vec_lt(vec_splat(-746), term)))
                vec_store(counts + j, vec_load(counts + j) + vec_exp(term));
        }
    }
}

void LT_KERNEL(lt_backward_in_logs)(const lt_tile *tile, size_t slot)
{
    const lt_bundle *bundle = tile->bundle;
    const size_t stride = tile->stride, n_rows = tile->n_rows[slot];
    const bool ends = is_last_tile_of(tile, slot) && !bundle->stretches[slot]->from_next;
    const lt_matrices by_target = LT_KERNEL(lt_tile_matrices)(tile, LT_BY_TARGET | LT_IN_LOGS);
    const lt_matrices by_source = LT_KERNEL(lt_tile_matrices)(tile, LT_BY_SOURCE | LT_IN_LOGS);

    double *ratios = row_at(tile, bundle->ratios, slot, n_rows);
    const double *predicted = row_at(tile, tile->rows, slot, n_rows);
    for (size_t j = 0; j < stride && !ends; j += VEC_LANES) {
        const vec impossible = vec_splat(-INFINITY), p = vec_load(predicted + j);
        vec smoothed = vec_log(vec_load(bundle->carried + slot * stride + j));
        vec_store(ratios + j, vec_select(vec_lt(impossible, p), smoothed - p, impossible));
    }
    for (size_t t = n_rows; t--; ratios -= tile->row_step) {
        const double *row = row_at(tile, tile->rows, slot, t);
        double *earlier = ratios - tile->row_step, *probs = row_at(tile, bundle->probs, slot, t);
        if (ends && t + 1 == n_rows) {
            row_fill(earlier, 0, tile->n_states, -INFINITY);
        } else {
            log_product(tile, ratios, by_target.first + t * by_target.step, false, earlier);
            if (bundle->pass.counts)
                add_pairs(tile, row, by_source.first + t * by_source.step, ratios);
        }
        for (size_t j = 0; j < stride; j += VEC_LANES)
            vec_store(probs + j, vec_exp(vec_load(row + j) + vec_load(earlier + j)));
        double total = row_sum(probs, stride);
        if (total > 0)
            row_affine(probs, probs, 1 / total, 0, stride);
        if (total > 0 && t + 1 == n_rows)
            row_affine(earlier, earlier, 1, -log(total), stride);
        row_add(earlier, own_emissions_at(tile, slot, t), stride);
    }
}

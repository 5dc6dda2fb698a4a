/* What the kernel files of a bundle share: a view of one tile, and arithmetic on rows of states. */
#ifndef LT_CHAIN_TILE_H
#define LT_CHAIN_TILE_H

#include "chain/bundle.h"
#include "simd/vmath.h"

typedef struct lt_tile {
    lt_bundle *bundle;
    size_t n_states, stride, row_step;
    size_t offset;   /* of the tile in its stretches */
    size_t n_active; /* stretches that reach it */
    size_t n_rows[LT_BUNDLE];
    double *rows, *own_emissions;
    const double *emissions; /* what the codes point into: the source's table, or own_emissions */
    int32_t *codes;
    uint8_t *in_logs;
} lt_tile;

/* A tile's matrices in one form: that which leaves row t of slot s is at
 * first + s * slot_step + t * step. */
typedef struct lt_matrices {
    const double *first;
    size_t step, slot_step;
} lt_matrices;

/* tile.simd.c */
void LT_KERNEL(lt_tile_at)(lt_bundle *bundle, size_t index, lt_tile *tile);
/* Fills the bundle's `by_entry`, where transitions vary. */
void LT_KERNEL(lt_tile_fetch_steps)(const lt_tile *tile, const lt_tile_request *request,
                                    bool in_logs);
/* Good for n_slots slots from `slot`. */
lt_matrices LT_KERNEL(lt_tile_matrices)(const lt_tile *tile, int form, size_t slot, size_t n_slots);
/* Fetches a slot's likelihoods, in logs or not, and their shifts. */
latens_status LT_KERNEL(lt_tile_load)(const lt_tile *tile, size_t slot, bool in_logs,
                                      latens_error *error);
/* A lower bound on the logs of those of them that are not truly zero. */
double LT_KERNEL(lt_tile_least_log)(const lt_tile *tile, size_t slot);
/* Rows of one slot, from the tile of rows `rows`, to their place in the caller's (T, groups). */
void LT_KERNEL(lt_tile_copy_out)(const lt_tile *tile, size_t slot, double *rows, double *all);
/* Rows of one slot to a (stride, LT_TILE) array. */
void LT_KERNEL(lt_tile_by_state)(const lt_tile *tile, const double *rows, size_t n_rows,
                                 double *by_state);

/* sweep.simd.c: the recursions on the active slots, out of logs but for LT_SWEEP_BEST.
 * Forward gives each slot's least entry of any p. */
typedef enum lt_sweep_kind { LT_SWEEP_FORWARD, LT_SWEEP_BACKWARD, LT_SWEEP_BEST } lt_sweep_kind;
void LT_KERNEL(lt_sweep)(const lt_tile *tile, lt_sweep_kind kind, double *least);
void LT_KERNEL(lt_add_pair_sums)(const lt_tile *tile, size_t slot, size_t n_rows);

/* pairs.simd.c: adds a tile's expected steps to the counts, after its backward pass. */
void LT_KERNEL(lt_add_pairs)(const lt_tile *tile);

/* logs.simd.c: the recursions for one slot, whose likelihoods were loaded in logs. */
void LT_KERNEL(lt_forward_in_logs)(const lt_tile *tile, size_t slot);
void LT_KERNEL(lt_backward_in_logs)(const lt_tile *tile, size_t slot);

/* forward.simd.c, smooth.simd.c, trace.simd.c */
latens_status LT_KERNEL(lt_bundle_forward)(lt_bundle *bundle, latens_error *error);
latens_status LT_KERNEL(lt_bundle_smooth)(lt_bundle *bundle, latens_error *error);
latens_status LT_KERNEL(lt_bundle_trace)(lt_bundle *bundle, latens_error *error);

LT_INLINE size_t count_tiles(const lt_bundle *bundle)
{
    return lt_ceil_div(bundle->stretches[0]->n_rows, LT_TILE);
}

/* Threads share the meter, so it is told only of work that dwarfs the cost of telling it. */
LT_INLINE void meter_tile(const lt_tile *tile)
{
    lt_bundle *bundle = tile->bundle;
    for (size_t slot = 0; slot < tile->n_active; slot++)
        bundle->unmetered_rows += tile->n_rows[slot];
    if (bundle->unmetered_rows * (bundle->markov->cost + 4) >> 20) {
        lt_meter_add(bundle->pass.meter, bundle->unmetered_rows);
        bundle->unmetered_rows = 0;
    }
}

/* Row t of a slot in `rows`, which is any tile of rows. */
LT_INLINE double *row_at(const lt_tile *tile, double *rows, size_t slot, size_t t)
{
    return rows + t * tile->row_step + slot * tile->stride;
}

LT_INLINE double *own_emissions_at(const lt_tile *tile, size_t slot, size_t t)
{
    return tile->own_emissions + (slot * LT_TILE_HEIGHT + t) * tile->stride;
}

LT_INLINE size_t first_row_of(const lt_tile *tile, size_t slot)
{
    return tile->bundle->stretches[slot]->first + tile->offset;
}

LT_INLINE bool is_last_tile_of(const lt_tile *tile, size_t slot)
{
    return tile->offset + tile->n_rows[slot] == tile->bundle->stretches[slot]->n_rows;
}

/* For a backward pass. */
LT_INLINE bool ends_sequence(const lt_tile *tile, size_t slot)
{
    return is_last_tile_of(tile, slot) && !tile->bundle->stretches[slot]->from_next;
}

LT_INLINE lt_tile_request request_for(const lt_tile *tile, size_t slot)
{
    return (lt_tile_request){.context = tile->bundle->job->source->context,
                             .first = first_row_of(tile, slot),
                             .count = tile->n_rows[slot],
                             .scratch = tile->bundle->source_scratch};
}

/* With a table of likelihoods that needed none, the shifts stay 0 but for tiles in logs. */
LT_INLINE bool always_shifts(const lt_bundle *bundle)
{
    return !bundle->job->source->table || bundle->job->source->table->shifted;
}

LT_INLINE bool keeps_predictions(const lt_bundle *bundle)
{
    return bundle->pass.outputs && bundle->job->predicted;
}

/* Rows are padded to `stride` with 0, or with -inf in logs. */

LT_INLINE double row_sum(const double *row, size_t stride)
{
    vec sum = vec_load(row);
    for (size_t j = VEC_LANES; j < stride; j += VEC_LANES)
        sum += vec_load(row + j);
    return vec_sum_across(sum)[0];
}

LT_INLINE double row_max(const double *row, size_t stride)
{
    vec top = vec_load(row);
    for (size_t j = VEC_LANES; j < stride; j += VEC_LANES)
        top = vec_max(top, vec_load(row + j));
    return vec_max_across(top)[0];
}

/* target = scale * row + offset */
LT_INLINE void row_affine(double *target, const double *row, double scale, double offset,
                          size_t stride)
{
    for (size_t j = 0; j < stride; j += VEC_LANES)
        vec_store(target + j, vec_fma(vec_load(row + j), vec_splat(scale), vec_splat(offset)));
}

LT_INLINE void row_copy(double *target, const double *row, size_t stride)
{
    for (size_t j = 0; j < stride; j += VEC_LANES)
        vec_store(target + j, vec_load(row + j));
}

LT_INLINE void row_add(double *target, const double *row, size_t stride)
{
    for (size_t j = 0; j < stride; j += VEC_LANES)
        vec_store(target + j, vec_load(target + j) + vec_load(row + j));
}

LT_INLINE void row_exp(double *target, const double *row, size_t stride)
{
    for (size_t j = 0; j < stride; j += VEC_LANES)
        vec_store(target + j, vec_exp(vec_load(row + j)));
}

LT_INLINE void row_log(double *target, const double *row, size_t stride)
{
    for (size_t j = 0; j < stride; j += VEC_LANES)
        vec_store(target + j, vec_log(vec_load(row + j)));
}

/* Pads n_states values to a row. */
LT_INLINE void row_pad(double *target, const double *values, size_t n_states, double padding)
{
    for (size_t j = 0; j < n_states; j += VEC_LANES)
        vec_store(target + j, vec_load_first(values + j, n_states - j, padding));
}

LT_INLINE void row_fill(double *target, double value, size_t n_states, double padding)
{
    for (size_t j = 0; j < n_states; j += VEC_LANES)
        vec_store(target + j,
                  vec_select(mask_first(n_states - j), vec_splat(value), vec_splat(padding)));
}

#endif

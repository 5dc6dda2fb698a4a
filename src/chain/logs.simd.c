/* The recursions in logs, for the tiles that scaled arithmetic cannot vouch for. Each row is
 * shifted so that its largest a is 1, which keeps an extreme outlier from blurring later rows. */
#include "chain/sparse.h"
#include "chain/tile.h"

static vec dense_log_sum(const lt_tile *tile, const double *from, const double *column, bool best)
{
    const size_t n = tile->n_states, pitch = tile->bundle->markov->pitch;
    vec top = vec_splat(-INFINITY), sum = vec_zero();
    for (size_t i = 0; i < n; i++)
        top = vec_max(top, from[i] + vec_load(column + i * pitch));
    for (size_t i = 0; i < n && !best; i++)
        sum = add_exp(sum, from[i] + vec_load(column + i * pitch) - top);
    return best ? top : top + vec_log(sum);
}

static vec sparse_log_sum(const lt_terms *terms, size_t j, const double *from, bool best)
{
    const vec top = fold_block(terms, j, from, FOLD_BEST, vec_zero());
    if (best || !mask_any(vec_lt(vec_splat(-INFINITY), top)))
        return top;
    return top + vec_log(fold_block(terms, j, from, FOLD_EXP, top));
}

/* One slot's matrices, in logs. */
struct steps {
    const lt_terms *terms; /* NULL unless sparse */
    const double *first;
    size_t step;
};

static struct steps steps_of(const lt_tile *tile, size_t slot, int form)
{
    const lt_markov *markov = tile->bundle->markov;
    if (markov->layout == LT_SPARSE)
        return (struct steps){.terms = &markov->terms[form]};
    const lt_matrices matrices = LT_KERNEL(lt_tile_matrices)(tile, form | LT_IN_LOGS, slot, 1);
    return (struct steps){NULL, matrices.first + slot * matrices.slot_step, matrices.step};
}

/* to[j] = log sum_i exp(from[i] + matrix[i][j]), or with `best`, the largest term's log. */
static void log_product(const lt_tile *tile, const double *from, struct steps steps, size_t t,
                        bool best, double *to)
{
    for (size_t j = 0; j < tile->n_states; j += VEC_LANES) {
        const vec sum = steps.terms
                            ? sparse_log_sum(steps.terms, j, from, best)
                            : dense_log_sum(tile, from, steps.first + t * steps.step + j, best);
        vec_store(to + j, vec_select(mask_first(tile->n_states - j), sum, vec_splat(-INFINITY)));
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
    const struct steps steps = steps_of(tile, slot, LT_BY_SOURCE);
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
        log_product(tile, row, steps, t, bundle->job->verb == LT_CHAIN_DECODE,
                    row + tile->row_step);
    }
    return LATENS_OK;
}

void LT_KERNEL(lt_backward_in_logs)(const lt_tile *tile, size_t slot)
{
    const lt_bundle *bundle = tile->bundle;
    const size_t stride = tile->stride, n_rows = tile->n_rows[slot];
    const bool ends = is_last_tile_of(tile, slot) && !bundle->stretches[slot]->from_next;
    const struct steps steps = steps_of(tile, slot, LT_BY_TARGET);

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
        if (ends && t + 1 == n_rows)
            row_fill(earlier, 0, tile->n_states, -INFINITY);
        else
            log_product(tile, ratios, steps, t, false, earlier);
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

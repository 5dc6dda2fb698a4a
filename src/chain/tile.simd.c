/* Moving a tile's rows in and out of a bundle. */
#include "chain/tile.h"

#include "chain/emissions.h"

/* A result is streamed if it has too many numbers to stay in the cache. With narrow rows, the lines
 * that a tile fills only in part cost more than that saves. */
enum { LEAST_STREAMED = 1 << 20, NARROWEST_STREAMED = 16 };

void LT_KERNEL(lt_tile_at)(lt_bundle *bundle, size_t index, lt_tile *tile)
{
    const lt_chain_job *job = bundle->job;
    const lt_code_table *table = job->source->table;
    const size_t stride = bundle->markov->stride, offset = index * LT_TILE;
    /* Only smoothing reads the emissions again on its way back. */
    const size_t kept = bundle->pass.backward ? index : 0;
    const size_t kept_emissions = job->verb == LT_CHAIN_SMOOTH ? kept : 0;
    tile->bundle = bundle;
    tile->n_states = bundle->markov->n_states;
    tile->stride = stride;
    tile->row_step = bundle->row_step;
    tile->offset = offset;
    tile->rows = bundle->rows + kept * LT_TILE_HEIGHT * bundle->row_step;
    tile->in_logs = bundle->in_logs + kept;
    tile->own_emissions =
        bundle->emissions + kept_emissions * bundle->n_slots * LT_TILE_HEIGHT * stride;
    tile->codes = bundle->codes + (table ? kept_emissions : 0) * bundle->n_slots * LT_CODE_PITCH;
    tile->emissions = tile->own_emissions;
    if (table)
        tile->emissions = job->verb == LT_CHAIN_DECODE ? table->logs : table->scaled;
    size_t slot = 0;
    for (; slot < bundle->n_stretches && bundle->stretches[slot]->n_rows > offset; slot++)
        tile->n_rows[slot] = lt_min(bundle->stretches[slot]->n_rows - offset, LT_TILE);
    tile->n_active = slot;
}

/* target[t * target_step + k] = source[k * source_step + t], for whole vectors of rows. */
LT_INLINE void rows_from_states(size_t n, const double *source, size_t source_step, size_t n_rows,
                                double padding, double *target, size_t target_step)
{
    for (size_t k = 0; k < n; k += VEC_LANES) {
        for (size_t t = 0; t < n_rows; t += VEC_LANES) {
            vec block[VEC_LANES];
            LT_UNROLL
            for (size_t i = 0; i < VEC_LANES; i++)
                block[i] =
                    k + i < n ? vec_load(source + (k + i) * source_step + t) : vec_splat(padding);
            vec_transpose(block);
            LT_UNROLL
            for (size_t i = 0; i < VEC_LANES; i++)
                vec_store(target + (t + i) * target_step + k, block[i]);
        }
    }
}

void LT_KERNEL(lt_tile_fetch_steps)(const lt_tile *tile, const lt_tile_request *request,
                                    bool in_logs)
{
    const lt_row_source *source = tile->bundle->job->source;
    double *by_entry = tile->bundle->by_entry;
    source->fill_steps(request, by_entry);
    for (size_t entry = 0; in_logs && entry < tile->n_states * tile->n_states; entry++) {
        double *values = by_entry + entry * LT_TILE;
        LT_KERNELS(lt_emission_kernels)->take_logs(values, request->count, values);
    }
    if (in_logs && source->set_tiny_steps)
        source->set_tiny_steps(request, by_entry);
}

/* Nothing leaves the last row of a sequence, so any valid matrix will do there; the identity lets
 * an exit have the filtered row. */
static void fetch_all_steps(const lt_tile *tile, size_t slot, bool in_logs)
{
    const lt_bundle *bundle = tile->bundle;
    const lt_stretch *stretch = bundle->stretches[slot];
    const size_t n = tile->n_states;
    const bool ends = is_last_tile_of(tile, slot) && (!stretch->exit || stretch->exit_is_final);
    lt_tile_request request = request_for(tile, slot);
    request.count -= ends;
    if (request.count)
        LT_KERNEL(lt_tile_fetch_steps)(tile, &request, in_logs);
    for (size_t entry = 0; ends && entry < n * n; entry++) {
        const double step = stretch->exit ? entry % (n + 1) == 0 : 1 / (double)n;
        bundle->by_entry[entry * LT_TILE + request.count] = in_logs ? log(step) : step;
    }
}

lt_matrices LT_KERNEL(lt_tile_matrices)(const lt_tile *tile, int form, size_t slot, size_t n_slots)
{
    const lt_bundle *bundle = tile->bundle;
    const lt_markov *markov = bundle->markov;
    if (markov->layout != LT_VARYING)
        return (lt_matrices){markov->forms[form], 0, 0};
    const size_t n = tile->n_states, step = (n + 1) * markov->pitch;
    const bool in_logs = form & LT_IN_LOGS, by_target = form & LT_BY_TARGET;
    const double zero = in_logs ? -INFINITY : 0, one = in_logs ? 0 : 1;
    for (size_t s = slot; s < slot + n_slots; s++) {
        double *packed = bundle->matrices[form] + s * LT_TILE * step;
        fetch_all_steps(tile, s, in_logs);
        for (size_t i = 0; i < n; i++)
            rows_from_states(n, bundle->by_entry + i * (by_target ? 1 : n) * LT_TILE,
                             (by_target ? n : 1) * LT_TILE, tile->n_rows[s], by_target ? zero : one,
                             packed + i * markov->pitch, step);
        row_fill(packed + tile->n_rows[s] * step - markov->pitch, one, n, zero);
    }
    return (lt_matrices){bundle->matrices[form], step, LT_TILE * step};
}

void LT_KERNEL(lt_tile_by_state)(const lt_tile *tile, const double *rows, size_t n_rows,
                                 double *by_state)
{
    const size_t row_step = tile->row_step;
    for (size_t k = 0; k < tile->n_states; k += VEC_LANES) {
        for (size_t t = 0; t < n_rows; t += VEC_LANES) {
            vec block[VEC_LANES];
            LT_UNROLL
            for (size_t i = 0; i < VEC_LANES; i++)
                block[i] = t + i < n_rows ? vec_load(rows + (t + i) * row_step + k) : vec_zero();
            vec_transpose(block);
            LT_UNROLL
            for (size_t i = 0; i < VEC_LANES; i++)
                vec_store(by_state + (k + i) * LT_TILE + t, block[i]);
        }
    }
}

/* Gives each state the likelihoods of its group. */
static void rows_from_groups(const lt_bundle *bundle, size_t n_rows, double padding, double *target)
{
    const int32_t *group_of = bundle->markov->group_of;
    const double *by_group = bundle->by_state;
    const size_t n = bundle->markov->n_states, stride = bundle->markov->stride;
    for (size_t j = 0; j < stride; j += VEC_LANES) {
        int32_t starts[VEC_LANES];
        for (size_t lane = 0; lane < VEC_LANES; lane++)
            starts[lane] = group_of[lt_min(j + lane, n - 1)] * LT_TILE;
        const vec_mask states = mask_first(n - j);
        const bool one_group = starts[0] == starts[VEC_LANES - 1];
        for (size_t t = 0; t < n_rows; t++) {
            const vec values = one_group ? vec_splat(by_group[(size_t)starts[0] + t])
                                         : vec_gather(by_group + t, starts);
            vec_store(target + t * stride + j, vec_select(states, values, vec_splat(padding)));
        }
    }
}

static latens_status load_codes(const lt_tile *tile, size_t slot, latens_error *error)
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
    for (size_t t = 0; table->shifted && t < LT_TILE; t++)
        shifts[t] = t < request.count ? table->shifts[codes[t]] : 0;
    return LATENS_OK;
}

/* May write on to the end of a vector of rows. */
static latens_status compute_likelihoods(const lt_bundle *bundle, size_t first, size_t count,
                                         bool in_logs, lt_likelihoods to, latens_error *error)
{
    const lt_row_source *source = bundle->job->source;
    const lt_markov *markov = bundle->markov;
    const lt_tile_request request = {source->context, first, count, bundle->source_scratch};
    latens_status status = source->fill(&request, bundle->by_state, error);
    if (status)
        return status;
    const size_t n_filled = source->n_groups ? source->n_groups : markov->n_states;
    LT_KERNELS(lt_emission_kernels)
        ->shift(bundle->by_state, n_filled, count, in_logs, to.shifts, to.least);
    const double zero = in_logs ? -INFINITY : 0;
    if (source->n_groups)
        rows_from_groups(bundle, count, zero, to.rows);
    else
        rows_from_states(markov->n_states, bundle->by_state, LT_TILE, count, zero, to.rows,
                         markov->stride);
    return LATENS_OK;
}

static lt_likelihoods ahead_from(const lt_bundle *bundle, size_t place)
{
    const lt_likelihoods *all = &bundle->ahead;
    return (lt_likelihoods){all->rows + place * bundle->markov->stride, all->shifts + place,
                            all->least + place};
}

static latens_status read_ahead(const lt_bundle *bundle, lt_stretch *const *stretches, size_t count,
                                latens_error *error)
{
    const bool in_logs = bundle->job->verb == LT_CHAIN_DECODE;
    latens_status status = LATENS_OK;
    for (size_t i = 0, place = 0; i < count && !status;) {
        const size_t first = stretches[i]->first;
        size_t n_rows = 0;
        for (; i < count && stretches[i]->first == first + n_rows; n_rows += stretches[i++]->n_rows)
            stretches[i]->place = (uint32_t)(place + n_rows);
        for (size_t t = 0; t < n_rows && !status; t += LT_TILE)
            status = compute_likelihoods(bundle, first + t, lt_min(n_rows - t, LT_TILE), in_logs,
                                         ahead_from(bundle, place + t), error);
        place += n_rows;
    }
    return status;
}

LT_INLINE void copy_likelihoods(lt_likelihoods from, size_t n_rows, size_t stride,
                                lt_likelihoods to)
{
    row_copy(to.rows, from.rows, n_rows * stride);
    row_pad(to.shifts, from.shifts, n_rows, 0);
    row_copy(to.least, from.least, n_rows);
}

latens_status LT_KERNEL(lt_tile_load)(const lt_tile *tile, size_t slot, bool in_logs,
                                      latens_error *error)
{
    const lt_bundle *bundle = tile->bundle;
    if (bundle->job->source->table)
        return load_codes(tile, slot, error);
    const size_t n_rows = tile->n_rows[slot];
    const lt_likelihoods own = {own_emissions_at(tile, slot, 0), bundle->shifts + slot * LT_TILE,
                                bundle->least + slot * LT_TILE};
    latens_status status = LATENS_OK;
    if (bundle->reads_ahead && in_logs == (bundle->job->verb == LT_CHAIN_DECODE))
        copy_likelihoods(ahead_from(bundle, bundle->stretches[slot]->place), n_rows, tile->stride,
                         own);
    else
        status = compute_likelihoods(bundle, first_row_of(tile, slot), n_rows, in_logs, own, error);
    row_fill(own_emissions_at(tile, slot, n_rows), in_logs ? 0 : 1, tile->n_states,
             in_logs ? -INFINITY : 0);
    return status;
}

double LT_KERNEL(lt_tile_least_log)(const lt_tile *tile, size_t slot)
{
    const lt_code_table *table = tile->bundle->job->source->table;
    if (table)
        return table->log_smallest;
    const double *logs = tile->bundle->least + slot * LT_TILE;
    vec least = vec_zero();
    for (size_t t = 0; t < tile->n_rows[slot]; t += VEC_LANES)
        least = vec_min(least, vec_load_first(logs + t, tile->n_rows[slot] - t, 0));
    return vec_min_across(least)[0];
}

static void add_up_groups(const lt_tile *tile, const double *rows, size_t n_rows, double *target)
{
    const lt_markov *markov = tile->bundle->markov;
    for (size_t t = 0; t < n_rows; t++, rows += tile->row_step) {
        for (const size_t *start = markov->group_starts;
             start < markov->group_starts + markov->n_groups; start++) {
            vec sum = vec_zero();
            for (size_t j = start[0]; j < start[1]; j += VEC_LANES)
                sum += vec_load_first(rows + j, start[1] - j, 0);
            *target++ = vec_sum_across(sum)[0];
        }
    }
}

static void pack_rows(const lt_tile *tile, const double *rows, size_t n_rows, double *target)
{
    const size_t n = tile->n_states, stride = tile->stride, row_step = tile->row_step;
    /* A row's padding may spill into the next, which then overwrites it. */
    const size_t n_whole = n_rows - lt_min(n_rows, n == stride ? 0 : 2 * n >= stride ? 1 : stride);
    const size_t n_single = stride == VEC_LANES ? n_whole : 0;
#pragma GCC unroll 4
    for (size_t t = 0; t < n_single; t++)
        row_copy(target + t * n, rows + t * row_step, VEC_LANES);
    for (size_t t = 0; t < n_whole && stride > VEC_LANES; t++)
        row_copy(target + t * n, rows + t * row_step, stride);
    for (size_t t = n_whole; t < n_rows; t++) {
        for (size_t j = 0; j < n; j += VEC_LANES)
            vec_store_first(target + t * n + j, n - j, vec_load(rows + t * row_step + j));
    }
}

void LT_KERNEL(lt_tile_copy_out)(const lt_tile *tile, size_t slot, double *rows, double *all)
{
    const lt_bundle *bundle = tile->bundle;
    const size_t n = bundle->markov->n_groups, n_rows = tile->n_rows[slot];
    const bool streams = bundle->job->n_rows * n >= LEAST_STREAMED && n >= NARROWEST_STREAMED &&
                         n_rows >= LT_TILE / 2;
    double *target = all + first_row_of(tile, slot) * n;
    double *packed = streams ? bundle->by_state : target;
    if (bundle->markov->group_starts)
        add_up_groups(tile, row_at(tile, rows, slot, 0), n_rows, packed);
    else
        pack_rows(tile, row_at(tile, rows, slot, 0), n_rows, packed);
    if (streams)
        LT_KERNELS(lt_emission_kernels)->stream(target, packed, n_rows * n);
    /* The processor does not foresee that the tile before this comes next. */
    for (size_t i = 0; !streams && tile->offset && bundle->pass.backward && i < LT_TILE * n;
         i += LT_MOST_LANES)
        __builtin_prefetch(target - LT_TILE * n + i, 1, 2);
}

const struct lt_bundle_kernels LT_KERNEL(lt_bundle_kernels) = {
    read_ahead, LT_KERNEL(lt_bundle_forward), LT_KERNEL(lt_bundle_smooth),
    LT_KERNEL(lt_bundle_trace)};

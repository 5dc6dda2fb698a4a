/* Expected steps between states. Those from i to j at row t are a[t][i] A[i][j] r[t + 1][j]. */
#include "chain/sparse.h"
#include "chain/sweep.h"

/* The rows a[t] and r[t + 1] of one slot. */
struct pairs {
    const double *rows, *ratios;
    size_t n_rows, step;
    bool in_logs;
};

LT_INLINE vec pair_weight(vec a, vec transition, vec ratio, bool in_logs)
{
    if (!in_logs)
        return a * transition * ratio;
    const vec log = a + transition + ratio;
    return mask_any(vec_lt(vec_splat(-746), log)) ? vec_exp(log) : vec_zero();
}

static void add_dense_in_logs(const lt_tile *tile, struct pairs p)
{
    const lt_markov *markov = tile->bundle->markov;
    for (size_t i = 0; i < tile->n_states; i++) {
        const double *logs = markov->forms[LT_BY_SOURCE | LT_IN_LOGS] + i * markov->pitch;
        double *counts = tile->bundle->counts.transitions + i * tile->stride;
        for (size_t j = 0; j < tile->stride; j += VEC_LANES) {
            vec sum = vec_load(counts + j);
            for (size_t t = 0; t < p.n_rows; t++)
                sum += pair_weight(vec_splat(p.rows[t * p.step + i]), vec_load(logs + j),
                                   vec_load(p.ratios + t * p.step + j), true);
            vec_store(counts + j, sum);
        }
    }
}

static void add_ways_in_logs(const lt_tile *tile, struct pairs p)
{
    const lt_ways *ways = &tile->bundle->markov->ways[LT_BY_SOURCE];
    const size_t stride = tile->stride;
    for (size_t at = 0; at < ways->count * stride; at += VEC_LANES) {
        const size_t j = at % stride;
        vec sum = vec_zero();
        for (size_t t = 0; t < p.n_rows; t++)
            sum +=
                pair_weight(pick(p.rows + t * p.step, ways->inputs + at, stride),
                            vec_load(ways->logs + at), vec_load(p.ratios + t * p.step + j), true);
        double *counts = tile->bundle->counts.transitions + j;
        for (size_t lane = 0; lane < VEC_LANES; lane++)
            counts[(size_t)ways->inputs[at + lane] * stride + lane] += sum[lane];
    }
}

static void add_sparse(const lt_tile *tile, struct pairs p)
{
    const lt_terms *terms = &tile->bundle->markov->terms[LT_BY_SOURCE];
    const size_t *starts = terms->starts;
    for (size_t j = 0; j < tile->stride; j += VEC_LANES, starts += LT_N_TERM_KINDS) {
        LT_UNROLL
        for (size_t kind = 0; kind < LT_N_TERM_KINDS; kind++) {
            for (size_t term = starts[kind]; term < starts[kind + 1]; term++) {
                double *counts = tile->bundle->counts.transitions + term * VEC_LANES;
                const vec weight =
                    vec_load((p.in_logs ? terms->logs : terms->weights) + term * VEC_LANES);
                vec sum = vec_load(counts);
                for (size_t t = 0; t < p.n_rows; t++)
                    sum += pair_weight(
                        term_inputs(terms, (lt_term_kind)kind, term, p.rows + t * p.step), weight,
                        vec_load(p.ratios + t * p.step + j), p.in_logs);
                vec_store(counts, sum);
            }
        }
    }
}

/* Here the rows lie across the lanes, so that the source can weigh its covariates by the result. */
static void add_varying(const lt_tile *tile, size_t slot, struct pairs p)
{
    const lt_bundle *bundle = tile->bundle;
    const lt_row_source *source = bundle->job->source;
    const size_t n = tile->n_states;
    lt_tile_request request = request_for(tile, slot);
    request.count = p.n_rows;
    LT_KERNEL(lt_tile_fetch_steps)(tile, &request, p.in_logs);
    const vec zero = vec_splat(p.in_logs ? -INFINITY : 0);
    double *from = bundle->by_state, *to = bundle->by_entry + n * n * LT_TILE;
    LT_KERNEL(lt_tile_by_state)(tile, p.rows, p.n_rows, from);
    LT_KERNEL(lt_tile_by_state)(tile, p.ratios, p.n_rows, to);
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++) {
            double *entry = bundle->by_entry + (i * n + j) * LT_TILE;
            vec sum = vec_zero();
            for (size_t t = 0; t < p.n_rows; t += VEC_LANES) {
                const vec transition =
                    vec_select(mask_first(p.n_rows - t), vec_load(entry + t), zero);
                const vec weight = pair_weight(vec_load(from + i * LT_TILE + t), transition,
                                               vec_load(to + j * LT_TILE + t), p.in_logs);
                vec_store(entry + t, weight);
                sum += weight;
            }
            bundle->counts.transitions[i * tile->stride + j] += vec_sum_across(sum)[0];
        }
    }
    if (source->collect_steps && bundle->job->statistics)
        source->collect_steps(&request, bundle->by_entry, bundle->counts.statistics);
}

void LT_KERNEL(lt_add_pairs)(const lt_tile *tile)
{
    const lt_bundle *bundle = tile->bundle;
    size_t n_narrow[LT_BUNDLE] = {0};
    for (size_t slot = 0; slot < tile->n_active; slot++) {
        const struct pairs p = {row_at(tile, tile->rows, slot, 0),
                                row_at(tile, bundle->ratios, slot, 1),
                                tile->n_rows[slot] - ends_sequence(tile, slot), tile->row_step,
                                *tile->in_logs >> slot & 1};
        if (!p.n_rows)
            continue;
        if (bundle->markov->layout == LT_VARYING)
            add_varying(tile, slot, p);
        else if (bundle->markov->layout == LT_SPARSE)
            add_sparse(tile, p);
        else if (p.in_logs && bundle->markov->ways[LT_BY_SOURCE].count)
            add_ways_in_logs(tile, p);
        else if (p.in_logs)
            add_dense_in_logs(tile, p);
        else if (is_narrow(bundle->markov))
            n_narrow[slot] = p.n_rows;
        else
            LT_KERNEL(lt_add_pair_sums)(tile, slot, p.n_rows);
    }
    if (is_narrow(bundle->markov))
        LT_KERNELS(lt_narrow_kernels)->add_pair_sums(tile, n_narrow);
}

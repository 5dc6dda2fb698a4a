#include "hmm/steps.h"

#include "hmm/expand.h"
#include "simd/vmath.h"

/* Into the start of the scratch, less their centres, and with zeros up to a whole vector. */
static void read_covariates(const latens_hmm *model, const lt_hmm_data *data,
                            const lt_tile_request *tile)
{
    for (size_t c = 0; c < model->spec.n_covariates; c++) {
        double *x = tile->scratch + c * LT_TILE;
        lt_hmm_read_checked(data, model->n_columns + model->covariate_inputs[c], tile->first,
                            tile->count, x);
        for (size_t t = 0; t < tile->count; t += VEC_LANES)
            vec_store(x + t, vec_select(mask_first(tile->count - t),
                                        vec_load(x + t) - model->centres[c], vec_zero()));
    }
}

LT_INLINE void write_softmax(const latens_hmm *model, const lt_hmm_data *data,
                             const lt_tile_request *tile, bool in_logs, double *probs)
{
    const size_t n = model->n_states, n_entries = model->n_transitions;
    read_covariates(model, data, tile);
    for (size_t first = 0; first < n_entries; first += n) {
        for (size_t t = 0; t < tile->count; t += VEC_LANES) {
            vec top = vec_splat(-INFINITY), total = vec_zero();
            for (size_t e = first; e < first + n; e++) {
                vec logit = vec_splat(model->log_transition[e]);
                for (size_t c = 0; c < model->spec.n_covariates; c++)
                    logit = vec_fma(vec_splat(model->coefficients[c * n_entries + e]),
                                    vec_load(tile->scratch + c * LT_TILE + t), logit);
                vec_store(probs + e * LT_TILE + t, logit);
                top = vec_max(top, logit);
            }
            for (double *p = probs + first * LT_TILE + t; p < probs + (first + n) * LT_TILE;
                 p += LT_TILE) {
                const vec shifted = vec_load(p) - top, weight = vec_exp(shifted);
                vec_store(p, in_logs ? shifted : weight);
                total += weight;
            }
            const vec scale = in_logs ? -vec_log(total) : 1 / total;
            for (double *p = probs + first * LT_TILE + t; p < probs + (first + n) * LT_TILE;
                 p += LT_TILE)
                vec_store(p, in_logs ? vec_load(p) + scale : vec_load(p) * scale);
        }
    }
}

static const double *probabilities(const latens_hmm *model, const lt_hmm_data *data,
                                   const lt_tile_request *tile)
{
    double *probs = tile->scratch + model->spec.n_covariates * LT_TILE;
    write_softmax(model, data, tile, false, probs);
    return probs;
}

static const double *logs(const latens_hmm *model, const lt_hmm_data *data,
                          const lt_tile_request *tile)
{
    double *values = tile->scratch + model->spec.n_covariates * LT_TILE;
    write_softmax(model, data, tile, true, values);
    return values;
}

static size_t entry_of(const latens_hmm *model, lt_edge edge)
{
    return ((size_t)edge.from * model->markov.n_states + (size_t)edge.to) * LT_TILE;
}

static void fill(const latens_hmm *model, const lt_hmm_data *data, const lt_tile_request *tile,
                 double *by_entry)
{
    const lt_edges edges = model->markov.edges;
    const size_t n = model->markov.n_states;
    if (!edges.all) {
        write_softmax(model, data, tile, false, by_entry);
        return;
    }
    const double *probs = probabilities(model, data, tile);
    memset(by_entry, 0, n * n * LT_TILE * sizeof *by_entry);
    for (const lt_edge *edge = edges.all; edge < edges.all + edges.count; edge++)
        memcpy(by_entry + entry_of(model, *edge), probs + edge->place * LT_TILE,
               tile->count * sizeof *probs);
}

static void set_tiny(const latens_hmm *model, const lt_hmm_data *data, const lt_tile_request *tile,
                     double *by_entry)
{
    const double *exact = NULL;
    for (size_t e = 0; e < lt_hmm_n_edges(model); e++) {
        const lt_edge edge = lt_hmm_edge(model, e);
        double *rounded = by_entry + entry_of(model, edge);
        for (size_t t = 0; t < tile->count && model->transition[edge.place] > 0; t += VEC_LANES) {
            const vec value = vec_load_first(rounded + t, tile->count - t, 0);
            const vec_mask tiny = vec_lt(value, vec_splat(LT_HMM_TINY_LOG));
            if (!mask_any(tiny))
                continue;
            exact = exact ? exact : logs(model, data, tile);
            vec_store(rounded + t,
                      vec_select(tiny, vec_load(exact + edge.place * LT_TILE + t), value));
        }
    }
}

static const double *fold_to_places(const latens_hmm *model, const lt_tile_request *tile,
                                    const double *by_entry)
{
    const lt_edges edges = model->markov.edges;
    if (!edges.all)
        return by_entry;
    double *folded = tile->scratch + (model->spec.n_covariates + edges.n_places) * LT_TILE;
    memset(folded, 0, edges.n_places * LT_TILE * sizeof *folded);
    for (const lt_edge *edge = edges.all; edge < edges.all + edges.count; edge++) {
        double *sum = folded + edge->place * LT_TILE;
        for (size_t t = 0; t < tile->count; t += VEC_LANES)
            vec_store(sum + t, vec_load(sum + t) + vec_load(by_entry + entry_of(model, *edge) + t));
    }
    return folded;
}

static void collect(const latens_hmm *model, const lt_hmm_data *data, const lt_tile_request *tile,
                    const double *by_entry, double *statistics)
{
    const size_t n = model->n_states, n_entries = model->n_transitions;
    const size_t n_terms = 1 + model->spec.n_covariates,
                 n_vectors = lt_ceil_div(tile->count, VEC_LANES);
    const double *probs = probabilities(model, data, tile),
                 *counts = fold_to_places(model, tile, by_entry);
    double *slopes = statistics + model->steps_offset, *curvatures = slopes + n_terms * n_entries;
    vec totals[LT_TILE / VEC_LANES];
    for (size_t e = 0; e < n_entries; e++) {
        for (size_t v = 0; e % n == 0 && v < n_vectors; v++) {
            totals[v] = vec_zero();
            for (size_t j = 0; j < n; j++)
                totals[v] += vec_load(counts + (e + j) * LT_TILE + v * VEC_LANES);
        }
        for (size_t c = 0; c < n_terms; c++) {
            vec slope = vec_zero(), curvature = vec_zero();
            for (size_t v = 0; v < n_vectors; v++) {
                const size_t t = v * VEC_LANES;
                const vec z = c ? vec_load(tile->scratch + (c - 1) * LT_TILE + t) : vec_splat(1);
                const vec p = vec_load(probs + e * LT_TILE + t), expected = totals[v] * p;
                slope = vec_fma(vec_load(counts + e * LT_TILE + t) - expected, z, slope);
                curvature = vec_fma(expected * (1 - p), z * z, curvature);
            }
            slopes[c * n_entries + e] += vec_sum_across(slope)[0];
            curvatures[c * n_entries + e] += vec_sum_across(curvature)[0];
        }
    }
}

const struct lt_step_kernels LT_KERNEL(lt_step_kernels) = {probabilities, logs, fill, set_tiny,
                                                           collect};

/* Best scores without reading most of a large matrix. Once staying put and the most promising
 * sources have given every target a score, a source whose best step falls short of the lowest of
 * those can improve none. The results are the same bits as those of the full product. */
#include "chain/sweep.h"

/* Sources that promise within this of the best are taken first. */
static const double promising = 2.5;

struct pruning {
    const double *row, *matrix;
    size_t stride, pitch;
    double *promises; /* each source's score after its best step to another state */
    uint32_t *sources;
    size_t n_sources;
};

/* Lists the sources whose promise is above `low` and at most `high`. */
LT_INLINE void list_sources(struct pruning *p, vec low, vec high)
{
    size_t count = 0;
    for (size_t start = 0; start < p->stride; start += 64) {
        uint64_t chosen = 0;
        for (size_t i = start; i < lt_min(p->stride, start + 64); i += VEC_LANES) {
            const vec promise = vec_load(p->promises + i);
            chosen |= (uint64_t)mask_bits(vec_lt(low, promise) & vec_le(promise, high))
                      << (i - start);
        }
        for (; chosen; chosen &= chosen - 1)
            p->sources[count++] = (uint32_t)(start + (size_t)__builtin_ctzll(chosen));
    }
    p->n_sources = count;
}

/* Raises `scores` by the sources, in as many panels of this width as fit from j. */
LT_INLINE size_t raise_panels(const struct pruning *p, size_t j, size_t width, double *scores,
                              vec *lowest)
{
    for (; j + width * VEC_LANES <= p->stride; j += width * VEC_LANES) {
        vec panel[8];
        LT_UNROLL
        for (size_t v = 0; v < width; v++)
            panel[v] = vec_load(scores + j + v * VEC_LANES);
        for (size_t i = 0; i < p->n_sources; i++) {
            const vec score = vec_splat(p->row[p->sources[i]]);
            const double *steps = p->matrix + p->sources[i] * p->pitch + j;
            LT_UNROLL
            for (size_t v = 0; v < width; v++)
                panel[v] = vec_max(panel[v], score + vec_load(steps + v * VEC_LANES));
        }
        LT_UNROLL
        for (size_t v = 0; v < width; v++) {
            vec_store(scores + j + v * VEC_LANES, panel[v]);
            *lowest = vec_min(*lowest, panel[v]);
        }
    }
    return j;
}

/* Returns the lowest score. */
LT_INLINE vec raise_scores(const struct pruning *p, double *scores)
{
    vec lowest = vec_splat(INFINITY);
    size_t j = raise_panels(p, 0, 8, scores, &lowest);
    j = raise_panels(p, j, 4, scores, &lowest);
    j = raise_panels(p, j, 2, scores, &lowest);
    raise_panels(p, j, 1, scores, &lowest);
    return vec_min_across(lowest);
}

/* Starts the scores off by staying put. Returns the best promise. */
LT_INLINE vec take_stays(const struct pruning *p, const lt_markov *markov, double *scores)
{
    const double *stays = markov->log_stays, *moves = markov->log_best_moves;
    vec top = vec_splat(-INFINITY);
    for (size_t j = 0; j < p->stride; j += VEC_LANES) {
        const vec score = vec_load(p->row + j), promise = score + vec_load(moves + j);
        vec_store(scores + j, score + vec_load(stays + j));
        vec_store(p->promises + j, promise);
        top = vec_max(top, promise);
    }
    return vec_max_across(top);
}

/* The slots take each stage in turn, so that none waits for its own last one. */
size_t LT_KERNEL(lt_sweep_pruned)(const struct sweep *s, const lt_bundle *bundle, size_t n_slots)
{
    enum { STAYS, PROMISING, REST, N_STAGES };
    const size_t stride = s->stride, row_step = s->row_step;
    struct pruning p = {.matrix = s->matrices.first,
                        .stride = stride,
                        .pitch = s->pitch,
                        .sources = (uint32_t *)(void *)(bundle->by_state + LT_BUNDLE * stride)};
    vec tops[LT_BUNDLE] = {0}, lowest[LT_BUNDLE] = {0};
    size_t n_read = 0;
    for (size_t t = s->begin; t < s->end; t++) {
        LT_UNROLL
        for (int stage = STAYS; stage < N_STAGES; stage++) {
            for (size_t slot = 0; slot < n_slots; slot++) {
                double *scores = s->rows + (t + 1) * row_step + slot * stride;
                p.row = scores - row_step;
                p.promises = bundle->by_state + slot * stride;
                if (stage == STAYS) {
                    tops[slot] = take_stays(&p, bundle->markov, scores);
                    continue;
                }
                const vec edge = tops[slot] - promising;
                list_sources(&p, stage == REST ? lowest[slot] : edge,
                             stage == REST ? edge : tops[slot]);
                n_read += p.n_sources;
                lowest[slot] = raise_scores(&p, scores);
                if (stage == REST)
                    row_add(scores, likelihoods_at(s, slot, t + 1), stride);
            }
        }
    }
    return n_read;
}

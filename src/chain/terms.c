#include "chain/terms.h"

#include "simd/dispatch.h"

#include <string.h>

/* In cycles. A scattered term costs about one for each lane. */
enum { BLOCK_COST = 4 };

struct builder {
    lt_terms *terms;
    lt_edges edges;
    bool backward;
    size_t stride, lanes;
    size_t *by_block, *block_starts; /* the edges' numbers, sorted by block */
    size_t *tally, *term_of;         /* by key; all 0 and all SIZE_MAX between uses */
};

static size_t result_of(const struct builder *b, size_t edge)
{
    return (size_t)(b->backward ? b->edges.all[edge].from : b->edges.all[edge].to);
}

static size_t input_of(const struct builder *b, size_t edge)
{
    return (size_t)(b->backward ? b->edges.all[edge].to : b->edges.all[edge].from);
}

static void sort_by_block(const struct builder *b)
{
    for (size_t e = 0; e < b->edges.count; e++)
        b->block_starts[result_of(b, e) / b->lanes + 2]++;
    for (size_t block = 0; block < b->stride / b->lanes; block++)
        b->block_starts[block + 2] += b->block_starts[block + 1];
    for (size_t e = 0; e < b->edges.count; e++)
        b->by_block[b->block_starts[result_of(b, e) / b->lanes + 1]++] = e;
}

/* The input in lane 0 of the term that would hold an edge, or `stride` if there can be none. */
static size_t key_of(const struct builder *b, size_t edge, lt_term_kind kind)
{
    const size_t input = input_of(b, edge), lane = result_of(b, edge) % b->lanes;
    if (kind == LT_REPEATED)
        return input;
    return input >= lane && input - lane + b->lanes <= b->stride ? input - lane : b->stride;
}

/* Gives a term to each key with at least `least` of the edges, and moves the other edges to the
 * front. Returns how many those are. */
static size_t take_by_key(const struct builder *b, size_t *edges, size_t count, lt_term_kind kind,
                          size_t least)
{
    lt_terms *terms = b->terms;
    size_t n_left = 0;
    for (size_t i = 0; i < count; i++)
        b->tally[key_of(b, edges[i], kind)]++;
    for (size_t i = 0; i < count; i++) {
        const size_t edge = edges[i], key = key_of(b, edge, kind);
        if (key == b->stride || b->tally[key] < least) {
            edges[i] = edges[n_left];
            edges[n_left++] = edge;
            continue;
        }
        if (b->term_of[key] == SIZE_MAX)
            b->term_of[key] = terms->count++;
        terms->positions[edge] = b->term_of[key] * b->lanes + result_of(b, edge) % b->lanes;
    }
    for (size_t i = 0; i < count; i++) {
        b->tally[key_of(b, edges[i], kind)] = 0;
        b->term_of[key_of(b, edges[i], kind)] = SIZE_MAX;
    }
    return n_left;
}

/* Returns the terms that the edges would take. */
static size_t scatter(const struct builder *b, const size_t *edges, size_t count)
{
    size_t filled[LT_MOST_LANES] = {0}, n_terms = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t lane = result_of(b, edges[i]) % b->lanes;
        b->terms->positions[edges[i]] = (b->terms->count + filled[lane]++) * b->lanes + lane;
        n_terms = lt_max(n_terms, filled[lane]);
    }
    return n_terms;
}

static void lay_out_block(const struct builder *b, size_t block)
{
    lt_terms *terms = b->terms;
    size_t *edges = b->by_block + b->block_starts[block];
    size_t *starts = terms->starts + block * LT_N_TERM_KINDS;
    size_t count = b->block_starts[block + 1] - b->block_starts[block];
    const size_t least = b->lanes / 4 + 1;
    count = take_by_key(b, edges, count, LT_CONSECUTIVE, lt_max(least, 2));
    starts[LT_REPEATED] = terms->count;
    count = take_by_key(b, edges, count, LT_REPEATED, least);
    if (2 * count <= scatter(b, edges, count) * b->lanes)
        count = take_by_key(b, edges, count, LT_REPEATED, 1);
    starts[LT_SCATTERED] = terms->count;
    terms->count += scatter(b, edges, count);
    starts[LT_N_TERM_KINDS] = terms->count;
    terms->cost += BLOCK_COST + (starts[LT_SCATTERED] - starts[0]) +
                   (terms->count - starts[LT_SCATTERED]) * b->lanes;
}

static void write_inputs(const struct builder *b)
{
    const lt_terms *terms = b->terms;
    for (size_t e = 0; e < b->edges.count; e++) {
        const size_t *starts = terms->starts + result_of(b, e) / b->lanes * LT_N_TERM_KINDS;
        const size_t term = terms->positions[e] / b->lanes, input = input_of(b, e);
        terms->inputs[terms->positions[e]] = (int32_t)input;
        for (size_t lane = 0; term < starts[LT_SCATTERED] && lane < b->lanes; lane++)
            terms->inputs[term * b->lanes + lane] =
                (int32_t)(term < starts[LT_REPEATED] ? key_of(b, e, LT_CONSECUTIVE) + lane : input);
    }
}

void lt_terms_init(lt_terms *terms, lt_edges edges, bool backward, size_t stride, size_t lanes,
                   lt_arena *arena)
{
    const size_t n_blocks = stride / lanes;
    *terms = (lt_terms){.starts = LT_ZEROED(arena, size_t, n_blocks * LT_N_TERM_KINDS + 1),
                        .positions = LT_NEW(arena, size_t, edges.count)};
    lt_arena scratch = {0};
    const struct builder b = {terms,
                              edges,
                              backward,
                              stride,
                              lanes,
                              .by_block = LT_NEW(&scratch, size_t, edges.count),
                              .block_starts = LT_ZEROED(&scratch, size_t, n_blocks + 2),
                              .tally = LT_ZEROED(&scratch, size_t, stride + 1),
                              .term_of = LT_NEW(&scratch, size_t, stride + 1)};
    arena->failed |= scratch.failed;
    if (!arena->failed) {
        memset(b.term_of, 0xff, (stride + 1) * sizeof *b.term_of);
        sort_by_block(&b);
        for (size_t block = 0; block < n_blocks; block++)
            lay_out_block(&b, block);
        terms->inputs = LT_ZEROED(arena, int32_t, terms->count * lanes);
        terms->weights = LT_ZEROED(arena, double, terms->count *lanes);
        terms->logs = LT_NEW(arena, double, terms->count *lanes);
    }
    if (!arena->failed)
        write_inputs(&b);
    lt_arena_free(&scratch);
}

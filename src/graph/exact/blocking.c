#include "graph/exact/blocking.h"

#include <string.h>

/* Extents in vectors: a block holds runs long enough to stream, then a matrix product large enough
 * to repay its packing, then whatever still fits the first-level cache. */
enum { STREAM = 8, MOST_TERMS = 64, MOST_ROWS = 32, FILLED = 512, LARGEST_BLOCK = 8192 };

/* Cycles a vector, by spread, to bring it in; and to add its lanes to c one by one. */
static const double pack_cycles[] = {0.5, 0.5, 1.5, 5}, scatter_cycles = 16;

typedef enum place { OUTSIDE, IN_LANES, IN_BLOCK } place;
typedef enum kind { BATCH, ROW, COLUMN, TERM } kind;

typedef struct planner {
    lt_nest nest;
    uint8_t places[LT_MOST_LOOPS];
    size_t width;     /* lanes in a vector */
    size_t extent[3]; /* vectors of each table in the block */
    size_t along[4];  /* the block's extent in each kind of loop */
    lt_arena *arena;
} planner;

static kind kind_of(lt_offset stride)
{
    if (!stride[LT_C])
        return TERM;
    return !stride[LT_A] == !stride[LT_B] ? BATCH : stride[LT_A] ? ROW : COLUMN;
}

/* One loop for each prime factor, twos first, so that lanes and blocks never split a loop. */
static void factor_loops(const lt_nest *nest, lt_nest *factored)
{
    memcpy(factored->size, nest->size, sizeof nest->size);
    factored->depth = 0;
    for (size_t i = 0; i < nest->depth; i++) {
        lt_loop loop = nest->loops[i];
        for (uint32_t factor = 2; loop.count > 1;) {
            if (factor * factor > loop.count)
                factor = loop.count;
            if (loop.count % factor) {
                factor++;
                continue;
            }
            factored->loops[factored->depth++] = (lt_loop){.stride = loop.stride, .count = factor};
            loop.stride *= (int32_t)factor;
            loop.count /= factor;
        }
    }
}

/* ---- Lanes ---- */

static lt_offset least_of(lt_offset a, lt_offset b)
{
    return b + ((a - b) & (a < b));
}

/* For the three tables at once. `width` is a power of two. */
static void find_spreads(lt_offsets lanes, size_t width, lt_blocking *blocking)
{
    lt_offset off_row = {0}, off_place = {0};
    for (size_t v = 0; v < blocking->n_vectors; v++) {
        const lt_offset *at = lanes.at + lt_min(v * width, lanes.count - width);
        lt_offset origin = at[0];
        for (size_t lane = 1; lane < width; lane++)
            origin = least_of(origin, at[lane]);
        for (size_t lane = 0; lane < width; lane++) {
            lt_offset relative = at[lane] - origin;
            off_row |= relative ^ (int32_t)lane;
            off_place |= relative;
            LT_UNROLL
            for (size_t side = 0; side < 3; side++)
                blocking->sides[side].lanes[v * width + lane] = relative[side];
        }
        blocking->origins[v] = origin;
    }
    for (size_t side = 0; side < 3; side++)
        blocking->sides[side].spread = !off_row[side]                     ? LT_IN_A_ROW
                                       : !off_place[side]                 ? LT_IN_ONE_PLACE
                                       : off_place[side] < (int32_t)width ? LT_IN_A_WINDOW
                                                                          : LT_FAR_APART;
}

static double estimate_cycles(const planner *p, const lt_blocking *blocking)
{
    double vectors[3], products = (double)blocking->n_vectors;
    vectors[LT_A] = vectors[LT_B] = vectors[LT_C] = products;
    for (size_t i = 0; i < p->nest.depth; i++) {
        const lt_loop *loop = &p->nest.loops[i];
        if (p->places[i] == IN_LANES)
            continue;
        products *= loop->count;
        for (size_t side = 0; side < 3; side++)
            vectors[side] *= loop->stride[side] ? loop->count : 1;
    }
    return 0.6 * products + pack_cycles[blocking->sides[LT_A].spread] * vectors[LT_A] +
           pack_cycles[blocking->sides[LT_B].spread] * vectors[LT_B] +
           (blocking->scatters ? scatter_cycles : 2) * vectors[LT_C];
}

/* Puts the fastest loops of table `lead` into the lanes, until few lanes are wasted. */
static bool try_lanes(planner *p, size_t lead, lt_blocking *blocking)
{
    lt_loop loops[LT_MOST_LOOPS];
    size_t depth = 0, length = 1, width = p->width;
    *blocking = (lt_blocking){0};
    for (size_t i = 0; i < p->nest.depth; i++) {
        const lt_loop *loop = &p->nest.loops[i];
        bool enough = length >= width && 5 * length >= 4 * lt_round_up(length, width);
        p->places[i] = loop->stride[lead] && !enough ? IN_LANES : OUTSIDE;
        if (p->places[i] == IN_LANES) {
            loops[depth++] = *loop;
            length *= loop->count;
            blocking->scatters |= !loop->stride[LT_C];
        }
    }
    blocking->n_vectors = lt_ceil_div(length, width);
    blocking->n_repeated = blocking->n_vectors * width - length;
    lt_offsets lanes = lt_offsets_of(loops, depth, 0, p->arena);
    blocking->origins = LT_NEW(p->arena, lt_offset, blocking->n_vectors);
    int32_t *relative = LT_NEW(p->arena, int32_t, 3 * blocking->n_vectors * width);
    if (p->arena->failed)
        return false;
    for (size_t side = 0; side < 3; side++)
        blocking->sides[side].lanes = relative + side * blocking->n_vectors * width;
    find_spreads(lanes, width, blocking);
    blocking->scatters |= blocking->sides[LT_C].spread != LT_IN_A_ROW;
    blocking->cycles = estimate_cycles(p, blocking);
    return true;
}

static bool choose_lanes(planner *p, lt_blocking *blocking)
{
    size_t best = 3, last = 3;
    double least = INFINITY;
    for (size_t lead = 3; lead--;) {
        if (p->nest.size[lead] < p->width)
            continue;
        if (!try_lanes(p, last = lead, blocking))
            return false;
        if (!blocking->scatters && blocking->sides[LT_A].spread != LT_FAR_APART &&
            blocking->sides[LT_B].spread != LT_FAR_APART)
            return true;
        best = blocking->cycles < least ? lead : best;
        least = fmin(least, blocking->cycles);
    }
    return best == last || try_lanes(p, best, blocking);
}

static lt_offset swap_offset(lt_offset offset)
{
    return (lt_offset){offset[LT_B], offset[LT_A], offset[LT_C]};
}

static void keep_splat_on_b(planner *p, lt_blocking *blocking)
{
    lt_side *sides = blocking->sides;
    if (sides[LT_A].spread != LT_IN_ONE_PLACE)
        return;
    if (sides[LT_B].spread == LT_IN_ONE_PLACE) {
        sides[LT_A].spread = LT_IN_A_WINDOW;
        return;
    }
    blocking->swapped = true;
    lt_side side = sides[LT_A];
    sides[LT_A] = sides[LT_B];
    sides[LT_B] = side;
    size_t size = p->nest.size[LT_A];
    p->nest.size[LT_A] = p->nest.size[LT_B];
    p->nest.size[LT_B] = size;
    for (size_t v = 0; v < blocking->n_vectors; v++)
        blocking->origins[v] = swap_offset(blocking->origins[v]);
    for (size_t i = 0; i < p->nest.depth; i++)
        p->nest.loops[i].stride = swap_offset(p->nest.loops[i].stride);
}

/* ---- Blocks ---- */

static void take_if_it_fits(planner *p, size_t i, size_t most)
{
    const lt_loop *loop = &p->nest.loops[i];
    size_t extent[3], total = 0;
    for (size_t side = 0; side < 3; side++)
        total += extent[side] = p->extent[side] * (loop->stride[side] ? loop->count : 1);
    if (p->places[i] != OUTSIDE || total > most)
        return;
    p->places[i] = IN_BLOCK;
    p->along[kind_of(loop->stride)] *= loop->count;
    for (size_t side = 0; side < 3; side++)
        p->extent[side] = extent[side];
}

static size_t largest_side(const lt_nest *nest)
{
    size_t side = nest->size[LT_A] > nest->size[LT_B] ? LT_A : LT_B;
    return nest->size[side] > nest->size[LT_C] ? side : LT_C;
}

static void choose_block(planner *p)
{
    const lt_loop *loops = p->nest.loops;
    size_t largest = largest_side(&p->nest);
    for (size_t i = 0; i < p->nest.depth && p->extent[largest] < STREAM; i++) {
        if (loops[i].stride[largest])
            take_if_it_fits(p, i, LARGEST_BLOCK);
    }
    for (size_t share = 8; share; share /= 8) {
        for (size_t i = 0; i < p->nest.depth; i++) {
            kind kind = kind_of(loops[i].stride);
            if (kind != BATCH && p->along[kind] * share < (kind == TERM ? MOST_TERMS : MOST_ROWS))
                take_if_it_fits(p, i, LARGEST_BLOCK);
        }
    }
    for (size_t i = 0; i < p->nest.depth; i++)
        take_if_it_fits(p, i, FILLED);
}

/* A tile's step is bound by its multiply-adds or by its loads. */
static void choose_tile(const planner *p, size_t registers, lt_blocking *blocking)
{
    size_t least = SIZE_MAX;
    for (size_t rows = 1; rows <= 4; rows *= 2) {
        for (size_t columns = 1; columns <= 4 && 2 * rows * columns <= registers; columns *= 2) {
            size_t cost = lt_ceil_div(p->along[ROW], rows) *
                          lt_ceil_div(p->along[COLUMN], columns) *
                          (lt_max(rows * columns, rows + columns) + 4);
            if (cost < least) {
                least = cost;
                blocking->tile_rows = rows;
                blocking->tile_columns = columns;
            }
        }
    }
}

static void list_outer_loops(const planner *p, lt_blocking *blocking)
{
    lt_loop entries[LT_MOST_LOOPS], terms[LT_MOST_LOOPS];
    size_t n_entries = 0, n_terms = 0;
    size_t operand = p->nest.size[LT_A] > p->nest.size[LT_B] ? LT_A : LT_B;
    /* Fastest are the loops during which the larger operand's block stays where it is. */
    for (int moves = 0; moves < 2; moves++) {
        for (size_t i = 0; i < p->nest.depth; i++) {
            const lt_loop *loop = &p->nest.loops[i];
            if (p->places[i] == OUTSIDE && (loop->stride[operand] != 0) == moves)
                *(loop->stride[LT_C] ? &entries[n_entries++] : &terms[n_terms++]) = *loop;
        }
    }
    blocking->outer_entries = lt_offsets_of(entries, n_entries, 0, p->arena);
    blocking->outer_terms = lt_offsets_of(terms, n_terms, 0, p->arena);
}

/* Strides that are powers of two make a much reused block evict itself, unless it is packed. */
static bool needs_pack(const planner *p, const lt_blocking *blocking, size_t side)
{
    if (side == LT_C)
        return blocking->scatters || blocking->outer_terms.count > 1;
    size_t uses = p->along[side == LT_A ? COLUMN : ROW];
    return blocking->sides[side].spread >= LT_IN_A_WINDOW ||
           (uses >= 16 && p->along[TERM] >= 8 && p->nest.size[side] > 4096);
}

/* Lays a pack out with the terms fastest, and points the block's loops at it. */
static void plan_pack(planner *p, lt_blocking *blocking, size_t side)
{
    bool single = side == LT_B && blocking->sides[side].spread == LT_IN_ONE_PLACE;
    int32_t size = single ? 1 : (int32_t)p->width, packed[LT_MOST_LOOPS] = {0};
    for (int terms = 1; terms >= 0; terms--) {
        for (size_t i = 0; i < p->nest.depth; i++) {
            const lt_loop *loop = &p->nest.loops[i];
            if (p->places[i] == IN_BLOCK && loop->stride[side] &&
                (loop->stride[LT_C] == 0) == terms) {
                packed[i] = size;
                size *= (int32_t)loop->count;
            }
        }
    }
    lt_loop moves[LT_MOST_LOOPS];
    size_t depth = 0;
    for (size_t i = 0; i < p->nest.depth; i++) {
        lt_loop *loop = &p->nest.loops[i];
        if (packed[i]) {
            moves[depth++] =
                (lt_loop){.stride = {loop->stride[side], packed[i]}, .count = loop->count};
            loop->stride[side] = packed[i];
        }
    }
    blocking->sides[side].moves = lt_offsets_of(moves, depth, 0, p->arena);
    blocking->sides[side].pack = blocking->scratch;
    blocking->scratch += lt_round_up(blocking->n_vectors * (size_t)size, LT_MOST_LANES);
    for (size_t v = 0; v < blocking->n_vectors; v++)
        blocking->block_origins[v][side] = (int32_t)v * size;
}

static lt_offsets list_block_loops(const planner *p, kind kind, size_t multiple)
{
    lt_loop loops[LT_MOST_LOOPS];
    size_t depth = 0;
    for (size_t i = 0; i < p->nest.depth; i++) {
        if (p->places[i] == IN_BLOCK && kind_of(p->nest.loops[i].stride) == kind)
            loops[depth++] = p->nest.loops[i];
    }
    lt_offsets offsets = lt_offsets_of(loops, depth, multiple - 1, p->arena);
    for (; offsets.at && offsets.count % multiple; offsets.count++)
        offsets.at[offsets.count] = offsets.at[offsets.count - 1];
    return offsets;
}

lt_blocking *lt_blocking_plan(const lt_nest *nest, lt_arena *arena)
{
    const struct lt_blocking_kernels *kernels = LT_KERNELS(lt_blocking_kernels);
    planner p = {.width = kernels->lanes, .along = {1, 1, 1, 1}, .arena = arena};
    factor_loops(nest, &p.nest);
    lt_blocking *blocking = LT_NEW(arena, lt_blocking, 1);
    if (!blocking || !choose_lanes(&p, blocking))
        return NULL;
    keep_splat_on_b(&p, blocking);
    p.extent[LT_A] = p.extent[LT_B] = p.extent[LT_C] = blocking->n_vectors;
    choose_block(&p);
    choose_tile(&p, kernels->registers, blocking);
    list_outer_loops(&p, blocking);

    blocking->block_origins =
        lt_arena_copy(arena, blocking->origins, blocking->n_vectors, sizeof(lt_offset));
    for (size_t side = 0; side < 3 && !arena->failed; side++) {
        if (needs_pack(&p, blocking, side))
            plan_pack(&p, blocking, side);
    }
    blocking->batch = list_block_loops(&p, BATCH, 1);
    blocking->rows = list_block_loops(&p, ROW, blocking->tile_rows);
    blocking->columns = list_block_loops(&p, COLUMN, blocking->tile_columns);
    blocking->terms = list_block_loops(&p, TERM, 1);
    return arena->failed ? NULL : blocking;
}

#include "graph/exact/blocking.h"

#include "simd/lanes.h"
#include "simd/vmath.h"

#include <float.h>

enum { MOST_TILE = 4 };

/* What the register tiles are specialised on. */
typedef struct tiling {
    size_t rows, columns;
    lt_algebra algebra;
    bool splat; /* b is the same in every lane */
} tiling;

LT_INLINE vec load_b(const double *b, bool splat)
{
    return splat ? vec_splat(*b) : vec_load(b);
}

/* sum[i][j] += a[i][k] * b[j][k], over the block's terms k. */
LT_INLINE void add_terms(tiling t, lt_offsets terms, const double *const *a, const double *const *b,
                         lt_offset at, vec sum[MOST_TILE][MOST_TILE])
{
    for (size_t k = 0; k < terms.count; k++) {
        ptrdiff_t in_a = at[LT_A] + terms.at[k][LT_A], in_b = at[LT_B] + terms.at[k][LT_B];
        vec from_a[MOST_TILE];
        LT_UNROLL
        for (size_t i = 0; i < t.rows; i++)
            from_a[i] = vec_load(a[i] + in_a);
        LT_UNROLL
        for (size_t j = 0; j < t.columns; j++) {
            vec from_b = load_b(b[j] + in_b, t.splat);
            LT_UNROLL
            for (size_t i = 0; i < t.rows; i++)
                sum[i][j] = t.algebra == LT_SUM_PRODUCT ? vec_fma(from_a[i], from_b, sum[i][j])
                                                        : vec_max(from_a[i] + from_b, sum[i][j]);
        }
    }
}

LT_INLINE void run_tile(tiling t, const lt_blocking *blocking, lt_operands block,
                        const lt_offset *rows, const lt_offset *columns, bool fresh)
{
    const lt_offsets batch = blocking->batch, terms = blocking->terms;
    const double *a[MOST_TILE], *b[MOST_TILE];
    LT_UNROLL
    for (size_t i = 0; i < t.rows; i++)
        a[i] = block.a + rows[i][LT_A];
    LT_UNROLL
    for (size_t j = 0; j < t.columns; j++)
        b[j] = block.b + columns[j][LT_B];
    for (size_t item = 0; item < batch.count; item++) {
        double *c = block.c + batch.at[item][LT_C];
        vec sum[MOST_TILE][MOST_TILE];
        LT_UNROLL
        for (size_t i = 0; i < t.rows; i++) {
            LT_UNROLL
            for (size_t j = 0; j < t.columns; j++)
                sum[i][j] = vec_splat(lt_empty_sum(t.algebra));
        }
        if (!fresh) {
            LT_UNROLL
            for (size_t i = 0; i < t.rows; i++) {
                LT_UNROLL
                for (size_t j = 0; j < t.columns; j++)
                    sum[i][j] = vec_load(c + rows[i][LT_C] + columns[j][LT_C]);
            }
        }
        add_terms(t, terms, a, b, batch.at[item], sum);
        LT_UNROLL
        for (size_t i = 0; i < t.rows; i++) {
            LT_UNROLL
            for (size_t j = 0; j < t.columns; j++)
                vec_store(c + rows[i][LT_C] + columns[j][LT_C], sum[i][j]);
        }
    }
}

LT_INLINE void run_tiles(tiling t, const lt_blocking *blocking, lt_operands block, bool fresh)
{
    const lt_offsets rows = blocking->rows, columns = blocking->columns;
    for (size_t i = 0; i < rows.count; i += t.rows) {
        for (size_t j = 0; j < columns.count; j += t.columns)
            run_tile(t, blocking, block, rows.at + i, columns.at + j, fresh);
    }
}

LT_INLINE void pick_columns(tiling t, const lt_blocking *blocking, lt_operands block, bool fresh)
{
    if (blocking->tile_columns == 1)
        run_tiles((tiling){t.rows, 1, t.algebra, t.splat}, blocking, block, fresh);
    else if (blocking->tile_columns == 2 || 2 * t.rows * 4 > VEC_REGISTERS)
        run_tiles((tiling){t.rows, 2, t.algebra, t.splat}, blocking, block, fresh);
    else
        run_tiles((tiling){t.rows, 4, t.algebra, t.splat}, blocking, block, fresh);
}

LT_INLINE void pick_rows(tiling t, const lt_blocking *blocking, lt_operands block, bool fresh)
{
    if (blocking->tile_rows == 1)
        pick_columns((tiling){1, 0, t.algebra, t.splat}, blocking, block, fresh);
    else if (blocking->tile_rows == 2)
        pick_columns((tiling){2, 0, t.algebra, t.splat}, blocking, block, fresh);
    else
        pick_columns((tiling){4, 0, t.algebra, t.splat}, blocking, block, fresh);
}

LT_INLINE void pick_splat(lt_algebra algebra, const lt_blocking *blocking, lt_operands block,
                          bool fresh)
{
    if (blocking->sides[LT_B].spread == LT_IN_ONE_PLACE)
        pick_rows((tiling){.algebra = algebra, .splat = true}, blocking, block, fresh);
    else
        pick_rows((tiling){.algebra = algebra, .splat = false}, blocking, block, fresh);
}

static __attribute__((noinline)) void run_sum_product(const lt_blocking *blocking,
                                                      lt_operands block, bool fresh)
{
    pick_splat(LT_SUM_PRODUCT, blocking, block, fresh);
}

static __attribute__((noinline)) void run_max_plus(const lt_blocking *blocking, lt_operands block,
                                                   bool fresh)
{
    pick_splat(LT_MAX_PLUS, blocking, block, fresh);
}

/* log(exp(sum) + sum_k exp(a[k] + b[k])), shifted by its largest term. */
static vec add_log_terms(lt_offsets terms, const double *a, const double *b, bool splat, vec sum,
                         bool fresh)
{
    vec largest[MOST_TILE][MOST_TILE] = {{sum}};
    add_terms((tiling){1, 1, LT_MAX_PLUS, splat}, terms, &a, &b, (lt_offset){0}, largest);
    if (fresh && terms.count == 1)
        return largest[0][0];
    vec shift = vec_max(largest[0][0], vec_splat(-DBL_MAX));
    vec total = fresh ? vec_zero() : vec_exp(sum - shift);
    for (size_t k = 0; k < terms.count; k++)
        total +=
            vec_exp(vec_load(a + terms.at[k][LT_A]) + load_b(b + terms.at[k][LT_B], splat) - shift);
    return shift + vec_log(total);
}

static __attribute__((noinline)) void run_log_sum(const lt_blocking *blocking, lt_operands block,
                                                  bool fresh)
{
    bool splat = blocking->sides[LT_B].spread == LT_IN_ONE_PLACE;
    const lt_offset *rows = blocking->rows.at, *columns = blocking->columns.at;
    for (size_t i = 0; i < blocking->rows.count; i++) {
        for (size_t j = 0; j < blocking->columns.count; j++) {
            if ((i && rows[i][LT_C] == rows[i - 1][LT_C]) ||
                (j && columns[j][LT_C] == columns[j - 1][LT_C]))
                continue;
            for (size_t item = 0; item < blocking->batch.count; item++) {
                lt_offset at = rows[i] + columns[j] + blocking->batch.at[item];
                double *c = block.c + at[LT_C];
                vec_store(c,
                          add_log_terms(blocking->terms, block.a + at[LT_A], block.b + at[LT_B],
                                        splat, fresh ? vec_splat(-INFINITY) : vec_load(c), fresh));
            }
        }
    }
}

/* Packs a vector's worth of vectors that lie next to each other in the table. */
LT_INLINE void pack_square(const lt_offset *moves, const int32_t *lanes, const double *table,
                           double *pack)
{
    vec square[VEC_LANES];
    LT_UNROLL
    for (size_t i = 0; i < VEC_LANES; i++)
        square[i] = vec_load(table + moves[0][0] + lanes[i]);
    vec_transpose(square);
    LT_UNROLL
    for (size_t i = 0; i < VEC_LANES; i++)
        vec_store(pack + moves[i][1], square[i]);
}

LT_INLINE bool are_in_a_row(lt_offsets moves, size_t first)
{
    bool in_a_row = first + VEC_LANES <= moves.count;
    for (size_t i = VEC_LANES; in_a_row && --i;)
        in_a_row = moves.at[first + i][0] == moves.at[first][0] + (int32_t)i;
    return in_a_row;
}

LT_INLINE void pack_vectors(lt_spread spread, lt_offsets moves, const int32_t *relative,
                            const double *table, double *pack)
{
    int32_t lanes[VEC_LANES];
    memcpy(lanes, relative, sizeof lanes);
    ivec window = __builtin_convertvector(index_load(lanes), ivec);
    for (size_t i = 0; i < moves.count; i++) {
        if (spread == LT_FAR_APART && are_in_a_row(moves, i)) {
            pack_square(moves.at + i, lanes, table, pack);
            i += VEC_LANES - 1;
            continue;
        }
        const double *source = table + moves.at[i][0];
        double *target = pack + moves.at[i][1];
        if (spread == LT_IN_ONE_PLACE)
            *target = *source;
        else if (spread == LT_IN_A_ROW)
            vec_store(target, vec_load(source));
        else if (spread == LT_IN_A_WINDOW)
            vec_store(target, vec_permute(vec_load(source), window));
        else
            vec_store(target, vec_gather(source, lanes));
    }
}

static void pack_block(const lt_blocking *blocking, size_t which, const double *table, double *pack)
{
    const lt_side *side = &blocking->sides[which];
    for (size_t v = 0; v < blocking->n_vectors; v++) {
        const double *source = table + blocking->origins[v][which];
        double *target = pack + blocking->block_origins[v][which];
        const int32_t *lanes = side->lanes + v * VEC_LANES;
        if (side->spread == LT_IN_ONE_PLACE)
            pack_vectors(LT_IN_ONE_PLACE, side->moves, lanes, source, target);
        else if (side->spread == LT_IN_A_ROW)
            pack_vectors(LT_IN_A_ROW, side->moves, lanes, source, target);
        else if (side->spread == LT_IN_A_WINDOW)
            pack_vectors(LT_IN_A_WINDOW, side->moves, lanes, source, target);
        else
            pack_vectors(LT_FAR_APART, side->moves, lanes, source, target);
    }
}

LT_INLINE void scatter_lanes(lt_algebra algebra, lt_offsets moves, size_t lane, int32_t relative,
                             const double *pack, double *table)
{
    for (size_t i = 0; i < moves.count; i++) {
        double *target = table + moves.at[i][0] + relative;
        *target = lt_add_in(algebra, *target, pack[(size_t)moves.at[i][1] + lane]);
    }
}

static void unpack_block(const lt_blocking *blocking, lt_algebra algebra, const double *pack,
                         double *table)
{
    const lt_side *side = &blocking->sides[LT_C];
    for (size_t v = 0; v < blocking->n_vectors; v++) {
        const double *source = pack + blocking->block_origins[v][LT_C];
        double *target = table + blocking->origins[v][LT_C];
        if (!blocking->scatters) {
            for (size_t i = 0; i < side->moves.count; i++)
                vec_store(target + side->moves.at[i][0], vec_load(source + side->moves.at[i][1]));
            continue;
        }
        size_t first = v + 1 == blocking->n_vectors ? blocking->n_repeated : 0;
        for (size_t lane = first; lane < VEC_LANES; lane++) {
            int32_t relative = side->lanes[v * VEC_LANES + lane];
            if (algebra == LT_SUM_PRODUCT)
                scatter_lanes(LT_SUM_PRODUCT, side->moves, lane, relative, source, target);
            else
                scatter_lanes(algebra, side->moves, lane, relative, source, target);
        }
    }
}

/* Where the tiles find an operand's block. `held` is the block that its pack holds. */
static const double *fetch(const lt_blocking *blocking, size_t which, const double *block,
                           const double **held, double *scratch)
{
    const lt_side *side = &blocking->sides[which];
    if (!side->moves.count)
        return block;
    if (*held != block)
        pack_block(blocking, which, block, scratch + side->pack);
    *held = block;
    return scratch + side->pack;
}

static void run_blocks(const lt_blocking *blocking, lt_operands operands, lt_range entries,
                       lt_range terms, double *scratch)
{
    void (*run)(const lt_blocking *, lt_operands, bool) =
        operands.algebra == LT_SUM_PRODUCT ? run_sum_product
        : operands.algebra == LT_MAX_PLUS  ? run_max_plus
                                           : run_log_sum;
    const double *held_a = NULL, *held_b = NULL;
    bool packs_c = blocking->sides[LT_C].moves.count;
    for (size_t entry = entries.first; entry < entries.end; entry++) {
        double *target = operands.c + blocking->outer_entries.at[entry][LT_C];
        double *c = packs_c ? scratch + blocking->sides[LT_C].pack : target;
        for (size_t term = terms.first; term < terms.end; term++) {
            lt_offset at = blocking->outer_entries.at[entry] + blocking->outer_terms.at[term];
            const double *a = fetch(blocking, LT_A, operands.a + at[LT_A], &held_a, scratch);
            const double *b = fetch(blocking, LT_B, operands.b + at[LT_B], &held_b, scratch);
            for (size_t v = 0; v < blocking->n_vectors; v++) {
                lt_offset origin = blocking->block_origins[v];
                lt_operands block = {a + origin[LT_A], b + origin[LT_B], c + origin[LT_C],
                                     operands.algebra};
                run(blocking, block, term == terms.first);
            }
        }
        if (packs_c)
            unpack_block(blocking, operands.algebra, c, target);
    }
}

const struct lt_blocking_kernels LT_KERNEL(lt_blocking_kernels) = {
    .lanes = VEC_LANES, .registers = VEC_REGISTERS, .run = run_blocks};

#include "graph/exact/contraction.h"

#include "base/error.h"
#include "base/parallel.h"
#include "graph/exact/blocking.h"

/* Below this many multiply-adds, planning the blocks takes longer than plain loops do. */
static const double small_operations = 2048;

/* Cycles of a task: enough to be worth handing over, and few enough to notice a cancel. */
static const double least_task = 1e4;
static const double most_task = 4e6;

enum { USUAL_TASKS = 16, MOST_PARTIAL_ENTRIES = 1 << 18, ENTRIES_AT_ONCE = 4 };

void lt_nest_from_scopes(const uint32_t *sizes, const lt_scope scopes[3], lt_nest *nest)
{
    size_t left[3] = {scopes[0].arity, scopes[1].arity, scopes[2].arity}, size[3] = {1, 1, 1};
    size_t depth = 0;
    double operations = 1;
    while (left[0] | left[1] | left[2]) {
        size_t after[3]; /* one more than each scope's fastest variable */
        LT_UNROLL
        for (size_t side = 0; side < 3; side++)
            after[side] = left[side] ? scopes[side].variables[left[side] - 1] + (size_t)1 : 0;
        size_t fastest = lt_max(lt_max(after[0], after[1]), after[2]);
        lt_loop loop = {.count = sizes[fastest - 1], .variable = (uint32_t)fastest - 1};
        LT_UNROLL
        for (size_t side = 0; side < 3; side++) {
            bool holds = after[side] == fastest;
            loop.stride[side] = holds ? (int32_t)size[side] : 0;
            size[side] *= holds ? loop.count : 1;
            left[side] -= holds;
        }
        operations *= loop.count;
        nest->loops[depth++] = loop;
    }
    nest->depth = depth;
    nest->operations = operations;
    for (size_t side = 0; side < 3; side++)
        nest->size[side] = size[side];
}

/* Extends `count` positions by one slower loop. */
static size_t extend(lt_offset *at, size_t count, lt_loop loop)
{
    size_t end = count * loop.count;
    for (size_t i = count; i < end; i++)
        at[i] = at[i - count] + loop.stride;
    return end;
}

lt_offsets lt_offsets_of(const lt_loop *loops, size_t depth, size_t spare, lt_arena *arena)
{
    size_t count = 1;
    for (size_t i = 0; i < depth; i++)
        count *= loops[i].count;
    lt_offsets offsets = {LT_NEW(arena, lt_offset, count + spare), 1};
    if (offsets.at) {
        offsets.at[0] = (lt_offset){0};
        for (size_t i = 0; i < depth; i++)
            offsets.count = extend(offsets.at, offsets.count, loops[i]);
    }
    return offsets;
}

bool lt_contraction_compile(const uint32_t *sizes, const lt_scope scopes[3], bool reused,
                            lt_arena *arena, lt_contraction *contraction)
{
    lt_nest nest;
    lt_nest_from_scopes(sizes, scopes, &nest);
    size_t size = nest.size[LT_C], n_terms = (size_t)(nest.operations / (double)size);
    *contraction =
        (lt_contraction){.size = {nest.size[LT_A], nest.size[LT_B], size}, .n_terms = n_terms};
    if (nest.operations >= (reused ? 32 : small_operations) &&
        lt_max(size, lt_max(nest.size[LT_A], nest.size[LT_B])) >= LT_MOST_LANES) {
        contraction->blocking = lt_blocking_plan(&nest, arena);
        return contraction->blocking;
    }
    lt_offset *entries = contraction->entries = LT_NEW(arena, lt_offset, size + n_terms);
    if (!entries)
        return false;
    lt_offset *terms = contraction->terms = entries + size;
    entries[0] = terms[0] = (lt_offset){0};
    size = n_terms = 1;
    for (size_t i = 0; i < nest.depth; i++) {
        if (nest.loops[i].stride[LT_C])
            size = extend(entries, size, nest.loops[i]);
        else
            n_terms = extend(terms, n_terms, nest.loops[i]);
    }
    return true;
}

double *lt_workspace_reserve(lt_workspace *workspace, size_t count)
{
    if (count > workspace->room || !workspace->values) {
        count = lt_max(count, 2 * workspace->room);
        lt_arena_free(&workspace->arena);
        workspace->values = LT_NEW(&workspace->arena, double, count + LT_TABLE_PADDING);
        workspace->room = workspace->values ? count : 0;
    }
    return workspace->values;
}

/* `count` entries side by side, which hides the latency of their sums. */
LT_INLINE void run_entries(const lt_contraction *contraction, lt_operands operands,
                           lt_algebra algebra, size_t first, size_t count)
{
    const lt_offset *entries = contraction->entries + first, *terms = contraction->terms;
    const double *a[ENTRIES_AT_ONCE], *b[ENTRIES_AT_ONCE];
    double sums[ENTRIES_AT_ONCE];
    LT_UNROLL
    for (size_t i = 0; i < count; i++) {
        a[i] = operands.a + entries[i][LT_A];
        b[i] = operands.b + entries[i][LT_B];
        sums[i] = algebra == LT_SUM_PRODUCT ? *a[i] * *b[i] : *a[i] + *b[i];
    }
    for (size_t k = 1; k < contraction->n_terms; k++) {
        LT_UNROLL
        for (size_t i = 0; i < count; i++) {
            double x = a[i][terms[k][LT_A]], y = b[i][terms[k][LT_B]];
            sums[i] = lt_add_in(algebra, sums[i], algebra == LT_SUM_PRODUCT ? x * y : x + y);
        }
    }
    LT_UNROLL
    for (size_t i = 0; i < count; i++)
        operands.c[first + i] = sums[i];
}

LT_INLINE void run_small(const lt_contraction *contraction, lt_operands operands,
                         lt_algebra algebra)
{
    const size_t size = contraction->size[LT_C];
    size_t i = 0;
    for (; algebra != LT_LOG_SUM && i + ENTRIES_AT_ONCE <= size; i += ENTRIES_AT_ONCE)
        run_entries(contraction, operands, algebra, i, ENTRIES_AT_ONCE);
    for (; i < size; i++)
        run_entries(contraction, operands, algebra, i, 1);
}

/* Tasks share out the blocks of c. Where c has too few, the terms are cut into pieces instead, each
 * summed into a copy of c. The cut depends on the contraction alone, so threads change no bit. */
typedef struct shared_work {
    const lt_blocking *blocking;
    lt_operands operands;
    size_t n_tasks, n_pieces, stride; /* from one copy of c to the next */
    double *partial, *scratch;
} shared_work;

static lt_range share_of(size_t count, size_t share, size_t n_shares)
{
    return (lt_range){count * share / n_shares, count * (share + 1) / n_shares};
}

static latens_status run_task(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)error;
    const shared_work *work = context;
    const lt_blocking *blocking = work->blocking;
    size_t piece = task % work->n_pieces;
    lt_operands operands = work->operands;
    operands.c = piece ? work->partial + (piece - 1) * work->stride : operands.c;
    LT_KERNELS(lt_blocking_kernels)
        ->run(blocking, operands,
              share_of(blocking->outer_entries.count, task / work->n_pieces, work->n_tasks),
              share_of(blocking->outer_terms.count, piece, work->n_pieces),
              work->scratch + worker * blocking->scratch);
    return LATENS_OK;
}

static void share_out(shared_work *work, size_t size)
{
    const lt_blocking *blocking = work->blocking;
    double wanted =
        fmax(fmin(blocking->cycles / least_task, USUAL_TASKS), blocking->cycles / most_task);
    work->n_tasks = lt_min((size_t)fmax(wanted, 1), blocking->outer_entries.count);
    work->n_pieces = lt_min((size_t)wanted / work->n_tasks, blocking->outer_terms.count / 4);
    work->n_pieces = lt_max(lt_min(work->n_pieces, MOST_PARTIAL_ENTRIES / size), 1);
}

static void fill(double *values, size_t count, double value)
{
    for (size_t i = 0; i < count; i++)
        values[i] = value;
}

static latens_status run_large(const lt_contraction *contraction, lt_operands operands,
                               lt_workspace *workspace, latens_error *error)
{
    const lt_blocking *blocking = contraction->blocking;
    shared_work work = {.blocking = blocking, .operands = operands, .n_tasks = 1, .n_pieces = 1};
    if (blocking->swapped) {
        work.operands.a = operands.b;
        work.operands.b = operands.a;
    }
    size_t size = contraction->size[LT_C], n_workers = 1;
    if (blocking->cycles >= 2 * least_task) {
        share_out(&work, size);
        n_workers = lt_workers_for(work.n_tasks * work.n_pieces);
    }
    work.stride = lt_round_up(size, LT_MOST_LANES);
    size_t n_partial = (work.n_pieces - 1) * work.stride;
    work.partial = lt_workspace_reserve(workspace, n_partial + n_workers * blocking->scratch);
    if (!work.partial)
        return lt_fail_memory(error);
    work.scratch = work.partial + n_partial;
    if (blocking->scatters) {
        fill(operands.c, size, lt_empty_sum(operands.algebra));
        fill(work.partial, n_partial, lt_empty_sum(operands.algebra));
    }
    if (work.n_tasks * work.n_pieces == 1) {
        LT_KERNELS(lt_blocking_kernels)
            ->run(blocking, work.operands, (lt_range){0, blocking->outer_entries.count},
                  (lt_range){0, blocking->outer_terms.count}, work.scratch);
        return LATENS_OK;
    }
    latens_status status =
        lt_parallel_for(work.n_tasks * work.n_pieces, n_workers, run_task, &work, error);
    for (size_t start = 0; start < n_partial && !status; start += work.stride) {
        for (size_t i = 0; i < size; i++)
            operands.c[i] = lt_add_in(operands.algebra, operands.c[i], work.partial[start + i]);
    }
    return status;
}

latens_status lt_contraction_run(const lt_contraction *contraction, lt_operands operands,
                                 lt_workspace *workspace, latens_error *error)
{
    if (contraction->blocking)
        return run_large(contraction, operands, workspace, error);
    if (operands.algebra == LT_SUM_PRODUCT)
        run_small(contraction, operands, LT_SUM_PRODUCT);
    else if (operands.algebra == LT_MAX_PLUS)
        run_small(contraction, operands, LT_MAX_PLUS);
    else
        run_small(contraction, operands, LT_LOG_SUM);
    return LATENS_OK;
}

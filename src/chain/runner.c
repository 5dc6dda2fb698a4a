#include "chain/runner.h"

#include "base/error.h"
#include "base/parallel.h"

#include <stdlib.h>
#include <string.h>

enum {
    STORAGE_BYTES = 64 << 20,
    LEAST_TASK_CYCLES = 60000, /* well above the cost of handing a task to a thread */
    STRETCH_CYCLES = 150,      /* to start and end one, however short */
    TASK_SPREAD = 8,
    SHORT_LENGTHS = 128, /* those below it are sorted by counting */
};

size_t lt_storable_rows(const lt_chain_job *job)
{
    if (job->verb == LT_CHAIN_FILTER)
        return SIZE_MAX;
    size_t row_bytes =
        job->markov->stride * sizeof(double) * (job->verb == LT_CHAIN_SMOOTH ? 2 : 1);
    return lt_max(STORAGE_BYTES / row_bytes, (size_t)LT_TILE * LT_BUNDLE);
}

size_t lt_statistics_size(const lt_chain_job *job)
{
    const lt_row_source *source = job->source;
    if (!job->statistics)
        return 0;
    return source->table ? source->table->n_codes * job->markov->stride : source->n_statistics;
}

size_t lt_statistics_room(const lt_chain_job *job)
{
    return lt_statistics_size(job) * (lt_slot_counts_step(job) ? LT_BUNDLE : 1);
}

/* A table's emissions are touched only by tiles in logs, and so come after all that is sure to be.
 */
static void allocate_tiles(const lt_runner *runner, size_t n_tiles)
{
    const size_t tile_size =
                     LT_TILE_HEIGHT * lt_row_step(runner->n_slots, runner->job->markov->stride),
                 rows = n_tiles * tile_size;
    const size_t emissions = runner->job->verb == LT_CHAIN_SMOOTH ? rows : tile_size;
    const size_t n_workers = runner->n_workers;
    double *memory =
        lt_arena_recycled(runner->arena, n_workers * (rows + emissions), sizeof *memory);
    for (size_t worker = 0; memory && worker < n_workers; worker++) {
        runner->bundles[worker].rows = memory + worker * rows;
        runner->bundles[worker].emissions = memory + n_workers * rows + worker * emissions;
    }
}

/* Short sequences share the tiles in which their likelihoods are computed. With many states, that
 * would save little and fill the cache. */
static bool reads_ahead(const lt_chain_job *job)
{
    return !job->source->table && job->lengths && job->n_sequences > 1 && job->markov->stride <= 64;
}

static void allocate_ahead(const lt_chain_job *job, lt_likelihoods *ahead, lt_arena *arena)
{
    const size_t n_rows = lt_min(job->n_rows, (size_t)LT_BATCH * LT_SHORT) + LT_MOST_LANES;
    ahead->rows = LT_NEW(arena, double, n_rows *(job->markov->stride + 2));
    if (!ahead->rows)
        return;
    ahead->shifts = ahead->rows + n_rows * job->markov->stride;
    ahead->least = ahead->shifts + n_rows;
}

static void allocate_bundle(const lt_runner *runner, size_t n_tiles, lt_bundle *bundle)
{
    const lt_chain_job *job = runner->job;
    const lt_markov *markov = job->markov;
    lt_arena *arena = runner->arena;
    const size_t stride = markov->stride, n_slots = runner->n_slots;
    const bool smooths = job->verb == LT_CHAIN_SMOOTH;
    const size_t row_step = lt_row_step(n_slots, stride), tile_size = LT_TILE_HEIGHT * row_step;
    const size_t n_code_tiles = job->source->table && smooths ? n_tiles : 1;

    *bundle = (lt_bundle){.job = job, .markov = markov, .n_slots = n_slots, .row_step = row_step};
    bundle->codes = LT_NEW(arena, int32_t, n_code_tiles * n_slots * LT_CODE_PITCH);
    bundle->in_logs = LT_NEW(arena, uint8_t, n_tiles);
    bundle->carried = LT_NEW(arena, double, n_slots *stride);
    bundle->messages = LT_NEW(arena, double, lt_times(n_slots, lt_message_size(job)));
    bundle->probs = smooths || job->predicted ? LT_NEW(arena, double, tile_size) : NULL;
    bundle->ratios = smooths ? LT_NEW(arena, double, tile_size) : NULL;
    bundle->pair_sums =
        smooths && markov->layout == LT_DENSE ? LT_NEW(arena, double, stride *stride) : NULL;
    bundle->by_state = LT_NEW(arena, double, stride *LT_TILE);
    bundle->shifts = LT_ZEROED(arena, double, n_slots *LT_TILE);
    bundle->least = LT_NEW(arena, double, n_slots *LT_TILE);
    if (reads_ahead(job))
        allocate_ahead(job, &bundle->ahead, arena);
    bundle->source_scratch = LT_NEW(arena, double, job->source->scratch_size);
    if (markov->layout == LT_VARYING) {
        const size_t n = markov->n_states;
        bundle->by_entry = LT_NEW(arena, double, (n * n + stride) * LT_TILE);
        for (int form = 0; form < LT_N_FORMS; form++)
            bundle->matrices[form] =
                LT_NEW(arena, double, n_slots *LT_TILE *(n + 1) * markov->pitch);
    }
    for (size_t slot = 0; slot < n_slots && !job->source->table && !arena->failed; slot++) {
        int32_t *codes = bundle->codes + slot * LT_CODE_PITCH;
#pragma omp simd
        for (int32_t t = 0; t < LT_CODE_PITCH; t++)
            codes[t] = (int32_t)slot * LT_TILE_HEIGHT + t;
    }
}

/* Long rows hide their own latency, so where slots share no loads they would only fill the cache.
 */
static size_t most_slots(const lt_markov *markov)
{
    if (markov->layout == LT_DENSE)
        return LT_BUNDLE;
    return markov->stride > (markov->layout == LT_SPARSE ? 64 : 8) ? 1 : LT_BUNDLE / 2;
}

latens_status lt_runner_init(lt_runner *runner, size_t n_stretches, size_t longest,
                             size_t n_workers, latens_error *error)
{
    const lt_chain_job *job = runner->job;
    size_t n_tiles = job->verb == LT_CHAIN_FILTER ? 1 : lt_ceil_div(lt_max(longest, 1), LT_TILE);
    size_t n_slots = lt_min(n_stretches, most_slots(job->markov));
    runner->n_slots = lt_max(lt_min(n_slots, lt_storable_rows(job) / lt_max(longest, 1)), 1);
    runner->n_workers = n_workers;
    runner->unsorted = LT_NEW(runner->arena, lt_stretch *, n_stretches);
    runner->bundles = LT_NEW(runner->arena, lt_bundle, n_workers);
    for (size_t worker = 0; worker < n_workers && !runner->arena->failed; worker++)
        allocate_bundle(runner, n_tiles, &runner->bundles[worker]);
    if (!runner->arena->failed)
        allocate_tiles(runner, n_tiles);
    return runner->arena->failed ? lt_fail_memory(error) : LATENS_OK;
}

void lt_split_tasks(const lt_chain_job *job, lt_stretch *const *stretches, size_t count,
                    size_t most_tasks, lt_tasks *tasks)
{
    size_t n_rows = 0;
    for (size_t i = 0; i < count; i++)
        n_rows += stretches[i]->n_rows;
    const size_t n_states = job->markov->n_states;
    size_t row_cycles = 4 + job->markov->cost + (job->source->table ? 0 : 2 * n_states);
    row_cycles *= job->verb == LT_CHAIN_DRAW ? 1 + job->n_draws : 1;
    const size_t worthwhile =
        lt_min((lt_min(lt_times(n_rows, row_cycles), SIZE_MAX / 2) + count * STRETCH_CYCLES) /
                   LEAST_TASK_CYCLES,
               most_tasks);
    size_t wanted = 1;
    while (wanted * 2 <= worthwhile)
        wanted *= 2;

    /* Whole bundles, unless that would leave a second thread with nothing. */
    const size_t unit = lt_min(most_slots(job->markov), lt_ceil_div(count, 2));
    tasks->starts[0] = tasks->starts[1] = 0;
    tasks->count = !count;
    tasks->counts = NULL;
    tasks->wanted = NULL;
    for (size_t i = 0, done = 0, in_task = 0; i < count; i++) {
        done += stretches[i]->n_rows;
        size_t share = n_rows / wanted * (tasks->count + 1);
        bool full = tasks->count + 1 < wanted && done + stretches[i]->n_rows / 2 >= share;
        if (i + 1 == count || (++in_task % unit == 0 && full)) {
            tasks->starts[++tasks->count] = i + 1;
            in_task = 0;
        }
    }
}

static int longer_first(const void *left, const void *right)
{
    const lt_stretch *a = *(lt_stretch *const *)left, *b = *(lt_stretch *const *)right;
    if (a->n_rows != b->n_rows)
        return a->n_rows > b->n_rows ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

static size_t rank_of(const lt_stretch *stretch)
{
    return SHORT_LENGTHS - lt_min(stretch->n_rows, SHORT_LENGTHS);
}

static void sort_by_length(lt_stretch **stretches, size_t count, lt_stretch **unsorted)
{
    size_t n_sorted = 1;
    while (n_sorted < count && stretches[n_sorted]->n_rows <= stretches[n_sorted - 1]->n_rows)
        n_sorted++;
    if (n_sorted >= count)
        return;
    size_t starts[SHORT_LENGTHS + 2] = {0};
    for (size_t i = 0; i < count; i++) {
        unsorted[i] = stretches[i];
        starts[rank_of(stretches[i]) + 1]++;
    }
    const size_t n_long = starts[1];
    for (size_t rank = 1; rank <= SHORT_LENGTHS; rank++)
        starts[rank] += starts[rank - 1];
    for (size_t i = 0; i < count; i++)
        stretches[starts[rank_of(unsorted[i])]++] = unsorted[i];
    qsort(stretches, n_long, sizeof(lt_stretch *), longer_first);
}

static void start_counts(lt_bundle *bundle, lt_counts counts)
{
    const size_t stride = bundle->markov->stride;
    bundle->counts = counts;
    memset(counts.initial, 0, stride * sizeof(double));
    memset(counts.transitions, 0, lt_markov_counts_size(bundle->markov) * sizeof(double));
    memset(counts.statistics, 0, lt_statistics_room(bundle->job) * sizeof(double));
    if (bundle->pair_sums)
        memset(bundle->pair_sums, 0, stride * stride * sizeof(double));
}

static void finish_counts(const lt_bundle *bundle)
{
    const lt_markov *markov = bundle->markov;
    const size_t size = lt_statistics_size(bundle->job);
    for (size_t copy = size; copy < lt_statistics_room(bundle->job); copy += size) {
        for (size_t i = 0; i < size; i++)
            bundle->counts.statistics[i] += bundle->counts.statistics[copy + i];
    }
    for (size_t i = 0; i < markov->n_states && bundle->pair_sums; i++) {
        const double *transition = markov->forms[LT_BY_SOURCE] + i * markov->pitch;
        const double *sums = bundle->pair_sums + i * markov->stride;
        double *counts = bundle->counts.transitions + i * markov->stride;
#pragma omp simd
        for (size_t j = 0; j < markov->n_states; j++)
            counts[j] += transition[j] * sums[j];
    }
}

static latens_status run_bundle(lt_bundle *bundle, latens_error *error)
{
    const struct lt_bundle_kernels *kernels = LT_KERNELS_OF(lt_bundle_kernels, bundle->markov->set);
    latens_status status = kernels->forward(bundle, error);
    if (status || !bundle->pass.backward)
        return status;
    if (bundle->job->verb == LT_CHAIN_SMOOTH)
        return kernels->smooth(bundle, error);
    return kernels->trace(bundle, error);
}

static latens_status run_sorted(lt_bundle *bundle, lt_stretch **stretches, size_t count,
                                lt_stretch **scratch, latens_error *error)
{
    sort_by_length(stretches, count, scratch);
    latens_status status = LATENS_OK;
    for (size_t done = 0; done < count && !status; done += bundle->n_stretches) {
        bundle->n_stretches = lt_min(bundle->n_slots, count - done);
        memcpy(bundle->stretches, stretches + done, bundle->n_stretches * sizeof(lt_stretch *));
        status = run_bundle(bundle, error);
    }
    return status;
}

/* Moves the short stretches to the end, in the order that they had, and counts the others. */
static size_t put_long_first(lt_stretch **stretches, size_t count, lt_stretch **scratch)
{
    size_t n_long = 0;
    for (size_t i = 0; i < count; i++) {
        stretches[n_long] = scratch[i - n_long] = stretches[i];
        n_long += stretches[n_long]->n_rows > LT_SHORT;
    }
    memcpy(stretches + n_long, scratch, (count - n_long) * sizeof(lt_stretch *));
    return n_long;
}

static latens_status run_all(lt_bundle *bundle, lt_stretch **stretches, size_t count,
                             lt_stretch **scratch, latens_error *error)
{
    const size_t n_long = bundle->ahead.rows ? put_long_first(stretches, count, scratch) : count;
    latens_status status = run_sorted(bundle, stretches, n_long, scratch, error);
    bundle->reads_ahead = true;
    for (size_t first = n_long; first < count && !status; first += LT_BATCH) {
        const size_t size = lt_min(count - first, LT_BATCH);
        status = LT_KERNELS_OF(lt_bundle_kernels, bundle->markov->set)
                     ->read_ahead(bundle, stretches + first, size, error);
        if (!status)
            status = run_sorted(bundle, stretches + first, size, scratch, error);
    }
    return status;
}

struct run {
    const lt_runner *runner;
    lt_stretch **stretches;
    const lt_tasks *tasks;
    lt_pass pass;
};

/* Tasks that run together are taken from far apart, or they would fault in the same pages. */
static size_t spread_task(size_t turn, size_t n_tasks)
{
    size_t apart = n_tasks / TASK_SPREAD;
    return turn < apart * TASK_SPREAD ? turn % TASK_SPREAD * apart + turn / TASK_SPREAD : turn;
}

static latens_status run_task(void *context, size_t turn, size_t worker, latens_error *error)
{
    const struct run *run = context;
    const size_t task = spread_task(turn, run->tasks->count);
    if (run->tasks->wanted && !run->tasks->wanted[task])
        return LATENS_OK;
    lt_bundle bundle = run->runner->bundles[worker];
    const size_t first = run->tasks->starts[task], count = run->tasks->starts[task + 1] - first;
    bundle.pass = run->pass;
    if (run->pass.counts)
        start_counts(&bundle, run->tasks->counts[task]);
    latens_status status =
        run_all(&bundle, run->stretches + first, count, run->runner->unsorted + first, error);
    if (run->pass.counts)
        finish_counts(&bundle);
    lt_meter_add(run->pass.meter, bundle.unmetered_rows);
    return status;
}

latens_status lt_run_tasks(const lt_runner *runner, lt_stretch **stretches, const lt_tasks *tasks,
                           lt_pass pass, latens_error *error)
{
    struct run run = {runner, stretches, tasks, pass};
    return lt_parallel_for(tasks->count, runner->n_workers, run_task, &run, error);
}

latens_status lt_run_stretches(const lt_runner *runner, lt_stretch **stretches, size_t count,
                               lt_pass pass, latens_error *error)
{
    lt_tasks tasks;
    lt_split_tasks(runner->job, stretches, count, LT_MOST_TASKS, &tasks);
    return lt_run_tasks(runner, stretches, &tasks, pass, error);
}

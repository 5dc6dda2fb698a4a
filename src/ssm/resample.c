#include "ssm/resample.h"

#include "base/parallel.h"
#include "ssm/children.h"

#include <math.h>

enum {
    LEAST_FOR_THREADS = 8, /* blocks */
    MOST_IN_TASK = 128,
    LOOK_AHEAD = 4, /* points compared at a time */
};

/* Where a block starts. One more marks the end. */
struct lt_stretch {
    double position;     /* along the weights, which are scaled to add up to n */
    size_t first_point;  /* the number of points before that position */
    size_t certain;      /* children that earlier blocks have without a point */
    double point_offset; /* what earlier blocks of spacings add up to */
};

struct job {
    const lt_resampler *resampler;
    const lt_weights *weights;
    double uniform;
    lt_stream stream;
    size_t n_points, n_tasks;
    double point_scale;
    void (*each_block)(const struct job *job, size_t block);
};

lt_resampler lt_resampler_new(lt_resampling scheme, size_t n, lt_arena *arena)
{
    return (lt_resampler){
        .scheme = scheme,
        .parents = LT_NEW(arena, int32_t, n),
        .stretches = LT_NEW(arena, struct lt_stretch, lt_ceil_div(n, LT_BLOCK) + 1),
        .points = scheme == LT_SYSTEMATIC ? NULL : LT_NEW(arena, double, n + LOOK_AHEAD)};
}

static latens_status run_blocks(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker;
    (void)error;
    const struct job *job = context;
    size_t n = job->weights->n_blocks, end = (task + 1) * n / job->n_tasks;
    for (size_t block = task * n / job->n_tasks; block < end; block++)
        job->each_block(job, block);
    return LATENS_OK;
}

static latens_status for_each_block(struct job *job, void (*each)(const struct job *, size_t),
                                    latens_error *error)
{
    size_t n = job->weights->n_blocks, n_workers = n < LEAST_FOR_THREADS ? 1 : lt_workers_for(n);
    job->n_tasks = lt_round_up(lt_ceil_div(n, MOST_IN_TASK), n_workers);
    job->each_block = each;
    return lt_parallel_for(job->n_tasks, n_workers, run_blocks, job, error);
}

static size_t block_share(size_t block, size_t n)
{
    return lt_min(LT_BLOCK, n - lt_min(n, block * LT_BLOCK));
}

static double block_scale(const lt_weights *weights, size_t block)
{
    return weights->scales[block] * ((double)weights->n / weights->total);
}

/* The lengths of a block's n stretches, and for the residual scheme the running count of its
 * `certain` children, which is otherwise NULL. Returns the lengths' sum. */
static double measure(const struct job *job, size_t block, size_t n, double *lengths,
                      int32_t *certain)
{
    const lt_weights *weights = job->weights;
    double scale = block_scale(weights, block);
    LT_KERNELS(lt_weight_kernels)
        ->expand(weights->log_weights + block * LT_BLOCK, n, scale, lengths);
    if (certain)
        return LT_KERNELS(lt_children_kernels)->split(lengths, n, certain);
    return weights->blocks[block].sum * scale;
}

/* Leaves the block's totals with the next block, to be summed up. */
static void total_residuals(const struct job *job, size_t block)
{
    _Alignas(LT_ALIGNMENT) double lengths[LT_BLOCK];
    int32_t certain[LT_BLOCK];
    size_t n = block_share(block, job->weights->n);
    job->resampler->stretches[block + 1].position = measure(job, block, n, lengths, certain);
    job->resampler->stretches[block + 1].certain = (size_t)certain[n - 1];
}

static latens_status lay_out_blocks(struct job *job, latens_error *error)
{
    const lt_weights *weights = job->weights;
    struct lt_stretch *stretches = job->resampler->stretches;
    stretches[0] = (struct lt_stretch){0};
    for (size_t b = 0; b < weights->n_blocks; b++)
        stretches[b + 1] =
            (struct lt_stretch){.position = weights->blocks[b].sum * block_scale(weights, b)};
    latens_status status = job->resampler->scheme == LT_RESIDUAL
                               ? for_each_block(job, total_residuals, error)
                               : LATENS_OK;
    for (size_t b = 0; b < weights->n_blocks; b++) {
        stretches[b + 1].position += stretches[b].position;
        stretches[b + 1].certain += stretches[b].certain;
    }
    job->n_points = weights->n - stretches[weights->n_blocks].certain;
    return status;
}

static void throw_stratified(const struct job *job, size_t block)
{
    size_t first = block * LT_BLOCK, n = block_share(block, job->n_points);
    double *points = job->resampler->points + first;
    lt_random_uniforms(job->stream, first, n, points);
    for (size_t i = 0; i < n; i++)
        points[i] += (double)(int32_t)(first + i);
}

/* The running sums of n + 1 exponential spacings, over their total, are n sorted uniforms. */
static void sum_spacings(const struct job *job, size_t block)
{
    size_t first = block * LT_BLOCK, n = block_share(block, job->n_points);
    double *points = job->resampler->points + first;
    lt_random_uniforms(job->stream, first, n, points);
    job->resampler->stretches[block + 1].point_offset =
        LT_KERNELS(lt_children_kernels)->sum_spacings(points, n);
}

static void scale_spacings(const struct job *job, size_t block)
{
    double *points = job->resampler->points + block * LT_BLOCK;
    double offset = job->resampler->stretches[block].point_offset, scale = job->point_scale;
    for (size_t i = 0, n = block_share(block, job->n_points); i < n; i++)
        points[i] = (offset + points[i]) * scale;
}

static latens_status throw_points(struct job *job, latens_error *error)
{
    const lt_resampler *resampler = job->resampler;
    if (resampler->scheme == LT_SYSTEMATIC)
        return LATENS_OK;
    for (size_t i = 0; i < LOOK_AHEAD; i++)
        resampler->points[job->n_points + i] = INFINITY;
    if (resampler->scheme == LT_STRATIFIED)
        return for_each_block(job, throw_stratified, error);

    latens_status status = for_each_block(job, sum_spacings, error);
    if (status)
        return status;
    struct lt_stretch *stretches = resampler->stretches, *end = stretches + job->weights->n_blocks;
    for (struct lt_stretch *stretch = stretches; stretch < end; stretch++)
        stretch[1].point_offset += stretch->point_offset;
    double last;
    lt_random_uniforms(job->stream, job->n_points, 1, &last);
    job->point_scale = end->position / (end->point_offset - log(last));
    return for_each_block(job, scale_spacings, error);
}

/* How many of n sorted values are below `position`. */
static size_t count_sorted(const double *values, size_t n, double position)
{
    size_t low = 0;
    while (n > 1) {
        size_t half = n / 2;
        low += values[low + half - 1] < position ? half : 0;
        n -= half;
    }
    return low + (n && values[low] < position);
}

/* Points that rounding puts past the end go to the last block that has weight. */
static void share_points(const struct job *job)
{
    const lt_resampler *resampler = job->resampler;
    struct lt_stretch *end = resampler->stretches + job->weights->n_blocks;
    for (struct lt_stretch *stretch = resampler->stretches + 1; stretch <= end; stretch++) {
        if (stretch->position >= end->position)
            stretch->first_point = job->n_points;
        else if (resampler->points)
            stretch->first_point =
                count_sorted(resampler->points, job->n_points, stretch->position);
        else
            stretch->first_point =
                lt_min((size_t)(int64_t)ceil(stretch->position - job->uniform), job->n_points);
    }
}

/* counts[i] = the points before ends[i], kept within those of the block. */
static void count_points(const struct job *job, const struct lt_stretch *stretch,
                         const double *ends, size_t n, int32_t *counts)
{
    const struct lt_children_kernels *kernels = LT_KERNELS(lt_children_kernels);
    const double *points = job->resampler->points;
    size_t most = stretch[1].first_point, count = stretch->first_point;
    if (job->resampler->scheme == LT_SYSTEMATIC) {
        kernels->count_even(ends, n, job->uniform, (int32_t)most, counts);
        return;
    }
    if (job->resampler->scheme == LT_STRATIFIED) {
        kernels->count_strata(ends, n, points, (int32_t)most, counts);
        return;
    }
    for (size_t i = 0; i < n; i++) {
        size_t passed;
        do {
            passed = 0;
            LT_UNROLL
            for (size_t k = 0; k < LOOK_AHEAD; k++)
                passed += points[count + k] < ends[i];
            count += passed;
        } while (passed == LOOK_AHEAD);
        counts[i] = (int32_t)lt_min(count, most);
    }
}

static void choose_parents(const struct job *job, size_t block)
{
    const struct lt_children_kernels *kernels = LT_KERNELS(lt_children_kernels);
    const struct lt_stretch *stretch = &job->resampler->stretches[block];
    size_t start = stretch->first_point + stretch->certain;
    if (start == stretch[1].first_point + stretch[1].certain)
        return;
    _Alignas(LT_ALIGNMENT) double lengths[LT_BLOCK];
    _Alignas(LT_ALIGNMENT) int32_t certain[LT_BLOCK], counts[LT_BLOCK];
    size_t n = block_share(block, job->weights->n), last = n - 1;
    bool residual = job->resampler->scheme == LT_RESIDUAL;
    double total = measure(job, block, n, lengths, residual ? certain : NULL);
    while (last && lengths[last] == 0)
        last--;
    kernels->lay_out(lengths, n, stretch->position, total);
    count_points(job, stretch, lengths, last, counts);
    /* As among blocks, the last particle with weight takes what rounding has left. */
    for (size_t i = last; i < n; i++)
        counts[i] = (int32_t)stretch[1].first_point;
    if (residual) {
        for (size_t i = 0; i < n; i++)
            counts[i] += (int32_t)stretch->certain + certain[i];
    }
    kernels->write_parents((int32_t)(block * LT_BLOCK), counts, n, (int32_t)start,
                           job->resampler->parents);
}

latens_status lt_resample(lt_resampler *resampler, const lt_weights *weights, double uniform,
                          lt_stream stream, latens_error *error)
{
    struct job job = {
        .resampler = resampler, .weights = weights, .uniform = uniform, .stream = stream};
    latens_status status = lay_out_blocks(&job, error);
    if (!status)
        status = throw_points(&job, error);
    if (status)
        return status;
    share_points(&job);
    return for_each_block(&job, choose_parents, error);
}

void lt_pick(double *weights, size_t n, lt_stream stream, size_t n_picks, int32_t *picks)
{
    for (size_t i = 1; i < n; i++)
        weights[i] += weights[i - 1];
    for (size_t first = 0; first < n_picks; first += LT_BLOCK) {
        double uniforms[LT_BLOCK];
        size_t count = lt_min(LT_BLOCK, n_picks - first);
        lt_random_uniforms(stream, first, count, uniforms);
        /* Each position is above 0 and at most the total, so it ends a stretch with weight. */
        for (size_t i = 0; i < count; i++)
            picks[first + i] = (int32_t)count_sorted(weights, n, uniforms[i] * weights[n - 1]);
    }
}

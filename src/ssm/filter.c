#include "ssm/filter.h"

#include "base/error.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

size_t lt_filter_bytes(const lt_ssm_job *job)
{
    size_t each = sizeof(double) * (job->resampling == LT_SYSTEMATIC ? 1 : 2) + sizeof(int32_t);
    return lt_cloud_bytes(job->model->declared, job->particles, false) + each * job->particles;
}

static void weigh_block(void *context, size_t block, size_t n, const double *const *values)
{
    const struct lt_weight_kernels *kernels = LT_KERNELS(lt_weight_kernels);
    const lt_filter *filter = context;
    size_t start = block * LT_BLOCK, n_values = filter->job->model->description.n_values;
    _Alignas(LT_ALIGNMENT) double weights[LT_BLOCK];
    kernels->weigh(filter->weights.log_weights + start, n, &filter->weights.blocks[block], weights);
    if (!filter->moments)
        return;
    size_t heaviest = start + kernels->heaviest(weights, n);
    for (size_t v = 0; v < n_values; v++) {
        filter->moments[block * n_values + v] =
            kernels->moments(values[v] + start, weights, n, values[v][heaviest]);
    }
}

latens_status lt_filter_init(lt_filter *filter, const lt_ssm_job *job, size_t replicate,
                             lt_detail detail, latens_error *error)
{
    *filter = (lt_filter){
        .job = job, .resampling_stream = lt_ssm_job_stream(job, LT_FOR_RESAMPLING, replicate)};
    lt_arena *arena = &filter->arena;
    filter->weights = lt_weights_new(job->particles, arena);
    filter->resampler = lt_resampler_new(job->resampling, job->particles, arena);
    size_t n_moments = lt_times(filter->weights.n_blocks, job->model->description.n_values);
    filter->moments = detail == LT_WITH_MOMENTS ? LT_NEW(arena, lt_moments, n_moments) : NULL;
    if (arena->failed)
        return lt_fail_memory(error);
    memset(filter->weights.log_weights, 0, job->particles * sizeof(double));
    lt_weights_level(&filter->weights);
    lt_walk_setup setup = {.model = job->model,
                           .params = job->params,
                           .dated = job->dated,
                           .stream = lt_ssm_job_stream(job, LT_FOR_MOVES, replicate),
                           .n = job->particles,
                           .log_weights = filter->weights.log_weights,
                           .reports = detail != LT_WEIGHTS_ONLY,
                           .arrive = weigh_block,
                           .context = filter};
    return lt_walk_init(&filter->walk, &setup, arena, error);
}

void lt_filter_free(lt_filter *filter)
{
    lt_walk_free(&filter->walk);
    lt_arena_free(&filter->arena);
}

void lt_filter_copy(lt_filter *to, const lt_filter *from)
{
    lt_course_copy(&to->walk.course, &from->walk.course);
    lt_cloud_copy(&to->walk.cloud, &from->walk.cloud);
    lt_weights_copy(&to->weights, &from->weights);
    to->walk.n_steps = from->walk.n_steps;
    to->loglik = from->loglik;
}

static bool nearly_equal(double a, double b)
{
    return fabs(a - b) <= 1e-10 * b && b < INFINITY;
}

/* Resampling turns the sums into positions in memory, so saved ones must be the weights' own. */
static bool weights_agree(const lt_filter *filter)
{
    const lt_weights *weights = &filter->weights;
    if (!filter->walk.course.clock.n_rows)
        return weights->ess == (double)weights->n;
    if (filter->loglik == -INFINITY)
        return true;
    double total = 0;
    for (size_t b = 0, start = 0; b < weights->n_blocks; b++, start += LT_BLOCK) {
        _Alignas(LT_ALIGNMENT) double each[LT_BLOCK];
        const size_t n = lt_min(LT_BLOCK, weights->n - start);
        LT_KERNELS(lt_weight_kernels)->expand(weights->log_weights + start, n, 1, each);
        double sum = 0;
        bool bounded = weights->scales[b] >= 0 && weights->scales[b] <= 1;
        for (size_t i = 0; i < n; i++) {
            bounded &= weights->log_weights[start + i] <= 0;
            sum += each[i];
        }
        if (!bounded || !nearly_equal(weights->blocks[b].sum, sum))
            return false;
        total += weights->scales[b] * sum;
    }
    return total >= 0.5 && nearly_equal(weights->total, total);
}

void lt_filter_archive(lt_archive *archive, lt_filter *filter)
{
    const lt_cloud *cloud = &filter->walk.cloud;
    lt_weights *weights = &filter->weights;
    lt_course_archive(archive, &filter->walk.course);
    lt_archive_words(archive, "steps", &filter->walk.n_steps, 1);
    lt_archive_double(archive, "loglik", &filter->loglik);
    lt_archive_require(archive, filter->loglik < INFINITY, "loglik");
    if (!filter->walk.course.clock.n_rows) /* there are no particles yet */
        lt_archive_require(archive, !filter->walk.n_steps, "steps");
    for (size_t h = 0; filter->walk.course.clock.n_rows && h < cloud->declared->n_history; h++)
        lt_archive_doubles(archive, "history", cloud->rings.history[h], cloud->n);
    lt_archive_require(archive, lt_archive_choice(archive, "block", LT_BLOCK, SIZE_MAX) == LT_BLOCK,
                       "block");
    lt_archive_doubles(archive, "log weights", weights->log_weights, weights->n);
    for (size_t b = 0; b < weights->n_blocks; b++) {
        lt_block_weight *block = &weights->blocks[b];
        double sums[] = {block->log_scale, weights->scales[b], block->sum, block->sum_squares};
        lt_archive_doubles(archive, "sums", sums, LT_COUNT(sums));
        if (!archive->reading)
            continue;
        *block = (lt_block_weight){.log_scale = sums[0], .sum = sums[2], .sum_squares = sums[3]};
        weights->scales[b] = sums[1];
    }
    lt_archive_double(archive, "total", &weights->total);
    lt_archive_double(archive, "ess", &weights->ess);
    if (lt_archive_restoring(archive))
        lt_archive_require(archive, weights_agree(filter), "sums");
}

static latens_status resample(lt_filter *filter, latens_error *error)
{
    lt_random random = {
        .stream = lt_substream(filter->resampling_stream, filter->walk.course.clock.n_rows)};
    latens_status status = lt_resample(&filter->resampler, &filter->weights,
                                       lt_random_uniform(&random), random.stream, error);
    lt_weights_level(&filter->weights);
    return status;
}

latens_status lt_filter_advance(lt_filter *filter, latens_error *error)
{
    const lt_ssm_job *job = filter->job;
    filter->resampled = filter->weights.ess < job->ess_threshold * (double)job->particles;
    latens_status status = filter->resampled ? resample(filter, error) : LATENS_OK;
    if (!status)
        status = lt_walk_advance(&filter->walk,
                                 filter->resampled ? filter->resampler.parents : NULL, error);
    if (status)
        return status;
    filter->increment = lt_weights_combine(&filter->weights);
    /* Whatever the sum was, a filter that has no weight left must never be resampled. */
    filter->loglik = filter->weights.total == 0 ? -INFINITY : filter->loglik + filter->increment;
    return LATENS_OK;
}

lt_moments lt_filter_moments(const lt_filter *filter, size_t value)
{
    size_t n_values = filter->job->model->description.n_values;
    lt_moments moments = {0};
    for (size_t b = 0; b < filter->weights.n_blocks; b++)
        lt_moments_add(&moments, filter->moments[b * n_values + value], filter->weights.scales[b]);
    return moments;
}

latens_status lt_filter_explain_collapse(lt_filter *filter, latens_error *error)
{
    const lt_lang_declarations *declared = filter->job->model->declared;
    const lt_course *course = &filter->walk.course;
    size_t column = lt_walk_find_collapse(&filter->walk);
    if (declared->n_columns == 1 && !declared->has_factor)
        column = 0;
    char culprit[256] = "the row";
    if (column != SIZE_MAX) {
        const lt_lang_column *found = &declared->columns[column];
        snprintf(culprit, sizeof culprit, "column \"%s\" is %s, which", found->name,
                 lt_format_number(course->cells[found->offset]).chars);
    }
    return lt_fail_at_row(
        error, LATENS_IMPOSSIBLE, course->clock.n_rows - 1,
        "%s is impossible for every one of the %zu particles; more particles may "
        "help, unless the model or its parameters rule the value out%s",
        culprit, filter->job->particles * filter->job->replicates,
        course->clock.n_rows == 1 && !course->clock.n_steps
            ? "; this row sees the initial state, as the model's time starts no earlier"
            : "");
}

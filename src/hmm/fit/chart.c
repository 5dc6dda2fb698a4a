#include "hmm/fit/chart.h"

#include "numeric/cholesky.h"

#include <math.h>
#include <string.h>

/* Keeps a step in the log of a barely informed number within reason. */
static const double least_log_information = 0.1;

struct builder {
    lt_hmm_chart *chart;
    const lt_hmm_chart_request *request;
    const lt_hmm_block *block;
};

static double over_copies(const lt_hmm_block *block, const double *values, size_t number)
{
    double sum = 0;
    for (size_t copy = 0; copy < block->n_copies; copy++)
        sum += values[number + copy * block->step];
    return sum;
}

static double information_of(const struct builder *b, size_t number)
{
    return over_copies(b->block, b->request->information, number);
}

static void add_axis(const struct builder *b, size_t number, double origin, double information)
{
    if (information > 0 && isfinite(information))
        b->chart->axes[b->chart->n_axes++] = (lt_hmm_axis){number, origin, sqrt(information)};
}

static void add_scalar(const struct builder *b, size_t number)
{
    const double value = b->chart->base[number], information = information_of(b, number);
    const double room = b->block->range == LT_HMM_PROBABILITY ? value * (1 - value) : value;
    if (b->block->range == LT_HMM_REAL)
        add_axis(b, number, value, information);
    else if (b->block->range == LT_HMM_POSITIVE)
        add_axis(b, number, log(value), fmax(information * value * value, least_log_information));
    else if (information * room * room > b->request->least_count)
        add_axis(b, number, b->block->range == LT_HMM_PROBABILITY ? asin(sqrt(value)) : sqrt(value),
                 4 * information * room);
}

static bool moves_in_simplex(const struct builder *b, size_t number)
{
    return !b->request->freedom->held[number] && b->chart->base[number] > 0 &&
           (b->request->least_count == 0 || information_of(b, number) > b->request->least_count);
}

static void add_simplex(const struct builder *b, lt_hmm_patch *patch)
{
    const double *probs = b->chart->base;
    const size_t end = b->block->offset + b->block->size;
    double total = 0;
    for (size_t i = b->block->offset; i < end; i++) {
        if (!moves_in_simplex(b, i))
            continue;
        patch->reference =
            patch->mass > 0 && probs[patch->reference] >= probs[i] ? patch->reference : i;
        patch->mass += probs[i];
        total += fabs(information_of(b, i));
    }
    for (size_t i = b->block->offset; i < end && total >= LT_HMM_NO_COUNT; i++) {
        if (i != patch->reference && moves_in_simplex(b, i))
            add_axis(b, i, sqrt(probs[i] / probs[patch->reference]),
                     4 * fmax(total, least_log_information) * probs[patch->reference] /
                         patch->mass);
    }
}

static void add_covariance(const struct builder *b)
{
    const size_t dim = b->block->part->dim, offset = b->block->offset;
    const double total = fmax(information_of(b, offset), least_log_information);
    double *factor = b->chart->work;
    if (lt_cholesky(dim, b->chart->base + offset, factor) < dim)
        return;
    for (size_t i = 0; i < dim; i++) {
        const double pivot = factor[i * dim + i];
        for (size_t j = 0; j < i; j++)
            add_axis(b, offset + i * dim + j, factor[i * dim + j], total / pivot / pivot);
        add_axis(b, offset + i * dim + i, log(pivot), 2 * total);
    }
}

/* A slope can turn about a centre if each of its states has an intercept that is free to follow. */
static const double *find_pivots(const struct builder *b)
{
    const lt_hmm_block *block = b->block;
    const lt_hmm_part *part = block->part;
    if (!part || !part->n_given || block->argument < 2 || part->centred)
        return NULL;
    size_t n_followers = 0;
    for (const lt_hmm_patch *p = b->chart->patches; p < b->chart->patches + b->chart->n_patches;
         p++) {
        if (p->block->part == part && !p->block->argument &&
            (block->n_copies > 1 || (p->block->n_copies == 1 && p->block->state == block->state)))
            n_followers += p->block->n_copies;
    }
    const bool follows_lags = block->argument > 2;
    return n_followers == block->n_copies
               ? lt_hmm_centre(b->request->data, part) + (follows_lags ? part->lags : 0)
               : NULL;
}

static void add_patch(const struct builder *b, const lt_hmm_part *first_part)
{
    const lt_hmm_block *block = b->block;
    const latens_hmm *model = b->request->model;
    const bool *held = b->request->freedom->held;
    if (block->part && block->part->n_columns && block->n_copies == 1 &&
        b->request->outcomes[(size_t)(block->part - first_part) * model->n_states + block->state] !=
            LT_DIST_FITTED)
        return;
    lt_hmm_patch patch = {block, b->chart->n_axes, .pivots = find_pivots(b)};
    if (block->range == LT_HMM_SIMPLEX)
        add_simplex(b, &patch);
    else if (block->range == LT_HMM_COVARIANCE && !held[block->offset])
        add_covariance(b);
    for (size_t i = block->offset; block->range < LT_HMM_SIMPLEX && i < block->offset + block->size;
         i++) {
        if (!held[i])
            add_scalar(b, i);
    }
    patch.count = b->chart->n_axes - patch.first;
    if (patch.count)
        b->chart->patches[b->chart->n_patches++] = patch;
}

void lt_hmm_chart_init(lt_hmm_chart *chart, const lt_hmm_chart_request *request, lt_arena *arena)
{
    const latens_hmm *model = request->model;
    const lt_hmm_freedom *freedom = request->freedom;
    const lt_hmm_part *first_part = NULL;
    size_t work = 0;
    for (const lt_hmm_block *block = freedom->blocks; block < freedom->blocks + freedom->n_blocks;
         block++) {
        work = lt_max(work, block->range == LT_HMM_COVARIANCE ? block->size : 0);
        first_part = first_part ? first_part : block->part;
    }
    *chart = (lt_hmm_chart){
        .n_numbers = model->n_numbers,
        .axes = LT_NEW(arena, lt_hmm_axis, freedom->n_parameters),
        .patches = LT_NEW(arena, lt_hmm_patch, freedom->n_blocks),
        .base = lt_arena_copy(arena, model->numbers, model->n_numbers, sizeof(double)),
        .work = LT_NEW(arena, double, work)};
    for (size_t i = 0; i < freedom->n_blocks && !arena->failed; i++)
        add_patch(&(struct builder){chart, request, &freedom->blocks[i]}, first_part);
}

static double unscaled(const lt_hmm_chart *chart, const double *x, size_t axis)
{
    return chart->axes[axis].origin + x[axis] / chart->axes[axis].scale;
}

/* 1 for the reference, plus the squares of the rest. */
static double simplex_total(const lt_hmm_chart *chart, const lt_hmm_patch *patch, const double *x)
{
    double total = 1;
    for (size_t a = patch->first; a < patch->first + patch->count; a++)
        total += unscaled(chart, x, a) * unscaled(chart, x, a);
    return total;
}

static const double *covariance_factor(const lt_hmm_chart *chart, const lt_hmm_patch *patch,
                                       const double *x)
{
    const size_t dim = patch->block->part->dim;
    memset(chart->work, 0, dim * dim * sizeof(double));
    for (size_t a = patch->first; a < patch->first + patch->count; a++) {
        const size_t entry = chart->axes[a].number - patch->block->offset;
        chart->work[entry] = entry % (dim + 1) ? unscaled(chart, x, a) : exp(unscaled(chart, x, a));
    }
    return chart->work;
}

static void place_covariance(const lt_hmm_chart *chart, const lt_hmm_patch *patch, const double *x,
                             double *cov)
{
    const size_t dim = patch->block->part->dim;
    const double *factor = covariance_factor(chart, patch, x);
    for (size_t i = 0; i < dim; i++) {
        for (size_t j = 0; j <= i; j++) {
            double sum = 0;
            for (size_t k = 0; k <= j; k++)
                sum += factor[i * dim + k] * factor[j * dim + k];
            cov[i * dim + j] = cov[j * dim + i] = sum;
        }
    }
}

static size_t intercept_of(const lt_hmm_block *block, size_t copy)
{
    return block->part->arguments->offset + (block->state + copy) * block->part->arguments->step;
}

static void place_patch(const lt_hmm_chart *chart, const lt_hmm_patch *patch, const double *x,
                        double *numbers)
{
    const lt_hmm_block *block = patch->block;
    const double share =
        block->range == LT_HMM_SIMPLEX ? patch->mass / simplex_total(chart, patch, x) : 1;
    for (size_t a = patch->first; a < patch->first + patch->count; a++) {
        const size_t number = chart->axes[a].number;
        const double u = unscaled(chart, x, a),
                     root = block->range == LT_HMM_PROBABILITY ? sin(u) : u;
        numbers[number] = block->range == LT_HMM_REAL       ? u
                          : block->range == LT_HMM_POSITIVE ? exp(u)
                                                            : share * root * root;
        for (size_t copy = 0; patch->pivots && copy < block->n_copies; copy++)
            numbers[intercept_of(block, copy)] -=
                x[a] / chart->axes[a].scale * patch->pivots[number - block->offset];
    }
    if (block->range == LT_HMM_SIMPLEX)
        numbers[patch->reference] = share;
    if (block->range == LT_HMM_COVARIANCE)
        place_covariance(chart, patch, x, numbers + block->offset);
    for (size_t copy = 1; copy < block->n_copies; copy++)
        memcpy(numbers + block->offset + copy * block->step, numbers + block->offset,
               block->size * sizeof *numbers);
}

void lt_hmm_chart_place(const lt_hmm_chart *chart, const double *x, double *numbers)
{
    memcpy(numbers, chart->base, chart->n_numbers * sizeof *numbers);
    for (size_t i = 0; i < chart->n_patches; i++)
        place_patch(chart, &chart->patches[i], x, numbers);
}

/* With G the slopes by the covariance, those by its factor L are 2 G L. */
static void pull_covariance(const lt_hmm_chart *chart, const lt_hmm_patch *patch, const double *x,
                            const double *slope, double *gradient)
{
    const size_t dim = patch->block->part->dim;
    const double *factor = covariance_factor(chart, patch, x);
    for (size_t a = patch->first; a < patch->first + patch->count; a++) {
        const size_t entry = chart->axes[a].number - patch->block->offset, i = entry / dim,
                     j = entry % dim;
        gradient[a] = 0;
        for (size_t k = j; k < dim; k++)
            gradient[a] += 2 * slope[patch->block->offset + i * dim + k] * factor[k * dim + j];
        gradient[a] *= i == j ? factor[entry] : 1;
    }
}

static void pull_simplex(const lt_hmm_chart *chart, const lt_hmm_patch *patch, const double *x,
                         const double *slope, double *gradient)
{
    const double total = simplex_total(chart, patch, x);
    double mean = slope[patch->reference] / total;
    for (size_t a = patch->first; a < patch->first + patch->count; a++)
        mean +=
            slope[chart->axes[a].number] * unscaled(chart, x, a) * unscaled(chart, x, a) / total;
    for (size_t a = patch->first; a < patch->first + patch->count; a++)
        gradient[a] =
            2 * patch->mass * unscaled(chart, x, a) / total * (slope[chart->axes[a].number] - mean);
}

static void pull_scalars(const lt_hmm_chart *chart, const lt_hmm_patch *patch, const double *x,
                         const double *slope, double *gradient)
{
    const lt_hmm_block *block = patch->block;
    for (size_t a = patch->first; a < patch->first + patch->count; a++) {
        const size_t number = chart->axes[a].number;
        const double u = unscaled(chart, x, a);
        gradient[a] = slope[number] * (block->range == LT_HMM_REAL          ? 1
                                       : block->range == LT_HMM_POSITIVE    ? exp(u)
                                       : block->range == LT_HMM_PROBABILITY ? sin(2 * u)
                                                                            : 2 * u);
        for (size_t copy = 0; patch->pivots && copy < block->n_copies; copy++)
            gradient[a] -= slope[intercept_of(block, copy)] * patch->pivots[number - block->offset];
    }
}

/* Backwards, so that slopes see their intercepts' own gradients before those are pooled. */
void lt_hmm_chart_pull(const lt_hmm_chart *chart, const double *x, double *slope, double *gradient)
{
    for (size_t p = chart->n_patches; p--;) {
        const lt_hmm_patch *patch = &chart->patches[p];
        const lt_hmm_block *block = patch->block;
        for (size_t i = block->offset; block->n_copies > 1 && i < block->offset + block->size; i++)
            slope[i] = over_copies(block, slope, i);
        (block->range == LT_HMM_SIMPLEX      ? pull_simplex
         : block->range == LT_HMM_COVARIANCE ? pull_covariance
                                             : pull_scalars)(chart, patch, x, slope, gradient);
    }
    for (size_t a = 0; a < chart->n_axes; a++)
        gradient[a] /= chart->axes[a].scale;
}

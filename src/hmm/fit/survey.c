#include "hmm/fit/survey.h"

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "hmm/fit/partitions.h"
#include "hmm/fit/scan.h"
#include "numeric/cholesky.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LEAST_RUNS = 8, ROWS_PER_STATE = 256 };
/* A sample of this many rows from partitions is not followed by a larger. */
enum { MOST_FETCHED = 1 << 20 };

static const double floor_share = 1e-6;
/* A column whose variance, given those before it, is a smaller share than this is collinear. */
static const double collinear = 1e-13;

struct surveyor {
    const latens_hmm *model;
    const lt_hmm_data *data;
    lt_hmm_survey *survey;
    lt_arena *arena;
};

static latens_status take_sample(const struct surveyor *s, size_t n_runs, latens_error *error)
{
    lt_hmm_survey *survey = s->survey;
    const size_t total = s->data->table->n_rows;
    survey->n_rows = lt_min(lt_times(n_runs, LT_HMM_SAMPLED_RUN), total);
    survey->gap = (total - survey->n_rows) / (n_runs - 1);
    lt_hmm_allocate_sample(s->model, s->data, survey->n_rows, survey, s->arena);
    if (s->arena->failed)
        return lt_fail_memory(error);
    return s->data->partitions ? lt_hmm_ask_sample(s->model, s->data, survey, error)
                               : lt_hmm_copy_sample(s->model, s->data, 0, survey, error);
}

static size_t exponent_of(double size)
{
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    return bits >> 52 & 2047;
}

/* The median size of the steps between rows that differ, within a factor of two. Neither far
 * outliers nor far-apart states inflate it, as they do the standard deviation. */
static double typical_step(const double *values, size_t count)
{
    uint32_t by_exponent[2048] = {0};
    size_t n_steps = 0;
    for (size_t t = 1; t < count; t++) {
        const double step = fabs(values[t] - values[t - 1]);
        by_exponent[exponent_of(step)] += step > 0;
        n_steps += step > 0;
    }
    size_t exponent = 0;
    for (size_t below = by_exponent[0]; 2 * below < n_steps;)
        below += by_exponent[++exponent];
    double sum = 0;
    for (size_t t = 1; t < count; t++) {
        const double step = fabs(values[t] - values[t - 1]);
        sum += exponent_of(step) == exponent ? step : 0;
    }
    return n_steps ? sum / by_exponent[exponent] : INFINITY;
}

/* The mean is NaN where there is no value, and the sd exactly 0 where all are the same. */
static void measure_column(lt_hmm_survey *survey, size_t column)
{
    const double *values = survey->columns[column];
    double origin = NAN, count = 0, sum = 0, squares = 0;
    for (size_t t = 0; t < survey->n_rows; t++) {
        origin = count > 0 ? origin : values[t];
        count += !isnan(values[t]);
        sum += isnan(values[t]) ? 0 : values[t] - origin;
    }
    const double mean = origin + sum / count;
    for (size_t t = 0; t < survey->n_rows; t++)
        squares += isnan(values[t]) ? 0 : (values[t] - mean) * (values[t] - mean);
    survey->mean[column] = mean;
    survey->sd[column] = sqrt(squares / count);
    survey->sd_floor[column] =
        fmax(floor_share * fmin(survey->sd[column], typical_step(values, survey->n_rows)),
             4 * DBL_EPSILON * fabs(mean));
}

lt_hmm_survey lt_hmm_survey_of_state(const latens_hmm *model, const lt_hmm_survey *survey,
                                     const size_t *labels, size_t state, lt_arena *arena)
{
    lt_hmm_survey own = {.columns = LT_NEW(arena, double *, model->n_slots),
                         .mean = LT_NEW(arena, double, model->n_slots),
                         .sd = LT_NEW(arena, double, model->n_slots),
                         .sd_floor = LT_NEW(arena, double, model->n_slots)};
    for (size_t t = 0; t < survey->n_rows; t++)
        own.n_rows += labels[t] == state;
    for (size_t slot = 0; slot < model->n_slots; slot++) {
        double *values = LT_NEW(arena, double, own.n_rows);
        if (arena->failed)
            break;
        own.columns[slot] = values;
        for (size_t t = 0; t < survey->n_rows; t++) {
            if (labels[t] == state)
                *values++ = survey->columns[slot][t];
        }
        measure_column(&own, slot);
    }
    return own;
}

/* Slots that must not be collinear: a part's, or with no part, the transitions' covariates. */
struct group {
    const lt_hmm_part *part;
    size_t first, count;
};

static lt_hmm_label slot_label(const latens_hmm *model, struct group group, size_t i)
{
    const lt_hmm_part *part = group.part;
    if (!part)
        return lt_hmm_column_label(model, model->n_columns + model->covariate_inputs[i]);
    if (i >= part->n_columns + part->lags)
        return lt_hmm_column_label(model, model->n_columns + part->inputs[i - 1 - part->lags]);
    if (i < part->n_columns)
        return lt_hmm_column_label(model, part->first_column + i);
    lt_hmm_label label;
    snprintf(label.chars, sizeof label.chars, "%.90s at lag %zu",
             lt_hmm_column_label(model, part->first_column).chars, i);
    return label;
}

/* The correlations of the rows that are complete. Returns how many those are. */
static size_t correlate(const lt_hmm_survey *survey, struct group group, double *matrix,
                        double *row, double *mean)
{
    const size_t d = group.count, first = group.first;
    size_t count = 0;
    for (size_t t = 0; t < survey->n_rows; t++) {
        double sum = 0;
        for (size_t i = 0; i < d; i++) {
            row[i] =
                (survey->columns[first + i][t] - survey->mean[first + i]) / survey->sd[first + i];
            sum += row[i];
        }
        if (isnan(sum))
            continue;
        count++;
        for (size_t i = 0; i < d; i++) {
            row[i] -= mean[i];
            mean[i] += row[i] / (double)count;
            const double weight = row[i] * (double)(count - 1) / (double)count;
#pragma omp simd
            for (size_t j = 0; j <= i; j++)
                matrix[i * d + j] += weight * row[j];
        }
    }
    return count;
}

/* `factor` is complete above row `column`. Solving with it gives that column's weights on those
 * before it, and the ones that matter are named. */
static latens_status refuse_collinear(const struct surveyor *s, struct group group,
                                      const double *factor, double *weights, size_t column,
                                      latens_error *error)
{
    const size_t d = group.count;
    for (size_t i = 0; i < column; i++) {
        for (size_t j = 0; j < i; j++)
            weights[i] -= factor[i * d + j] * weights[j];
        weights[i] /= factor[i * d + i];
    }
    for (size_t i = column; i--;) {
        for (size_t j = i + 1; j < column; j++)
            weights[i] -= factor[j * d + i] * weights[j];
        weights[i] /= factor[i * d + i];
    }
    lt_text others = {0};
    for (size_t i = 0; i < column; i++) {
        if (fabs(weights[i]) > 1e-5)
            lt_text_printf(&others, "%s %s", others.length ? "," : "",
                           slot_label(s->model, group, i).chars);
    }
    lt_error_set(error, LATENS_INPUT, LATENS_NO_ROW,
                 "column %s is a linear function of column%s, so they cannot be fitted together; "
                 "leave one out",
                 slot_label(s->model, group, column).chars,
                 others.chars ? others.chars : "s before it");
    lt_free(others.chars);
    return LATENS_INPUT;
}

static latens_status check_collinear(const struct surveyor *s, struct group group,
                                     latens_error *error)
{
    const size_t d = group.count;
    double *matrix = LT_ZEROED(s->arena, double, 2 * d * (d + 1));
    if (!matrix)
        return lt_fail_memory(error);
    double *factor = matrix + d * d, *row = factor + d * d;
    if (correlate(s->survey, group, matrix, row, row + d) <= d)
        return LATENS_OK;
    const size_t failed = lt_cholesky(d, matrix, factor);
    for (size_t i = 0; i < d; i++) {
        if (i == failed || factor[i * d + i] * factor[i * d + i] < collinear * matrix[i * d + i])
            return refuse_collinear(s, group, factor, matrix + i * d, i, error);
    }
    return LATENS_OK;
}

static latens_status measure_group(const struct surveyor *s, struct group group,
                                   latens_error *error)
{
    lt_hmm_survey *survey = s->survey;
    const bool counts = group.part && group.part->dist->value.domain == LT_DIST_WHOLE;
    for (size_t i = group.first; i < group.first + group.count; i++) {
        measure_column(survey, i);
        const lt_hmm_label label = slot_label(s->model, group, i - group.first);
        if (isnan(survey->mean[i]))
            return lt_fail(error, LATENS_INPUT, "column %s is missing in every row%s", label.chars,
                           group.part && group.part->n_given ? " that has its lags and inputs"
                                                             : "");
        if (!isfinite(survey->sd[i]))
            return lt_fail(error, LATENS_INPUT,
                           "column %s has values too large to square; rescale it", label.chars);
        if (survey->sd[i] == 0 && survey->mean[i] != 0 && fabs(survey->mean[i]) < 1e-150)
            return lt_fail(error, LATENS_INPUT,
                           "column %s has values too small to square; rescale it", label.chars);
        if (survey->sd[i] == 0 && !counts)
            return lt_fail(
                error, LATENS_INPUT, "column %s is %s in every row, so its %s cannot be fitted",
                label.chars, lt_format_number(survey->mean[i]).chars,
                group.part && i - group.first < group.part->n_columns ? "spread" : "effect");
    }
    return group.count > 1 && !counts ? check_collinear(s, group, error) : LATENS_OK;
}

latens_status lt_hmm_survey_data(const latens_hmm *model, const lt_hmm_data *data,
                                 lt_hmm_survey *survey, lt_arena *arena, latens_error *error)
{
    *survey = (lt_hmm_survey){.mean = LT_NEW(arena, double, lt_hmm_n_sampled_columns(model)),
                              .sd = LT_NEW(arena, double, lt_hmm_n_sampled_columns(model)),
                              .sd_floor = LT_NEW(arena, double, lt_hmm_n_sampled_columns(model))};
    if (arena->failed)
        return lt_fail_memory(error);
    const struct surveyor s = {model, data, survey, arena};
    latens_status status = (data->partitions ? lt_hmm_ask_observations : lt_hmm_count_observations)(
        model, data, &survey->n_observations, error);
    if (status)
        return status;
    /* A fault that shows in a sample may be the sample's alone. */
    for (size_t n_runs = lt_max(LEAST_RUNS, model->n_states * ROWS_PER_STATE / LT_HMM_SAMPLED_RUN);;
         n_runs *= 16) {
        status = take_sample(&s, n_runs, error);
        for (const lt_hmm_part *part = model->parts;
             part < model->parts + model->n_parts && !status; part++)
            status = measure_group(
                &s, (struct group){part, part->first_slot, part->n_columns + part->n_given}, error);
        if (!status)
            status = measure_group(
                &s, (struct group){NULL, model->n_slots, model->spec.n_covariates}, error);
        if (status != LATENS_INPUT || survey->n_rows == data->table->n_rows)
            return status;
        if (data->partitions && survey->n_rows >= MOST_FETCHED) {
            lt_error_within(error, "in %zu rows from all over the partitions", survey->n_rows);
            return status;
        }
    }
}

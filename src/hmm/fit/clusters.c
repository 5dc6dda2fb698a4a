/* Rows become points, which k-means groups. States that differ in level show in the rows' own
 * values; states that differ in spread or in their mix of symbols show only in averages over a
 * window. So the starts take turns at the two, and at how far they refine their random centres. */
#include "hmm/fit/clusters.h"

#include "base/error.h"
#include "base/monitor.h"
#include "numeric/select.h"

#include <math.h>
#include <string.h>

enum { SYMBOL_FEATURES = 4, MOST_FEATURES = 64 };

/* In standard deviations, so that an outlier does not take a state for itself. */
static const double farthest = 4;

static const struct recipe {
    size_t window, rounds;
} recipes[] = {{1, 10}, {9, 5}, {1, 0}, {33, 3}, {1, 2}, {3, 0}};

struct points {
    size_t n_rows, n_features, n_states;
    double *features; /* (n_features, n_rows) */
    double *centres;  /* (n_states, n_features) */
    double *nearest, *distances;
    size_t *labels;
};

/* Each symbol stands for a random point. */
static void add_symbols(struct points *points, const double *values, lt_random *random)
{
    for (size_t f = 0; f < SYMBOL_FEATURES && points->n_features < MOST_FEATURES; f++) {
        double *feature = points->features + points->n_features++ * points->n_rows;
        const uint64_t multiplier = lt_random_next(random) | 1, offset = lt_random_next(random);
        for (size_t t = 0; t < points->n_rows; t++) {
            const uint64_t hash = isnan(values[t]) ? 0 : (uint64_t)values[t] * multiplier + offset;
            feature[t] = isnan(values[t])
                             ? 0
                             : 2 * lt_uniform_from_bits((hash ^ hash >> 32) * multiplier) - 1;
        }
    }
}

typedef enum { AS_LEVEL, AS_SIZE, AS_ROOT } view;

/* Roots spread out the many small values of a skewed positive column. */
static void add_numbers(struct points *points, const lt_hmm_survey *survey, size_t slot, view view)
{
    if (points->n_features == MOST_FEATURES)
        return;
    double *feature = points->features + points->n_features++ * points->n_rows;
    const double mean = survey->mean[slot], sd = survey->sd[slot];
    for (size_t t = 0; t < points->n_rows; t++) {
        const double value = survey->columns[slot][t];
        const double z = (view == AS_ROOT ? 2 * (sqrt(value * mean) - mean) : value - mean) / sd;
        const double near = isnan(z) ? 0 : z > farthest ? farthest : z < -farthest ? -farthest : z;
        feature[t] = view == AS_SIZE ? fabs(near) : near;
    }
}

bool lt_hmm_starts_in_logs(const lt_hmm_part *part, size_t start)
{
    return part->family->wide && (start + start / LT_COUNT(recipes)) % 2;
}

/* A quantile of the values or, with `apart`, of their distances from `origin` that are not 0. */
static double distance_quantile(const struct points *points, const double *values, double origin,
                                bool apart, double share)
{
    size_t count = 0;
    for (size_t t = 0; t < points->n_rows; t++) {
        const double distance = points->distances[count] =
            apart ? fabs(values[t] - origin) : values[t];
        count += apart ? distance > 0 : !isnan(distance);
    }
    return count ? lt_select(points->distances, count, (size_t)(share * (double)count)) : 1;
}

/* asinh is a log that passes through 0: from there for positive values, and otherwise from the
 * median. With `sizes`, its size is a second feature. */
static void add_logs(struct points *points, const double *values, bool is_signed, bool sizes)
{
    if (points->n_features + sizes >= MOST_FEATURES)
        return;
    const size_t n = points->n_rows;
    double *feature = points->features + points->n_features * n, sum = 0, squares = 0, count = 0;
    const double origin = is_signed ? distance_quantile(points, values, 0, false, 0.5) : 0;
    const double unit = distance_quantile(points, values, origin, true, is_signed ? 0.5 : 0.02);
    for (size_t t = 0; t < n; t++) {
        feature[t] = asinh((values[t] - origin) / unit);
        if (isfinite(feature[t])) {
            sum += feature[t];
            squares += feature[t] * feature[t];
            count++;
        }
    }
    const double mean = sum / count, sd = sqrt(squares / count - mean * mean);
    for (size_t t = 0; t < n; t++) {
        const double z = (feature[t] - mean) / sd;
        feature[t] = isfinite(z) ? z : 0;
        if (sizes)
            feature[n + t] = fabs(feature[t]);
    }
    points->n_features += 1U + sizes;
}

static void average_over_window(double *feature, size_t n_rows, size_t window, double *sums)
{
    for (size_t t = 0; t < n_rows; t++)
        sums[t] = (t ? sums[t - 1] : 0) + feature[t];
    for (size_t t = 0; t < n_rows; t++) {
        const size_t first = t - lt_min(t, window / 2), last = lt_min(t + window / 2, n_rows - 1);
        feature[t] = (sums[last] - (first ? sums[first - 1] : 0)) / (double)(last + 1 - first);
    }
}

static void make_features(const latens_hmm *model, const lt_hmm_survey *survey, size_t start,
                          size_t window, lt_random *random, struct points *points)
{
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++) {
        const lt_dist_domain domain = part->dist->value.domain;
        for (size_t i = part->first_slot; i < part->first_slot + part->n_columns; i++) {
            if (lt_hmm_starts_in_logs(part, start)) {
                add_logs(points, survey->columns[i], domain == LT_DIST_FINITE,
                         window > 1 && domain == LT_DIST_FINITE);
                continue;
            }
            if (part->family->symbols)
                add_symbols(points, survey->columns[i], random);
            else
                add_numbers(points, survey, i,
                            domain == LT_DIST_POSITIVE || domain == LT_DIST_NONNEGATIVE ? AS_ROOT
                                                                                        : AS_LEVEL);
            if (window > 1 && domain == LT_DIST_FINITE)
                add_numbers(points, survey, i, AS_SIZE);
        }
    }
    for (size_t f = 0; f < points->n_features && window > 1; f++)
        average_over_window(points->features + f * points->n_rows, points->n_rows, window,
                            points->distances);
}

/* Gives `state` the rows that are nearer to its centre than to any before it. */
static void claim_rows(const struct points *points, size_t state)
{
    const size_t n = points->n_rows;
    double *distances = points->distances;
    memset(distances, 0, n * sizeof *distances);
    for (size_t f = 0; f < points->n_features; f++) {
        const double *feature = points->features + f * n;
        const double centre = points->centres[state * points->n_features + f];
#pragma omp simd
        for (size_t t = 0; t < n; t++)
            distances[t] += (feature[t] - centre) * (feature[t] - centre);
    }
    /* The margin keeps ties from being settled by rounding, which a change of units would alter. */
    for (size_t t = 0; t < n; t++) {
        const bool nearer = !state || distances[t] < points->nearest[t] * (1 - 1e-5);
        points->labels[t] = nearer ? state : points->labels[t];
        points->nearest[t] = nearer ? distances[t] : points->nearest[t];
    }
}

/* As in k-means++: a row is chosen in proportion to its squared distance from the centres. */
static size_t pick_far_row(const struct points *points, lt_random *random)
{
    double total = 0;
    for (size_t t = 0; t < points->n_rows; t++)
        total += points->nearest[t];
    double left = total * lt_random_uniform(random);
    size_t row = 0;
    while (row + 1 < points->n_rows && (left -= points->nearest[row]) > 0)
        row++;
    return row;
}

static void move_centres(const struct points *points, double *counts, double *sums)
{
    memset(counts, 0, points->n_states * sizeof *counts);
    for (size_t t = 0; t < points->n_rows; t++)
        counts[points->labels[t]]++;
    for (size_t f = 0; f < points->n_features; f++) {
        memset(sums, 0, points->n_states * sizeof *sums);
        for (size_t t = 0; t < points->n_rows; t++)
            sums[points->labels[t]] += points->features[f * points->n_rows + t];
        for (size_t k = 0; k < points->n_states; k++) {
            if (counts[k] > 0)
                points->centres[k * points->n_features + f] = sums[k] / counts[k];
        }
    }
}

latens_status lt_hmm_cluster_rows(const latens_hmm *model, const lt_hmm_survey *survey,
                                  lt_hmm_clustering how, size_t *labels, lt_arena *arena,
                                  latens_error *error)
{
    const size_t n = survey->n_rows, n_states = how.n_clusters, start = how.start;
    lt_random *random = how.random;
    const size_t room = lt_min(MOST_FEATURES, SYMBOL_FEATURES * model->n_columns);
    struct points points = {.n_rows = n,
                            .n_states = n_states,
                            .features = LT_NEW(arena, double, lt_times(room, n)),
                            .centres = LT_NEW(arena, double, lt_times(room, n_states)),
                            .nearest = LT_ZEROED(arena, double, n),
                            .distances = LT_NEW(arena, double, n),
                            .labels = labels};
    double *counts = LT_NEW(arena, double, 2 * n_states);
    if (arena->failed)
        return lt_fail_memory(error);
    const struct recipe recipe = recipes[start % LT_COUNT(recipes)];
    make_features(model, survey, start, lt_min(recipe.window, n / n_states / 2), random, &points);
    for (size_t round = 0; round <= recipe.rounds; round++) {
        if (round)
            move_centres(&points, counts, counts + n_states);
        for (size_t k = 0; k < n_states; k++) {
            const size_t row = round ? 0
                               : k   ? pick_far_row(&points, random)
                                     : lt_random_below(random, n);
            for (size_t f = 0; f < points.n_features && !round; f++)
                points.centres[k * points.n_features + f] = points.features[f * n + row];
            claim_rows(&points, k);
            if (lt_check_cancel(error))
                return LATENS_CANCELLED;
        }
    }
    return LATENS_OK;
}

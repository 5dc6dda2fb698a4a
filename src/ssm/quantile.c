/* A histogram finds the bin that holds each quantile; only those bins' values are kept, and the
 * search goes on among them. */
#include "ssm/quantile.h"

#include "ssm/weights.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_BINS = 512,
    /* Bins of equal width suit most samples. Deeper down they divide the doubles' bit patterns,
     * which bounds the depth whatever the tails. */
    LINEAR_LEVELS = 2,
};

struct target {
    double weight; /* to be reached, from the start of the values being searched */
    double *out;
    size_t bin;
};

struct items {
    const double *values, *weights;
    size_t n;
};

/* Room for as many items as are being searched. Levels take turns with two. */
struct room {
    double *values, *weights;
};

struct binning {
    size_t n_bins;
    double low, high, scale; /* scale is 0 for bit patterns */
    int shift;
};

size_t lt_quantile_scratch(size_t n, size_t n_probs)
{
    return 4 * n + n_probs * lt_ceil_div(sizeof(struct target), sizeof(double));
}

/* Ordered as the doubles are. */
static uint64_t ordered_bits(double value)
{
    uint64_t bits;
    value += 0.0; /* one zero */
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}

static struct binning choose_bins(const double range[2], size_t n, int level)
{
    struct binning bins = {lt_min(MOST_BINS, lt_max(n, 4)), range[0], range[1], 0, 0};
    double scale = (double)(bins.n_bins - 1) / (bins.high - bins.low);
    if (level < LINEAR_LEVELS && isfinite(scale))
        bins.scale = scale;
    uint64_t span = ordered_bits(bins.high) - ordered_bits(bins.low);
    while (bins.scale == 0 && span >> bins.shift >= bins.n_bins)
        bins.shift++;
    return bins;
}

/* Values of weight zero may lie outside the range, or be NaN. */
LT_INLINE size_t bin_of(const struct binning *bins, double value)
{
    value = value > bins->low ? value : bins->low;
    value = value < bins->high ? value : bins->high;
    if (bins->scale > 0)
        return (size_t)(int32_t)((value - bins->low) * bins->scale);
    return (size_t)((ordered_bits(value) - ordered_bits(bins->low)) >> bins->shift);
}

/* Gives each target its bin, which has weight, and makes its weight relative to that bin. */
static void place_targets(const double *masses, size_t n_bins, struct target *targets,
                          size_t n_targets)
{
    size_t last = n_bins - 1, bin = 0;
    while (last && masses[last] == 0)
        last--;
    double below = 0;
    for (struct target *target = targets; target < targets + n_targets; target++) {
        while (bin < last && (masses[bin] == 0 || below + masses[bin] < target->weight))
            below += masses[bin++];
        target->bin = bin;
        target->weight -= below;
    }
}

/* Copies the items of the targets' bins to `room`, bin after bin; ends[bin] is where each ends. */
static void keep_bins(struct items items, struct binning bins, struct target *targets,
                      size_t n_targets, struct room room, uint32_t *ends)
{
    double masses[MOST_BINS];
    uint32_t counts[MOST_BINS];
    memset(masses, 0, bins.n_bins * sizeof *masses);
    memset(counts, 0, bins.n_bins * sizeof *counts);
    for (size_t i = 0; i < items.n; i++) {
        size_t bin = bin_of(&bins, items.values[i]);
        masses[bin] += items.weights[i];
        counts[bin]++;
    }
    place_targets(masses, bins.n_bins, targets, n_targets);

    memset(ends, 0xff, bins.n_bins * sizeof *ends);
    uint32_t used = 0;
    for (size_t j = 0; j < n_targets; j++) {
        if (ends[targets[j].bin] == UINT32_MAX) {
            ends[targets[j].bin] = used;
            used += counts[targets[j].bin];
        }
    }
    for (size_t i = 0; i < items.n; i++) {
        uint32_t *end = &ends[bin_of(&bins, items.values[i])];
        if (*end != UINT32_MAX) {
            room.values[*end] = items.values[i];
            room.weights[(*end)++] = items.weights[i];
        }
    }
}

/* The targets are in ascending order. */
static void search(struct items items, struct target *targets, size_t n_targets,
                   const struct room rooms[2], int level)
{
    double range[2];
    bool defined =
        LT_KERNELS(lt_weight_kernels)->range(items.values, items.weights, items.n, range);
    if (!defined || range[0] >= range[1]) {
        for (size_t j = 0; j < n_targets; j++)
            *targets[j].out = defined ? range[0] : NAN;
        return;
    }
    uint32_t ends[MOST_BINS];
    keep_bins(items, choose_bins(range, items.n, level), targets, n_targets, rooms[0], ends);
    for (size_t j = 0, start = 0, next; j < n_targets; j = next) {
        for (next = j; next < n_targets && targets[next].bin == targets[j].bin;)
            next++;
        size_t end = ends[targets[j].bin];
        const struct room swapped[2] = {{rooms[1].values + start, rooms[1].weights + start},
                                        {rooms[0].values + start, rooms[0].weights + start}};
        search((struct items){swapped[1].values, swapped[1].weights, end - start}, targets + j,
               next - j, swapped, level + 1);
        start = end;
    }
}

static int by_weight(const void *a, const void *b)
{
    double first = ((const struct target *)a)->weight, second = ((const struct target *)b)->weight;
    return (first > second) - (first < second);
}

void lt_quantiles(const double *values, const double *weights, size_t n,
                  const lt_quantile_request *request, double *scratch)
{
    double total = LT_KERNELS(lt_weight_kernels)->moments(weights, weights, n, 0).weight;
    struct target *targets = (struct target *)(scratch + 4 * n);
    for (size_t j = 0; j < request->n_probs; j++) {
        double prob = request->probs[j];
        targets[j] = (struct target){.weight = prob < 1 ? prob * total : INFINITY,
                                     .out = request->out + j * request->stride};
    }
    qsort(targets, request->n_probs, sizeof *targets, by_weight);
    const struct room rooms[2] = {{scratch, scratch + n}, {scratch + 2 * n, scratch + 3 * n}};
    search((struct items){values, weights, n}, targets, request->n_probs, rooms, 0);
}

/* A histogram finds the bin that holds each quantile; only those bins' values are kept, and the
 * search goes on among them. */
#include "ssm/quantile.h"

#include "base/parallel.h"
#include "ssm/weights.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_BINS = 512,
    /* Threads share the items by parts, which depend only on their number. */
    LEAST_IN_PART = 8192,
    MOST_PARTS = 32,
    /* Bins of equal width suit most samples. Deeper down they divide the doubles' bit patterns,
     * which bounds the depth whatever the tails. */
    LINEAR_LEVELS = 2,
};

struct target {
    double weight; /* to be reached, from the start of the values being searched */
    double *out;
    size_t bin, end; /* where its bin ends in the room */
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
    double range[2];
    double scale; /* 0 for bit patterns */
    int shift;
};

/* A part's histogram. Its counts then become places in the room, or UINT32_MAX for bins to drop. */
struct part {
    double masses[MOST_BINS];
    uint32_t counts[MOST_BINS];
};

/* One level of the search. */
struct level {
    struct items items;
    struct room rooms[2];
    struct part *parts;
    int depth;
    struct binning bins;
    size_t n_parts;
};

static size_t parts_for(size_t n)
{
    return lt_min(MOST_PARTS, lt_max(1, lt_round_up(n / LEAST_IN_PART, 2)));
}

size_t lt_quantile_scratch(size_t n, size_t n_probs)
{
    return 4 * n +
           (parts_for(n) * sizeof(struct part) + n_probs * sizeof(struct target)) / sizeof(double);
}

/* Ordered as the doubles are. */
static uint64_t ordered_bits(double value)
{
    uint64_t bits;
    value += 0.0; /* one zero */
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}

static struct binning choose_bins(const double range[2], size_t n, int depth)
{
    struct binning bins = {lt_min(MOST_BINS, lt_max(n, 4)), {range[0], range[1]}, 0, 0};
    double scale = (double)(bins.n_bins - 1) / (range[1] - range[0]);
    if (depth < LINEAR_LEVELS && isfinite(scale))
        bins.scale = scale;
    uint64_t span = ordered_bits(range[1]) - ordered_bits(range[0]);
    while (bins.scale == 0 && span >> bins.shift >= bins.n_bins)
        bins.shift++;
    return bins;
}

/* Values of weight zero may lie outside the range, or be NaN. */
static void find_bins(const struct binning *bins, const double *values, size_t n, int32_t *found)
{
    if (bins->scale > 0) {
        LT_KERNELS(lt_weight_kernels)->bin(values, n, bins->range, bins->scale, found);
        return;
    }
    for (size_t i = 0; i < n; i++) {
        double value = values[i] > bins->range[0] ? values[i] : bins->range[0];
        value = value < bins->range[1] ? value : bins->range[1];
        found[i] = (int32_t)((ordered_bits(value) - ordered_bits(bins->range[0])) >> bins->shift);
    }
}

/* Makes a part's histogram, or else copies its items that are to be kept. */
LT_INLINE void visit_part(const struct level *level, size_t number, bool counting)
{
    struct part *part = &level->parts[number];
    struct room room = level->rooms[0];
    size_t n = level->items.n, end = (number + 1) * n / level->n_parts;
    for (size_t start = number * n / level->n_parts; start < end; start += LT_BLOCK) {
        const double *values = level->items.values + start, *weights = level->items.weights + start;
        size_t count = lt_min(LT_BLOCK, end - start);
        int32_t bins[LT_BLOCK];
        find_bins(&level->bins, values, count, bins);
        for (size_t i = 0; i < count; i++) {
            uint32_t *place = &part->counts[bins[i]];
            if (counting) {
                part->masses[bins[i]] += weights[i];
                ++*place;
            } else if (*place != UINT32_MAX) {
                room.values[*place] = values[i];
                room.weights[(*place)++] = weights[i];
            }
        }
    }
}

static latens_status count_part(void *context, size_t number, size_t worker, latens_error *error)
{
    (void)worker;
    (void)error;
    const struct level *level = context;
    memset(level->parts[number].masses, 0, level->bins.n_bins * sizeof(double));
    memset(level->parts[number].counts, 0, level->bins.n_bins * sizeof(uint32_t));
    visit_part(level, number, true);
    return LATENS_OK;
}

static latens_status copy_part(void *context, size_t number, size_t worker, latens_error *error)
{
    (void)worker;
    (void)error;
    visit_part(context, number, false);
    return LATENS_OK;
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

/* Gives the targets' bins their places in the room, bin after bin and part after part. */
static void reserve_bins(const struct level *level, struct target *targets, size_t n_targets)
{
    struct part *parts = level->parts, *end = parts + level->n_parts;
    size_t next_bin = 0;
    uint32_t used = 0;
    for (size_t j = 0; j <= n_targets; j++) {
        size_t bin = j < n_targets ? targets[j].bin : level->bins.n_bins;
        for (struct part *part = parts; part < end && bin >= next_bin; part++) {
            memset(part->counts + next_bin, 0xff, (bin - next_bin) * sizeof *part->counts);
            if (j < n_targets) {
                used += part->counts[bin];
                part->counts[bin] = used - part->counts[bin];
            }
        }
        if (j < n_targets)
            targets[j].end = used;
        next_bin = bin + 1;
    }
}

/* Copies the items of the targets' bins to the first room. */
static latens_status keep_bins(struct level *level, struct target *targets, size_t n_targets,
                               latens_error *error)
{
    size_t n_parts = level->n_parts, n_workers = lt_workers_for(n_parts);
    latens_status status = lt_parallel_for(n_parts, n_workers, count_part, level, error);
    if (status)
        return status;
    double *masses = level->parts->masses;
    for (size_t p = 1; p < n_parts; p++) {
        for (size_t bin = 0; bin < level->bins.n_bins; bin++)
            masses[bin] += level->parts[p].masses[bin];
    }
    place_targets(masses, level->bins.n_bins, targets, n_targets);
    reserve_bins(level, targets, n_targets);
    return lt_parallel_for(n_parts, n_workers, copy_part, level, error);
}

/* The targets are in ascending order. */
static latens_status search(struct level *level, struct target *targets, size_t n_targets,
                            latens_error *error)
{
    struct items items = level->items;
    double range[2];
    bool defined =
        LT_KERNELS(lt_weight_kernels)->range(items.values, items.weights, items.n, range);
    if (!defined || range[0] >= range[1]) {
        for (size_t j = 0; j < n_targets; j++)
            *targets[j].out = defined ? range[0] : NAN;
        return LATENS_OK;
    }
    level->bins = choose_bins(range, items.n, level->depth);
    level->n_parts = parts_for(items.n);
    latens_status status = keep_bins(level, targets, n_targets, error);
    const struct room *rooms = level->rooms;
    for (size_t j = 0, start = 0, next; j < n_targets && !status; j = next) {
        for (next = j; next < n_targets && targets[next].bin == targets[j].bin;)
            next++;
        size_t end = targets[j].end;
        struct room kept = {rooms[0].values + start, rooms[0].weights + start};
        struct level below = {.items = {kept.values, kept.weights, end - start},
                              .rooms = {{rooms[1].values + start, rooms[1].weights + start}, kept},
                              .parts = level->parts,
                              .depth = level->depth + 1};
        status = search(&below, targets + j, next - j, error);
        start = end;
    }
    return status;
}

static int by_weight(const void *a, const void *b)
{
    double first = ((const struct target *)a)->weight, second = ((const struct target *)b)->weight;
    return (first > second) - (first < second);
}

latens_status lt_quantiles(const double *values, const double *weights, size_t n,
                           const lt_quantile_request *request, double *scratch, latens_error *error)
{
    double total = LT_KERNELS(lt_weight_kernels)->moments(weights, weights, n, 0).weight;
    struct level top = {.items = {values, weights, n},
                        .rooms = {{scratch, scratch + n}, {scratch + 2 * n, scratch + 3 * n}},
                        .parts = (struct part *)(scratch + 4 * n)};
    struct target *targets = (struct target *)(top.parts + parts_for(n));
    for (size_t j = 0; j < request->n_probs; j++) {
        double prob = request->probs[j];
        targets[j] = (struct target){.weight = prob < 1 ? prob * total : INFINITY,
                                     .out = request->out + j * request->stride};
    }
    qsort(targets, request->n_probs, sizeof *targets, by_weight);
    return search(&top, targets, request->n_probs, error);
}

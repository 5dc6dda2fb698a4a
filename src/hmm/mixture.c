#include "hmm/mixture.h"

#include "dist/tails.h"

#include <math.h>

enum { MOST_ROUNDS = 400 };

/* In standard deviations of the normal. */
static const double tolerance = 1e-11;

static lt_dist_moments moments_in(const lt_hmm_mixture *mixture, size_t i)
{
    return lt_dist_moments_of(&mixture->part->by_state[i], mixture->column, mixture->given);
}

static lt_dist_moments circular_moments(const lt_hmm_mixture *mixture)
{
    double sines = 0, cosines = 0;
    for (size_t i = 0; i < mixture->part->n_fixed; i++) {
        const lt_dist_moments own = moments_in(mixture, i);
        const double length = mixture->weights[i] * exp(-own.variance / 2);
        sines += length * sin(own.mean);
        cosines += length * cos(own.mean);
    }
    return (lt_dist_moments){atan2(sines, cosines), fmax(-2 * log(hypot(sines, cosines)), 0)};
}

/* The variance is the mean of the variances plus the variance of the means. */
lt_dist_moments lt_hmm_mixture_moments(const lt_hmm_mixture *mixture)
{
    if (mixture->part->family->circular)
        return circular_moments(mixture);
    const double *weights = mixture->weights;
    lt_dist_moments mixed = {0};
    for (size_t i = 0; i < mixture->part->n_fixed; i++)
        mixed.mean += weights[i] > 0 ? weights[i] * moments_in(mixture, i).mean : 0;
    for (size_t i = 0; i < mixture->part->n_fixed; i++) {
        const lt_dist_moments own = moments_in(mixture, i);
        const double gap = own.mean - mixed.mean;
        mixed.variance += weights[i] > 0 ? weights[i] * (own.variance + gap * gap) : 0;
    }
    return mixed;
}

static lt_dist_tails tails_at(const lt_hmm_mixture *mixture, double x)
{
    const lt_dist_point point = {mixture->column, x, mixture->given, NULL};
    lt_dist_tails sum = lt_dist_no_tails;
    for (size_t i = 0; i < mixture->part->n_fixed; i++) {
        if (mixture->weights[i] > 0)
            lt_dist_add_tails(&sum, mixture->weights[i],
                              lt_dist_tails_at(&mixture->part->by_state[i], &point));
    }
    return sum;
}

/* A point, and how far its normal score is past the one wanted. */
typedef struct probe {
    double x, excess;
} probe;

struct search {
    const lt_hmm_mixture *mixture;
    double z;
    double below_cut; /* of angles: the lower tail opposite their mean */
    bool whole;
    probe low, high; /* short of z, and not */
};

static double lower_tail_from_cut(const struct search *search, double x)
{
    const double turns = (x - remainder(x, 2 * M_PI)) / (2 * M_PI);
    return tails_at(search->mixture, x).lower + turns - search->below_cut;
}

/* Moves the end of the bracket that x can replace, and returns that end. */
static probe *try_point(struct search *search, double x)
{
    lt_dist_tails tails;
    if (search->mixture->part->family->circular) {
        const double lower = fmin(fmax(lower_tail_from_cut(search, x), 0), 1);
        tails = (lt_dist_tails){lower, 1 - lower, -INFINITY};
    } else {
        tails = tails_at(search->mixture, x);
    }
    const double excess = lt_dist_normal_score(tails) - search->z;
    probe *end = excess < -tolerance ? &search->low : &search->high;
    *end = (probe){x, excess};
    return end;
}

/* Strides out from a guess until the quantile lies between two points. */
static void bracket(struct search *search, lt_dist_moments moments, double least)
{
    const double centre = isfinite(moments.mean) ? moments.mean : 1;
    double stride =
        moments.variance > 0 && moments.variance < INFINITY ? sqrt(moments.variance) : 1;
    double x = centre + search->z * stride;
    for (stride /= 4; isinf(search->low.x) || isinf(search->high.x); stride *= 2) {
        x = fmax(search->whole ? floor(x) : x, least);
        if (!isfinite(x))
            return;
        const bool is_high = try_point(search, x) == &search->high;
        if (is_high && x == least)
            return;
        x += (is_high ? -1 : 1) * (search->whole ? ceil(stride) : stride);
    }
}

/* By ratio where the ends differ greatly in size, as they can for a gamma of small shape. */
static double halfway(double low, double high)
{
    return low >= 0 && high > 16 * low ? sqrt(fmax(low, 0x1p-1074)) * sqrt(high)
                                       : low / 2 + high / 2;
}

/* False position, in which an end that stays put is given less weight (the Illinois rule). */
static double close_in(struct search *search)
{
    const probe *moved = NULL;
    for (int round = 1; round <= MOST_ROUNDS; round++) {
        const probe low = search->low, high = search->high;
        double x = low.x + (high.x - low.x) * (low.excess / (low.excess - high.excess));
        if (search->whole)
            x = fmin(
                fmax(round % 2 && isfinite(x) ? ceil(x) : floor(low.x / 2 + high.x / 2), low.x + 1),
                high.x - 1);
        else if (!(x > low.x && x < high.x) || round % 6 == 0)
            x = halfway(low.x, high.x);
        if (!(x > low.x && x < high.x))
            break;
        const probe *end = try_point(search, x);
        if (!search->whole && fabs(end->excess) <= tolerance)
            break;
        if (end == moved)
            (end == &search->low ? &search->high : &search->low)->excess /= 2;
        moved = end;
    }
    return search->high.x;
}

double lt_hmm_mixture_quantile(const lt_hmm_mixture *mixture, lt_dist_moments moments, double z)
{
    const lt_dist_domain domain = mixture->part->dist->value.domain;
    const double least = domain == LT_DIST_FINITE ? -INFINITY : 0;
    struct search search = {mixture, z, .whole = domain == LT_DIST_WHOLE,
                            .low = {-INFINITY, -INFINITY}, .high = {INFINITY, INFINITY}};
    if (mixture->part->family->circular) {
        search.low.x = moments.mean - M_PI;
        search.high.x = moments.mean + M_PI;
        search.below_cut = lower_tail_from_cut(&search, search.low.x);
        return close_in(&search);
    }
    if (mixture->part->family->zero_mass && try_point(&search, 0) == &search.high)
        return 0;
    bracket(&search, moments, least);
    if (isinf(search.low.x))
        return least;
    const bool is_found =
        isinf(search.high.x) || (!search.whole && search.high.excess <= tolerance);
    return is_found ? search.high.x : close_in(&search);
}

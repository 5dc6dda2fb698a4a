/* The tails from which the families build their own. */
#ifndef LT_DIST_TAILS_H
#define LT_DIST_TAILS_H

#include "dist/fixed.h"
#include "numeric/incomplete.h"

lt_dist_tails lt_dist_normal_tails(double z);
lt_dist_tails lt_dist_gamma_tails(double shape, double x);
/* At x = 1 - y. */
lt_dist_tails lt_dist_beta_tails(double a, double b, double x, double y);
lt_dist_tails lt_dist_binomial_tails(double n, double p, double x);
/* Where the upper tail is exp(-exp(log_hazard)). */
lt_dist_tails lt_dist_hazard_tails(double log_hazard);

/* The `tails` of a family whose components are normal. */
lt_dist_tails lt_dist_tails_from_moments(const lt_dist_fixed *fixed, const lt_dist_point *point);

/* Of a point below all the values, or with `past`, at or above them all. */
static inline lt_dist_tails lt_dist_edge_tails(bool past)
{
    return (lt_dist_tails){past, !past, -__builtin_inf()};
}

static inline lt_dist_tails lt_dist_swap_tails(lt_dist_tails tails)
{
    return (lt_dist_tails){tails.upper, tails.lower, tails.log_far};
}

/* A mixture's tails start as lt_dist_no_tails and have each component added. */
static const lt_dist_tails lt_dist_no_tails = {0, 0, -__builtin_inf()};
void lt_dist_add_tails(lt_dist_tails *sum, double weight, lt_dist_tails tails);

/* The standard normal's point with these tails. */
double lt_dist_normal_score(lt_dist_tails tails);

/* The standard normal lies within this of 0 with probability `level`. */
static inline double lt_dist_normal_reach(double level)
{
    return lt_dist_normal_score((lt_dist_tails){(1 + level) / 2, (1 - level) / 2, 0});
}

#endif

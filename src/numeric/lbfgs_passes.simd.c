#include "numeric/lbfgs_passes.h"
#include "simd/simd.h"

/* Coordinates whose operands stay in the first cache while each pair goes by. */
enum { BLOCK = 512 };

/* The subgradient of least size: g + l1 sign(x), or at x = 0 what is left of g after l1. */
LT_INLINE vec pseudo_gradient(const double *l1, const double *x, const double *gradient, size_t i)
{
    vec g = vec_load(gradient + i);
    if (!l1)
        return g;
    vec penalty = vec_load(l1 + i), at = vec_load(x + i);
    vec at_zero = vec_copysign(vec_max(vec_abs(g) - penalty, vec_zero()), g);
    return vec_select(vec_eq(at, vec_zero()), at_zero, g + vec_copysign(penalty, at));
}

LT_INLINE vec_mask at_kink(const double *l1, const double *x, size_t i)
{
    return vec_eq(vec_load(x + i), vec_zero()) & vec_lt(vec_zero(), vec_load(l1 + i));
}

LT_INLINE void add_sums(double *sums, vec largest, vec slope)
{
    sums[LT_SUM_LARGEST] = fmax(sums[LT_SUM_LARGEST], vec_max_across(largest)[0]);
    sums[LT_SUM_SLOPE] += vec_sum_across(slope)[0];
}

static void aim(const lt_lbfgs_pass *pass, size_t first, size_t end, double *sums)
{
    const double *l1 = pass->search->problem.l1, *x = pass->search->x;
    const double *gradient = pass->search->gradient;
    double *direction = pass->search->direction;
    vec largest = vec_zero(), slope = vec_zero();
    for (size_t i = first; i < end; i += VEC_LANES) {
        vec g = pseudo_gradient(l1, x, gradient, i);
        vec d = g * pass->gradient_weight, from_y = vec_zero();
        for (size_t k = 0; k < pass->n_vectors; k += 2) {
            d = vec_fma(vec_load(pass->vectors[k] + i), vec_splat(pass->weights[k]), d);
            from_y = vec_fma(vec_load(pass->vectors[k + 1] + i), vec_splat(pass->weights[k + 1]),
                             from_y);
        }
        d += from_y;
        if (l1) /* A coordinate leaves zero only downhill. */
            d = vec_select(at_kink(l1, x, i) & vec_le(vec_zero(), d * g), vec_zero(), d);
        vec_store(direction + i, d);
        largest = vec_max(vec_abs(d), largest);
        slope = vec_fma(d, g, slope);
    }
    add_sums(sums, largest, slope);
}

static void move(const lt_lbfgs_pass *pass, size_t first, size_t end, double *sums)
{
    const lt_lbfgs *search = pass->search;
    const double *l1 = search->problem.l1;
    vec largest = vec_zero(), slope = vec_zero(), penalty = vec_zero();
    for (size_t i = first; i < end; i += VEC_LANES) {
        vec from = vec_load(search->x + i);
        vec to = vec_fma(vec_load(search->direction + i), vec_splat(pass->step), from);
        if (l1) {
            vec weight = vec_load(l1 + i);
            vec_mask crosses = vec_lt(to * from, vec_zero()) & vec_lt(vec_zero(), weight);
            to = vec_select(crosses, vec_zero(), to);
            penalty = vec_fma(weight, vec_abs(to), penalty);
            slope = vec_fma(to - from, pseudo_gradient(l1, search->x, search->gradient, i), slope);
        }
        vec_store(search->trial + i, to);
        largest = vec_max(vec_abs(to - from), largest);
    }
    add_sums(sums, largest, slope);
    sums[LT_SUM_PENALTY] += vec_sum_across(penalty)[0];
}

/* The slope is NaN if any entry of the gradient is not finite. */
static void measure(const lt_lbfgs *search, size_t first, size_t end, double *sums)
{
    const double *l1 = search->problem.l1;
    vec slope = vec_zero();
    for (size_t i = first; i < end; i += VEC_LANES) {
        vec g = vec_load(search->trial_gradient + i), d = vec_load(search->direction + i);
        vec term = d * pseudo_gradient(l1, search->trial, search->trial_gradient, i);
        if (l1)
            term = vec_select(at_kink(l1, search->trial, i), vec_zero(), term);
        slope += vec_fma(g, vec_zero(), term);
    }
    add_sums(sums, vec_zero(), slope);
}

static void learn(const lt_lbfgs_pass *pass, size_t first, size_t end, double *sums)
{
    const lt_lbfgs *search = pass->search;
    const double *l1 = search->problem.l1;
    double *new_s = pass->vectors[pass->n_vectors - 2], *new_y = pass->vectors[pass->n_vectors - 1];
    vec pseudo[BLOCK / VEC_LANES], largest = vec_zero();
    for (size_t i = first, j = 0; i < end; i += VEC_LANES, j++) {
        vec y = vec_load(search->trial_gradient + i) - vec_load(search->gradient + i);
        if (l1) /* Coordinates held at zero are outside the subspace whose curvature is wanted. */
            y = vec_select(at_kink(l1, search->x, i) & at_kink(l1, search->trial, i), vec_zero(),
                           y);
        vec_store(new_y + i, y);
        vec_store(new_s + i, vec_load(search->trial + i) - vec_load(search->x + i));
        pseudo[j] = pseudo_gradient(l1, search->trial, search->trial_gradient, i);
        largest = vec_max(vec_abs(pseudo[j]), largest);
    }
    add_sums(sums, largest, vec_zero());
    for (size_t k = 0; k < pass->n_vectors; k += 2) {
        vec dots[4] = {0};
        for (size_t i = first, j = 0; i < end; i += VEC_LANES, j++) {
            vec s = vec_load(pass->vectors[k] + i), y = vec_load(pass->vectors[k + 1] + i);
            vec newest = vec_load(new_y + i);
            dots[0] = vec_fma(s, pseudo[j], dots[0]);
            dots[1] = vec_fma(s, newest, dots[1]);
            dots[2] = vec_fma(y, pseudo[j], dots[2]);
            dots[3] = vec_fma(y, newest, dots[3]);
        }
        LT_UNROLL
        for (size_t d = 0; d < 4; d++)
            sums[LT_SUM_PAIRS + 2 * k + d] += vec_sum_across(dots[d])[0];
    }
}

static void run(const lt_lbfgs_pass *pass, size_t first, size_t end, double *sums)
{
    for (; first < end; first += BLOCK) {
        size_t last = lt_min(first + BLOCK, end);
        if (pass->kind == LT_LBFGS_AIM)
            aim(pass, first, last, sums);
        else if (pass->kind == LT_LBFGS_MOVE)
            move(pass, first, last, sums);
        else if (pass->kind == LT_LBFGS_MEASURE)
            measure(pass->search, first, last, sums);
        else
            learn(pass, first, last, sums);
    }
}

const struct lt_lbfgs_kernels LT_KERNEL(lt_lbfgs_kernels) = {run};

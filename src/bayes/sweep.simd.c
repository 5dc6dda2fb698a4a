#include "bayes/sweep.h"
#include "bayes/vector.h"

/* Smaller weights vanish beside the largest, which is 1; zeroing them avoids slow subnormals. */
#define LEAST_LOG_WEIGHT (-600.0)

LT_INLINE vec weight_of(vec log_weight)
{
    return vec_weight(log_weight, LEAST_LOG_WEIGHT);
}

LT_INLINE vec score_at(const double *run, size_t stride, size_t i, bool bonus)
{
    const vec log_weight = vec_load(run + LT_RUN_LOG_WEIGHT * stride + i);
    return bonus ? log_weight + vec_load(run + LT_RUN_BONUS * stride + i) : log_weight;
}

LT_INLINE double top_score(const double *run, size_t stride, size_t n, bool bonus)
{
    vec even = vec_splat(-INFINITY), odd = even;
    size_t i = 0;
    for (; i + VEC_LANES < n; i += (size_t)2 * VEC_LANES) {
        even = vec_max(score_at(run, stride, i, bonus), even);
        odd = vec_max(score_at(run, stride, i + VEC_LANES, bonus), odd);
    }
    if (i < n)
        even = vec_max(score_at(run, stride, i, bonus), even);
    return vec_max_across(vec_max(even, odd))[0];
}

/* The largest log weight, and the largest with its bonus. Ties go to the earliest start. Runs that
 * are all below `floor` cannot hold the best, so its start is not looked for. */
LT_INLINE void find_tops(const double *run, size_t stride, size_t n, bool bonus, double floor,
                         double *sums)
{
    const double best = sums[LT_SUM_BEST] = top_score(run, stride, n, bonus);
    sums[LT_SUM_TOP] = bonus ? top_score(run, stride, n, false) : best;
    sums[LT_SUM_BEST_START] = 0;
    for (size_t i = 0; i < n && (bonus || best >= floor - 1); i += VEC_LANES) {
        const vec_mask is_best = vec_eq(score_at(run, stride, i, bonus), vec_splat(best));
        if (mask_any(is_best)) {
            sums[LT_SUM_BEST_START] = run[LT_RUN_START * stride + i + mask_lowest(is_best)];
            return;
        }
    }
}

LT_INLINE lt_run_span take_row(const lt_sweep *sweep, double *run, size_t count, size_t stride,
                               size_t i, double *work)
{
    const size_t at = sweep->setup.backward ? sweep->block.n - 1 - i : i;
    const double *starts = run + LT_RUN_START * stride;
    const lt_run_span span = {count,
                              stride,
                              run,
                              run + LT_RUN_CORE * stride,
                              sweep->terms,
                              sweep->n_terms,
                              count && starts[count - 1] - starts[0] == (double)(count - 1)};
    const lt_row row = {sweep->block.features + at, sweep->block.stride, sweep->peaks[at],
                        sweep->log_coefficients[at]};
    if (sweep->block.weights[at] > 0)
        sweep->kernels->step(sweep->prior, &span, &row, work);
    return span;
}

/* By whole vectors, as the next step could not read a lone number until all before it is done. */
static void start(const lt_sweep *sweep, size_t at, const double first_fields[LT_RUN_CORE])
{
    const size_t stride = sweep->stride, n_fields = sweep->n_fields, lane = at % VEC_LANES;
    const vec_mask chosen = mask_first(lane + 1) ^ mask_first(lane);
    const double *fresh = sweep->fresh;
    double *runs = sweep->fields + at - lane;
    for (size_t k = 0; k < n_fields; k++, runs += stride) {
        const double value = k < LT_RUN_CORE ? first_fields[k] : fresh[k - LT_RUN_CORE];
        vec_store(runs, vec_select(chosen, vec_splat(value), vec_load(runs)));
    }
}

static void scout(lt_sweep *sweep, double *work)
{
    for (size_t i = 0; i < sweep->block.n; i++) {
        take_row(sweep, sweep->scouts, LT_MOST_LANES, LT_MOST_LANES, i, work);
        vec top = vec_splat(-INFINITY);
        for (size_t j = 0; j < LT_MOST_LANES; j += VEC_LANES)
            top = vec_max(vec_load(sweep->scouts + j), top);
        sweep->floors[i] = vec_max_across(top)[0];
    }
}

static void advance(const lt_sweep *sweep, size_t first, size_t count, size_t i, double *sums,
                    double *work)
{
    const size_t stride = sweep->stride;
    double *run = sweep->fields + first;
    const lt_run_span span = take_row(sweep, run, count, stride, i, work);
    if (sweep->setup.kept)
        memcpy(sweep->setup.kept + i * sweep->setup.kept_stride + first, run, count * sizeof *run);
    if (sweep->setup.maximize)
        find_tops(run, stride, count, true, sweep->floors[i], sums);
    else
        find_tops(run, stride, count, false, sweep->floors[i], sums);

    if (sums[LT_SUM_TOP] < sweep->floors[i] - LT_LOST_IN_ROUNDING) {
        sums[LT_SUM_WEIGHT] = sums[LT_SUM_START] = 0;
        memset(sums + LT_SUM_MEANS, 0, sweep->prior->layout.n_tracked * sizeof *sums);
        return;
    }
    _Alignas(LT_ALIGNMENT) double weights[LT_BLOCK_ROWS];
    const double top = sums[LT_SUM_TOP] > -DBL_MAX ? sums[LT_SUM_TOP] : 0;
    vec total = vec_zero(), starts = vec_zero();
    for (size_t j = 0; j < count; j += VEC_LANES) {
        const vec weight = weight_of(vec_load(run + j) - top);
        vec_store(weights + j, weight);
        total += weight;
        starts = vec_fma(weight, vec_load(run + LT_RUN_START * stride + j), starts);
    }
    sums[LT_SUM_WEIGHT] = vec_sum_across(total)[0];
    sums[LT_SUM_START] = vec_sum_across(starts)[0];
    if (sweep->setup.tracks)
        sweep->kernels->track(sweep->prior, &span, weights, sums + LT_SUM_MEANS, work);
}

static double top_weight(const lt_sweep *sweep, size_t first, size_t count, double least_bonus)
{
    const double *run = sweep->fields + first;
    return fmax(top_score(run, sweep->stride, count, false),
                top_score(run, sweep->stride, count, true) - least_bonus);
}

static void merge(size_t n, size_t stride, size_t n_means, double *sums)
{
    double top = -DBL_MAX;
    for (const double *part = sums; part < sums + n * stride; part += stride) {
        top = part[LT_SUM_TOP] > top ? part[LT_SUM_TOP] : top;
        if (part[LT_SUM_BEST] > sums[LT_SUM_BEST]) {
            sums[LT_SUM_BEST] = part[LT_SUM_BEST];
            sums[LT_SUM_BEST_START] = part[LT_SUM_BEST_START];
        }
    }
    for (size_t first = 0; first < n; first += VEC_LANES) {
        const size_t count = lt_min(VEC_LANES, n - first);
        vec tops = vec_splat(top);
        for (size_t lane = 0; lane < count; lane++)
            tops[lane] = sums[(first + lane) * stride + LT_SUM_TOP];
        const vec scales = weight_of(tops - top);
        for (size_t lane = 0; lane < count; lane++) {
            const double *part = sums + (first + lane) * stride, scale = scales[lane];
            const bool adds = part != sums;
            for (size_t k = LT_SUM_WEIGHT; k < LT_SUM_MEANS + n_means; k++) {
                if (k != LT_SUM_BEST && k != LT_SUM_BEST_START)
                    sums[k] = (adds ? sums[k] : 0) + scale * part[k];
            }
        }
    }
    sums[LT_SUM_TOP] = top;
}

static size_t select_weights(size_t n, const double *log_weights, double log_total,
                             double log_least, double *weights, double *positions)
{
    const vec cut = vec_splat(log_total + log_least);
    size_t count = 0;
    for (size_t i = 0; i < n; i += VEC_LANES) {
        vec log_weight = vec_load_first(log_weights + i, n - i, -INFINITY);
        vec_mask chosen = vec_le(cut, log_weight);
        if (!mask_any(chosen))
            continue;
        vec_store(weights + count, vec_compress(chosen, weight_of(log_weight - log_total)));
        vec_store(positions + count, vec_compress(chosen, vec_iota() + (double)i));
        count += mask_count(chosen);
    }
    return count;
}

static void mix(size_t n, const double *weights, const double *const *sources, double *out)
{
    enum { N_VECTORS = LT_MIX_WIDTH / VEC_LANES };
    vec sums[N_VECTORS] = {0};
    for (size_t i = 0; i < n; i++) {
        LT_UNROLL
        for (size_t v = 0; v < N_VECTORS; v++)
            sums[v] = vec_fma(vec_splat(weights[i]), vec_load(sources[i] + v * VEC_LANES), sums[v]);
    }
    memcpy(out, sums, sizeof sums);
}

const struct lt_sweep_kernels LT_KERNEL(lt_sweep_kernels) = {
    start, advance, scout, top_weight, merge, select_weights, mix};

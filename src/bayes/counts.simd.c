/* Kernels of the beta and Dirichlet pairs. A run's fields are alpha and its sum. */
#include "bayes/vector.h"

/* A list of vectors: entry k at values[k * stride], a vector's worth or one number for all lanes.
 */
typedef struct list {
    const double *values;
    size_t stride;
    bool varies;
} list;

LT_INLINE vec entry(list from, size_t k)
{
    const double *at = from.values + k * from.stride;
    return from.varies ? vec_load(at) : vec_splat(*at);
}

LT_INLINE vec sum_of(size_t n, list from)
{
    vec sum = vec_zero();
    for (size_t k = 0; k < n; k++)
        sum += entry(from, k);
    return sum;
}

LT_INLINE list rows_at(const lt_block *block, size_t i)
{
    return (list){block->features + i, block->stride, true};
}

/* sum_k n_k log(n_k / n): the most that one ordering of the counts can have. */
static vec ordered_peak(size_t dim, list counts)
{
    vec total = sum_of(dim, counts), sum = vec_zero();
    for (size_t k = 0; k < dim; k++) {
        vec n = entry(counts, k);
        sum -= vec_select(vec_lt(vec_zero(), n), n * vec_log1p((total - n) / n), vec_zero());
    }
    return sum;
}

static vec row_peak(const latens_prior *prior, list counts)
{
    const size_t dim = prior->n_state;
    if (!prior->pair->has_peak)
        return ordered_peak(dim, counts);
    vec total = sum_of(dim, counts);
    if (prior->pair->id == LT_BETA_NEG_BINOMIAL) {
        vec size = vec_splat(prior->constant);
        return vec_gamma_rest(size + entry(counts, 1)) - lt_gamma_rest(prior->constant) -
               vec_count_rest(entry(counts, 1));
    }
    vec sum = vec_count_rest(total);
    for (size_t k = 0; k < dim; k++)
        sum -= vec_count_rest(entry(counts, k));
    return sum;
}

static void summarize(const latens_prior *prior, const lt_block *block, double *statistics)
{
    const size_t dim = prior->n_state;
    double total = 0;
    for (size_t k = 0; k < dim; k++)
        total += statistics[k] =
            dot_product(block->n, block->weights, block->features + k * block->stride);
    if (!prior->pair->has_peak || block->skips_peak || total == 0)
        return;
    vec peak = vec_zero();
    for (size_t i = 0; i < block->n; i += VEC_LANES) {
        const list counts = rows_at(block, i);
        vec n = sum_of(dim, counts), sum = row_peak(prior, counts);
        for (size_t k = 0; k < dim; k++)
            sum -= vec_deviance(entry(counts, k), n, vec_splat(statistics[k] / total));
        peak = vec_fma(vec_load(block->weights + i), sum, peak);
    }
    statistics[dim + LT_TALLY_PEAK] = vec_sum_across(peak)[0];
}

/* The log predictive probability less the row's peak: log_evidence in counts.c, for one row. */
static vec predict_counts(size_t dim, list alpha, list counts)
{
    vec strength = sum_of(dim, alpha), total = sum_of(dim, counts),
        inverse = 1 / (strength + total);
    vec sum = vec_gamma_rest(strength) - vec_gamma_rest(strength + total);
    for (size_t k = 0; k < dim; k++) {
        vec a = entry(alpha, k), n = entry(counts, k), p = (a + n) * inverse;
        sum -= vec_deviance(a, strength, p) + vec_deviance(n, total, p);
        if (mask_any(vec_lt(vec_zero(), n)))
            sum += vec_gamma_rest(a + n) - vec_gamma_rest(a);
    }
    return sum;
}

/* Whether each row of a vector is at most one trial. */
LT_INLINE bool is_single_trials(const latens_prior *prior, list counts)
{
    return prior->pair->id == LT_BETA_BERNOULLI &&
           mask_all(vec_le(sum_of(2, counts), vec_splat(1)));
}

static void predict(const latens_prior *prior, const lt_block *block, double *out)
{
    const double *alpha = prior->state;
    const list fixed = {alpha, 1, false};
    const vec strength = sum_of(prior->n_state, fixed);
    const double log_yes = -log1p(alpha[1] / alpha[0]), log_no = -log1p(alpha[0] / alpha[1]);
    for (size_t i = 0; i < block->n; i += VEC_LANES) {
        const list counts = rows_at(block, i);
        if (prior->layout.categorical)
            vec_store(out + i, vec_log(vec_gather_at(
                                           alpha, __builtin_convertvector(entry(counts, 0), ivec)) /
                                       strength));
        else if (is_single_trials(prior, counts))
            vec_store(out + i, entry(counts, 0) * log_yes + entry(counts, 1) * log_no);
        else
            vec_store(out + i,
                      row_peak(prior, counts) + predict_counts(prior->n_state, fixed, counts));
    }
}

static void start(const latens_prior *prior, double *fields)
{
    fields[prior->n_state] = sum_of(prior->n_state, (list){fields, 1, false})[0];
}

static void prepare(const latens_prior *prior, const lt_block *block, double *peaks,
                    double *log_coefficients)
{
    for (size_t i = 0; i < block->n && !prior->layout.categorical; i += VEC_LANES) {
        vec peak = row_peak(prior, rows_at(block, i));
        vec_store(peaks + i, peak);
        vec_store(log_coefficients + i, peak - ordered_peak(prior->n_state, rows_at(block, i)));
    }
}

static void step_symbol(size_t dim, const lt_run_span *runs, size_t symbol)
{
    double *alpha = runs->fields + symbol * runs->stride, *sum = runs->fields + dim * runs->stride;
    for (size_t i = 0; i < runs->n; i += VEC_LANES) {
        vec a = vec_load(alpha + i), strength = vec_load(sum + i);
        vec_add_to(runs->log_weights + i, vec_log(a / strength));
        vec_store(alpha + i, a + 1);
        vec_store(sum + i, strength + 1);
    }
}

/* product times x (x + 1) ... (x + n - 1). */
LT_INLINE vec times_rising(vec product, vec x, double n)
{
    for (int j = 0; j < (int)n; j++)
        product *= x + (double)j;
    return product;
}

/* Adds counts to the vector of runs at i. */
LT_INLINE void add_counts(size_t dim, const lt_run_span *runs, size_t i, list counts, double total)
{
    for (size_t k = 0; k < dim; k++)
        vec_add_to(runs->fields + k * runs->stride + i, entry(counts, k));
    vec_add_to(runs->fields + dim * runs->stride + i, vec_splat(total));
}

static void step(const latens_prior *prior, const lt_run_span *runs, const lt_row *row,
                 double *work)
{
    (void)work;
    const size_t dim = prior->n_state;
    const list counts = {row->features, row->stride, false};
    if (prior->layout.categorical) {
        step_symbol(dim, runs, (size_t)*row->features);
        return;
    }
    const double total = sum_of(dim, counts)[0];
    if (dim == 2 && total == 1 && !prior->pair->has_peak) {
        step_symbol(dim, runs, *row->features == 0);
        return;
    }
    const bool few = total <= FEW_EVENTS && total == floor(total);
    for (size_t i = 0; i < runs->n; i += VEC_LANES) {
        const list alpha = {runs->fields + i, runs->stride, true};
        vec above = vec_splat(1), below = above;
        for (size_t k = 0; few && k < dim; k++)
            above = times_rising(above, entry(alpha, k), row->features[k * row->stride]);
        if (few)
            below = times_rising(below, entry(alpha, dim), total);
        vec ratio = above / below;
        vec_add_to(runs->log_weights + i, few && is_in_range(above) && is_in_range(ratio)
                                              ? row->log_coefficient + vec_log(ratio)
                                              : row->peak + predict_counts(dim, alpha, counts));
        add_counts(dim, runs, i, counts, total);
    }
}

static void track(const latens_prior *prior, const lt_run_span *runs, const double *weights,
                  double *sums, double *work)
{
    (void)work;
    const double *strength = runs->fields + prior->n_state * runs->stride;
    for (size_t k = 0; k < prior->layout.n_tracked; k++) {
        vec sum = vec_zero();
        for (size_t i = 0; i < runs->n; i += VEC_LANES)
            sum = vec_fma(vec_load(runs->fields + k * runs->stride + i) / vec_load(strength + i),
                          vec_load(weights + i), sum);
        sums[k] = vec_sum_across(sum)[0];
    }
}

/* A leap takes about six logs for each symbol, and a step with one symbol takes one. */
static double ceiling(const latens_prior *prior, const lt_run_span *runs, double n_rows)
{
    (void)runs;
    return prior->layout.categorical && 6 * (double)prior->n_state > n_rows ? INFINITY : 0;
}

static void leap(const latens_prior *prior, const lt_run_span *runs, const double *statistics,
                 double *work)
{
    (void)work;
    const size_t dim = prior->n_state;
    const list counts = {statistics, 1, false};
    const double total = sum_of(dim, counts)[0];
    const double peak =
        prior->pair->has_peak ? statistics[dim + LT_TALLY_PEAK] : ordered_peak(dim, counts)[0];
    for (size_t i = 0; i < runs->n; i += VEC_LANES) {
        const list alpha = {runs->fields + i, runs->stride, true};
        vec_add_to(runs->log_weights + i, peak + predict_counts(dim, alpha, counts));
        add_counts(dim, runs, i, counts, total);
    }
}

static void weigh_groups(const latens_prior *prior, const double *alpha, const lt_block *groups,
                         double *sums)
{
    const size_t dim = prior->n_state;
    const list fixed = {alpha, 1, false};
    const vec strength = sum_of(dim, fixed), strength_rest = vec_digamma_rest(strength);
    vec evidence = vec_zero(), shared = vec_zero();
    for (size_t i = 0; i < groups->n; i += VEC_LANES) {
        evidence += predict_counts(dim, fixed, rows_at(groups, i));
        shared += digamma_gain(strength, strength_rest, sum_of(dim, rows_at(groups, i)));
    }
    sums[0] += vec_sum_across(evidence)[0];
    for (size_t k = 0; k < dim; k++) {
        const vec a = entry(fixed, k), rest = vec_digamma_rest(a);
        vec slope = -shared;
        for (size_t i = 0; i < groups->n; i += VEC_LANES) {
            const vec n = entry(rows_at(groups, i), k);
            if (mask_any(vec_lt(vec_zero(), n)))
                slope += digamma_gain(a, rest, n);
        }
        sums[1 + k] += alpha[k] * vec_sum_across(slope)[0];
    }
}

const struct lt_pair_kernels LT_KERNEL(lt_dirichlet_kernels) = {
    summarize, predict, start, prepare, NULL, step, track, ceiling, leap, weigh_groups};

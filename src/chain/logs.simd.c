/* The recursions in logs, for the tiles that scaled arithmetic cannot vouch for.
 *
 * Going forward, a sum of exponentials is kept as the log of its largest term and a factor, which
 * joins the log only after a few rows. So no row waits for the exp or the log of the row before.
 * Going back, smoothed probabilities need no logs: those of row t are the sums of
 *     smoothed[t + 1][j] exp(a[t][i] + A[i][j] - p[t + 1][j]) */
#include "chain/sparse.h"
#include "chain/tile.h"

enum { RUN = 8 }; /* rows over which a factor grows, at most K times in each */

/* A row whose largest a is below exp of this is shifted, or an extreme outlier would blur the rows
 * after it. */
static const double faint = -16;
/* exp of this is below rounding, even when there are LATENS_MAX_STATES such terms. */
static const double below_rounding = -48;

/* One slot's transitions in logs, in the first of these forms that is there. */
struct steps {
    const lt_terms *terms;
    const lt_ways *ways;
    const double *matrix;
    size_t n_states, stride, pitch, step;
};

static struct steps steps_of(const lt_tile *tile, size_t slot, int form)
{
    const lt_markov *markov = tile->bundle->markov;
    struct steps steps = {
        .n_states = tile->n_states, .stride = tile->stride, .pitch = markov->pitch};
    if (markov->layout == LT_SPARSE) {
        steps.terms = &markov->terms[form];
    } else if (markov->ways[form].count) {
        steps.ways = &markov->ways[form];
    } else {
        const lt_matrices matrices = LT_KERNEL(lt_tile_matrices)(tile, form | LT_IN_LOGS, slot, 1);
        steps.matrix = matrices.first + slot * matrices.slot_step;
        steps.step = matrices.step;
    }
    return steps;
}

typedef enum sum_kind { SUM_BEST, SUM_FORWARD, SUM_BACKWARD } sum_kind;

/* exp(log) * factor. Going back, `log` is that of a and stays as it is. */
struct sum {
    vec log, factor;
    double negligible; /* the log of a term, beside the largest, that can be left out */
    bool started;
};

LT_INLINE void add_term(struct sum *sum, sum_kind kind, vec log, vec factor)
{
    if (kind == SUM_BACKWARD) {
        log += sum->log;
        if (mask_any(vec_lt(vec_splat(-746), log) & vec_lt(vec_zero(), factor)))
            sum->factor = vec_fma(vec_exp(vec_min(log, vec_zero())), factor, sum->factor);
        return;
    }
    if (kind == SUM_FORWARD && sum->started) {
        const vec_mask leads = vec_lt(sum->log, log);
        const vec gap = -vec_abs(log - sum->log), negligible = vec_splat(sum->negligible);
        const vec lesser = vec_select(leads, sum->factor, factor);
        factor = vec_select(leads, factor, sum->factor);
        const vec_mask matters = vec_lt(negligible, gap);
        if (mask_any(matters))
            factor = vec_add_where(matters, factor, lesser * vec_exp(vec_max(gap, negligible)));
    }
    sum->log = vec_max(sum->log, log);
    sum->factor = factor;
    sum->started = true;
}

/* Adds the terms of the block of states from j, for the step between rows t and t + 1. */
LT_INLINE void add_terms(struct sum *sum, sum_kind kind, const struct steps *steps, size_t t,
                         size_t j, const double *logs, const double *factors)
{
    if (steps->terms) {
        const lt_terms *terms = steps->terms;
        const size_t *starts = terms->starts + j / VEC_LANES * LT_N_TERM_KINDS;
        LT_UNROLL
        for (size_t k = 0; k < LT_N_TERM_KINDS; k++) {
            for (size_t term = starts[k]; term < starts[k + 1]; term++)
                add_term(sum, kind,
                         term_inputs(terms, (lt_term_kind)k, term, logs) +
                             vec_load(terms->logs + term * VEC_LANES),
                         term_inputs(terms, (lt_term_kind)k, term, factors));
        }
    } else if (steps->ways) {
        for (size_t way = 0, at = j; way < steps->ways->count; way++, at += steps->stride) {
            const int32_t *inputs = steps->ways->inputs + at;
            add_term(sum, kind,
                     pick(logs, inputs, steps->stride) + vec_load(steps->ways->logs + at),
                     pick(factors, inputs, steps->stride));
        }
    } else {
        const double *column = steps->matrix + t * steps->step + j;
        for (size_t i = 0; i < steps->n_states; i++)
            add_term(sum, kind, logs[i] + vec_load(column + i * steps->pitch),
                     vec_splat(factors[i]));
    }
}

/* Turns row t from p into a, and keeps the likelihoods as they were used. */
LT_INLINE void weigh_row(const lt_tile *tile, size_t slot, size_t t, size_t stride)
{
    const lt_bundle *bundle = tile->bundle;
    const lt_code_table *table = bundle->job->source->table;
    double *row = row_at(tile, tile->rows, slot, t), *kept = own_emissions_at(tile, slot, t);
    const double *emit =
        table ? table->logs + (size_t)tile->codes[slot * LT_CODE_PITCH + t] * stride : kept;
    vec top = vec_splat(-INFINITY);
    for (size_t j = 0; j < stride; j += VEC_LANES)
        top = vec_max(top, vec_load(row + j) + vec_load(emit + j));
    double shift = 0;
    if (__builtin_expect(t % RUN == 0 || !mask_any(vec_lt(vec_splat(faint), top)), 0)) {
        shift = mask_any(vec_lt(vec_splat(-INFINITY), top)) ? vec_max_across(top)[0] : 0;
        bundle->shifts[slot * LT_TILE + t] += shift;
    }
    for (size_t j = 0; j < stride; j += VEC_LANES) {
        const vec likelihood = vec_load(emit + j) - shift;
        vec_store(kept + j, likelihood);
        vec_store(row + j, vec_load(row + j) + likelihood);
    }
}

LT_INLINE void take_in_factors(double *row, double *predicted, const double *factors, size_t stride)
{
    for (size_t j = 0; j < stride; j += VEC_LANES) {
        if (mask_all(vec_eq(vec_load(factors + j), vec_splat(1))))
            continue;
        const vec log = vec_log(vec_load(factors + j));
        vec_store(row + j, vec_load(row + j) + log);
        if (predicted)
            vec_store(predicted + j, vec_load(predicted + j) + log);
    }
}

LT_INLINE void forward_rows(const lt_tile *tile, size_t slot, struct steps steps, sum_kind kind)
{
    const lt_bundle *bundle = tile->bundle;
    const size_t stride = steps.stride, n_rows = tile->n_rows[slot], step = tile->row_step;
    const bool keeps_all = bundle->pass.backward || bundle->pass.outputs;
    const double negligible = below_rounding - RUN * log((double)steps.n_states);
    double *rows = row_at(tile, tile->rows, slot, 0), *factors = bundle->by_state;
    double *predicted = keeps_predictions(bundle) ? row_at(tile, bundle->probs, slot, 0) : NULL;
    row_copy(rows, bundle->carried + slot * stride, stride);
    row_fill(factors, 1, stride, 1);
    for (size_t start = 0; start < n_rows; start += RUN) {
        const size_t end = lt_min(start + RUN, n_rows);
        for (size_t t = start; t < end; t++) {
            if (predicted)
                row_copy(predicted + t * step, rows + t * step, stride);
            weigh_row(tile, slot, t, stride);
            for (size_t j = 0; j < stride; j += VEC_LANES) {
                struct sum sum = {vec_splat(-INFINITY), vec_splat(1), negligible, false};
                add_terms(&sum, kind, &steps, t, j, rows + t * step,
                          factors + (t - start) * stride);
                vec_store(rows + (t + 1) * step + j, sum.log);
                vec_store(factors + (t + 1 - start) * stride + j, sum.factor);
            }
        }
        for (size_t t = start + 1; t <= end && kind == SUM_FORWARD; t++) {
            if (keeps_all || t == end || t + 1 == n_rows)
                take_in_factors(rows + t * step, predicted && t < end ? predicted + t * step : NULL,
                                factors + (t - start) * stride, stride);
        }
    }
    double *last = rows + n_rows * step + stride - VEC_LANES;
    vec_store(last, vec_select(mask_first(steps.n_states + VEC_LANES - stride), vec_load(last),
                               vec_splat(-INFINITY)));
}

/* The same steps, with constants for the compiler. */
LT_INLINE struct steps in_vectors(struct steps steps, size_t n_vectors)
{
    return (struct steps){
        .ways = steps.ways, .n_states = steps.n_states, .stride = n_vectors * VEC_LANES};
}

void LT_KERNEL(lt_forward_in_logs)(const lt_tile *tile, size_t slot)
{
    const struct steps steps = steps_of(tile, slot, LT_BY_SOURCE);
    if (tile->bundle->job->verb == LT_CHAIN_DECODE)
        forward_rows(tile, slot, steps, SUM_BEST);
    else if (steps.ways && steps.stride == VEC_LANES)
        forward_rows(tile, slot, in_vectors(steps, 1), SUM_FORWARD);
    else if (steps.ways && steps.stride == (size_t)2 * VEC_LANES)
        forward_rows(tile, slot, in_vectors(steps, 2), SUM_FORWARD);
    else
        forward_rows(tile, slot, steps, SUM_FORWARD);
}

/* The log of 1 / p, from p times a likelihood; it is not needed where that is zero. */
LT_INLINE vec log_inverse(vec product, vec likelihood)
{
    const vec impossible = vec_splat(-INFINITY);
    return vec_select(vec_lt(impossible, product), likelihood - product, impossible);
}

/* A row adds up to 1 already, unless its logs were too large to be exact. */
LT_INLINE void mend_total(double *probs, size_t stride)
{
    const double total = row_sum(probs, stride);
    if (__builtin_expect(fabs(total - 1) > 1e-14 && total > 0, 0))
        row_affine(probs, probs, 1 / total, 0, stride);
}

LT_INLINE void backward_rows(const lt_tile *tile, size_t slot, struct steps steps)
{
    const lt_bundle *bundle = tile->bundle;
    const size_t stride = steps.stride, n_rows = tile->n_rows[slot], step = tile->row_step;
    const size_t last = n_rows - ends_sequence(tile, slot);
    const double *rows = row_at(tile, tile->rows, slot, 0);
    double *ratios = row_at(tile, bundle->ratios, slot, 0);
    double *probs = row_at(tile, bundle->probs, slot, 0);
    if (last == n_rows)
        row_copy(probs + last * step, bundle->carried + slot * stride, stride);
    else
        row_exp(probs + last * step, rows + last * step, stride);
    mend_total(probs + last * step, stride);
    for (size_t t = last; t > 0; t--) {
        const double *emit = own_emissions_at(tile, slot, t);
        for (size_t j = 0; j < stride; j += VEC_LANES)
            vec_store(ratios + t * step + j,
                      log_inverse(vec_load(rows + t * step + j),
                                  t < n_rows ? vec_load(emit + j) : vec_zero()));
    }
    for (size_t t = last; t--;) {
        for (size_t j = 0; j < stride; j += VEC_LANES) {
            struct sum sum = {.log = vec_load(rows + t * step + j)};
            add_terms(&sum, SUM_BACKWARD, &steps, t, j, ratios + (t + 1) * step,
                      probs + (t + 1) * step);
            vec_store(probs + t * step + j, sum.factor);
        }
        mend_total(probs + t * step, stride);
    }
    for (size_t t = last; t > 0 && bundle->pass.counts; t--) {
        for (size_t at = t * step; at < t * step + stride; at += VEC_LANES)
            vec_store(ratios + at, vec_load(ratios + at) + vec_log(vec_load(probs + at)));
    }
}

void LT_KERNEL(lt_backward_in_logs)(const lt_tile *tile, size_t slot)
{
    const struct steps steps = steps_of(tile, slot, LT_BY_TARGET);
    if (steps.ways && steps.stride == VEC_LANES)
        backward_rows(tile, slot, in_vectors(steps, 1));
    else if (steps.ways && steps.stride == (size_t)2 * VEC_LANES)
        backward_rows(tile, slot, in_vectors(steps, 2));
    else
        backward_rows(tile, slot, steps);
}

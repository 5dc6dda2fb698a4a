/* Messages are kept as logs, and pass through tables as plain numbers unless one would underflow.
 */
#include "graph/approximate/messages.h"

#include "graph/approximate/passing.h"
#include "simd/vmath.h"

static const double least_plain = 1e-280;

/* One vector's worth of a bundle. The arrays run over the states of each variable in turn. */
typedef struct lanes {
    const lt_messages *messages;
    const lt_factor_bundle *bundle;
    size_t first;
    uint32_t sizes[LATENS_GRAPH_MAX_SCOPE];
    vec *cavity; /* log belief - message, less each variable's greatest */
    vec *plain;  /* exp of that */
    vec *out;    /* logs of the new messages */
    vec *spare;
    vec peaks; /* the sum of what was taken out of the cavities */
} lanes;

LT_INLINE vec_mask is_live(vec cavity)
{
    return vec_lt(vec_splat(-INFINITY), cavity);
}

LT_INLINE void load_cavities(lanes *work)
{
    const lt_factor_bundle *bundle = work->bundle;
    work->peaks = vec_zero();
    for (size_t i = 0, at = 0; i < bundle->arity; at += work->sizes[i++]) {
        const int32_t *starts = bundle->starts + i * LT_BUNDLE + work->first;
        vec peak = vec_splat(-INFINITY);
        for (size_t k = 0; k < work->sizes[i]; k++) {
            work->cavity[at + k] = vec_gather(work->messages->beliefs + k, starts) -
                                   vec_load(bundle->messages + (at + k) * LT_BUNDLE + work->first);
            peak = vec_max(peak, work->cavity[at + k]);
        }
        for (size_t k = at; k < at + work->sizes[i]; k++) {
            work->plain[k] = vec_exp(work->cavity[k] -= peak);
            work->out[k] = vec_zero();
        }
        work->peaks += peak;
    }
}

LT_INLINE vec weight_at(const lanes *work, size_t entry)
{
    const lt_factor_bundle *bundle = work->bundle;
    return bundle->shared ? vec_splat(bundle->shared->weights[entry])
                          : vec_load(bundle->weights + entry * LT_BUNDLE + work->first);
}

/* Sums out the variables from `axis` on, and adds to their messages. `before` is the product of the
 * earlier variables' cavities at `entry`. All the messages take one pass over the table. */
static vec contract(const lanes *work, size_t axis, size_t at, size_t entry, vec before)
{
    size_t count = work->sizes[axis], next = work->sizes[axis + 1];
    const vec *plain = work->plain + at;
    vec *out = work->out + at, total = vec_zero();
    for (size_t k = 0; k < count; k++) {
        vec below = vec_zero(), through = before * plain[k];
        if (axis + 2 < work->bundle->arity) {
            below = contract(work, axis + 1, at + count, entry * count + k, through);
        } else {
            for (size_t j = 0; j < next; j++) {
                vec weight = weight_at(work, (entry * count + k) * next + j);
                below = vec_fma(weight, plain[count + j], below);
                out[count + j] = vec_fma(weight, through, out[count + j]);
            }
        }
        out[k] = vec_fma(before, below, out[k]);
        total = vec_fma(below, plain[k], total);
    }
    return total;
}

/* What was taken out of each lane's table. */
static vec log_scale_of(const lanes *work)
{
    vec scale = vec_zero();
    for (size_t lane = 0; lane < VEC_LANES; lane++) {
        uint32_t f = work->bundle->factors[work->first + lane];
        scale[lane] = work->bundle->shared ? work->bundle->shared->log_scale
                                           : field_table(work->messages->field, f)->most /
                                                 share_of(work->messages, f);
    }
    return scale;
}

/* One pass over the table in logs: first for the greatest term of each message, in `out`, and then
 * for the sum of the terms over it, in `plain`. */
static void scan_logs(const lanes *work, bool sums)
{
    const lt_factor_bundle *bundle = work->bundle;
    const double *logs[VEC_LANES];
    vec power = vec_zero(), scale = log_scale_of(work);
    for (size_t lane = 0; lane < VEC_LANES; lane++) {
        logs[lane] = field_table(work->messages->field, bundle->factors[work->first + lane])->logs;
        power[lane] = 1 / share_of(work->messages, bundle->factors[work->first + lane]);
    }
    uint32_t states[LATENS_GRAPH_MAX_SCOPE] = {0};
    size_t size = field_table(work->messages->field, bundle->factors[0])->size;
    for (size_t entry = 0; entry < size; entry++) {
        vec term = vec_zero();
        for (size_t lane = 0; lane < VEC_LANES; lane++)
            term[lane] = logs[lane][entry];
        term = term * power - scale;
        for (size_t i = 0, at = 0; i < bundle->arity; at += work->sizes[i++])
            term += work->cavity[at + states[i]];
        for (size_t i = 0, at = 0; i < bundle->arity && mask_any(is_live(term));
             at += work->sizes[i++]) {
            size_t k = at + states[i];
            if (sums)
                work->plain[k] += vec_exp(term - work->out[k]);
            else
                work->out[k] = vec_max(work->out[k], term);
        }
        for (size_t i = bundle->arity; i-- > 0 && ++states[i] == work->sizes[i];)
            states[i] = 0;
    }
}

static void contract_logs(const lanes *work)
{
    for (size_t k = 0; k < work->bundle->n_states; k++)
        work->out[k] = vec_splat(-DBL_MAX), work->plain[k] = vec_zero();
    scan_logs(work, false);
    scan_logs(work, true);
    for (size_t k = 0; k < work->bundle->n_states; k++)
        work->out[k] += vec_log(work->plain[k]) - work->cavity[k];
}

/* Fills in `out`, whose entries for states that are ruled out mean nothing. */
LT_INLINE void find_messages(lanes *work)
{
    const lt_factor_bundle *bundle = work->bundle;
    load_cavities(work);
    if (bundle->shared && bundle->shared->form != LT_TABLE_GENERAL) {
        size_t count = work->sizes[0];
        pass_through(bundle->shared, count, false, work->plain, work->out + count, work->spare);
        pass_through(bundle->shared, count, true, work->plain + count, work->out, work->spare);
    } else {
        contract(work, 0, 0, 0, vec_splat(1));
    }
    vec least = vec_splat(1);
    for (size_t k = 0; k < bundle->n_states; k++) {
        vec sum = vec_select(is_live(work->cavity[k]), work->out[k], vec_splat(1));
        least = vec_min(least, sum);
        work->out[k] = vec_log(sum);
    }
    if (mask_any(vec_lt(least, vec_splat(least_plain))))
        contract_logs(work);
}

LT_INLINE void start_lanes(lanes *work, const lt_messages *messages, const lt_factor_bundle *bundle,
                           double *scratch)
{
    work->messages = messages;
    work->bundle = bundle;
    work->cavity = (vec *)scratch;
    work->plain = work->cavity + bundle->n_states;
    work->out = work->plain + bundle->n_states;
    work->spare = work->out + bundle->n_states;
    const uint32_t *scope = field_scope(messages->field, bundle->factors[0]);
    for (size_t i = 0; i < bundle->arity; i++)
        work->sizes[i] = messages->field->n_states[scope[i]];
}

/* The greatest of `values` over the live states from `at` on. */
LT_INLINE vec live_peak(const lanes *work, const vec *values, size_t at, size_t count)
{
    vec peak = vec_splat(-INFINITY);
    for (size_t k = at; k < at + count; k++)
        peak = vec_select(is_live(work->cavity[k]), vec_max(peak, values[k]), peak);
    return peak;
}

static double update(const lt_messages *messages, const lt_factor_bundle *bundle, double *scratch)
{
    lanes work = {0};
    start_lanes(&work, messages, bundle, scratch);
    vec change = vec_zero(), floor = vec_splat(messages->floor);
    for (work.first = 0; work.first < bundle->count; work.first += VEC_LANES) {
        find_messages(&work);
        for (size_t i = 0, at = 0; i < bundle->arity; at += work.sizes[i++]) {
            vec peak = live_peak(&work, work.out, at, work.sizes[i]);
            for (size_t k = at; k < at + work.sizes[i]; k++) {
                double *place = bundle->messages + k * LT_BUNDLE + work.first;
                vec old = vec_load(place), fresh = vec_max(work.out[k] - peak, floor);
                fresh = vec_select(is_live(work.cavity[k]), fresh, vec_zero());
                vec step = vec_abs(fresh - old);
                /* A message on its way to zero has settled once it is near. */
                change =
                    vec_max(change, bundle->has_zeros ? step * vec_exp(vec_max(fresh, old)) : step);
                vec_store(place, vec_fma(old - fresh, vec_splat(messages->damping), fresh));
            }
        }
    }
    return vec_max_across(change)[0];
}

static void measure(const lt_messages *messages, const lt_factor_bundle *bundle, double *scratch,
                    double *log_sums, double *slacks)
{
    lanes work = {0};
    start_lanes(&work, messages, bundle, scratch);
    for (work.first = 0; work.first < bundle->count; work.first += VEC_LANES) {
        find_messages(&work);
        vec slack = vec_zero(), log_sum = vec_zero();
        for (size_t i = 0, at = 0; i < bundle->arity; at += work.sizes[i++]) {
            size_t count = work.sizes[i];
            for (size_t k = at; k < at + count; k++)
                work.plain[k] = work.cavity[k] + work.out[k];
            vec peak = live_peak(&work, work.plain, at, count), sum = vec_zero();
            for (size_t k = at; k < at + count; k++)
                sum = vec_add_where(is_live(work.cavity[k]), sum, vec_exp(work.plain[k] - peak));
            log_sum = peak + vec_log(sum);
            const int32_t *starts = bundle->starts + i * LT_BUNDLE + work.first;
            for (size_t k = 0; k < count; k++)
                work.plain[at + k] -= log_sum + vec_gather(messages->beliefs + k, starts);
            slack = vec_max(slack, live_peak(&work, work.plain, at, count));
        }
        vec_store(log_sums + work.first, log_sum + work.peaks + log_scale_of(&work));
        vec_store(slacks + work.first, slack);
    }
}

const struct lt_message_kernels LT_KERNEL(lt_message_kernels) = {update, measure};

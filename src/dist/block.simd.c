/* What every family shares: cutting a call into spans, checking arguments, and the results for
 * missing values and values outside the domain. */
#include "dist/kernel.h"
#include "numeric/normal.h"

LT_INLINE vec_mask within(lt_dist_bounds bounds, vec x)
{
    vec_mask inside = vec_le(vec_splat(bounds.low), x) & vec_le(x, vec_splat(bounds.high));
    return bounds.whole ? inside & vec_eq(x, vec_floor(x)) : inside;
}

/* A quick look at n elements, in whole vectors, which may raise a false alarm at -0. The bits of
 * numbers that are not negative are in their order, with NaN last. */
LT_INLINE bool surely_within(lt_dist_bounds bounds, const double *data, size_t n)
{
    const bool is_signed = bounds.low < 0; /* and then -high */
    const uvec low = (uvec)vec_splat(is_signed ? 0 : bounds.low),
               high = (uvec)vec_splat(bounds.high);
    const uvec kept = (uvec){0} + (is_signed ? INT64_MAX : UINT64_MAX);
    uvec signs = {0}, fractions = {0};
    for (size_t i = 0; i < n; i += VEC_LANES) {
        uvec bits = (uvec)vec_load(data + i) & kept;
        signs |= (bits - low) | (high - bits);
        if (bounds.whole)
            fractions |= bits ^ (uvec)vec_floor((vec)bits);
    }
    signs |= fractions | -fractions;
    return !mask_any(vec_lt(vec_copysign(vec_splat(1), (vec)signs), vec_zero()));
}

/* The first element out of bounds, or in.n. */
LT_INLINE size_t first_outside(lt_dist_bounds bounds, input in)
{
    const size_t n = in.varies ? in.n : 1, whole = n / VEC_LANES * VEC_LANES;
    size_t i = whole && surely_within(bounds, in.data, whole) ? whole : 0;
    for (; i < n; i += VEC_LANES) {
        vec_mask outside = mask_not(within(bounds, get(in, i)));
        if (mask_any(outside))
            return i + mask_lowest(outside);
    }
    return in.n;
}

static bool check_domains(const lt_dist_family *family, const lt_dist_span *span,
                          lt_dist_fault *fault)
{
    size_t good = span->n, at = 0;
    for (size_t p = 0; p < family->n_parameters && good; p++) {
        const lt_dist_parameter *parameter = &family->parameters[p];
        lt_dist_bounds bounds = lt_dist_domain_bounds(parameter->domain, span->drawing);
        const size_t size = lt_dist_rank_size(parameter->rank, span->dim);
        /* The components of a fixed argument lie side by side. */
        size_t c = span->args || size < 2
                       ? 0
                       : first_outside(bounds, array_input(span->parameters + at, size));
        for (; c < size && good; c++) {
            input in = span_arg(span, at + c);
            in.n = good;
            good = first_outside(bounds, in);
            if (good < in.n)
                *fault = (lt_dist_fault){good, p, c, in.data[in.varies ? good : 0],
                                         lt_dist_domain_text(parameter->domain)};
        }
        at += size;
    }
    return good == span->n;
}

/* Shortens the span to end at its first element with a bad argument; false if there is one. */
static bool keep_good_elements(const lt_dist_family *family, lt_dist_span *span,
                               lt_dist_fault *fault)
{
    const size_t n = span->n;
    if (!check_domains(family, span, fault))
        span->n = fault->element;
    lt_dist_fault joint;
    if (span->n && family->methods->check && !family->methods->check(span, &joint)) {
        *fault = joint;
        span->n = fault->element;
    }
    return span->n == n;
}

/* A NaN is inf - inf, from terms that overflow or from two zeros at a Dirichlet's corner. */
static void replace_nan(output out)
{
    const lt_dist_bounds numbers = lt_dist_domain_bounds(LT_DIST_EXTENDED, false);
    for (size_t i = first_outside(numbers, array_input(out.data, out.n)); i < out.n; i += VEC_LANES)
        put(out, i, vec_max(get_back(out, i), vec_splat(-INFINITY)));
}

static void log_density(const lt_dist_family *family, const lt_dist_span *span)
{
    family->methods->log_density(span);
    if (family->methods->scores_missing)
        return;
    replace_nan(span_out(span, 0));
    const lt_dist_bounds bounds = lt_dist_domain_bounds(family->value.domain, false);
    const size_t components = lt_dist_rank_size(family->value.rank, span->dim);
    size_t from = span->n;
    for (size_t c = 0; c < components; c++)
        from = lt_min(from, first_outside(bounds, span_value(span, c)));
    for (size_t i = from; i < span->n; i += VEC_LANES) {
        vec_mask missing = mask_first(0), inside = mask_first(VEC_LANES);
        for (size_t c = 0; c < components; c++) {
            vec x = get(span_value(span, c), i);
            missing |= vec_is_nan(x);
            inside &= within(bounds, x);
        }
        output out = span_out(span, 0);
        put(out, i, vec_select(missing, vec_zero(), impossible_unless(inside, get_back(out, i))));
    }
}

static void excuse(const lt_dist_family *family, const lt_dist_span *call, size_t element)
{
    size_t outputs = call->drawing ? lt_dist_rank_size(family->value.rank, call->dim) : 1;
    for (size_t c = 0; c < outputs; c++)
        call->out[c][element] = call->drawing ? 0 : -INFINITY;
}

static bool run(const lt_dist_family *family, const lt_dist_span *call, const double *log_weights,
                lt_dist_fault *fault)
{
    lt_dist_span span = *call;
    for (span.start = 0; span.start < call->n; span.start += span.n) {
        span.n = lt_min(call->n - span.start, LT_DIST_SPAN - span.start % LT_DIST_SPAN);
        span.source.first = call->source.first + span.start;
        bool all_good = keep_good_elements(family, &span, fault);
        if (span.n && call->drawing)
            family->methods->sample(&span);
        else if (span.n)
            log_density(family, &span);
        if (all_good)
            continue;
        fault->element += span.start;
        if (!log_weights || log_weights[fault->element] != -INFINITY)
            return false;
        excuse(family, call, fault->element);
        span.n++;
    }
    return true;
}

static void score(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out)
{
    SPAN_BUFFER before[LT_DIST_SPAN];
    lt_dist_span span = {.dim = fixed->dim,
                         .parameters = fixed->parameters,
                         .columns = rows->columns,
                         .work = rows->work,
                         .out = &out};
    for (; span.start < rows->n; span.start += span.n) {
        span.n = lt_min(rows->n - span.start, LT_DIST_SPAN);
        if (add)
            memcpy(before, out + span.start, span.n * sizeof *out);
        log_density(fixed->family, &span);
        for (size_t i = 0; add && i < span.n; i += VEC_LANES)
            put_score(span_out(&span, 0), i, true, get(array_input(before, span.n), i));
    }
}

static size_t first_beyond(const double *values, size_t n, double low, double high)
{
    for (size_t i = 0; i < n; i += VEC_LANES) {
        const vec x = get(array_input(values, n), i);
        const vec_mask beyond =
            (vec_lt(x, vec_splat(low)) | vec_lt(vec_splat(high), x)) & mask_first(n - i);
        if (mask_any(beyond))
            return i + mask_lowest(beyond);
    }
    return n;
}

static double normal_quantile(double p)
{
    return vec_normal_quantile(vec_splat(p))[0];
}

const struct lt_dist_kernels LT_KERNEL(lt_dist_kernels) = {check_domains, run, score, first_beyond,
                                                           normal_quantile};

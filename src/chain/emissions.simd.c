#include "chain/emissions.h"

#include "chain/chain.h"
#include "simd/streaming.h"
#include "simd/vmath.h"

static void take_logs(const double *values, size_t count, double *logs)
{
    for (size_t i = 0; i < count; i += VEC_LANES)
        vec_store_first(logs + i, count - i, vec_log(vec_load_first(values + i, count - i, 1)));
}

static void shift(double *by_state, size_t n_states, size_t n_rows, bool keep_logs, double *shifts,
                  double *leasts)
{
    const vec impossible = vec_splat(-INFINITY);
    for (size_t t = 0; t < n_rows; t += VEC_LANES) {
        const vec_mask present = mask_first(n_rows - t);
        vec top = impossible, least = vec_zero();
        for (size_t k = 0; k < n_states; k++)
            top = vec_max(top, vec_load(by_state + k * LT_TILE + t));
        top = vec_select(present & vec_lt(impossible, top), top, vec_zero());
        vec_store(shifts + t, top);
        for (size_t k = 0; k < n_states; k++) {
            double *values = by_state + k * LT_TILE + t;
            vec shifted = vec_select(present, vec_load(values) - top, vec_zero());
            least = vec_select(vec_lt(impossible, shifted), vec_min(least, shifted), least);
            vec_store(values, keep_logs ? shifted : vec_exp(shifted));
        }
        vec_store(leasts + t, least);
    }
}

static void stream(double *target, const double *source, size_t count)
{
    const size_t head = lt_min(-(uintptr_t)target % LT_ALIGNMENT / sizeof *target, count);
    const size_t tail = count - (count - head) % LT_MOST_LANES;
    for (size_t i = head; i < tail; i += VEC_LANES)
        vec_stream(target + i, vec_load(source + i));
    for (size_t i = 0; i < head; i += VEC_LANES)
        vec_store_first(target + i, head - i, vec_load_first(source + i, head - i, 0));
    for (size_t i = tail; i < count; i += VEC_LANES)
        vec_store_first(target + i, count - i, vec_load_first(source + i, count - i, 0));
}

const struct lt_emission_kernels LT_KERNEL(lt_emission_kernels) = {take_logs, shift, stream};

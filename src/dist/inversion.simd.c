#include "dist/inversion.h"

/* Vectors searched together, steps between looks at whether all are done, and a count that a mean
 * below INVERSION_LIMIT reaches with probability under 1e-25. */
enum { GROUP = 4, STRIDE = 2, LAST_COUNT = 128 };

#define INVERSES_4(k) 1.0 / ((k) + 1), 1.0 / ((k) + 2), 1.0 / ((k) + 3), 1.0 / ((k) + 4)
#define INVERSES_16(k) INVERSES_4(k), INVERSES_4((k) + 4), INVERSES_4((k) + 8), INVERSES_4((k) + 12)
#define INVERSES_64(k)                                                                             \
    INVERSES_16(k), INVERSES_16((k) + 16), INVERSES_16((k) + 32), INVERSES_16((k) + 48)

/* 1 / (k + 1) */
static const double inverses[LAST_COUNT] = {INVERSES_64(0), INVERSES_64(64)};

/* `first` holds P(0). The draw is the number of k whose cdf is below the uniform. */
LT_INLINE void search(const double *first, const double *a, const double *s, double *u)
{
    vec left[GROUP], mass[GROUP], count[GROUP];
    LT_UNROLL
    for (size_t j = 0; j < GROUP; j++) {
        mass[j] = vec_load(first + j * VEC_LANES);
        left[j] = vec_load(u + j * VEC_LANES) - mass[j];
        count[j] = vec_zero();
    }
    size_t k = 0;
    for (; k < LAST_COUNT; k += STRIDE) {
        if (!mask_any(
                vec_lt(vec_zero(), vec_max(vec_max(left[0], left[1]), vec_max(left[2], left[3])))))
            break;
        LT_UNROLL
        for (size_t step = 0; step < STRIDE; step++) {
            LT_UNROLL
            for (size_t j = 0; j < GROUP; j++) {
                count[j] = vec_add_where(vec_lt(vec_zero(), left[j]), count[j], vec_splat(1));
                mass[j] *= vec_fma(vec_load(a + j * VEC_LANES), vec_splat(inverses[k + step]),
                                   -vec_load(s + j * VEC_LANES));
                left[j] -= mass[j];
            }
        }
    }
    LT_UNROLL
    for (size_t j = 0; j < GROUP; j++) {
        /* Rounding may leave the total short of 1 by about 1e-14; that mass goes to the mode. */
        if (__builtin_expect(k == LAST_COUNT, 0)) {
            vec mode = vec_floor(vec_load(a + j * VEC_LANES) / (1 + vec_load(s + j * VEC_LANES)));
            count[j] = vec_select(vec_lt(vec_zero(), left[j]), mode, count[j]);
        }
        vec_store(u + j * VEC_LANES, count[j]);
    }
}

void LT_KERNEL(lt_invert_counts)(count_terms *terms, lt_source source, output out)
{
    SPAN_BUFFER u[LT_DIST_SPAN];
    const size_t group = (size_t)GROUP * VEC_LANES, padded = lt_round_up(out.n, group);
    lt_source_uniforms(source, padded, u);
    for (size_t i = 0; i < out.n; i += VEC_LANES)
        vec_store(terms->log_first + i, vec_exp(vec_load(terms->log_first + i)));
    for (size_t i = out.n; i < padded; i += VEC_LANES) {
        vec_store(terms->log_first + i, vec_splat(1));
        vec_store(terms->a + i, vec_zero());
        vec_store(terms->s + i, vec_zero());
    }
    for (size_t i = 0; i < padded; i += group)
        search(terms->log_first + i, terms->a + i, terms->s + i, u + i);
    memcpy(out.data, u, out.n * sizeof *u);
}

/* Random numbers as a pure function of where they are used: Philox4x32-10 (Salmon et al. 2011).
 * philox.h computes the same values a vector at a time. */
#ifndef LT_NUMERIC_RANDOM_H
#define LT_NUMERIC_RANDOM_H

#include "base/common.h"

/* A key. Each replicate, series, chain and iteration has its own. */
typedef struct lt_stream {
    uint32_t key[2];
} lt_stream;

/* A counter. `element` is the particle, row or draw that the value is for. */
typedef struct lt_random_place {
    uint32_t element, step, draw, attempt;
} lt_random_place;

lt_stream lt_stream_from_seed(uint64_t seed);
lt_stream lt_substream(lt_stream parent, uint64_t number);

void lt_random_bits(lt_stream stream, lt_random_place place, uint64_t bits[2]);

/* (k + 1/2) / 2^52 for the top 52 bits k: strictly between 0 and 1. */
static inline double lt_uniform_from_bits(uint64_t bits)
{
    return ((double)(bits >> 12) + 0.5) * 0x1p-52;
}

/* Values one after another, for searches and starting values. Start from {.stream = ...}. */
typedef struct lt_random {
    lt_stream stream;
    uint64_t count;
} lt_random;

uint64_t lt_random_next(lt_random *random);
double lt_random_uniform(lt_random *random);
/* Uniform on 0 to n - 1, with a bias below n / 2^64. */
size_t lt_random_below(lt_random *random, size_t n);

/* The randomness of one draw for a run of elements. Callers leave `attempt` at 0; samplers count it
 * up. Elements from 2^32 on run into the next step, so only a job of one step may use them. */
typedef struct lt_source {
    lt_stream stream;
    uint32_t step, draw, attempt;
    uint64_t first; /* the run's first element */
} lt_source;

/* One value for each element, the same however the elements are cut into runs. Runs that start and
 * end on multiples of 16 are the quickest. The two functions use the same bits. */
void lt_source_uniforms(lt_source source, size_t count, double *uniforms);
void lt_source_normals(lt_source source, size_t count, double *normals);

/* Values first to first + count - 1 of a stream's endless row of uniforms. */
void lt_random_uniforms(lt_stream stream, uint64_t first, size_t count, double *uniforms);

#endif

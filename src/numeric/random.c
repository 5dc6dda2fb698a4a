#include "numeric/random.h"

#include "numeric/uniforms.h"

#include <Random123/philox.h>

void lt_random_bits(lt_stream stream, lt_random_place place, uint64_t bits[2])
{
    philox4x32_ctr_t counter = {{place.element, place.step, place.draw, place.attempt}};
    philox4x32_key_t key = {{stream.key[0], stream.key[1]}};
    philox4x32_ctr_t words = philox4x32(counter, key);
    bits[0] = (uint64_t)words.v[1] << 32 | words.v[0];
    bits[1] = (uint64_t)words.v[3] << 32 | words.v[2];
}

/* No sampler gets as far as the attempts that the two functions below use. */
static uint64_t bits_at(lt_stream stream, uint64_t position, uint32_t attempt)
{
    uint64_t bits[2];
    lt_random_place place = {(uint32_t)position, (uint32_t)(position >> 32), 0, attempt};
    lt_random_bits(stream, place, bits);
    return bits[0];
}

lt_stream lt_substream(lt_stream parent, uint64_t number)
{
    uint64_t key = bits_at(parent, number, UINT32_MAX);
    return (lt_stream){{(uint32_t)key, (uint32_t)(key >> 32)}};
}

uint64_t lt_random_next(lt_random *random)
{
    return bits_at(random->stream, random->count++, UINT32_MAX - 1);
}

lt_stream lt_stream_from_seed(uint64_t seed)
{
    return (lt_stream){{(uint32_t)seed, (uint32_t)(seed >> 32)}};
}

double lt_random_uniform(lt_random *random)
{
    return lt_uniform_from_bits(lt_random_next(random));
}

size_t lt_random_below(lt_random *random, size_t n)
{
    return (size_t)(((__uint128_t)lt_random_next(random) * n) >> 64);
}

void lt_random_uniforms(lt_stream stream, uint64_t first, size_t count, double *uniforms)
{
    lt_source_uniforms((lt_source){.stream = stream, .first = first}, count, uniforms);
}

void lt_source_uniforms(lt_source source, size_t count, double *uniforms)
{
    LT_KERNELS(lt_uniform_kernels)->uniforms(source, count, uniforms);
}

void lt_source_normals(lt_source source, size_t count, double *normals)
{
    LT_KERNELS(lt_uniform_kernels)->normals(source, count, normals);
}

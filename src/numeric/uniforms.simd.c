#include "numeric/uniforms.h"

#include "numeric/philox.h"

/* Values come in groups of 16: the first halves of 8 counters' bits, then their second halves. */
enum { COUNTERS = LT_MOST_LANES, GROUP = 2 * COUNTERS };

LT_INLINE void fill_group(lt_stream stream, uint64_t group, double *uniforms)
{
    const uvec lanes = __builtin_convertvector(vec_to_index(vec_iota()), uvec);
    LT_UNROLL
    for (size_t i = 0; i < COUNTERS; i += VEC_LANES) {
        uvec bits[2];
        vec_random_bits(stream, lanes + (group * COUNTERS + i), 0, 0, bits);
        vec_store(uniforms + i, vec_uniform_from_bits(bits[0]));
        vec_store(uniforms + COUNTERS + i, vec_uniform_from_bits(bits[1]));
    }
}

static void fill(lt_stream stream, uint64_t first, size_t count, double *uniforms)
{
    for (size_t done = 0, taken; done < count; done += taken) {
        size_t skipped = (first + done) % GROUP;
        taken = lt_min(GROUP - skipped, count - done);
        double part[GROUP];
        fill_group(stream, (first + done) / GROUP, taken == GROUP ? uniforms + done : part);
        if (taken < GROUP)
            memcpy(uniforms + done, part + skipped, taken * sizeof *part);
    }
}

const struct lt_uniform_kernels LT_KERNEL(lt_uniform_kernels) = {.fill = fill};

#include "numeric/uniforms.h"

#include "numeric/philox.h"
#include "simd/vmath.h"

/* Values come in groups: the first halves of 8 counters' bits, then their second halves. That makes
 * 16 doubles or 32 words. */
enum { COUNTERS = LT_MOST_LANES, GROUP = 2 * COUNTERS, GROUP_BYTES = 8 * GROUP };

/* Where the i-th counter of a run of groups puts its first half, in 64-bit units. */
LT_INLINE size_t position_of(size_t i)
{
    return i / COUNTERS * GROUP + i % COUNTERS;
}

LT_INLINE void fill_batch(const lt_source *source, size_t i, size_t n_vectors, bool as_uniforms,
                          char *out)
{
    uvec places[PHILOX_MOST], bits[PHILOX_MOST][2];
    LT_UNROLL
    for (size_t j = 0; j < n_vectors; j++)
        places[j] =
            uvec_iota() + j * VEC_LANES + (source->first + i + ((uint64_t)source->step << 32));
    vec_random_batch(source->stream, n_vectors, places, source->draw, source->attempt, bits);
    LT_UNROLL
    for (size_t j = 0; j < 2 * n_vectors; j++) {
        uvec half = bits[j / 2][j % 2];
        half = as_uniforms ? (uvec)vec_uniform_from_bits(half) : half;
        memcpy(out + 8 * (position_of(i + j / 2 * VEC_LANES) + j % 2 * COUNTERS), &half,
               sizeof half);
    }
}

LT_INLINE void fill_groups(lt_source source, size_t n_groups, bool as_uniforms, void *out)
{
    const size_t batch = (size_t)PHILOX_MOST * VEC_LANES, n = n_groups * COUNTERS;
    size_t i = 0;
    for (; i + batch <= n; i += batch)
        fill_batch(&source, i, PHILOX_MOST, as_uniforms, out);
    if (i + batch / 2 <= n) {
        fill_batch(&source, i, PHILOX_MOST / 2, as_uniforms, out);
        i += batch / 2;
    }
    for (; i < n; i += VEC_LANES)
        fill_batch(&source, i, 1, as_uniforms, out);
}

/* Here the source's `first` is the first group's first counter. */
typedef void group_filler(lt_source source, size_t n_groups, void *out);

static void fill_words(lt_source source, size_t n_groups, void *out)
{
    fill_groups(source, n_groups, false, out);
}

static void fill_uniforms(lt_source source, size_t n_groups, void *out)
{
    fill_groups(source, n_groups, true, out);
}

/* Box and Muller's pair. The angle covers half a circle, and a spare bit mirrors it. */
static void fill_normals(lt_source source, size_t n_groups, void *out)
{
    double *normals = out;
    fill_uniforms(source, n_groups, normals);
    for (size_t i = 0; i < n_groups * COUNTERS; i += VEC_LANES) {
        double *u = normals + position_of(i);
        vec_store(u, vec_log(vec_load(u)));
    }
    for (size_t i = 0; i < n_groups * COUNTERS; i += VEC_LANES) {
        double *u = normals + position_of(i), *v = u + COUNTERS;
        vec radius = vec_sqrt(-2 * vec_load(u)), turn = 2 * vec_load(v) - 1,
            angle = vec_abs(turn) - 0.5;
        vec_store(u, radius * vec_sin_pi_central(angle));
        vec_store(v, vec_copysign(radius, turn) * vec_cos_pi_central(angle));
    }
}

/* Cuts a run into pieces of whole groups that stay in the first-level cache between passes. */
LT_INLINE void fill(group_filler *filler, lt_source source, size_t count, size_t size, void *out)
{
    const size_t group = GROUP_BYTES / size;
    for (size_t done = 0, taken; done < count; done += taken, source.first += taken) {
        const size_t skipped = source.first % group;
        char *target = (char *)out + done * size;
        lt_source counters = source;
        counters.first = source.first / group * COUNTERS;
        if (!skipped && count - done >= group) {
            size_t n_groups = lt_min((count - done) / group, 64);
            filler(counters, n_groups, target);
            taken = n_groups * group;
            continue;
        }
        double part[GROUP];
        filler(counters, 1, part);
        taken = lt_min(group - skipped, count - done);
        memcpy(target, (char *)part + skipped * size, taken * size);
    }
}

static void uniforms(lt_source source, size_t count, double *out)
{
    fill(fill_uniforms, source, count, sizeof *out, out);
}

static void normals(lt_source source, size_t count, double *out)
{
    fill(fill_normals, source, count, sizeof *out, out);
}

static void words(lt_source source, size_t count, uint32_t *out)
{
    fill(fill_words, source, count, sizeof *out, out);
}

const struct lt_uniform_kernels LT_KERNEL(lt_uniform_kernels) = {uniforms, normals, words};

#include "numeric/uniforms.h"

#include "numeric/philox.h"
#include "simd/vmath.h"

/* Values come in groups of 16: the first halves of 8 counters' bits, then their second halves. */
enum { COUNTERS = LT_MOST_LANES, GROUP = 2 * COUNTERS };

/* Where the i-th counter of a run of groups puts its first value. */
LT_INLINE size_t position_of(size_t i)
{
    return i / COUNTERS * GROUP + i % COUNTERS;
}

LT_INLINE void fill_batch(const lt_source *source, size_t i, size_t n_vectors, double *uniforms)
{
    uvec counters[PHILOX_BATCH];
    vec u[PHILOX_BATCH], v[PHILOX_BATCH];
    LT_UNROLL
    for (size_t j = 0; j < n_vectors; j++)
        counters[j] = uvec_iota() + (source->first / 2 + i + j * VEC_LANES);
    vec_uniform_pairs(source, n_vectors, counters, u, v);
    LT_UNROLL
    for (size_t j = 0; j < n_vectors; j++) {
        double *target = uniforms + position_of(i + j * VEC_LANES);
        vec_store(target, u[j]);
        vec_store(target + COUNTERS, v[j]);
    }
}

/* These two take a source that starts on a group, and whole groups. */
static void fill_uniforms(lt_source source, size_t count, double *uniforms)
{
    const size_t batch = (size_t)PHILOX_BATCH * VEC_LANES;
    size_t i = 0;
    for (; i + batch <= count / 2; i += batch)
        fill_batch(&source, i, PHILOX_BATCH, uniforms);
    for (; i < count / 2; i += VEC_LANES)
        fill_batch(&source, i, 1, uniforms);
}

/* Box and Muller's pair. The angle covers half a circle, and a spare bit mirrors it. */
static void fill_normals(lt_source source, size_t count, double *normals)
{
    fill_uniforms(source, count, normals);
    for (size_t i = 0; i < count / 2; i += VEC_LANES) {
        double *u = normals + position_of(i);
        vec_store(u, vec_sqrt(-2 * vec_log(vec_load(u))));
    }
    for (size_t i = 0; i < count / 2; i += VEC_LANES) {
        double *u = normals + position_of(i), *v = u + COUNTERS;
        vec radius = vec_load(u), turn = 2 * vec_load(v) - 1, angle = vec_abs(turn) - 0.5;
        vec_store(u, radius * vec_sin_pi_central(angle));
        vec_store(v, vec_copysign(radius, turn) * vec_cos_pi_central(angle));
    }
}

/* Cuts a run into pieces of whole groups that stay in the first-level cache between passes. */
LT_INLINE void fill(void (*fill_groups)(lt_source, size_t, double *), lt_source source,
                    size_t count, double *out)
{
    for (size_t done = 0, taken; done < count; done += taken, source.first += taken) {
        size_t skipped = source.first % GROUP;
        if (!skipped && count - done >= GROUP) {
            taken = lt_min((count - done) / GROUP * GROUP, 1024);
            fill_groups(source, taken, out + done);
            continue;
        }
        double part[GROUP];
        lt_source group = source;
        group.first -= skipped;
        fill_groups(group, GROUP, part);
        taken = lt_min(GROUP - skipped, count - done);
        memcpy(out + done, part + skipped, taken * sizeof *part);
    }
}

static void uniforms(lt_source source, size_t count, double *out)
{
    fill(fill_uniforms, source, count, out);
}

static void normals(lt_source source, size_t count, double *out)
{
    fill(fill_normals, source, count, out);
}

const struct lt_uniform_kernels LT_KERNEL(lt_uniform_kernels) = {uniforms, normals};

#include "crf/kernels.h"

#include "simd/simd.h"

/* A row's entries are sorted into dense and sparse, without branches, this many at a time. */
enum { RUN = 64, WIDEST = 4 };

/* total[j] += sum over e of values[e] * table[offsets[e] + j], for `width` vectors. */
LT_INLINE void add_panel(const double *table, const size_t *offsets, const double *values,
                         size_t count, size_t width, double *total)
{
    vec sums[WIDEST];
    LT_UNROLL
    for (size_t v = 0; v < width; v++)
        sums[v] = vec_load(total + v * VEC_LANES);
    for (size_t e = 0; e < count; e++) {
        LT_UNROLL
        for (size_t v = 0; v < width; v++) {
            vec term = vec_load(table + offsets[e] + v * VEC_LANES);
            sums[v] = values ? vec_fma(term, vec_splat(values[e]), sums[v]) : sums[v] + term;
        }
    }
    LT_UNROLL
    for (size_t v = 0; v < width; v++)
        vec_store(total + v * VEC_LANES, sums[v]);
}

LT_INLINE void add_rows(const double *table, const size_t *offsets, const double *values,
                        size_t count, size_t n_labels, double *total)
{
    const size_t end = lt_round_up(n_labels, VEC_LANES), lanes = VEC_LANES;
    size_t j = 0;
    for (; j + WIDEST * lanes <= end; j += WIDEST * lanes)
        add_panel(table + j, offsets, values, count, WIDEST, total + j);
    if (j + 2 * lanes <= end) {
        add_panel(table + j, offsets, values, count, 2, total + j);
        j += 2 * lanes;
    }
    if (j < end)
        add_panel(table + j, offsets, values, count, 1, total + j);
}

/* ---- Scores ---- */

/* Entries of sparse features, which wait until there are many. */
typedef struct waiting {
    size_t count;
    uint32_t features[5 * RUN];
    double *rows[5 * RUN];
    double values[5 * RUN];
} waiting;

LT_INLINE void add_waiting(const lt_crf_potentials *potentials, waiting *sparse, bool has_values)
{
    const uint32_t *starts = potentials->starts;
    for (size_t e = 0; e < sparse->count; e++) {
        const uint32_t feature = sparse->features[e];
        const double value = has_values ? sparse->values[e] : 1;
        for (size_t w = starts[feature]; w < starts[feature + 1]; w++)
            sparse->rows[e][potentials->labels[w]] += value * potentials->weights[w];
    }
    sparse->count = 0;
}

LT_INLINE void score_rows(const lt_tile_request *tile, bool has_values)
{
    const lt_crf_lattice *lattice = tile->context;
    const lt_crf_potentials *potentials = lattice->potentials;
    const lt_crf_matrix rows = lattice->rows;
    const size_t stride = potentials->stride;
    waiting sparse;
    sparse.count = 0;
    for (size_t t = 0; t < tile->count; t++) {
        double *scores = tile->scratch + t * stride;
        for (size_t j = 0; j < stride; j += VEC_LANES)
            vec_store(scores + j, vec_zero());
        const size_t end = rows.starts[tile->first + t + 1];
        for (size_t first = rows.starts[tile->first + t]; first < end; first += RUN) {
            size_t offsets[RUN], n_dense = 0, n_sparse = sparse.count;
            double values[RUN];
            for (size_t e = first, last = lt_min(first + RUN, end); e < last; e++) {
                const int32_t dense_row = potentials->dense_rows[rows.indices[e]];
                offsets[n_dense] = (size_t)dense_row * stride;
                sparse.features[n_sparse] = rows.indices[e];
                sparse.rows[n_sparse] = scores;
                if (has_values)
                    values[n_dense] = sparse.values[n_sparse] = rows.values[e];
                n_dense += dense_row >= 0;
                n_sparse += dense_row < 0;
            }
            add_rows(potentials->dense, offsets, has_values ? values : NULL, n_dense,
                     potentials->n_labels, scores);
            sparse.count = n_sparse;
            if (n_sparse > (size_t)4 * RUN)
                add_waiting(potentials, &sparse, has_values);
        }
    }
    add_waiting(potentials, &sparse, has_values);
}

static size_t count_finite_rows(const lt_tile_request *tile, size_t stride)
{
    size_t i = 0;
    while (i < tile->count * stride && fabs(tile->scratch[i]) < 1e290)
        i++;
    return i / stride;
}

static size_t score(const lt_tile_request *tile, double *by_state)
{
    const lt_crf_lattice *lattice = tile->context;
    const lt_crf_potentials *potentials = lattice->potentials;
    const size_t n_labels = potentials->n_labels, stride = potentials->stride;
    if (lattice->rows.values)
        score_rows(tile, true);
    else
        score_rows(tile, false);

    vec size = vec_zero();
    for (size_t k = 0; k < n_labels; k += VEC_LANES) {
        const vec totals[2] = {vec_zero(), vec_load(potentials->row_totals + k)};
        for (size_t t = 0; t < tile->count; t += VEC_LANES) {
            vec block[VEC_LANES];
            LT_UNROLL
            for (size_t i = 0; i < VEC_LANES; i++) {
                const size_t row = lt_min(t + i, tile->count - 1);
                block[i] = vec_load(tile->scratch + row * stride + k);
                size += vec_abs(block[i]);
                block[i] += totals[lattice->continues[tile->first + row]];
            }
            vec_transpose(block);
            LT_UNROLL
            for (size_t i = 0; i < VEC_LANES; i++) {
                if (k + i < n_labels)
                    vec_store(by_state + (k + i) * LT_TILE + t, block[i]);
            }
        }
    }
    return mask_all(vec_lt(size, vec_splat(1e290))) ? tile->count : count_finite_rows(tile, stride);
}

/* ---- Expectations ---- */

/* Each of these two adds a feature's entries from `entry` on, and returns where it stopped. */
LT_INLINE size_t expect_dense(const lt_crf_expectation *job, size_t feature, size_t entry,
                              const double *values)
{
    enum { SLAB = 64 }; /* labels at a time */
    const lt_crf_potentials *potentials = job->potentials;
    const size_t n_labels = potentials->n_labels, end = job->columns.starts[feature + 1];
    const uint32_t *rows = job->columns.indices;
    size_t next = entry, w = potentials->starts[feature];
    for (size_t slab = 0; slab < n_labels; slab += SLAB) {
        const size_t width = lt_min(SLAB, n_labels - slab);
        double sums[SLAB];
        for (size_t j = 0; j < width; j += VEC_LANES)
            vec_store(sums + j, vec_zero());
        next = entry;
        for (size_t count = RUN; count == RUN; next += count) {
            size_t offsets[RUN];
            const size_t most = lt_min(RUN, end - next);
            for (count = 0; count < most && rows[next + count] < job->end_row; count++)
                offsets[count] = (rows[next + count] - job->first_row) * n_labels;
            add_rows(job->probs + slab, offsets, values ? values + next : NULL, count, width, sums);
        }
        for (; w < potentials->starts[feature + 1] && (size_t)potentials->labels[w] < slab + SLAB;
             w++)
            job->expected[w] += sums[(size_t)potentials->labels[w] - slab];
    }
    return next;
}

LT_INLINE size_t expect_sparse(const lt_crf_expectation *job, size_t feature, size_t entry,
                               const double *values)
{
    const lt_crf_potentials *potentials = job->potentials;
    const size_t end = job->columns.starts[feature + 1];
    const uint32_t *rows = job->columns.indices;
    size_t next = entry;
    for (size_t w = potentials->starts[feature]; w < potentials->starts[feature + 1]; w++) {
        const double *probs = job->probs + potentials->labels[w];
        double sum = 0;
        for (next = entry; next < end && rows[next] < job->end_row; next++)
            sum += probs[(rows[next] - job->first_row) * potentials->n_labels] *
                   (values ? values[next] : 1);
        job->expected[w] += sum;
    }
    return next;
}

LT_INLINE void expect_features(const lt_crf_expectation *job, size_t first, size_t end,
                               const double *values)
{
    for (size_t f = first; f < end; f++) {
        const size_t entry = job->first_row ? job->cursors[f] : job->columns.starts[f];
        job->cursors[f] = job->potentials->dense_rows[f] >= 0
                              ? expect_dense(job, f, entry, values)
                              : expect_sparse(job, f, entry, values);
    }
}

static void expect(const lt_crf_expectation *job, size_t first_feature, size_t end_feature)
{
    if (job->columns.values)
        expect_features(job, first_feature, end_feature, job->columns.values);
    else
        expect_features(job, first_feature, end_feature, NULL);
}

const struct lt_crf_kernels LT_KERNEL(lt_crf_kernels) = {score, expect};

#include "graph/learn/terms.h"

#include "simd/simd.h"

static void fill(const lt_feature_terms *terms, const latens_example_part *part,
                 const double *weights, double *tables)
{
    size_t n = terms->n_features, size = terms->size, pitch = terms->pitch;
    for (size_t i = 0; i < part->count; i++) {
        const double *own = weights + terms_place(terms, part, i);
        for (size_t at = 0; at < size; at += VEC_LANES) {
            vec sum = vec_load(own + at);
            for (size_t j = 0; j < n; j++)
                sum = vec_fma(vec_splat(part->features[i * n + j]),
                              vec_load(own + (j + 1) * pitch + at), sum);
            vec_store_first(tables + i * size + at, size - at, sum);
        }
    }
}

static void pull(const lt_feature_terms *terms, const latens_example_part *part,
                 const double *slopes, double sign, double *gradient)
{
    size_t n = terms->n_features, size = terms->size, pitch = terms->pitch;
    for (size_t i = 0; i < part->count; i++) {
        double *own = gradient + terms_place(terms, part, i);
        for (size_t at = 0; at < size; at += VEC_LANES) {
            vec slope = sign * vec_load_first(slopes + i * size + at, size - at, 0);
            vec_store(own + at, vec_load(own + at) + slope);
            for (size_t j = 0; j < n; j++) {
                double *sum = own + (j + 1) * pitch + at;
                vec_store(sum, vec_fma(vec_splat(part->features[i * n + j]), slope, vec_load(sum)));
            }
        }
    }
}

const struct lt_terms_kernels LT_KERNEL(lt_terms_kernels) = {fill, pull};

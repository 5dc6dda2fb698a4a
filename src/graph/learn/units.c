#include "graph/learn/units.h"

#include "run/checkpoint.h"

#include <math.h>

static const double least_sd = 0.25, farthest_mean = 4; /* the latter in sds */

static const latens_example_part *part_of(const lt_examples *examples, size_t i, bool of_nodes)
{
    const latens_example *example = examples->labelled[i].example;
    return of_nodes ? &example->nodes : &example->edges;
}

static void measure(const lt_feature_units *units, const lt_examples *examples, bool of_nodes,
                    size_t feature)
{
    double count = 0, origin = 0, sum = 0, squares = 0;
    bool is_indicator = true;
    for (size_t e = 0; e < examples->count; e++) {
        const latens_example_part *part = part_of(examples, e, of_nodes);
        for (size_t i = 0; i < part->count; i++) {
            const double x = part->features[i * units->terms->n_features + feature];
            origin = count++ > 0 ? origin : x;
            sum += x - origin;
            squares += (x - origin) * (x - origin);
            is_indicator &= x == 0 || x == 1;
        }
    }
    const double mean = origin + sum / count, sd = sqrt((squares - sum * sum / count) / count);
    const bool stays = is_indicator || !isfinite(sd);
    units->centres[feature] = !stays && fabs(mean) > farthest_mean * sd ? mean : 0;
    units->scales[feature] = !stays && sd > 0 && sd < least_sd ? sd : 1;
}

lt_feature_units lt_feature_units_of(const lt_examples *examples, bool of_nodes, lt_arena *arena)
{
    const lt_feature_terms *terms = of_nodes ? &examples->layout.nodes : &examples->layout.edges;
    const lt_feature_units units = {terms, LT_NEW(arena, double, terms->n_features),
                                    LT_NEW(arena, double, terms->n_features)};
    for (size_t j = 0; j < terms->n_features && !arena->failed; j++) {
        measure(&units, examples, of_nodes, j);
        if ((units.centres[j] != 0 || units.scales[j] != 1) &&
            lt_checkpoint_predates(LT_ROUNDS_EDITION, "the standardising of features")) {
            units.centres[j] = 0;
            units.scales[j] = 1;
        }
    }
    return units;
}

/* Where the weights begin of the kind that a row of (kinds, features) belongs to. */
static size_t constant_of(const lt_feature_terms *terms, size_t row)
{
    return terms->start + row / terms->n_features * (1 + terms->n_features) * terms->pitch;
}

void lt_feature_units_place(const lt_feature_units *units, double *padded)
{
    const lt_feature_terms *terms = units->terms;
    for (size_t row = 0; row < terms->n_kinds * terms->n_features; row++) {
        const size_t j = row % terms->n_features;
        double *constant = padded + constant_of(terms, row),
               *own = constant + (1 + j) * terms->pitch;
        for (size_t i = 0; i < terms->size; i++) {
            own[i] /= units->scales[j];
            constant[i] -= units->centres[j] * own[i];
        }
    }
}

void lt_feature_units_pull(const lt_feature_units *units, double *padded)
{
    const lt_feature_terms *terms = units->terms;
    for (size_t row = 0; row < terms->n_kinds * terms->n_features; row++) {
        const size_t j = row % terms->n_features;
        double *constant = padded + constant_of(terms, row),
               *own = constant + (1 + j) * terms->pitch;
        for (size_t i = 0; i < terms->size; i++)
            own[i] = (own[i] - units->centres[j] * constant[i]) / units->scales[j];
    }
}

/* Making a model from its parts. */
#include "crf/model.h"

#include "base/error.h"
#include "base/number.h"

#include <math.h>
#include <string.h>

/* Sums of weights up to this size cannot overflow. */
static const double largest_weight = 1e100;

static latens_status index_names(const char *const *names, size_t count, const char *noun,
                                 lt_vocabulary *vocabulary, latens_error *error)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t number;
        latens_status status =
            lt_vocabulary_add_one(vocabulary, names[i], strlen(names[i]), &number, error);
        if (status)
            return status;
        if (number != i)
            return lt_fail(error, LATENS_INPUT, "the %s \"%s\" is named twice", noun, names[i]);
    }
    return LATENS_OK;
}

static latens_status check_transition(const latens_crf_parts *parts, latens_error *error)
{
    const size_t n = parts->n_labels;
    for (size_t i = 0; i < n * n; i++) {
        const double weight = parts->transition[i];
        if (!(fabs(weight) <= largest_weight) && weight != -INFINITY)
            return lt_fail(error, LATENS_INPUT,
                           "the transition from \"%s\" to \"%s\" is %s, but must be within 1e100 "
                           "of 0, or -inf",
                           parts->labels[i / n], parts->labels[i % n],
                           lt_format_number(weight).chars);
    }
    return LATENS_OK;
}

/* `last_user` holds, for each label, one more than the last feature that had a weight for it. */
static latens_status check_feature(const latens_crf_parts *parts, size_t feature, size_t *last_user,
                                   latens_error *error)
{
    if (parts->starts[feature + 1] < parts->starts[feature] || parts->starts[0])
        return lt_fail(error, LATENS_INPUT, "starts must begin at 0 and never fall");
    for (size_t w = parts->starts[feature]; w < parts->starts[feature + 1]; w++) {
        const size_t label = (size_t)parts->weight_labels[w];
        if (label >= parts->n_labels)
            return lt_fail(error, LATENS_INPUT, "label %d is not one of the %zu labels",
                           parts->weight_labels[w], parts->n_labels);
        if (last_user[label] == feature + 1)
            return lt_fail(error, LATENS_INPUT, "there are two weights for \"%s\"",
                           parts->labels[label]);
        last_user[label] = feature + 1;
        if (!(fabs(parts->weights[w]) <= largest_weight))
            return lt_fail(error, LATENS_INPUT,
                           "the weight for \"%s\" is %s, but must be within 1e100 of 0",
                           parts->labels[label], lt_format_number(parts->weights[w]).chars);
    }
    return LATENS_OK;
}

static latens_status copy_numbers(const latens_crf_parts *parts, latens_crf *model,
                                  latens_error *error)
{
    lt_arena *arena = &model->arena;
    const size_t n = parts->n_labels, n_features = parts->n_features;
    const uint32_t n_weights = n_features ? parts->starts[n_features] : 0;
    lt_crf_potentials *potentials = &model->potentials;
    *potentials = (lt_crf_potentials){
        .n_labels = n,
        .n_features = n_features,
        .starts = LT_NEW(arena, uint32_t, n_features + 2),
        .labels = lt_arena_copy(arena, parts->weight_labels, n_weights, sizeof(int32_t)),
        .weights = lt_arena_copy(arena, parts->weights, n_weights, sizeof(double)),
        .transition = lt_arena_copy(arena, parts->transition, n * n, sizeof(double))};
    model->label_list = lt_vocabulary_list(&model->labels, arena);
    model->feature_list = lt_vocabulary_list(&model->features, arena);
    if (arena->failed)
        return lt_fail_memory(error);
    for (size_t f = 0; f < n_features + 2; f++)
        potentials->starts[f] = f < n_features ? parts->starts[f] : n_weights;
    latens_status status = lt_crf_lay_out(potentials, arena, error);
    if (!status) {
        lt_crf_update_features(potentials, 0, n_features);
        lt_crf_update_transitions(potentials);
    }
    return status;
}

static latens_status build(const latens_crf_parts *parts, latens_crf *model, latens_error *error)
{
    latens_status status =
        index_names(parts->labels, parts->n_labels, "label", &model->labels, error);
    if (!status)
        status =
            index_names(parts->features, parts->n_features, "feature", &model->features, error);
    if (status || (status = check_transition(parts, error)))
        return status;
    size_t *last_user = LT_ZEROED(&model->arena, size_t, parts->n_labels);
    if (!last_user)
        return lt_fail_memory(error);
    for (size_t f = 0; f < parts->n_features; f++) {
        if (check_feature(parts, f, last_user, error)) {
            lt_error_within(error, "feature \"%s\"", parts->features[f]);
            return LATENS_INPUT;
        }
    }
    return copy_numbers(parts, model, error);
}

latens_status latens_crf_create(const latens_crf_parts *parts, latens_crf **model,
                                latens_error *error)
{
    latens_status status = lt_crf_check_n_labels(parts->n_labels, error);
    if (status)
        return status;
    latens_crf *made = lt_alloc_zeroed(1, sizeof *made);
    status = made ? build(parts, made, error) : lt_fail_memory(error);
    if (status)
        latens_crf_destroy(made);
    else
        *model = made;
    return status;
}

latens_status lt_crf_check_n_labels(size_t n_labels, latens_error *error)
{
    if (!n_labels)
        return lt_fail(error, LATENS_INPUT, "a model needs at least one label");
    if (n_labels > LT_CRF_MOST_LABELS)
        return lt_fail(
            error, LATENS_LIMIT,
            "%zu labels are more than the limit of %d; in a file, the label is the first "
            "field of a line",
            n_labels, LT_CRF_MOST_LABELS);
    return LATENS_OK;
}

void latens_crf_destroy(latens_crf *model)
{
    if (!model)
        return;
    lt_vocabulary_free(&model->labels);
    lt_vocabulary_free(&model->features);
    lt_arena_free(&model->arena);
    lt_free(model);
}

latens_crf_parts latens_crf_describe(const latens_crf *model)
{
    const lt_crf_potentials *potentials = &model->potentials;
    return (latens_crf_parts){.n_labels = potentials->n_labels,
                              .n_features = potentials->n_features,
                              .labels = model->label_list,
                              .features = model->feature_list,
                              .transition = potentials->transition,
                              .starts = potentials->starts,
                              .weight_labels = potentials->labels,
                              .weights = potentials->weights};
}

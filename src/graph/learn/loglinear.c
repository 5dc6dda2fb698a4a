/* A log-linear model, and the Markov network that it makes of an example. */
#include "graph/learn/loglinear.h"

#include "base/error.h"
#include "graph/learn/rows.h"

#include <math.h>
#include <string.h>

struct latens_loglinear {
    latens_loglinear_spec spec;
    lt_loglinear_layout layout;
    double *padded;
    lt_arena arena;
};

static lt_feature_terms terms_of(const latens_loglinear_part *part, size_t size, size_t start)
{
    return (lt_feature_terms){part->n_kinds, part->n_features, size,
                              lt_round_up(size, LT_MOST_LANES), start};
}

latens_status lt_loglinear_lay_out(const latens_loglinear_spec *spec, lt_loglinear_layout *layout,
                                   latens_error *error)
{
    if (!spec->n_states || !spec->nodes.n_kinds || !spec->edges.n_kinds)
        return lt_fail(error, LATENS_INPUT, "a log-linear model needs at least one state and kind");
    double k = (double)spec->n_states;
    double count = (double)spec->nodes.n_kinds * (1 + (double)spec->nodes.n_features) * k +
                   (double)spec->edges.n_kinds * (1 + (double)spec->edges.n_features) * k * k;
    if (count > LATENS_LOGLINEAR_MAX_WEIGHTS)
        return lt_fail(error, LATENS_LIMIT,
                       "%zu states, %zu kinds of node and %zu of edge need %.3g weights, and the "
                       "limit is %d",
                       spec->n_states, spec->nodes.n_kinds, spec->edges.n_kinds, count,
                       LATENS_LOGLINEAR_MAX_WEIGHTS);
    layout->n_states = spec->n_states;
    layout->nodes = terms_of(&spec->nodes, spec->n_states, 0);
    layout->edges =
        terms_of(&spec->edges, spec->n_states * spec->n_states, terms_end(&layout->nodes));
    return LATENS_OK;
}

static latens_status copy_names(const char *const **names, size_t count, const char *noun,
                                lt_arena *arena, latens_error *error)
{
    for (size_t i = 0; *names && i < count; i++) {
        if (!(*names)[i])
            return lt_fail(error, LATENS_INPUT, "%s %zu has no name", noun, i);
    }
    lt_names index;
    *names = lt_names_copy(*names, count, arena);
    return *names ? lt_names_index(&index, *names, count, noun, arena, error)
                  : lt_fail_memory(error);
}

static latens_status copy_part(latens_loglinear *model, latens_loglinear_part *part,
                               const lt_feature_terms *terms, const char *noun, latens_error *error)
{
    size_t count = terms_rows(terms) * terms->size;
    if (!part->weights)
        return lt_fail(error, LATENS_INPUT, "the %s weights are missing", noun);
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(part->weights[i]))
            return lt_fail(error, LATENS_INPUT, "%s weight %zu is %g, but must be finite", noun, i,
                           part->weights[i]);
        model->padded[terms->start + i / terms->size * terms->pitch + i % terms->size] =
            part->weights[i];
    }
    if (!(part->weights = lt_arena_copy(&model->arena, part->weights, count, sizeof(double))))
        return lt_fail_memory(error);
    return part->features
               ? copy_names(&part->features, part->n_features, "feature", &model->arena, error)
               : LATENS_OK;
}

latens_status latens_loglinear_create(const latens_loglinear_spec *spec, latens_loglinear **model,
                                      latens_error *error)
{
    *model = NULL;
    latens_loglinear *made = lt_alloc_zeroed(1, sizeof *made);
    if (!made)
        return lt_fail_memory(error);
    made->spec = *spec;
    latens_status status = lt_loglinear_lay_out(spec, &made->layout, error);
    if (!status &&
        !(made->padded = LT_ZEROED(&made->arena, double, terms_end(&made->layout.edges))))
        status = lt_fail_memory(error);
    if (!status)
        status = copy_names(&made->spec.states, spec->n_states, "state", &made->arena, error);
    if (!status)
        status = copy_part(made, &made->spec.nodes, &made->layout.nodes, "node", error);
    if (!status)
        status = copy_part(made, &made->spec.edges, &made->layout.edges, "edge", error);
    if (status)
        latens_loglinear_destroy(made);
    else
        *model = made;
    return status;
}

void latens_loglinear_destroy(latens_loglinear *model)
{
    if (model)
        lt_arena_free(&model->arena);
    lt_free(model);
}

latens_loglinear_spec latens_loglinear_describe(const latens_loglinear *model)
{
    return model->spec;
}

static latens_status check_part(const lt_feature_terms *terms, const latens_example_part *part,
                                bool nodes, latens_error *error)
{
    const char *noun = nodes ? "node" : "edge";
    if (part->count && terms->n_features && !part->features)
        return lt_fail(error, LATENS_INPUT, "the %ss have no features, but the model takes %zu",
                       noun, terms->n_features);
    for (size_t i = 0; i < part->count; i++) {
        size_t row = nodes ? i : LATENS_NO_ROW;
        if (part->kinds && part->kinds[i] >= terms->n_kinds)
            return lt_fail_at_row(error, LATENS_INPUT, row,
                                  "%s %zu is of kind %u, but the model's kinds end at %zu", noun, i,
                                  part->kinds[i], terms->n_kinds - 1);
        for (size_t j = 0; j < terms->n_features; j++) {
            double value = part->features[i * terms->n_features + j];
            if (!(fabs(value) <= 1e100))
                return lt_fail_at_row(error, LATENS_INPUT, row,
                                      "feature %zu of %s %zu is %g, but must be a number within "
                                      "1e100 of 0",
                                      j, noun, i, value);
        }
    }
    return LATENS_OK;
}

latens_status lt_example_check(const lt_loglinear_layout *layout, const latens_example *example,
                               latens_error *error)
{
    latens_status status = check_part(&layout->nodes, &example->nodes, true, error);
    return status ? status : check_part(&layout->edges, &example->edges, false, error);
}

latens_status lt_example_outline(size_t n_states, const latens_example *example,
                                 latens_graph **outline, latens_error *error)
{
    if (example->edges.count && !example->ends)
        return lt_fail(error, LATENS_INPUT, "the edges have no ends");
    double *zeros =
        lt_alloc_zeroed(lt_max(example->nodes.count, n_states), n_states * sizeof *zeros);
    latens_graph_potentials potentials = {n_states, zeros, zeros, .shared = true, .logs = true};
    latens_status status =
        zeros ? latens_graph_pairwise(example->nodes.count, example->ends, example->edges.count,
                                      &potentials, outline, error)
              : lt_fail_memory(error);
    lt_free(zeros);
    return status;
}

/* Edges without features share the table of their kind. */
static latens_status make_graph(const latens_loglinear *model, const latens_example *example,
                                const latens_graph *outline, lt_arena *arena, latens_graph **graph,
                                latens_error *error)
{
    const lt_feature_terms *nodes = &model->layout.nodes, *edges = &model->layout.edges;
    size_t n = example->nodes.count, first = n * nodes->size;
    latens_graph_spec spec = latens_graph_describe(outline);
    spec.n_values =
        first + (edges->n_features ? example->edges.count : edges->n_kinds) * edges->size;
    double *values = LT_NEW(arena, double, spec.n_values);
    size_t *starts = lt_arena_copy(arena, spec.table_start, spec.n_factors, sizeof *starts);
    const char *const **states = LT_NEW(arena, const char *const *, n);
    if (arena->failed)
        return lt_fail_memory(error);
    for (size_t v = 0; v < n; v++)
        states[v] = model->spec.states;
    for (size_t e = 0; e < example->edges.count; e++) {
        size_t kind = example->edges.kinds ? example->edges.kinds[e] : 0;
        starts[n + e] = first + (edges->n_features ? e : kind) * edges->size;
    }
    LT_KERNELS(lt_terms_kernels)->fill(nodes, &example->nodes, model->padded, values);
    if (edges->n_features)
        LT_KERNELS(lt_terms_kernels)->fill(edges, &example->edges, model->padded, values + first);
    else
        memcpy(values + first, model->spec.edges.weights, (spec.n_values - first) * sizeof *values);
    spec.states = states;
    spec.table_start = starts;
    spec.values = values;
    return latens_graph_create(&spec, graph, error);
}

latens_status latens_loglinear_graph(const latens_loglinear *model, const latens_example *example,
                                     latens_graph **graph, latens_error *error)
{
    *graph = NULL;
    latens_graph *outline = NULL;
    lt_arena arena = {0};
    latens_status status = lt_example_check(&model->layout, example, error);
    if (!status)
        status = lt_example_outline(model->spec.n_states, example, &outline, error);
    if (!status)
        status = make_graph(model, example, outline, &arena, graph, error);
    latens_graph_destroy(outline);
    lt_arena_free(&arena);
    return status;
}

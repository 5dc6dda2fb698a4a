/* Fitting a log-linear model: reading its labels, and tying its weights. */
#include "base/error.h"
#include "data/reader.h"
#include "data/symbols.h"
#include "data/table.h"
#include "graph/learn/descent.h"
#include "graph/learn/units.h"
#include "graph/saving.h"

#include <latens/labels.h>
#include <string.h>

typedef enum coupling { FULL, SYMMETRIC, POTTS } coupling;
static const char *const couplings[] = {"full", "symmetric", "potts"};

typedef struct fitting {
    const latens_loglinear_data *data;
    latens_loglinear_spec spec;
    coupling coupling;
    lt_examples examples;
    lt_feature_units nodes, edges;
    size_t n_padded, n_weights;
    int32_t *source; /* the weight that each padded place holds, or -1 for none */
    double *padded;
    lt_arena *arena;
} fitting;

latens_graph_fit_options latens_loglinear_fit_defaults(void)
{
    latens_graph_fit_options options = latens_graph_fit_defaults();
    options.l2 = 1;
    return options;
}

static size_t kinds_of(const latens_example_part *part, size_t so_far)
{
    for (size_t i = 0; part->kinds && i < part->count; i++)
        so_far = lt_max(so_far, (size_t)part->kinds[i] + 1);
    return so_far;
}

static latens_status refuse_twins(lt_symbols labels, latens_error *error)
{
    latens_twins twins;
    latens_status status = latens_find_twins(labels.names, labels.count, &twins, error);
    if (twins.first)
        return lt_fail(error, LATENS_INPUT,
                       "the labels \"%s\" and \"%s\" differ only in %s; mend one, or if they are "
                       "two, list the states",
                       twins.first, twins.second, twins.difference);
    return status;
}

static latens_status settle_form(fitting *job, latens_error *error)
{
    const latens_loglinear_data *data = job->data;
    while (data->coupling && strcmp(data->coupling, couplings[job->coupling]) != 0) {
        if (job->coupling++ == POTTS)
            return lt_fail(error, LATENS_INPUT,
                           "there is no coupling \"%s\"; the choices are full, symmetric, potts",
                           data->coupling);
    }
    size_t n_nodes = 0, node_kinds = 1, edge_kinds = 1;
    for (size_t i = 0; i < data->n_examples; i++) {
        n_nodes += data->examples[i].nodes.count;
        node_kinds = kinds_of(&data->examples[i].nodes, node_kinds);
        edge_kinds = kinds_of(&data->examples[i].edges, edge_kinds);
    }
    job->spec.nodes.n_kinds = job->spec.nodes.n_kinds ? job->spec.nodes.n_kinds : node_kinds;
    job->spec.edges.n_kinds = job->spec.edges.n_kinds ? job->spec.edges.n_kinds : edge_kinds;
    if (data->labels.n_columns != 1 || data->labels.n_rows != n_nodes)
        return lt_fail(error, LATENS_INPUT,
                       "the labels are %zu columns of %zu rows, but one column is needed, with a "
                       "row for each of the %zu nodes",
                       data->labels.n_columns, data->labels.n_rows, n_nodes);
    latens_status status = lt_table_check(&data->labels, error);
    if (!status && !job->spec.n_states) {
        lt_symbols found = {0};
        status = lt_find_symbols(&data->labels, data->labels.columns, &found, job->arena, error);
        job->spec.states = found.names;
        job->spec.n_states = found.count;
        if (!status && !found.count)
            return lt_fail(error, LATENS_INPUT, "there is nothing to fit: no node has a label");
        if (!status && found.names)
            status = refuse_twins(found, error);
    }
    return status ? status : lt_loglinear_lay_out(&job->spec, &job->examples.layout, error);
}

static latens_status read_labels(const fitting *job, int32_t *labels, latens_error *error)
{
    const latens_table *table = &job->data->labels;
    size_t k = job->spec.n_states;
    const char **states = lt_names_copy(job->spec.states, k, job->arena);
    lt_names index;
    lt_reader reader;
    latens_status status = states && labels
                               ? lt_names_index(&index, states, k, "state", job->arena, error)
                               : lt_fail_memory(error);
    if (status ||
        (status =
             lt_reader_open(&reader, table->columns, &index, table->codes, job->arena, error)) ||
        (status = lt_read_positions(&reader, 0, table->n_rows, labels, error)))
        return status;
    for (size_t i = 0; i < table->n_rows; i++)
        labels[i] = labels[i] == (int32_t)k ? LATENS_GRAPH_FREE : labels[i];
    return LATENS_OK;
}

/* Leaves out the examples that have no label. */
static latens_status list_examples(fitting *job, latens_error *error)
{
    const latens_loglinear_data *data = job->data;
    lt_examples *all = &job->examples;
    int32_t *labels = LT_NEW(job->arena, int32_t, data->labels.n_rows);
    all->labelled = LT_NEW(job->arena, lt_labelled, data->n_examples);
    latens_status status = all->labelled ? read_labels(job, labels, error) : lt_fail_memory(error);
    for (size_t i = 0, first = 0; i < data->n_examples && !status; i++) {
        const latens_example *example = &data->examples[i];
        if ((status = lt_example_check(&all->layout, example, error))) {
            lt_error_move_row(error, first);
            lt_error_within(error, "example %zu", i);
            break;
        }
        size_t n_missing = 0, gap = 0;
        for (size_t v = example->nodes.count; v--;) {
            gap = labels[first + v] < 0 ? v : gap;
            n_missing += labels[first + v] < 0;
        }
        if (n_missing && !all->inference->method)
            return lt_fail_at_row(error, LATENS_INPUT, first + gap,
                                  "node %zu of example %zu has no label, but pseudo-likelihood "
                                  "needs them all; use the method \"exact\" or \"bp\"",
                                  gap, i);
        if (n_missing < example->nodes.count)
            all->labelled[all->count++] = (lt_labelled){example, i, labels + first, !n_missing};
        first += example->nodes.count;
    }
    if (!status && !all->count)
        return lt_fail(error, LATENS_INPUT, "there is nothing to fit: no node has a label");
    return status;
}

static void tie(fitting *job, const lt_feature_terms *terms, coupling coupling)
{
    size_t k = job->spec.n_states;
    for (size_t row = 0; row < terms_rows(terms); row++) {
        int32_t *table = job->source + terms->start + row * terms->pitch;
        for (size_t i = 0; i < terms->size; i++) {
            size_t a = i / k, b = i % k;
            if (coupling == POTTS && i)
                table[i] = a == b ? table[0] : -1;
            else
                table[i] =
                    coupling == SYMMETRIC && b < a ? table[b * k + a] : (int32_t)job->n_weights++;
        }
    }
}

static void pool(const fitting *job, const double *padded, double *weights)
{
    memset(weights, 0, job->n_weights * sizeof *weights);
    for (size_t i = 0; i < job->n_padded; i++) {
        if (job->source[i] >= 0)
            weights[job->source[i]] += padded[i];
    }
}

static void spread(const fitting *job, const double *weights)
{
    for (size_t i = 0; i < job->n_padded; i++)
        job->padded[i] = job->source[i] < 0 ? 0 : weights[job->source[i]];
    lt_feature_units_place(&job->nodes, job->padded);
    lt_feature_units_place(&job->edges, job->padded);
}

static latens_status evaluate(void *context, const double *weights, double *gradient,
                              latens_error *error)
{
    fitting *job = context;
    spread(job, weights);
    latens_status status = lt_examples_evaluate(&job->examples, job->padded, error);
    if (status)
        return status;
    lt_feature_units_pull(&job->nodes, job->examples.sums.totals);
    lt_feature_units_pull(&job->edges, job->examples.sums.totals);
    pool(job, job->examples.sums.totals, gradient);
    memcpy(gradient + job->n_weights, job->examples.sums.totals + job->n_padded,
           LT_SUM_EXTRAS * sizeof *gradient);
    return LATENS_OK;
}

/* As if all the entries of a table were equally likely. */
static void add_curvatures(const lt_feature_units *units, const latens_example_part *part,
                           double *padded)
{
    const lt_feature_terms *terms = units->terms;
    for (size_t i = 0; i < part->count; i++) {
        double *own = padded + terms_place(terms, part, i);
        for (size_t j = 0; j <= terms->n_features; j++) {
            double x = j ? part->features[i * terms->n_features + j - 1] : 1;
            x = j ? (x - units->centres[j - 1]) / units->scales[j - 1] : x;
            for (size_t entry = 0; entry < terms->size; entry++)
                own[j * terms->pitch + entry] += x * x / (double)terms->size;
        }
    }
}

static const double *unpad(const fitting *job, const lt_feature_terms *terms)
{
    double *weights = job->padded + terms->start;
    for (size_t row = 0; row < terms_rows(terms); row++)
        memmove(weights + row * terms->size, weights + row * terms->pitch,
                terms->size * sizeof *weights);
    return weights;
}

static latens_status solve(fitting *job, const latens_graph_fit_options *options,
                           latens_graph_fit_report *report, latens_error *error)
{
    const lt_loglinear_layout *layout = &job->examples.layout;
    job->n_padded = terms_end(&layout->edges);
    job->source = LT_NEW(job->arena, int32_t, job->n_padded);
    job->padded = LT_ZEROED(job->arena, double, job->n_padded);
    if (job->arena->failed)
        return lt_fail_memory(error);
    memset(job->source, -1, job->n_padded * sizeof *job->source);
    tie(job, &layout->nodes, FULL);
    tie(job, &layout->edges, job->coupling);
    double *weights = LT_ZEROED(job->arena, double, job->n_weights);
    double *curvatures = LT_NEW(job->arena, double, job->n_weights);
    job->nodes = lt_feature_units_of(&job->examples, true, job->arena);
    job->edges = lt_feature_units_of(&job->examples, false, job->arena);
    if (job->arena->failed)
        return lt_fail_memory(error);
    for (size_t i = 0; i < job->examples.count; i++) {
        add_curvatures(&job->nodes, &job->examples.labelled[i].example->nodes, job->padded);
        add_curvatures(&job->edges, &job->examples.labelled[i].example->edges, job->padded);
    }
    pool(job, job->padded, curvatures);
    latens_status status = lt_maximize(&(lt_likelihood){job->n_weights, evaluate, job, curvatures},
                                       options, weights, report, error);
    spread(job, weights);
    job->spec.nodes.weights = unpad(job, &layout->nodes);
    job->spec.edges.weights = unpad(job, &layout->edges);
    return status;
}

struct given {
    const latens_loglinear_data *data;
    const latens_graph_fit_options *options;
};

static void mark_part(lt_fingerprint *print, const latens_example_part *part, size_t n_features)
{
    lt_mark_count(print, "data", part->count);
    lt_mark_numbers(print, "data", n_features ? part->features : NULL, part->count * n_features);
    lt_mark_bytes(print, "data", part->kinds, part->count * sizeof *part->kinds);
}

static void identify(lt_fingerprint *print, const void *subject)
{
    const struct given *given = subject;
    const latens_loglinear_data *data = given->data;
    const latens_loglinear_spec *form = &data->form;
    lt_mark_count(print, "states", form->n_states);
    lt_mark_texts(print, "states", form->states, form->n_states);
    lt_mark_count(print, "kinds", form->nodes.n_kinds);
    lt_mark_count(print, "kinds", form->edges.n_kinds);
    lt_mark_text(print, "coupling", data->coupling);
    for (const latens_example *example = data->examples;
         example < data->examples + data->n_examples; example++) {
        mark_part(print, &example->nodes, form->nodes.n_features);
        mark_part(print, &example->edges, form->edges.n_features);
        lt_mark_bytes(print, "data", example->ends, 2 * example->edges.count * sizeof(int64_t));
    }
    lt_mark_table(print, "labels", &data->labels);
    lt_graph_mark_fit_options(print, given->options);
}

latens_status latens_loglinear_fit(const latens_loglinear_data *data,
                                   const latens_graph_fit_options *options,
                                   latens_loglinear **model, latens_graph_fit_report *report,
                                   latens_error *error)
{
    *model = NULL;
    const latens_graph_fit_options chosen = options ? *options : latens_loglinear_fit_defaults();
    if (chosen.tied || chosen.warm_start)
        return lt_fail(error, LATENS_INPUT, "tied and warm_start are for fitting a model's tables");
    lt_inference inference;
    lt_arena arena = {0};
    fitting job = {data, data->form, .examples = {.inference = &inference}, .arena = &arena};
    latens_status status = lt_inference_choose(&chosen, &inference, error);
    if (!status)
        status = lt_refuse_bayes_options(&chosen, error);
    if (!status)
        status = settle_form(&job, error);
    if (!status)
        status = list_examples(&job, error);
    if (!status)
        status = lt_examples_prepare(&job.examples, error);
    if (!status)
        status = lt_checkpoint_identify("graph fit-loglinear", identify,
                                        &(struct given){data, &chosen}, error);
    if (!status)
        status = solve(&job, &chosen, report, error);
    if (!status)
        status = latens_loglinear_create(&job.spec, model, error);
    lt_examples_free(&job.examples);
    lt_arena_free(&arena);
    return status;
}

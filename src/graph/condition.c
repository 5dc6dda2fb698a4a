/* Conditioning: the smaller model that is left once some variables are fixed. */
#include "base/error.h"
#include "graph/draft.h"
#include "graph/slice.h"

#include <math.h>
#include <string.h>

/* Folded weights stay between 2^-WIDEST and 2^WIDEST, well inside the normal doubles. */
enum { WIDEST = 1000, REMEMBERED_TABLES = 251 };

/* fraction * 2^exponent: a product that rounds as a plain one does, but cannot overflow. In a model
 * of logs, `fraction` is the sum of the logs. */
typedef struct wide_product {
    double fraction;
    int64_t exponent;
} wide_product;

typedef struct conditioning {
    const latens_graph *graph;
    const int32_t *given;
    uint32_t *renumbered;   /* (n): each free variable's position in the result */
    wide_product *folded;   /* laid out by state_start */
    bool *has_folded;       /* (n) */
    latens_graph_spec spec; /* of the result */
    lt_draft draft;
    /* Tables copied whole of late, so that shared ones stay shared. */
    struct copied_table {
        size_t from, size, to;
    } copied[REMEMBERED_TABLES];
    lt_arena arena;
} conditioning;

/* A product within this factor of 1 needs no exponent. */
static const double usual = 0x1p16;

static void multiply(wide_product *product, double value)
{
    const double plain = product->fraction * value;
    if (!product->exponent && plain > 1 / usual && plain < usual) {
        product->fraction = plain;
        return;
    }
    int first, second;
    product->fraction = frexp(product->fraction * frexp(value, &first), &second);
    product->exponent += first + second;
}

static void fold(conditioning *job, const lt_slice *part)
{
    const latens_graph *graph = job->graph;
    uint32_t v = part->scope[0];
    wide_product *products = job->folded + graph->state_start[v];
    for (size_t k = 0; k < part->size; k++) {
        double value = part->first[k * part->strides[0]];
        if (!job->has_folded[v])
            products[k] = (wide_product){graph->logs ? 0 : 1, 0};
        if (graph->logs)
            products[k].fraction += value;
        else
            multiply(&products[k], value);
    }
    job->has_folded[v] = true;
}

/* Moves a power of two from a folded factor that is out of range into the constant. Returns whether
 * the factor then fits in doubles. */
static bool rescale(wide_product *products, size_t count, double *log_constant)
{
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (size_t k = 0; k < count; k++) {
        if (products[k].fraction > 0) {
            low = products[k].exponent < low ? products[k].exponent : low;
            high = products[k].exponent > high ? products[k].exponent : high;
        }
    }
    if (low >= -WIDEST && high <= WIDEST)
        return true;
    for (size_t k = 0; k < count; k++)
        products[k].exponent -= high;
    *log_constant += (double)high * M_LN2;
    return high - low <= WIDEST;
}

/* Folds every factor with fewer than two free variables, and settles whether the result needs logs.
 */
static void fold_small_factors(conditioning *job)
{
    const latens_graph *graph = job->graph;
    for (size_t f = 0; f < graph->n_factors; f++) {
        lt_slice part;
        graph_cut_slice(job->graph, job->given, f, &part);
        if (part.arity == 1)
            fold(job, &part);
        else if (!part.arity)
            job->spec.log_constant += graph->logs ? *part.first : log(*part.first);
    }
    for (size_t v = 0; v < graph->n_variables && !graph->logs; v++) {
        if (job->has_folded[v])
            job->spec.logs |= !rescale(job->folded + graph->state_start[v], graph->n_states[v],
                                       &job->spec.log_constant);
    }
}

static double folded_value(const conditioning *job, wide_product product)
{
    if (job->graph->logs)
        return product.fraction;
    if (job->spec.logs)
        return log(product.fraction) + (double)product.exponent * M_LN2;
    return product.exponent ? ldexp(product.fraction, (int)product.exponent) : product.fraction;
}

static void add_folded_factor(conditioning *job, size_t variable)
{
    size_t count = job->graph->n_states[variable];
    lt_draft_add_factor(&job->draft, &job->renumbered[variable], 1, job->draft.n_values);
    double *values = lt_draft_add_values(&job->draft, NULL, count);
    for (size_t k = 0; values && k < count; k++)
        values[k] = folded_value(job, job->folded[job->graph->state_start[variable] + k]);
}

static void copy_slice(conditioning *job, const lt_slice *part, bool whole)
{
    bool to_logs = job->spec.logs && !job->graph->logs, as_it_is = whole && !to_logs;
    double *values = lt_draft_add_values(&job->draft, as_it_is ? part->first : NULL, part->size);
    uint32_t states[LATENS_GRAPH_MAX_SCOPE];
    memset(states, 0, part->arity * sizeof *states);
    for (size_t i = 0, offset = 0; values && !as_it_is && i < part->size; i++) {
        values[i] = to_logs ? log(part->first[offset]) : part->first[offset];
        offset = graph_slice_next(job->graph, part, states, offset);
    }
}

static void add_sliced_factor(conditioning *job, size_t factor)
{
    lt_slice part;
    graph_cut_slice(job->graph, job->given, factor, &part);
    if (part.arity < 2)
        return;
    size_t from = job->graph->table_start[factor], start = job->draft.n_values;
    struct copied_table *copied = &job->copied[from % REMEMBERED_TABLES];
    bool whole = part.arity == graph_arity(job->graph, factor);
    if (whole && copied->from == from && copied->size == part.size)
        start = copied->to;
    else
        copy_slice(job, &part, whole);
    if (whole)
        *copied = (struct copied_table){from, part.size, start};
    uint32_t scope[LATENS_GRAPH_MAX_SCOPE];
    for (size_t i = 0; i < part.arity; i++)
        scope[i] = job->renumbered[part.scope[part.arity - 1 - i]];
    lt_draft_add_factor(&job->draft, scope, part.arity, start);
}

static bool keep_free_variables(conditioning *job)
{
    const latens_graph *graph = job->graph;
    size_t n = graph->n_variables, kept = 0;
    uint32_t *n_states = LT_NEW(&job->arena, uint32_t, n);
    const char **names = LT_NEW(&job->arena, const char *, n);
    const char *const **states =
        graph->state_names ? LT_NEW(&job->arena, const char *const *, n) : NULL;
    job->renumbered = LT_NEW(&job->arena, uint32_t, n);
    job->folded = LT_NEW(&job->arena, wide_product, graph->state_start[n]);
    job->has_folded = LT_ZEROED(&job->arena, bool, n);
    if (job->arena.failed)
        return false;
    for (size_t v = 0; v < n; v++) {
        if (job->given[v] != LATENS_GRAPH_FREE)
            continue;
        n_states[kept] = graph->n_states[v];
        names[kept] = graph->variable_names[v];
        if (states)
            states[kept] = graph->state_names[v];
        job->renumbered[v] = (uint32_t)kept++;
    }
    job->spec = (latens_graph_spec){.n_variables = kept,
                                    .n_states = n_states,
                                    .variables = names,
                                    .states = states,
                                    .logs = graph->logs,
                                    .log_constant = graph->log_constant};
    return true;
}

static bool fixes_any(const latens_graph *graph, const int32_t *given)
{
    for (size_t v = 0; given && v < graph->n_variables; v++) {
        if (given[v] != LATENS_GRAPH_FREE)
            return true;
    }
    return false;
}

latens_status latens_graph_condition(const latens_graph *graph, const int32_t *given,
                                     latens_graph **rest, latens_error *error)
{
    *rest = NULL;
    latens_status status = lt_graph_check_given(graph, given, error);
    if (status)
        return status;
    if (!fixes_any(graph, given)) {
        latens_graph_spec whole = latens_graph_describe(graph);
        return latens_graph_create(&whole, rest, error);
    }
    lt_graph_expand(graph);
    conditioning job = {.graph = graph, .given = given};
    if (keep_free_variables(&job)) {
        fold_small_factors(&job);
        lt_draft_reserve(&job.draft, graph->n_factors, graph->scope_start[graph->n_factors],
                         graph->n_values);
        for (size_t v = 0; v < graph->n_variables; v++) {
            if (job.has_folded[v])
                add_folded_factor(&job, v);
        }
        for (size_t f = 0; f < graph->n_factors; f++)
            add_sliced_factor(&job, f);
        status = lt_draft_finish(&job.draft, &job.spec, rest, error);
    } else {
        status = lt_fail_memory(error);
    }
    lt_arena_free(&job.arena);
    return status;
}

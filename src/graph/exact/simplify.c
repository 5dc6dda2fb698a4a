/* Simplification to a fixed point: a table is looked at again whenever one of its variables loses a
 * state, or is left in no other table. */
#include "base/error.h"
#include "base/monitor.h"
#include "graph/exact/network.h"

#include <float.h>
#include <math.h>

typedef struct simplifier {
    lt_network *network;
    double zero; /* weight zero, as the model writes it */

    size_t *incident_start; /* the tables that each variable was in at first */
    uint32_t *incident;
    uint32_t *degree; /* how many it is still in */

    uint32_t *queue; /* a ring */
    size_t head, n_waiting;
    bool *waiting;

    double *gathered; /* room for the largest table */
} simplifier;

/* A table's live entries, as (outer, n, inner) around one axis. */
typedef struct slab {
    const double *values;
    size_t outer, n, inner;
} slab;

static void enqueue(simplifier *s, uint32_t table)
{
    if (s->waiting[table] || !s->network->tables[table].arity)
        return;
    s->waiting[table] = true;
    size_t tail = s->head + s->n_waiting++;
    s->queue[tail < s->network->n_tables ? tail : tail - s->network->n_tables] = table;
}

static void enqueue_around(simplifier *s, uint32_t variable)
{
    for (size_t i = s->incident_start[variable]; i < s->incident_start[variable + 1]; i++)
        enqueue(s, s->incident[i]);
}

/* Fixes the axis at its variable's first live state. */
static void remove_axis(simplifier *s, lt_view *table, size_t axis)
{
    lt_network *network = s->network;
    uint32_t variable = table->axes[axis].variable;
    table->start += lt_live_states(network, variable)[0] * table->axes[axis].stride;
    table->arity--;
    for (size_t i = axis; i < table->arity; i++)
        table->axes[i] = table->axes[i + 1];
    if (--s->degree[variable] == 1 && !network->flags[variable] && network->n_live[variable] > 1)
        enqueue_around(s, variable);
    if (!table->arity && table->values) {
        double value = table->values[table->start];
        network->log_constant += network->graph->logs ? value : log(value);
    }
}

static const double *live_entries(simplifier *s, const lt_view *table)
{
    size_t length;
    if (lt_axes_run(s->network, table->axes, table->arity, &length) == table->arity)
        return table->values + table->start;
    lt_axes_gather(s->network, table->axes, table->arity, table->values + table->start,
                   s->gathered);
    return s->gathered;
}

typedef struct slab_place {
    size_t outer, inner;
} slab_place;

/* The search goes round from where the last one ended, since in a banded table a state's weight
 * lies next to that of the state before it. */
static bool is_supported(slab slab, size_t state, double zero, slab_place *found)
{
    slab_place at = *found;
    for (size_t left = slab.outer * slab.inner; left; left--) {
        if (slab.values[(at.outer * slab.n + state) * slab.inner + at.inner] != zero) {
            *found = at;
            return true;
        }
        if (++at.inner == slab.inner)
            at = (slab_place){at.outer + 1 < slab.outer ? at.outer + 1 : 0, 0};
    }
    return false;
}

static bool rule_out_states(simplifier *s, slab slab, uint32_t variable)
{
    slab_place found = {0};
    uint32_t *live = lt_live_states(s->network, variable);
    uint32_t kept = 0;
    for (size_t state = 0; state < slab.n; state++) {
        if (is_supported(slab, state, s->zero, &found))
            live[kept++] = live[state];
    }
    if (kept == slab.n)
        return false;
    if (kept)
        s->network->n_live[variable] = kept;
    else
        s->network->log_constant = -INFINITY;
    enqueue_around(s, variable);
    return true;
}

static bool depends_on_axis(slab slab)
{
    for (size_t o = 0; o < slab.outer; o++) {
        const double *first = slab.values + o * slab.n * slab.inner;
        for (size_t i = slab.inner; i < slab.n * slab.inner; i++) {
            if (first[i] != first[i - slab.inner])
                return true;
        }
    }
    return false;
}

/* The sum over the axis, if it is the same to rounding whatever the other variables; else 0. */
static double common_sum(slab slab, bool logs)
{
    double common = 0;
    for (size_t o = 0; o < slab.outer; o++) {
        for (size_t i = 0; i < slab.inner; i++) {
            double sum = 0;
            for (size_t state = 0; state < slab.n; state++) {
                double value = slab.values[(o * slab.n + state) * slab.inner + i];
                sum += logs ? exp(value) : value;
            }
            common = o || i ? common : sum;
            double rounding = 4 * (double)slab.n * DBL_EPSILON * common;
            if (!(sum > 1e-100 && sum < 1e100 && fabs(sum - common) <= rounding))
                return 0;
        }
    }
    return common;
}

/* A table is barren if it alone holds a variable that nobody asks for, and summing that variable
 * out leaves a constant. */
static bool drop_if_barren(simplifier *s, lt_view *table, slab slab, lt_table_axis axis)
{
    lt_network *network = s->network;
    uint32_t variable = axis.variable;
    if (s->degree[variable] > 1 || network->flags[variable])
        return false;
    double sum = common_sum(slab, network->graph->logs);
    if (sum == 0)
        return false;
    if (network->barren)
        network->barren[network->n_barren++] = (lt_barren){*table, axis, network->n_live[variable]};
    network->log_constant += log(sum);
    network->n_live[variable] = 1;
    table->values = NULL;
    while (table->arity)
        remove_axis(s, table, table->arity - 1);
    return true;
}

/* Makes one change to a table that has no fixed variable, if there is one to make. */
static void revise(simplifier *s, uint32_t index)
{
    lt_network *network = s->network;
    lt_view *table = &network->tables[index];
    size_t size = lt_axes_size(network, table->axes, table->arity);
    slab slab = {.values = live_entries(s, table), .outer = size, .n = 1, .inner = 1};
    for (size_t axis = table->arity; axis--;) {
        uint32_t variable = table->axes[axis].variable;
        slab.inner *= slab.n;
        slab.n = network->n_live[variable];
        slab.outer /= slab.n;
        if (rule_out_states(s, slab, variable))
            return;
        if (table->read)
            continue;
        if (drop_if_barren(s, table, slab, table->axes[axis]))
            return;
        if (!depends_on_axis(slab)) {
            remove_axis(s, table, axis);
            enqueue(s, index);
            return;
        }
    }
}

static latens_status drain_queue(simplifier *s, latens_error *error)
{
    lt_network *network = s->network;
    for (size_t count = 1; s->n_waiting && network->log_constant > -INFINITY; count++) {
        uint32_t index = s->queue[s->head];
        s->head = s->head + 1 < network->n_tables ? s->head + 1 : 0;
        s->n_waiting--;
        lt_view *table = &network->tables[index];
        for (size_t axis = table->arity; axis--;) {
            if (network->n_live[table->axes[axis].variable] == 1)
                remove_axis(s, table, axis);
        }
        s->waiting[index] = false;
        if (table->arity && table->values)
            revise(s, index);
        if (count % 1024 == 0 && lt_check_cancel(error))
            return LATENS_CANCELLED;
    }
    return LATENS_OK;
}

static void index_tables(simplifier *s)
{
    const lt_network *network = s->network;
    size_t end = 0;
    for (size_t v = 0; v < network->n_variables; v++)
        s->incident_start[v] = end += s->degree[v];
    s->incident_start[network->n_variables] = end;
    for (uint32_t t = 0; t < network->n_tables; t++) {
        for (size_t i = 0; i < network->tables[t].arity; i++)
            s->incident[--s->incident_start[network->tables[t].axes[i].variable]] = t;
        enqueue(s, t);
    }
}

latens_status lt_network_simplify(lt_network *network, latens_error *error)
{
    lt_arena arena = {0};
    simplifier s = {
        .network = network,
        .zero = network->graph->logs ? -INFINITY : 0,
        .incident_start = LT_NEW(&arena, size_t, network->n_variables + 1),
        .degree = LT_ZEROED(&arena, uint32_t, network->n_variables),
        .queue = LT_NEW(&arena, uint32_t, network->n_tables),
        .waiting = LT_ZEROED(&arena, bool, network->n_tables),
    };
    size_t n_axes = 0, largest = 1;
    for (size_t t = 0; t < network->n_tables && !arena.failed; t++) {
        const lt_view *table = &network->tables[t];
        for (size_t i = 0; i < table->arity; i++)
            s.degree[table->axes[i].variable]++;
        n_axes += table->arity;
        if (table->values)
            largest = lt_max(largest, lt_axes_size(network, table->axes, table->arity));
    }
    s.incident = LT_NEW(&arena, uint32_t, n_axes);
    s.gathered = LT_NEW(&arena, double, largest);

    latens_status status = arena.failed ? lt_fail_memory(error) : LATENS_OK;
    if (!status) {
        index_tables(&s);
        status = drain_queue(&s, error);
    }
    lt_arena_free(&arena);
    return status;
}

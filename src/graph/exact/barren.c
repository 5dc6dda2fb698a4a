/* Drawing the variables that simplification dropped as barren: each from its one table, given the
 * others, last dropped first. On a Bayes net without evidence that is all of them, whatever its
 * width. */
#include "base/error.h"
#include "base/meter.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "graph/exact/solve.h"

enum { BLOCK = 128 };

typedef struct drawer {
    const lt_network *network;
    lt_choices choices;
    double *totals; /* for each worker */
    size_t room;
} drawer;

static int32_t draw_state(const lt_network *network, const lt_barren *barren, const int32_t *states,
                          double uniform, double *totals)
{
    const lt_view *table = &barren->table;
    const double *values = table->values + table->start;
    for (size_t i = 0; i < table->arity; i++) {
        if (table->axes[i].variable != barren->axis.variable)
            values += (size_t)states[table->axes[i].variable] * table->axes[i].stride;
    }
    const uint32_t *live = lt_live_states(network, barren->axis.variable);
    double total = 0;
    for (size_t i = 0; i < barren->n_live; i++) {
        double value = values[live[i] * barren->axis.stride];
        totals[i] = total += network->graph->logs ? exp(value) : value;
    }
    return (int32_t)live[lt_pick_term(totals, barren->n_live, uniform)];
}

static latens_status draw_block(void *context, size_t block, size_t worker, latens_error *error)
{
    const drawer *d = context;
    const lt_network *network = d->network;
    size_t first = block * BLOCK, count = lt_min(BLOCK, d->choices.n_draws - first);
    for (size_t b = network->n_barren; b--;) {
        const lt_barren *barren = &network->barren[b];
        double uniforms[BLOCK];
        lt_random_uniforms(lt_substream(d->choices.stream, b), d->choices.first + first, count,
                           uniforms);
        for (size_t i = 0; i < count; i++) {
            int32_t *states = d->choices.states + (first + i) * network->n_variables;
            states[barren->axis.variable] =
                draw_state(network, barren, states, uniforms[i], d->totals + worker * d->room);
        }
        if (lt_check_cancel(error))
            return LATENS_CANCELLED;
    }
    return LATENS_OK;
}

latens_status lt_draw_barren(const lt_network *network, lt_choices choices, latens_error *error)
{
    drawer d = {.network = network, .choices = choices};
    for (size_t b = 0; b < network->n_barren; b++)
        d.room = lt_max(d.room, network->barren[b].n_live + 2 * (size_t)LT_MOST_LANES);
    size_t n_blocks = lt_ceil_div(choices.n_draws, BLOCK), n_workers = lt_workers_for(n_blocks);
    if (!(d.totals = lt_alloc(n_workers * d.room, sizeof(double))))
        return lt_fail_memory(error);
    latens_status status =
        lt_parallel_parts("sampling", n_blocks, n_workers, draw_block, &d, error);
    lt_free(d.totals);
    return status;
}

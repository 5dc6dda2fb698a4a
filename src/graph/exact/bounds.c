#include "graph/exact/bounds.h"

#include "base/error.h"
#include "base/monitor.h"

#include <math.h>
#include <string.h>

/* The gap is looked at after each round, and must have fallen by `least_progress` to go on. */
enum { SWEEPS_PER_ROUND = 8, MOST_ROUNDS = 250 };
static const double least_progress = 0.004;

/* A weight of zero counts as this far below a table's least log, which only raises the bound. */
static const double zero_penalty = 100;

typedef struct table {
    const lt_view *view;
    size_t size;
    double *logs, zero; /* over the live states; `zero` stands for -inf */
    double *given;      /* to the beliefs of its variables, end to end */
} table;

typedef struct bounder {
    const lt_network *network;
    const lt_part *part;
    table *tables;
    double *beliefs;  /* of live states, at the model's state_start */
    uint32_t *chosen; /* the live state of each variable that has the best belief */
    double *sums;     /* room for the largest table */
    double magnitude; /* of all logs, by which rounding is judged */
} bounder;

static double *belief_of(const bounder *b, uint32_t variable)
{
    return b->beliefs + b->network->graph->state_start[variable];
}

static void copy_logs(bounder *b, table *t, size_t *offsets)
{
    const lt_view *view = t->view;
    double least = 0, most = 0;
    lt_axes_offsets(b->network, view->axes, view->arity, view->start, offsets);
    for (size_t i = 0; i < t->size; i++) {
        double value = view->values ? view->values[offsets[i]] : 0;
        value = t->logs[i] = view->values && !b->network->graph->logs ? log(value) : value;
        least = value < least && value > -INFINITY ? value : least;
        most = value > most ? value : most;
    }
    t->zero = 2 * least - most - zero_penalty;
    for (size_t i = 0; i < t->size; i++)
        t->logs[i] = t->logs[i] > -INFINITY ? t->logs[i] : t->zero;
    b->magnitude += most - t->zero;
}

static bool start_bounder(bounder *b, lt_arena *arena)
{
    const lt_network *network = b->network;
    const lt_part *part = b->part;
    size_t largest = 0;
    b->tables = LT_NEW(arena, table, part->n_tables);
    for (size_t i = 0; i < part->n_tables && !arena->failed; i++) {
        const lt_view *view = &network->tables[part->tables[i]];
        size_t size = lt_axes_size(network, view->axes, view->arity), n_given = 0;
        for (size_t axis = 0; axis < view->arity; axis++)
            n_given += network->n_live[view->axes[axis].variable];
        b->tables[i] = (table){.view = view,
                               .size = size,
                               .logs = LT_NEW(arena, double, size),
                               .given = LT_ZEROED(arena, double, n_given)};
        largest = lt_max(largest, size);
    }
    b->beliefs = LT_NEW(arena, double, network->graph->state_start[network->n_variables]);
    b->chosen = LT_NEW(arena, uint32_t, network->n_variables);
    b->sums = LT_NEW(arena, double, largest);
    size_t *offsets = LT_NEW(arena, size_t, largest);
    for (size_t i = 0; i < part->n_tables && !arena->failed; i++)
        copy_logs(b, &b->tables[i], offsets);
    for (size_t v = 0; v < part->n_variables && !arena->failed; v++)
        memset(belief_of(b, part->variables[v]), 0, part->sizes[v] * sizeof(double));
    return !arena->failed;
}

/* Both treat a table as (outer, n, inner). */

static void add_along(const double *from, size_t size, size_t n, size_t inner, double sign,
                      const double *terms, double *to)
{
    for (size_t start = 0; start < size && inner == 1; start += n) {
#pragma omp simd
        for (size_t x = 0; x < n; x++)
            to[start + x] = from[start + x] + sign * terms[x];
    }
    for (size_t start = 0; start < size && inner > 1; start += n * inner) {
        for (size_t x = 0; x < n; x++) {
#pragma omp simd

            for (size_t i = start + x * inner; i < start + (x + 1) * inner; i++)
                to[i] = from[i] + sign * terms[x];
        }
    }
}

static double largest_at(const double *values, size_t size, size_t n, size_t inner)
{
    double largest = -INFINITY;
    for (size_t start = 0; start < size; start += n * inner) {
        for (size_t i = start; i < start + inner; i++)
            largest = values[i] > largest ? values[i] : largest;
    }
    return largest;
}

/* The table takes back what it gave, adds what is left of the beliefs, and gives each variable an
 * equal share of its max-marginal. The table less what it has given is then nowhere above 0. */
static void update(const bounder *b, const table *t)
{
    const lt_view *view = t->view;
    double *given = t->given, share = 1.0 / view->arity;
    for (size_t axis = view->arity, inner = 1; axis--;) {
        size_t n = b->network->n_live[view->axes[axis].variable];
        const double *belief = belief_of(b, view->axes[axis].variable);
        for (size_t x = 0; x < n; x++)
            given[x] = belief[x] - given[x];
        add_along(inner == 1 ? t->logs : b->sums, t->size, n, inner, 1, given, b->sums);
        given += n;
        inner *= n;
    }
    given = t->given;
    for (size_t axis = view->arity, inner = 1; axis--;) {
        size_t n = b->network->n_live[view->axes[axis].variable];
        double *belief = belief_of(b, view->axes[axis].variable);
        for (size_t x = 0; x < n; x++) {
            belief[x] = share * largest_at(b->sums + x * inner, t->size, n, inner);
            given[x] = belief[x] - given[x];
        }
        given += n;
        inner *= n;
    }
}

/* Also chooses each variable's best state. */
static double upper_bound(const bounder *b)
{
    double bound = 0;
    for (size_t v = 0; v < b->part->n_variables; v++) {
        const double *belief = belief_of(b, b->part->variables[v]);
        uint32_t best = 0;
        for (uint32_t x = 1; x < b->part->sizes[v]; x++)
            best = belief[x] > belief[best] ? x : best;
        b->chosen[b->part->variables[v]] = best;
        bound += belief[best];
    }
    return bound;
}

static double chosen_weight(const bounder *b)
{
    double log_weight = 0;
    for (const table *t = b->tables; t < b->tables + b->part->n_tables; t++) {
        size_t index = 0;
        for (size_t axis = 0; axis < t->view->arity; axis++) {
            uint32_t v = t->view->axes[axis].variable;
            index = index * b->network->n_live[v] + b->chosen[v];
        }
        log_weight += t->logs[index] == t->zero ? -INFINITY : t->logs[index];
    }
    return log_weight;
}

/* Gives the distance from the bound down to the best assignment seen. */
static latens_status narrow_gap(const bounder *b, size_t n_rounds, double *gap, latens_error *error)
{
    size_t n_tables = b->part->n_tables;
    double found = -INFINITY, last_bound = INFINITY;
    for (size_t round = 0; round < n_rounds; round++) {
        double bound = 0;
        for (size_t sweep = 0; sweep < SWEEPS_PER_ROUND; sweep++) {
            for (size_t i = 0; i < n_tables; i++) {
                update(b, &b->tables[sweep % 2 ? i : n_tables - 1 - i]);
                if (i % 256 == 0 && lt_check_cancel(error))
                    return LATENS_CANCELLED;
            }
            bound = upper_bound(b);
            found = fmax(found, chosen_weight(b));
        }
        *gap = bound - found;

        if (*gap < 0.1 || (round && last_bound - bound < least_progress * *gap))
            break;
        last_bound = bound;
    }
    return LATENS_OK;
}

/* For an assignment that holds a state, each table around it falls short of 0 by at least its best
 * entry for that state. Adding those to the beliefs sharpens the bound for one state at a time. */
static void add_shortfalls(const bounder *b, const table *t)
{
    const lt_view *view = t->view;
    const double *given = t->given;
    memcpy(b->sums, t->logs, t->size * sizeof *b->sums);
    for (size_t axis = view->arity, inner = 1; axis--;) {
        size_t n = b->network->n_live[view->axes[axis].variable];
        add_along(b->sums, t->size, n, inner, -1, given, b->sums);
        given += n;
        inner *= n;
    }
    for (size_t axis = view->arity, inner = 1; axis--;) {
        size_t n = b->network->n_live[view->axes[axis].variable];
        double *belief = belief_of(b, view->axes[axis].variable);
        for (size_t x = 0; x < n; x++)
            belief[x] += largest_at(b->sums + x * inner, t->size, n, inner);
        inner *= n;
    }
}

static size_t mark_states(const bounder *b, double gap, bool *ruled_out)
{
    for (size_t i = 0; i < b->part->n_variables; i++) {
        double *belief = belief_of(b, b->part->variables[i]);
        double best = belief[b->chosen[b->part->variables[i]]];
        for (size_t x = 0; x < b->part->sizes[i]; x++)
            belief[x] -= best;
    }
    for (size_t i = 0; i < b->part->n_tables; i++)
        add_shortfalls(b, &b->tables[i]);
    size_t count = 0;
    for (size_t i = 0; i < b->part->n_variables; i++) {
        uint32_t v = b->part->variables[i];
        for (size_t x = 0; x < b->part->sizes[i]; x++) {
            bool out = -belief_of(b, v)[x] > gap + 1e-11 * b->magnitude;
            ruled_out[b->network->graph->state_start[v] + lt_live_states(b->network, v)[x]] = out;
            count += out;
        }
    }

    return count;
}

latens_status lt_rule_out_by_bounds(const lt_network *network, const lt_part *part, double work,
                                    bool *ruled_out, size_t *count, latens_error *error)
{
    double sweep_work = 0;
    for (size_t i = 0; i < part->n_tables; i++) {
        const lt_view *view = &network->tables[part->tables[i]];
        sweep_work += view->arity * (15 + (double)lt_axes_size(network, view->axes, view->arity));
    }
    size_t n_rounds = (size_t)fmin(work / (SWEEPS_PER_ROUND * sweep_work), MOST_ROUNDS);
    if (!n_rounds)
        return LATENS_OK;
    lt_arena arena = {0};
    bounder b = {.network = network, .part = part};
    double gap = INFINITY;
    latens_status status =
        start_bounder(&b, &arena) ? narrow_gap(&b, n_rounds, &gap, error) : lt_fail_memory(error);
    if (!status)
        *count += mark_states(&b, gap, ruled_out);
    lt_arena_free(&arena);
    return status;
}

/* Tracing back from the root. At each node the states of its scope are known, and those of the
 * variables y that it took out are chosen by the weights a[x, y] * b[x, y] of its two children. */
#include "base/error.h"
#include "base/meter.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "graph/exact/solve.h"

#include <stdlib.h>

/* A block of draws goes through the nodes together. At a node with many terms it is sorted by the
 * states already chosen, so that draws which agree on them share one list of weights. */
enum { BLOCK = 512, MANY_TERMS = 64, OFFSET_BYTES = 4096 };

typedef struct tracer {
    const lt_executor *executor;
    lt_choices choices;
    lt_graph_draws draws;
    size_t first_step, end_step;
} tracer;

typedef struct walker {
    int32_t in_a, in_b;
    uint32_t index; /* in the block */
} walker;

typedef struct junction {
    const lt_tensor *a, *b;
    bool maximises, plain;
    lt_loop known[LT_MOST_LOOPS], unknown[LT_MOST_LOOPS]; /* over the model's variables */
    size_t n_known, n_unknown;
    lt_offsets terms;
    double *totals;
} junction;

static bool describe_node(const lt_executor *executor, lt_step step, lt_arena *arena, junction *j)
{
    const lt_program *program = executor->prepared->program;
    const lt_node *node = &program->tree.nodes[step.item];
    lt_scope scopes[3];
    lt_step_scopes(program, step, scopes);
    lt_nest nest;
    lt_nest_from_scopes(program->sizes, scopes, &nest);
    j->n_known = j->n_unknown = 0;
    for (size_t i = 0; i < nest.depth; i++) {
        lt_loop loop = nest.loops[i];
        loop.variable = program->variables[loop.variable];
        *(loop.stride[LT_C] ? &j->known[j->n_known++] : &j->unknown[j->n_unknown++]) = loop;
    }
    j->terms = lt_offsets_of(j->unknown, j->n_unknown, 0, arena);
    j->totals = LT_NEW(arena, double, j->terms.count);
    j->a = &executor->values[node->child[0]];
    j->b = &executor->values[node->child[1]];
    j->maximises = node->role == LT_MAXIMISED;
    j->plain = !j->maximises && lt_tensors_fit(j->a, j->b, j->terms.count);
    return !arena->failed;
}

static double log_entry(const lt_tensor *tensor, int32_t offset)
{
    return tensor->logs ? tensor->values[offset] : log(tensor->values[offset]);
}

/* Fills in the running totals of the terms' weights, or when maximising finds the best term. */
static size_t weigh_terms(const junction *j, walker walker)
{
    const lt_offset *terms = j->terms.at;
    size_t best = 0;
    double total = 0;
    if (j->plain) {
        const double *a = j->a->values + walker.in_a, *b = j->b->values + walker.in_b;
        for (size_t k = 0; k < j->terms.count; k++)
            j->totals[k] = total += a[terms[k][LT_A]] * b[terms[k][LT_B]];
        return 0;
    }
    for (size_t k = 0; k < j->terms.count; k++) {
        j->totals[k] = log_entry(j->a, walker.in_a + terms[k][LT_A]) +
                       log_entry(j->b, walker.in_b + terms[k][LT_B]);
        best = j->totals[k] > j->totals[best] ? k : best;
    }
    double largest = j->totals[best];
    for (size_t k = 0; k < j->terms.count && !j->maximises; k++)
        j->totals[k] = total += exp(j->totals[k] - largest);
    return best;
}

static int by_offsets(const void *left, const void *right)
{
    const walker *x = left, *y = right;
    if (x->in_a != y->in_a)
        return x->in_a < y->in_a ? -1 : 1;
    return (x->in_b > y->in_b) - (x->in_b < y->in_b);
}

static void choose_states(const junction *j, int32_t *const *states, const double *uniforms,
                          size_t count)
{
    walker walkers[BLOCK];
    for (uint32_t i = 0; i < count; i++) {
        lt_offset at = {0};
        for (size_t k = 0; k < j->n_known; k++)
            at += j->known[k].stride * states[i][j->known[k].variable];
        walkers[i] = (walker){at[LT_A], at[LT_B], i};
    }
    if (j->terms.count >= MANY_TERMS)
        qsort(walkers, count, sizeof *walkers, by_offsets);
    for (size_t i = 0, best = 0; i < count; i++) {
        if (!i || j->terms.count < 8 || by_offsets(&walkers[i], &walkers[i - 1]))
            best = weigh_terms(j, walkers[i]);
        uint32_t index = walkers[i].index;
        uint32_t term =
            (uint32_t)(j->maximises ? best
                                    : lt_pick_term(j->totals, j->terms.count, uniforms[index]));
        for (size_t k = 0; k + 1 < j->n_unknown; k++) {
            states[index][j->unknown[k].variable] = (int32_t)(term % j->unknown[k].count);
            term /= j->unknown[k].count;
        }
        states[index][j->unknown[j->n_unknown - 1].variable] = (int32_t)term;
    }
}

/* A draw's uniforms depend on its own number alone, whichever others are made with it. */
static void draw_uniforms(const tracer *t, size_t step, size_t first, size_t count,
                          double *uniforms)
{
    lt_stream stream = lt_substream(t->choices.stream, step);
    if (!t->draws.draws)
        lt_random_uniforms(stream, t->choices.first + first, count, uniforms);
    for (size_t i = 0; t->draws.draws && i < count; i++)
        uniforms[i] =
            lt_random_uniform(&(lt_random){stream, t->choices.first + t->draws.draws[first + i]});
}

static latens_status trace_block(void *context, size_t block, size_t worker, latens_error *error)
{
    (void)worker;
    const tracer *t = context;
    const lt_program *program = t->executor->prepared->program;
    size_t first = block * BLOCK, count = lt_min(BLOCK, t->draws.count - first);
    int32_t *states[BLOCK];
    for (size_t i = 0; i < count; i++) {
        size_t draw = t->draws.draws ? t->draws.draws[first + i] : first + i;
        states[i] = t->choices.states + draw * program->network->n_variables;
    }
    latens_status status = LATENS_OK;
    for (size_t step = t->first_step; step < t->end_step && !status; step++) {
        _Alignas(LT_ALIGNMENT) char buffer[OFFSET_BYTES];
        lt_arena arena = lt_arena_over(buffer, sizeof buffer);
        junction j;
        double uniforms[BLOCK];
        if (describe_node(t->executor, program->steps[step], &arena, &j)) {
            if (!j.maximises)
                draw_uniforms(t, step, first, count, uniforms);
            choose_states(&j, states, uniforms, count);
        }
        status = arena.failed ? lt_fail_memory(error) : lt_check_cancel(error);
        lt_arena_free(&arena);
    }
    return status;
}

latens_status lt_trace(lt_executor *executor, lt_choices choices, lt_graph_draws draws,
                       latens_error *error)
{
    const lt_program *program = executor->prepared->program;
    tracer t = {executor, choices, draws, .end_step = program->n_upward};
    size_t n_blocks = lt_ceil_div(draws.count, BLOCK);
    latens_status status = LATENS_OK;
    /* Stretches of tracing alternate with stretches that recompute the values it needs. */
    while (t.end_step < program->n_steps && !status) {
        t.first_step = t.end_step;
        bool traces = program->steps[t.first_step].kind == LT_TRACE;
        while (t.end_step < program->n_steps &&
               (program->steps[t.end_step].kind == LT_TRACE) == traces)
            t.end_step++;
        status = traces ? lt_parallel_parts("sampling", n_blocks, lt_workers_for(n_blocks),
                                            trace_block, &t, error)
                        : lt_executor_run(executor, t.first_step, t.end_step, error);
    }
    return status;
}

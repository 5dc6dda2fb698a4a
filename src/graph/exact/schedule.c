/* The order of a program's steps, and where each table lives. Sizes and places are doubles, since a
 * program that is only being priced may be far too large to run. */
#include "base/error.h"
#include "graph/exact/program.h"

#include <math.h>

/* ---- Places in memory ---- */

enum { MOST_HOLES = 32, LINE = LT_ALIGNMENT / sizeof(double) };

typedef struct hole {
    double start, size;
} hole;

/* The free stretches below `top`. When there are too many, the smallest is forgotten. */
typedef struct heap {
    hole holes[MOST_HOLES];
    size_t n_holes;
    double top, peak;
} heap;

static double aligned(double place)
{
    return place < 0x1p52 ? (double)(((int64_t)place + LINE - 1) & -(int64_t)LINE) : place;
}

/* Tables of a cache line or more start on one and take whole lines. */
static double room_for(double size)
{
    return size < LINE ? size : aligned(size);
}

static void give_back(heap *heap, hole freed)
{
    size_t smallest = 0;
    for (size_t i = heap->n_holes; i--;) {
        hole *other = &heap->holes[i];
        if (other->start + other->size == freed.start || freed.start + freed.size == other->start) {
            freed.start = other->start < freed.start ? other->start : freed.start;
            freed.size += other->size;
            *other = heap->holes[--heap->n_holes];
        }
    }
    if (freed.start + freed.size == heap->top) {
        heap->top = freed.start;
    } else if (heap->n_holes < MOST_HOLES) {
        heap->holes[heap->n_holes++] = freed;
    } else {
        for (size_t i = 1; i < MOST_HOLES; i++)
            smallest = heap->holes[i].size < heap->holes[smallest].size ? i : smallest;
        if (heap->holes[smallest].size < freed.size)
            heap->holes[smallest] = freed;
    }
}

/* The smallest hole that fits, or else the top. */
static double take(heap *heap, double size)
{
    size = room_for(size);
    size_t best = MOST_HOLES;
    hole from = {heap->top, INFINITY};
    for (size_t i = 0; i < heap->n_holes; i++) {
        hole hole = heap->holes[i];
        if (hole.size >= size && hole.size < from.size &&
            (size < LINE || aligned(hole.start) + size <= hole.start + hole.size)) {
            best = i;
            from = hole;
        }
    }
    double start = size < LINE ? from.start : aligned(from.start), end = start + size;
    if (best == MOST_HOLES) {
        heap->top = end;
        heap->peak = end > heap->peak ? end : heap->peak;
    } else if (end < from.start + from.size) {
        heap->holes[best] = (hole){end, from.start + from.size - end};
    } else {
        heap->holes[best] = heap->holes[--heap->n_holes];
    }
    if (start > from.start)
        give_back(heap, (hole){from.start, start - from.start});
    return start;
}

/* ---- Steps ---- */

static const uint32_t none = UINT32_MAX;

typedef struct node_plan {
    double value, gradient; /* places */
    float weight;           /* of the tables beneath it */
    uint32_t first_reading;
    bool resident; /* its value is in memory */
    bool visited;  /* by the downward pass */
    bool needed;   /* its value, by the downward pass */
    bool kept;     /* from the upward pass until then */
} node_plan;

typedef struct scheduler {
    lt_program *program;
    const lt_node *nodes;
    uint32_t unit;
    bool traces;
    node_plan *plans;
    uint32_t *next_reading, *to_compute, *to_visit;
    heap heap;
} scheduler;

static void add_step(scheduler *s, lt_step_kind kind, uint32_t item, double place)
{
    lt_program *program = s->program;
    program->steps[program->n_steps++] = (lt_step){kind, item, place < 0x1p52 ? (size_t)place : 0};
}

static double add_contraction(scheduler *s, lt_step_kind kind, uint32_t item, double size)
{
    lt_program *program = s->program;
    double place = take(&s->heap, size);
    add_step(s, kind, item, place);
    program->largest = size > program->largest ? size : program->largest;
    program->operations += s->nodes[item].operations;
    program->time += lt_node_time(s->nodes[item].operations, size);
    return place;
}

static void drop_value(scheduler *s, uint32_t node)
{
    if (node > s->unit && s->plans[node].resident) {
        give_back(&s->heap, (hole){s->plans[node].value, room_for(s->nodes[node].size)});
        s->plans[node].resident = false;
    }
}

/* The heavier child goes first, so that the lighter one is the one that waits. */
static size_t heavier_side(const scheduler *s, uint32_t node)
{
    const uint32_t *child = s->nodes[node].child;
    return s->plans[child[1]].weight > s->plans[child[0]].weight;
}

static void compute_value(scheduler *s, uint32_t top, bool again)
{
    size_t depth = 0;
    if (!s->plans[top].resident)
        s->to_compute[depth++] = top;
    while (depth) {
        uint32_t node = s->to_compute[depth - 1];
        const uint32_t *child = s->nodes[node].child;
        size_t side = heavier_side(s, node);
        side ^= s->plans[child[side]].resident;
        if (!s->plans[child[side]].resident) {
            s->to_compute[depth++] = child[side];
            continue;
        }
        s->plans[node].value = add_contraction(s, LT_VALUE, node, s->nodes[node].size);
        s->plans[node].resident = true;
        depth--;
        for (side = 0; side < 2; side++) {
            if (!(again ? s->plans[child[side]].needed : s->plans[child[side]].kept))
                drop_value(s, child[side]);
        }
    }
}

static void add_readings(scheduler *s, uint32_t node)
{
    lt_program *program = s->program;
    for (uint32_t r = s->plans[node].first_reading; r != none; r = s->next_reading[r]) {
        lt_scope scope = lt_reading_scope(program, &program->readings[r]);
        double size = 1;
        for (size_t i = 0; i < scope.arity; i++)
            size *= program->sizes[scope.variables[i]];
        add_step(s, LT_READ, r, program->n_beliefs);
        program->n_beliefs += size;
        program->operations += s->nodes[node].size;
        program->time += lt_node_time(s->nodes[node].size, size);
    }
}

static void drop_gradient(scheduler *s, uint32_t node)
{
    if (!s->traces && node != s->program->tree.n_nodes - 1)
        give_back(&s->heap, (hole){s->plans[node].gradient, room_for(s->nodes[node].size)});
}

static void visit(scheduler *s, uint32_t node)
{
    const uint32_t *child = s->nodes[node].child;
    for (size_t side = 0; side < 2; side++) {
        if (s->plans[child[side]].needed)
            compute_value(s, child[side], true);
    }
    if (s->traces && s->nodes[node].operations > s->nodes[node].size)
        add_step(s, LT_TRACE, node, 0);
    for (size_t side = 0; side < 2 && !s->traces; side++) {
        if (!s->plans[child[side]].visited)
            continue;
        s->plans[child[side]].gradient = add_contraction(
            s, side ? LT_RIGHT_GRADIENT : LT_LEFT_GRADIENT, node, s->nodes[child[side]].size);
        add_readings(s, child[side]);
        if (child[side] < s->unit)
            drop_gradient(s, child[side]);
    }
    drop_gradient(s, node);
    drop_value(s, child[0]);
    drop_value(s, child[1]);
}

static void go_down(scheduler *s, uint32_t root)
{
    size_t depth = 0;
    add_readings(s, root);
    if (s->plans[root].visited)
        s->to_visit[depth++] = root;
    while (depth) {
        uint32_t node = s->to_visit[--depth];
        visit(s, node);
        size_t heavier = heavier_side(s, node);
        for (size_t turn = 0; turn < 2; turn++) {
            uint32_t child = s->nodes[node].child[heavier ^ turn];
            if (child > s->unit && s->plans[child].visited)
                s->to_visit[depth++] = child;
        }
    }
}

static void mark_downward_pass(scheduler *s)
{
    const lt_program *program = s->program;
    for (size_t node = 0; node < program->tree.n_nodes; node++)
        s->plans[node] = (node_plan){.first_reading = none, .resident = node <= s->unit};
    for (uint32_t r = 0; r < program->n_readings; r++) {
        node_plan *plan = &s->plans[program->readings[r].node];
        s->next_reading[r] = plan->first_reading;
        plan->first_reading = r;
        plan->visited = plan->needed = plan->kept = true;
    }
    for (size_t node = s->unit + 1; node < program->tree.n_nodes; node++) {
        node_plan *plan = &s->plans[node];
        node_plan *left = &s->plans[s->nodes[node].child[0]];
        node_plan *right = &s->plans[s->nodes[node].child[1]];
        bool traced =
            program->network->question == LT_ASK_SAMPLE || s->nodes[node].role == LT_MAXIMISED;
        plan->visited |= traced || left->visited || right->visited;
        left->kept = left->needed |= traced || right->visited;
        right->kept = right->needed |= traced || left->visited;
        double size = s->nodes[node].size;
        plan->weight = (float)(size < 1e30 ? size : 1e30) + left->weight + right->weight;
    }
}

/* Cuts the tree into stretches of equal memory, and keeps only the top of each. With n tables of
 * size m in all, stretches of sqrt(n) tables balance what is kept against what is recomputed. */
static void keep_fewer(scheduler *s)
{
    size_t n_nodes = s->program->tree.n_nodes;
    double squares = 0;
    for (size_t node = s->unit + 1; node < n_nodes; node++)
        squares += s->plans[node].needed ? s->nodes[node].size * s->nodes[node].size : 0;
    double stretch = sqrt(squares);
    for (size_t node = s->unit + 1; node < n_nodes; node++) {
        /* `value` is free until the steps are listed, and holds the load beneath a node. */
        node_plan *plan = &s->plans[node];
        const uint32_t *child = s->nodes[node].child;
        double load = s->plans[child[0]].value + s->plans[child[1]].value;
        plan->kept = plan->needed && load > stretch;
        plan->value = plan->kept ? 0 : load + (plan->needed ? s->nodes[node].size : 0);
    }
}

latens_status lt_program_schedule(lt_program *program, bool recompute, lt_arena *arena,
                                  latens_error *error)
{
    size_t n_nodes = program->tree.n_nodes, n_inner = n_nodes - program->tree.unit;
    lt_question question = program->network->question;
    lt_arena scratch = {0};
    scheduler s = {
        .program = program,
        .nodes = program->tree.nodes,
        .unit = (uint32_t)program->tree.unit,
        .traces = question == LT_ASK_DECODE || question == LT_ASK_SAMPLE,
        .plans = LT_NEW(&scratch, node_plan, n_nodes),
        .next_reading = LT_NEW(&scratch, uint32_t, program->n_readings),
        .to_compute = LT_NEW(&scratch, uint32_t, n_inner),
        .to_visit = LT_NEW(&scratch, uint32_t, n_inner),
    };
    if (!program->steps)
        program->steps = LT_NEW(arena, lt_step, 4 * n_inner + program->n_readings);
    bool failed = scratch.failed || !program->steps;
    if (!failed) {
        program->n_steps = 0;
        program->n_beliefs = program->largest = program->operations = program->time = 0;
        mark_downward_pass(&s);
        if (recompute)
            keep_fewer(&s);
        compute_value(&s, (uint32_t)n_nodes - 1, false);
        program->n_upward = program->n_steps;
        go_down(&s, (uint32_t)n_nodes - 1);
        program->memory = s.heap.peak;
    }
    lt_arena_free(&scratch);
    return failed ? lt_fail_memory(error) : LATENS_OK;
}

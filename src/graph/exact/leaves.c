/* Copying the model's tables into a program's layout, once for all slices, rows and threads. */
#include "base/error.h"
#include "base/monitor.h"
#include "graph/exact/executor.h"

#include <string.h>

/* Factors that share a table, as the edges of a long chain do, share the copy too if they lay it
 * out alike. The latest few layouts are remembered. */
enum { REMEMBERED = 16, POOL = 2048 };

typedef struct copy {
    const double *source;
    lt_table_axis axes[2];
    uint32_t sizes[2];
    lt_tensor tensor;
    lt_scale scale;
} copy;

typedef struct copier {
    const lt_program *program;
    lt_arena *arena;
    bool prefer_logs;
    copy copies[REMEMBERED];
    size_t n_copies;
    double *pool; /* small tables are packed closely */
    size_t pool_left;
} copier;

static bool find_axis(const lt_view *table, uint32_t variable, lt_table_axis *axis)
{
    for (size_t i = 0; i < table->arity; i++) {
        if (table->axes[i].variable == variable) {
            *axis = table->axes[i];
            return true;
        }
    }
    return false;
}

/* The table's axes in the leaf's order: those of the cutset, then its scope. */
static void order_axes(lt_prepared *prepared, uint32_t leaf, const lt_view *table,
                       lt_table_axis *axes)
{
    const lt_program *program = prepared->program;
    lt_scope scope = lt_node_scope(&program->tree, leaf);
    size_t left = table->arity, stride = (size_t)program->tree.nodes[leaf].size;
    memcpy(axes, table->axes, table->arity * sizeof *axes);
    for (size_t i = scope.arity; i--;)
        find_axis(table, program->variables[scope.variables[i]], &axes[--left]);
    for (uint32_t cut = (uint32_t)program->n_cut; left && cut--;) {
        if (find_axis(table, program->variables[cut], &axes[left - 1])) {
            prepared->cut_axes[prepared->n_cut_axes++] = (lt_cut_axis){leaf, cut, stride};
            stride *= program->sizes[cut];
            left--;
        }
    }
}

static double *place_table(copier *c, size_t size)
{
    if (size >= LT_MOST_LANES)
        return LT_NEW(c->arena, double, size + LT_TABLE_PADDING);
    if (size > c->pool_left) {
        c->pool_left = lt_min(POOL, LT_MOST_LANES * c->program->tree.unit);
        c->pool = LT_NEW(c->arena, double, c->pool_left + LT_TABLE_PADDING);
    }
    c->pool_left -= size;
    return c->pool ? c->pool + c->pool_left : NULL;
}

static bool copy_table(copier *c, const lt_view *table, const lt_table_axis *axes, copy *copy)
{
    const lt_network *network = c->program->network;
    size_t size = lt_axes_size(network, axes, table->arity);
    double *values = place_table(c, size);
    if (!values)
        return false;
    if (table->values)
        lt_axes_gather(network, axes, table->arity, table->values + table->start, values);
    for (size_t i = 0; !table->values && i < size; i++)
        values[i] = 1;
    copy->tensor = (lt_tensor){.values = values, .logs = table->values && network->graph->logs};
    copy->scale = (lt_scale){0};
    lt_tensor_share(&copy->tensor, size, c->prefer_logs, &copy->scale);
    return true;
}

/* What identifies the copy of a pairwise table with all its states live; else `source` is NULL. */
static copy describe(const lt_network *network, const lt_view *table, const lt_table_axis *axes)
{
    copy copy = {0};
    if (table->arity != 2 || !table->values)
        return copy;
    for (size_t i = 0; i < 2; i++) {
        copy.axes[i] = axes[i];
        copy.sizes[i] = network->n_live[axes[i].variable];
        if (copy.sizes[i] != network->graph->n_states[axes[i].variable])
            return copy;
    }
    copy.source = table->values + table->start;
    return copy;
}

static bool recall(const copier *c, copy *wanted)
{
    for (size_t i = 0; wanted->source && i < lt_min(c->n_copies, REMEMBERED); i++) {
        const copy *made = &c->copies[i];
        if (made->source == wanted->source && made->axes[0].stride == wanted->axes[0].stride &&
            made->axes[1].stride == wanted->axes[1].stride && made->sizes[0] == wanted->sizes[0] &&
            made->sizes[1] == wanted->sizes[1]) {
            *wanted = *made;
            return true;
        }
    }
    return false;
}

static latens_status copy_leaves(copier *c, lt_prepared *prepared, latens_error *error)
{
    const lt_program *program = c->program;
    for (uint32_t leaf = 0; leaf < program->tree.unit; leaf++) {
        const lt_view *table = &program->network->tables[program->part->tables[leaf]];
        lt_table_axis axes[LT_MOST_LOOPS];
        order_axes(prepared, leaf, table, axes);
        copy copy = describe(program->network, table, axes);
        if (!recall(c, &copy)) {
            if (!copy_table(c, table, axes, &copy))
                return lt_fail_memory(error);
            if (copy.source)
                c->copies[c->n_copies++ % REMEMBERED] = copy;
        }
        prepared->leaves[leaf] = copy.tensor;
        prepared->scale.twos += copy.scale.twos;
        prepared->scale.log += copy.scale.log;
        if (leaf % 1024 == 1023 && lt_check_cancel(error))
            return LATENS_CANCELLED;
    }
    return LATENS_OK;
}

static bool make_unit(copier *c, lt_prepared *prepared)
{
    const lt_tree *tree = &c->program->tree;
    size_t size = (size_t)tree->nodes[tree->n_nodes - 1].size;
    double *values = place_table(c, size);
    for (size_t i = 0; values && i < size; i++)
        values[i] = c->prefer_logs ? 0 : 1;
    prepared->leaves[tree->unit] =
        (lt_tensor){.values = values, .logs = c->prefer_logs, .shared = true};
    return values;
}

static bool compile_steps(lt_prepared *prepared, lt_arena *arena)
{
    const lt_program *program = prepared->program;
    prepared->contractions = LT_NEW(arena, lt_contraction, program->n_steps);
    for (size_t i = 0; i < program->n_steps && !arena->failed; i++) {
        lt_scope scopes[3];
        lt_step_scopes(program, program->steps[i], scopes);
        if (program->steps[i].kind != LT_TRACE)
            lt_contraction_compile(program->sizes, scopes, true, arena, &prepared->contractions[i]);
    }
    return !arena->failed;
}

latens_status lt_prepare(const lt_program *program, bool reused, lt_arena *arena,
                         lt_prepared *prepared, latens_error *error)
{
    const lt_part *part = program->part;
    const lt_tree *tree = &program->tree;
    *prepared = (lt_prepared){
        .program = program,
        .leaves = LT_NEW(arena, lt_tensor, tree->unit + 1),
        .cut_axes = LT_NEW(arena, lt_cut_axis, program->n_cut ? part->scope_start[tree->unit] : 0),
    };
    copier c = {.program = program,
                .arena = arena,
                .prefer_logs = tree->nodes[tree->unit].role == LT_MAXIMISED};
    if (arena->failed || !make_unit(&c, prepared) || (reused && !compile_steps(prepared, arena)))
        return lt_fail_memory(error);
    return copy_leaves(&c, prepared, error);
}

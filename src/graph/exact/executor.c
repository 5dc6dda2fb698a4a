#include "graph/exact/executor.h"

#include "base/error.h"
#include "base/monitor.h"

#include <string.h>

/* Room on the stack for the offsets of all but the largest contractions. */
enum { OFFSET_BYTES = 32768 };

void lt_step_scopes(const lt_program *program, lt_step step, lt_scope scopes[3])
{
    const lt_tree *tree = &program->tree;
    if (step.kind == LT_READ) {
        const lt_reading *reading = &program->readings[step.item];
        scopes[LT_A] = scopes[LT_B] = lt_node_scope(tree, reading->node);
        scopes[LT_C] = lt_reading_scope(program, reading);
        return;
    }
    const uint32_t *child = tree->nodes[step.item].child;
    bool downward = step.kind == LT_LEFT_GRADIENT || step.kind == LT_RIGHT_GRADIENT;
    size_t side = step.kind == LT_RIGHT_GRADIENT;
    scopes[downward ? LT_C : LT_A] = lt_node_scope(tree, child[side]);
    scopes[LT_B] = lt_node_scope(tree, child[!side]);
    scopes[downward ? LT_A : LT_C] = lt_node_scope(tree, step.item);
}

latens_status lt_executor_start(lt_executor *executor, const lt_prepared *prepared,
                                latens_error *error)
{
    const lt_program *program = prepared->program;
    const lt_tree *tree = &program->tree;
    *executor = (lt_executor){.prepared = prepared};
    lt_arena *arena = &executor->arena;
    executor->values = LT_NEW(arena, lt_tensor, tree->n_nodes);
    executor->gradients = LT_NEW(arena, lt_tensor, program->n_readings ? tree->n_nodes : 0);
    executor->memory = LT_NEW(arena, double, (size_t)program->memory + LT_TABLE_PADDING);
    executor->beliefs = LT_NEW(arena, double, (size_t)program->n_beliefs);
    executor->cut_states = LT_NEW(arena, uint32_t, program->n_cut);
    if (arena->failed)
        return lt_fail_memory(error);
    memcpy(executor->values, prepared->leaves, (tree->unit + 1) * sizeof(lt_tensor));
    if (program->n_readings)
        executor->gradients[tree->n_nodes - 1] = prepared->leaves[tree->unit];
    return LATENS_OK;
}

void lt_executor_free(lt_executor *executor)
{
    lt_tensor_workspace_free(&executor->workspace);
    lt_arena_free(&executor->arena);
}

void lt_executor_set_slice(lt_executor *executor, size_t slice)
{
    const lt_prepared *prepared = executor->prepared;
    const uint32_t *sizes = prepared->program->sizes;
    for (size_t cut = prepared->program->n_cut; cut--; slice /= sizes[cut])
        executor->cut_states[cut] = (uint32_t)(slice % sizes[cut]);
    for (size_t i = 0; i < prepared->n_cut_axes; i++)
        executor->values[prepared->cut_axes[i].leaf] = prepared->leaves[prepared->cut_axes[i].leaf];
    for (size_t i = 0; i < prepared->n_cut_axes; i++) {
        lt_cut_axis axis = prepared->cut_axes[i];
        executor->values[axis.leaf].values += executor->cut_states[axis.variable] * axis.stride;
    }
}

static size_t n_rows(const lt_tree *tree)
{
    return (size_t)tree->nodes[tree->n_nodes - 1].size;
}

static latens_status run_step(lt_executor *executor, lt_step step,
                              const lt_contraction *contraction, latens_error *error)
{
    const lt_program *program = executor->prepared->program;
    lt_tensor *values = executor->values, *gradients = executor->gradients;
    if (step.kind == LT_READ) {
        uint32_t node = program->readings[step.item].node;
        lt_tensor belief = {.values = executor->beliefs + step.place};
        latens_status status =
            lt_tensor_contract(contraction, LT_SUMMED, &values[node], &gradients[node], &belief,
                               &executor->workspace, error);
        size_t width = n_rows(&program->tree);
        if (!status)
            LT_KERNELS(lt_tensor_kernels)
                ->normalize(belief.values, contraction->size[LT_C] / width, width, belief.logs);
        return status;
    }
    const lt_node *node = &program->tree.nodes[step.item];
    size_t side = step.kind == LT_RIGHT_GRADIENT;
    lt_tensor *a = step.kind == LT_VALUE ? &values[node->child[0]] : &gradients[step.item];
    lt_tensor *c = step.kind == LT_VALUE ? &values[step.item] : &gradients[node->child[side]];
    c->values = executor->memory + step.place;
    return lt_tensor_contract(contraction, node->role, a, &values[node->child[!side]], c,
                              &executor->workspace, error);
}

static latens_status compile_and_run(lt_executor *executor, lt_step step, latens_error *error)
{
    const lt_program *program = executor->prepared->program;
    _Alignas(LT_ALIGNMENT) char buffer[OFFSET_BYTES];
    lt_arena arena = lt_arena_over(buffer, sizeof buffer);
    lt_scope scopes[3];
    lt_step_scopes(program, step, scopes);
    lt_contraction contraction;
    bool compiled = lt_contraction_compile(program->sizes, scopes, false, &arena, &contraction);
    latens_status status = compiled ? LATENS_OK : lt_fail_memory(error);
    if (compiled)
        status = run_step(executor, step, &contraction, error);
    lt_arena_free(&arena);
    return status;
}

latens_status lt_executor_run(lt_executor *executor, size_t first, size_t end, latens_error *error)
{
    const lt_prepared *prepared = executor->prepared;
    latens_status status = LATENS_OK;
    for (size_t i = first; i < end && !status; i++) {
        lt_step step = prepared->program->steps[i];
        status = prepared->contractions
                     ? run_step(executor, step, &prepared->contractions[i], error)
                     : compile_and_run(executor, step, error);
        if (!status && i % 256 == 255)
            status = lt_check_cancel(error);
    }
    return status;
}

latens_status lt_executor_go_up(lt_executor *executor, double *log_weights, latens_error *error)
{
    const lt_program *program = executor->prepared->program;
    executor->workspace.scale = executor->prepared->scale;
    latens_status status = lt_executor_run(executor, 0, program->n_upward, error);
    if (status)
        return status;
    const lt_tensor *root = &executor->values[program->tree.n_nodes - 1];
    lt_scale scale = executor->workspace.scale;
    for (size_t row = 0; row < n_rows(&program->tree); row++) {
        /* The root's own exponent joins the scale's, so that the two cancel exactly. */
        int twos = 0;
        double rest = root->logs ? root->values[row] : log(2 * frexp(root->values[row], &twos));
        log_weights[row] =
            lt_scale_log((lt_scale){scale.twos + twos - !root->logs, scale.log + rest});
    }
    return LATENS_OK;
}

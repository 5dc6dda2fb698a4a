/* Checking and copying a model made of functions, and the distributions that they may call. */
#include "ssm/functions.h"

#include "base/error.h"
#include "base/number.h"
#include "data/names.h"
#include "dist/dist.h"

#include <math.h>
#include <string.h>

enum { MOST_ARRAYS = 1 << 20 };

static latens_status check(const latens_ssm_functions *given, latens_error *error)
{
    if (!given->initial || !given->step || !given->observe)
        return lt_fail(error, LATENS_INPUT,
                       "a model needs the functions initial, step and observe");
    if (given->propose && !given->step_logpdf)
        return lt_fail(error, LATENS_INPUT, "propose needs step_logpdf, to weigh what it draws");
    if (given->propose_initial && !given->initial_logpdf)
        return lt_fail(error, LATENS_INPUT,
                       "propose_initial needs initial_logpdf, to weigh what it draws");
    if (!given->n_states)
        return lt_fail(error, LATENS_INPUT, "a model needs at least one state");
    if (given->n_params && !given->param_values)
        return lt_fail(error, LATENS_INPUT, "the parameters have no values");
    if (lt_times(given->n_states, lt_max(given->history, 1)) > MOST_ARRAYS ||
        lt_times(lt_max(given->n_columns, 1), lt_max(given->observation_history, 1)) > MOST_ARRAYS)
        return lt_fail(error, LATENS_LIMIT,
                       "the states or the columns, times their history, are more than %d",
                       MOST_ARRAYS);
    if (!given->time_column && (given->start || given->longest_step != 0))
        return lt_fail(error, LATENS_INPUT, "a start or a longest step needs a time column");
    if (!(given->longest_step >= 0) || (given->start && !isfinite(*given->start)))
        return lt_fail(error, LATENS_INPUT,
                       "the start must be finite, and the longest step positive");
    return LATENS_OK;
}

static latens_status copy_names(const char *const **names, size_t count, const char *noun,
                                lt_arena *arena, latens_error *error)
{
    lt_names index;
    *names = lt_names_copy(*names, count, arena);
    if (!*names)
        return lt_fail_memory(error);
    return lt_names_index(&index, *names, count, noun, arena, error);
}

static const lt_lang_variable *scalars(const char *const *names, size_t count, lt_arena *arena)
{
    lt_lang_variable *variables = LT_NEW(arena, lt_lang_variable, count);
    for (size_t i = 0; variables && i < count; i++)
        variables[i] = (lt_lang_variable){.name = names[i], .first = i, .size = 1};
    return variables;
}

static const lt_lang_declarations *declare(const latens_ssm_functions *own, lt_arena *arena)
{
    lt_lang_declarations *declared = LT_NEW(arena, lt_lang_declarations, 1);
    lt_lang_state *states = LT_NEW(arena, lt_lang_state, own->n_states);
    lt_lang_column *columns = LT_NEW(arena, lt_lang_column, own->n_columns);
    lt_lang_input *inputs = LT_NEW(arena, lt_lang_input, own->n_inputs);
    lt_lang_param *params = LT_NEW(arena, lt_lang_param, own->n_params);
    if (arena->failed)
        return NULL;
    size_t depth = lt_max(own->history, 1), lags = own->observation_history + 1;
    for (size_t s = 0; s < own->n_states; s++)
        states[s] = (lt_lang_state){.name = own->states[s], .offset = s * depth, .depth = depth};
    for (size_t c = 0; c < own->n_columns; c++)
        columns[c] = (lt_lang_column){.name = own->columns[c], .offset = c * lags, .depth = lags};
    for (size_t j = 0; j < own->n_inputs; j++)
        inputs[j] = (lt_lang_input){.name = own->inputs[j], .interpolated = own->interpolated};
    for (size_t p = 0; p < own->n_params; p++)
        params[p] = (lt_lang_param){.name = own->params[p],
                                    .value = own->param_values[p],
                                    .low = -INFINITY,
                                    .high = INFINITY};
    const char *clock = own->time_column;
    *declared = (lt_lang_declarations){
        .time = {.column = clock ? lt_arena_string(arena, clock, strlen(clock)) : NULL,
                 .has_start = own->start,
                 .has_step = own->longest_step > 0,
                 .start = own->start ? *own->start : 0,
                 .step = own->longest_step},
        .n_states = own->n_states,
        .n_columns = own->n_columns,
        .n_inputs = own->n_inputs,
        .n_params = own->n_params,
        .states = states,
        .columns = columns,
        .inputs = inputs,
        .params = params,
        .n_state_variables = own->n_states,
        .n_param_variables = own->n_params,
        .state_variables = scalars(own->states, own->n_states, arena),
        .param_variables = scalars(own->params, own->n_params, arena),
        .n_history = own->n_states * depth,
        .n_data = own->n_columns * lags};
    return declared;
}

latens_status latens_ssm_from_functions(const latens_ssm_functions *functions, latens_ssm **model,
                                        latens_error *error)
{
    *model = NULL;
    latens_status status = check(functions, error);
    if (status)
        return status;
    latens_ssm *made = lt_ssm_new();
    lt_arena *arena = made ? &made->arena : NULL;
    latens_ssm_functions *own = made ? lt_arena_copy(arena, functions, 1, sizeof *own) : NULL;
    if (!own) {
        latens_ssm_destroy(made);
        return lt_fail_memory(error);
    }
    status = copy_names(&own->states, own->n_states, "state", arena, error);
    if (!status)
        status = copy_names(&own->columns, own->n_columns, "column", arena, error);
    if (!status)
        status = copy_names(&own->inputs, own->n_inputs, "input", arena, error);
    if (!status)
        status = copy_names(&own->params, own->n_params, "parameter", arena, error);
    if (!status && !(made->declared = declare(own, arena)))
        status = lt_fail_memory(error);
    if (status) {
        latens_ssm_destroy(made);
        return status;
    }
    made->functions = own;
    made->serial = own->serial;
    made->dynamics = &lt_function_dynamics;
    made->shared_size = lt_function_shared_size(made->declared);
    return lt_ssm_finish(made, model, error);
}

struct call {
    lt_dist_operand arguments[LT_DIST_MAX_PARAMETERS];
    lt_dist_block block;
    lt_dist_fault fault;
};

static latens_status start_call(struct call *call, const latens_ssm_block *block,
                                const latens_ssm_distribution *distribution, latens_error *error)
{
    const char *name = distribution->family;
    const lt_dist_family *family = lt_dist_find(name, strlen(name));
    bool scalar = family && family->value.rank == LT_DIST_SCALAR;
    for (size_t i = 0; scalar && i < family->n_parameters; i++) {
        const latens_ssm_argument *argument = &distribution->arguments[i];
        scalar = family->parameters[i].rank == LT_DIST_SCALAR;
        if (!argument->values)
            return lt_fail(error, LATENS_INPUT, "%s's %s has no values", name,
                           family->parameters[i].name);
        call->arguments[i] = (lt_dist_operand){argument->values, argument->varies};
    }
    if (!scalar)
        return lt_fail(error, LATENS_INPUT, "there is no distribution of scalars called \"%s\"",
                       name);
    call->block = (lt_dist_block){.family = family,
                                  .dim = 1,
                                  .n = block->n,
                                  .args = call->arguments,
                                  .log_weights = block->place ? block->place->log_weights : NULL};
    return LATENS_OK;
}

static latens_status fail_call(const struct call *call, latens_error *error)
{
    char text[256];
    lt_dist_fault_text(call->block.family, 1, &call->fault, text, sizeof text);
    return lt_fail(error, LATENS_INPUT, "%s", text);
}

latens_status latens_ssm_draw(const latens_ssm_block *block, uint16_t number,
                              const latens_ssm_distribution *distribution, double *out,
                              latens_error *error)
{
    struct call call;
    latens_status status = start_call(&call, block, distribution, error);
    const struct latens_ssm_place *place = block->place;
    lt_source source = place
                           ? (lt_source){place->stream, place->step, number, .first = place->first}
                           : (lt_source){lt_stream_from_seed(block->seed), .draw = number};
    if (!status && !lt_dist_sample(&call.block, source, &out, &call.fault))
        return fail_call(&call, error);
    return status;
}

latens_status latens_ssm_log_density(const latens_ssm_block *block, latens_ssm_argument value,
                                     const latens_ssm_distribution *distribution, double *out,
                                     latens_error *error)
{
    struct call call;
    latens_status status = start_call(&call, block, distribution, error);
    lt_dist_operand operand = {value.values, value.varies};
    if (!status && !lt_dist_log_density(&call.block, &operand, out, &call.fault))
        return fail_call(&call, error);
    return status;
}

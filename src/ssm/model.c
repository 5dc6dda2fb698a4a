#include "ssm/model.h"

#include "base/error.h"

latens_ssm *lt_ssm_new(void)
{
    lt_arena arena = {0};
    latens_ssm *model = LT_NEW(&arena, latens_ssm, 1);
    if (model)
        *model = (latens_ssm){.arena = arena};
    return model;
}

void latens_ssm_destroy(latens_ssm *model)
{
    if (!model)
        return;
    lt_lang_program_free(model->program);
    lt_arena_free(&model->arena);
}

const latens_ssm_description *latens_ssm_describe(const latens_ssm *model)
{
    return &model->description;
}

static void copy_variables(const lt_lang_variable *from, size_t count, size_t offset,
                           latens_ssm_variable *to)
{
    for (size_t i = 0; i < count; i++) {
        to[i] = (latens_ssm_variable){.name = from[i].name,
                                      .rank = from[i].rank,
                                      .shape = {from[i].shape[0], from[i].shape[1]},
                                      .first = from[i].first + offset,
                                      .size = from[i].size};
    }
}

static void describe_values(latens_ssm *model)
{
    const lt_lang_declarations *declared = model->declared;
    latens_ssm_description *description = &model->description;
    size_t n_shown = 0;
    while (n_shown < declared->n_states && !declared->states[n_shown].hidden)
        n_shown++;
    description->n_values = n_shown + declared->n_reports;
    description->n_state_variables = declared->n_state_variables;
    description->n_variables = declared->n_state_variables + declared->n_report_variables;
    const char **names = LT_NEW(&model->arena, const char *, description->n_values);
    latens_ssm_variable *variables =
        LT_NEW(&model->arena, latens_ssm_variable, description->n_variables);
    if (model->arena.failed)
        return;
    for (size_t i = 0; i < description->n_values; i++)
        names[i] = i < n_shown ? declared->states[i].name : declared->reports[i - n_shown];
    copy_variables(declared->state_variables, declared->n_state_variables, 0, variables);
    copy_variables(declared->report_variables, declared->n_report_variables, n_shown,
                   variables + declared->n_state_variables);
    description->value_names = names;
    description->variables = variables;
}

static void describe_givens(latens_ssm *model)
{
    const lt_lang_declarations *declared = model->declared;
    lt_arena *arena = &model->arena;
    const char **columns = LT_NEW(arena, const char *, declared->n_columns);
    const char **inputs = LT_NEW(arena, const char *, declared->n_inputs);
    double *values = LT_NEW(arena, double, declared->n_params);
    latens_ssm_variable *params = LT_NEW(arena, latens_ssm_variable, declared->n_param_variables);
    const char **names = LT_NEW(arena, const char *, declared->n_param_variables);
    if (arena->failed)
        return;
    for (size_t i = 0; i < declared->n_columns; i++)
        columns[i] = declared->columns[i].name;
    for (size_t i = 0; i < declared->n_inputs; i++)
        inputs[i] = declared->inputs[i].name;
    for (size_t i = 0; i < declared->n_params; i++)
        values[i] = declared->params[i].value;
    copy_variables(declared->param_variables, declared->n_param_variables, 0, params);
    for (size_t i = 0; i < declared->n_param_variables; i++)
        names[i] = params[i].name;
    model->param_names = names;

    latens_ssm_description *description = &model->description;
    description->time_column = declared->time.column;
    description->n_columns = declared->n_columns;
    description->columns = columns;
    description->n_inputs = declared->n_inputs;
    description->inputs = inputs;
    description->n_param_values = declared->n_params;
    description->param_values = values;
    description->n_params = declared->n_param_variables;
    description->params = params;
}

latens_status lt_ssm_finish(latens_ssm *model, latens_ssm **result, latens_error *error)
{
    if (!model->arena.failed) {
        describe_values(model);
        describe_givens(model);
    }
    if (model->arena.failed) {
        latens_ssm_destroy(model);
        return lt_fail_memory(error);
    }
    *result = model;
    return LATENS_OK;
}

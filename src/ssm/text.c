/* Models written in the model language. */
#include "base/error.h"
#include "ssm/model.h"

static latens_status prepare(const latens_ssm *model, lt_lang_phase phase,
                             const lt_lang_moment *moment, void *shared, latens_error *error)
{
    return lt_lang_prepare(model->program, phase, moment, shared, error);
}

static latens_status machine_new(const latens_ssm *model, size_t count, void **machine,
                                 latens_error *error)
{
    (void)count;
    lt_lang_machine *made = NULL;
    latens_status status = lt_lang_machine_new(model->program, &made, error);
    *machine = made;
    return status;
}

static void machine_free(void *machine)
{
    lt_lang_machine_free(machine);
}

static latens_status run(void *machine, const void *shared, const lt_lang_particles *particles,
                         latens_error *error)
{
    return lt_lang_run(machine, shared, particles, error);
}

static size_t find_collapse(void *machine, const void *shared, const lt_lang_particles *particles)
{
    return lt_lang_find_collapse(machine, shared, particles);
}

static const lt_dynamics text_dynamics = {prepare, machine_new, machine_free, run, find_collapse};

latens_status latens_ssm_parse(const char *text, size_t length, const char *file_name,
                               latens_ssm **model, latens_error *error)
{
    *model = NULL;
    latens_ssm *made = lt_ssm_new();
    if (!made)
        return lt_fail_memory(error);
    latens_status status = lt_lang_compile(text, length, &(lt_lang_options){.file_name = file_name},
                                           &made->program, error);
    if (status) {
        latens_ssm_destroy(made);
        return status;
    }
    made->dynamics = &text_dynamics;
    made->declared = lt_lang_program_declarations(made->program);
    made->shared_size = lt_lang_shared_size(made->program);
    made->file_name = file_name ? lt_arena_printf(&made->arena, "%s", file_name) : NULL;
    made->description.text = lt_arena_string(&made->arena, text, length);
    return lt_ssm_finish(made, model, error);
}

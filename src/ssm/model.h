/* A model as the filter sees it: declarations, and phases that run on blocks of particles. The
 * contract is that of lang/program.h, whether a text or the user's functions are behind it. */
#ifndef LT_SSM_MODEL_H
#define LT_SSM_MODEL_H

#include "base/memory.h"
#include "lang/program.h"

#include <latens/ssm.h>

/* The particles that go through a row together, and whose weights share one scale. */
enum { LT_BLOCK = 512 };

typedef struct lt_dynamics {
    latens_status (*prepare)(const latens_ssm *model, lt_lang_phase phase,
                             const lt_lang_moment *moment, void *shared, latens_error *error);
    /* One thread's scratch memory, for runs of up to `count` particles. */
    latens_status (*machine_new)(const latens_ssm *model, size_t count, void **machine,
                                 latens_error *error);
    void (*machine_free)(void *machine);
    latens_status (*run)(void *machine, const void *shared, const lt_lang_particles *particles,
                         latens_error *error);
    /* NULL when the columns are not scored one by one. */
    size_t (*find_collapse)(void *machine, const void *shared, const lt_lang_particles *particles);
} lt_dynamics;

struct latens_ssm {
    lt_arena arena;
    const lt_dynamics *dynamics;
    const lt_lang_declarations *declared;
    size_t shared_size;
    bool serial;                           /* runs take all the particles, on the calling thread */
    lt_lang_program *program;              /* for a text */
    const char *file_name;                 /* likewise, or NULL */
    const latens_ssm_functions *functions; /* otherwise */
    const char *const *param_names;        /* of description.params */
    latens_ssm_description description;
};

/* Where a value of the results is, among the places of history and then the reports. */
static inline size_t lt_value_place(const latens_ssm *model, size_t value)
{
    const lt_lang_declarations *declared = model->declared;
    size_t n_shown = model->description.n_values - declared->n_reports;
    return value < n_shown ? declared->states[value].offset : declared->n_history + value - n_shown;
}

/* An empty model in its own arena, or NULL. */
latens_ssm *lt_ssm_new(void);

/* Describes a model whose other fields are set, and hands it over; or destroys it and fails. */
latens_status lt_ssm_finish(latens_ssm *model, latens_ssm **result,
                            latens_error *error) LATENS_MUST_CHECK;

#endif

/* Runs a model's phases on particles that are never resampled. One rig is open at a time. */
#ifndef TESTS_LANG_RIG_H
#define TESTS_LANG_RIG_H

#include "base/memory.h"
#include "lang/program.h"
#include "support/testing.h"

enum { RIG_SEED = 20 };

typedef struct {
    lt_arena arena;
    lt_lang_program *program;
    const lt_lang_declarations *declared;
    lt_lang_machine *machine;
    lt_lang_shared *shared;
    double *params, *inputs, *cells; /* cells start missing */
    lt_lang_moment moment;           /* t is 0 and dt 1 unless the test sets them */
    lt_lang_particles particles;
    double **history, **next, **reports, **sampled, *log_weights;
    uint32_t n_steps;
} test_rig;

extern test_rig rig;

/* Closes the rig before. */
void rig_open(const char *text, size_t n_particles, bool unoptimised);
int rig_close(void **state);

/* A step's results become the history. */
latens_status rig_run(lt_lang_phase phase);

/* Moves the data and the accumulators on by a row; the new row is missing. */
void rig_end_row(void);

void rig_set_cell(const char *column, double value);
double *rig_state(const char *name);
double *rig_report(const char *name);
double *rig_sampled(const char *column);

/* Compiles the text and frees the result. */
latens_status rig_compile(const char *text);

#endif

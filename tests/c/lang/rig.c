#include "lang/rig.h"

#include <string.h>

test_rig rig;

static double *filled(size_t count, double value)
{
    size_t padded = lt_round_up(count, LANG_PADDING);
    double *values = LT_NEW(&rig.arena, double, padded);
    assert_non_null(values);
    for (size_t i = 0; i < padded; i++)
        values[i] = i < count ? value : NAN;
    return values;
}

static double **table(size_t n_arrays)
{
    double **arrays = LT_NEW(&rig.arena, double *, n_arrays);
    assert_non_null(arrays);
    for (size_t i = 0; i < n_arrays; i++)
        arrays[i] = filled(rig.particles.count, NAN);
    return arrays;
}

int rig_close(void **state)
{
    (void)state;
    lt_lang_machine_free(rig.machine);
    lt_lang_program_free(rig.program);
    lt_arena_free(&rig.arena);
    rig = (test_rig){0};
    return 0;
}

void rig_open(const char *text, size_t n_particles, bool unoptimised)
{
    rig_close(NULL);
    lt_lang_options options = {.unoptimised = unoptimised};
    assert_ok(lt_lang_compile(text, strlen(text), &options, &rig.program, &test_error));
    assert_ok(lt_lang_machine_new(rig.program, &rig.machine, &test_error));
    const lt_lang_declarations *declared = rig.declared = lt_lang_program_declarations(rig.program);
    rig.shared = lt_arena_alloc(&rig.arena, 1, lt_lang_shared_size(rig.program));
    rig.params = filled(declared->n_params, NAN);
    for (size_t i = 0; i < declared->n_params; i++)
        rig.params[i] = declared->params[i].value;
    rig.inputs = filled(declared->n_inputs, 1);
    rig.cells = filled(declared->n_data, NAN);
    rig.moment =
        (lt_lang_moment){.params = rig.params, .inputs = rig.inputs, .data = rig.cells, .dt = 1};
    rig.particles.count = n_particles;
    rig.particles.stream = lt_stream_from_seed(RIG_SEED);
    rig.particles.history = rig.history = table(declared->n_history);
    rig.particles.next = rig.next = table(declared->n_states);
    rig.particles.reports = rig.reports = table(declared->n_reports);
    rig.particles.data = rig.sampled = table(declared->n_data);
    rig.particles.log_weights = rig.log_weights = filled(n_particles, 0);
}

/* The oldest array comes to the front. */
static void rotate(double **arrays, size_t depth)
{
    double *oldest = arrays[depth - 1];
    memmove(arrays + 1, arrays, (depth - 1) * sizeof *arrays);
    arrays[0] = oldest;
}

latens_status rig_run(lt_lang_phase phase)
{
    bool is_step = phase >= LANG_STEP && phase < LANG_OBSERVE;
    rig.n_steps += is_step;
    rig.particles.step = phase >= LANG_OBSERVE ? (uint32_t)rig.moment.row : rig.n_steps;
    latens_status status =
        lt_lang_prepare(rig.program, phase, &rig.moment, rig.shared, &test_error);
    if (!status)
        status = lt_lang_run(rig.machine, rig.shared, &rig.particles, &test_error);
    for (size_t i = 0; is_step && i < rig.declared->n_states; i++) {
        const lt_lang_state *state = &rig.declared->states[i];
        if (!state->accumulates)
            rotate(rig.history + state->offset, state->depth);
        memcpy(rig.history[state->offset], rig.next[i], rig.particles.count * sizeof(double));
    }
    return status;
}

void rig_end_row(void)
{
    for (size_t i = 0; i < rig.declared->n_states; i++) {
        const lt_lang_state *state = &rig.declared->states[i];
        if (state->accumulates) {
            rotate(rig.history + state->offset, state->depth);
            memset(rig.history[state->offset], 0, rig.particles.count * sizeof(double));
        }
    }
    for (size_t i = 0; i < rig.declared->n_columns; i++) {
        const lt_lang_column *column = &rig.declared->columns[i];
        double *cells = rig.cells + column->offset;
        memmove(cells + 1, cells, (column->depth - 1) * sizeof *cells);
        cells[0] = NAN;
        rotate(rig.sampled + column->offset, column->depth);
    }
    rig.moment.row++;
}

static size_t column_offset(const char *name)
{
    for (size_t i = 0; i < rig.declared->n_columns; i++) {
        if (strcmp(rig.declared->columns[i].name, name) == 0)
            return rig.declared->columns[i].offset;
    }
    fail_msg("no column %s", name);
    return 0;
}

void rig_set_cell(const char *column, double value)
{
    rig.cells[column_offset(column)] = value;
}

double *rig_sampled(const char *column)
{
    return rig.sampled[column_offset(column)];
}

double *rig_state(const char *name)
{
    for (size_t i = 0; i < rig.declared->n_states; i++) {
        if (strcmp(rig.declared->states[i].name, name) == 0)
            return rig.history[rig.declared->states[i].offset];
    }
    fail_msg("no state %s", name);
    return rig.log_weights;
}

double *rig_report(const char *name)
{
    for (size_t i = 0; i < rig.declared->n_reports; i++) {
        if (strcmp(rig.declared->reports[i], name) == 0)
            return rig.reports[i];
    }
    fail_msg("no report %s", name);
    return rig.log_weights;
}

latens_status rig_compile(const char *text)
{
    lt_lang_program *program;
    latens_status status = lt_lang_compile(text, strlen(text), NULL, &program, &test_error);
    lt_lang_program_free(program);
    return status;
}

#include "ssm/exact/system.h"

#include "base/monitor.h"
#include "ssm/saving.h"

#include <string.h>

static lt_affine affine_new(size_t n_rows, size_t n_columns, size_t n_normals, lt_arena *arena)
{
    return (lt_affine){lt_matrix_new(n_rows, 1, arena).at, lt_matrix_new(n_rows, n_columns, arena),
                       n_normals};
}

lt_system lt_system_new(const latens_ssm *model, size_t n_extra, lt_arena *arena)
{
    const lt_linear_model *linear = lt_lang_program_linear(model->program);
    size_t n = model->declared->n_history, most_normals = 0;
    lt_system system = {.linear = linear,
                        .course = lt_course_new(model, arena),
                        .n_history = n,
                        .n_observed = linear->n_observations,
                        .n_outputs = linear->blocks[LINEAR_OBSERVE].n_outputs,
                        .skipped = LT_ZEROED(arena, bool, linear->n_observations),
                        .work = LT_NEW(arena, double, linear->work_size),
                        .squares = lt_matrix_new(n, 1, arena).at};
    size_t n_rows = system.n_outputs + n_extra;
    for (lt_linear_kind kind = 0; kind < LINEAR_N_BLOCKS; kind++) {
        const lt_linear_block *block = &linear->blocks[kind];
        system.blocks[kind] = affine_new(kind == LINEAR_OBSERVE ? n_rows : n, n + block->n_normals,
                                         block->n_normals, arena);
        most_normals = lt_max(most_normals, block->n_normals);
        if (kind != LINEAR_INITIAL) {
            system.reads_moment |= block->offsets.reads_moment || block->slopes.reads_moment;
            system.reads_dt |= block->offsets.reads_dt || block->slopes.reads_dt;
        }
    }
    system.gap = affine_new(n, 2 * n + most_normals, 0, arena);
    system.spare = affine_new(n, 2 * n + most_normals, 0, arena);
    system.row = affine_new(n_rows, 2 * n + system.n_observed, 0, arena);
    return system;
}

static void affine_copy(lt_affine *to, const lt_affine *from, size_t n_history)
{
    size_t bytes = from->map.pitch * sizeof(double);
    to->n_normals = from->n_normals;
    memcpy(to->offset, from->offset, bytes);
    memcpy(to->map.at, from->map.at, (n_history + from->n_normals) * bytes);
}

void lt_system_copy(lt_system *to, const lt_system *from)
{
    lt_course_copy(&to->course, &from->course);
    to->params = from->params;
    to->n_steps = from->n_steps;
    to->dt = from->dt;
    memcpy(to->skipped, from->skipped, from->n_observed * sizeof *to->skipped);
    affine_copy(&to->row, &from->row, from->n_history);
    affine_copy(&to->gap, &from->gap, from->n_history);
    for (lt_linear_kind kind = 0; kind < LINEAR_N_BLOCKS; kind++)
        affine_copy(&to->blocks[kind], &from->blocks[kind], from->n_history);
}

static void archive_affine(lt_archive *archive, lt_affine *affine, size_t n_rows, size_t n_history)
{
    lt_archive_doubles(archive, "offset", affine->offset, n_rows);
    for (size_t k = 0; k < n_history + affine->n_normals; k++)
        lt_archive_doubles(archive, "map", lt_matrix_at(affine->map, 0, k), n_rows);
}

void lt_system_archive(lt_archive *archive, lt_system *system, size_t n_rows)
{
    size_t n = system->n_history, most_normals = 0;
    lt_course_archive(archive, &system->course);
    lt_archive_size(archive, "steps", &system->n_steps, SIZE_MAX);
    lt_archive_double(archive, "dt", &system->dt);
    lt_archive_flags(archive, "skipped", system->skipped, system->n_observed);
    for (lt_linear_kind kind = 0; kind < LINEAR_N_BLOCKS; kind++) {
        archive_affine(archive, &system->blocks[kind], kind == LINEAR_OBSERVE ? n_rows : n, n);
        most_normals = lt_max(most_normals, system->blocks[kind].n_normals);
    }
    lt_archive_size(archive, "normals", &system->gap.n_normals, n + most_normals);
    archive_affine(archive, &system->gap, n, n);
    lt_archive_size(archive, "normals", &system->row.n_normals, n + system->n_observed);
    archive_affine(archive, &system->row, n_rows, n);
}

/* Which parts of a map are to be worked out. */
typedef struct {
    bool offsets, slopes;
} parts;

static latens_status evaluate(lt_system *system, lt_linear_kind kind, double t, parts wanted,
                              latens_error *error)
{
    if (!wanted.offsets && !wanted.slopes)
        return LATENS_OK;
    const lt_affine *block = &system->blocks[kind];
    lt_lang_moment moment;
    latens_status status = lt_course_moment(&system->course, t, &moment, error);
    moment.params = system->params;
    lt_linear_call call = {system->course.model->program, kind, &moment, system->work,
                           system->skipped};
    if (!status && wanted.offsets)
        status = lt_linear_offsets(&call, block->offset, error);
    if (!status && wanted.slopes)
        status = lt_linear_slopes(&call, block->map.at, block->map.pitch, error);
    return status ? lt_course_locate(&system->course, t, status, error) : LATENS_OK;
}

/* out = outer after inner. The offset is always worked out. */
static void compose(lt_affine *out, const lt_affine *outer, const lt_affine *inner, size_t n,
                    bool slopes)
{
    const struct lt_matrix_kernels *kernels = LT_KERNELS(lt_matrix_kernels);
    size_t n_rows = out->map.pitch, n_columns = n + inner->n_normals;
    kernels->correct(&(lt_correction){.mean = out->offset,
                                      .offset = outer->offset,
                                      .before = inner->offset,
                                      .slopes = outer->map,
                                      .n_rows = n_rows,
                                      .n_before = n});
    if (!slopes)
        return;
    kernels->multiply(&(lt_product){out->map, outer->map, inner->map.at, 1, inner->map.pitch,
                                    n_rows, n, n_columns});
    kernels->copy(lt_matrix_from(out->map, 0, n_columns), lt_matrix_from(outer->map, 0, n), n_rows,
                  outer->n_normals);
    out->n_normals = inner->n_normals + outer->n_normals;
}

/* Makes the gap's slopes those of `from`, with no more normals than it has rows. */
static void take_slopes(lt_system *system, const lt_affine *from)
{
    const struct lt_matrix_kernels *kernels = LT_KERNELS(lt_matrix_kernels);
    size_t n = system->n_history;
    lt_affine *gap = &system->gap;
    gap->n_normals = lt_min(from->n_normals, n);
    kernels->copy(gap->map, from->map, n, from->n_normals > n ? n : n + from->n_normals);
    if (from->n_normals > n)
        kernels->reduce(&(lt_reduction){lt_matrix_from(gap->map, 0, n),
                                        lt_matrix_from(from->map, 0, n), n, from->n_normals, n,
                                        .n_dense = from->n_normals, .squares = system->squares});
}

/* After a row, each accumulator moves back by one and starts again from 0. */
static void leave_row(lt_system *system)
{
    const lt_lang_declarations *declared = system->course.model->declared;
    lt_matrix map = system->gap.map;
    memset(map.at, 0, system->n_history * map.pitch * sizeof *map.at);
    for (size_t s = 0; s < declared->n_states; s++) {
        const lt_lang_state *state = &declared->states[s];
        for (size_t k = state->accumulates; k < state->depth; k++)
            *lt_matrix_at(map, state->offset + k, state->offset + k - state->accumulates) = 1;
    }
    system->gap.n_normals = 0;
}

static latens_status start_gap(lt_system *system, bool slopes, latens_error *error)
{
    const lt_clock *clock = &system->course.clock;
    size_t bytes = system->n_history * sizeof(double);
    if (clock->n_rows > 1) {
        memset(system->gap.offset, 0, bytes);
        if (slopes)
            leave_row(system);
        return LATENS_OK;
    }
    latens_status status =
        evaluate(system, LINEAR_INITIAL, clock->from, (parts){true, true}, error);
    if (!status) {
        memcpy(system->gap.offset, system->blocks[LINEAR_INITIAL].offset, bytes);
        take_slopes(system, &system->blocks[LINEAR_INITIAL]);
    }
    return status;
}

static latens_status cross_gap(lt_system *system, parts stale, latens_error *error)
{
    const lt_clock *clock = &system->course.clock;
    const lt_linear_block *step = &system->linear->blocks[LINEAR_STEP];
    bool slopes = stale.slopes;
    latens_status status = start_gap(system, slopes, error);
    for (size_t k = 0; k < clock->n_steps && !status; k++) {
        status = evaluate(system, LINEAR_STEP, clock->from + (double)k * clock->dt, stale, error);
        if (status)
            break;
        stale = (parts){step->offsets.reads_moment, step->slopes.reads_moment};
        compose(&system->spare, &system->blocks[LINEAR_STEP], &system->gap, system->n_history,
                slopes);
        double *offset = system->gap.offset;
        system->gap.offset = system->spare.offset;
        system->spare.offset = offset;
        if (slopes)
            take_slopes(system, &system->spare);
        if (k)
            status = lt_check_cancel(error);
    }
    return status;
}

static parts stale_parts(const lt_linear_block *block, bool all, bool new_dt)
{
    return (parts){all || block->offsets.reads_moment || (new_dt && block->offsets.reads_dt),
                   all || block->slopes.reads_moment || (new_dt && block->slopes.reads_dt)};
}

latens_status lt_system_advance(lt_system *system, latens_error *error)
{
    const lt_clock *clock = &system->course.clock;
    latens_status status = lt_course_enter(&system->course, error);
    bool new_gap = clock->n_rows <= 2 || clock->n_steps != system->n_steps;
    bool new_dt = system->reads_dt && clock->dt != system->dt;
    system->remapped = false;
    if (status || !(new_gap || new_dt || system->reads_moment))
        return status;
    system->n_steps = clock->n_steps;
    system->dt = clock->dt;
    const lt_linear_block *blocks = system->linear->blocks;
    parts step = stale_parts(&blocks[LINEAR_STEP], new_gap, new_dt);
    parts observe = stale_parts(&blocks[LINEAR_OBSERVE], clock->n_rows == 1, new_dt);
    if (step.offsets || step.slopes)
        status = cross_gap(system, step, error);
    if (!status)
        status = evaluate(system, LINEAR_OBSERVE, clock->time, observe, error);
    system->remapped = step.slopes || observe.slopes;
    if (!status)
        compose(&system->row, &system->blocks[LINEAR_OBSERVE], &system->gap, system->n_history,
                system->remapped);
    return status;
}

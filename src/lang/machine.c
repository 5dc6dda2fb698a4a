/* The block interpreter: one dispatch for each operation and block of particles. */
#include "lang/code.h"

#include "base/error.h"

#include <math.h>

/* Registers that the fall-back of SSA_NORMAL_LOG_SCALE needs beside the phase's own. */
enum { N_SPARES = 2 };

struct lt_lang_machine {
    lt_arena arena; /* holds the machine itself */
    const lt_lang_program *program;
    const struct lt_lang_kernels *kernels;
    double **registers, **spares;
    double **arrays; /* the phase's, at the block in hand */
    lt_dist_operand *dist_operands;
    double **dist_results;
    double *dist_work;
};

/* One block of one run. */
typedef struct {
    const lt_lang_machine *machine;
    code_frame frame;
    double *log_weights;
    lt_source source;
    size_t *fatal_column; /* or NULL */
    latens_error *error;
} block_run;

latens_status lt_lang_machine_new(const lt_lang_program *program, lt_lang_machine **machine,
                                  latens_error *error)
{
    const code_phase *most = &program->most;
    size_t n_registers = most->n_registers + N_SPARES;
    /* An odd number of cache lines apart, so that registers do not compete for the same sets. */
    size_t stride = program->block_size + LANG_PADDING;
    lt_arena arena = {0};
    lt_lang_machine *made = LT_NEW(&arena, lt_lang_machine, 1);
    double *memory = LT_ZEROED(&arena, double, n_registers *stride);
    lt_lang_machine parts = {
        .program = program,
        .kernels = LT_KERNELS(lt_lang_kernels),
        .registers = LT_NEW(&arena, double *, n_registers),
        .arrays = LT_NEW(&arena, double *, most->n_arrays),
        .dist_operands = LT_NEW(&arena, lt_dist_operand, most->n_dist_operands),
        .dist_results = LT_NEW(&arena, double *, most->n_dist_operands),
        .dist_work = LT_NEW(&arena, double, most->n_dist_work),
    };
    *machine = NULL;
    if (arena.failed) {
        lt_arena_free(&arena);
        return lt_fail_memory(error);
    }
    for (size_t i = 0; i < n_registers; i++)
        parts.registers[i] = memory + i * stride;
    parts.spares = parts.registers + most->n_registers;
    parts.arena = arena;
    *made = parts;
    *machine = made;
    return LATENS_OK;
}

void lt_lang_machine_free(lt_lang_machine *machine)
{
    if (machine)
        lt_arena_free(&machine->arena);
}

static double element_of(const block_run *run, code_operand operand, size_t i)
{
    return operand.varies ? run->frame.arrays[operand.index][i] : run->frame.slots[operand.index];
}

/* ---- Distributions ---- */

static lt_dist_block open_block(const block_run *run, const code_instruction *instruction)
{
    const lt_lang_machine *machine = run->machine;
    for (size_t i = 0; i < instruction->n_operands; i++) {
        code_operand operand = instruction->operands[i];
        machine->dist_operands[i] = (lt_dist_operand){
            operand.varies ? run->frame.arrays[operand.index] : run->frame.slots + operand.index,
            operand.varies};
    }
    return (lt_dist_block){.family = instruction->site->family,
                           .dim = instruction->site->dim,
                           .n = run->frame.n,
                           .args = machine->dist_operands,
                           .log_weights = run->log_weights,
                           .work = machine->dist_work};
}

static latens_status fail_argument(const block_run *run, const ssa_site *site,
                                   const lt_dist_fault *fault)
{
    char text[256];
    lt_dist_fault_text(site->family, site->dim, fault, text, sizeof text);
    return lt_source_fail(&run->machine->program->source, site->span, run->error, "%s", text);
}

static latens_status run_draw(const block_run *run, const code_instruction *draw, bool skipped)
{
    double **results = run->machine->dist_results;
    for (size_t k = 0; k < ssa_value_size(draw->site); k++) {
        results[k] = run->frame.arrays[draw->operands[draw->n_operands + k].index];
        for (size_t i = 0; skipped && i < run->frame.n; i++)
            results[k][i] = NAN;
    }
    if (skipped)
        return LATENS_OK;
    lt_dist_block block = open_block(run, draw);
    lt_source source = run->source;
    source.draw = draw->index;
    lt_dist_fault fault;
    return lt_dist_sample(&block, source, results, &fault) ? LATENS_OK
                                                           : fail_argument(run, draw->site, &fault);
}

static latens_status run_density(const block_run *run, const code_instruction *density)
{
    lt_dist_block block = open_block(run, density);
    const lt_dist_operand *value = block.args + density->n_operands - ssa_value_size(density->site);
    lt_dist_fault fault;
    return lt_dist_log_density(&block, value, run->frame.arrays[density->out], &fault)
               ? LATENS_OK
               : fail_argument(run, density->site, &fault);
}

/* The family's own density decides on the elements that the quick form leaves open. */
static latens_status run_normal_log_scale(const block_run *run, const code_instruction *density)
{
    const lt_lang_machine *machine = run->machine;
    double *out = machine->arrays[density->out];
    if (machine->kernels->normal_log_scale(&run->frame, density, out))
        return LATENS_OK;
    double *sds = machine->spares[0], *general = machine->spares[1];
    code_instruction exponential = {.n_operands = 1, .operands = density->operands + 2};
    machine->kernels->functions[SSA_EXP](&run->frame, &exponential, sds);
    for (size_t i = 0; i < run->frame.n; i++)
        sds[i] *= element_of(run, density->operands[1], i);
    lt_dist_block block = open_block(run, density);
    machine->dist_operands[1] = (lt_dist_operand){sds, true};
    lt_dist_fault fault;
    if (!lt_dist_log_density(&block, block.args + 3, general, &fault))
        return fail_argument(run, density->site, &fault);
    for (size_t i = 0; i < run->frame.n; i++)
        out[i] = isnan(out[i]) ? general[i] : out[i];
    return LATENS_OK;
}

/* ---- Weights and checks ---- */

static bool is_alive(const block_run *run, size_t i)
{
    return !run->log_weights || run->log_weights[i] != -INFINITY;
}

static latens_status run_weigh(const block_run *run, const code_instruction *weigh)
{
    for (size_t i = 0; run->fatal_column && i < run->frame.n; i++) {
        size_t column = weigh->site->column;
        if (is_alive(run, i) && element_of(run, weigh->operands[0], i) == -INFINITY &&
            (*run->fatal_column == SIZE_MAX || (column != SIZE_MAX && column > *run->fatal_column)))
            *run->fatal_column = column;
    }
    if (run->machine->kernels->weigh(&run->frame, weigh, run->log_weights))
        return LATENS_OK;
    for (size_t i = 0; i < run->frame.n; i++) {
        if (!(run->log_weights[i] < INFINITY))
            return lt_fail_at_site(run->machine->program, weigh->site,
                                   element_of(run, weigh->operands[0], i), run->error);
    }
    return LATENS_OK;
}

static latens_status run_check(const block_run *run, const code_instruction *check)
{
    code_operand holds = check->operands[0];
    if (holds.varies &&
        run->machine->kernels->all_true(run->frame.n, run->frame.arrays[holds.index]))
        return LATENS_OK;
    for (size_t i = 0; i < run->frame.n; i++) {
        if (element_of(run, holds, i) == 0 && is_alive(run, i))
            return lt_fail_at_site(run->machine->program, check->site,
                                   element_of(run, check->operands[1], i), run->error);
    }
    return LATENS_OK;
}

/* ---- Dispatch ---- */

static latens_status run_effect(const block_run *run, const code_instruction *instruction)
{
    bool skipped = run->frame.slots[instruction->skip] != 0;
    if (instruction->op == SSA_DRAW)
        return run_draw(run, instruction, skipped);
    if (skipped)
        return LATENS_OK;
    switch (instruction->op) {
    case SSA_DENSITY:
        return run_density(run, instruction);
    case SSA_NORMAL_LOG_SCALE:
        return run_normal_log_scale(run, instruction);
    case SSA_WEIGH:
        return run_weigh(run, instruction);
    default:
        return run_check(run, instruction);
    }
}

LT_INLINE latens_status run_instruction(const block_run *run, const code_instruction *instruction)
{
    if (ssa_is_effect(instruction->op))
        return run_effect(run, instruction);
    run->machine->kernels->functions[instruction->op](&run->frame, instruction,
                                                      run->frame.arrays[instruction->out]);
    return LATENS_OK;
}

latens_status lt_run_instruction(lt_lang_machine *machine, const code_instruction *instruction,
                                 const code_frame *frame, lt_source source, latens_error *error)
{
    return run_instruction(&(block_run){machine, *frame, .source = source, .error = error},
                           instruction);
}

static latens_status run_blocks(block_run *run, const lt_lang_shared *shared,
                                const lt_lang_particles *particles)
{
    const lt_lang_machine *machine = run->machine;
    const code_phase *code = shared->code;
    double *const *tables[] = {
        [IN_HISTORY] = particles->history, [IN_NEXT] = particles->next,
        [IN_REPORTS] = particles->reports, [IN_DATA] = particles->data,
        [IN_PARAMS] = particles->params,   [IN_REGISTERS] = machine->registers};
    size_t block_size = machine->program->block_size;
    latens_status status = LATENS_OK;
    for (size_t done = 0; done < particles->count && !status; done += block_size) {
        size_t start = particles->start + done;
        for (size_t i = 0; i < code->n_arrays; i++) {
            code_array array = code->arrays[i];
            machine->arrays[i] =
                tables[array.table][array.index] + (array.table == IN_REGISTERS ? 0 : start);
        }
        run->frame = (code_frame){lt_min(block_size, particles->count - done), shared->slots,
                                  machine->arrays};
        run->log_weights = particles->log_weights ? particles->log_weights + start : NULL;
        run->source = (lt_source){
            .stream = particles->stream, .step = particles->step, .first = particles->first + done};
        for (size_t i = 0; i < code->n_varying && !status; i++)
            status = run_instruction(run, &code->varying[i]);
    }
    return status;
}

latens_status lt_lang_run(lt_lang_machine *machine, const lt_lang_shared *shared,
                          const lt_lang_particles *particles, latens_error *error)
{
    return run_blocks(&(block_run){.machine = machine, .error = error}, shared, particles);
}

size_t lt_lang_find_collapse(lt_lang_machine *machine, const lt_lang_shared *shared,
                             const lt_lang_particles *particles)
{
    size_t column = SIZE_MAX;
    block_run run = {.machine = machine, .fatal_column = &column};
    return run_blocks(&run, shared, particles) ? SIZE_MAX : column;
}

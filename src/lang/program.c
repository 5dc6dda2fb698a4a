/* Compiling a model, and what can be asked of the result without particles. */
#include "lang/code.h"
#include "lang/structure.h"

#include "base/error.h"

#include <string.h>

/* The rejection samplers want long blocks. Only a model with very many values alive at once gets
 * shorter ones, to keep its registers in the second-level cache. */
enum { LONGEST_BLOCK = 512, SHORTEST_BLOCK = 64, REGISTER_BYTES = 256 * 1024 };

static void keep_source(lang_compiler *compiler, const char *text, size_t length, const char *name)
{
    if (length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0) {
        text += 3;
        length -= 3;
    }
    char *copy = KEPT(compiler, char, length + 1);
    if (length)
        memcpy(copy, text, length);
    compiler->source =
        (lang_source){name ? lt_compiler_keep(compiler, name, strlen(name) + 1, 1) : NULL, copy,
                      (uint32_t)length};
}

static void take_largest(code_phase *most, const code_phase *code)
{
    most->n_slots = lt_max(most->n_slots, code->n_slots);
    most->n_arrays = lt_max(most->n_arrays, code->n_arrays);
    most->n_registers = lt_max(most->n_registers, code->n_registers);
    most->n_dist_operands = lt_max(most->n_dist_operands, code->n_dist_operands);
    most->n_dist_work = lt_max(most->n_dist_work, code->n_dist_work);
}

static void translate(lang_compiler *compiler, bool optimise, lt_lang_program *program)
{
    syntax_model syntax = lt_parse(compiler);
    checked_model model = lt_check_model(compiler, &syntax);
    program->source = compiler->source;
    program->declarations = model.declarations;
    for (size_t phase = 0; phase < N_GRAPHS; phase++) {
        size_t first = 0;
        while (model.graphs[first] != model.graphs[phase])
            first++;
        if (first < phase) {
            program->phases[phase] = program->phases[first];
            continue;
        }
        ssa_graph graph = optimise ? lt_ssa_optimise(model.graphs[phase]) : *model.graphs[phase];
        program->phases[phase] = lt_schedule(&graph, &program->declarations);
        take_largest(&program->most, program->phases[phase]);
    }
    lt_find_structure(compiler, &model, program);
    for (size_t phase = N_GRAPHS; phase < LANG_N_CODES; phase++) {
        if (program->phases[phase])
            take_largest(&program->most, program->phases[phase]);
    }
    program->block_size = LONGEST_BLOCK;
    while (program->block_size > SHORTEST_BLOCK &&
           program->most.n_registers * program->block_size * sizeof(double) > REGISTER_BYTES)
        program->block_size /= 2;
}

/* On its own, so that no variable of the function that calls setjmp changes before the jump. */
static latens_status try_compile(lang_compiler *compiler, const char *text, size_t length,
                                 const lt_lang_options *options, lt_lang_program **program)
{
    if (setjmp(compiler->escape))
        return compiler->status;
    keep_source(compiler, text, length, options->file_name);
    lt_lang_program *made = KEPT(compiler, lt_lang_program, 1);
    translate(compiler, !options->unoptimised, made);
    made->arena = *compiler->kept;
    *program = made;
    return LATENS_OK;
}

latens_status lt_lang_compile(const char *text, size_t length, const lt_lang_options *options,
                              lt_lang_program **program, latens_error *error)
{
    const lt_lang_options defaults = {0};
    options = options ? options : &defaults;
    *program = NULL;
    if (length > LANG_MOST_TEXT)
        return lt_fail(error, LATENS_LIMIT, "%s has %zu bytes, but the limit for a model is %d",
                       options->file_name ? options->file_name : "the text", length,
                       LANG_MOST_TEXT);
    lt_arena kept = {0};
    lang_compiler compiler = {.kept = &kept,
                              .per_particle = options->per_particle,
                              .without_prior = options->without_prior,
                              .error = error};
    latens_status status = try_compile(&compiler, text, length, options, program);
    lt_arena_free(&compiler.scratch);
    if (status)
        lt_arena_free(&kept);
    return status;
}

void lt_lang_program_free(lt_lang_program *program)
{
    if (program)
        lt_arena_free(&program->arena);
}

const lt_lang_declarations *lt_lang_program_declarations(const lt_lang_program *program)
{
    return &program->declarations;
}

const lt_lang_structure *lt_lang_program_structure(const lt_lang_program *program)
{
    return &program->structure;
}

bool lt_lang_program_reads(const lt_lang_program *program, lt_lang_phase phase, size_t place)
{
    return program->phases[phase]->reads[place] ||
           (phase == LANG_STEP_GUIDED && program->phases[LANG_STEP]->reads[place]);
}

bool lt_lang_program_reads_clock(const lt_lang_program *program, lt_lang_phase phase)
{
    const code_phase *code = program->phases[phase];
    bool reads = false;
    for (size_t i = 0; i < code->n_shared; i++) {
        ssa_op op = code->shared[i].op;
        reads |= op == SSA_TIME || op == SSA_TIME_STEP || op == SSA_ROW || op == SSA_INPUT;
    }
    return reads;
}

bool lt_lang_program_reads_param(const lt_lang_program *program, lt_lang_phase phase, size_t param)
{
    const code_phase *code = program->phases[phase];
    bool reads = false;
    for (size_t i = 0; i < code->n_shared; i++)
        reads |= code->shared[i].op == SSA_PARAM && code->shared[i].index == param;
    for (size_t i = 0; i < code->n_arrays; i++)
        reads |= code->arrays[i].table == IN_PARAMS && code->arrays[i].index == param;
    return reads;
}

latens_status lt_lang_program_check_params(const lt_lang_program *program, const double *params,
                                           latens_error *error)
{
    char text[2 * LANG_MOST_NAME];
    for (size_t i = 0; i < program->declarations.n_params; i++) {
        if (!lt_param_admits(&program->declarations.params[i], params[i], text, sizeof text))
            return lt_fail(error, LATENS_INPUT, "%s", text);
    }
    return LATENS_OK;
}

latens_status lt_lang_program_log_prior(const lt_lang_program *program, const double *params,
                                        double *log_prior, latens_error *error)
{
    double log_weights[LANG_PADDING] = {0};
    lt_lang_machine *machine = NULL;
    lt_lang_shared *shared = lt_alloc(1, lt_lang_shared_size(program));
    if (!shared)
        return lt_fail_memory(error);
    latens_status status = lt_lang_machine_new(program, &machine, error);
    if (!status)
        status = lt_lang_prepare(program, (lt_lang_phase)PHASE_PRIOR,
                                 &(lt_lang_moment){.params = params}, shared, error);
    if (!status)
        status = lt_lang_run(machine, shared,
                             &(lt_lang_particles){.log_weights = log_weights, .count = 1}, error);
    *log_prior = log_weights[0];
    lt_lang_machine_free(machine);
    lt_free(shared);
    return status;
}

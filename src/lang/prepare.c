/* The part of a phase that is the same for all particles. */
#include "lang/code.h"

#include "base/number.h"

#include <math.h>
#include <string.h>

latens_status lt_fail_at_site(const lt_lang_program *program, const ssa_site *site, double value,
                              latens_error *error)
{
    if (!site->after)
        return lt_source_fail(&program->source, site->span, error, "%s", site->before);
    return lt_source_fail(&program->source, site->span, error, "%s%s%s", site->before,
                          lt_format_number(value).chars, site->after);
}

double lt_shared_value(const code_instruction *instruction, const lt_lang_moment *moment,
                       const double *slots)
{
    switch (instruction->op) {
    case SSA_PARAM:
        return moment->params[instruction->index];
    case SSA_INPUT:
        return moment->inputs[instruction->index];
    case SSA_DATA:
        return moment->data[instruction->index];
    case SSA_TIME:
        return moment->t;
    case SSA_TIME_STEP:
        return moment->dt;
    case SSA_ROW:
        return (double)moment->row;
    default:
        return code_evaluate(instruction, slots);
    }
}

static bool check_holds(const code_instruction *check, const double *slots)
{
    double subject = slots[check->operands[0].index];
    if (slots[check->skip] != 0)
        return true;
    if (check->op == SSA_CHECK_DATUM)
        return lt_dist_domain_holds(check->site->family->value.domain, subject);
    return subject != 0;
}

latens_status lt_prepare_code(const lt_lang_program *program, const code_phase *code,
                              const lt_lang_moment *moment, lt_lang_shared *shared,
                              latens_error *error)
{
    double *slots = shared->slots;
    shared->code = code;
    memcpy(slots, code->constants, code->n_constants * sizeof *slots);
    for (size_t i = 0; i < code->n_shared; i++) {
        const code_instruction *instruction = &code->shared[i];
        if (!ssa_is_effect(instruction->op)) {
            slots[instruction->out] = lt_shared_value(instruction, moment, slots);
        } else if (!check_holds(instruction, slots)) {
            double value = slots[instruction->operands[instruction->n_operands - 1].index];
            return lt_fail_at_site(program, instruction->site, value, error);
        }
    }
    return LATENS_OK;
}

latens_status lt_lang_prepare(const lt_lang_program *program, lt_lang_phase phase,
                              const lt_lang_moment *moment, lt_lang_shared *shared,
                              latens_error *error)
{
    const code_phase *code = program->phases[phase];
    latens_status status = lt_prepare_code(program, code, moment, shared, error);
    if (status || shared->slots[code->unguided] == 0)
        return status;
    code = program->phases[phase == LANG_STEP_GUIDED ? LANG_STEP : LANG_INITIAL];
    return lt_prepare_code(program, code, moment, shared, error);
}

size_t lt_lang_shared_size(const lt_lang_program *program)
{
    return sizeof(lt_lang_shared) + program->most.n_slots * sizeof(double);
}

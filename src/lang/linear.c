/* Working out a linear-Gaussian model's matrices for one moment. */
#include "lang/code.h"
#include "lang/structure.h"

#include "base/error.h"
#include "base/number.h"
#include "numeric/cholesky.h"

#include <math.h>
#include <string.h>

const lt_linear_model *lt_lang_program_linear(const lt_lang_program *program)
{
    return &program->linear;
}

static latens_status prepare(const lt_linear_call *call, const lt_linear_part *part,
                             latens_error *error)
{
    return lt_prepare_code(call->program, part->code, call->moment, (lt_lang_shared *)call->work,
                           error);
}

static double number_at(const lt_linear_call *call, const lt_linear_part *part, size_t position)
{
    const lt_lang_shared *shared = (const lt_lang_shared *)call->work;
    return shared->slots[part->code->varying[position].operands[0].index];
}

/* A report may be anything, and so may an observation that is skipped. */
static bool may_be_anything(const lt_linear_call *call, size_t output)
{
    return call->kind == LINEAR_OBSERVE &&
           (output >= call->program->linear.n_observations || call->skipped[output]);
}

static latens_status fail_output(const lt_linear_call *call, size_t output, double value,
                                 latens_error *error)
{
    const lt_lang_program *program = call->program;
    if (call->kind == LINEAR_OBSERVE) {
        const struct linear_noise *noise = program->linear.blocks[LINEAR_OBSERVE].noises;
        while (noise->first + noise->site->dim <= output)
            noise++;
        return lt_source_fail(&program->source, noise->site->span, error,
                              "%s's mean has a term that is %s, but it must be finite",
                              noise->site->family->name, lt_format_number(value).chars);
    }
    const lt_lang_state *state = program->declarations.states;
    while (state->offset + state->depth <= output)
        state++;
    return lt_fail(
        error, LATENS_INPUT, "\"%s\" gives state \"%s\" a term that is %s, but it must be finite",
        call->kind == LINEAR_STEP ? "step" : "initial", state->name, lt_format_number(value).chars);
}

latens_status lt_linear_offsets(const lt_linear_call *call, double *offsets, latens_error *error)
{
    const lt_linear_model *model = &call->program->linear;
    const lt_linear_block *block = &model->blocks[call->kind];
    latens_status status = prepare(call, &block->offsets, error);
    if (status)
        return status;
    for (size_t i = 0; call->kind == LINEAR_OBSERVE && i < model->n_observations; i++)
        call->skipped[i] = number_at(call, &block->offsets, block->n_outputs + i) != 0;
    for (size_t i = 0; i < block->n_outputs; i++) {
        offsets[i] = number_at(call, &block->offsets, i);
        if (!isfinite(offsets[i]) && !may_be_anything(call, i))
            return fail_output(call, i, offsets[i], error);
    }
    return LATENS_OK;
}

/* The lower triangle of the noise's factor, from the sd or the covariance that is in its place. */
static latens_status factor_noise(const lt_linear_call *call, const ssa_site *site, double *factor,
                                  latens_error *error)
{
    const lang_source *source = &call->program->source;
    if (site->family->value.rank == LT_DIST_VECTOR) {
        if (lt_cholesky_singular(site->dim, factor))
            return LATENS_OK;
        return lt_source_fail(source, site->span, error,
                              "multi_normal's cov must be finite, symmetric and positive "
                              "semi-definite, but it is not");
    }
    if (*factor >= 0 && *factor < INFINITY)
        return LATENS_OK;
    return lt_source_fail(source, site->span, error, "normal's sd is %s, but it must be %s",
                          lt_format_number(*factor).chars,
                          lt_dist_domain_text(LT_DIST_NONNEGATIVE));
}

/* columns = columns * factor */
static void apply_factor(double *columns, size_t pitch, size_t n_outputs, const double *factor,
                         size_t dim)
{
    for (size_t j = 0; j < dim; j++) {
        double *column = columns + j * pitch;
        for (size_t i = 0; i < n_outputs; i++)
            column[i] *= factor[j * dim + j];
        for (size_t k = j + 1; k < dim; k++) {
            for (size_t i = 0; factor[k * dim + j] != 0 && i < n_outputs; i++)
                column[i] += columns[k * pitch + i] * factor[k * dim + j];
        }
    }
}

latens_status lt_linear_slopes(const lt_linear_call *call, double *slopes, size_t pitch,
                               latens_error *error)
{
    const lt_linear_block *block = &call->program->linear.blocks[call->kind];
    size_t n = call->program->declarations.n_history, position = 0;
    latens_status status = prepare(call, &block->slopes, error);
    memset(slopes, 0, (n + block->n_normals) * pitch * sizeof *slopes);
    for (; position < block->n_entries && !status; position++) {
        struct linear_entry entry = block->entries[position];
        double slope = number_at(call, &block->slopes, position);
        if (!isfinite(slope) && !may_be_anything(call, entry.output))
            return fail_output(call, entry.output, slope, error);
        slopes[entry.column * pitch + entry.output] = slope;
    }
    double *factor = call->work + 1 + block->slopes.code->n_slots;
    for (size_t k = 0; k < block->n_noises && !status; k++) {
        const struct linear_noise *noise = &block->noises[k];
        size_t dim = noise->site->dim;
        for (size_t i = 0; i < dim * dim; i++)
            factor[i] = number_at(call, &block->slopes, position++);
        /* Slopes that read no data also serve the later rows, where the line may count. */
        if (block->slopes.reads_data && may_be_anything(call, noise->first))
            continue;
        if (!(status = factor_noise(call, noise->site, factor, error)))
            apply_factor(slopes + (n + noise->first) * pitch, pitch, block->n_outputs, factor, dim);
    }
    return status;
}

#include "hmm/fit/freedom.h"

#include "base/error.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_AXES = 16 };

/* An array that a caller can name. Item i along its first axis starts at offset + i * step. */
struct array {
    const char *name, *owner;
    size_t n_axes, shape[MOST_AXES], offset, step, size;
    const lt_hmm_part *part;
    size_t argument;
    lt_hmm_range range;
    bool tied;
};

struct finder {
    const latens_hmm *model;
    lt_hmm_freedom *freedom;
    struct array *arrays;
    size_t n_arrays;
};

enum { INITIAL, TRANSITION, COEFFICIENTS, FIRST_OF_PARTS };

static void list_arrays(struct finder *f)
{
    const latens_hmm *model = f->model;
    const size_t n = model->n_states, size = model->n_transitions;
    const size_t n_axes = model->spec.targets ? 1 : lt_min(model->spec.order + 1, MOST_AXES - 1);
    struct array *arrays = f->arrays;
    arrays[INITIAL] = (struct array){"initial", NULL, 1, {n}, .step = 1, .size = 1};
    arrays[TRANSITION] = (struct array){"transition", NULL, n_axes, .offset = n};
    arrays[COEFFICIENTS] = (struct array){"transition_coefficients",
                                          NULL,
                                          n_axes + 1,
                                          {model->spec.n_covariates},
                                          n + size,
                                          size,
                                          .size = size};
    for (size_t axis = 0; axis < n_axes; axis++)
        arrays[TRANSITION].shape[axis] = arrays[COEFFICIENTS].shape[axis + 1] =
            model->spec.targets ? size : n;
    arrays[TRANSITION].step = arrays[TRANSITION].size =
        size / lt_max(arrays[TRANSITION].shape[0], 1);
    f->n_arrays = FIRST_OF_PARTS;
    for (const lt_hmm_part *part = model->parts; part < lt_hmm_parts_end(model); part++) {
        for (size_t p = 0; p < part->n_arguments; p++) {
            const lt_hmm_argument *a = &part->arguments[p];
            arrays[f->n_arrays++] =
                (struct array){a->name,
                               part == model->dwell ? "dwell" : model->columns[part->first_column],
                               /* A covariance is fixed whole or not at all. */
                               a->n_axes == 1 ? 2 : 1,
                               {n, a->width},
                               a->offset,
                               a->step,
                               a->size,
                               part,
                               p,
                               a->range,
                               false};
        }
    }
}

/* Whether the first `length` characters are "name" or "owner.name". */
static bool is_named(const struct array *array, const char *text, size_t length)
{
    const size_t own = strlen(array->name), before = length - own;
    if (own > length || lt_compare_folded_start(text + before, array->name, own) != 0)
        return false;
    if (!before)
        return !array->part || array->part->n_columns;
    return array->owner && text[before - 1] == '.' && strlen(array->owner) == before - 1 &&
           !lt_compare_folded_start(text, array->owner, before - 1);
}

/* `indices` is empty, or such as "[0,1]" or "[0][1]". */
static bool hold(const struct finder *f, const struct array *array, const char *indices)
{
    size_t first_item = 0, n_items = array->shape[0], inner = 0, count = array->size;
    for (size_t axis = 0; *(indices += strspn(indices, "[], ")); axis++) {
        char *end;
        const size_t index = strtoul(indices, &end, 10);
        if (!isdigit((unsigned char)*indices) || axis == array->n_axes ||
            index >= array->shape[axis])
            return false;
        indices = end;
        count /= axis ? array->shape[axis] : 1;
        inner += axis ? index * count : 0;
        first_item = axis ? first_item : index;
        n_items = 1;
    }
    for (size_t item = first_item; item < first_item + n_items; item++)
        memset(f->freedom->held + array->offset + item * array->step + inner, true, count);
    return true;
}

static latens_status refuse_name(const struct finder *f, const char *text, latens_error *error)
{
    const char *names[32];
    size_t count = 0;
    for (size_t i = 0; i < f->n_arrays && count < LT_COUNT(names); i++) {
        size_t seen = 0;
        while (seen < count && strcmp(names[seen], f->arrays[i].name) != 0)
            seen++;
        if (seen == count && f->arrays[i].shape[0])
            names[count++] = f->arrays[i].name;
    }
    return lt_fail(error, LATENS_INPUT, "the model has no parameter \"%s\"; it has %s%s", text,
                   lt_list_names(names, count).chars,
                   f->model->dwell ? ", with \"dwell.\" before those of dwell times" : "");
}

static latens_status constrain(const struct finder *f, const char *text, bool tie,
                               latens_error *error)
{
    const char *dot = strrchr(text, '.'), *name = dot ? dot : text,
               *indices = name + strcspn(name, "[");
    bool found = false;
    for (struct array *array = f->arrays; array < f->arrays + f->n_arrays; array++) {
        if (!array->shape[0] || !is_named(array, text, (size_t)(indices - text)))
            continue;
        found = true;
        const bool has_rows = array == f->arrays + TRANSITION &&
                              latens_hmm_is_first_order(f->model) && !f->model->spec.targets;
        if (tie && (*indices || !(array->part || has_rows)))
            return lt_fail(
                error, LATENS_INPUT,
                "\"%s\" cannot be tied; a whole parameter of the emissions or dwell times "
                "can, and so can the rows of a plain transition matrix",
                text);
        if (!tie && !hold(f, array, indices))
            return lt_fail(error, LATENS_INPUT,
                           "\"%s\" is not a part of %s, which takes up to %zu %s below %zu", text,
                           array->name, array->n_axes,
                           array->n_axes > 1 ? "indices, the first" : "index", array->shape[0]);
        array->tied |= tie;
        if (array->part)
            f->freedom->constrained[array->part - f->model->parts] = true;
    }
    return found ? LATENS_OK : refuse_name(f, text, error);
}

/* Tying starts from the mean of the copies, which would move one that is fixed. */
static latens_status check_tie(const struct finder *f, const struct array *array,
                               latens_error *error)
{
    const double *numbers = f->model->numbers;
    for (size_t i = array->offset; array->tied && i < array->offset + array->size; i++) {
        bool held = false, differ = false;
        for (size_t item = 0; item < array->shape[0]; item++) {
            held |= f->freedom->held[i + item * array->step];
            differ |= numbers[i + item * array->step] != numbers[i];
        }
        if (held && differ)
            return lt_fail(error, LATENS_INPUT,
                           "%s is both tied and fixed, so start must give it the same value in "
                           "every state",
                           array->name);
    }
    return LATENS_OK;
}

/* Copies that are held in one state are held in all. */
static void add_block(const struct finder *f, lt_hmm_block block, bool has_numbers)
{
    lt_hmm_freedom *freedom = f->freedom;
    const bool keeps_zeros =
        has_numbers && block.range != LT_HMM_REAL && block.range != LT_HMM_COVARIANCE;
    size_t n_free = 0;
    for (size_t i = block.offset; i < block.offset + block.size; i++) {
        bool held = block.range == LT_HMM_CONSTANT, all_zero = keeps_zeros;
        for (size_t copy = 0; copy < block.n_copies; copy++) {
            held |= freedom->held[i + copy * block.step];
            all_zero &= f->model->numbers[i + copy * block.step] == 0;
        }
        for (size_t copy = 0; copy < block.n_copies; copy++)
            freedom->held[i + copy * block.step] = held || all_zero;
        n_free += !freedom->held[i];
    }
    if (block.range == LT_HMM_SIMPLEX && n_free == 1) {
        for (size_t copy = 0; copy < block.n_copies; copy++)
            memset(freedom->held + block.offset + copy * block.step, true, block.size);
    }
    if (block.range == LT_HMM_COVARIANCE && n_free)
        n_free = block.part->dim * (block.part->dim + 1) / 2;
    freedom->n_parameters += n_free - (block.range == LT_HMM_SIMPLEX && n_free);
    freedom->blocks[freedom->n_blocks++] = block;
}

/* Logits count from the state's own, or failing that from the first that can happen. */
static void add_coefficients(const struct finder *f, size_t row, bool has_numbers)
{
    const latens_hmm *model = f->model;
    const size_t n = model->n_states;
    const double *probs = model->transition + row * n;
    size_t reference = row % n;
    for (size_t j = 0; has_numbers && probs[reference] == 0; j++)
        reference = j;
    for (size_t c = 1; c <= model->spec.n_covariates; c++) {
        const size_t offset = n + c * model->n_transitions + row * n;
        for (size_t j = 0; j < n; j++)
            f->freedom->held[offset + j] |= j == reference || (has_numbers && probs[j] == 0);
        add_block(f, (lt_hmm_block){LT_HMM_REAL, offset, n, .n_copies = 1}, has_numbers);
    }
}

static void list_blocks(const struct finder *f, bool has_numbers)
{
    const latens_hmm *model = f->model;
    const size_t n = model->n_states, *starts = model->row_starts;
    if (!model->spec.stationary)
        add_block(f, (lt_hmm_block){LT_HMM_SIMPLEX, 0, n, .n_copies = 1}, has_numbers);
    const size_t n_alike = f->arrays[TRANSITION].tied ? n : 1;
    for (size_t row = 0; row < model->n_rows; row++) {
        if (model->dwell)
            f->freedom->held[n + row * (n + 1)] = true;
        if (row % n_alike == 0)
            add_block(f,
                      (lt_hmm_block){LT_HMM_SIMPLEX, n + starts[row], starts[row + 1] - starts[row],
                                     n_alike, .step = n},
                      has_numbers);
        if (model->spec.n_covariates)
            add_coefficients(f, row, has_numbers);
    }
    for (const struct array *a = f->arrays + FIRST_OF_PARTS; a < f->arrays + f->n_arrays; a++) {
        for (size_t k = 0; k < (a->tied ? 1 : n); k++)
            add_block(f,
                      (lt_hmm_block){a->range, a->offset + k * a->step, a->size, a->tied ? n : 1,
                                     a->step, a->part, a->argument, k},
                      has_numbers);
    }
}

latens_status lt_hmm_find_freedom(const latens_hmm *model, const latens_hmm_fit_options *options,
                                  lt_hmm_freedom *freedom, lt_arena *arena, latens_error *error)
{
    size_t n_arrays = FIRST_OF_PARTS;
    for (const lt_hmm_part *part = model->parts; part < lt_hmm_parts_end(model); part++)
        n_arrays += part->n_arguments;
    const size_t n_blocks =
        n_arrays * model->n_states + model->n_rows * (1 + model->spec.n_covariates);
    *freedom = (lt_hmm_freedom){.blocks = LT_NEW(arena, lt_hmm_block, n_blocks),
                                .held = LT_ZEROED(arena, bool, model->n_numbers),
                                .constrained = LT_ZEROED(arena, bool, model->n_parts + 1)};
    struct finder f = {model, freedom, .arrays = LT_NEW(arena, struct array, n_arrays)};
    if (arena->failed)
        return lt_fail_memory(error);
    if (options->n_fixed && !options->start)
        return lt_fail(error, LATENS_INPUT,
                       "fixed parameters need a model to start from, for their values");
    list_arrays(&f);
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < options->n_tied && !status; i++)
        status = constrain(&f, options->tied[i], true, error);
    for (size_t i = 0; i < options->n_fixed && !status; i++)
        status = constrain(&f, options->fixed[i], false, error);
    for (size_t i = 0; i < f.n_arrays && options->n_fixed && !status; i++)
        status = check_tie(&f, &f.arrays[i], error);
    if (!status)
        list_blocks(&f, options->start);
    return status;
}

void lt_hmm_tie(const lt_hmm_freedom *freedom, const double *weights, double *numbers)
{
    for (const lt_hmm_block *block = freedom->blocks; block < freedom->blocks + freedom->n_blocks;
         block++) {
        for (size_t i = block->offset; block->n_copies > 1 && i < block->offset + block->size;
             i++) {
            double excess = 0, total = 0;
            for (size_t k = 0; k < block->n_copies; k++) {
                excess += (weights ? weights[k] : 1) * (numbers[i + k * block->step] - numbers[i]);
                total += weights ? weights[k] : 1;
            }
            const double mean = numbers[i] + excess / total;
            for (size_t k = 0; k < block->n_copies; k++)
                numbers[i + k * block->step] = mean;
        }
    }
}

/* What the compiler finds out about a model's structure, for the methods that need one. */
#ifndef LT_LANG_STRUCTURE_H
#define LT_LANG_STRUCTURE_H

#include "lang/linear.h"
#include "lang/model.h"

/* A slope that is not always zero. Before its noise is applied, a draw's column is that of the draw
 * less its mean. */
struct linear_entry {
    uint32_t output, column;
};

/* A normal or multi_normal, which has the normals first .. first + site->dim - 1. */
struct linear_noise {
    const ssa_site *site;
    size_t first;
};

/* A part's code has only shared instructions, and then one copy for each number that it puts out:
 *     offsets    the offsets, then in `observe` whether each observation is skipped
 *     slopes     the entries, then each noise's sd or covariance */
lt_linear_model lt_find_linear(lang_compiler *compiler, const checked_model *model);

/* Sets the program's `structure` and `linear`, and makes the phases that the former allows. */
void lt_find_structure(lang_compiler *compiler, const checked_model *model,
                       lt_lang_program *program);

/* Families are told apart by name, since each kernel set has its own. */
bool lt_site_is(const ssa_site *site, lt_dist_id family);

/* "line 3: " and the text, in the program's memory. */
const char *lt_site_text(lang_compiler *compiler, const ssa_site *site, const char *text);

#endif

#include "lang/lowering.h"

#include "base/number.h"

#include <math.h>
#include <string.h>

lang_value lt_value_new(lowering *lower, lang_shape shape, lang_span span)
{
    if (shape_size(shape) > LANG_MOST_ELEMENTS)
        lt_compiler_refuse(lower->compiler, span, "this is %s, but the limit is %d elements",
                           lt_shape_text(lower, shape), LANG_MOST_ELEMENTS);
    return (lang_value){shape, SCRATCH(lower->compiler, ssa_id, shape_size(shape)), span};
}

lang_value lt_value_scalar(lowering *lower, ssa_id id, lang_span span)
{
    lang_value value = lt_value_new(lower, SCALAR_SHAPE, span);
    value.ids[0] = id;
    return value;
}

const char *lt_shape_text(lowering *lower, lang_shape shape)
{
    lang_compiler *compiler = lower->compiler;
    if (shape.rank == 0)
        return "a number";
    if (shape.rank == 1)
        return lt_compiler_printf(compiler, &compiler->scratch, "a vector of %u", shape.rows);
    return lt_compiler_printf(compiler, &compiler->scratch, "a %u x %u matrix", shape.rows,
                              shape.columns);
}

lang_value lt_value_fit(lowering *lower, lang_value value, lang_shape shape, const char *what)
{
    if (shapes_match(value.shape, shape))
        return value;
    if (value.shape.rank)
        lt_compiler_fail(lower->compiler, value.span, "this is %s, but %s is %s",
                         lt_shape_text(lower, value.shape), what, lt_shape_text(lower, shape));
    lang_value repeated = lt_value_new(lower, shape, value.span);
    for (size_t i = 0; i < shape_size(shape); i++)
        repeated.ids[i] = value.ids[0];
    return repeated;
}

lang_shape lt_shape_combine(lowering *lower, lang_shape shape, lang_value value)
{
    if (shape.rank && value.shape.rank && !shapes_match(shape, value.shape))
        lt_compiler_fail(lower->compiler, value.span,
                         "this is %s, which does not go element by element with %s%s",
                         lt_shape_text(lower, value.shape), lt_shape_text(lower, shape),
                         shape.rank != value.shape.rank ? "; \"@\" is the matrix product" : "");
    return shape.rank ? shape : value.shape;
}

double lt_value_number(lowering *lower, lang_value value, const char *what)
{
    const ssa_node *node = ssa_at(&lower->graph, value.ids[0]);
    if (value.shape.rank)
        lt_compiler_fail(lower->compiler, value.span, "%s must be a number, but this is %s", what,
                         lt_shape_text(lower, value.shape));
    if (node->op != SSA_CONSTANT)
        lt_compiler_fail(lower->compiler, value.span,
                         "%s must be a constant: made of numbers and \"const\" names alone", what);
    return node->number;
}

/* ---- Nodes, and the missing cells that they depend on ---- */

ssa_id lt_skip_any(lowering *lower, const ssa_id *ids, size_t n_ids)
{
    ssa_id any = SSA_FALSE;
    for (size_t i = 0; i < n_ids; i++) {
        ssa_id skip = ssa_at(&lower->graph, ids[i])->skip;
        if (any == SSA_FALSE)
            any = skip;
        else if (skip != SSA_FALSE && skip != any)
            any = lt_ssa_add(&lower->graph, (ssa_node){.op = SSA_OR}, (ssa_id[]){any, skip}, 2);
    }
    return any;
}

ssa_id lt_apply(lowering *lower, ssa_op op, const ssa_id *operands, size_t n_operands)
{
    ssa_node node = {.op = op, .skip = lt_skip_any(lower, operands, n_operands)};
    return lt_ssa_add(&lower->graph, node, operands, n_operands);
}

const ssa_site *lt_keep_site(lowering *lower, ssa_site site)
{
    return lt_compiler_keep(lower->compiler, &site, 1, sizeof site);
}

void lt_require_present(lowering *lower, ssa_id missing, ssa_site site)
{
    ssa_id present = lt_ssa_add(&lower->graph, (ssa_node){.op = SSA_NOT}, &missing, 1);
    ssa_node check = {.op = SSA_CHECK, .site = lt_keep_site(lower, site)};
    lt_ssa_add(&lower->graph, check, (ssa_id[]){present, SSA_FALSE}, 2);
}

ssa_id lt_effect(lowering *lower, ssa_node node, const ssa_id *operands, size_t n_operands,
                 size_t n_needed)
{
    node.skip = lt_skip_any(lower, operands, n_needed);
    if (lower->sampled && node.skip != SSA_FALSE) {
        ssa_site site = {.span = node.site->span,
                         .before = "this cannot be drawn, since it reads a cell that is missing, "
                                   "lies before the first row or is drawn further down; "
                                   "\"y[-1] = ...\" in \"initial\" gives a column y its value "
                                   "before the first row"};
        lt_require_present(lower, node.skip, site);
        node.skip = SSA_FALSE;
    }
    return lt_ssa_add(&lower->graph, node, operands, n_operands);
}

/* ---- Whole vectors and matrices ---- */

lang_value lt_value_map(lowering *lower, ssa_op op, const lang_value *values, size_t n_values)
{
    lang_shape shape = SCALAR_SHAPE;
    for (size_t j = 0; j < n_values; j++)
        shape = lt_shape_combine(lower, shape, values[j]);
    lang_value result = lt_value_new(lower, shape, values[0].span);
    for (size_t i = 0; i < shape_size(shape); i++) {
        ssa_id operands[3];
        for (size_t j = 0; j < n_values; j++)
            operands[j] = value_element(values[j], i);
        result.ids[i] = lt_apply(lower, op, operands, n_values);
    }
    return result;
}

lang_value lt_value_list(lowering *lower, const lang_value *items, size_t n_items)
{
    lang_shape item = items[0].shape;
    if (item.rank == 2)
        lt_compiler_fail(lower->compiler, items[0].span,
                         "a list holds numbers or rows of numbers, but this is a matrix");
    lang_shape shape = {item.rank + 1, (uint32_t)n_items, item.rows};
    lang_value list = lt_value_new(lower, shape, span_join(items[0].span, items[n_items - 1].span));
    for (size_t i = 0; i < n_items; i++) {
        if (!shapes_match(items[i].shape, item))
            lt_compiler_fail(lower->compiler, items[i].span,
                             "this is %s, but the list's first item is %s",
                             lt_shape_text(lower, items[i].shape), lt_shape_text(lower, item));
        memcpy(list.ids + i * item.rows, items[i].ids, item.rows * sizeof *list.ids);
    }
    return list;
}

/* c[i][j] = sum_k a[i][k] * b[k][j], a vector being a row on the left and a column on the right. */
lang_value lt_value_product(lowering *lower, lang_value a, lang_value b, lang_span sign)
{
    uint32_t rows = a.shape.rank == 2 ? a.shape.rows : 1, columns = b.shape.columns;
    size_t inner = a.shape.rank == 2 ? a.shape.columns : a.shape.rows;
    if (!a.shape.rank || !b.shape.rank || inner != b.shape.rows)
        lt_compiler_fail(lower->compiler, sign, "\"@\" cannot multiply %s by %s%s",
                         lt_shape_text(lower, a.shape), lt_shape_text(lower, b.shape),
                         a.shape.rank && b.shape.rank ? "" : "; \"*\" can");
    lang_shape shape = {a.shape.rank + b.shape.rank - 2, rows, columns};
    if (shape.rank == 1)
        shape = vector_shape((size_t)rows * columns);
    lang_value product = lt_value_new(lower, shape, sign);
    ssa_id *pairs = SCRATCH(lower->compiler, ssa_id, 2 * inner);
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < columns; j++) {
            for (size_t k = 0; k < inner; k++) {
                pairs[2 * k] = a.ids[i * inner + k];
                pairs[2 * k + 1] = b.ids[k * columns + j];
            }
            product.ids[i * columns + j] = lt_apply(lower, SSA_DOT, pairs, 2 * inner);
        }
    }
    return product;
}

/* ---- Parts ---- */

#define INDEX_RANGE ", but it must be a whole number from 0 to %u"

/* The position if the index is a constant. Otherwise SIZE_MAX, and the run checks it. */
static size_t check_index(lowering *lower, lang_value whole, lang_value index)
{
    lang_compiler *compiler = lower->compiler;
    if (!whole.shape.rank)
        lt_compiler_fail(compiler, whole.span, "this is a number, which has no elements");
    if (index.shape.rank)
        lt_compiler_fail(compiler, index.span, "an index must be a number, but this is %s",
                         lt_shape_text(lower, index.shape));
    uint32_t rows = whole.shape.rows;
    const ssa_node *node = ssa_at(&lower->graph, index.ids[0]);
    if (node->op == SSA_CONSTANT) {
        if (!(node->number >= 0 && node->number < rows && node->number == floor(node->number)))
            lt_compiler_fail(compiler, index.span, "the index is %s" INDEX_RANGE,
                             lt_format_number(node->number).chars, rows - 1);
        return (size_t)node->number;
    }
    ssa_site site = {.span = index.span,
                     .before = "the index is ",
                     .after = lt_compiler_printf(compiler, compiler->kept, INDEX_RANGE, rows - 1)};
    ssa_id holds = APPLY(lower, SSA_IS_INDEX, index.ids[0], ssa_constant(&lower->graph, rows));
    ssa_node check = {.op = SSA_CHECK, .site = lt_keep_site(lower, site)};
    lt_effect(lower, check, (ssa_id[]){holds, index.ids[0]}, 2, 2);
    return SIZE_MAX;
}

static lang_shape part_shape(lang_shape whole)
{
    return (lang_shape){whole.rank - 1, whole.columns, 1};
}

lang_value lt_value_part(lowering *lower, lang_value whole, lang_value index)
{
    size_t position = check_index(lower, whole, index);
    size_t rows = whole.shape.rows, columns = whole.shape.columns;
    if (position != SIZE_MAX)
        return (lang_value){part_shape(whole.shape), whole.ids + position * columns, whole.span};
    lang_value part = lt_value_new(lower, part_shape(whole.shape), whole.span);
    ssa_id *choices = SCRATCH(lower->compiler, ssa_id, 1 + rows);
    choices[0] = index.ids[0];
    for (size_t j = 0; j < columns; j++) {
        for (size_t i = 0; i < rows; i++)
            choices[1 + i] = whole.ids[i * columns + j];
        part.ids[j] = lt_apply(lower, SSA_PICK, choices, 1 + rows);
    }
    return part;
}

lang_value lt_value_with_part(lowering *lower, lang_value whole, lang_value index, lang_value part)
{
    size_t position = check_index(lower, whole, index);
    size_t rows = whole.shape.rows, columns = whole.shape.columns;
    lang_value changed = lt_value_new(lower, whole.shape, whole.span);
    if (position != SIZE_MAX) {
        memcpy(changed.ids, whole.ids, rows * columns * sizeof *whole.ids);
        memcpy(changed.ids + position * columns, part.ids, columns * sizeof *part.ids);
        return changed;
    }
    for (size_t i = 0; i < rows; i++) {
        ssa_id here = APPLY(lower, SSA_EQUAL, index.ids[0], ssa_constant(&lower->graph, (double)i));
        for (size_t j = 0; j < columns; j++)
            changed.ids[i * columns + j] =
                APPLY(lower, SSA_SELECT, here, part.ids[j], whole.ids[i * columns + j]);
    }
    return changed;
}

#include "lang/lowering.h"

#include "base/number.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

static const lt_dist_family *find_family(lowering *lower, syntax_name name)
{
    const char *text = symbol_text(lower, name.symbol);
    const lt_dist_family *family = lt_dist_find(text, strlen(text));
    if (family)
        return family;
    const char *names[LT_DIST_COUNT];
    char all[400] = "; there are";
    for (lt_dist_id id = 0; id < LT_DIST_COUNT; id++) {
        names[id] = lt_dist_get(id)->name;
        size_t used = strlen(all);
        snprintf(all + used, sizeof all - used, "%s %s", id ? "," : "", names[id]);
    }
    const char *near = lt_compiler_suggest(lower->compiler, text, names, LT_DIST_COUNT);
    lt_compiler_fail(lower->compiler, name.span, "unknown distribution \"%s\"%s", text,
                     *near ? near : all);
}

static _Noreturn void fail_count(lowering *lower, const lt_dist_family *family, size_t given,
                                 lang_span span)
{
    lang_compiler *compiler = lower->compiler;
    const char *list = family->parameters[0].name;
    for (size_t i = 1; i < family->n_parameters; i++)
        list = lt_compiler_printf(compiler, &compiler->scratch, "%s, %s", list,
                                  family->parameters[i].name);
    lt_compiler_fail(compiler, span, "%s(%s) takes %zu argument%s, but is given %zu", family->name,
                     list, family->n_parameters, family->n_parameters == 1 ? "" : "s", given);
}

/* For a family with vectors, whose arguments have fixed ranks. Returns the vectors' length. */
static size_t check_ranks(lowering *lower, const lt_dist_family *family,
                          const lang_value *arguments)
{
    uint32_t dim = 0;
    for (size_t i = 0; i < family->n_parameters; i++) {
        lt_dist_rank rank = family->parameters[i].rank;
        lang_shape given = arguments[i].shape;
        if (!dim && rank == LT_DIST_VECTOR && given.rank == 1)
            dim = given.rows;
        lang_shape wanted = rank == LT_DIST_SCALAR   ? SCALAR_SHAPE
                            : rank == LT_DIST_VECTOR ? vector_shape(dim)
                                                     : (lang_shape){2, dim, dim};
        if (!shapes_match(given, wanted))
            lt_compiler_fail(lower->compiler, arguments[i].span,
                             "%s's %s must be %s, but this is %s", family->name,
                             family->parameters[i].name,
                             wanted.rows ? lt_shape_text(lower, wanted) : "a vector",
                             lt_shape_text(lower, given));
    }
    return dim;
}

lang_call lt_lower_call(lowering *lower, const syntax_distribution *distribution)
{
    const lt_dist_family *family = find_family(lower, distribution->family);
    size_t count;
    lang_call call = {.arguments = lt_lower_expressions(lower, distribution->arguments, &count),
                      .shape = SCALAR_SHAPE};
    if (count != family->n_parameters)
        fail_count(lower, family, count, distribution->span);
    ssa_site site = {.span = distribution->span, .family = family, .dim = 1};
    bool has_vectors = false;
    for (size_t i = 0; i < count; i++)
        has_vectors |= family->parameters[i].rank != LT_DIST_SCALAR;
    if (has_vectors)
        site.dim = check_ranks(lower, family, call.arguments);
    if (family->value.rank == LT_DIST_VECTOR)
        call.shape = vector_shape(site.dim);
    for (size_t i = 0; i < count && !has_vectors; i++)
        call.shape = lt_shape_combine(lower, call.shape, call.arguments[i]);
    call.site = lt_keep_site(lower, site);
    return call;
}

/* The arguments' components for the draw at element `first`, and room for the value's. */
static ssa_id *gather_arguments(lowering *lower, const lang_call *call, size_t first, size_t *count)
{
    const lt_dist_family *family = call->site->family;
    *count = lt_dist_argument_count(family, call->site->dim);
    ssa_id *ids = SCRATCH(lower->compiler, ssa_id, *count + call_draw_size(call)), *next = ids;
    for (size_t i = 0; i < family->n_parameters; i++) {
        lang_value argument = call->arguments[i];
        if (family->parameters[i].rank == LT_DIST_SCALAR) {
            *next++ = value_element(argument, first);
        } else {
            memcpy(next, argument.ids, shape_size(argument.shape) * sizeof *next);
            next += shape_size(argument.shape);
        }
    }
    return ids;
}

void lt_draw(lowering *lower, const lang_call *call, size_t first, ssa_id *ids)
{
    size_t count;
    const ssa_id *arguments = gather_arguments(lower, call, first, &count);
    uint32_t block = in_initial(lower) ? 0 : lower->block == BLOCK_OBSERVE ? 2 : 1;
    ssa_node node = {.op = SSA_DRAW, .index = 3 * lower->n_draws++ + block, .site = call->site};
    ssa_id draw = lt_effect(lower, node, arguments, count, count);
    ssa_node result = {.op = SSA_RESULT, .skip = ssa_at(&lower->graph, draw)->skip};
    for (size_t i = 0; i < call_draw_size(call); i++)
        ids[i] = lt_ssa_add(&lower->graph, result, &draw, 1);
}

lang_value lt_draw_all(lowering *lower, const lang_call *call, lang_shape shape)
{
    lang_value value = lt_value_new(lower, shape, call->site->span);
    for (size_t i = 0; i < shape_size(shape); i += call_draw_size(call))
        lt_draw(lower, call, i, value.ids + i);
    return value;
}

/* The family itself deals with a vector of which some cells are missing. */
static ssa_id density(lowering *lower, const lang_call *call, size_t first, const ssa_id *ids)
{
    size_t count, size = call_draw_size(call);
    ssa_id *operands = gather_arguments(lower, call, first, &count);
    memcpy(operands + count, ids, size * sizeof *ids);
    ssa_node node = {.op = SSA_DENSITY, .site = call->site};
    return lt_effect(lower, node, operands, count + size, size == 1 ? count + 1 : count);
}

void lt_weigh(lowering *lower, ssa_id amount, lang_span span, size_t column)
{
    ssa_site site = {.span = span,
                     .column = column,
                     .before = "this adds ",
                     .after = " to a log weight, which must stay a number below inf"};
    lt_effect(lower, (ssa_node){.op = SSA_WEIGH, .site = lt_keep_site(lower, site)}, &amount, 1, 1);
}

void lt_weigh_draw(lowering *lower, const lang_call *call, size_t first, const ssa_id *ids,
                   int sign)
{
    ssa_id amount = density(lower, call, first, ids);
    lt_weigh(lower, sign < 0 ? APPLY(lower, SSA_NEGATE, amount) : amount, call->site->span,
             SIZE_MAX);
}

/* ---- Observations ---- */

static ssa_id read_datum(lowering *lower, const lang_call *call, syntax_name name)
{
    lang_compiler *compiler = lower->compiler;
    const lt_dist_family *family = call->site->family;
    ssa_id cell = lt_read_name(lower, name).ids[0];
    ssa_site site = {.span = span_join(name.span, call->site->span),
                     .family = family,
                     .before = lt_compiler_printf(compiler, compiler->kept, "column \"%s\" is ",
                                                  symbol_text(lower, name.symbol)),
                     .after = lt_compiler_printf(compiler, compiler->kept,
                                                 ", but under %s it must be %s", family->name,
                                                 lt_dist_domain_text(family->value.domain))};
    ssa_node check = {.op = SSA_CHECK_DATUM, .site = lt_keep_site(lower, site)};
    lt_effect(lower, check, &cell, 1, 1);
    return cell;
}

void lt_lower_observation(lowering *lower, const syntax_statement *statement)
{
    lang_call call = lt_lower_call(lower, &statement->distribution);
    size_t n = statement->n_targets;
    if (call.shape.rank && !(statement->listed && shapes_match(call.shape, vector_shape(n))))
        lt_compiler_fail(lower->compiler, call.site->span,
                         "this gives %s, but the left side names %zu column%s; each element has a "
                         "column of its own, as in \"[y0, y1] ~ ...\"",
                         lt_shape_text(lower, call.shape), n, n == 1 ? "" : "s");
    lang_value cells = lower->sampled ? lt_draw_all(lower, &call, vector_shape(n))
                                      : lt_value_new(lower, vector_shape(n), statement->span);
    size_t size = call_draw_size(&call);
    for (size_t i = 0; i < n; i++) {
        syntax_name name = statement->targets[i].name;
        size_t column = lower->scope->globals[name.symbol].first;
        if (lower->sampled) {
            lower->names[name.symbol].value = lt_value_scalar(lower, cells.ids[i], name.span);
            lt_store(lower, SSA_STORE_DATA, column, 0, cells.ids[i]);
            continue;
        }
        cells.ids[i] = read_datum(lower, &call, name);
        size_t first = i - i % size;
        if (i + 1 == first + size)
            lt_weigh(lower, density(lower, &call, first, cells.ids + first), statement->span,
                     column - (i - first));
    }
}

/* ---- Priors ---- */

/* Only some jobs run a prior, so a wrong constant in one is refused at once. */
static void check_constants(lowering *lower, const lang_call *call)
{
    const lt_dist_family *family = call->site->family;
    for (size_t i = 0; i < family->n_parameters; i++) {
        lang_value argument = call->arguments[i];
        lt_dist_domain domain = family->parameters[i].domain;
        for (size_t j = 0; j < shape_size(argument.shape); j++) {
            const ssa_node *node = ssa_at(&lower->graph, argument.ids[j]);
            if (node->op == SSA_CONSTANT && !lt_dist_domain_holds(domain, node->number))
                lt_compiler_fail(lower->compiler, argument.span, "%s's %s is %s, but it must be %s",
                                 family->name, family->parameters[i].name,
                                 lt_format_number(node->number).chars, lt_dist_domain_text(domain));
        }
    }
}

const lt_dist_family *lt_lower_prior(lowering *lower, const syntax_distribution *prior,
                                     lang_value param)
{
    lang_call call = lt_lower_call(lower, prior);
    if (call.shape.rank && !shapes_match(call.shape, param.shape))
        lt_compiler_fail(lower->compiler, prior->span, "this gives %s, but the parameter is %s",
                         lt_shape_text(lower, call.shape), lt_shape_text(lower, param.shape));
    check_constants(lower, &call);
    for (size_t i = 0; i < shape_size(param.shape); i += call_draw_size(&call))
        lt_weigh_draw(lower, &call, i, param.ids + i, 1);
    return call.site->family;
}

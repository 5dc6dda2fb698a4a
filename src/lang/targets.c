#include "lang/lowering.h"

static local_name *written_name(const lowering *lower, lang_symbol symbol)
{
    return &(lower->proposed ? lower->proposed : lower->names)[symbol];
}

static const char *quoted(lowering *lower, syntax_name name)
{
    return lt_compiler_printf(lower->compiler, &lower->compiler->scratch, "\"%s\"",
                              symbol_text(lower, name.symbol));
}

static void check_new_local(lowering *lower, const syntax_statement *statement,
                            const syntax_target *target)
{
    lang_compiler *compiler = lower->compiler;
    name_kind kind = lower->scope->globals[target->name.symbol].kind;
    if (!range_is_empty(target->lag) || !range_is_empty(target->indices))
        lt_compiler_fail(compiler, target->name.span,
                         "a new name stands alone, with no lag or element");
    bool would_hide = kind == (lower->block == BLOCK_OBSERVE ? NAME_COLUMN : NAME_STATE);
    if (statement->kind == STATEMENT_REPORT && kind >= NAME_STATE)
        lt_compiler_fail(compiler, target->name.span, "%s is %s; a report needs a name of its own",
                         quoted(lower, target->name), lt_name_kind_text(kind));
    if (would_hide)
        lt_compiler_fail(compiler, target->name.span,
                         "%s is %s; leave out \"let\", or choose another name",
                         quoted(lower, target->name), lt_name_kind_text(kind));
}

static void check_lagged(lowering *lower, const syntax_target *target)
{
    lang_compiler *compiler = lower->compiler;
    name_kind kind = lower->scope->globals[target->name.symbol].kind;
    if (lower->block != BLOCK_INITIAL)
        lt_compiler_fail(compiler, target->name.span, "only \"initial\" can set the past");
    if (kind != NAME_FREE && kind < NAME_STATE)
        lt_compiler_fail(compiler, target->name.span, "%s is %s, which has no past",
                         quoted(lower, target->name), lt_name_kind_text(kind));
    if (!range_is_empty(target->indices))
        lt_compiler_fail(compiler, target->name.span,
                         "the past is set a whole vector at a time, as in \"v[-1] = [a, b]\"");
}

/* For a name that is neither new nor local. */
static void check_writable(lowering *lower, const syntax_statement *statement, syntax_name name)
{
    lang_compiler *compiler = lower->compiler;
    name_kind kind = lower->scope->globals[name.symbol].kind;
    if (lower->proposed && statement->kind == STATEMENT_DRAW)
        return;
    if (lower->proposed || lower->block == BLOCK_OBSERVE)
        lt_compiler_fail(compiler, name.span,
                         "%s cannot be assigned in \"%s\"; \"let\" makes a local name%s",
                         quoted(lower, name), lower->proposed ? "propose" : "observe",
                         lower->proposed ? "" : ", and \"report\" a result");
    if (kind == NAME_STATE || (kind == NAME_FREE && lower->block == BLOCK_INITIAL))
        return;
    if (kind != NAME_FREE)
        lt_compiler_fail(compiler, name.span, "%s is %s, so it cannot be set here",
                         quoted(lower, name), lt_name_kind_text(kind));
    const char *mend = lt_suggest_name(lower, name.symbol);
    lt_compiler_fail(compiler, name.span, "%s is not a state%s", quoted(lower, name),
                     *mend ? mend : "; set it in \"initial\", or make it local with \"let\"");
}

static bool has_value(const lowering *lower, lang_symbol symbol)
{
    if (lower->scope->globals[symbol].kind == NAME_STATE && !in_initial(lower))
        return true;
    const local_name *written = written_name(lower, symbol);
    return written->value.ids != NULL;
}

static void find_shape(lowering *lower, lang_place *place)
{
    place->has_shape = place->n_indices || has_value(lower, place->name.symbol);
    if (!place->has_shape)
        return;
    lang_value part = lt_read_name(lower, place->name);
    part.span = place->name.span;
    for (size_t i = 0; i < place->n_indices; i++)
        part = lt_value_part(lower, part, place->indices[i]);
    place->shape = part.shape;
}

static lang_place open_place(lowering *lower, const syntax_statement *statement,
                             const syntax_target *target)
{
    lang_place place = {.name = target->name, .local = statement->local, .shape = SCALAR_SHAPE};
    if (statement->local) {
        check_new_local(lower, statement, target);
    } else if (!range_is_empty(target->lag)) {
        check_lagged(lower, target);
        place.lag = lt_read_lag(lower, target->name, lt_lower_expression(lower, target->lag));
        if (lower->scope->globals[target->name.symbol].kind == NAME_COLUMN)
            place.has_shape = true;
        else
            find_shape(lower, &place);
    } else {
        place.local = written_name(lower, target->name.symbol)->local;
        if (!place.local)
            check_writable(lower, statement, target->name);
        if (!range_is_empty(target->indices))
            place.indices = lt_lower_expressions(lower, target->indices, &place.n_indices);
        find_shape(lower, &place);
    }
    return place;
}

lang_targets lt_open_targets(lowering *lower, const syntax_statement *statement)
{
    lang_targets targets = {.places = SCRATCH(lower->compiler, lang_place, statement->n_targets),
                            .n_places = statement->n_targets,
                            .listed = statement->listed};
    for (size_t i = 0; i < targets.n_places; i++) {
        lang_place *place = &targets.places[i];
        *place = open_place(lower, statement, &statement->targets[i]);
        if (targets.listed && place->shape.rank)
            lt_compiler_fail(lower->compiler, place->name.span,
                             "each name in a list takes one number, but this is %s",
                             lt_shape_text(lower, place->shape));
    }
    return targets;
}

lang_shape lt_targets_shape(lowering *lower, const lang_targets *targets, lang_shape shape,
                            lang_span span)
{
    const lang_place *first = targets->places;
    if (!targets->listed && !first->has_shape)
        return shape;
    lang_shape wanted = targets->listed ? vector_shape(targets->n_places) : first->shape;
    if (shape.rank && !shapes_match(shape, wanted))
        lt_compiler_fail(lower->compiler, span, "this gives %s, but the left side is %s",
                         lt_shape_text(lower, shape), lt_shape_text(lower, wanted));
    return wanted;
}

static lang_value replace_part(lowering *lower, const lang_place *place, lang_value part)
{
    lang_value whole = lt_read_name(lower, place->name);
    if (place->n_indices == 2) {
        lang_value row = lt_value_part(lower, whole, place->indices[0]);
        part = lt_value_with_part(lower, row, place->indices[1], part);
    }
    return lt_value_with_part(lower, whole, place->indices[0], part);
}

static void write_place(lowering *lower, const lang_place *place, lang_value value)
{
    local_name *name = written_name(lower, place->name.symbol);
    if (place->lag) {
        LIST_RESERVE(lower->compiler, name->past, place->lag + 1);
        value.span = place->name.span;
        name->past.items[place->lag] = value;
        return;
    }
    name->value = place->n_indices ? replace_part(lower, place, value) : value;
    if (!place->local)
        name->value.span = place->name.span;
    name->local = place->local;
    if (!place->local && lower->block == BLOCK_INITIAL &&
        lower->scope->globals[place->name.symbol].kind == NAME_FREE)
        lt_declare_state(lower->scope, place->name, name->value.shape);
}

void lt_assign(lowering *lower, const lang_targets *targets, lang_value value)
{
    lang_shape shape = lt_targets_shape(lower, targets, value.shape, value.span);
    value = lt_value_fit(lower, value, shape, "the left side");
    if (!targets->listed)
        write_place(lower, targets->places, value);
    for (size_t i = 0; targets->listed && i < targets->n_places; i++)
        write_place(lower, &targets->places[i], lt_value_scalar(lower, value.ids[i], value.span));
}

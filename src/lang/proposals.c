/* A proposal's statements are woven into the block that it guides. When the block comes to a draw,
 * the proposal runs on until it has drawn the same name, and so sees the block's latest values.
 * Each of its draws adds -log q to the log weight, and the draw that it replaces adds log p. */
#include "lang/lowering.h"

/* An element that the proposal has drawn and the block has not yet come to. */
typedef struct {
    ssa_id id;
    const ssa_site *site; /* NULL where there is none */
} offer;

typedef struct {
    bool drawn_by_block;
    size_t last_statement; /* of the proposal that draws it, from 1 */
    offer *offers;         /* by element */
    lang_shape shape;
    size_t n_offers;
} proposed_name;

struct proposal {
    block_kind kind;
    const syntax_block *block;
    size_t next; /* statement */
    local_name *locals;
    proposed_name *names;
};

static const char *guided_block_text(const lowering *lower)
{
    return in_initial(lower) ? "initial" : "step";
}

void lt_proposal_open(lowering *lower, block_kind kind)
{
    const syntax_model *syntax = lower->scope->syntax;
    proposal *guide = SCRATCH(lower->compiler, proposal, 1);
    *guide = (proposal){.kind = kind,
                        .block = &syntax->blocks[kind],
                        .locals = SCRATCH(lower->compiler, local_name, syntax->n_names),
                        .names = SCRATCH(lower->compiler, proposed_name, syntax->n_names)};
    const syntax_block *blocks[] = {&syntax->blocks[lower->block], guide->block};
    for (size_t b = 0; b < LT_COUNT(blocks); b++) {
        for (size_t i = 0; i < blocks[b]->statements.count; i++) {
            const syntax_statement *statement = &blocks[b]->statements.items[i];
            for (size_t j = 0; statement->kind == STATEMENT_DRAW && j < statement->n_targets; j++) {
                const syntax_target *target = &statement->targets[j];
                if (blocks[b] == guide->block)
                    guide->names[target->name.symbol].last_statement = i + 1;
                else if (range_is_empty(target->lag))
                    guide->names[target->name.symbol].drawn_by_block = true;
            }
        }
    }
    lower->proposal = guide;
}

static void run_next_statement(lowering *lower)
{
    proposal *guide = lower->proposal;
    block_kind guided = lower->block;
    lower->block = guide->kind;
    lower->proposed = guide->locals;
    lt_lower_statement(lower, &guide->block->statements.items[guide->next++]);
    lower->proposed = NULL;
    lower->block = guided;
}

void lt_proposal_close(lowering *lower)
{
    proposal *guide = lower->proposal;
    while (guide->next < guide->block->statements.count)
        run_next_statement(lower);
    for (lang_symbol symbol = 0; symbol < lower->scope->syntax->n_names; symbol++) {
        const proposed_name *name = &guide->names[symbol];
        for (size_t i = 0; name->n_offers && i < shape_size(name->shape); i++) {
            if (name->offers[i].site)
                lt_compiler_fail(lower->compiler, name->offers[i].site->span,
                                 "\"%s\" has no draw of \"%s\" left for this to replace",
                                 guided_block_text(lower), symbol_text(lower, symbol));
        }
    }
}

/* Where element `i` of a statement's value goes: which element of which whole. */
typedef struct {
    const lang_place *place;
    lang_shape whole;
    size_t element;
} destination;

static destination locate(lowering *lower, const lang_targets *targets, lang_shape shape, size_t i)
{
    const lang_place *place = &targets->places[targets->listed ? i : 0];
    destination where = {place, targets->listed ? SCALAR_SHAPE : shape, targets->listed ? 0 : i};
    if (place->n_indices)
        where.whole = lt_read_name(lower, place->name).shape;
    for (size_t k = 0; k < place->n_indices; k++) {
        double index = lt_value_number(lower, place->indices[k], "the index of a proposed draw");
        where.element += (size_t)index * (k == 0 ? where.whole.columns : 1);
    }
    return where;
}

/* ---- The proposal's draws ---- */

static bool replaces(lowering *lower, const lang_targets *targets)
{
    const proposed_name *names = lower->proposal->names;
    bool any = false;
    for (size_t i = 0; i < targets->n_places; i++)
        any |= names[targets->places[i].name.symbol].drawn_by_block;
    for (size_t i = 0; i < targets->n_places; i++) {
        const lang_place *place = &targets->places[i];
        if (!names[place->name.symbol].drawn_by_block && (any || !place->local))
            lt_compiler_fail(lower->compiler, place->name.span,
                             "\"%s\" does not draw \"%s\", so there is nothing to replace%s",
                             guided_block_text(lower), symbol_text(lower, place->name.symbol),
                             lt_suggest_name(lower, place->name.symbol));
    }
    return any;
}

static void add_offer(lowering *lower, destination where, offer made)
{
    proposed_name *name = &lower->proposal->names[where.place->name.symbol];
    if (!name->n_offers) {
        name->shape = where.whole;
        name->offers = SCRATCH(lower->compiler, offer, shape_size(where.whole));
    }
    if (!shapes_match(name->shape, where.whole) || name->offers[where.element].site)
        lt_compiler_fail(lower->compiler, where.place->name.span, "\"%s\" is proposed twice",
                         symbol_text(lower, where.place->name.symbol));
    name->offers[where.element] = made;
    name->n_offers++;
}

static lang_value propose(lowering *lower, const lang_targets *targets, const lang_call *call,
                          lang_shape shape)
{
    lang_value value = lt_draw_all(lower, call, shape);
    if (!replaces(lower, targets))
        return value;
    for (size_t i = 0; i < shape_size(shape); i++) {
        add_offer(lower, locate(lower, targets, shape, i), (offer){value.ids[i], call->site});
        if (i % call_draw_size(call) == 0)
            lt_weigh_draw(lower, call, i, value.ids + i, -1);
    }
    return value;
}

/* ---- The block's draws ---- */

static bool is_discrete(const ssa_site *site)
{
    return site->family->value.domain == LT_DIST_WHOLE;
}

static offer *find_offer(lowering *lower, destination where, const lang_call *call)
{
    const proposed_name *name = &lower->proposal->names[where.place->name.symbol];
    if (name->n_offers && !shapes_match(name->shape, where.whole))
        lt_compiler_fail(lower->compiler, call->site->span, "\"%s\" is %s, but is proposed as %s",
                         symbol_text(lower, where.place->name.symbol),
                         lt_shape_text(lower, where.whole), lt_shape_text(lower, name->shape));
    return name->n_offers && name->offers[where.element].site ? &name->offers[where.element] : NULL;
}

/* Whether the proposal supplies element `i` of the statement's value; if so, as `id`. */
static bool take_offer(lowering *lower, const lang_targets *targets, const lang_call *call,
                       lang_shape shape, size_t i, ssa_id *id)
{
    proposal *guide = lower->proposal;
    const lang_place *place = &targets->places[targets->listed ? i : 0];
    proposed_name *name = &guide->names[place->name.symbol];
    if (!name->last_statement || place->lag)
        return false;
    destination where = locate(lower, targets, shape, i);
    offer *found;
    while (!(found = find_offer(lower, where, call)) && guide->next < name->last_statement)
        run_next_statement(lower);
    if (!found)
        return false;
    if (is_discrete(found->site) != is_discrete(call->site))
        lt_compiler_fail(lower->compiler, found->site->span,
                         "%s cannot stand in for %s, since only one of them draws whole numbers",
                         found->site->family->name, call->site->family->name);
    *id = found->id;
    found->site = NULL;
    /* From here on the name means the block's latest value again. */
    if (--name->n_offers == 0)
        guide->locals[place->name.symbol] = (local_name){0};
    return true;
}

static lang_value draw_or_replace(lowering *lower, const lang_targets *targets,
                                  const lang_call *call, lang_shape shape)
{
    lang_value value = lt_value_new(lower, shape, call->site->span);
    size_t size = call_draw_size(call);
    for (size_t first = 0; first < shape_size(shape); first += size) {
        size_t taken = 0;
        for (size_t i = first; i < first + size; i++)
            taken += take_offer(lower, targets, call, shape, i, value.ids + i);
        if (taken == size)
            lt_weigh_draw(lower, call, first, value.ids + first, 1);
        else if (taken == 0)
            lt_draw(lower, call, first, value.ids + first);
        else
            lt_compiler_fail(lower->compiler, call->site->span,
                             "the proposal replaces %zu of these %zu elements, which are drawn "
                             "together; it must replace all or none",
                             taken, size);
    }
    return value;
}

void lt_lower_guided_draw(lowering *lower, const syntax_statement *statement)
{
    lang_call call = lt_lower_call(lower, &statement->distribution);
    lang_targets targets = lt_open_targets(lower, statement);
    lang_shape shape = lt_targets_shape(lower, &targets, call.shape, call.site->span);
    lt_assign(lower, &targets,
              lower->proposed ? propose(lower, &targets, &call, shape)
                              : draw_or_replace(lower, &targets, &call, shape));
}

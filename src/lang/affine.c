/* Recognising a linear-Gaussian model. Each value of a graph gets an affine form in the history and
 * the draws, whose coefficients are nodes of a second graph in which nothing varies. */
#include "lang/code.h"
#include "lang/structure.h"

#include <string.h>

/* Past these the search stops, well within the compiler's own limits. */
enum { MOST_NODES = 300000, MOST_COEFFICIENTS = 1 << 24 };

/* The constant term, then a coefficient for each column; NULL for a value that is not affine. */
typedef ssa_id *form;

typedef struct {
    lang_compiler *compiler;
    const lt_lang_declarations *declared;
    lt_linear_model *found;
    const ssa_graph *old;
    ssa_graph graph;
    size_t width, n_coefficients;
    ssa_id one;
    ssa_id *shared; /* by old id, for values that do not vary */
    form *forms;    /* by old id, for those that do */
    form *stored;   /* by place of history, or by report */
    size_t n_normals;
    LIST(form) observed;
    LIST(size_t) cells;
    LIST(ssa_id) skips, spreads, checks;
    LIST(struct linear_noise) noises;
} finder;

bool lt_site_is(const ssa_site *site, lt_dist_id family)
{
    return !strcmp(site->family->name, lt_dist_get(family)->name);
}

const char *lt_site_text(lang_compiler *compiler, const ssa_site *site, const char *text)
{
    return lt_compiler_printf(compiler, compiler->kept, "line %zu: %s",
                              lt_source_line(&compiler->source, site->span), text);
}

static void object(finder *find, const ssa_site *site, const char *format, const char *word)
{
    lang_compiler *compiler = find->compiler;
    if (find->found->obstacle)
        return;
    const char *text = lt_compiler_printf(compiler, compiler->kept, format, word);
    find->found->obstacle = site ? lt_site_text(compiler, site, text) : text;
}

/* ---- Forms ---- */

static ssa_id apply(finder *find, ssa_op op, const ssa_id *operands, size_t n_operands)
{
    ssa_id id = lt_ssa_add(&find->graph, (ssa_node){.op = op}, operands, n_operands);
    const ssa_node *node = ssa_at(&find->graph, id);
    return node->op == SSA_CONSTANT && node->number == 0 ? SSA_FALSE : id;
}

static bool varies(const finder *find, ssa_id old)
{
    return ssa_at(find->old, old)->level == LEVEL_VARYING;
}

static form new_form(finder *find)
{
    find->n_coefficients += find->width;
    return SCRATCH(find->compiler, ssa_id, find->width);
}

static form unit_form(finder *find, size_t column)
{
    form made = new_form(find);
    made[1 + column] = find->one;
    return made;
}

static ssa_id term_of(const finder *find, ssa_id old, size_t k)
{
    return varies(find, old) ? find->forms[old][k] : k ? SSA_FALSE : find->shared[old];
}

/* A copy that may be changed. */
static form form_of(finder *find, ssa_id old)
{
    if (varies(find, old) && !find->forms[old])
        return NULL;
    form made = new_form(find);
    for (size_t k = 0; k < find->width; k++)
        made[k] = term_of(find, old, k);
    return made;
}

static ssa_id add(finder *find, ssa_op op, ssa_id a, ssa_id b)
{
    if (b == SSA_FALSE)
        return a;
    return a == SSA_FALSE && op == SSA_ADD ? b : apply(find, op, (ssa_id[]){a, b}, 2);
}

static ssa_id multiply(finder *find, ssa_id a, ssa_id b)
{
    if (a == SSA_FALSE || b == SSA_FALSE)
        return SSA_FALSE;
    return a == find->one ? b : apply(find, SSA_MULTIPLY, (ssa_id[]){a, b}, 2);
}

static form sum_of_products(finder *find, const ssa_id *pairs, size_t n_operands)
{
    form sum = new_form(find);
    for (size_t i = 0; i < n_operands && find->graph.nodes.count <= MOST_NODES; i += 2) {
        size_t position = varies(find, pairs[i]);
        ssa_id factor = pairs[i + position], rest = pairs[i + !position];
        if (varies(find, factor))
            return NULL;
        for (size_t k = 0; k < find->width; k++)
            sum[k] = add(find, SSA_ADD, sum[k],
                         multiply(find, term_of(find, rest, k), find->shared[factor]));
    }
    return sum;
}

/* A choice among forms, by a value that does not vary. */
static form choice(finder *find, ssa_op op, const ssa_id *operands, size_t n_operands)
{
    form made = new_form(find);
    ssa_id *terms = SCRATCH(find->compiler, ssa_id, n_operands);
    terms[0] = find->shared[operands[0]];
    for (size_t k = 0; k < find->width; k++) {
        bool any = false;
        for (size_t i = 1; i < n_operands; i++)
            any |= (terms[i] = term_of(find, operands[i], k)) != SSA_FALSE;
        made[k] = any ? apply(find, op, terms, n_operands) : SSA_FALSE;
    }
    return made;
}

static form termwise(finder *find, ssa_op op, const ssa_id *operands)
{
    form made = form_of(find, operands[0]);
    for (size_t k = 0; k < find->width; k++) {
        if (op == SSA_ADD || op == SSA_SUBTRACT)
            made[k] = add(find, op, made[k], term_of(find, operands[1], k));
        else if (op == SSA_NEGATE && made[k])
            made[k] = apply(find, op, &made[k], 1);
        else if (op == SSA_DIVIDE && made[k])
            made[k] = apply(find, op, (ssa_id[]){made[k], find->shared[operands[1]]}, 2);
    }
    return made;
}

static form function_form(finder *find, const ssa_node *node, const ssa_id *operands)
{
    for (size_t i = 0; i < node->n_operands; i++) {
        if (varies(find, operands[i]) && !find->forms[operands[i]])
            return NULL;
    }
    switch (node->op) {
    case SSA_COPY:
    case SSA_NEGATE:
    case SSA_ADD:
    case SSA_SUBTRACT:
        return termwise(find, node->op, operands);
    case SSA_DIVIDE:
        return varies(find, operands[1]) ? NULL : termwise(find, node->op, operands);
    case SSA_MULTIPLY:
    case SSA_DOT:
        return sum_of_products(find, operands, node->n_operands);
    case SSA_SELECT:
    case SSA_PICK:
        return varies(find, operands[0]) ? NULL
                                         : choice(find, node->op, operands, node->n_operands);
    default:
        return NULL;
    }
}

/* ---- Effects ---- */

static bool is_gaussian(const ssa_site *site)
{
    return lt_site_is(site, LT_DIST_NORMAL) || lt_site_is(site, LT_DIST_MULTI_NORMAL);
}

/* The forms of a draw's results, or of the cells that a density scores. */
static void take_noise(finder *find, const ssa_site *site, const ssa_id *operands, form *results)
{
    size_t dim = site->dim, first = find->n_normals;
    for (size_t i = dim; i < dim + dim * dim; i++) {
        if (varies(find, operands[i]))
            object(find, site, "the spread of this %s depends on a state", site->family->name);
        LIST_ADD(find->compiler, find->spreads, find->shared[operands[i]]);
    }
    for (size_t i = 0; i < dim; i++) {
        if ((results[i] = form_of(find, operands[i])))
            results[i][1 + find->declared->n_history + first + i] = find->one;
        else
            object(find, site, "the mean of this %s is not linear in the states",
                   site->family->name);
    }
    LIST_ADD(find->compiler, find->noises, (struct linear_noise){site, first});
    find->n_normals += dim;
}

static void take_observation(finder *find, const ssa_node *node, const ssa_id *operands)
{
    size_t dim = node->site->dim, n_arguments = node->n_operands - dim;
    ssa_id skip = SSA_FALSE;
    for (size_t i = 0; i < n_arguments; i++) {
        ssa_id missing = find->shared[ssa_at(find->old, operands[i])->skip];
        if (missing != SSA_FALSE)
            skip = apply(find, SSA_OR, (ssa_id[]){skip, missing}, 2);
    }
    LIST_RESERVE(find->compiler, find->observed, find->observed.count + dim);
    take_noise(find, node->site, operands, find->observed.items + find->observed.count);
    find->observed.count += dim;
    for (size_t i = 0; i < dim; i++) {
        size_t column = ssa_at(find->old, operands[n_arguments + i])->index;
        LIST_ADD(find->compiler, find->cells, find->declared->columns[column].offset);
        LIST_ADD(find->compiler, find->skips, skip);
    }
}

static void take_store(finder *find, const ssa_node *node, form value)
{
    const lt_lang_declarations *declared = find->declared;
    if (node->op == SSA_STORE_REPORT) {
        find->stored[node->index] = value;
        if (!value && !find->found->report_obstacle)
            find->found->report_obstacle = lt_compiler_printf(
                find->compiler, find->compiler->kept, "report \"%s\" is not linear in the states",
                declared->reports[node->index]);
        return;
    }
    find->stored[declared->states[node->index].offset + node->lag] = value;
    if (!value)
        object(find, NULL, "state \"%s\" is not linear in the states and the draws",
               declared->states[node->index].name);
}

static void take_node(finder *find, ssa_id id)
{
    const ssa_node *node = ssa_at(find->old, id);
    const ssa_id *operands = find->old->operands.items + node->first_operand;
    if (node->op == SSA_CHECK && node->level == LEVEL_VARYING) {
        /* The other checks are for NaN, which the matrices are searched for anyway. */
        if (ssa_at(find->old, operands[0])->op == SSA_IS_INDEX)
            object(find, node->site, "%s depends on a state", "an index");
    } else if (node->op == SSA_CHECK) {
        LIST_ADD(find->compiler, find->checks, id);
    } else if (node->level != LEVEL_VARYING && !ssa_is_effect(node->op)) {
        ssa_id *renamed = SCRATCH(find->compiler, ssa_id, node->n_operands);
        for (size_t i = 0; i < node->n_operands; i++)
            renamed[i] = find->shared[operands[i]];
        if (node->op != SSA_CONSTANT || node->number != 0)
            find->shared[id] = lt_ssa_add(&find->graph, *node, renamed, node->n_operands);
    } else if (node->op == SSA_HISTORY) {
        find->forms[id] = unit_form(find, find->declared->states[node->index].offset + node->lag);
    } else if (ssa_is_function(node->op)) {
        find->forms[id] = function_form(find, node, operands);
    } else if (node->op == SSA_DRAW) {
        take_noise(find, node->site, operands, find->forms + id + 1);
    } else if (node->op == SSA_DENSITY) {
        take_observation(find, node, operands);
    } else if (ssa_is_store(node->op)) {
        take_store(find, node, form_of(find, operands[0]));
    }
}

/* Counts the normals, and objects to every other kind of effect. */
static size_t survey(finder *find, lt_linear_kind kind)
{
    size_t n_normals = 0;
    for (ssa_id id = 0; id < find->old->nodes.count; id++) {
        const ssa_node *node = ssa_at(find->old, id);
        if (node->op == SSA_WEIGH && node->site->column == SIZE_MAX)
            object(find, node->site, "a %s is not a normal observation", "factor");
        if (node->op != SSA_DRAW && node->op != SSA_DENSITY)
            continue;
        if (!is_gaussian(node->site))
            object(find, node->site, "%s is not a normal distribution", node->site->family->name);
        if (node->op == SSA_DRAW && kind == LINEAR_OBSERVE)
            object(find, node->site, "\"%s\" makes a draw of its own", "observe");
        n_normals += node->site->dim;
    }
    return n_normals;
}

/* ---- Code ---- */

static lt_linear_part make_part(finder *find, const ssa_id *numbers, size_t count, bool checked)
{
    ssa_graph graph = find->graph; /* what is added to the copy is forgotten afterwards */
    for (size_t i = 0; checked && i < find->checks.count; i++) {
        ssa_node check = *ssa_at(find->old, find->checks.items[i]);
        ssa_id operands[] = {find->shared[ssa_operand(find->old, &check, 0)],
                             find->shared[ssa_operand(find->old, &check, 1)]};
        check.skip = find->shared[check.skip];
        lt_ssa_add(&graph, check, operands, 2);
    }
    for (size_t i = 0; i < count; i++)
        lt_ssa_add(&graph, (ssa_node){.op = SSA_STORE_REPORT}, &numbers[i], 1);
    graph = lt_ssa_optimise(&graph);
    lt_linear_part part = {.code = lt_schedule(&graph, find->declared)};
    for (size_t i = 0; i < part.code->n_shared; i++) {
        ssa_op op = part.code->shared[i].op;
        part.reads_dt |= op == SSA_TIME_STEP;
        part.reads_data |= op == SSA_DATA;
        part.reads_moment |= op == SSA_INPUT || op == SSA_DATA || op == SSA_TIME || op == SSA_ROW;
    }
    find->found->work_size = lt_max(find->found->work_size, 1 + part.code->n_slots);
    return part;
}

static form *list_outputs(finder *find, lt_linear_kind kind, size_t *count)
{
    const lt_lang_declarations *declared = find->declared;
    size_t n = *count = declared->n_history, first = find->observed.count;
    if (kind == LINEAR_STEP) {
        for (const lt_lang_state *s = declared->states; s < declared->states + declared->n_states;
             s++) {
            for (size_t place = s->offset + 1; place < s->offset + s->depth; place++)
                find->stored[place] = unit_form(find, s->accumulates ? place : place - 1);
        }
    }
    if (kind != LINEAR_OBSERVE)
        return find->stored;
    lt_linear_model *found = find->found;
    found->n_observations = first;
    found->n_reports = found->report_obstacle ? 0 : declared->n_reports;
    found->cells = LIST_KEEP(find->compiler, find->cells);
    *count = first + n + found->n_reports;
    form *outputs = SCRATCH(find->compiler, form, *count);
    for (size_t i = 0; i < *count; i++)
        outputs[i] = i < first       ? find->observed.items[i]
                     : i < first + n ? unit_form(find, i - first)
                                     : find->stored[i - first - n];
    return outputs;
}

static lt_linear_block make_block(finder *find, lt_linear_kind kind)
{
    lang_compiler *compiler = find->compiler;
    lt_linear_block block = {.n_normals = find->n_normals,
                             .n_noises = find->noises.count,
                             .noises = LIST_KEEP(compiler, find->noises)};
    const form *outputs = list_outputs(find, kind, &block.n_outputs);
    LIST(ssa_id) offsets = {0}, slopes = {0};
    LIST(struct linear_entry) entries = {0};
    for (uint32_t i = 0; i < block.n_outputs; i++) {
        LIST_ADD(compiler, offsets, outputs[i][0]);
        for (uint32_t k = 1; k < find->width; k++) {
            if (outputs[i][k] == SSA_FALSE)
                continue;
            LIST_ADD(compiler, slopes, outputs[i][k]);
            LIST_ADD(compiler, entries, (struct linear_entry){i, k - 1});
        }
    }
    for (size_t i = 0; i < find->skips.count; i++)
        LIST_ADD(compiler, offsets, find->skips.items[i]);
    for (size_t i = 0; i < find->spreads.count; i++)
        LIST_ADD(compiler, slopes, find->spreads.items[i]);
    block.n_entries = entries.count;
    block.entries = LIST_KEEP(compiler, entries);
    block.offsets = make_part(find, offsets.items, offsets.count, true);
    block.slopes = make_part(find, slopes.items, slopes.count, false);
    return block;
}

static void find_block(finder *find, lt_linear_kind kind)
{
    lang_compiler *compiler = find->compiler;
    const lt_lang_declarations *declared = find->declared;
    size_t n_normals = survey(find, kind), n_nodes = find->old->nodes.count;
    if (lt_max(n_normals, lt_max(declared->n_history, declared->n_reports)) > LINEAR_MOST_NUMBERS)
        object(find, NULL, "it has more than %s states with their lags, draws, columns or reports",
               lt_compiler_printf(compiler, &compiler->scratch, "%d", LINEAR_MOST_NUMBERS));
    if (find->found->obstacle)
        return;
    find->width = 1 + declared->n_history + n_normals;
    find->graph = lt_ssa_new(compiler);
    find->graph.unlimited = true;
    find->one = ssa_constant(&find->graph, 1);
    find->shared = SCRATCH(compiler, ssa_id, n_nodes);
    find->forms = SCRATCH(compiler, form, n_nodes);
    find->stored = SCRATCH(compiler, form, lt_max(declared->n_history, declared->n_reports));
    for (ssa_id id = 1; id < n_nodes && !find->found->obstacle; id++) {
        take_node(find, id);
        if (find->graph.nodes.count > MOST_NODES || find->n_coefficients > MOST_COEFFICIENTS)
            object(find, NULL, "%s is too long to be turned into matrices", "a block");
    }
    if (!find->found->obstacle)
        find->found->blocks[kind] = make_block(find, kind);
}

lt_linear_model lt_find_linear(lang_compiler *compiler, const checked_model *model)
{
    static const lt_lang_phase phases[] = {LANG_INITIAL, LANG_STEP, LANG_OBSERVE_REPORTED};
    lt_linear_model found = {0};
    size_t widest = 0;
    for (lt_linear_kind kind = 0; kind < LINEAR_N_BLOCKS && !found.obstacle; kind++) {
        finder find = {.compiler = compiler,
                       .declared = &model->declarations,
                       .found = &found,
                       .old = model->graphs[phases[kind]]};
        find_block(&find, kind);
        for (size_t i = 0; i < find.noises.count; i++)
            widest = lt_max(widest, find.noises.items[i].site->dim);
    }
    found.work_size += widest * widest; /* for a covariance's factor */
    return found;
}

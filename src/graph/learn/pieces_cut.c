/* Cutting rows into pieces, and merging those that are alike. */
#include "base/error.h"
#include "base/monitor.h"
#include "graph/learn/pieces.h"

#include <math.h>
#include <string.h>

enum { MOST_WORDS = 1 << 24, MOST_PIECE_TERMS = 1 << 18, PIECES_IN_TASK = 64 };

/* Runs of a cutter's lists. */
typedef struct span {
    size_t first_variable, n_variables, first_factor, n_factors;
} span;

typedef struct cutter {
    lt_row_pieces *pieces;
    const latens_graph *shape;
    size_t *link_start; /* variable v is in the factors from links[link_start[v]] on */
    uint32_t *links;
    size_t stamp, *variable_stamps, *factor_stamps; /* of the row that reached each last */
    uint32_t *variables, *factors, *position;       /* the last within its piece */
    span *spans;
    uint32_t *slots; /* open-addressed: a piece's number plus 1 */
    size_t n_slots, word_room, item_room;
} cutter;

static void link_factors(cutter *c)
{
    const latens_graph *shape = c->shape;
    for (size_t i = 0; i < shape->scope_start[shape->n_factors]; i++)
        c->link_start[shape->scopes[i]]++;
    for (size_t v = 0; v < shape->n_variables; v++)
        c->link_start[v + 1] += c->link_start[v];
    for (uint32_t f = 0; f < shape->n_factors; f++) {
        for (size_t i = shape->scope_start[f]; i < shape->scope_start[f + 1]; i++)
            c->links[--c->link_start[shape->scopes[i]]] = f;
    }
}

static size_t length_of(const uint32_t *words)
{
    return 2 + words[0] + (size_t)words[1] * (1 + words[0]);
}

static uint32_t *find_slot(const cutter *c, const uint32_t *words)
{
    size_t length = length_of(words);
    for (size_t at = lt_hash_words(words, length);; at++) {
        uint32_t *slot = &c->slots[at & (c->n_slots - 1)];
        if (!*slot)
            return slot;
        const uint32_t *other = c->pieces->words + c->pieces->items[*slot - 1].start;
        if (length_of(other) == length && !memcmp(other, words, length * sizeof *words))
            return slot;
    }
}

static bool make_room(cutter *c, size_t length)
{
    lt_row_pieces *pieces = c->pieces;
    if (2 * pieces->count >= c->n_slots) {
        lt_free(c->slots);
        c->n_slots = lt_max(4 * c->n_slots, 1024);
        if (!(c->slots = lt_alloc_zeroed(c->n_slots, sizeof *c->slots)))
            return false;
        for (uint32_t i = 0; i < pieces->count; i++)
            *find_slot(c, pieces->words + pieces->items[i].start) = i + 1;
    }
    return lt_reserve(&pieces->words, &c->word_room, pieces->n_words + length, sizeof(uint32_t)) &&
           lt_reserve(&pieces->items, &c->item_room, pieces->count + 1, sizeof(lt_piece));
}

/* Its variables are those that `cells` lacks. */
static bool add_piece(cutter *c, span span, const int32_t *cells, double weight, size_t origin)
{
    const latens_graph *shape = c->shape;
    lt_row_pieces *pieces = c->pieces;
    size_t n = span.n_variables, length = 2 + n + span.n_factors * (1 + n), joint = 1;
    if (!make_room(c, length))
        return false;
    uint32_t *words = memset(pieces->words + pieces->n_words, 0, length * sizeof *words);
    words[0] = (uint32_t)n;
    words[1] = (uint32_t)span.n_factors;
    for (uint32_t i = 0; i < n; i++) {
        uint32_t v = c->variables[span.first_variable + i];
        c->position[v] = i;
        joint *= words[2 + i] = shape->n_states[v];
    }
    for (size_t j = 0; j < span.n_factors; j++) {
        uint32_t f = c->factors[span.first_factor + j], stride = 1,
                 *own = words + 2 + n + j * (1 + n);
        own[0] = (uint32_t)shape->table_start[f];
        for (size_t i = shape->scope_start[f + 1]; i-- > shape->scope_start[f];) {
            uint32_t v = shape->scopes[i];
            if (cells[v] < 0)
                own[1 + c->position[v]] = stride;
            else
                own[0] += (uint32_t)cells[v] * stride;
            stride *= shape->n_states[v];
        }
    }
    uint32_t *slot = find_slot(c, words);
    if (!*slot) {
        pieces->items[pieces->count] = (lt_piece){pieces->n_words, origin, 0};
        pieces->n_words += length;
        pieces->most_terms = lt_max(pieces->most_terms, (1 + span.n_factors) * joint);
        *slot = (uint32_t)++pieces->count;
    }
    pieces->items[*slot - 1].weight += weight;
    return true;
}

/* Breadth first from the span's one variable. Returns its terms, or infinity if they are too many.
 */
static double grow(cutter *c, span *span, const int32_t *cells)
{
    const latens_graph *shape = c->shape;
    uint32_t *variables = c->variables + span->first_variable;
    double joint = 1, terms = 0;
    for (size_t next = 0; next < span->n_variables; next++) {
        uint32_t v = variables[next];
        for (size_t link = c->link_start[v]; link < c->link_start[v + 1]; link++) {
            uint32_t f = c->links[link];
            if (c->factor_stamps[f] == c->stamp)
                continue;
            c->factor_stamps[f] = c->stamp;
            c->factors[span->first_factor + span->n_factors++] = f;
            for (size_t i = shape->scope_start[f]; i < shape->scope_start[f + 1]; i++) {
                uint32_t other = shape->scopes[i];
                if (cells[other] < 0 && c->variable_stamps[other] != c->stamp) {
                    c->variable_stamps[other] = c->stamp;
                    variables[span->n_variables++] = other;
                }
            }
        }
        joint *= shape->n_states[v];
        terms = (double)(1 + span->n_factors) * (joint + (double)next);
        if (terms > MOST_PIECE_TERMS)
            return INFINITY;
    }
    return terms;
}

static bool cut_gaps(cutter *c, const lt_weighted_rows *row, double most_terms, bool *taken)
{
    const latens_graph *shape = c->shape;
    size_t n_spans = 0, n_variables = 0, n_factors = 0;
    c->stamp++;
    for (uint32_t v = 0; v < shape->n_variables; v++) {
        if (row->cells[v] >= 0 || c->variable_stamps[v] == c->stamp)
            continue;
        span *span = &c->spans[n_spans++];
        *span = (struct span){n_variables, 1, n_factors, 0};
        c->variables[n_variables] = v;
        c->variable_stamps[v] = c->stamp;
        if ((most_terms -= grow(c, span, row->cells)) < 0)
            return true;
        n_variables += span->n_variables;
        n_factors += span->n_factors;
    }
    for (size_t i = 0; i < n_spans; i++) {
        if (!add_piece(c, c->spans[i], row->cells, *row->weights, *row->origins))
            return false;
    }
    for (size_t f = 0; f < shape->n_factors; f++) {
        if (c->factor_stamps[f] != c->stamp) {
            size_t entry = shape_entry(shape, f, row->cells);
            c->pieces->fixed_origins[entry] = *row->origins;
            c->pieces->fixed[entry] += *row->weights;
        }
    }
    return *taken = true;
}

static bool cut_blankets(cutter *c, const lt_weighted_rows *row, bool *taken)
{
    const latens_graph *shape = c->shape;
    for (uint32_t v = 0; v < shape->n_variables; v++) {
        span span = {0, 1, c->link_start[v], c->link_start[v + 1] - c->link_start[v]};
        int32_t state = row->cells[v];
        c->variables[0] = v;
        row->cells[v] = LATENS_GRAPH_FREE;
        bool added = add_piece(c, span, row->cells, *row->weights, *row->origins);
        row->cells[v] = state;
        if (!added)
            return false;
    }
    for (size_t f = 0; f < shape->n_factors; f++)
        c->pieces->fixed[shape_entry(shape, f, row->cells)] +=
            *row->weights * (double)graph_arity(shape, f);
    return *taken = true;
}

static latens_status cut_rows(cutter *c, lt_weighted_rows *rows, double most_terms, bool blankets,
                              latens_error *error)
{
    size_t n = c->shape->n_variables, n_left = 0;
    link_factors(c);
    c->factors = blankets ? c->links : c->factors;
    for (size_t r = 0; r < rows->count; r++) {
        lt_weighted_rows row = {rows->cells + r * n, rows->weights + r, rows->origins + r, 1};
        bool taken = false;
        if (c->pieces->n_words < MOST_WORDS && c->shape->n_values <= UINT32_MAX &&
            !(blankets ? cut_blankets(c, &row, &taken) : cut_gaps(c, &row, most_terms, &taken)))
            return lt_fail_memory(error);
        if (lt_check_cancel(error))
            return LATENS_CANCELLED;
        if (taken)
            continue;
        memmove(rows->cells + n_left * n, row.cells, n * sizeof *row.cells);
        rows->weights[n_left] = *row.weights;
        rows->origins[n_left++] = *row.origins;
    }
    rows->count = n_left;
    return LATENS_OK;
}

latens_status lt_row_pieces_cut(lt_row_pieces *pieces, const latens_graph *shape,
                                lt_weighted_rows *rows, double most_terms, bool blankets,
                                lt_arena *arena, latens_error *error)
{
    size_t n = shape->n_variables;
    *pieces = (lt_row_pieces){.shape = shape,
                              .fixed = LT_ZEROED(arena, double, shape->n_values),
                              .fixed_origins = LT_ZEROED(arena, size_t, shape->n_values),
                              .logs = LT_NEW(arena, double, shape->n_values)};
    lt_arena scratch = {0};
    cutter c = {.pieces = pieces,
                .shape = shape,
                .link_start = LT_ZEROED(&scratch, size_t, n + 1),
                .links = LT_NEW(&scratch, uint32_t, shape->scope_start[shape->n_factors]),
                .variable_stamps = LT_ZEROED(&scratch, size_t, n),
                .factor_stamps = LT_ZEROED(&scratch, size_t, shape->n_factors),
                .variables = LT_NEW(&scratch, uint32_t, n),
                .factors = LT_NEW(&scratch, uint32_t, shape->n_factors),
                .position = LT_NEW(&scratch, uint32_t, n),
                .spans = LT_NEW(&scratch, span, n)};
    latens_status status = arena->failed || scratch.failed
                               ? lt_fail_memory(error)
                               : cut_rows(&c, rows, most_terms, blankets, error);
    lt_free(c.slots);
    lt_arena_free(&scratch);
    pieces->most_terms += LT_ALIGNMENT;
    pieces->sums = lt_sums_new(pieces->count, shape->n_values + 1, arena);
    pieces->sums.n_tasks = lt_min(pieces->sums.n_tasks, 1 + pieces->count / PIECES_IN_TASK);
    pieces->scores = LT_NEW(arena, double, pieces->sums.n_workers * pieces->most_terms);
    pieces->places = LT_NEW(arena, uint32_t, pieces->sums.n_workers * pieces->most_terms);
    return !status && arena->failed ? lt_fail_memory(error) : status;
}

void lt_row_pieces_free(lt_row_pieces *pieces)
{
    lt_free(pieces->words);
    lt_free(pieces->items);
}

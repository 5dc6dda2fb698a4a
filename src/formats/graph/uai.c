/* The model format of the UAI competitions: the kind, the variables' sizes, the scopes, then each
 * table with the last variable of its scope changing fastest.
 *
 * It has no names, so ours follow the last table as comments, where other readers have stopped:
 *
 *     # latens-names 1
 *     # "variable" "first state" "second state"
 */
#include "base/monitor.h"
#include "formats/graph/formats.h"
#include "formats/graph/scanner.h"
#include "graph/directed.h"
#include "graph/draft.h"

#include <math.h>
#include <string.h>

enum { NAMES_VERSION = 1 };
enum { LARGEST_LOG_PIECE = 690, MOST_PIECES = 10000 };

typedef struct uai_reader {
    lt_scanner scanner;
    latens_graph_spec spec;
    uint32_t *n_states;
    lt_draft draft;
    lt_arena arena;
} uai_reader;

/* A count of things that take two characters each, so that no file makes us allocate much more
 * than its own size. */
static size_t take_backed_count(lt_scanner *scanner, const char *what)
{
    size_t count = lt_take_count(scanner, what);
    size_t left = (size_t)(scanner->document->text + scanner->document->length - scanner->at);
    if (count > left / 2)
        lt_scan_fail(scanner, scanner->last,
                     "%s is %zu, but only %zu characters follow; is the file cut short?", what,
                     count, left);
    return scanner->status ? 0 : count;
}

static void read_variables(uai_reader *reader)
{
    lt_scanner *scanner = &reader->scanner;
    size_t n = reader->spec.n_variables = take_backed_count(scanner, "the number of variables");
    reader->spec.n_states = reader->n_states = LT_NEW(&reader->arena, uint32_t, n);
    if (!reader->n_states)
        lt_scan_fail_memory(scanner);
    for (size_t v = 0, before = 0; v < n && !scanner->status; v++) {
        size_t count = lt_take_count(scanner, "a number of states");
        if (!scanner->status)
            lt_scan_check(scanner, scanner->last,
                          lt_graph_check_states(count, before, scanner->error));
        reader->n_states[v] = (uint32_t)count;
        before += count;
    }
}

/* Until its table is read, a factor's table_start holds the table's size. */
static void read_scopes(uai_reader *reader)
{
    lt_scanner *scanner = &reader->scanner;
    size_t n_factors = take_backed_count(scanner, "the number of factors");
    for (size_t f = 0; f < n_factors && !scanner->status; f++) {
        uint32_t scope[LATENS_GRAPH_MAX_SCOPE];
        size_t arity = lt_take_count(scanner, "the length of a scope"), size;
        const char *start = scanner->last;
        for (size_t i = 0; i < lt_min(arity, LT_COUNT(scope)); i++)
            scope[i] = (uint32_t)lt_take_count(scanner, "a variable's number");
        if (!scanner->status &&
            lt_scan_check(scanner, start,
                          lt_graph_check_scope(reader->n_states, reader->spec.n_variables, scope,
                                               arity, &size, scanner->error)))
            lt_draft_add_factor(&reader->draft, scope, arity, size);
    }
    if (reader->draft.failed)
        lt_scan_fail_memory(scanner);
}

static void turn_to_logs(uai_reader *reader, const double *end)
{
    for (double *value = reader->draft.values; value < end; value++)
        *value = log(*value);
    reader->spec.logs = true;
}

static void read_entries(uai_reader *reader, double *table, size_t size)
{
    for (size_t i = 0; i < size && !reader->scanner.status; i++) {
        bool is_log = false;
        double value = lt_take_weight(&reader->scanner, &is_log);
        if (is_log && !reader->spec.logs)
            turn_to_logs(reader, table + i);
        table[i] = reader->spec.logs && !is_log ? log(value) : value;
    }
}

/* A constant leaves a table of 1 behind, so that its size never turns the others to logs. */
static void read_constant(uai_reader *reader, double *table)
{
    bool is_log = false;
    double value = lt_take_weight(&reader->scanner, &is_log);
    reader->spec.log_constant += is_log ? value : log(value);
    *table = reader->spec.logs ? 0 : 1;
}

static void read_tables(uai_reader *reader)
{
    lt_scanner *scanner = &reader->scanner;
    lt_draft *draft = &reader->draft;
    for (size_t f = 0, last_size = 0; f < draft->n_factors && !scanner->status; f++) {
        size_t size = take_backed_count(scanner, "the size of a table");
        if (size != draft->table_start[f])
            lt_scan_fail(scanner, scanner->last,
                         "table %zu is said to have %zu entries, but its scope makes %zu", f, size,
                         draft->table_start[f]);
        if (scanner->status || !lt_scan_check(scanner, NULL, lt_check_cancel(scanner->error)))
            return;
        double *table = lt_draft_add_values(draft, NULL, size);
        if (!table) {
            lt_scan_fail_memory(scanner);
            return;
        }
        if (draft->scope_start[f + 1] == draft->scope_start[f])
            read_constant(reader, table);
        else
            read_entries(reader, table, size);
        if (!scanner->status && size == last_size &&
            !memcmp(table - size, table, size * sizeof *table))
            draft->n_values -= size;
        draft->table_start[f] = draft->n_values - size;
        last_size = size;
    }
}

static const char *take_own_name(uai_reader *reader)
{
    const char *name = lt_take_name(&reader->scanner, "a name");
    return lt_arena_string(&reader->arena, name, strlen(name));
}

static void read_names(uai_reader *reader)
{
    lt_scanner *scanner = &reader->scanner;
    size_t version = lt_take_count(scanner, "a version"), n = reader->spec.n_variables;
    if (version > NAMES_VERSION)
        lt_scan_fail(scanner, scanner->last,
                     "the names are in version %zu of their format; this needs a newer latens",
                     version);
    const char **variables = LT_NEW(&reader->arena, const char *, n);
    const char *const **states = LT_ZEROED(&reader->arena, const char *const *, n);
    for (size_t v = 0; v < n && !scanner->status && !reader->arena.failed; v++) {
        lt_expect(scanner, '#');
        variables[v] = take_own_name(reader);
        if (lt_peek(scanner) != '"')
            continue;
        const char **names = LT_NEW(&reader->arena, const char *, reader->n_states[v]);
        for (size_t k = 0; names && k < reader->n_states[v] && !scanner->status; k++)
            names[k] = take_own_name(reader);
        states[v] = names;
    }
    if (reader->arena.failed)
        lt_scan_fail_memory(scanner);
    reader->spec.variables = variables;
    reader->spec.states = states;
}

static void read_ending(uai_reader *reader)
{
    lt_scanner *scanner = &reader->scanner;
    lt_scanner_set_syntax(scanner, (lt_syntax){"#\"", ""});
    while (lt_accept(scanner, '#')) {
        const char *line_end = scanner->at + strcspn(scanner->at, "\n\r");
        if (lt_accept_word(scanner, "latens-names"))
            read_names(reader);
        else
            scanner->at = line_end;
    }
    if (lt_peek(scanner))
        lt_scan_unexpected(scanner, "nothing more after the last table");
}

latens_status lt_read_uai(const lt_document *document, latens_graph **graph, latens_error *error)
{
    uai_reader reader = {.scanner = lt_scanner_over(document, (lt_syntax){"", "#"}, error)};
    lt_scanner *scanner = &reader.scanner;
    bool bayes = lt_accept_word(scanner, "BAYES");
    if (!bayes && !lt_accept_word(scanner, "MARKOV"))
        lt_scan_unexpected(scanner, "MARKOV or BAYES");
    read_variables(&reader);
    read_scopes(&reader);
    read_tables(&reader);
    read_ending(&reader);
    if (!scanner->status)
        lt_scan_check(scanner, scanner->last,
                      lt_draft_finish(&reader.draft, &reader.spec, graph, error));
    /* Published BAYES files often have evidence worked into their tables. They stay undirected. */
    if (!scanner->status && bayes && lt_graph_direct(*graph, false, NULL) == LATENS_MEMORY) {
        latens_graph_destroy(*graph);
        *graph = NULL;
        lt_scan_fail_memory(scanner);
    }
    lt_draft_free(&reader.draft);
    lt_arena_free(&reader.arena);
    lt_scanner_free(scanner);
    return scanner->status;
}

/* The constant is written as factors with no scope, each small enough for any reader's doubles. */
static size_t constant_pieces(double log_constant)
{
    return isinf(log_constant)
               ? 1
               : (size_t)fmin(ceil(fabs(log_constant) / LARGEST_LOG_PIECE), MOST_PIECES);
}

static void write_scopes(const latens_graph *graph, size_t n_pieces, lt_text *text)
{
    lt_put_number(text, "\n", (double)(graph->n_factors + n_pieces));
    for (size_t f = 0; f < graph->n_factors; f++) {
        lt_put_number(text, "\n", (double)graph_arity(graph, f));
        for (size_t i = 0; i < graph_arity(graph, f); i++)
            lt_put_number(text, " ", graph_scope(graph, f)[i]);
    }
    for (size_t i = 0; i < n_pieces; i++)
        lt_put(text, "\n0");
}

static void write_names(const latens_graph *graph, lt_text *text)
{
    lt_put_number(text, "\n\n# latens-names ", NAMES_VERSION);
    for (size_t v = 0; v < graph->n_variables; v++) {
        lt_put_quoted(text, "\n# ", graph->variable_names[v]);
        const char *const *states = graph->state_names ? graph->state_names[v] : NULL;
        for (size_t k = 0; states && k < graph->n_states[v]; k++)
            lt_put_quoted(text, " ", states[k]);
    }
}

void lt_write_uai(const latens_graph *graph, lt_text *text)
{
    lt_put_number(text, graph->directed ? "BAYES\n" : "MARKOV\n", (double)graph->n_variables);
    for (size_t v = 0; v < graph->n_variables; v++)
        lt_put_number(text, v ? " " : "\n", graph->n_states[v]);
    size_t n_pieces = constant_pieces(graph->log_constant);
    write_scopes(graph, n_pieces, text);
    for (size_t f = 0; f < graph->n_factors; f++) {
        size_t size = graph_table_size(graph, f);
        size_t row = graph->n_states[graph_scope(graph, f)[graph_arity(graph, f) - 1]];
        lt_put_number(text, "\n\n", (double)size);
        for (size_t i = 0; i < size; i++)
            lt_put_weight(text, i % row ? " " : "\n", graph_table(graph, f)[i], graph->logs);
    }
    for (size_t i = 0; i < n_pieces; i++)
        lt_put_weight(text, "\n\n1\n", graph->log_constant / (double)n_pieces, true);
    if (graph->named || graph->state_names)
        write_names(graph, text);
    lt_put(text, "\n");
}

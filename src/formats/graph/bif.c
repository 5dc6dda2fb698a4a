/* The Bayesian Interchange Format, as bnlearn, aGrUM, pgmpy and JavaBayes write it:
 *
 *     variable B { type discrete [ 2 ] { yes, no }; }
 *     probability ( B | A ) { (low) 0.7, 0.3; default 0.2, 0.8; }
 *
 * Rows are matched by their labels. In a `table`, the child changes slowest. */
#include "formats/graph/formats.h"
#include "formats/graph/network.h"
#include "graph/directed.h"

#include <math.h>
#include <string.h>

static const char marks[] = "{}()[],;|\"";

/* Returns whether the property says that rows follow from a formula, as a noisy-MAX does. */
static bool skip_property(lt_scanner *scanner)
{
    bool is_function = lt_accept_word(scanner, "function");
    lt_scanner_set_syntax(scanner, (lt_syntax){marks, ""}); /* a property may hold a URL */
    lt_skip_to(scanner, ";}");
    lt_scanner_set_syntax(scanner, (lt_syntax){marks, "/"});
    lt_accept(scanner, ';');
    return is_function;
}

static void skip_block(lt_scanner *scanner)
{
    lt_skip_to(scanner, "{");
    lt_expect(scanner, '{');
    while (lt_peek(scanner) && *scanner->at != '}') {
        if (lt_accept_word(scanner, "property")) {
            skip_property(scanner);
        } else {
            lt_skip_to(scanner, ";}");
            lt_accept(scanner, ';');
        }
    }
    lt_expect(scanner, '}');
}

static void read_states(lt_net_file *network)
{
    lt_scanner *scanner = &network->scanner;
    if (!lt_accept_word(scanner, "discrete"))
        lt_scan_unexpected(scanner, "\"discrete\", the only type that latens reads");
    lt_expect(scanner, '[');
    size_t count = lt_take_count(scanner, "a number of states");
    const char *count_at = scanner->last;
    lt_expect(scanner, ']');
    lt_expect(scanner, '{');
    while (!scanner->status && !lt_accept(scanner, '}')) {
        const char *state = lt_take_state(scanner);
        lt_net_file_mention(network, &network->names, state, scanner->last);
        lt_accept(scanner, ',');
    }
    lt_accept(scanner, ';');
    if (count != network->names.count)
        lt_scan_fail(scanner, count_at,
                     "%zu states are declared, but %zu are listed; a name with spaces or commas "
                     "needs double quotes",
                     count, network->names.count);
}

static void read_variable(lt_net_file *network)
{
    lt_scanner *scanner = &network->scanner;
    const lt_mention name = lt_net_file_take_name(network, "the name of a variable");
    lt_expect(scanner, '{');
    while (!scanner->status && !lt_accept(scanner, '}')) {
        if (lt_accept_word(scanner, "property"))
            skip_property(scanner);
        else if (lt_accept_word(scanner, "type"))
            read_states(network);
        else
            lt_scan_unexpected(scanner, "\"type\", \"property\" or \"}\"");
    }
    lt_accept(scanner, ';');
    lt_net_file_add_variable(network, name);
}

static void read_row(lt_net_file *network, double *row, const char *at)
{
    lt_scanner *scanner = &network->scanner;
    size_t count = 0;
    for (; !scanner->status && !lt_accept(scanner, ';'); count++) {
        if (count && strchr("(}", lt_peek(scanner)))
            lt_expect(scanner, ';');
        double value = lt_take_weight(scanner, NULL);
        if (count < network->row_length)
            row[count] = value;
        lt_accept(scanner, ',');
    }
    if (count != network->row_length)
        lt_scan_fail(scanner, at, "this row has %zu numbers, but \"%s\" has %zu states", count,
                     lt_net_file_child(network), network->row_length);
}

static void read_labelled_row(lt_net_file *network)
{
    lt_scanner *scanner = &network->scanner;
    const char *at = scanner->at - 1;
    size_t r = 0;
    for (size_t i = 0; i + 1 < network->arity && !scanner->status; i++) {
        const lt_declaration *parent = &network->variables[network->scope[i]];
        const char *label = lt_take_state(scanner);
        size_t state = lt_names_find(&parent->states, label);
        if (state == SIZE_MAX)
            lt_scan_fail(scanner, scanner->last, "\"%s\" has no state \"%s\"; its states are %s",
                         parent->name.text, label,
                         lt_list_names(parent->states.names, parent->states.count).chars);
        r = r * parent->states.count + state;
        lt_accept(scanner, ',');
    }
    lt_expect(scanner, ')');
    if (scanner->status)
        return;
    double *row = network->table + r * network->row_length;
    if (!isnan(row[0]))
        lt_scan_fail(scanner, at, "the probabilities of \"%s\"%s are given twice",
                     lt_net_file_child(network),
                     lt_graph_row_title(&network->spec, network->scope, network->arity, r).chars);
    read_row(network, row, at);
    lt_net_file_normalize(network, r, 1, false, at);
}

/* A row that no entry has given starts with NaN. */
static void fill_rows(lt_net_file *network, const double *fallback, bool has_function,
                      const char *at)
{
    for (size_t r = 0; r < network->n_rows && !network->scanner.status; r++) {
        double *row = network->table + r * network->row_length;
        if (!isnan(row[0]))
            continue;
        if (fallback)
            memcpy(row, fallback, network->row_length * sizeof *row);
        else
            lt_scan_fail(
                &network->scanner, at, "there is no row for \"%s\"%s; %s",
                lt_net_file_child(network),
                lt_graph_row_title(&network->spec, network->scope, network->arity, r).chars,
                has_function ? "a noisy-MAX or other \"property function\" is not expanded, as "
                               "tools disagree on its leak, so export the full table"
                             : "add it, or a default row");
        lt_net_file_normalize(network, r, 1, false, at);
    }
}

static void read_entries(lt_net_file *network, const char *block_at)
{
    lt_scanner *scanner = &network->scanner;
    double *fallback = NULL;
    bool has_function = false, has_rows = false;
    for (size_t r = 0; r < network->n_rows; r++)
        network->table[r * network->row_length] = NAN;
    while (!scanner->status && !lt_accept(scanner, '}')) {
        const char *at = scanner->at;
        if (lt_accept(scanner, '(')) {
            read_labelled_row(network);
            has_rows = true;
        } else if (!has_rows && lt_accept_word(scanner, "table")) {
            lt_net_file_read_table(network, ",", ';', true);
            lt_expect(scanner, ';');
            lt_net_file_normalize(network, 0, network->n_rows, false, at);
            has_rows = true;
        } else if (!fallback && lt_accept_word(scanner, "default")) {
            fallback = LT_NEW(&network->arena, double, network->row_length);
            if (fallback)
                read_row(network, fallback, at);
            else
                lt_scan_fail_memory(scanner);
        } else if (lt_accept_word(scanner, "property")) {
            has_function |= skip_property(scanner);
        } else {
            lt_scan_unexpected(scanner, "a labelled row, one table, one default or \"}\"");
        }
    }
    fill_rows(network, fallback, has_function, block_at);
}

/* `block` runs from just after the word "probability" to the closing brace. */
static void read_probability(lt_net_file *network, const char *block, const char *end)
{
    lt_scanner *scanner = &network->scanner;
    scanner->at = block;
    lt_expect(scanner, '(');
    const char *at = scanner->at;
    do {
        const char *name = lt_take_name(scanner, "the name of a variable");
        lt_net_file_mention(network, &network->names, name, scanner->last);
        lt_accept(scanner, network->names.count == 1 ? '|' : ',');
    } while (!scanner->status && !lt_accept(scanner, ')'));
    lt_expect(scanner, '{');
    bool has_default = memmem(block, (size_t)(end - block), "default", strlen("default"));
    if (lt_net_file_start_table(network, at, has_default))
        read_entries(network, at);
}

latens_status lt_read_bif(const lt_document *document, latens_graph **graph, latens_error *error)
{
    lt_net_file network = {.scanner = lt_scanner_over(document, (lt_syntax){marks, "/"}, error)};
    lt_scanner *scanner = &network.scanner;
    struct {
        const char *start, *end;
    } *blocks = NULL;
    size_t n_blocks = 0, capacity = 0;
    while (lt_peek(scanner)) {
        if (lt_accept_word(scanner, "variable")) {
            read_variable(&network);
        } else if (lt_accept_word(scanner, "network")) {
            skip_block(scanner);
        } else if (!lt_accept_word(scanner, "probability")) {
            lt_scan_unexpected(scanner, "\"network\", \"variable\" or \"probability\"");
        } else if (lt_reserve(&blocks, &capacity, n_blocks + 1, sizeof *blocks)) {
            blocks[n_blocks].start = scanner->at;
            skip_block(scanner);
            blocks[n_blocks++].end = scanner->at;
        } else {
            lt_scan_fail_memory(scanner);
        }
    }
    lt_net_file_end_variables(&network);
    for (size_t i = 0; i < n_blocks && !scanner->status; i++)
        read_probability(&network, blocks[i].start, blocks[i].end);
    lt_free(blocks);
    return lt_net_file_finish(&network, graph);
}

static void put_name(lt_text *text, const char *before, const char *name)
{
    const char *c = name;
    while (*c == '_' || (*c >= '0' && *c <= '9') || ((*c | 0x20) >= 'a' && (*c | 0x20) <= 'z'))
        c++;
    if (*c && (strpbrk(c, marks) || strpbrk(c, " \t\n\r") || strstr(c, "//") || strstr(c, "/*"))) {
        lt_put_quoted(text, before, name);
    } else {
        lt_put(text, before);
        lt_put(text, name);
    }
}

static void write_row_label(const latens_graph *graph, size_t variable, size_t r, lt_text *text)
{
    const uint32_t *parents = graph_scope(graph, variable);
    size_t n_parents = graph_arity(graph, variable) - 1, states[LATENS_GRAPH_MAX_SCOPE];
    for (size_t i = n_parents; i-- > 0; r /= graph->n_states[parents[i]])
        states[i] = r % graph->n_states[parents[i]];
    for (size_t i = 0; i < n_parents; i++)
        put_name(text, i ? ", " : "  (", latens_graph_states(graph, parents[i])[states[i]]);
    lt_put(text, n_parents ? ")" : "  table");
}

static void write_probability(const latens_graph *graph, size_t variable, lt_text *text)
{
    put_name(text, "probability ( ", graph->variable_names[variable]);
    for (size_t i = 0; i + 1 < graph_arity(graph, variable); i++)
        put_name(text, i ? ", " : " | ", graph->variable_names[graph_scope(graph, variable)[i]]);
    lt_put(text, " ) {\n");
    size_t count = graph->n_states[variable], size = graph_table_size(graph, variable);
    for (size_t r = 0; r * count < size; r++) {
        write_row_label(graph, variable, r, text);
        for (size_t k = 0; k < count; k++)
            lt_put_weight(text, k ? ", " : " ", graph_table(graph, variable)[r * count + k],
                          graph->logs);
        lt_put(text, ";\n");
    }
    lt_put(text, "}\n");
}

void lt_write_bif(const latens_graph *graph, lt_text *text)
{
    lt_put(text, "network unknown {\n}\n");
    for (size_t v = 0; v < graph->n_variables; v++) {
        put_name(text, "variable ", graph->variable_names[v]);
        lt_put_number(text, " {\n  type discrete [ ", graph->n_states[v]);
        for (size_t k = 0; k < graph->n_states[v]; k++)
            put_name(text, k ? ", " : " ] { ", latens_graph_states(graph, v)[k]);
        lt_put(text, " };\n}\n");
    }
    for (size_t v = 0; v < graph->n_variables; v++)
        write_probability(graph, v, text);
}

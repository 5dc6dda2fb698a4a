#include "formats/graph/network.h"

#include "base/monitor.h"
#include "graph/directed.h"
#include "graph/naming.h"

#include <math.h>
#include <string.h>

void lt_net_file_mention(lt_net_file *network, lt_mentions *list, const char *text, const char *at)
{
    const char *copy = lt_arena_string(&network->arena, text, strlen(text));
    if (copy && lt_reserve(&list->items, &list->capacity, list->count + 1, sizeof *list->items))
        list->items[list->count++] = (lt_mention){copy, at};
    else
        lt_scan_fail_memory(&network->scanner);
}

lt_mention lt_net_file_take_name(lt_net_file *network, const char *what)
{
    const char *text = lt_take_name(&network->scanner, what);
    const char *copy = lt_arena_string(&network->arena, text, strlen(text));
    if (!copy)
        lt_scan_fail_memory(&network->scanner);
    return (lt_mention){copy, network->scanner.last};
}

static void check_name(lt_scanner *scanner, lt_mention name)
{
    if (!scanner->status)
        lt_scan_check(scanner, name.at, lt_graph_check_name(name.text, scanner->error));
}

/* The gathered names as an array, or NULL after a failure. */
static const char *const *state_names(lt_net_file *network)
{
    const lt_mentions *states = &network->names;
    bool named = false;
    for (size_t k = 0; k < states->count; k++)
        named |= states->items[k].text[0] != '\0';
    const char **names = named ? LT_NEW(&network->arena, const char *, states->count)
                               : lt_names_copy(NULL, states->count, &network->arena);
    if (!names)
        lt_scan_fail_memory(&network->scanner);
    for (size_t k = 0; names && named && k < states->count; k++) {
        check_name(&network->scanner, states->items[k]);
        names[k] = states->items[k].text;
    }
    return network->scanner.status ? NULL : names;
}

void lt_net_file_add_variable(lt_net_file *network, lt_mention name)
{
    lt_scanner *scanner = &network->scanner;
    size_t count = network->names.count, v = network->spec.n_variables;
    check_name(scanner, name);
    if (scanner->status ||
        !lt_scan_check(scanner, name.at,
                       lt_graph_check_states(count, network->all_states, scanner->error)))
        return;
    const char *const *states = state_names(network);
    if (!lt_reserve(&network->variables, &network->capacity, v + 1, sizeof *network->variables))
        lt_scan_fail_memory(scanner);
    if (scanner->status)
        return;
    network->variables[v] = (lt_declaration){.name = name};
    lt_scan_check(scanner, name.at,
                  lt_names_index(&network->variables[v].states, states, count, "state",
                                 &network->arena, scanner->error));
    network->spec.n_variables++;
    network->all_states += count;
    network->names.count = 0;
}

/* The first variable whose name an earlier one has, once lt_names_index has stopped at it. */
static const char *repeated_at(const lt_net_file *network)
{
    size_t v = 0;
    while (v + 1 < network->spec.n_variables &&
           lt_names_find(&network->index, network->variables[v].name.text) == v)
        v++;
    return network->variables[v].name.at;
}

void lt_net_file_end_variables(lt_net_file *network)
{
    lt_scanner *scanner = &network->scanner;
    size_t n = network->spec.n_variables;
    uint32_t *n_states = LT_NEW(&network->arena, uint32_t, n);
    const char **names = LT_NEW(&network->arena, const char *, n);
    const char *const **states = LT_NEW(&network->arena, const char *const *, n);
    if (network->arena.failed)
        lt_scan_fail_memory(scanner);
    if (!n)
        lt_scan_fail(scanner, scanner->at, "the file declares no variables");
    if (scanner->status)
        return;
    for (size_t v = 0; v < n; v++) {
        n_states[v] = (uint32_t)network->variables[v].states.count;
        names[v] = network->variables[v].name.text;
        states[v] = network->variables[v].states.names;
    }
    network->spec = (latens_graph_spec){.n_variables = n,
                                        .n_states = n_states,
                                        .variables = names,
                                        .states = states,
                                        .directed = true};
    latens_status status =
        lt_names_index(&network->index, names, n, "variable", &network->arena, scanner->error);
    lt_scan_check(scanner, status == LATENS_INPUT ? repeated_at(network) : scanner->at, status);
}

static uint32_t declared_variable(lt_net_file *network, lt_mention name)
{
    size_t v = lt_names_find(&network->index, name.text);
    if (v != SIZE_MAX)
        return (uint32_t)v;
    size_t nearest = lt_nearest_name(name.text, network->index.names, network->index.count);
    if (nearest == SIZE_MAX)
        lt_scan_fail(&network->scanner, name.at, "no variable \"%s\" is declared", name.text);
    else
        lt_scan_fail(&network->scanner, name.at,
                     "no variable \"%s\" is declared; did you mean \"%s\"?", name.text,
                     network->index.names[nearest]);
    return 0;
}

static void check_table_size(lt_net_file *network, size_t size, bool implied, const char *at)
{
    lt_scanner *scanner = &network->scanner;
    if (!implied && size > scanner->document->length)
        lt_scan_fail(scanner, at,
                     "the table of \"%s\" has %zu entries, more than the file could hold",
                     lt_net_file_child(network), size);
    else if (implied && network->draft.n_values + size > LATENS_GRAPH_MAX_TABLE)
        lt_scan_check(scanner, at,
                      lt_fail(scanner->error, LATENS_LIMIT,
                              "written out, the tables are past the limit of %d entries",
                              LATENS_GRAPH_MAX_TABLE));
}

bool lt_net_file_start_table(lt_net_file *network, const char *at, bool implied)
{
    lt_scanner *scanner = &network->scanner;
    size_t arity = network->arity = network->names.count, size;
    network->names.count = 0;
    for (size_t i = 0; i < lt_min(arity, LT_COUNT(network->scope)) && !scanner->status; i++)
        network->scope[i] = declared_variable(network, network->names.items[(i + 1) % arity]);
    if (scanner->status || !lt_scan_check(scanner, at, lt_check_cancel(scanner->error)) ||
        !lt_scan_check(scanner, at,
                       lt_graph_check_scope(network->spec.n_states, network->spec.n_variables,
                                            network->scope, arity, &size, scanner->error)))
        return false;
    lt_declaration *child = &network->variables[network->scope[arity - 1]];
    if (child->has_table)
        lt_scan_fail(scanner, at, "\"%s\" already has a table", child->name.text);
    else
        check_table_size(network, size, implied, at);
    if (scanner->status)
        return false;
    child->has_table = true;
    network->row_length = child->states.count;
    network->n_rows = size / network->row_length;
    lt_draft_add_factor(&network->draft, network->scope, arity, network->draft.n_values);
    network->table = lt_draft_add_values(&network->draft, NULL, size);
    if (!network->table)
        lt_scan_fail_memory(scanner);
    return !scanner->status;
}

const char *lt_net_file_child(const lt_net_file *network)
{
    return network->spec.variables[network->scope[network->arity - 1]];
}

void lt_net_file_read_table(lt_net_file *network, const char *separators, char end,
                            bool child_slowest)
{
    lt_scanner *scanner = &network->scanner;
    const char *start = scanner->at;
    size_t n_rows = network->n_rows, size = n_rows * network->row_length, count = 0;
    for (char next; (next = lt_peek(scanner)) && next != end;) {
        if (strchr(separators, next)) {
            scanner->at++;
            continue;
        }
        double value = lt_take_weight(scanner, NULL);
        if (count < size)
            network->table[child_slowest ? count % n_rows * network->row_length + count / n_rows
                                         : count] = value;
        count++;
    }
    if (count != size)
        lt_scan_fail(scanner, start,
                     "the table of \"%s\" has %zu numbers, but needs %zu: %zu states, in %zu "
                     "combinations of the parents",
                     lt_net_file_child(network), count, size, network->row_length, n_rows);
}

void lt_net_file_normalize(lt_net_file *network, size_t first, size_t count, bool weights,
                           const char *at)
{
    for (size_t r = first; r < first + count && !network->scanner.status; r++) {
        double *row = network->table + r * network->row_length;
        double sum = lt_graph_row_sum(row, network->row_length, false);
        if (weights ? sum > 0 && isfinite(sum) : lt_graph_sums_to_one(sum))
            lt_graph_normalize_row(row, network->row_length, false, sum);
        else
            lt_scan_fail(
                &network->scanner, at, "the probabilities of \"%s\"%s add up to %.6g, not 1",
                lt_net_file_child(network),
                lt_graph_row_title(&network->spec, network->scope, network->arity, r).chars, sum);
    }
}

latens_status lt_net_file_finish(lt_net_file *network, latens_graph **graph)
{
    lt_scanner *scanner = &network->scanner;
    for (size_t v = 0; v < network->spec.n_variables && !scanner->status; v++) {
        const lt_declaration *variable = &network->variables[v];
        if (!variable->has_table)
            lt_scan_fail(scanner, variable->name.at, "\"%s\" has no table of probabilities",
                         variable->name.text);
    }
    latens_status status = scanner->status;
    if (!status) {
        status = lt_draft_finish(&network->draft, &network->spec, graph, scanner->error);
        if (status)
            lt_error_within(scanner->error, "%s", scanner->document->name);
    }
    lt_draft_free(&network->draft);
    lt_arena_free(&network->arena);
    lt_free(network->variables);
    lt_free(network->names.items);
    lt_scanner_free(scanner);
    return status;
}

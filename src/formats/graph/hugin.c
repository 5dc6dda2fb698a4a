/* Hugin's NET language, for nets of discrete chance nodes:
 *
 *     node B { states = ("yes" "no"); }
 *     potential (B | A) { data = ((7 3) (2 8)); }
 *
 * The child changes fastest. As in Hugin, rows are weights, and a potential without data is
 * uniform. */
#include "formats/graph/formats.h"
#include "formats/graph/network.h"

static void skip_attribute(lt_scanner *scanner)
{
    lt_take_name(scanner, "an attribute or \"}\"");
    lt_expect(scanner, '=');
    lt_skip_to(scanner, ";}");
    lt_expect(scanner, ';');
}

static void read_list(lt_net_file *network, lt_mentions *list)
{
    lt_scanner *scanner = &network->scanner;
    list->count = 0;
    lt_expect(scanner, '=');
    lt_expect(scanner, '(');
    while (!scanner->status && !lt_accept(scanner, ')')) {
        const char *state = lt_take_name(scanner, "the name of a state");
        lt_net_file_mention(network, list, state, scanner->last);
    }
    lt_expect(scanner, ';');
}

static void read_node(lt_net_file *network)
{
    lt_scanner *scanner = &network->scanner;
    const lt_mention name = lt_net_file_take_name(network, "the name of a node");
    lt_mentions *states = &network->names, values = {0};
    lt_expect(scanner, '{');
    while (!scanner->status && !lt_accept(scanner, '}')) {
        if (lt_accept_word(scanner, "states"))
            read_list(network, states);
        else if (lt_accept_word(scanner, "state_values"))
            read_list(network, &values);
        else
            skip_attribute(scanner);
    }
    /* A numbered node may leave its labels empty. */
    for (size_t k = 0; values.count == states->count && k < states->count; k++) {
        if (!states->items[k].text[0])
            states->items[k] = values.items[k];
    }
    lt_free(values.items);
    lt_net_file_add_variable(network, name);
}

static void read_attributes(lt_net_file *network, const char *at)
{
    lt_scanner *scanner = &network->scanner;
    const char *data_at = NULL, *formula_at = NULL;
    while (!scanner->status && !lt_accept(scanner, '}')) {
        if (lt_accept_word(scanner, "data")) {
            data_at = scanner->last;
            lt_expect(scanner, '=');
            lt_net_file_read_table(network, "()", ';', false);
            lt_expect(scanner, ';');
        } else if (lt_accept_word(scanner, "model_data")) {
            formula_at = scanner->last;
            lt_skip_to(scanner, ";}");
            lt_expect(scanner, ';');
        } else {
            skip_attribute(scanner);
        }
    }
    if (formula_at && !data_at)
        lt_scan_fail(scanner, formula_at,
                     "the table of \"%s\" is given only by expressions; have Hugin generate it",
                     lt_net_file_child(network));
    for (size_t i = 0; !data_at && i < network->n_rows * network->row_length; i++)
        network->table[i] = 1;
    lt_net_file_normalize(network, 0, network->n_rows, true, data_at ? data_at : at);
}

static void read_potential(lt_net_file *network)
{
    lt_scanner *scanner = &network->scanner;
    lt_expect(scanner, '(');
    const char *at = scanner->at;
    do {
        const char *name = lt_take_name(scanner, "the name of a node");
        lt_net_file_mention(network, &network->names, name, scanner->last);
        if (network->names.count == 1 && lt_peek(scanner) != ')')
            lt_expect(scanner, '|');
    } while (!scanner->status && !lt_accept(scanner, ')'));
    lt_expect(scanner, '{');
    if (lt_net_file_start_table(network, at, true))
        read_attributes(network, at);
}

/* The first pass reads the nodes and the second the potentials, which may come before them. */
static void read_blocks(lt_net_file *network, bool potentials)
{
    lt_scanner *scanner = &network->scanner;
    scanner->at = scanner->document->text;
    while (lt_peek(scanner)) {
        lt_accept_word(scanner, "discrete");
        bool is_node = lt_accept_word(scanner, "node");
        bool is_potential = !is_node && lt_accept_word(scanner, "potential");
        if (is_node && !potentials) {
            read_node(network);
        } else if (is_potential && potentials) {
            read_potential(network);
        } else if (is_node || is_potential || lt_accept_word(scanner, "net")) {
            lt_skip_to(scanner, "{");
            lt_expect(scanner, '{');
            lt_skip_to(scanner, "}");
            lt_expect(scanner, '}');
        } else {
            lt_scan_unexpected(scanner, "\"net\", \"potential\" or a discrete \"node\" (classes, "
                                        "decisions, utilities and continuous nodes are not read)");
        }
    }
}

latens_status lt_read_hugin(const lt_document *document, latens_graph **graph, latens_error *error)
{
    lt_net_file network = {.scanner =
                               lt_scanner_over(document, (lt_syntax){"{}()=;|\"", "%"}, error)};
    read_blocks(&network, false);
    lt_net_file_end_variables(&network);
    read_blocks(&network, true);
    return lt_net_file_finish(&network, graph);
}

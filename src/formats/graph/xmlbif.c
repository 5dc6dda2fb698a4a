/* XMLBIF 0.3: a VARIABLE has a NAME and OUTCOMEs, and a DEFINITION has FOR, GIVENs and a TABLE in
 * which the child changes fastest. */
#include "base/text.h"
#include "formats/graph/formats.h"
#include "formats/graph/network.h"

#include <expat.h>
#include <string.h>

static const char blanks[] = " \t\n\r";

/* Its parents end at `parents_end` in the reader's list, and start where the last one's ended. */
typedef struct definition {
    lt_mention child, table;
    size_t parents_end;
} definition;

typedef struct xml_reader {
    lt_net_file network;
    XML_Parser parser;
    size_t depth;
    const char *block_at;   /* the VARIABLE or DEFINITION that is open */
    lt_mention name, table; /* its NAME or FOR, and its TABLE */
    const char *element_at;
    bool keeps_blanks;
    lt_text content;
    lt_mentions parents;
    definition *definitions;
    size_t n_definitions, capacity;
} xml_reader;

/* BIF is at depth 1, and NETWORK at 2. */
enum { BLOCK_DEPTH = 3, FIELD_DEPTH = 4, MOST_DEPTH = 1000 };

static const char *place(const xml_reader *reader)
{
    XML_Index index = XML_GetCurrentByteIndex(reader->parser);
    return reader->network.scanner.document->text + (index > 0 ? index : 0);
}

static const char *attribute(const char **attributes, const char *name, const char *otherwise)
{
    for (; *attributes; attributes += 2) {
        if (!lt_compare_folded(attributes[0], name))
            return attributes[1];
    }
    return otherwise;
}

static void start_element(void *context, const char *tag, const char **attributes)
{
    xml_reader *reader = context;
    lt_scanner *scanner = &reader->network.scanner;
    const char *type = attribute(attributes, "TYPE", "nature");
    if (++reader->depth == 1 && lt_compare_folded(tag, "BIF") != 0)
        lt_scan_fail(scanner, place(reader), "expected the <BIF> of XMLBIF, but found <%s>%s", tag,
                     strcmp(tag, "smile") != 0 ? ""
                                               : "; have GeNIe save the network as Hugin .net");
    if (reader->depth > MOST_DEPTH)
        lt_scan_fail(scanner, place(reader), "elements are nested past the limit of %d",
                     MOST_DEPTH);
    if (!lt_compare_folded(tag, "VARIABLE") &&
        (!lt_compare_folded(type, "decision") || !lt_compare_folded(type, "utility")))
        lt_scan_fail(scanner, place(reader),
                     "this is a %s variable, but a Bayes net has chance variables only", type);
    if (reader->depth == BLOCK_DEPTH) {
        reader->block_at = place(reader);
        reader->name = reader->table = (lt_mention){0};
        reader->network.names.count = 0;
    }
    reader->element_at = place(reader);
    reader->keeps_blanks = !strcmp(attribute(attributes, "xml:space", ""), "preserve");
    reader->content.length = 0;
}

static void add_characters(void *context, const char *characters, int length)
{
    lt_text_add(&((xml_reader *)context)->content, characters, (size_t)length);
}

static lt_mention take_content(xml_reader *reader)
{
    const char *text = reader->content.length ? reader->content.chars : "";
    text += reader->keeps_blanks ? 0 : strspn(text, blanks);
    size_t length = strlen(text);
    while (!reader->keeps_blanks && length && strchr(blanks, text[length - 1]))
        length--;
    text = lt_arena_string(&reader->network.arena, text, length);
    if (!text || reader->content.failed)
        lt_scan_fail_memory(&reader->network.scanner);
    return (lt_mention){text ? text : "", reader->element_at};
}

static void end_field(xml_reader *reader, const char *tag)
{
    lt_net_file *network = &reader->network;
    lt_mention content = take_content(reader);
    lt_mention *only = NULL;
    if (!lt_compare_folded(tag, "NAME") || !lt_compare_folded(tag, "FOR"))
        only = &reader->name;
    else if (!lt_compare_folded(tag, "TABLE"))
        only = &reader->table;
    else if (!lt_compare_folded(tag, "OUTCOME"))
        lt_net_file_mention(network, &network->names, content.text, content.at);
    else if (!lt_compare_folded(tag, "GIVEN"))
        lt_net_file_mention(network, &reader->parents, content.text, content.at);
    if (only && only->text)
        lt_scan_fail(&network->scanner, content.at, "<%s> is given twice", tag);
    if (only)
        *only = content;
}

static void end_block(xml_reader *reader, const char *tag)
{
    lt_scanner *scanner = &reader->network.scanner;
    if (!lt_compare_folded(tag, "VARIABLE")) {
        if (!reader->name.text)
            lt_scan_fail(scanner, reader->block_at, "this VARIABLE has no NAME");
        lt_net_file_add_variable(&reader->network, reader->name);
    } else if (!lt_compare_folded(tag, "DEFINITION")) {
        if (!reader->name.text || !reader->table.text)
            lt_scan_fail(scanner, reader->block_at, "a DEFINITION needs a FOR and a TABLE");
        else if (lt_reserve(&reader->definitions, &reader->capacity, reader->n_definitions + 1,
                            sizeof(definition)))
            reader->definitions[reader->n_definitions++] =
                (definition){reader->name, reader->table, reader->parents.count};
        else
            lt_scan_fail_memory(scanner);
    } else if (!lt_compare_folded(tag, "PROBABILITY")) {
        lt_scan_fail(
            scanner, reader->block_at,
            "<PROBABILITY> is from a version before XMLBIF 0.3, the one that latens reads");
    }
}

static void end_element(void *context, const char *tag)
{
    xml_reader *reader = context;
    if (reader->depth == FIELD_DEPTH)
        end_field(reader, tag);
    else if (reader->depth == BLOCK_DEPTH)
        end_block(reader, tag);
    reader->depth--;
}

static void parse(xml_reader *reader)
{
    enum { CHUNK = 1 << 20 };
    lt_scanner *scanner = &reader->network.scanner;
    const lt_document *document = scanner->document;
    XML_SetUserData(reader->parser, reader);
    XML_SetElementHandler(reader->parser, start_element, end_element);
    XML_SetCharacterDataHandler(reader->parser, add_characters);
    for (size_t done = 0; done < document->length && !scanner->status; done += CHUNK) {
        size_t size = lt_min(CHUNK, document->length - done);
        XML_Parse(reader->parser, document->text + done, (int)size,
                  done + size == document->length);
        enum XML_Error fault = XML_GetErrorCode(reader->parser);
        if (fault == XML_ERROR_NO_MEMORY)
            lt_scan_fail_memory(scanner);
        else if (fault)
            lt_scan_fail(scanner, place(reader), "the XML is not valid: %s",
                         XML_ErrorString(fault));
    }
}

static void read_definitions(xml_reader *reader)
{
    lt_net_file *network = &reader->network;
    lt_scanner *scanner = &network->scanner;
    size_t parent = 0;
    for (size_t i = 0; i < reader->n_definitions && !scanner->status; i++) {
        const definition *entry = &reader->definitions[i];
        network->names.count = 0;
        lt_net_file_mention(network, &network->names, entry->child.text, entry->child.at);
        for (; parent < entry->parents_end; parent++)
            lt_net_file_mention(network, &network->names, reader->parents.items[parent].text,
                                reader->parents.items[parent].at);
        scanner->origin = NULL;
        if (!lt_net_file_start_table(network, entry->child.at, false))
            return;
        scanner->at = entry->table.text;
        scanner->origin = entry->table.at;
        lt_net_file_read_table(network, ",", '\0', false);
        lt_net_file_normalize(network, 0, network->n_rows, false, entry->table.at);
    }
    scanner->origin = NULL;
}

latens_status lt_read_xmlbif(const lt_document *document, latens_graph **graph, latens_error *error)
{
    xml_reader reader = {.network.scanner = lt_scanner_over(document, (lt_syntax){",", ""}, error),
                         .parser = XML_ParserCreate(NULL)};
    if (!reader.parser)
        return lt_fail_memory(error);
    parse(&reader);
    XML_ParserFree(reader.parser);
    lt_net_file_end_variables(&reader.network);
    read_definitions(&reader);
    lt_free(reader.content.chars);
    lt_free(reader.parents.items);
    lt_free(reader.definitions);
    return lt_net_file_finish(&reader.network, graph);
}

static void put_element(lt_text *text, const char *tag, const char *name)
{
    static const char special[] = "&<>\r";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&#13;"};
    bool padded = strchr(blanks, name[0]) || strchr(blanks, name[strlen(name) - 1]);
    lt_put(text, "  <");
    lt_put(text, tag);
    lt_put(text, padded ? " xml:space=\"preserve\">" : ">");
    for (;; name++) {
        size_t plain = strcspn(name, special);
        lt_text_add(text, name, plain);
        name += plain;
        if (!*name)
            break;
        lt_put(text, entities[strchr(special, *name) - special]);
    }
    lt_put(text, "</");
    lt_put(text, tag);
    lt_put(text, ">\n");
}

void lt_write_xmlbif(const latens_graph *graph, lt_text *text)
{
    lt_put(text, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                 "<BIF VERSION=\"0.3\">\n<NETWORK>\n<NAME>unknown</NAME>\n");
    for (size_t v = 0; v < graph->n_variables; v++) {
        lt_put(text, "<VARIABLE TYPE=\"nature\">\n");
        put_element(text, "NAME", graph->variable_names[v]);
        for (size_t k = 0; k < graph->n_states[v]; k++)
            put_element(text, "OUTCOME", latens_graph_states(graph, v)[k]);
        lt_put(text, "</VARIABLE>\n");
    }
    for (size_t v = 0; v < graph->n_variables; v++) {
        lt_put(text, "<DEFINITION>\n");
        put_element(text, "FOR", graph->variable_names[v]);
        for (size_t i = 0; i + 1 < graph_arity(graph, v); i++)
            put_element(text, "GIVEN", graph->variable_names[graph_scope(graph, v)[i]]);
        for (size_t i = 0, size = graph_table_size(graph, v); i < size; i++)
            lt_put_weight(text, i ? " " : "  <TABLE>", graph_table(graph, v)[i], graph->logs);
        lt_put(text, "</TABLE>\n</DEFINITION>\n");
    }
    lt_put(text, "</NETWORK>\n</BIF>\n");
}

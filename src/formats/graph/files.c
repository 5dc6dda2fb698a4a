/* Choosing the reader by a file's first word, and the writer by its name. */
#include "base/text.h"
#include "formats/graph/formats.h"
#include "formats/graph/scanner.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *first_word;
    lt_graph_reader *read;
} readers[] = {
    {"MARKOV", lt_read_uai},   {"BAYES", lt_read_uai},       {"network", lt_read_bif},
    {"variable", lt_read_bif}, {"probability", lt_read_bif}, {"net", lt_read_hugin},
    {"node", lt_read_hugin},   {"discrete", lt_read_hugin},  {"class", lt_read_hugin},
};

static const struct writer {
    const char *suffix;
    lt_graph_writer *write;
    bool needs_bayes_net;
} writers[] = {
    {"uai", lt_write_uai, false},      {"bif", lt_write_bif, true},
    {"xml", lt_write_xmlbif, true},    {"bifxml", lt_write_xmlbif, true},
    {"xmlbif", lt_write_xmlbif, true}, {"dot", lt_write_dot, false},
    {"gv", lt_write_dot, false},
};

static const lt_syntax any_syntax = {"{(\"", "#%/"};

static lt_graph_reader *find_reader(lt_scanner *scanner)
{
    if (lt_peek(scanner) == '<')
        return lt_read_xmlbif;
    for (size_t i = 0; i < LT_COUNT(readers); i++) {
        if (lt_accept_word(scanner, readers[i].first_word))
            return readers[i].read;
    }
    return NULL;
}

/* After long comments, the first word may be cut short or still to come. */
static bool may_be_model(const char *start)
{
    lt_document document = {.name = "", .text = start, .length = strlen(start)};
    lt_scanner scanner = lt_scanner_over(&document, any_syntax, NULL);
    return find_reader(&scanner) || scanner.status || strlen(scanner.at) < sizeof "probability";
}

static latens_status read_any(const lt_document *document, latens_graph **graph,
                              latens_error *error)
{
    lt_scanner scanner = lt_scanner_over(document, any_syntax, error);
    lt_graph_reader *read = find_reader(&scanner);
    if (read)
        return read(document, graph, error);
    lt_scan_unexpected(&scanner, "the start of a model: MARKOV or BAYES (UAI), network (BIF), "
                                 "<BIF> (XMLBIF) or net (Hugin)");
    return scanner.status;
}

latens_status latens_graph_load(const char *path, latens_graph **graph, latens_error *error)
{
    *graph = NULL;
    lt_document document;
    latens_status status = lt_document_read(&document, path, may_be_model, error);
    if (!status)
        status = read_any(&document, graph, error);
    lt_document_free(&document);
    return status;
}

static latens_status check_bayes_net(const latens_graph *graph, latens_error *error)
{
    if (!graph->directed)
        return lt_fail(error, LATENS_INPUT,
                       "BIF and XMLBIF hold Bayes nets, but this model is undirected (as any is "
                       "once it has evidence folded in); write it as UAI");
    for (size_t i = 0; graph->logs && i < graph->n_values; i++) {
        if (isfinite(graph->values[i]) && exp(graph->values[i]) == 0)
            return lt_fail(error, LATENS_INPUT,
                           "BIF and XMLBIF cannot hold a probability of exp(%g); write it as UAI",
                           graph->values[i]);
    }
    return LATENS_OK;
}

static latens_status write_as(const latens_graph *graph, const char *format, size_t length,
                              char **text, latens_error *error)
{
    lt_graph_expand(graph);
    *text = NULL;
    for (const struct writer *w = writers; w < writers + LT_COUNT(writers); w++) {
        if (strlen(w->suffix) != length || lt_compare_folded_start(w->suffix, format, length) != 0)
            continue;
        latens_status status = w->needs_bayes_net ? check_bayes_net(graph, error) : LATENS_OK;
        if (status)
            return status;
        lt_text written = {0};
        w->write(graph, &written);
        return lt_text_finish(&written, text, error);
    }
    return lt_fail(error, LATENS_INPUT,
                   "a model cannot be written as \"%.*s\"; the formats are uai, bif, xml and dot",
                   (int)length, format);
}

latens_status latens_graph_write(const latens_graph *graph, const char *format, char **text,
                                 latens_error *error)
{
    size_t end = strlen(format);
    if (end > 3 && !lt_compare_folded(format + end - 3, ".gz"))
        end -= 3;
    size_t start = end;
    while (start && format[start - 1] != '.' && format[start - 1] != '/')
        start--;
    return write_as(graph, format + start, end - start, text, error);
}

latens_status latens_graph_save(const latens_graph *graph, const char *path, latens_error *error)
{
    char *text;
    latens_status status = latens_graph_write(graph, path, &text, error);
    if (status)
        lt_error_within(error, "%s", path);
    return status ? status : lt_write_and_free(path, text, error);
}

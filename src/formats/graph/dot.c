/* Graphviz drawings: arrows for a Bayes net; otherwise a line for each factor of two variables and
 * a small square for each factor of more. */
#include "formats/graph/formats.h"

/* Graphviz reads backslash escapes and HTML entities even inside quotes. */
static void put_label(lt_text *text, const char *name)
{
    lt_put(text, " [label=\"");
    for (const char *c = name; *c; c++) {
        if (*c == '"' || *c == '\\')
            lt_put(text, "\\");
        lt_text_add(text, c, 1);
        if (*c == '&')
            lt_put(text, "amp;");
    }
    lt_put(text, "\"];\n");
}

static void write_factor(const latens_graph *graph, size_t factor, lt_text *text)
{
    const uint32_t *scope = graph_scope(graph, factor);
    size_t arity = graph_arity(graph, factor);
    if (graph->directed) {
        for (size_t i = 0; i + 1 < arity; i++)
            lt_text_printf(text, "  v%u -> v%zu;\n", scope[i], factor);
    } else if (arity == 2) {
        lt_text_printf(text, "  v%u -- v%u;\n", scope[0], scope[1]);
    } else if (arity > 2) {
        lt_text_printf(text, "  f%zu [label=\"\", shape=square, style=filled, width=0.12];\n",
                       factor);
        for (size_t i = 0; i < arity; i++)
            lt_text_printf(text, "  f%zu -- v%u;\n", factor, scope[i]);
    }
}

void lt_write_dot(const latens_graph *graph, lt_text *text)
{
    lt_put(text,
           graph->directed ? "digraph {\n" : "strict graph {\n  layout=neato;\n  overlap=false;\n");
    for (size_t v = 0; v < graph->n_variables; v++) {
        lt_put_number(text, "  v", (double)v);
        put_label(text, graph->variable_names[v]);
    }
    for (size_t f = 0; f < graph->n_factors; f++)
        write_factor(graph, f, text);
    lt_put(text, "}\n");
}

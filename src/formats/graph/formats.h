/* The readers and writers of each format, and the pieces of text that writers share. */
#ifndef LT_FORMATS_GRAPH_FORMATS_H
#define LT_FORMATS_GRAPH_FORMATS_H

#include "base/text.h"
#include "formats/graph/document.h"
#include "graph/model.h"

typedef latens_status lt_graph_reader(const lt_document *document, latens_graph **graph,
                                      latens_error *error);
lt_graph_reader lt_read_uai, lt_read_bif, lt_read_xmlbif, lt_read_hugin;

/* Those of BIF and XMLBIF are given Bayes nets only. */
typedef void lt_graph_writer(const latens_graph *graph, lt_text *text);
lt_graph_writer lt_write_uai, lt_write_bif, lt_write_xmlbif, lt_write_dot;

void lt_put(lt_text *text, const char *chars);
/* `before`, then the number. */
void lt_put_number(lt_text *text, const char *before, double value);
/* `before`, then the weight that `value` is or is the log of, however large its exponent. */
void lt_put_weight(lt_text *text, const char *before, double value, bool is_log);
/* `before`, then the name in double quotes with backslash escapes. */
void lt_put_quoted(lt_text *text, const char *before, const char *name);

#endif

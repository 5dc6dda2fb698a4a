#include "support/fuzzing.h"

#include <math.h>
#include <string.h>

enum { MOST_ENTRIES = 4096 };

static void require_same_model(const latens_graph *first, const latens_graph *second)
{
    latens_graph_spec a = latens_graph_describe(first), b = latens_graph_describe(second);
    require(a.n_variables == b.n_variables);
    for (size_t v = 0; v < a.n_variables; v++) {
        require(a.n_states[v] == b.n_states[v]);
        require(!strcmp(latens_graph_variables(first)[v], latens_graph_variables(second)[v]));
        for (size_t k = 0; k < a.n_states[v] && k < 16; k++)
            require(!strcmp(latens_graph_states(first, v)[k], latens_graph_states(second, v)[k]));
    }
    latens_graph_query query = {.max_operations = 1e5};
    latens_graph_outcome x, y;
    if (ran(latens_graph_log_z(first, &query, &x, &fuzz_error)) &&
        ran(latens_graph_log_z(second, &query, &y, &fuzz_error)))
        require(x.log_value == y.log_value ||
                fabs(x.log_value - y.log_value) <= 1e-6 * (1 + fabs(x.log_value)));
}

void fuzz_graph(const uint8_t *bytes, size_t size, const char *format)
{
    latens_graph *graph, *again;
    if (!accepted(latens_graph_load(file_of(bytes, size), &graph, &fuzz_error)))
        return;
    char *text;
    if (latens_graph_factor_entries(graph) <= MOST_ENTRIES &&
        accepted(latens_graph_write(graph, format, &text, &fuzz_error))) {
        must(latens_graph_load(file_of(text, strlen(text)), &again, &fuzz_error));
        require_same_model(graph, again);
        latens_graph_destroy(again);
        latens_free(text);
    }
    latens_graph_destroy(graph);
}

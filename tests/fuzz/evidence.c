/* UAI evidence files. */
#include "support/fuzzing.h"

enum { N = 4 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const uint32_t n_states[N] = {2, 3, 1, 12};
    static latens_graph *graph;
    if (!graph) {
        latens_graph_spec spec = {
            .n_variables = N, .n_states = n_states, .scope_start = (const size_t[]){0}};
        must(latens_graph_create(&spec, &graph, &fuzz_error));
    }
    const char *path = file_of(bytes, size);
    int32_t *given;
    size_t n_samples;
    if (accepted(latens_graph_load_evidence(graph, path, &given, &n_samples, &fuzz_error))) {
        for (size_t i = 0; i < n_samples * N; i++)
            require(given[i] >= LATENS_GRAPH_FREE && given[i] < (int32_t)n_states[i % N]);
        latens_free(given);
    }
    return 0;
}

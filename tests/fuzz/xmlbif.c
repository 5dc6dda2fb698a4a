/* Bayes nets in XMLBIF. */
#include "support/fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_graph(bytes, size, "xml");
    return 0;
}

/* Bayes nets in Hugin's NET language. */
#include "support/fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_graph(bytes, size, "uai");
    return 0;
}

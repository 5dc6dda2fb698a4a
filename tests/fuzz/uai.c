/* UAI models, and the names in their comments. */
#include "support/fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_graph(bytes, size, "uai");
    return 0;
}

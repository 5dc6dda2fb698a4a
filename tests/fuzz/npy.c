/* NumPy's .npy files, as the command reads them. */
#include "support/fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_table(bytes, size);
    return 0;
}

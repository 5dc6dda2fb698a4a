/* Delimited text, with its headers, dates and missing values. */
#include "support/fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_table(bytes, size);
    return 0;
}

/* FASTA, as the library reads it and as the command does. */
#include "support/fuzzing.h"

#include <string.h>

static void check(const latens_fasta *fasta)
{
    const latens_table *table = &fasta->table;
    size_t n_rows = 0;
    for (size_t s = 0; s < table->n_sequences; s++) {
        n_rows += table->lengths[s];
        require(!strchr(fasta->names[s], '\n'));
    }
    require(n_rows == table->n_rows);
    const int8_t *codes = table->columns->values;
    for (size_t row = 0; row < n_rows; row++)
        require(codes[row] >= -1 && codes[row] < (int)table->columns->n_labels);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const char *const alphabets[] = {NULL, "ACDEFGHIKLMNPQRSTVWY", "aAcC01"};
    const char *path = file_of(bytes, size);
    for (size_t i = 0; i < sizeof alphabets / sizeof *alphabets; i++) {
        latens_fasta *fasta;
        if (accepted(latens_fasta_read(path, alphabets[i], &fasta, &fuzz_error))) {
            check(fasta);
            latens_fasta_destroy(fasta);
        }
    }
    fuzz_table(bytes, size);
    return 0;
}

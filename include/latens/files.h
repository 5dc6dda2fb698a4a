/* Models and sequences in files. Any file that is read may be gzipped, and "-" is standard input.
 * A file that is written is replaced whole or not at all, and is gzipped if its name ends in .gz.
 */
#ifndef LATENS_FILES_H
#define LATENS_FILES_H

#include <latens/hmm.h>

/* ---- Hidden Markov models as JSON, which reads back to the same bits ---- */

LATENS_CALL latens_hmm_load(const char *path, latens_hmm **model, latens_error *error);
LATENS_CALL latens_hmm_save(const latens_hmm *model, const char *path, latens_error *error);

LATENS_CALL latens_hmm_from_json(const char *text, size_t length, latens_hmm **model,
                                 latens_error *error);
/* The caller frees *text with latens_free. */
LATENS_CALL latens_hmm_to_json(const latens_hmm *model, char **text, latens_error *error);

/* ---- FASTA ---- */

/* Everything it points to is its own, and goes with latens_fasta_destroy. */
typedef struct latens_fasta {
    /* A sequence for each record, in one unnamed LATENS_INT8 column. Its labels are the letters of
     * the alphabet, and a missing value is -1. */
    latens_table table;
    const char *const *names; /* of the records: each header line up to its first space */
} latens_fasta;

/* `alphabet` has a character for each symbol; NULL stands for "ACGT". Letters match in either case,
 * unless the alphabet has both. Outside the alphabet, gaps and the codes for ambiguous bases (or,
 * in an alphabet of more than bases, for ambiguous amino acids) are missing values, U and T stand
 * for each other, and anything else is an error. */
LATENS_CALL latens_fasta_read(const char *path, const char *alphabet, latens_fasta **fasta,
                              latens_error *error);
LATENS_API void latens_fasta_destroy(latens_fasta *fasta);

#endif

/* Reading FASTA record by record, and a record in parts. See latens_fasta_read for the rules. */
#ifndef LT_FORMATS_FASTA_H
#define LT_FORMATS_FASTA_H

#include "base/text.h"
#include "formats/file.h"

enum { LT_MOST_LETTERS = 94 };

/* Not to be moved once open. */
typedef struct lt_fasta_reader {
    lt_input *input;
    size_t line;
    bool at_line_start;
    lt_text name; /* of the current record */
    size_t n_labels;
    const char *labels[LT_MOST_LETTERS];
    char letters[LT_MOST_LETTERS][2];
    int8_t codes[256];
} lt_fasta_reader;

/* Whether the first line that is not empty or a comment is a record's header. */
bool lt_is_fasta(const char *start, size_t length);

/* Close the reader after a failure too. */
latens_status lt_fasta_open(lt_fasta_reader *reader, lt_input *input, const char *alphabet,
                            latens_error *error) LATENS_MUST_CHECK;
void lt_fasta_close(lt_fasta_reader *reader);

/* Call at the start of the file, and after each record's end. */
latens_status lt_fasta_next_record(lt_fasta_reader *reader, bool *found,
                                   latens_error *error) LATENS_MUST_CHECK;

/* Reads up to `room` letters of the current record: fewer only at its end. */
latens_status lt_fasta_read_letters(lt_fasta_reader *reader, int8_t *codes, size_t room,
                                    size_t *count, latens_error *error) LATENS_MUST_CHECK;

#endif

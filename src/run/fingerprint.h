/* What ties a saved state to its model, data and options: a checksum under each of a few names.
 *
 * `what` is static text in the user's words ("data", "model", "seed"), which a refusal repeats.
 * Marks under one name add up. The names, and what is marked in which order, are part of the
 * format: mark what the caller gave and nothing computed from it, whose bits may depend on the
 * machine, and mark an option that is added later only when it is not at its default. */
#ifndef LT_RUN_FINGERPRINT_H
#define LT_RUN_FINGERPRINT_H

#include "base/archive.h"

#include <latens/table.h>

enum { LT_MOST_MARKS = 48 };

typedef struct lt_fingerprint {
    const char *names[LT_MOST_MARKS];
    uint32_t sums[LT_MOST_MARKS];
    size_t count;
} lt_fingerprint;

typedef void lt_identify_function(lt_fingerprint *print, const void *subject);

/* A NULL array or text is marked as absent. */
void lt_mark_bytes(lt_fingerprint *print, const char *what, const void *bytes, size_t size);
void lt_mark_count(lt_fingerprint *print, const char *what, uint64_t value);
void lt_mark_sizes(lt_fingerprint *print, const char *what, const size_t *values, size_t count);
void lt_mark_number(lt_fingerprint *print, const char *what, double value);
void lt_mark_numbers(lt_fingerprint *print, const char *what, const double *values, size_t count);
void lt_mark_text(lt_fingerprint *print, const char *what, const char *text);
void lt_mark_texts(lt_fingerprint *print, const char *what, const char *const *texts, size_t count);
/* Values count, and not their type or stride. The table must have passed lt_table_check. */
void lt_mark_column(lt_fingerprint *print, const char *what, const latens_column *column,
                    size_t n_rows);
void lt_mark_table(lt_fingerprint *print, const char *what, const latens_table *table);

/* Writes the fingerprint of a call. Or reads one and, if it is another's, returns false with
 * `objection` set to words such as "differs from this run in its data, seed". */
typedef struct lt_objection {
    char chars[400];
} lt_objection;
bool lt_archive_identity(lt_archive *archive, const char *call, const lt_fingerprint *print,
                         lt_objection *objection);

#endif

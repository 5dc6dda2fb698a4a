/* A state as a list of named, typed fields. One function both writes and reads a state, by naming
 * its fields in order:
 *
 *     lt_archive_size(archive, "row", &walk->row, walk->n_rows);
 *     lt_archive_doubles(archive, "path", walk->path, walk->row);
 *
 * What is stored must open on every machine and in every later release. So store no structs, and
 * nothing whose layout depends on the kernel set or the thread count; and read a field that is
 * added later only where lt_archive_has finds it. What is read is not to be trusted: bound whatever
 * indexes or sizes memory.
 *
 * Failure is sticky. After it nothing is read or written, and values stay as they were. */
#ifndef LT_BASE_ARCHIVE_H
#define LT_BASE_ARCHIVE_H

#include "base/common.h"

typedef struct lt_archive {
    bool reading;
    latens_status status; /* a function that fails on the way may store its status here */
    latens_error *error;

    unsigned char *bytes;
    size_t size, capacity; /* of `bytes`; a writer owns them */
    size_t at;             /* where a reader is */
} lt_archive;

typedef void lt_archive_function(lt_archive *archive, void *state);

/* Whether values are being read, and all so far were good: the time to rebuild what follows from
 * them. */
static inline bool lt_archive_restoring(const lt_archive *archive)
{
    return archive->reading && !archive->status;
}

/* Arrays. The count that is stored must be `count`. */
void lt_archive_doubles(lt_archive *archive, const char *name, double *values, size_t count);
void lt_archive_words(lt_archive *archive, const char *name, uint64_t *values, size_t count);
void lt_archive_bytes(lt_archive *archive, const char *name, uint8_t *values, size_t count);
/* These refuse values outside `least` (or 0) to `most`, both included. */
void lt_archive_sizes(lt_archive *archive, const char *name, size_t *values, size_t count,
                      size_t most);
void lt_archive_indices(lt_archive *archive, const char *name, uint32_t *values, size_t count,
                        uint32_t most);
void lt_archive_ints(lt_archive *archive, const char *name, int32_t *values, size_t count,
                     int32_t least, int32_t most);

void lt_archive_double(lt_archive *archive, const char *name, double *value);
void lt_archive_size(lt_archive *archive, const char *name, size_t *value, size_t most);
void lt_archive_flag(lt_archive *archive, const char *name, bool *value);
/* For enums: `x = (kind)lt_archive_choice(archive, "x", x, LAST)`. Their numbers become format. */
size_t lt_archive_choice(lt_archive *archive, const char *name, size_t value, size_t most);
/* Terminated text in a buffer of `size` bytes. */
void lt_archive_text(lt_archive *archive, const char *name, char *text, size_t size);

/* A bound for the count of items still to come, of `size` bytes each, so that a bad count cannot
 * ask for more memory than the file holds. */
size_t lt_archive_room(const lt_archive *archive, size_t size);
/* Whether the next field has this name; always true when writing. */
bool lt_archive_has(const lt_archive *archive, const char *name);
/* Refuses what was read unless `holds`, blaming the field `name`. Returns whether all is well. */
bool lt_archive_require(lt_archive *archive, bool holds, const char *name);
/* Fails for lack of memory unless `got`. Returns whether all is well. */
bool lt_archive_allocated(lt_archive *archive, bool got);

/* The fields between these two calls form one field. The first returns what the second needs. */
size_t lt_archive_open_group(lt_archive *archive, const char *name);
void lt_archive_close_group(lt_archive *archive, size_t group);
/* Moves a reader past a group, unread. */
void lt_archive_skip_group(lt_archive *archive, const char *name);

#endif

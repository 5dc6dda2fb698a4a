/* The envelope of a checkpoint or a saved filter: a signature, a version, who wrote it, an archive,
 * and a checksum. docs/formats.md describes it. */
#ifndef LT_RUN_CONTAINER_H
#define LT_RUN_CONTAINER_H

#include "run/fingerprint.h"

enum { LT_SIGNATURE_SIZE = 8 };

typedef struct lt_origin {
    char release[32], kernels[32];
    uint64_t seed;
    uint32_t tag; /* a checksum of the caller's */
} lt_origin;

lt_origin lt_this_origin(void);

/* What stands before and after an archive's bytes. Free head.bytes, also after a failure. */
typedef struct lt_envelope {
    lt_archive head;
    uint32_t checksum;
} lt_envelope;
latens_status lt_envelope_make(lt_envelope *envelope, lt_origin origin, const lt_archive *body,
                               latens_error *error) LATENS_MUST_CHECK;

/* Whether these bytes could be the start of a container. */
bool lt_is_signed(const void *bytes, size_t size);

/* Checks a container, and points the reader `body` at its archive. A message starts with `title`.
 */
latens_status lt_envelope_open(const void *bytes, size_t size, const char *title, lt_origin *origin,
                               lt_archive *body, latens_error *error) LATENS_MUST_CHECK;

/* Completes the message of a reader that has failed, and returns its status. */
latens_status lt_blame_damage(const lt_archive *reader, const char *title);

/* A state that is saved on request, such as an online filter's. `identify` is given `state`, and is
 * NULL where the archive holds the model too. */
typedef struct lt_packing {
    const char *name;
    lt_identify_function *identify;
    lt_archive_function *archive;
    void *state;
    uint64_t seed; /* of a state that draws, for latens_state_seed */
} lt_packing;

/* The bytes are freed with lt_free. */
latens_status lt_pack(const lt_packing *packing, void **bytes, size_t *size,
                      latens_error *error) LATENS_MUST_CHECK;
/* A failure can leave the state half read, so read into a fresh one. */
latens_status lt_unpack(const lt_packing *packing, const void *bytes, size_t size,
                        latens_error *error) LATENS_MUST_CHECK;

#endif

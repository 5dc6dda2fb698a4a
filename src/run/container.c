#include "run/container.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/output.h"

#include <latens/checkpoint.h>

#include <stdio.h>
#include <string.h>
#include <zlib.h>

enum { VERSION = 1 };

static const unsigned char signature[LT_SIGNATURE_SIZE] = {0x89, 'l', 'a', 't',
                                                           'e',  'n', 's', '\n'};

static const char state_title[] = "the saved state";

lt_origin lt_this_origin(void)
{
    lt_origin origin = {0};
    snprintf(origin.release, sizeof origin.release, "%s", latens_version());
    snprintf(origin.kernels, sizeof origin.kernels, "%s", latens_simd());
    return origin;
}

static void archive_origin(lt_archive *archive, lt_origin *origin)
{
    lt_archive_text(archive, "release", origin->release, sizeof origin->release);
    lt_archive_text(archive, "kernels", origin->kernels, sizeof origin->kernels);
    lt_archive_words(archive, "seed", &origin->seed, 1);
    lt_archive_indices(archive, "tag", &origin->tag, 1, UINT32_MAX);
}

latens_status lt_envelope_make(lt_envelope *envelope, lt_origin origin, const lt_archive *body,
                               latens_error *error)
{
    lt_archive *head = &envelope->head;
    *head = (lt_archive){.error = error, .size = sizeof signature};
    lt_archive_choice(head, "version", VERSION, VERSION);
    archive_origin(head, &origin);
    if (head->status)
        return head->status;
    memcpy(head->bytes, signature, sizeof signature);
    const uLong sum = crc32_z(0, head->bytes, head->size);
    envelope->checksum = (uint32_t)(body->size ? crc32_z(sum, body->bytes, body->size) : sum);
    return LATENS_OK;
}

bool lt_is_signed(const void *bytes, size_t size)
{
    return !size || !memcmp(bytes, signature, lt_min(size, sizeof signature));
}

latens_status lt_blame_damage(const lt_archive *reader, const char *title)
{
    if (reader->status == LATENS_INPUT || reader->status == LATENS_IMPOSSIBLE)
        lt_error_within(reader->error, "%s is damaged", title);
    return reader->status;
}

latens_status lt_envelope_open(const void *bytes, size_t size, const char *title, lt_origin *origin,
                               lt_archive *body, latens_error *error)
{
    uint32_t checksum;
    if (!lt_is_signed(bytes, size))
        return lt_fail(error, LATENS_INPUT, "%s was not saved by latens", title);
    if (size < sizeof signature + sizeof checksum)
        return lt_fail(error, LATENS_INPUT, "%s is damaged: it is %s", title,
                       size ? "cut short" : "empty");
    size -= sizeof checksum;
    memcpy(&checksum, (const char *)bytes + size, sizeof checksum);
    if (checksum != crc32_z(0, bytes, size))
        return lt_fail(error, LATENS_INPUT, "%s is damaged: its checksum is wrong", title);
    *body = (lt_archive){.reading = true,
                         .error = error,
                         .bytes = (unsigned char *)bytes,
                         .size = size,
                         .at = sizeof signature};
    const size_t version = lt_archive_choice(body, "version", 0, SIZE_MAX);
    if (version > VERSION)
        return lt_fail(error, LATENS_INPUT,
                       "%s has format version %zu, and this release reads up to %d; upgrade latens",
                       title, version, VERSION);
    archive_origin(body, origin);
    return lt_blame_damage(body, title);
}

static bool archive_packing(lt_archive *archive, const lt_packing *packing, lt_objection *objection)
{
    lt_fingerprint print = {0};
    if (packing->identify)
        packing->identify(&print, packing->state);
    if (!lt_archive_identity(archive, packing->name, &print, objection))
        return false;
    const size_t group = lt_archive_open_group(archive, "state");
    if (!archive->status)
        packing->archive(archive, packing->state);
    lt_archive_close_group(archive, group);
    return true;
}

latens_status lt_pack(const lt_packing *packing, void **bytes, size_t *size, latens_error *error)
{
    lt_archive body = {.error = error};
    lt_envelope envelope = {0};
    lt_origin origin = lt_this_origin();
    origin.seed = packing->seed;
    *bytes = NULL;
    archive_packing(&body, packing, &(lt_objection){0});
    latens_status status =
        body.status ? body.status : lt_envelope_make(&envelope, origin, &body, error);
    const size_t head_size = envelope.head.size;
    *size = head_size + body.size + sizeof envelope.checksum;
    unsigned char *whole = status ? NULL : lt_alloc(*size, 1);
    if (whole) {
        memcpy(whole, envelope.head.bytes, head_size);
        memcpy(whole + head_size, body.bytes, body.size);
        memcpy(whole + head_size + body.size, &envelope.checksum, sizeof envelope.checksum);
        *bytes = whole;
    }
    lt_free(envelope.head.bytes);
    lt_free(body.bytes);
    return status || whole ? status : lt_fail_memory(error);
}

latens_status lt_unpack(const lt_packing *packing, const void *bytes, size_t size,
                        latens_error *error)
{
    lt_archive body;
    lt_origin origin;
    lt_objection objection;
    latens_status status = lt_envelope_open(bytes, size, state_title, &origin, &body, error);
    if (status)
        return status;
    if (!archive_packing(&body, packing, &objection))
        return lt_fail(error, LATENS_INPUT, "%s %s", state_title, objection.chars);
    return lt_blame_damage(&body, state_title);
}

latens_status latens_state_seed(const void *bytes, size_t size, uint64_t *seed, latens_error *error)
{
    lt_archive body;
    lt_origin origin = {0};
    latens_status status = lt_envelope_open(bytes, size, state_title, &origin, &body, error);
    *seed = origin.seed;
    return status;
}

latens_status latens_write_state(const char *path, const void *bytes, size_t size,
                                 latens_error *error)
{
    lt_output output;
    latens_status status = lt_output_open(&output, path, error);
    if (status)
        return status;
    fwrite(bytes, 1, size, output.stream);
    return lt_output_close(&output, LATENS_OK, error);
}

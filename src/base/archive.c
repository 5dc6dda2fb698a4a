/* A field is the length of its name in a byte, the name, a letter for its type, its count in eight
 * bytes, and its values. A group's count is that of its bytes. */
#include "base/archive.h"

#include "base/error.h"
#include "base/memory.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "archives are little-endian");

typedef struct field_type {
    unsigned char letter;
    size_t size;
} field_type;

static const field_type float64 = {'d', 8}, unsigned64 = {'Q', 8}, unsigned32 = {'I', 4},
                        signed32 = {'i', 4}, byte = {'B', 1}, character = {'s', 1},
                        group_byte = {'g', 1};

bool lt_archive_require(lt_archive *archive, bool holds, const char *name)
{
    if (!holds && lt_archive_restoring(archive))
        archive->status = lt_fail(archive->error, LATENS_INPUT, "its \"%s\" is not valid", name);
    return !archive->status;
}

bool lt_archive_allocated(lt_archive *archive, bool got)
{
    if (!got && !archive->status)
        archive->status = lt_fail_memory(archive->error);
    return !archive->status;
}

size_t lt_archive_room(const lt_archive *archive, size_t size)
{
    return archive->reading ? (archive->size - archive->at) / lt_max(size, 1) : SIZE_MAX;
}

static size_t head_size(const char *name)
{
    return 1 + strlen(name) + 1 + sizeof(uint64_t);
}

bool lt_archive_has(const lt_archive *archive, const char *name)
{
    if (!archive->reading)
        return true;
    if (archive->status || lt_archive_room(archive, 1) < head_size(name))
        return false;
    const unsigned char *head = archive->bytes + archive->at;
    return head[0] == strlen(name) && !memcmp(head + 1, name, head[0]);
}

/* Each of these two passes a field, and returns where its values are, or NULL. */
static unsigned char *write_head(lt_archive *archive, const char *name, field_type type,
                                 uint64_t count)
{
    const size_t start = archive->size, end = start + head_size(name) + count * type.size;
    if (archive->status ||
        !lt_archive_allocated(archive, lt_reserve(&archive->bytes, &archive->capacity, end, 1)))
        return NULL;
    unsigned char *head = archive->bytes + start;
    head[0] = (unsigned char)strlen(name);
    memcpy(head + 1, name, head[0]);
    head[1 + head[0]] = type.letter;
    memcpy(head + 2 + head[0], &count, sizeof count);
    archive->size = end;
    return head + head_size(name);
}

static unsigned char *read_head(lt_archive *archive, const char *name, field_type type,
                                uint64_t *count)
{
    if (!lt_archive_require(archive, lt_archive_has(archive, name), name))
        return NULL;
    unsigned char *head = archive->bytes + archive->at;
    memcpy(count, head + 2 + head[0], sizeof *count);
    archive->at += head_size(name);
    if (!lt_archive_require(archive,
                            head[1 + head[0]] == type.letter &&
                                *count <= lt_archive_room(archive, type.size),
                            name))
        return NULL;
    archive->at += *count * type.size;
    return head + head_size(name);
}

static unsigned char *pass_field(lt_archive *archive, const char *name, field_type type,
                                 size_t count)
{
    if (!archive->reading)
        return write_head(archive, name, type, count);
    uint64_t stored = 0;
    unsigned char *values = read_head(archive, name, type, &stored);
    return lt_archive_require(archive, stored == count, name) ? values : NULL;
}

static void transfer(const lt_archive *archive, unsigned char *stored, void *values, size_t size)
{
    if (stored && size && !archive->status)
        memcpy(archive->reading ? values : stored, archive->reading ? stored : values, size);
}

static void archive_array(lt_archive *archive, const char *name, field_type type, void *values,
                          size_t count)
{
    transfer(archive, pass_field(archive, name, type, count), values, count * type.size);
}

void lt_archive_doubles(lt_archive *archive, const char *name, double *values, size_t count)
{
    archive_array(archive, name, float64, values, count);
}

void lt_archive_words(lt_archive *archive, const char *name, uint64_t *values, size_t count)
{
    archive_array(archive, name, unsigned64, values, count);
}

void lt_archive_bytes(lt_archive *archive, const char *name, uint8_t *values, size_t count)
{
    archive_array(archive, name, byte, values, count);
}

void lt_archive_sizes(lt_archive *archive, const char *name, size_t *values, size_t count,
                      size_t most)
{
    unsigned char *stored = pass_field(archive, name, unsigned64, count);
    for (size_t i = 0; stored && i < count; i++) {
        uint64_t word = archive->reading ? 0 : values[i];
        transfer(archive, stored + i * sizeof word, &word, sizeof word);
        if (archive->reading && lt_archive_require(archive, word <= most, name))
            values[i] = (size_t)word;
    }
}

void lt_archive_indices(lt_archive *archive, const char *name, uint32_t *values, size_t count,
                        uint32_t most)
{
    unsigned char *stored = pass_field(archive, name, unsigned32, count);
    for (size_t i = 0; stored && archive->reading && i < count; i++) {
        uint32_t value;
        memcpy(&value, stored + i * sizeof value, sizeof value);
        lt_archive_require(archive, value <= most, name);
    }
    transfer(archive, stored, values, count * sizeof *values);
}

void lt_archive_ints(lt_archive *archive, const char *name, int32_t *values, size_t count,
                     int32_t least, int32_t most)
{
    unsigned char *stored = pass_field(archive, name, signed32, count);
    for (size_t i = 0; stored && archive->reading && i < count; i++) {
        int32_t value;
        memcpy(&value, stored + i * sizeof value, sizeof value);
        lt_archive_require(archive, least <= value && value <= most, name);
    }
    transfer(archive, stored, values, count * sizeof *values);
}

void lt_archive_double(lt_archive *archive, const char *name, double *value)
{
    lt_archive_doubles(archive, name, value, 1);
}

void lt_archive_size(lt_archive *archive, const char *name, size_t *value, size_t most)
{
    lt_archive_sizes(archive, name, value, 1, most);
}

size_t lt_archive_choice(lt_archive *archive, const char *name, size_t value, size_t most)
{
    lt_archive_size(archive, name, &value, most);
    return value;
}

void lt_archive_flag(lt_archive *archive, const char *name, bool *value)
{
    const bool stored = lt_archive_choice(archive, name, *value, 1);
    if (archive->reading)
        *value = stored;
}

void lt_archive_text(lt_archive *archive, const char *name, char *text, size_t size)
{
    if (!archive->reading) {
        archive_array(archive, name, character, text, strlen(text));
        return;
    }
    uint64_t length = 0;
    unsigned char *stored = read_head(archive, name, character, &length);
    if (!lt_archive_require(archive, length < size, name))
        return;
    transfer(archive, stored, text, length);
    text[length] = 0;
}

/* A writer remembers where the group's fields start, and a reader where they end. */
size_t lt_archive_open_group(lt_archive *archive, const char *name)
{
    if (!archive->reading) {
        write_head(archive, name, group_byte, 0);
        return archive->size;
    }
    uint64_t size = 0;
    if (!read_head(archive, name, group_byte, &size))
        return 0;
    archive->at -= size;
    return archive->at + size;
}

void lt_archive_close_group(lt_archive *archive, size_t group)
{
    if (archive->reading) {
        lt_archive_require(archive, archive->at == group, "length");
    } else if (!archive->status) {
        const uint64_t size = archive->size - group;
        memcpy(archive->bytes + group - sizeof size, &size, sizeof size);
    }
}

void lt_archive_skip_group(lt_archive *archive, const char *name)
{
    read_head(archive, name, group_byte, &(uint64_t){0});
}

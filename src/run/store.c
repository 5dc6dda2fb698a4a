#include "run/store.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static latens_status cannot(const char *verb, const lt_store *store, latens_error *error)
{
    return lt_fail(error, LATENS_IO, "cannot %s %s: %s", verb, store->title, strerror(errno));
}

/* A lock counts only if its file was not removed meanwhile, by a run that was ending. Where the
 * file system has no locks, the run goes without. */
static latens_status take_lock(lt_store *store, latens_error *error)
{
    for (;;) {
        const int lock = openat(store->folder, store->lock_name,
                                O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (lock < 0)
            return cannot("write", store, error);
        if (flock(lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
            close(lock);
            return lt_fail(error, LATENS_IO, "%s is in use by another run", store->title);
        }
        struct stat held;
        if (fstat(lock, &held) || held.st_nlink) {
            store->lock = lock;
            return LATENS_OK;
        }
        close(lock);
    }
}

latens_status lt_store_open(lt_store *store, const char *path, lt_arena *arena, latens_error *error)
{
    *store = (lt_store){lt_arena_printf(arena, "checkpoint %s", path), .folder = -1, .lock = -1};
    char resolved[PATH_MAX];
    if (realpath(path, resolved))
        path = resolved;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *folder = slash ? lt_arena_string(arena, path, (size_t)(name - path)) : ".";
    store->name = lt_arena_printf(arena, "%s", name);
    store->temporary = lt_arena_printf(arena, ".%s.tmp", name);
    store->lock_name = lt_arena_printf(arena, ".%s.lock", name);
    if (arena->failed)
        return lt_fail_memory(error);
    struct stat file;
    if (!*name || (!stat(path, &file) && !S_ISREG(file.st_mode)))
        return lt_fail(error, LATENS_INPUT, "%s must be an ordinary file", store->title);
    store->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->folder < 0)
        return cannot("write", store, error);
    latens_status status = take_lock(store, error);
    if (!status)
        unlinkat(store->folder, store->temporary, 0);
    return status;
}

void lt_store_close(lt_store *store)
{
    if (store->lock >= 0) {
        unlinkat(store->folder, store->lock_name, 0);
        close(store->lock);
    }
    if (store->folder >= 0)
        close(store->folder);
}

/* Reads until there are `wanted` bytes, or no more. */
static bool read_up_to(int file, unsigned char *bytes, size_t *size, size_t wanted)
{
    while (*size < wanted) {
        const ssize_t got = read(file, bytes + *size, wanted - *size);
        if (got > 0)
            *size += (size_t)got;
        else if (!got || errno != EINTR)
            return !got;
    }
    return true;
}

static latens_status read_file(const lt_store *store, int file, unsigned char **bytes, size_t *size,
                               latens_error *error)
{
    struct stat facts;
    unsigned char start[LT_SIGNATURE_SIZE];
    if (fstat(file, &facts) || !read_up_to(file, start, size, sizeof start))
        return cannot("read", store, error);
    const size_t wanted = lt_is_signed(start, *size) ? lt_max((size_t)facts.st_size, *size) : *size;
    if (!(*bytes = lt_alloc(wanted, 1)))
        return lt_fail_memory(error);
    memcpy(*bytes, start, *size);
    return read_up_to(file, *bytes, size, wanted) ? LATENS_OK : cannot("read", store, error);
}

latens_status lt_store_read(const lt_store *store, unsigned char **bytes, size_t *size,
                            latens_error *error)
{
    *bytes = NULL, *size = 0;
    const int file = openat(store->folder, store->name, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT ? LATENS_OK : cannot("read", store, error);
    latens_status status = read_file(store, file, bytes, size, error);
    close(file);
    return status;
}

static bool write_all(int file, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t put = write(file, (const char *)bytes + done, size - done);
        if (put >= 0)
            done += (size_t)put;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

static latens_status replace_file(const lt_store *store, const lt_envelope *envelope,
                                  const lt_archive *body, latens_error *error)
{
    const int folder = store->folder;
    const int file =
        openat(folder, store->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0)
        return cannot("write", store, error);
    struct stat old;
    if (!fstatat(folder, store->name, &old, 0))
        fchmod(file, old.st_mode & 0777);
    latens_status status = LATENS_OK;
    if (!write_all(file, envelope->head.bytes, envelope->head.size) ||
        !write_all(file, body->bytes, body->size) ||
        !write_all(file, &envelope->checksum, sizeof envelope->checksum) || fsync(file))
        status = cannot("write", store, error);
    if (close(file) && !status)
        status = cannot("write", store, error);
    if (!status && renameat(folder, store->temporary, folder, store->name))
        status = cannot("write", store, error);
    if (status)
        unlinkat(folder, store->temporary, 0);
    else
        fsync(folder); /* which some file systems do not offer */
    return status;
}

latens_status lt_store_write(const lt_store *store, lt_origin origin, const lt_archive *body,
                             latens_error *error)
{
    lt_envelope envelope;
    latens_status status = lt_envelope_make(&envelope, origin, body, error);
    if (!status)
        status = replace_file(store, &envelope, body, error);
    lt_free(envelope.head.bytes);
    return status;
}

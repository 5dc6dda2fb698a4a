#include "base/output.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

latens_status lt_fail_file(const char *verb, const char *name, latens_error *error)
{
    if (errno == ENOMEM)
        return lt_fail_memory(error);
    return lt_fail(error, LATENS_IO, "cannot %s %s: %s", verb, name, strerror(errno ? errno : EIO));
}

static latens_status name_temporary(lt_output *output, latens_error *error)
{
    const char *slash = strrchr(output->path, '/');
    lt_text name = {0};
    lt_text_add(&name, output->path, slash ? (size_t)(slash - output->path) + 1 : 0);
    lt_text_printf(&name, ".latens-%" PRIx64 ".tmp", latens_random_seed());
    return lt_text_finish(&name, &output->temporary, error);
}

latens_status lt_output_open(lt_output *output, const char *path, latens_error *error)
{
    struct stat old;
    bool exists = stat(path, &old) == 0, direct = exists && !S_ISREG(old.st_mode);
    *output = (lt_output){.path = exists && !direct ? realpath(path, NULL) : strdup(path)};
    if (!output->path)
        return lt_fail_file("write", path, error);
    latens_status status = direct ? LATENS_OK : name_temporary(output, error);
    if (!status && exists && access(path, W_OK))
        status = lt_fail_file("write", path, error);
    if (!status) {
        output->stream = direct ? fopen(path, "wbe") : fopen(output->temporary, "wbxe");
        if (!output->stream)
            status = lt_fail_file("write", path, error);
        else if (exists && !direct)
            fchmod(fileno(output->stream), old.st_mode & 0777);
    }
    return status ? lt_output_close(output, status, error) : LATENS_OK;
}

latens_status lt_output_close(lt_output *output, latens_status status, latens_error *error)
{
    if (output->stream) {
        if (!status && (fflush(output->stream) || ferror(output->stream) ||
                        (output->temporary && fsync(fileno(output->stream)))))
            status = lt_fail_file("write", output->path, error);
        if (fclose(output->stream) && !status)
            status = lt_fail_file("write", output->path, error);
        if (output->temporary && !status && rename(output->temporary, output->path))
            status = lt_fail_file("write", output->path, error);
        if (output->temporary && status)
            unlink(output->temporary);
    }
    lt_free(output->temporary);
    lt_free(output->path);
    *output = (lt_output){0};
    return status;
}

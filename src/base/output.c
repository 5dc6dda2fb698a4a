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

static latens_status cannot_write(const char *path, int cause, latens_error *error)
{
    return lt_fail(error, LATENS_IO, "cannot write %s: %s", path, strerror(cause ? cause : EIO));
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
        return cannot_write(path, errno, error);
    latens_status status = direct ? LATENS_OK : name_temporary(output, error);
    if (!status && exists && access(path, W_OK))
        status = cannot_write(path, errno, error);
    if (!status) {
        output->stream = direct ? fopen(path, "wbe") : fopen(output->temporary, "wbxe");
        if (!output->stream)
            status = cannot_write(path, errno, error);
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
            status = cannot_write(output->path, errno, error);
        if (fclose(output->stream) && !status)
            status = cannot_write(output->path, errno, error);
        if (output->temporary && !status && rename(output->temporary, output->path))
            status = cannot_write(output->path, errno, error);
        if (output->temporary && status)
            unlink(output->temporary);
    }
    lt_free(output->temporary);
    lt_free(output->path);
    *output = (lt_output){0};
    return status;
}

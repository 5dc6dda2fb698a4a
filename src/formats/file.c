#include "formats/file.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/meter.h"
#include "base/monitor.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { READ_SIZE = 1 << 18 };
/* lt_sink packs at most 230 bytes into one, so whatever it writes can be read. */
enum { MOST_TEXT_GIB = 8, FREELY_UNPACKED_MIB = 128, MOST_EXPANSION = 250 };

static latens_status cannot_read(const lt_input *input, latens_error *error)
{
    return lt_fail_file("read", input->name, error);
}

latens_status lt_input_open(lt_input *input, const char *path, latens_error *error)
{
    bool standard = !strcmp(path, "-");
    *input = (lt_input){.name = standard ? "standard input" : path};
    input->next = input->end = "";
    int descriptor = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return cannot_read(input, error);
    input->file = gzdopen(descriptor, "rb");
    if (!input->file) {
        close(descriptor);
        return lt_fail_memory(error);
    }
    struct stat about;
    if (!fstat(descriptor, &about) && S_ISREG(about.st_mode))
        input->stored_size = (size_t)about.st_size;
    gzbuffer(input->file, READ_SIZE / 8);
    return LATENS_OK;
}

void lt_input_close(lt_input *input)
{
    lt_note_progress(NULL, 0, 0);
    if (input->file)
        gzclose(input->file);
    lt_free(input->buffer);
    *input = (lt_input){0};
}

static latens_status check_read(const lt_input *input, latens_error *error)
{
    int cause;
    gzerror(input->file, &cause);
    if (cause == Z_ERRNO)
        return cannot_read(input, error);
    if (cause == Z_MEM_ERROR)
        return lt_fail_memory(error);
    if (cause != Z_OK)
        return lt_fail(error, LATENS_INPUT, "%s: the gzip data is %s", input->name,
                       cause == Z_BUF_ERROR ? "cut short" : "damaged");
    if (input->ended)
        lt_note_progress(NULL, 0, 0);
    else
        lt_note_progress("reading",
                         (size_t)(input->stored_size ? gzoffset(input->file) : gztell(input->file)),
                         input->stored_size);
    return lt_check_cancel(error);
}

latens_status lt_input_fill(lt_input *input, size_t wanted, latens_error *error)
{
    latens_status status = LATENS_OK;
    for (size_t size; !status && !input->ended && (size = lt_input_size(input)) < wanted;) {
        if (size && input->buffer && input->next != input->buffer)
            memmove(input->buffer, input->next, size);
        if (lt_reserve(&input->buffer, &input->capacity, size + READ_SIZE + 1, 1)) {
            int count = gzread(input->file, input->buffer + size, READ_SIZE);
            size += count > 0 ? (size_t)count : 0;
            input->ended = count < READ_SIZE;
            status = check_read(input, error);
        } else {
            status = lt_fail_memory(error);
        }
        if (input->buffer) {
            input->buffer[size] = '\0';
            input->next = input->buffer;
            input->end = input->buffer + size;
        }
    }
    return status;
}

static latens_status check_text_size(const lt_input *input, latens_error *error)
{
    uint64_t size = lt_input_size(input);
    if (size >> 30 >= MOST_TEXT_GIB || (uint64_t)input->stored_size >> 30 >= MOST_TEXT_GIB)
        return lt_fail(error, LATENS_LIMIT, "%s is past the limit of %d GiB for a model",
                       input->name, MOST_TEXT_GIB);
    z_off_t packed = size >> 20 >= FREELY_UNPACKED_MIB ? gzoffset(input->file) : -1;
    if (packed >= 0 && !gzdirect(input->file) && size / MOST_EXPANSION > (uint64_t)packed)
        return lt_fail(error, LATENS_LIMIT,
                       "%s unpacks to over %d MiB and %d times its size, which is past the limit; "
                       "if that is right, unpack it first",
                       input->name, FREELY_UNPACKED_MIB, MOST_EXPANSION);
    return LATENS_OK;
}

latens_status lt_input_fill_text(lt_input *input, bool (*may_be_right)(const char *start),
                                 latens_error *error)
{
    latens_status status = lt_input_fill(input, 1, error);
    const char *start = input->next + lt_byte_order_mark(input->next, lt_input_size(input));
    if (status || input->ended || (may_be_right && !may_be_right(start)))
        return status;
    for (size_t seen = 0; !status && !input->ended;) {
        seen += strlen(input->next + seen);
        if (seen < lt_input_size(input))
            break;
        if (!(status = check_text_size(input, error)))
            status = lt_input_fill(input, seen + 1, error);
    }
    return status;
}

size_t lt_byte_order_mark(const char *text, size_t length)
{
    return length >= 3 && !memcmp(text, "\xEF\xBB\xBF", 3) ? 3 : 0;
}

static bool ends_in(const char *path, size_t length, const char *ending)
{
    size_t size = strlen(ending);
    return length >= size && !lt_compare_folded_start(path + length - size, ending, size);
}

bool lt_has_extension(const char *path, const char *extension)
{
    size_t length = strlen(path);
    return ends_in(path, length - (ends_in(path, length, ".gz") ? 3 : 0), extension);
}

static latens_status cannot_write(const lt_sink *sink, latens_error *error)
{
    return lt_fail_file("write", sink->name, error);
}

latens_status lt_sink_open(lt_sink *sink, const char *path, latens_error *error)
{
    *sink = (lt_sink){.name = path};
    latens_status status = lt_output_open(&sink->output, path, error);
    if (status || !ends_in(path, strlen(path), ".gz"))
        return status;
    int descriptor = dup(fileno(sink->output.stream));
    sink->compressed = gzdopen(descriptor, "wb3");
    if (sink->compressed)
        return LATENS_OK;
    status = cannot_write(sink, error);
    if (descriptor >= 0)
        close(descriptor);
    return lt_sink_close(sink, status, error);
}

latens_status lt_sink_write(lt_sink *sink, const void *bytes, size_t size, latens_error *error)
{
    if (!size)
        return LATENS_OK;
    size_t written = sink->compressed ? gzfwrite(bytes, 1, size, sink->compressed)
                                      : fwrite(bytes, 1, size, sink->output.stream);
    return written == size ? LATENS_OK : cannot_write(sink, error);
}

latens_status lt_sink_close(lt_sink *sink, latens_status status, latens_error *error)
{
    if (sink->compressed && gzclose(sink->compressed) != Z_OK && !status)
        status = cannot_write(sink, error);
    sink->compressed = NULL;
    return lt_output_close(&sink->output, status, error);
}

latens_status lt_write_file(const char *path, const void *bytes, size_t size, latens_error *error)
{
    lt_sink sink;
    latens_status status = lt_sink_open(&sink, path, error);
    if (status)
        return status;
    return lt_sink_close(&sink, lt_sink_write(&sink, bytes, size, error), error);
}

latens_status lt_write_and_free(const char *path, char *text, latens_error *error)
{
    latens_status status = lt_write_file(path, text, strlen(text), error);
    lt_free(text);
    return status;
}

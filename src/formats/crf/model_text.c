/* The model file. Fields have tabs between them, and \t, \n, \r and \\ are escapes in names.
 *     latens-crf   1                       the version
 *     labels       K                       then K lines: a name, and its K transitions
 *     features     N                       then N lines: a name, and pairs of a label's position
 *     end                                  and its weight */
#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "crf/model.h"
#include "formats/file.h"

#include <math.h>
#include <string.h>

enum { VERSION = 1 };
static const char format_name[] = "latens-crf", escaped[] = "\t\n\r\\", escapes[] = "tnr\\";

/* ---- Writing ---- */

static void write_name(lt_text *text, const char *name)
{
    for (;; name++) {
        size_t plain = strcspn(name, escaped);
        lt_text_add(text, name, plain);
        name += plain;
        if (!*name)
            return;
        lt_text_add(text, (char[]){'\\', escapes[strchr(escaped, *name) - escaped]}, 2);
    }
}

static void write_number(lt_text *text, double value)
{
    char chars[1 + LT_NUMBER_ROOM] = "\t";
    lt_text_add(text, chars, (size_t)(lt_write_number(chars + 1, value) - chars));
}

latens_status latens_crf_to_text(const latens_crf *model, char **text, latens_error *error)
{
    const latens_crf_parts parts = latens_crf_describe(model);
    lt_text out = {0};
    lt_text_printf(&out, "%s\t%d\nlabels\t%zu\n", format_name, VERSION, parts.n_labels);
    for (size_t i = 0; i < parts.n_labels; i++) {
        write_name(&out, parts.labels[i]);
        for (size_t j = 0; j < parts.n_labels; j++)
            write_number(&out, parts.transition[i * parts.n_labels + j]);
        lt_text_add(&out, "\n", 1);
    }
    lt_text_printf(&out, "features\t%zu\n", parts.n_features);
    for (size_t f = 0; f < parts.n_features; f++) {
        write_name(&out, parts.features[f]);
        for (size_t w = parts.starts[f]; w < parts.starts[f + 1]; w++) {
            write_number(&out, parts.weight_labels[w]);
            write_number(&out, parts.weights[w]);
        }
        lt_text_add(&out, "\n", 1);
    }
    lt_text_printf(&out, "end\n");
    return lt_text_finish(&out, text, error);
}

latens_status latens_crf_save(const latens_crf *model, const char *path, latens_error *error)
{
    char *text = NULL;
    latens_status status = latens_crf_to_text(model, &text, error);
    return status ? status : lt_write_and_free(path, text, error);
}

/* ---- Reading. After a failure the functions do nothing, and `status` keeps it. ---- */

typedef struct reader {
    const char *next, *end, *file;
    size_t line;
    lt_arena arena;
    char *names; /* room for all that are left */
    latens_status status;
    latens_error *error;
} reader;

static void expected(reader *in, const char *what)
{
    if (!in->status)
        in->status =
            lt_fail(in->error, LATENS_INPUT, "%s:%zu: expected %s; the model is %s", in->file,
                    in->line, what, in->next < in->end ? "damaged" : "cut short");
}

static bool take(reader *in, const char *word)
{
    size_t length = strlen(word);
    if (in->status || (size_t)(in->end - in->next) < length || memcmp(in->next, word, length) != 0)
        return false;
    in->next += length;
    return true;
}

static bool in_field(const reader *in, const char *c)
{
    return c < in->end && *c != '\t' && *c != '\n' && *c != '\r' && *c;
}

static void end_line(reader *in)
{
    if (!take(in, "\n") && !take(in, "\r\n"))
        expected(in, "the end of the line");
    in->line++;
}

static double read_number(reader *in)
{
    double value = 0;
    const bool has_tab = take(in, "\t");
    const char *start = in->next;
    while (has_tab && in_field(in, in->next))
        in->next++;
    if (!has_tab || !lt_parse_number(start, (size_t)(in->next - start), &value))
        expected(in, "a tab and a number");
    return value;
}

static size_t read_count(reader *in, size_t most)
{
    double value = read_number(in);
    if (!(value >= 0 && value <= (double)most && value == floor(value)))
        expected(in, "a whole number in range");
    return in->status ? 0 : (size_t)value;
}

static size_t read_heading(reader *in, const char *word, size_t most)
{
    if (!take(in, word))
        expected(in, word);
    size_t count = read_count(in, most);
    end_line(in);
    return in->status ? 0 : count;
}

static const char *read_name(reader *in)
{
    const char *name = in->names;
    while (!in->status && in_field(in, in->next)) {
        char c = *in->next++;
        if (c == '\\') {
            const char *escape = in_field(in, in->next) ? strchr(escapes, *in->next++) : NULL;
            if (escape)
                c = escaped[escape - escapes];
            else
                expected(in, "t, n, r or \\ after a backslash");
        }
        *in->names++ = c;
    }
    *in->names++ = '\0';
    return name;
}

static void check_memory(reader *in)
{
    if (in->arena.failed && !in->status)
        in->status = lt_fail_memory(in->error);
}

static void read_labels(reader *in, latens_crf_parts *parts)
{
    const size_t n = parts->n_labels = read_heading(in, "labels", LT_CRF_MOST_LABELS);
    const char **labels = LT_NEW(&in->arena, const char *, n);
    double *transition = LT_NEW(&in->arena, double, n *n);
    check_memory(in);
    for (size_t i = 0; i < n && !in->status; i++) {
        labels[i] = read_name(in);
        for (size_t j = 0; j < n; j++)
            transition[i * n + j] = read_number(in);
        end_line(in);
    }
    parts->labels = labels;
    parts->transition = transition;
}

static void read_features(reader *in, latens_crf_parts *parts)
{
    const size_t n = parts->n_features = read_heading(in, "features", INT32_MAX);
    /* A feature takes at least one byte, and a weight four. */
    const size_t left = (size_t)(in->end - in->next), room = lt_min(left / 4 + 1, UINT32_MAX);
    const char **features = LT_NEW(&in->arena, const char *, lt_min(n, left + 1));
    uint32_t *starts = LT_ZEROED(&in->arena, uint32_t, lt_min(n, left + 1) + 1), count = 0;
    int32_t *labels = LT_NEW(&in->arena, int32_t, room);
    double *weights = LT_NEW(&in->arena, double, room);
    check_memory(in);
    for (size_t f = 0; f < n && !in->status; f++) {
        features[f] = read_name(in);
        for (; !in->status && count < room && in->next < in->end && *in->next == '\t'; count++) {
            labels[count] = (int32_t)read_count(in, INT32_MAX);
            weights[count] = read_number(in);
        }
        starts[f + 1] = count;
        end_line(in);
    }
    parts->features = features;
    parts->starts = starts;
    parts->weight_labels = labels;
    parts->weights = weights;
}

static void read_version(reader *in)
{
    if (take(in, "lCRF"))
        in->status = lt_fail(in->error, LATENS_INPUT,
                             "%s is a model of CRFsuite's; fit one with latens instead", in->file);
    else if (!take(in, format_name))
        in->status = lt_fail(in->error, LATENS_INPUT, "%s is not a CRF model, which starts with %s",
                             in->file, format_name);
    const size_t version = read_heading(in, "", INT32_MAX);
    if (!in->status && version != VERSION)
        in->status =
            lt_fail(in->error, LATENS_INPUT,
                    "%s has version %zu of the format %s, but this latens reads version %d",
                    in->file, version, format_name, VERSION);
}

static latens_status parse(const char *text, size_t length, const char *file, latens_crf **model,
                           latens_error *error)
{
    reader in = {text + lt_byte_order_mark(text, length), text + length, file, 1, .error = error};
    latens_crf_parts parts = {0};
    read_version(&in);
    in.names = LT_NEW(&in.arena, char, length + 1);
    check_memory(&in);
    read_labels(&in, &parts);
    read_features(&in, &parts);
    if (!take(&in, "end"))
        expected(&in, "\"end\"");
    while (take(&in, "\n") || take(&in, "\r"))
        continue;
    if (in.next < in.end)
        expected(&in, "nothing after \"end\"");
    if (!in.status && (in.status = latens_crf_create(&parts, model, error)))
        lt_error_within(error, "%s", file);
    lt_arena_free(&in.arena);
    return in.status;
}

latens_status latens_crf_from_text(const char *text, size_t length, latens_crf **model,
                                   latens_error *error)
{
    return parse(text, length, "the text", model, error);
}

static bool may_be_model(const char *start)
{
    return !strncmp(start, format_name, strlen(format_name));
}

latens_status latens_crf_load(const char *path, latens_crf **model, latens_error *error)
{
    lt_input input;
    latens_status status = lt_input_open(&input, path, error);
    if (!status)
        status = lt_input_fill_text(&input, may_be_model, error);
    if (!status)
        status = parse(input.next, lt_input_size(&input), input.name, model, error);
    lt_input_close(&input);
    return status;
}

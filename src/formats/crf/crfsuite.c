/* CRFsuite's text format. A row is a line of fields between tabs: its label, and then its features,
 * each NAME or NAME:VALUE. \: and \\ stand for a colon and a backslash. A blank line ends a
 * sequence.
 */
#include "base/error.h"
#include "base/number.h"
#include "crf/data.h"
#include "formats/file.h"

#include <string.h>

enum { LONGEST_LINE_MIB = 64, CONLLU_FIELDS = 10 };

typedef struct span {
    const char *start, *end;
} span;

typedef struct reader {
    lt_input input;
    latens_crf_data *data;
    size_t line, first_line; /* the second is that of the open sequence */
    char *unescaped;
    size_t capacity;
} reader;

static size_t size_of(span text)
{
    return (size_t)(text.end - text.start);
}

static int shown(span text)
{
    return (int)lt_min(size_of(text), 80);
}

static span trim(span text)
{
    while (text.start < text.end && *text.start == ' ')
        text.start++;
    while (text.start < text.end && text.end[-1] == ' ')
        text.end--;
    return text;
}

static span take_field(span *line)
{
    const char *tab = memchr(line->start, '\t', size_of(*line));
    span field = {line->start, tab ? tab : line->end};
    line->start = tab ? tab + 1 : line->end;
    return trim(field);
}

/* Copies `field` without its escapes, up to any bare `stop`, and leaves `field` at that. */
static span unescape(reader *in, span *field, char stop)
{
    char *out = in->unescaped;
    for (; field->start < field->end && *field->start != stop; field->start++) {
        const char *c = field->start;
        field->start += *c == '\\' && c + 1 < field->end && (c[1] == ':' || c[1] == '\\');
        *out++ = *field->start;
    }
    return (span){in->unescaped, out};
}

static latens_status read_marked_feature(reader *in, span field, latens_error *error)
{
    span rest = field, name = unescape(in, &rest, ':');
    double value = 1;
    if (size_of(rest)) {
        rest = trim((span){rest.start + 1, rest.end});
        if (!lt_parse_number(rest.start, size_of(rest), &value))
            return lt_fail(error, LATENS_INPUT,
                           "in \"%.*s\", what follows the colon is not a number such as 0.5; write "
                           "a colon that belongs to the name as \\:",
                           shown(field), field.start);
    }
    return latens_crf_data_add(in->data, name.start, size_of(name), value, error);
}

static latens_status end_sequence(reader *in, latens_error *error)
{
    latens_crf_data *data = in->data;
    if (data->n_rows == data->n_ended_rows)
        return LATENS_OK;
    latens_status status = latens_crf_data_end_sequence(data, error);
    if (!status)
        data->first_lines[data->n_sequences - 1] = in->first_line;
    return status;
}

static latens_status check_label(span label, bool has_features, latens_error *error)
{
    if (size_of(label) > 8 && !memcmp(label.start, "@weight:", 8))
        return lt_fail(error, LATENS_INPUT,
                       "weights of whole sequences (@weight) are not supported");
    for (const char *c = label.start; !has_features && c < label.end; c++) {
        if (*c == ' ' || *c == ',' || *c == ';')
            return lt_fail(error, LATENS_INPUT,
                           "\"%.*s\" is not a row: a label and its features have tabs between them",
                           shown(label), label.start);
    }
    return LATENS_OK;
}

/* CoNLL-U has tabs too, but a word's number where the label should be. */
static bool starts_conllu(span line)
{
    static const char *const comments[] = {"# sent_id", "# newdoc", "# text =", "# global.columns"};
    for (size_t i = 0; i < LT_COUNT(comments); i++) {
        if (size_of(line) >= strlen(comments[i]) &&
            !memcmp(line.start, comments[i], strlen(comments[i])))
            return true;
    }
    const span number = take_field(&line);
    if (!size_of(number) || *number.start != '1' || (size_of(number) > 1 && number.start[1] != '-'))
        return false;
    size_t n_fields = 1, n_blanks = 0;
    for (; size_of(line); n_fields++) {
        const span field = take_field(&line);
        n_blanks += size_of(field) == 1 && *field.start == '_';
    }
    return n_fields == CONLLU_FIELDS && n_blanks;
}

static latens_status read_line(reader *in, span line, latens_error *error)
{
    if (memchr(line.start, 0, size_of(line)))
        return lt_fail(error, LATENS_INPUT, "there is a zero byte; save the file as UTF-8 text");
    if (!in->data->n_rows && starts_conllu(line))
        return lt_fail(error, LATENS_INPUT,
                       "this is CoNLL-U, but a row is a label and then its features; make those "
                       "from its columns");
    if (!lt_reserve(&in->unescaped, &in->capacity, size_of(line) + 1, 1))
        return lt_fail_memory(error);
    const bool marked =
        memchr(line.start, ':', size_of(line)) || memchr(line.start, '\\', size_of(line));
    span label = take_field(&line);
    bool has_features = false;
    latens_status status = LATENS_OK;
    while (size_of(line) && !status) {
        span field = take_field(&line);
        if (!size_of(field))
            continue;
        has_features = true;
        status = marked ? read_marked_feature(in, field, error)
                        : latens_crf_data_add(in->data, field.start, size_of(field), 1, error);
    }
    if (status || (status = check_label(label, has_features, error)))
        return status;
    if (!size_of(label) && !has_features)
        return end_sequence(in, error);
    if (in->data->n_rows == in->data->n_ended_rows)
        in->first_line = in->line;
    span name = unescape(in, &label, '\t');
    return latens_crf_data_end_row(in->data, size_of(name) ? name.start : NULL, size_of(name),
                                   error);
}

/* Lines end in \n, \r\n or \r. `line->start` is NULL after the last. */
static latens_status take_line(lt_input *input, span *line, latens_error *error)
{
    for (;;) {
        const char *end = input->next + strcspn(input->next, "\r\n");
        end += end < input->end && !*end; /* the line keeps a zero byte, and is refused */
        if (end + 1 < input->end || input->ended) {
            *line = (span){lt_input_size(input) ? input->next : NULL, end};
            input->next = end == input->end ? end : end + 1 + (end[0] == '\r' && end[1] == '\n');
            return LATENS_OK;
        }
        if (lt_input_size(input) >> 20 >= LONGEST_LINE_MIB)
            return lt_fail(error, LATENS_LIMIT, "%s: a line is over %d MiB long", input->name,
                           LONGEST_LINE_MIB);
        size_t wanted = lt_min(2 * lt_input_size(input), (size_t)LONGEST_LINE_MIB << 20) + 1;
        latens_status status = lt_input_fill(input, wanted, error);
        if (status)
            return status;
    }
}

static latens_status read_rows(reader *in, latens_error *error)
{
    for (in->line = 1;; in->line++) {
        span line;
        latens_status status = take_line(&in->input, &line, error);
        if (status || !line.start)
            return status ? status : end_sequence(in, error);
        line.start += lt_byte_order_mark(line.start, size_of(line));
        status = read_line(in, line, error);
        if (status) {
            lt_error_within(error, "%s:%zu", in->input.name, in->line);
            return status;
        }
    }
}

static latens_status read_file(reader *in, latens_error *error)
{
    const char *name = in->input.name;
    latens_status status = latens_crf_data_create(&in->data, error);
    if (status || (status = read_rows(in, error)))
        return status;
    if (in->data->n_rows && !in->data->n_entries)
        return lt_fail(error, LATENS_INPUT,
                       "%s: no row has features; a line holds a label and then its features, with "
                       "tabs between them",
                       name);
    in->data->file = lt_alloc(strlen(name) + 1, 1);
    if (!in->data->file)
        return lt_fail_memory(error);
    memcpy(in->data->file, name, strlen(name) + 1);
    return LATENS_OK;
}

latens_status latens_crf_data_read(const char *path, latens_crf_data **data, latens_error *error)
{
    reader in = {0};
    latens_status status = lt_input_open(&in.input, path, error);
    if (!status)
        status = read_file(&in, error);
    lt_input_close(&in.input);
    lt_free(in.unescaped);
    if (status)
        latens_crf_data_destroy(in.data);
    else
        *data = in.data;
    return status;
}

#include "formats/json_writer.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/monitor.h"
#include "base/number.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

enum { FLUSH_SIZE = 1 << 16 };

static void flush(lt_json_writer *json)
{
    latens_error *failure = &json->failure;
    if (!failure->status && !json->text.failed && !lt_check_cancel(failure) &&
        lt_sink_write(json->sink, json->text.chars, json->text.length, failure))
        json->text.failed = true;
    json->text.length = 0;
}

static void add(lt_json_writer *json, const char *chars, size_t length)
{
    lt_text_add(&json->text, chars, length);
    if (json->sink && json->text.length >= FLUSH_SIZE)
        flush(json);
}

static int add_dumped(const char *chars, size_t length, void *json)
{
    add(json, chars, length);
    return 0;
}

static void add_string(lt_json_writer *json, const char *text)
{
    errno = 0;
    json_t *string = json_string(text);
    if (string ? json_dump_callback(string, add_dumped, json, JSON_ENCODE_ANY) : errno == ENOMEM)
        json->text.failed = true;
    else if (!string && !json->failure.status)
        lt_error_set(&json->failure, LATENS_INPUT, LATENS_NO_ROW,
                     "JSON cannot hold \"%s\", which is not UTF-8; save the input as UTF-8", text);
    json_decref(string);
}

static void new_line(lt_json_writer *json)
{
    if (!json->indented)
        return;
    add(json, "\n", 1);
    for (size_t i = 0; i < json->depth; i++)
        add(json, "  ", 2);
}

static void add_comma(lt_json_writer *json)
{
    add(json, ", ", json->indented ? 2 : 1);
}

static void begin_value(lt_json_writer *json, const char *key)
{
    if (json->has_items)
        add(json, ",", 1);
    if (json->depth)
        new_line(json);
    json->has_items = true;
    if (key) {
        add_string(json, key);
        add(json, ": ", json->indented ? 2 : 1);
    }
}

static void begin(lt_json_writer *json, const char *key, const char *bracket)
{
    begin_value(json, key);
    add(json, bracket, 1);
    json->depth++;
    json->has_items = false;
}

static void end(lt_json_writer *json, const char *bracket)
{
    json->depth--;
    if (json->has_items)
        new_line(json);
    add(json, bracket, 1);
    json->has_items = true;
}

void lt_json_begin_object(lt_json_writer *json, const char *key)
{
    begin(json, key, "{");
}

void lt_json_end_object(lt_json_writer *json)
{
    end(json, "}");
}

void lt_json_begin_array(lt_json_writer *json, const char *key)
{
    begin(json, key, "[");
}

void lt_json_end_array(lt_json_writer *json)
{
    end(json, "]");
}

void lt_json_verbatim(lt_json_writer *json, const char *key, const char *text, size_t length)
{
    begin_value(json, key);
    add(json, text, length);
}

static char *write_number(char *out, double value)
{
    return isfinite(value) ? lt_write_number(out, value) : stpcpy(out, "null");
}

void lt_json_number(lt_json_writer *json, const char *key, double value)
{
    char chars[LT_NUMBER_ROOM];
    lt_json_verbatim(json, key, chars, (size_t)(write_number(chars, value) - chars));
}

void lt_json_count(lt_json_writer *json, const char *key, uint64_t value)
{
    char chars[LT_NUMBER_ROOM];
    lt_json_verbatim(json, key, chars, (size_t)(lt_write_count(chars, value) - chars));
}

void lt_json_bool(lt_json_writer *json, const char *key, bool value)
{
    const char *word = value ? "true" : "false";
    lt_json_verbatim(json, key, word, strlen(word));
}

static void add_string_or_null(lt_json_writer *json, const char *text)
{
    if (text)
        add_string(json, text);
    else
        add(json, "null", 4);
}

void lt_json_string(lt_json_writer *json, const char *key, const char *text)
{
    begin_value(json, key);
    add_string_or_null(json, text);
}

void lt_json_strings(lt_json_writer *json, const char *key, const char *const *texts, size_t count)
{
    lt_json_verbatim(json, key, "[", 1);
    for (size_t i = 0; i < count; i++) {
        if (i)
            add_comma(json);
        add_string_or_null(json, texts[i]);
    }
    add(json, "]", 1);
}

/* One of the two is set, and advances as its values are written. */
typedef struct cursor {
    const double *numbers;
    const int32_t *integers;
} cursor;

static double take(cursor *values)
{
    return values->integers ? *values->integers++ : *values->numbers++;
}

static void add_row(lt_json_writer *json, const char *key, cursor *values, size_t count)
{
    char chars[1024], *out = chars;
    begin_value(json, key);
    *out++ = '[';
    for (size_t i = 0; i < count && !json->failure.status; i++) {
        if (i)
            out = stpcpy(out, json->indented ? ", " : ",");
        out = write_number(out, take(values));
        if (out > chars + sizeof chars - LT_NUMBER_ROOM - 2) {
            add(json, chars, (size_t)(out - chars));
            out = chars;
        }
    }
    *out++ = ']';
    add(json, chars, (size_t)(out - chars));
}

static void add_array(lt_json_writer *json, const char *key, cursor *values, size_t n_dims,
                      const size_t *shape)
{
    if (n_dims == 0) {
        lt_json_number(json, key, take(values));
    } else if (n_dims == 1) {
        add_row(json, key, values, shape[0]);
    } else {
        lt_json_begin_array(json, key);
        for (size_t i = 0; i < shape[0] && !json->failure.status; i++)
            add_array(json, NULL, values, n_dims - 1, shape + 1);
        lt_json_end_array(json);
    }
}

void lt_json_numbers(lt_json_writer *json, const char *key, const double *values, size_t n_dims,
                     const size_t *shape)
{
    add_array(json, key, &(cursor){.numbers = values}, n_dims, shape);
}

void lt_json_integers(lt_json_writer *json, const char *key, const int32_t *values, size_t n_dims,
                      const size_t *shape)
{
    add_array(json, key, &(cursor){.integers = values}, n_dims, shape);
}

lt_json_writer lt_json_begin_model(const char *format, int version)
{
    lt_json_writer json = {.indented = true};
    lt_json_begin_object(&json, NULL);
    lt_json_string(&json, "format", format);
    lt_json_count(&json, "version", (uint64_t)version);
    return json;
}

latens_status lt_json_finish(lt_json_writer *json, char **text, latens_error *error)
{
    add(json, "\n", 1);
    if (json->sink)
        flush(json);
    char *chars;
    latens_status status = lt_text_finish(&json->text, &chars, error);
    if (json->failure.status)
        status = lt_fail(error, json->failure.status, "%s", json->failure.message);
    if (status || json->sink)
        lt_free(chars);
    else
        *text = chars;
    return status;
}

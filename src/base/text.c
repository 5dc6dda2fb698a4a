#include "base/text.h"

#include "base/error.h"
#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

static bool make_room(lt_text *text, size_t length)
{
    if (!text->failed && !lt_reserve(&text->chars, &text->capacity, text->length + length + 1, 1))
        text->failed = true;
    return !text->failed;
}

void lt_text_add(lt_text *text, const char *chars, size_t length)
{
    if (!make_room(text, length))
        return;
    memcpy(text->chars + text->length, chars, length);
    text->length += length;
    text->chars[text->length] = '\0';
}

void lt_text_printf(lt_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (!make_room(text, length))
        return;
    va_start(arguments, format);
    vsnprintf(text->chars + text->length, length + 1, format, arguments);
    va_end(arguments);
    text->length += length;
}

latens_status lt_text_finish(lt_text *text, char **chars, latens_error *error)
{
    lt_text_add(text, "", 0);
    lt_text whole = *text;
    *text = (lt_text){0};
    *chars = NULL;
    if (whole.failed) {
        lt_free(whole.chars);
        return lt_fail_memory(error);
    }
    *chars = whole.chars;
    return LATENS_OK;
}

static int folded(char c)
{
    return (unsigned char)c + (c >= 'A' && c <= 'Z' ? 'a' - 'A' : 0);
}

int lt_compare_folded_start(const char *a, const char *b, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (folded(a[i]) != folded(b[i]) || !a[i])
            return folded(a[i]) - folded(b[i]);
    }
    return 0;
}

int lt_compare_folded(const char *a, const char *b)
{
    return lt_compare_folded_start(a, b, SIZE_MAX);
}

enum { LONGEST_COMPARED = 64 };

static bool same_letter(char a, char b)
{
    return folded(a) == folded(b);
}

/* Insertions, deletions, changes and swaps of neighbours (optimal string alignment). */
static size_t edit_distance(const char *a, size_t n_a, const char *b, size_t n_b)
{
    uint8_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
    for (size_t i = 0; i <= n_a; i++) {
        for (size_t j = 0; j <= n_b; j++) {
            size_t best = i + j;
            if (i && j) {
                best = lt_min(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = lt_min(best, (size_t)cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = lt_min(best, (size_t)cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[n_a][n_b];
}

size_t lt_nearest_name(const char *word, const char *const *names, size_t n_names)
{
    size_t length = strlen(word), nearest = SIZE_MAX;
    size_t least = 1 + lt_min(length / 3, 2);
    for (size_t i = 0; i < n_names && length <= LONGEST_COMPARED; i++) {
        size_t other = names[i] ? strlen(names[i]) : SIZE_MAX;
        if (other > LONGEST_COMPARED || other >= length + least || length >= other + least)
            continue;
        size_t distance = edit_distance(word, length, names[i], other);
        if (distance < least) {
            least = distance;
            nearest = i;
        }
    }
    return nearest;
}

lt_name_list lt_list_names(const char *const *names, size_t n_names)
{
    lt_name_list list = {{0}};
    size_t used = 0;
    for (size_t i = 0; i < n_names; i++) {
        if (!names[i])
            continue;
        char *end = list.chars + used;
        size_t left = sizeof list.chars - used;
        const char *comma = used ? ", " : "";
        if (strlen(names[i]) + sizeof ", \"\", ..." > left) {
            snprintf(end, left, "%s...", comma);
            break;
        }
        used += (size_t)snprintf(end, left, "%s\"%s\"", comma, names[i]);
    }
    return list;
}

size_t lt_character_length(const char *chars)
{
    int32_t code;
    const ptrdiff_t length =
        utf8proc_iterate((const uint8_t *)chars, (ptrdiff_t)strnlen(chars, 4) + 1, &code);
    return length > 0 ? (size_t)length : 0;
}

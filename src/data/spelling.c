#include "data/spelling.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

#include <latens/labels.h>
#include <string.h>
#include <utf8proc.h>

enum { LONGEST = 256 };
enum {
    IN_ANY_FORM = UTF8PROC_DECOMPOSE,
    IN_ANY_CASE = IN_ANY_FORM | UTF8PROC_CASEFOLD,
    /* Also without invisible characters, and with plain ones for wide letters and odd spaces. */
    AS_IT_LOOKS = IN_ANY_FORM | UTF8PROC_COMPAT | UTF8PROC_IGNORE,
};

/* The code points from `start` up to `end`, which is negative for text that has none. */
typedef struct spelling {
    int32_t codes[LONGEST];
    ptrdiff_t start, end;
} spelling;

static bool is_ascii(const char *chars, size_t length)
{
    unsigned bits = 0;
    for (size_t i = 0; i < length; i++)
        bits |= (unsigned char)chars[i];
    return bits < 0x80;
}

static void spell(const char *chars, size_t length, int options, spelling *out)
{
    out->start = 0;
    if (length <= LONGEST && is_ascii(chars, length)) {
        const int shift = options & UTF8PROC_CASEFOLD ? 'a' - 'A' : 0;
        for (size_t i = 0; i < length; i++)
            out->codes[i] = chars[i] + (chars[i] >= 'A' && chars[i] <= 'Z' ? shift : 0);
        out->end = (ptrdiff_t)length;
        return;
    }
    out->end = utf8proc_decompose((const uint8_t *)chars, (ptrdiff_t)length, out->codes, LONGEST,
                                  (utf8proc_option_t)options);
    out->end = out->end > LONGEST ? -1 : out->end;
}

static bool agree(const spelling *a, const spelling *b)
{
    return a->end > a->start && a->end - a->start == b->end - b->start &&
           !memcmp(a->codes + a->start, b->codes + b->start,
                   (size_t)(a->end - a->start) * sizeof *a->codes);
}

static bool agree_when_spelled(const char *chars, size_t length, const char *name, int options)
{
    spelling own, other;
    spell(chars, length, options, &own);
    spell(name, strlen(name), options, &other);
    return agree(&own, &other);
}

bool lt_spells_name(const char *chars, size_t length, const char *name)
{
    if (!lt_compare_folded_start(name, chars, length) && !name[length])
        return true;
    return !is_ascii(chars, length) && !is_ascii(name, strlen(name)) &&
           agree_when_spelled(chars, length, name, IN_ANY_CASE);
}

bool lt_is_same_name(const char *a, const char *b)
{
    return lt_spells_name(a, strlen(a), b);
}

static bool is_trim(int32_t code)
{
    return code == ' ' || code == '\t' || code == '"';
}

/* Without the spaces and quotes around it, or a full stop after it. Returns how many letters. */
static size_t spell_core(const char *label, int options, spelling *out)
{
    spell(label, strlen(label), options, out);
    while (out->start < out->end && is_trim(out->codes[out->start]))
        out->start++;
    while (out->start < out->end &&
           (is_trim(out->codes[out->end - 1]) || out->codes[out->end - 1] == '.'))
        out->end--;
    size_t n_letters = 0;
    for (ptrdiff_t i = out->start; i < out->end; i++)
        n_letters +=
            out->codes[i] < 0x80 || utf8proc_category(out->codes[i]) != UTF8PROC_CATEGORY_MN;
    return n_letters;
}

static void spell_label(const char *label, spelling *out)
{
    if (spell_core(label, AS_IT_LOOKS | UTF8PROC_CASEFOLD, out) == 1)
        spell_core(label, AS_IT_LOOKS, out);
}

static uint32_t hash_of(const spelling *label)
{
    uint64_t hash = 0;
    for (ptrdiff_t i = label->start; i < label->end; i++)
        hash = (hash ^ (uint32_t)label->codes[i]) * 0x9E3779B97F4A7C15U;
    return (uint32_t)((hash ^ hash >> 32) * 0x9E3779B97F4A7C15U >> 32);
}

uint32_t lt_hash_name(const char *chars, size_t length)
{
    spelling name;
    spell(chars, length, IN_ANY_CASE, &name);
    if (name.end < 0) {
        for (name.end = 0; (size_t)name.end < lt_min(length, LONGEST); name.end++)
            name.codes[name.end] = chars[length - 1 - (size_t)name.end] | ('a' - 'A');
    }
    return hash_of(&name);
}

static const char *difference_of(const char *a, const char *b)
{
    if (agree_when_spelled(a, strlen(a), b, AS_IT_LOOKS))
        return "their Unicode form";
    return lt_is_same_name(a, b) ? "letter case" : "spaces, quotes, a full stop or letter case";
}

latens_status latens_find_twins(const char *const *labels, size_t count, latens_twins *twins,
                                latens_error *error)
{
    const size_t n_slots = 2 * count + 1;
    struct {
        uint32_t hash, number; /* of a label, from 1 */
    } *slots = lt_alloc_zeroed(n_slots, sizeof *slots);
    *twins = (latens_twins){0};
    if (!slots)
        return lt_fail_memory(error);
    for (size_t i = 0; i < count && !twins->first; i++) {
        spelling own, other;
        spell_label(labels[i], &own);
        if (own.end <= own.start)
            continue;
        const uint32_t hash = hash_of(&own);
        size_t at = (uint64_t)hash * n_slots >> 32;
        for (; slots[at].number; at = at + 1 < n_slots ? at + 1 : 0) {
            if (slots[at].hash != hash)
                continue;
            const char *earlier = labels[slots[at].number - 1];
            spell_label(earlier, &other);
            if (agree(&own, &other))
                *twins = (latens_twins){earlier, labels[i], difference_of(earlier, labels[i])};
        }
        slots[at].hash = hash;
        slots[at].number = (uint32_t)i + 1;
    }
    lt_free(slots);
    return LATENS_OK;
}

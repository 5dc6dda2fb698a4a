#include "data/names.h"

#include "base/error.h"
#include "base/number.h"

#include <latens/labels.h>
#include <math.h>
#include <string.h>

static size_t mix(uint64_t bits)
{
    bits = (bits ^ bits >> 32) * 0x9E3779B97F4A7C15U;
    return (size_t)(bits ^ bits >> 32);
}

/* The slot that holds `text`, or the empty one where it would go. */
static size_t text_slot(const lt_names *index, const char *text)
{
    uint64_t hash = 0;
    for (const char *c = text; *c; c++)
        hash = (hash ^ (unsigned char)*c) * 0x100000001B3U;
    size_t slot = mix(hash) & index->mask;
    while (index->by_text[slot] >= 0 && strcmp(index->names[index->by_text[slot]], text) != 0)
        slot = (slot + 1) & index->mask;
    return slot;
}

/* The first slot from `slot` on that is empty or holds `value`. */
static size_t number_slot_from(const lt_names *index, double value, size_t slot)
{
    for (slot &= index->mask; index->by_number[slot] >= 0; slot = (slot + 1) & index->mask) {
        if (index->numbers[index->by_number[slot]] == value)
            break;
    }
    return slot;
}

static size_t number_slot(const lt_names *index, double value)
{
    uint64_t bits;
    value += 0.0; /* -0 becomes 0 */
    memcpy(&bits, &value, sizeof bits);
    return number_slot_from(index, value, mix(bits));
}

static double spelled_number(const char *text)
{
    double value;
    return lt_parse_number(text, strlen(text), &value) ? value : NAN;
}

/* The second name to spell a number is entered too, to mark that number as ambiguous. */
static void add_number(lt_names *index, size_t position)
{
    double value = index->numbers[position] = spelled_number(index->names[position]);
    if (isnan(value))
        return;
    size_t slot = number_slot(index, value);
    if (index->by_number[slot] >= 0)
        slot = number_slot_from(index, value, slot + 1);
    index->by_number[slot] = (int32_t)position;
}

latens_status lt_names_index(lt_names *index, const char *const *names, size_t count,
                             const char *noun, lt_arena *arena, latens_error *error)
{
    if (count > INT32_MAX / 2)
        return lt_fail(error, LATENS_LIMIT, "more than %d %s names", INT32_MAX / 2, noun);
    size_t n_slots = 4;
    while (n_slots < 2 * count)
        n_slots *= 2;
    *index = (lt_names){.names = names, .count = count, .mask = n_slots - 1};
    index->numbers = LT_NEW(arena, double, count);
    index->by_text = LT_NEW(arena, int32_t, 2 * n_slots);
    if (arena->failed)
        return lt_fail_memory(error);
    memset(index->by_text, -1, 2 * n_slots * sizeof(int32_t));
    index->by_number = index->by_text + n_slots;

    for (size_t i = 0; i < count; i++) {
        size_t slot = text_slot(index, names[i]);
        if (index->by_text[slot] >= 0)
            return lt_fail(error, LATENS_INPUT, "the %s \"%s\" is named twice", noun, names[i]);
        index->by_text[slot] = (int32_t)i;
        add_number(index, i);
    }
    index->consecutive = count && fabs(index->numbers[0]) < 1e9;
    index->first = index->consecutive ? (int32_t)index->numbers[0] : 0;
    for (size_t i = 0; i < count; i++)
        index->consecutive &= index->numbers[i] == index->first + (double)i;
    return LATENS_OK;
}

size_t lt_names_find_number(const lt_names *index, double value)
{
    size_t slot = number_slot(index, value);
    if (index->by_number[slot] < 0 ||
        index->by_number[number_slot_from(index, value, slot + 1)] >= 0)
        return SIZE_MAX;
    return (size_t)index->by_number[slot];
}

size_t lt_names_find(const lt_names *index, const char *text)
{
    int32_t position = index->by_text[text_slot(index, text)];
    return position >= 0 ? (size_t)position : lt_names_find_number(index, spelled_number(text));
}

const char **lt_names_copy(const char *const *names, size_t count, lt_arena *arena)
{
    size_t bytes = LT_NUMBER_ROOM, longest_numeral = lt_format_number((double)count).length;
    for (size_t i = 0; i < count; i++)
        bytes += 1 + (names ? strlen(names[i]) : longest_numeral);
    const char **copies = LT_NEW(arena, const char *, count);
    char *next = LT_NEW(arena, char, bytes);
    if (arena->failed)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        copies[i] = next;
        next = names ? stpcpy(next, names[i]) : lt_write_count(next, i);
        *next++ = '\0';
    }
    return copies;
}

latens_status latens_find_ids(const char *const *ids, size_t n_ids, const char *noun,
                              const char *const *wanted, size_t n_wanted, int64_t *positions,
                              latens_error *error)
{
    lt_arena arena = {0};
    lt_names index;
    latens_status status = lt_names_index(&index, ids, n_ids, noun, &arena, error);
    for (size_t i = 0; i < n_wanted && !status; i++) {
        const size_t found = wanted[i] ? lt_names_find(&index, wanted[i]) : SIZE_MAX;
        positions[i] = found == SIZE_MAX ? -1 : (int64_t)found;
    }
    lt_arena_free(&arena);
    return status;
}

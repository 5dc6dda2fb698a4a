#include "tables/labels.h"

#include <string.h>

enum { FEWEST_SLOTS = 16, FIRST_BLOCK = 320, SHORT_TEXT = 7 };

/* The key of a short text is the text itself, so that it needs no comparison. */
typedef struct cli_label_slot {
    uint64_t key; /* 0 when the slot is empty */
    int32_t number;
} slot;

static const uint64_t mixer = 0x9E3779B97F4A7C15;

static uint64_t key_of(const char *chars, size_t length)
{
    uint64_t key = 1;
    size_t done = 0;
    for (uint64_t word; length - done > SHORT_TEXT; done += 8) {
        memcpy(&word, chars + done, 8);
        key = (key ^ word) * mixer;
        key ^= key >> 29;
    }
    for (; done < length; done++)
        key = (key << 8 | key >> 56) ^ (unsigned char)chars[done];
    return length > SHORT_TEXT ? key | UINT64_C(1) << 63 : key;
}

static size_t home_of(uint64_t key, size_t n_slots)
{
    return (size_t)(key * mixer >> (__builtin_clzll(n_slots) + 1));
}

static bool grow(cli_labels *labels)
{
    if (!labels->first_block) {
        if (!(labels->first_block = lt_alloc(FIRST_BLOCK, 1)))
            return false;
        labels->arena = lt_arena_over(labels->first_block, FIRST_BLOCK);
    }
    size_t n_slots = lt_max(2 * labels->n_slots, FEWEST_SLOTS);
    slot *slots = labels->count < INT32_MAX / 2 ? lt_alloc_zeroed(n_slots, sizeof *slots) : NULL;
    if (!slots)
        return false;
    for (size_t i = 0; i < labels->n_slots; i++) {
        if (!labels->slots[i].key)
            continue;
        size_t at = home_of(labels->slots[i].key, n_slots);
        while (slots[at].key)
            at = (at + 1) & (n_slots - 1);
        slots[at] = labels->slots[i];
    }
    lt_free(labels->slots);
    labels->slots = slots;
    labels->n_slots = n_slots;
    return true;
}

int32_t cli_labels_add(cli_labels *labels, const char *chars, size_t length)
{
    if (2 * labels->count >= labels->n_slots && !grow(labels))
        return -1;
    uint64_t key = key_of(chars, length);
    size_t at = home_of(key, labels->n_slots);
    for (; labels->slots[at].key; at = (at + 1) & (labels->n_slots - 1)) {
        int32_t number = labels->slots[at].number;
        if (labels->slots[at].key == key &&
            (length <= SHORT_TEXT ||
             (!strncmp(labels->texts[number], chars, length) && !labels->texts[number][length])))
            return number;
    }
    const char *text = lt_arena_string(&labels->arena, chars, length);
    if (!text || !lt_reserve(&labels->texts, &labels->capacity, labels->count + 1, sizeof text))
        return -1;
    labels->texts[labels->count] = text;
    labels->slots[at] = (slot){key, (int32_t)labels->count};
    return (int32_t)labels->count++;
}

void cli_labels_free(cli_labels *labels)
{
    lt_free(labels->texts);
    lt_free(labels->slots);
    lt_free(labels->first_block);
    lt_arena_free(&labels->arena);
    *labels = (cli_labels){0};
}

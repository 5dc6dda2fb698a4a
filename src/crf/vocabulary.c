/* An open-addressed table. Words are looked up in batches, so that their cache misses overlap. */
#include "crf/vocabulary.h"

#include "base/error.h"

#include <string.h>

enum { BATCH = 32, MOST_WORDS = 1 << 30 };

struct lt_vocabulary_slot {
    uint32_t hash, number; /* a hash of 0 marks an empty slot */
};

static uint64_t load(const char *chars, size_t size)
{
    uint64_t bits = 0;
    memcpy(&bits, chars, size);
    return bits;
}

static uint64_t stir(uint64_t hash, uint64_t bits)
{
    hash = (hash ^ bits) * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 29;
}

LT_INLINE uint32_t hash_of(const char *word, size_t length)
{
    uint64_t hash = length * 0xD6E8FEB86659FD93U, last = 0;
    if (length >= 8) {
        hash = stir(hash, load(word, 8));
        for (size_t i = 8; i + 8 < length; i += 8)
            hash = stir(hash, load(word + i, 8));
        last = load(word + length - 8, 8);
    } else if (length >= 4) {
        last = load(word, 4) << 32 | load(word + length - 4, 4);
    } else if (length) {
        last = load(word, 1) << 16 | load(word + length / 2, 1) << 8 | load(word + length - 1, 1);
    }
    return (uint32_t)(stir(stir(hash, last), 0) >> 32) | 1U << 31;
}

/* The slot that holds the word, or the empty one where it would go. */
LT_INLINE struct lt_vocabulary_slot *slot_of(const lt_vocabulary *vocabulary, const char *word,
                                             size_t length, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct lt_vocabulary_slot *slot = &vocabulary->slots[at & (vocabulary->n_slots - 1)];
        if (!slot->hash ||
            (slot->hash == hash && lt_vocabulary_length(vocabulary, slot->number) == length &&
             !memcmp(lt_vocabulary_word(vocabulary, slot->number), word, length)))
            return slot;
    }
}

static void hash_batch(const lt_vocabulary *vocabulary, const char *text, const uint32_t *lengths,
                       size_t count, uint32_t *hashes)
{
    for (size_t i = 0; i < count; text += lengths[i++]) {
        hashes[i] = hash_of(text, lengths[i]);
        __builtin_prefetch(&vocabulary->slots[hashes[i] & (vocabulary->n_slots - 1)]);
    }
}

void lt_vocabulary_find(const lt_vocabulary *vocabulary, lt_words words, uint32_t *numbers)
{
    if (!vocabulary->count) {
        memset(numbers, 0, words.count * sizeof *numbers);
        return;
    }
    for (size_t first = 0; first < words.count; first += BATCH) {
        const size_t end = lt_min(first + BATCH, words.count);
        hash_batch(vocabulary, words.text, words.lengths + first, end - first, numbers + first);
        for (size_t i = first; i < end; words.text += words.lengths[i++]) {
            const struct lt_vocabulary_slot *slot =
                slot_of(vocabulary, words.text, words.lengths[i], numbers[i]);
            numbers[i] = slot->hash ? slot->number : (uint32_t)vocabulary->count;
        }
    }
}

/* Keeps the table at most half full. */
static bool make_room(lt_vocabulary *vocabulary, size_t needed)
{
    if (!lt_reserve(&vocabulary->starts, &vocabulary->starts_capacity, needed + 1, sizeof(size_t)))
        return false;
    vocabulary->starts[0] = 0;
    size_t n_slots = lt_max(vocabulary->n_slots, 16);
    while (n_slots < 2 * needed)
        n_slots *= 2;
    if (n_slots == vocabulary->n_slots)
        return true;
    struct lt_vocabulary_slot *slots = lt_alloc_zeroed(n_slots, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < vocabulary->n_slots; i++) {
        size_t at = vocabulary->slots[i].hash;
        if (!at)
            continue;
        while (slots[at & (n_slots - 1)].hash)
            at++;
        slots[at & (n_slots - 1)] = vocabulary->slots[i];
    }
    lt_free(vocabulary->slots);
    vocabulary->slots = slots;
    vocabulary->n_slots = n_slots;
    return true;
}

static latens_status append(lt_vocabulary *vocabulary, const char *word, size_t length,
                            latens_error *error)
{
    const size_t start = vocabulary->starts[vocabulary->count];
    if (memchr(word, 0, length))
        return lt_fail(error, LATENS_INPUT, "the name that starts \"%.60s\" holds a zero byte",
                       word);
    if (vocabulary->count == MOST_WORDS)
        return lt_fail(error, LATENS_LIMIT, "more than %d different names", MOST_WORDS);
    if (!lt_reserve(&vocabulary->text, &vocabulary->text_capacity, start + length + 1, 1))
        return lt_fail_memory(error);
    memcpy(vocabulary->text + start, word, length);
    vocabulary->text[start + length] = '\0';
    vocabulary->starts[++vocabulary->count] = start + length + 1;
    return LATENS_OK;
}

latens_status lt_vocabulary_add(lt_vocabulary *vocabulary, lt_words words, uint32_t *numbers,
                                latens_error *error)
{
    for (size_t first = 0; first < words.count; first += BATCH) {
        const size_t end = lt_min(first + BATCH, words.count);
        if (!make_room(vocabulary, vocabulary->count + end - first))
            return lt_fail_memory(error);
        hash_batch(vocabulary, words.text, words.lengths + first, end - first, numbers + first);
        for (size_t i = first; i < end; words.text += words.lengths[i++]) {
            struct lt_vocabulary_slot *slot =
                slot_of(vocabulary, words.text, words.lengths[i], numbers[i]);
            if (!slot->hash) {
                latens_status status = append(vocabulary, words.text, words.lengths[i], error);
                if (status)
                    return status;
                *slot = (struct lt_vocabulary_slot){numbers[i], (uint32_t)vocabulary->count - 1};
            }
            numbers[i] = slot->number;
        }
    }
    return LATENS_OK;
}

latens_status lt_vocabulary_add_one(lt_vocabulary *vocabulary, const char *word, size_t length,
                                    uint32_t *number, latens_error *error)
{
    if (length > UINT32_MAX)
        return lt_fail(error, LATENS_LIMIT, "a name is longer than 4 GB");
    return lt_vocabulary_add(vocabulary, (lt_words){word, &(uint32_t){(uint32_t)length}, 1}, number,
                             error);
}

const char **lt_vocabulary_list(const lt_vocabulary *vocabulary, lt_arena *arena)
{
    const char **list = LT_NEW(arena, const char *, vocabulary->count);
    for (size_t i = 0; list && i < vocabulary->count; i++)
        list[i] = lt_vocabulary_word(vocabulary, i);
    return list;
}

void lt_vocabulary_free(lt_vocabulary *vocabulary)
{
    lt_free(vocabulary->text);
    lt_free(vocabulary->starts);
    lt_free(vocabulary->slots);
    *vocabulary = (lt_vocabulary){0};
}

/* A growing set of byte strings, numbered as they arrive. Start from {0}. */
#ifndef LT_CRF_VOCABULARY_H
#define LT_CRF_VOCABULARY_H

#include "base/memory.h"

typedef struct lt_vocabulary {
    size_t count;
    char *text;     /* the words, each terminated */
    size_t *starts; /* (count + 1) */
    struct lt_vocabulary_slot *slots;
    size_t n_slots, text_capacity, starts_capacity;
} lt_vocabulary;

/* Words laid end to end, with no terminators. */
typedef struct lt_words {
    const char *text;
    const uint32_t *lengths;
    size_t count;
} lt_words;

/* Gives each word's number, adding those that are new. */
latens_status lt_vocabulary_add(lt_vocabulary *vocabulary, lt_words words, uint32_t *numbers,
                                latens_error *error) LATENS_MUST_CHECK;
latens_status lt_vocabulary_add_one(lt_vocabulary *vocabulary, const char *word, size_t length,
                                    uint32_t *number, latens_error *error) LATENS_MUST_CHECK;

/* Gives each word's number, or vocabulary->count for one that is absent. */
void lt_vocabulary_find(const lt_vocabulary *vocabulary, lt_words words, uint32_t *numbers);

static inline const char *lt_vocabulary_word(const lt_vocabulary *vocabulary, size_t number)
{
    return vocabulary->text + vocabulary->starts[number];
}

static inline size_t lt_vocabulary_length(const lt_vocabulary *vocabulary, size_t number)
{
    return vocabulary->starts[number + 1] - vocabulary->starts[number] - 1;
}

/* Pointers to the words, valid until one is added. NULL when the arena fails. */
const char **lt_vocabulary_list(const lt_vocabulary *vocabulary, lt_arena *arena);

void lt_vocabulary_free(lt_vocabulary *vocabulary);

#endif

/* Finding a state or symbol by the text or the number that spells it. */
#ifndef LT_DATA_NAMES_H
#define LT_DATA_NAMES_H

#include "base/memory.h"

typedef struct lt_names {
    const char *const *names;
    size_t count;
    /* Whether the names spell the integers from `first` upwards, in order. */
    bool consecutive;
    int32_t first;

    double *numbers; /* what each name spells; NaN for other text */
    size_t mask;
    int32_t *by_text, *by_number; /* open-addressed; -1 is empty */
} lt_names;

/* Indexes `names`, which must outlive the index. `noun` says what they are, for the message that
 * refuses a repeated one. */
latens_status lt_names_index(lt_names *index, const char *const *names, size_t count,
                             const char *noun, lt_arena *arena,
                             latens_error *error) LATENS_MUST_CHECK;

/* A position, or SIZE_MAX. Text that is no name may still spell the same number as one. A number
 * that two names spell ("1" and "1.0") finds neither. */
size_t lt_names_find(const lt_names *index, const char *text);
size_t lt_names_find_number(const lt_names *index, double value);

/* A copy of `names`, or "0", "1", ... for NULL. Returns NULL when the arena fails. */
const char **lt_names_copy(const char *const *names, size_t count, lt_arena *arena);

#endif

/* Finding many names among many columns, in time that follows their sum. */
#ifndef LT_DATA_COLUMNS_H
#define LT_DATA_COLUMNS_H

#include "base/memory.h"

typedef struct lt_column_index {
    const char *const *names;
    size_t n_names;
    /* Chains of positions, from 1, with a head for each of n_names hashes. NULL where a plain
     * search is as quick. */
    size_t *heads, *next;
} lt_column_index;

/* `names` must outlive the index, and those that are NULL never match. Check the arena. */
lt_column_index lt_index_columns(const char *const *names, size_t n_names, size_t n_searches,
                                 lt_arena *arena);

/* The names that `length` characters spell, by lt_spells_name, in turn: start with `previous` as
 * SIZE_MAX, which is also returned after the last. */
size_t lt_next_column_like(const lt_column_index *index, const char *chars, size_t length,
                           size_t previous);

/* As latens_find_column. */
latens_status lt_find_column(const lt_column_index *index, const char *name, size_t *position,
                             latens_error *error) LATENS_MUST_CHECK;

#endif

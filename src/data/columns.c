#include "data/columns.h"

#include "base/error.h"
#include "data/spelling.h"

#include <latens/table.h>

#include <string.h>

enum { FEW = 8 };

static size_t *head_for(const lt_column_index *index, const char *chars, size_t length)
{
    return &index->heads[lt_hash_name(chars, length) % index->n_names];
}

lt_column_index lt_index_columns(const char *const *names, size_t n_names, size_t n_searches,
                                 lt_arena *arena)
{
    lt_column_index index = {.names = names, .n_names = n_names};
    if (lt_min(n_names, n_searches) <= FEW ||
        !(index.heads = LT_ZEROED(arena, size_t, 2 * n_names)))
        return index;
    index.next = index.heads + n_names;
    for (size_t i = n_names; i-- > 0;) {
        if (!names[i])
            continue;
        size_t *head = head_for(&index, names[i], strlen(names[i]));
        index.next[i] = *head;
        *head = i + 1;
    }
    return index;
}

size_t lt_next_column_like(const lt_column_index *index, const char *chars, size_t length,
                           size_t previous)
{
    for (size_t at = previous;;) {
        at = !index->heads    ? at + 1
             : at == SIZE_MAX ? *head_for(index, chars, length) - 1
                              : index->next[at] - 1;
        if (at >= index->n_names)
            return SIZE_MAX;
        if (index->names[at] && lt_spells_name(chars, length, index->names[at]))
            return at;
    }
}

latens_status lt_find_column(const lt_column_index *index, const char *name, size_t *position,
                             latens_error *error)
{
    size_t length = strlen(name), n_alike = 0, n_equal = 0;
    for (size_t at = SIZE_MAX;
         index->heads && (at = lt_next_column_like(index, name, length, at)) != SIZE_MAX;) {
        const bool equal = !strcmp(index->names[at], name);
        if (equal || !n_equal)
            *position = at;
        n_equal += equal;
        n_alike++;
    }
    return n_equal == 1 || n_alike == 1
               ? LATENS_OK
               : latens_find_column(name, index->names, index->n_names, position, error);
}

latens_status latens_find_columns(const char *const *wanted, size_t n_wanted,
                                  const char *const *names, size_t n_names, size_t *positions,
                                  latens_error *error)
{
    lt_arena arena = {0};
    const lt_column_index index = lt_index_columns(names, n_names, n_wanted, &arena);
    latens_status status = arena.failed ? lt_fail_memory(error) : LATENS_OK;
    for (size_t i = 0; i < n_wanted && !status; i++)
        status = lt_find_column(&index, wanted[i], &positions[i], error);
    lt_arena_free(&arena);
    return status;
}

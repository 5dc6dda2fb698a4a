/* What every stage of one compilation shares: the text, memory, the limits and the way out.
 *
 *     lexer -> parser -> declare, lower (checks, and builds SSA) -> optimise -> schedule
 *                                    then affine and given, which derive further graphs
 *
 * The first mistake ends a compilation. All memory is in two arenas, so a stage that fails has
 * nothing to undo and jumps straight back to lt_lang_compile. */
#ifndef LT_LANG_COMPILER_H
#define LT_LANG_COMPILER_H

#include "base/memory.h"
#include "lang/source.h"

#include <setjmp.h>

enum {
    LANG_VERSION = 1,
    LANG_MOST_TEXT = 1 << 20,      /* bytes */
    LANG_MOST_NAME = 200,          /* bytes */
    LANG_MOST_NESTING = 200,       /* of brackets and operators that wait for an operand */
    LANG_MOST_ELEMENTS = 1 << 14,  /* of one vector or matrix */
    LANG_MOST_LAG = 100000,        /* steps or rows */
    LANG_MOST_HISTORY = 250000,    /* numbers: all states and columns, at all their lags */
    LANG_MOST_OPERATIONS = 500000, /* in a block, element by element */
    LANG_MOST_MEGABYTES = 512,     /* to compile */
};

typedef struct {
    lang_source source;
    lt_arena scratch;                         /* freed when the compilation ends */
    lt_arena *kept;                           /* the program's */
    const bool *per_particle, *without_prior; /* as in lt_lang_options */
    size_t bytes;
    lang_span current; /* the statement in hand, which a limit is blamed on */
    latens_status status;
    latens_error *error;
    jmp_buf escape;
} lang_compiler;

_Noreturn void lt_compiler_fail(lang_compiler *compiler, lang_span span, const char *format, ...)
    LT_PRINTF(3, 4);
_Noreturn void lt_compiler_refuse(lang_compiler *compiler, lang_span span, const char *format, ...)
    LT_PRINTF(3, 4); /* with LATENS_LIMIT */

/* `; did you mean "name"?` if one of the names, which may be NULL, is near; else "". */
const char *lt_compiler_suggest(lang_compiler *compiler, const char *word, const char *const *names,
                                size_t n_names);

/* Zeroed memory; never NULL. */
void *lt_compiler_alloc(lang_compiler *compiler, lt_arena *arena, size_t count, size_t size)
    __attribute__((returns_nonnull));
const char *lt_compiler_printf(lang_compiler *compiler, lt_arena *arena, const char *format, ...)
    LT_PRINTF(3, 4);

#define SCRATCH(compiler, type, count)                                                             \
    ((type *)lt_compiler_alloc(compiler, &(compiler)->scratch, count, sizeof(type)))
#define KEPT(compiler, type, count)                                                                \
    ((type *)lt_compiler_alloc(compiler, (compiler)->kept, count, sizeof(type)))

/* An array that grows in scratch memory. Start from {0}. Growing leaves the old copy readable. */
#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

void *lt_compiler_grow(lang_compiler *compiler, void *items, size_t *capacity, size_t needed,
                       size_t size) __attribute__((returns_nonnull));
void *lt_compiler_keep(lang_compiler *compiler, const void *items, size_t count, size_t size);

/* New places are zero. */
#define LIST_RESERVE(compiler, list, needed)                                                       \
    ((list).items =                                                                                \
         lt_compiler_grow(compiler, (list).items, &(list).capacity, needed, sizeof *(list).items))
/* The item must not itself add to the list. */
#define LIST_ADD(compiler, list, ...)                                                              \
    (LIST_RESERVE(compiler, list, (list).count + 1), (list).items[(list).count++] = (__VA_ARGS__))
/* A copy in the program's memory. */
#define LIST_KEEP(compiler, list)                                                                  \
    lt_compiler_keep(compiler, (list).items, (list).count, sizeof *(list).items)

#endif

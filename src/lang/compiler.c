#include "lang/compiler.h"

#include "base/error.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

static _Noreturn void stop(lang_compiler *compiler, latens_status status)
{
    compiler->status = status;
    longjmp(compiler->escape, 1);
}

void lt_compiler_fail(lang_compiler *compiler, lang_span span, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    lt_source_report(&compiler->source, span, LATENS_INPUT, compiler->error, format, arguments);
    va_end(arguments);
    stop(compiler, LATENS_INPUT);
}

void lt_compiler_refuse(lang_compiler *compiler, lang_span span, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    lt_source_report(&compiler->source, span, LATENS_LIMIT, compiler->error, format, arguments);
    va_end(arguments);
    stop(compiler, LATENS_LIMIT);
}

const char *lt_compiler_suggest(lang_compiler *compiler, const char *word, const char *const *names,
                                size_t n_names)
{
    size_t nearest = lt_nearest_name(word, names, n_names);
    if (nearest == SIZE_MAX)
        return "";
    return lt_compiler_printf(compiler, &compiler->scratch, "; did you mean \"%s\"?",
                              names[nearest]);
}

void *lt_compiler_alloc(lang_compiler *compiler, lt_arena *arena, size_t count, size_t size)
{
    size_t bytes = lt_times(count, size), most = (size_t)LANG_MOST_MEGABYTES << 20;
    if (bytes > most || compiler->bytes + bytes > most)
        lt_compiler_refuse(compiler, compiler->current,
                           "the model needs more than the limit of %d MB to compile",
                           LANG_MOST_MEGABYTES);
    compiler->bytes += lt_round_up(bytes, LT_ALIGNMENT);
    void *memory = lt_arena_zeroed(arena, count, size);
    if (!memory)
        stop(compiler, lt_fail_memory(compiler->error));
    return memory;
}

const char *lt_compiler_printf(lang_compiler *compiler, lt_arena *arena, const char *format, ...)
{
    char text[3 * LANG_MOST_NAME];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    size_t size = strlen(text) + 1;
    return memcpy(lt_compiler_alloc(compiler, arena, size, 1), text, size);
}

void *lt_compiler_grow(lang_compiler *compiler, void *items, size_t *capacity, size_t needed,
                       size_t size)
{
    if (items && needed <= *capacity)
        return items;
    size_t larger = lt_max(lt_max(needed, 16), 2 * *capacity);
    void *grown = lt_compiler_alloc(compiler, &compiler->scratch, larger, size);
    if (items)
        memcpy(grown, items, *capacity * size);
    *capacity = larger;
    return grown;
}

void *lt_compiler_keep(lang_compiler *compiler, const void *items, size_t count, size_t size)
{
    void *kept = lt_compiler_alloc(compiler, compiler->kept, count, size);
    return count ? memcpy(kept, items, count * size) : kept;
}

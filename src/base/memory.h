/* Every allocation of the library goes through here. */
#ifndef LT_BASE_MEMORY_H
#define LT_BASE_MEMORY_H

#include "base/common.h"

/* Arena memory starts on a cache line and has whole lines, so a vector load that starts aligned
 * inside an array stays inside its allocation. */
enum { LT_ALIGNMENT = 64 };

/* Each returns NULL on failure or overflow, and never for a count of 0. */
void *lt_alloc(size_t count, size_t size) LATENS_MUST_CHECK;
void *lt_alloc_zeroed(size_t count, size_t size) LATENS_MUST_CHECK;
void lt_free(void *memory);

/* Makes room for `needed` items in the array that `array` points to, doubling as it goes. On
 * failure the array is as it was. */
bool lt_reserve(void *array, size_t *capacity, size_t needed, size_t size) LATENS_MUST_CHECK;

/* Allocations that are freed together. Start from {0}. A failure returns NULL and sets `failed`, so
 * one check can follow a run of allocations. Not for use by two threads at once. */
typedef struct lt_arena {
    struct lt_arena_block *blocks;
    char *next;
    size_t left;
    bool failed;
} lt_arena;

/* Starts an arena in the caller's buffer, so that a small job never reaches the heap. */
lt_arena lt_arena_over(void *buffer, size_t size);
void *lt_arena_alloc(lt_arena *arena, size_t count, size_t size);
void *lt_arena_zeroed(lt_arena *arena, size_t count, size_t size);
/* For work memory that may be large. The library keeps the last such block for the next job, whose
 * page faults could otherwise cost more than its arithmetic; the system may take the pages back. */
void *lt_arena_recycled(lt_arena *arena, size_t count, size_t size);
void *lt_arena_copy(lt_arena *arena, const void *source, size_t count, size_t size);
char *lt_arena_string(lt_arena *arena, const char *text, size_t length);
char *lt_arena_printf(lt_arena *arena, const char *format, ...) LT_PRINTF(2, 3);
/* Frees everything and leaves the arena empty. The arena may itself live in its own memory. */
void lt_arena_free(lt_arena *arena);

#define LT_NEW(arena, type, count) ((type *)lt_arena_alloc(arena, count, sizeof(type)))
#define LT_ZEROED(arena, type, count) ((type *)lt_arena_zeroed(arena, count, sizeof(type)))

#endif

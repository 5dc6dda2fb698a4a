#include "base/memory.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define __SANITIZE_ADDRESS__ 1 // NOLINT(bugprone-reserved-identifier): gcc's name for it
#endif
#endif

/* Under AddressSanitizer each allocation has a block of its own, so that overruns show. */
#ifdef __SANITIZE_ADDRESS__
static const size_t shared_block_size = 0;
#else
static const size_t shared_block_size = 16384;
#endif

enum { HUGE_PAGE = 2 << 20, LEAST_RECYCLED = 1 << 20, MOST_RECYCLED = 256 << 20 };

struct lt_arena_block {
    struct lt_arena_block *next;
    size_t recycled_bytes; /* 0 for a block that is simply freed */
};

static struct lt_arena_block *_Atomic spare_block;

static size_t gap_to_multiple(const void *address, size_t multiple)
{
    return (multiple - (uintptr_t)address % multiple) % multiple;
}

/* First touching large arrays costs more in page faults than most jobs do in arithmetic. */
static void *prefer_huge_pages(void *memory, size_t bytes)
{
#ifdef MADV_HUGEPAGE
    if (memory && bytes >= (size_t)2 * HUGE_PAGE) {
        size_t gap = gap_to_multiple(memory, HUGE_PAGE);
        madvise((char *)memory + gap, (bytes - gap) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    }
#endif
    return memory;
}

void *lt_alloc(size_t count, size_t size)
{
    size_t bytes = lt_max(lt_times(count, size), 1);
    return bytes > PTRDIFF_MAX ? NULL : prefer_huge_pages(malloc(bytes), bytes);
}

void *lt_alloc_zeroed(size_t count, size_t size)
{
    size_t bytes = lt_max(lt_times(count, size), 1);
    return bytes > PTRDIFF_MAX ? NULL : prefer_huge_pages(calloc(bytes, 1), bytes);
}

void lt_free(void *memory)
{
    free(memory);
}

void latens_free(void *memory)
{
    free(memory);
}

bool lt_reserve(void *array, size_t *capacity, size_t needed, size_t size)
{
    if (needed <= *capacity)
        return true;
    size_t count = lt_max(lt_max(needed, lt_times(*capacity, 2)), 8);
    size_t bytes = lt_times(count, size);
    void *items;
    memcpy(&items, array, sizeof items);
    if (bytes > PTRDIFF_MAX || !(items = realloc(items, bytes)))
        return false;
    memcpy(array, &items, sizeof items);
    *capacity = count;
    return true;
}

lt_arena lt_arena_over(void *buffer, size_t size)
{
    size_t gap = gap_to_multiple(buffer, LT_ALIGNMENT);
    if (!shared_block_size || size < gap)
        return (lt_arena){0};
    return (lt_arena){.next = (char *)buffer + gap, .left = size - gap};
}

static char *adopt_block(lt_arena *arena, struct lt_arena_block *block, size_t recycled_bytes)
{
    *block = (struct lt_arena_block){arena->blocks, recycled_bytes};
    arena->blocks = block;
    return (char *)(block + 1) + gap_to_multiple(block + 1, LT_ALIGNMENT);
}

static char *add_block(lt_arena *arena, size_t bytes)
{
    struct lt_arena_block *block = lt_alloc(sizeof *block + LT_ALIGNMENT + bytes, 1);
    arena->failed |= !block;
    return block ? adopt_block(arena, block, 0) : NULL;
}

void *lt_arena_recycled(lt_arena *arena, size_t count, size_t size)
{
    const size_t bytes = lt_times(count, size);
    if (bytes < LEAST_RECYCLED || bytes > MOST_RECYCLED || !shared_block_size)
        return lt_arena_alloc(arena, count, size);
    struct lt_arena_block *block = atomic_exchange(&spare_block, NULL);
    if (block && block->recycled_bytes >= bytes)
        return adopt_block(arena, block, block->recycled_bytes);
    free(block);
    /* With room to grow, as a fit's pieces change a little from update to update. */
    const size_t roomy = lt_round_up(bytes + bytes / 4, LT_ALIGNMENT);
    char *memory = add_block(arena, roomy);
    if (memory)
        arena->blocks->recycled_bytes = roomy;
    return memory;
}

static bool has_cap(void)
{
    struct rlimit addresses, data;
    return getrlimit(RLIMIT_AS, &addresses) || getrlimit(RLIMIT_DATA, &data) ||
           addresses.rlim_cur != RLIM_INFINITY || data.rlim_cur != RLIM_INFINITY;
}

/* A large block is kept only if that takes nothing from the program: the system can take its pages
 * back, and no cap counts its addresses. */
static bool may_keep(struct lt_arena_block *block)
{
    if (block->recycled_bytes < (size_t)8 * HUGE_PAGE)
        return block->recycled_bytes;
#ifdef MADV_FREE
    const size_t gap = gap_to_multiple(block + 1, HUGE_PAGE);
    return !has_cap() && !madvise((char *)(block + 1) + gap,
                                  (block->recycled_bytes - gap) / HUGE_PAGE * HUGE_PAGE, MADV_FREE);
#else
    return false;
#endif
}

static void release_block(struct lt_arena_block *block)
{
    free(may_keep(block) ? atomic_exchange(&spare_block, block) : block);
}

__attribute__((destructor)) static void free_spare_block(void)
{
    free(atomic_exchange(&spare_block, NULL));
}

void *lt_arena_alloc(lt_arena *arena, size_t count, size_t size)
{
    size_t bytes = lt_round_up(lt_min(lt_max(lt_times(count, size), 1), PTRDIFF_MAX), LT_ALIGNMENT);
    if (bytes > arena->left) {
        if (bytes > shared_block_size / 4)
            return add_block(arena, bytes);
        char *block = add_block(arena, shared_block_size);
        if (!block)
            return NULL;
        arena->next = block;
        arena->left = shared_block_size;
    }
    char *memory = arena->next;
    arena->next += bytes;
    arena->left -= bytes;
    return memory;
}

void *lt_arena_zeroed(lt_arena *arena, size_t count, size_t size)
{
    void *memory = lt_arena_alloc(arena, count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

void *lt_arena_copy(lt_arena *arena, const void *source, size_t count, size_t size)
{
    void *memory = lt_arena_alloc(arena, count, size);
    return memory && count ? memcpy(memory, source, count * size) : memory;
}

char *lt_arena_string(lt_arena *arena, const char *text, size_t length)
{
    char *copy = lt_arena_alloc(arena, length + 1, 1);
    if (copy) {
        memcpy(copy, text, length);
        copy[length] = '\0';
    }
    return copy;
}

char *lt_arena_printf(lt_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = lt_arena_alloc(arena, size, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}

void lt_arena_free(lt_arena *arena)
{
    struct lt_arena_block *block = arena->blocks;
    *arena = (lt_arena){0};
    while (block) {
        struct lt_arena_block *next = block->next;
        release_block(block);
        block = next;
    }
}

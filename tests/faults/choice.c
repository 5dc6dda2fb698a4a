#include "choice.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { SLOTS = 1 << 20 };

static uint64_t *seen; /* a hash table, and after it the count of jobs */

/* Shared with the children, in which some of the tests run. */
__attribute__((constructor)) static void map_seen(void)
{
    seen = mmap(NULL, (SLOTS + 1) * sizeof *seen, PROT_READ | PROT_WRITE,
                MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (seen == MAP_FAILED)
        abort();
}

static uint64_t mix(uint64_t key, uintptr_t address)
{
    key = (key ^ address) * 0x9E3779B97F4A7C15;
    return key ^ key >> 32;
}

static bool is_new(uint64_t key)
{
    size_t slot = key % SLOTS;
    while (seen[slot] && seen[slot] != key)
        slot = (slot + 1) % SLOTS;
    bool absent = !seen[slot];
    seen[slot] = key;
    return absent;
}

size_t choose_allocations(const ledger *book, size_t numbers[MOST_TRACED])
{
    bool all = getenv("LATENS_FAIL_ALL");
    size_t count = 0;
    const uint64_t job = 2 + ++seen[SLOTS];
    for (size_t i = 0; i < book->count && i < MOST_TRACED; i++) {
        const trace *stack = &book->traces[i];
        uint64_t whole = job;
        for (size_t f = 0; f < stack->n_frames; f++)
            whole = mix(whole, stack->frames[f]);
        bool first = is_new(whole), chosen = all;
        for (size_t f = 1; f < stack->n_frames; f++)
            chosen |= is_new(mix(mix(first, stack->frames[f - 1]), stack->frames[f]));
        if (chosen)
            numbers[count++] = i + 1;
    }
    return count;
}

void print_trace(const trace *stack, int descriptor)
{
    static const char within = 0;
    Dl_info program;
    dladdr(&within, &program);
    extern const char etext;
    char line[20 * MOST_FRAMES] = "", *next = line;
    for (size_t f = 0; f < stack->n_frames; f++) {
        uintptr_t address = stack->frames[f], start = (uintptr_t)program.dli_fbase;
        if (address > start && address < (uintptr_t)&etext)
            next += sprintf(next, " %#zx", address - start - 1);
    }
    dprintf(descriptor, "%s\n", line);
}

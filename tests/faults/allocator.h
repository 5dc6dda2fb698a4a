/* Stands in for malloc, in the library and in all that it links, and fails when told to. */
#ifndef TESTS_FAULTS_ALLOCATOR_H
#define TESTS_FAULTS_ALLOCATOR_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_FRAMES = 31, MOST_TRACED = 1 << 16 };

typedef struct trace {
    size_t n_frames;
    uintptr_t frames[MOST_FRAMES]; /* innermost first */
} trace;

/* What was allocated since start_watching. A forked child writes to its parent's. */
typedef struct ledger {
    atomic_size_t count;
    size_t n_unfreed;
    trace refusal;             /* no frames if none was refused */
    trace traces[MOST_TRACED]; /* of the first allocations, when none is to be refused */
} ledger;

/* NULL where the C library's own malloc cannot be reached under another name. */
const ledger *open_ledger(void);

/* Allocation number `refused`, from 1, fails; with 0 none does. */
void start_watching(size_t refused);
void stop_watching(void);

#endif

/* What the fuzzers share. Besides the sanitizers' findings, a broken promise stops the run. */
#ifndef TESTS_FUZZ_FUZZING_H
#define TESTS_FUZZ_FUZZING_H

#include <latens/latens.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* For the last argument of the calls inside `accepted`, `ran` and `must`. */
extern latens_error fuzz_error;

void fuzz_require(bool holds, const char *promise);
#define require(condition) fuzz_require(condition, #condition)
#define must(call) fuzz_require((call) == LATENS_OK, #call)

/* Whether a job succeeded. If not, it must have said why. */
bool ran(latens_status status);
/* The same for a reader, which a file of a few kilobytes must not run out of memory. */
bool accepted(latens_status status);

/* Cancels a job at its first poll, since an input may ask for any number of steps. */
extern const latens_monitor impatient;

/* The path of a file that holds these bytes until the next call. */
const char *file_of(const void *bytes, size_t size);

/* Requires that the two texts are equal, and frees them. */
void require_same_text(char *first, char *second);

/* Reads a graph, queries it, and checks that it reads back the same when written in `format`. */
void fuzz_graph(const uint8_t *bytes, size_t size, const char *format);

/* Reads a table as the command does. The last three bytes choose the options. */
void fuzz_table(const uint8_t *bytes, size_t size);

#endif

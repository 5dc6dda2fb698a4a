/* Which of a job's allocations to fail. Failing all of them takes time that grows as the square of
 * their number, and most are reached by calls that have been seen to cope already. */
#ifndef TESTS_FAULTS_CHOICE_H
#define TESTS_FAULTS_CHOICE_H

#include "allocator.h"

/* Given the ledger of a run in which nothing failed, lists the allocations, from 1, whose stacks
 * hold a call that has not yet had to pass that failure on: once for the first allocation with such
 * a stack, and once for a later one. With LATENS_FAIL_ALL set, it lists them all. */
size_t choose_allocations(const ledger *book, size_t numbers[MOST_TRACED]);

/* Writes the stack's addresses within the program as a line, for addr2line. */
void print_trace(const trace *stack, int descriptor);

#endif

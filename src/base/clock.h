#ifndef LT_BASE_CLOCK_H
#define LT_BASE_CLOCK_H

#include <time.h>

/* Seconds since some fixed time. */
static inline double lt_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif

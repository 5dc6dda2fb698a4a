#include <latens/core.h>

#include <time.h>
#include <unistd.h>

uint64_t latens_random_seed(void)
{
    uint64_t seed;
    if (getentropy(&seed, sizeof seed)) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        seed = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    }
    /* So that it survives a trip through JSON or a double. */
    return seed % (UINT64_C(1) << 53);
}

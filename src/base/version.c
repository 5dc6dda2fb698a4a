#include <latens/core.h>

const char *latens_version(void)
{
    return LT_VERSION;
}

#include "allocator.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unwind.h>

/* The sanitizers' allocator, or else glibc's. The former calls ours before it is ready itself. */
#define UNDERNEATH(name, ...)                                                                      \
    (__interceptor_##name ? __interceptor_##name(__VA_ARGS__) : __libc_##name(__VA_ARGS__))
#define DECLARE(name) __attribute__((weak)) __typeof__(name) __interceptor_##name, __libc_##name
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))
#define REPLACEMENT UNCHECKED __attribute__((visibility("default")))

DECLARE(malloc);
DECLARE(calloc);
DECLARE(realloc);
DECLARE(free);

enum { MOST_LIVE = 1 << 16 };

static ledger *book;
static size_t to_refuse;
static atomic_bool watching, locked;
static void *live[MOST_LIVE];

const ledger *open_ledger(void)
{
    if (!book && (__interceptor_malloc || __libc_malloc)) {
        book = mmap(NULL, sizeof *book, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (book == MAP_FAILED)
            abort();
    }
    return book;
}

void start_watching(size_t refused)
{
    book->count = book->n_unfreed = book->refusal.n_frames = 0;
    to_refuse = refused;
    watching = true;
}

void stop_watching(void)
{
    watching = false;
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *context)
{
    trace *stack = context;
    stack->frames[stack->n_frames++] = _Unwind_GetIP(frame);
    return stack->n_frames < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static bool refuses(void)
{
    size_t number = ++book->count;
    trace *place = number == to_refuse                   ? &book->refusal
                   : !to_refuse && number <= MOST_TRACED ? &book->traces[number - 1]
                                                         : NULL;
    if (place) {
        place->n_frames = 0;
        _Unwind_Backtrace(add_frame, place);
    }
    if (number == to_refuse)
        errno = ENOMEM;
    return number == to_refuse;
}

UNCHECKED static void *replace(const void *old, void *memory)
{
    if (!watching)
        return memory;
    while (atomic_exchange(&locked, true))
        continue;
    for (size_t i = book->n_unfreed; old && i-- > 0;) {
        if (live[i] == old) {
            live[i] = live[--book->n_unfreed];
            break;
        }
    }
    if (book->n_unfreed == MOST_LIVE)
        abort();
    if (memory)
        live[book->n_unfreed++] = memory;
    locked = false;
    return memory;
}

REPLACEMENT void *malloc(size_t size)
{
    return watching && refuses() ? NULL : replace(NULL, UNDERNEATH(malloc, size));
}

REPLACEMENT void *calloc(size_t nmemb, size_t size)
{
    return watching && refuses() ? NULL : replace(NULL, UNDERNEATH(calloc, nmemb, size));
}

REPLACEMENT void *realloc(void *ptr, size_t size)
{
    if (watching && refuses())
        return NULL;
    replace(ptr, NULL);
    return replace(NULL, UNDERNEATH(realloc, ptr, size));
}

REPLACEMENT void free(void *ptr)
{
    replace(ptr, NULL);
    UNDERNEATH(free, ptr);
}

/* Polling the caller's monitor, which is shown the meters and may cancel. A loop that can run for
 * long calls lt_check_cancel at least every few milliseconds; lt_parallel_for does so between
 * tasks. */
#ifndef LT_BASE_MONITOR_H
#define LT_BASE_MONITOR_H

#include "base/common.h"

#include <stdatomic.h>

/* LATENS_CANCELLED once the caller's monitor has asked to stop. Costs a few nanoseconds, and works
 * on any thread. */
latens_status lt_check_cancel(latens_error *error) LATENS_MUST_CHECK;

/* As latens_set_monitor, for a monitor that passes polls on to the one it replaces. */
latens_monitor lt_wrap_monitor(latens_monitor monitor);

/* For lt_parallel_for: makes this thread share a loop's cancel flag. Returns the flag it had. */
atomic_bool *lt_share_cancel_flag(atomic_bool *flag);

#endif

/* Progress and cancelling. A loop that can run for long calls lt_check_cancel at least every few
 * milliseconds; lt_parallel_for does so between tasks. */
#ifndef LT_BASE_MONITOR_H
#define LT_BASE_MONITOR_H

#include "base/common.h"

#include <stdatomic.h>

/* LATENS_CANCELLED once the caller's monitor has asked to stop. Costs a few nanoseconds, and works
 * on any thread. */
latens_status lt_check_cancel(latens_error *error) LATENS_MUST_CHECK;

/* Keeps `progress` for the monitor's next poll. Inside a parallel loop it does nothing. */
void lt_report_progress(latens_progress progress);

/* For lt_parallel_for: makes this thread share a loop's cancel flag. Returns the flag it had. */
atomic_bool *lt_share_cancel_flag(atomic_bool *flag);

#endif

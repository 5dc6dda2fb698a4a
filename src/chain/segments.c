/* A path as runs of one state or group. */
#include "base/error.h"
#include "base/memory.h"
#include "data/table.h"

#include <latens/chain.h>

struct runs {
    latens_segment *items;
    size_t count, capacity;
};

static latens_status add_runs(struct runs *runs, latens_segment whole, const int32_t *states,
                              const int32_t *groups, size_t n_states, latens_error *error)
{
    for (size_t start = whole.start, end; start < whole.end; start = end) {
        int32_t state = states[start];
        if (state < 0 || (groups && (size_t)state >= n_states))
            return lt_fail_at_row(error, LATENS_INPUT, start, "%d is not a state", state);
        for (end = start + 1; end < whole.end && states[end] == state;)
            end++;
        state = groups ? groups[state] : state;
        if (start > whole.start && runs->items[runs->count - 1].state == state) {
            runs->items[runs->count - 1].end = end;
            continue;
        }
        if (!lt_reserve(&runs->items, &runs->capacity, runs->count + 1, sizeof *runs->items))
            return lt_fail_memory(error);
        runs->items[runs->count++] = (latens_segment){whole.sequence, start, end, state};
    }
    return LATENS_OK;
}

latens_status latens_path_segments(const latens_path *path, const int32_t *groups, size_t n_states,
                                   latens_segment **segments, size_t *n_segments,
                                   latens_error *error)
{
    struct runs runs = {0};
    latens_segment whole = {0};
    latens_status status = lt_check_lengths(path->lengths, path->n_sequences, path->n_rows, error);
    for (; !status && whole.start < path->n_rows; whole.sequence++, whole.start = whole.end) {
        whole.end += path->lengths ? path->lengths[whole.sequence] : path->n_rows;
        status = add_runs(&runs, whole, path->states, groups, n_states, error);
    }
    if (status)
        lt_free(runs.items);
    *segments = status ? NULL : runs.items;
    *n_segments = status ? 0 : runs.count;
    return status;
}

/* Up to eight stretches of rows, run side by side so that their recursions hide each other's
 * latency and share each load of the transitions. A stretch's results are the same, bit for bit,
 * whichever others it runs beside.
 *
 * With p the predicted state, e a row's likelihoods and A the transitions, the passes are
 *     forward    a[t] = p[t] e[t],             p[t + 1] = a[t] A
 *     backward   b[t] = A r[t + 1],            smoothed[t] = a[t] b[t],    r[t] = b[t] e[t]
 * where r = smoothed / p. A tile hands on p going forward and `smoothed` going back.
 *
 * Underflow. Within a tile nothing is rescaled, and an entry of a that underflows loses at most
 * 1e-308. That is harmless while every entry of p is at least LT_SAFE_LEVEL, since p is then still
 * right to rounding, and r at most 1 / LT_SAFE_LEVEL. A tile where p falls lower stands only if
 * nothing can have underflowed at all; otherwise it is redone in logs. */
#ifndef LT_CHAIN_BUNDLE_H
#define LT_CHAIN_BUNDLE_H

#include "base/meter.h"
#include "chain/chain.h"

#define LT_SAFE_LEVEL 1e-280

enum {
    LT_BUNDLE = 8,
    LT_NARROW = 4,                /* lanes in a row that is worth packing beside others */
    LT_TILE_HEIGHT = LT_TILE + 1, /* the row after the last holds p */
    LT_CODE_PITCH = LT_TILE + 16,
    LT_SHORT = 16, /* rows of a stretch that would leave most of a tile empty */
    LT_BATCH = 64, /* short stretches that are read ahead together */
};

/* Rows of one sequence. A message tells the row before what it needs of a stretch's first row: the
 * K smoothed probabilities, the decoded state, or the state of each draw. */
typedef struct lt_stretch {
    size_t first, n_rows;
    double *entry;       /* (K) logs of p at the first row; NULL where the sequence starts */
    double *exit;        /* receives logs of p after the last row, unless NULL */
    bool exit_is_final;  /* the sequence ends here, though there is an exit */
    uint32_t place;      /* of its first row among those that were read ahead */
    double *from_next;   /* a message; NULL where the sequence ends */
    double *to_previous; /* receives a message, unless NULL */
    double loglik;
    size_t impossible_row; /* LATENS_NO_ROW unless loglik is -inf */
} lt_stretch;

typedef struct lt_pass {
    bool backward;
    bool outputs;    /* fill the job's arrays of rows */
    bool counts;     /* add to the expectations */
    lt_meter *meter; /* of rows, in each direction; or NULL */
} lt_pass;

/* One task's expectations, with rows of `stride`. */
typedef struct lt_counts {
    double *initial, *transitions, *statistics;
} lt_counts;

/* The likelihoods of some rows, in logs or not, each less its shift. */
typedef struct lt_likelihoods {
    double *rows;   /* (rows, stride) */
    double *shifts; /* in logs */
    double *least;  /* each row's least log that is not -inf */
} lt_likelihoods;

/* One worker's state and memory. A tile of rows is (LT_TILE_HEIGHT, row_step), with slot s at
 * s * stride in each; a tile of emissions is (n_slots, LT_TILE_HEIGHT, stride). */
typedef struct lt_bundle {
    const lt_chain_job *job;
    const lt_markov *markov;
    lt_pass pass;
    lt_counts counts;
    lt_stretch *stretches[LT_BUNDLE]; /* longest first */
    size_t n_stretches, n_slots, row_step;
    size_t unmetered_rows;

    /* Kept for each tile when there is a backward pass. */
    double *rows, *emissions;
    int32_t *codes;   /* (n_slots, LT_CODE_PITCH): where in the emissions each row is */
    uint8_t *in_logs; /* a bit for each slot */

    double *carried;  /* (n_slots, stride): p, or in logs when its bit of carried_in_logs is set */
    double *messages; /* (n_slots, message size) */
    unsigned carried_in_logs;
    unsigned n_unpruned;    /* sweeps to go before pruning is tried again */
    double *probs, *ratios; /* tiles of rows: p when filtering, else smoothed and r */
    double *pair_sums;      /* (stride, stride): the sum of a[t] r[t + 1], still to be times A */
    double *by_state;       /* (stride, LT_TILE) */
    double *shifts;         /* (n_slots, LT_TILE): logs taken out of each row's likelihoods */
    double *least;          /* (n_slots, LT_TILE): as in lt_likelihoods */
    /* Those of a batch of short stretches, in logs when decoding, while `reads_ahead`. */
    lt_likelihoods ahead;
    bool reads_ahead;
    /* When transitions vary. */
    double *matrices[LT_N_FORMS]; /* (n_slots, LT_TILE, K + 1, pitch) */
    double *by_entry;             /* (K * K + stride, LT_TILE) */
    double *source_scratch;
} lt_bundle;

/* Rows a power of two apart would all fall in the same few sets of the cache. */
static inline size_t lt_row_step(size_t n_slots, size_t stride)
{
    return lt_round_up(n_slots * stride, LT_MOST_LANES) + (stride >= 16 ? LT_MOST_LANES : 0);
}

static inline size_t lt_message_size(const lt_chain_job *job)
{
    if (job->verb == LT_CHAIN_SMOOTH)
        return job->markov->n_states;
    return job->verb == LT_CHAIN_DRAW ? job->n_draws : 1;
}

/* With few codes, a row would often wait for another to reach the same count. So each slot counts
 * on its own, this far from the next; or 0. */
static inline size_t lt_slot_counts_step(const lt_chain_job *job)
{
    const size_t size = job->source->table ? job->source->table->n_codes * job->markov->stride : 0;
    return size <= 256 ? size : 0;
}

struct lt_bundle_kernels {
    /* Fills `ahead`, taking neighbours in the data together, and gives the stretches places. */
    latens_status (*read_ahead)(const lt_bundle *bundle, lt_stretch *const *stretches, size_t count,
                                latens_error *error);
    latens_status (*forward)(lt_bundle *bundle, latens_error *error);
    latens_status (*smooth)(lt_bundle *bundle, latens_error *error);
    latens_status (*trace)(lt_bundle *bundle, latens_error *error);
};
LT_DECLARE_KERNELS(struct lt_bundle_kernels, lt_bundle_kernels);

#endif

/* Guessing what crosses each cut between two pieces, and making it right afterwards. */
#ifndef LT_CHAIN_SEAMS_H
#define LT_CHAIN_SEAMS_H

#include "chain/pieces.h"

typedef struct lt_seams {
    const lt_runner *runner;
    const lt_pieces *pieces;
    bool *redone; /* for each piece: has it run again from a corrected guess? */
    lt_stretch **list;
    lt_stretch **suspects;
} lt_seams;

/* Allocates from the runner's arena, and sets every piece's `entry` and `from_next`. */
latens_status lt_seams_guess(lt_seams *seams, latens_error *error) LATENS_MUST_CHECK;

/* Once every piece has run: runs pieces again with `pass` until each has been run from what its
 * neighbour handed on, forwards or (if the pass has a backward part) backwards. */
latens_status lt_seams_settle(const lt_seams *seams, lt_pass pass,
                              latens_error *error) LATENS_MUST_CHECK;

/* Runs each piece that has been redone with `pass`. */
latens_status lt_seams_rerun(const lt_seams *seams, lt_pass pass,
                             latens_error *error) LATENS_MUST_CHECK;

#endif

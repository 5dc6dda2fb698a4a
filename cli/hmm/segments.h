/* A decoded path as runs of one state, or of one group of states. */
#ifndef CLI_HMM_SEGMENTS_H
#define CLI_HMM_SEGMENTS_H

#include "hmm/job.h"

typedef struct hmm_groups {
    cli_pairs given; /* --group */
    cli_list only;   /* --only */
    bool is_bed;

    cli_list names;    /* of the groups, then of each state that is in none */
    int32_t *of_state; /* a position in `names` */
    bool *is_shown;
} hmm_groups;

latens_status hmm_make_groups(hmm_job *job, hmm_groups *groups,
                              latens_error *error) LATENS_MUST_CHECK;

/* Writes the runs of job->block's path: as rows, or as the member "segments" under --json. */
latens_status hmm_write_segments(hmm_job *job, const hmm_groups *groups, const int32_t *states,
                                 latens_error *error) LATENS_MUST_CHECK;

/* For BED: keeps the columns of each row's start and end, if the table has them, and no others. */
latens_status hmm_choose_coordinates(hmm_job *job, latens_error *error) LATENS_MUST_CHECK;
/* Turns a run's rows into the coordinates that those two columns hold. */
latens_status hmm_place_segment(const hmm_job *job, latens_segment *segment,
                                latens_error *error) LATENS_MUST_CHECK;

#endif

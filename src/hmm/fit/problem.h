/* What a fit works on: the shape of the model, the data, and what is free to move. */
#ifndef LT_HMM_FIT_PROBLEM_H
#define LT_HMM_FIT_PROBLEM_H

#include "hmm/fit/freedom.h"
#include "hmm/fit/map.h"
#include "hmm/fit/survey.h"

typedef struct lt_hmm_problem {
    lt_arena arena;
    const latens_hmm_fit_options *options;
    const latens_hmm *shape; /* with the numbers of the options' start, where there is one */
    latens_hmm *own_shape;
    /* NULL, or an earlier fit. With dwell times it has none, and is the first start. Otherwise each
     * start regroups its rows. */
    const latens_hmm *guide;
    lt_hmm_data data;
    /* With partitions: the caller's table of no rows, and the same with the number of theirs. */
    const latens_table *names;
    latens_table outline;
    lt_hmm_survey survey;
    lt_hmm_freedom freedom;
    lt_hmm_map *map; /* NULL without a prior */
    bool beyond_em;  /* EM cannot find this model's maximum, and serves at most to come near it */
} lt_hmm_problem;

/* Those of the table, or of the partitions. */
size_t lt_hmm_rows_to_fit(const latens_table *table, const latens_hmm_fit_options *options);

/* Close it whether or not this fails. The table and the options must outlive it. */
latens_status lt_hmm_problem_open(lt_hmm_problem *problem, const latens_table *table,
                                  const latens_hmm_fit_options *options,
                                  latens_error *error) LATENS_MUST_CHECK;
void lt_hmm_problem_close(lt_hmm_problem *problem);

#endif

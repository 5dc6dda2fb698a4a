/* Lists of names that users have typed: ids, labels and symbols. */
#ifndef LATENS_LABELS_H
#define LATENS_LABELS_H

#include <latens/core.h>

typedef struct latens_twins {
    const char *first, *second; /* among the labels; NULL when there are none */
    const char *difference;     /* static text, such as "letter case" */
} latens_twins;

/* Two of some distinct labels that may be one label typed twice. The case of a single letter has a
 * meaning, as in alleles. */
LATENS_CALL latens_find_twins(const char *const *labels, size_t count, latens_twins *twins,
                              latens_error *error);

/* The positions (n_wanted) among `ids` of those that are `wanted`, such as the ends of edges; -1
 * for one that is absent. "3.0" finds "3". A repeated id is refused, as that of a `noun`. */
LATENS_CALL latens_find_ids(const char *const *ids, size_t n_ids, const char *noun,
                            const char *const *wanted, size_t n_wanted, int64_t *positions,
                            latens_error *error);

#endif

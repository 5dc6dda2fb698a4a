/* What the reader and the writer of hidden Markov models share with each other and the command. */
#ifndef LT_FORMATS_HMM_JSON_H
#define LT_FORMATS_HMM_JSON_H

#include "formats/json_writer.h"

#include <latens/files.h>

#define LT_HMM_FORMAT "latens-hmm"
enum { LT_HMM_FORMAT_VERSION = 1 };

typedef struct lt_hmm_axes {
    size_t count, sizes[16];
} lt_hmm_axes;

/* The shape of `transition`: K for each state of the history and the next, or its entries. */
lt_hmm_axes lt_hmm_transition_axes(const latens_hmm_spec *spec);

/* An array like `transition`; if that is sparse, as lists of "from", "to" and `noun`. */
void lt_hmm_json_steps(lt_json_writer *json, const char *key, const latens_hmm_spec *spec,
                       const char *noun, const double *values);

/* An object with the arrays of something laid out like a model, such as its standard errors. NULL
 * is null. */
void lt_hmm_json_arrays(lt_json_writer *json, const char *key, const latens_hmm_spec *spec);

#endif

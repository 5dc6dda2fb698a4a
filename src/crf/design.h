/* Labelled data made ready for fitting: which weights exist, and how often the data has each.
 * The parameters are the features' weights and then the K * K transitions. */
#ifndef LT_CRF_DESIGN_H
#define LT_CRF_DESIGN_H

#include "crf/data.h"
#include "crf/potentials.h"

typedef struct lt_crf_design {
    lt_arena arena;
    lt_vocabulary features;
    lt_crf_potentials potentials; /* `transition` follows `weights` in one array */
    lt_crf_lattice lattice;
    lt_crf_matrix columns; /* each feature's rows, in order */
    size_t n_weights, n_parameters;
    double *observed; /* each parameter's total over the data's own labels */
    double
        *curvature; /* a guess at -loglik's along each parameter; NaN for one that is held at 0 */
} lt_crf_design;

/* Start from {0}, and free it after a failure too. It points into `data`. */
latens_status lt_crf_design_build(lt_crf_design *design, const latens_crf_data *data,
                                  const latens_crf_fit_options *options,
                                  latens_error *error) LATENS_MUST_CHECK;
void lt_crf_design_free(lt_crf_design *design);

#endif

/* Independent filters that go through the rows side by side. Weighted by their likelihoods, their
 * particles are one sample: particle i of replicate r has the place r * particles + i. */
#ifndef LT_SSM_ENSEMBLE_H
#define LT_SSM_ENSEMBLE_H

#include "run/parts.h"
#include "ssm/filter.h"

typedef struct lt_tally {
    size_t n_rows;
    double loglik;
    double increment, ess; /* of the latest row */
    double min_ess;
    size_t min_ess_row;
} lt_tally;

typedef struct lt_ensemble {
    const lt_ssm_job *job;
    size_t n_filters;
    lt_filter *filters;
    double *logliks;
    double *shares; /* of the weight, adding up to 1; 0 for a filter that has collapsed */
    lt_tally tally;
} lt_ensemble;

/* The job's replicates from `first` on. Free it even after a failure. */
latens_status lt_ensemble_init(lt_ensemble *ensemble, const lt_ssm_job *job, size_t first,
                               size_t count, lt_detail detail,
                               latens_error *error) LATENS_MUST_CHECK;
void lt_ensemble_free(lt_ensemble *ensemble);
void lt_ensemble_copy(lt_ensemble *to, const lt_ensemble *from);

/* The rows start at the ensemble's next one. */
void lt_ensemble_attach(lt_ensemble *ensemble, const lt_rows *rows);

/* Saves or restores what lt_ensemble_copy copies, or of an ensemble that `has_ended` and is wanted
 * for no more rows, only its tally and likelihoods. */
void lt_ensemble_archive(lt_archive *archive, lt_ensemble *ensemble, bool has_ended);

/* Takes the next attached row. Fails with LATENS_IMPOSSIBLE when the last filter collapses. */
latens_status lt_ensemble_advance(lt_ensemble *ensemble, latens_error *error) LATENS_MUST_CHECK;

/* Takes all the attached rows that are left. After a run that was saved, the particles may be gone.
 */
latens_status lt_ensemble_run(lt_ensemble *ensemble, lt_row_watcher watcher,
                              latens_error *error) LATENS_MUST_CHECK;

/* Writes every particle's weight; they add up to 1. */
void lt_ensemble_weights(const lt_ensemble *ensemble, double *weights);

/* Points values[v] at every particle's value v, after laying them side by side in `pooled`, which
 * is (V, N), and may be NULL when there is one filter. */
void lt_ensemble_values(const lt_ensemble *ensemble, double *pooled, const double **values);

/* Whether any filter resampled on the way to the latest row. */
bool lt_ensemble_resampled(const lt_ensemble *ensemble);

/* Writes every particle's place at the row before. */
void lt_ensemble_parents(const lt_ensemble *ensemble, int32_t *parents);

/* The clock and the inputs of a filter that has not collapsed. */
const lt_course *lt_ensemble_course(const lt_ensemble *ensemble);

/* Fills in an estimate from the replicates' log-likelihoods, and the lowest ESS in `tally`. */
void lt_estimate(const lt_ssm_job *job, const double *logliks, const lt_tally *tally,
                 latens_ssm_estimate *estimate);

/* Their numbers are stored. */
enum { LT_NO_WARNING, LT_COLLAPSED, LT_SHORT_LAG };
extern const char *const lt_ssm_warnings[LT_SHORT_LAG + 1];

/* Sets or clears the warning, by the estimate's sample size. */
void lt_judge_collapse(latens_ssm_estimate *estimate);

#endif

/* The fingerprints of a model and of what is asked of it (run/fingerprint.h). */
#ifndef LT_HMM_MARK_H
#define LT_HMM_MARK_H

#include "run/fingerprint.h"

#include <latens/hmm_posterior.h>

void lt_hmm_mark_model(lt_fingerprint *print, const char *what, const latens_hmm *model);
void lt_hmm_mark_prior(lt_fingerprint *print, const latens_hmm_prior *prior);
void lt_hmm_mark_fit_options(lt_fingerprint *print, const latens_hmm_fit_options *options);

#endif

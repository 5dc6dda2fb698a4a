/* Whether chains of draws have mixed, and how many independent draws they are worth (Vehtari,
 * Gelman, Simpson, Carpenter and Buerkner, "Rank-normalization, folding, and localization", 2021).
 */
#ifndef LT_RUN_DIAGNOSTICS_H
#define LT_RUN_DIAGNOSTICS_H

#include <latens/diagnostics.h>

/* Chains are trusted below this R-hat and from this effective size on. */
#define LT_GOOD_RHAT 1.01
#define LT_GOOD_ESS 400

/* Writes a warning about the worst of `n_parameters` and returns true, or returns false if all are
 * good. `diagnostics` must have rhat, ess and ess_tail. */
bool lt_diagnostics_warning(const latens_diagnostics *diagnostics, const char *const *names,
                            size_t n_parameters, char *text, size_t size);

#endif

/* Models and names in messages to workers. What is read comes from `arena`. */
#ifndef LT_HMM_CARRY_H
#define LT_HMM_CARRY_H

#include "base/archive.h"
#include "hmm/model.h"

/* `*name` and `*names` may be NULL. */
void lt_carry_name(lt_archive *archive, const char **name, lt_arena *arena);
void lt_carry_names(lt_archive *archive, const char *const **names, size_t *count, lt_arena *arena);

/* Writes `model`, whose numbers need not be set. Or reads one, which the caller is to refresh and
 * destroy; NULL after a failure, and when writing. */
latens_hmm *lt_carry_hmm(lt_archive *archive, const latens_hmm *model, lt_arena *arena);

#endif

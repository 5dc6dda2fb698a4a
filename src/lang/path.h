/* Simulating a particle over many rows, each one step after the last, with rows across the lanes.
 *
 * The sampled step and observe phases become one list of instructions, in which every value is an
 * array over a tile of rows, and a lag is the same array further back. Whatever lies on no cycle
 * from row to row, such as noise and most observations, runs once a tile; the rest, row by row. */
#ifndef LT_LANG_PATH_H
#define LT_LANG_PATH_H

#include "base/memory.h"
#include "lang/program.h"

typedef struct lt_lang_path lt_lang_path;

/* NULL if the arena has failed. */
lt_lang_path *lt_lang_path_new(const lt_lang_program *program, const double *params,
                               lt_arena *arena);

/* The most particles that go quicker one after another like this than together, row by row. */
size_t lt_lang_path_most_particles(const lt_lang_path *path);

/* The tile: element i of `history`, `reports` and `data` is as the particle's at row i, and `count`
 * is the most rows that it holds. */
lt_lang_particles lt_lang_path_tile(const lt_lang_path *path);

/* Gives row i of the tile its moment in LANG_STEP_SAMPLED or LANG_OBSERVE_SAMPLED. Only a phase
 * that reads the clock needs it. */
void lt_lang_path_set_moment(lt_lang_path *path, lt_lang_phase phase, size_t i,
                             const lt_lang_moment *moment);

/* Where a run failed. */
typedef struct {
    size_t i;
    lt_lang_phase phase;
} lt_lang_mishap;

/* Takes the history and data of particle `start` on by `count` rows. The first of them draws as
 * element `first` of the particle's stream. */
latens_status lt_lang_path_run(lt_lang_path *path, lt_lang_machine *machine,
                               const lt_lang_particles *particle, lt_lang_mishap *mishap,
                               latens_error *error) LATENS_MUST_CHECK;

#endif

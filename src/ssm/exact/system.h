/* A linear-Gaussian model from row to row. All that happens between two rows (accumulators, each
 * step, the observation) is folded into one map,
 *
 *     (observations, history, reports) = offset + map * (history at the row before, normals)
 *
 * which is worked out again only when something that it depends on has changed. */
#ifndef LT_SSM_EXACT_SYSTEM_H
#define LT_SSM_EXACT_SYSTEM_H

#include "lang/linear.h"
#include "ssm/course.h"
#include "ssm/exact/matrices.h"

/* An affine map: the history's columns come first, then the normals'. */
typedef struct lt_affine {
    double *offset;
    lt_matrix map;
    size_t n_normals;
} lt_affine;

typedef struct lt_system {
    const lt_linear_model *linear;
    const double *params;
    lt_course course;
    size_t n_history, n_observed, n_outputs;

    lt_affine row; /* the observations' normals come last, as a lower triangle */
    bool remapped; /* row.map differs from that of the row before */
    bool *skipped; /* by observation */

    lt_affine blocks[LINEAR_N_BLOCKS], gap, spare;
    size_t n_steps; /* of the gap in hand */
    double dt;
    bool reads_moment, reads_dt;
    double *work, *squares;
} lt_system;

/* The map has zeros in `n_extra` more rows. A failure shows in the arena. */
lt_system lt_system_new(const latens_ssm *model, size_t n_extra, lt_arena *arena);

/* Makes `to` carry on as `from` would. */
void lt_system_copy(lt_system *to, const lt_system *from);

/* Saves or restores what lt_system_copy copies. The map has `n_rows`, with the extra ones. */
void lt_system_archive(lt_archive *archive, lt_system *system, size_t n_rows);

/* Enters the course's next row. */
latens_status lt_system_advance(lt_system *system, latens_error *error) LATENS_MUST_CHECK;

#endif

/* The particles' memory: an array for each state at each lag. History is a ring of such arrays, so
 * a step moves pointers and no values. */
#ifndef LT_SSM_CLOUD_H
#define LT_SSM_CLOUD_H

#include "ssm/model.h"

/* The tables of lt_lang_particles, laid end to end from `history` on. */
typedef struct lt_rings {
    double **history, **next, **reports, **data;
} lt_rings;

typedef struct lt_cloud {
    const lt_lang_declarations *declared;
    size_t n;
    size_t n_arrays; /* in `rings` */
    lt_rings rings;
    double **spare; /* a filter's second history, which children are copied from */
} lt_cloud;

/* A simulation's particles have data of their own, and no spare history. */
size_t lt_cloud_bytes(const lt_lang_declarations *declared, size_t n, bool simulated);

/* The values are left unset. A failure shows in the arena. */
lt_cloud lt_cloud_new(const lt_lang_declarations *declared, size_t n, bool simulated,
                      lt_arena *arena);

/* Copies the history. */
void lt_cloud_copy(lt_cloud *to, const lt_cloud *from);

/* Points values[v] at the particles' current value v, for the n_values that results cover. */
void lt_cloud_values(const lt_cloud *cloud, const lt_rings *rings, size_t n_values,
                     const double **values);

/* Exchanges the history and the spare history. */
void lt_cloud_flip(lt_cloud *cloud);

/* A copy of the cloud's rings in `tables`, which has room for n_arrays, to be turned on its own. */
lt_rings lt_cloud_rings(const lt_cloud *cloud, double **tables);

/* After a step, `next` is the present. */
void lt_rings_turn_step(const lt_cloud *cloud, const lt_rings *rings);

/* After a row, accumulators and simulated data move back by one. The caller clears the former. */
void lt_rings_turn_row(const lt_cloud *cloud, const lt_rings *rings);

#endif

/* From positions to the steps and turning angles that models of movement read. */
#ifndef LATENS_TRACKS_H
#define LATENS_TRACKS_H

#include <latens/table.h>

typedef struct latens_tracks {
    /* The names of the columns; NULL for both takes a table's only two. */
    const char *x, *y;
    /* Whether they are degrees of longitude and latitude, as they also are when their names say so.
     * Steps are then kilometres along geodesics of WGS 84; otherwise they are straight, in the
     * columns' own unit. */
    bool lonlat;

    double *steps; /* (T): the distance to the next row */
    double
        *angles; /* (T): radians from -pi to pi, left positive, from the step in to the step out */
} latens_tracks;

/* Each sequence of `data` is a track. A result is NaN where a position that it needs is missing or
 * beyond the track, and so is an angle beside a step of 0. */
LATENS_CALL latens_steps_and_angles(const latens_table *data, const latens_tracks *tracks,
                                    latens_error *error);

#endif

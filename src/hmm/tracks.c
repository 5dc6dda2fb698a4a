#include "base/error.h"
#include "base/meter.h"
#include "base/number.h"
#include "base/parallel.h"
#include "base/text.h"
#include "data/reader.h"
#include "data/table.h"

#include <latens/tracks.h>
#include <math.h>
#include <string.h>

enum { BLOCK = 1024, MOST_ROUNDS = 200 };

/* WGS 84, in kilometres. */
static const double equator = 6378.137, flattening = 1 / 298.257223563;
static const double degree = M_PI / 180;

/* A direction as a vector of any length. */
typedef struct heading {
    double east, north;
} heading;

typedef struct leg {
    double length;
    heading leaves, arrives;
} leg;

static leg straight(const double *x, const double *y)
{
    const double east = x[1] - x[0], north = y[1] - y[0], length = hypot(east, north);
    const heading along = {east / length, north / length};
    return (leg){isnan(east + north) ? NAN : length, along, along};
}

/* From the arc on the auxiliary sphere, the squared cosine of the geodesic's azimuth at the
 * equator, and the cosine of twice the arc from there to its middle. */
static double geodesic_length(double arc, double tilt, double middle)
{
    const double polar = equator * (1 - flattening), u = tilt * (pow(equator / polar, 2) - 1);
    const double a = 1 + u / 16384 * (4096 + u * (-768 + u * (320 - 175 * u))),
                 b = u / 1024 * (256 + u * (-128 + u * (74 - 47 * u)));
    const double sine = sin(arc), square = middle * middle;
    const double bend =
        cos(arc) * (2 * square - 1) - b / 6 * middle * (4 * sine * sine - 3) * (4 * square - 3);
    return polar * a * (arc - b * sine * (middle + b / 4 * bend));
}

/* Vincenty, "Direct and inverse solutions of geodesics on the ellipsoid" (1975). The length is
 * infinite where it does not converge, which is between points that are nearly opposite. */
static leg geodesic(const double *longitude, const double *latitude)
{
    const double from = atan((1 - flattening) * tan(latitude[0] * degree)),
                 to = atan((1 - flattening) * tan(latitude[1] * degree));
    const double sin_from = sin(from), cos_from = cos(from), sin_to = sin(to), cos_to = cos(to),
                 rise = sin(to - from);
    const double apart = remainder(longitude[1] - longitude[0], 360) * degree;
    double turn = apart;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        const double sine = sin(turn), versine = 2 * pow(sin(turn / 2), 2);
        const heading leaves = {cos_to * sine, rise + sin_from * cos_to * versine},
                      arrives = {cos_from * sine, rise - cos_from * sin_to * versine};
        const double sin_arc = hypot(leaves.east, leaves.north),
                     cos_arc = sin_from * sin_to + cos_from * cos_to * (1 - versine);
        if (!(sin_arc > 0))
            return (leg){sin_arc, {NAN, NAN}, {NAN, NAN}};
        const double arc = atan2(sin_arc, cos_arc), sin_azimuth = cos_from * leaves.east / sin_arc;
        const double tilt = 1 - sin_azimuth * sin_azimuth;
        const double middle = tilt > 0 ? cos_arc - 2 * sin_from * sin_to / tilt : 0;
        const double c = flattening / 16 * tilt * (4 + flattening * (4 - 3 * tilt));
        const double next =
            apart + (1 - c) * flattening * sin_azimuth *
                        (arc + c * sin_arc * (middle + c * cos_arc * (2 * middle * middle - 1)));
        if (fabs(next - turn) <= 1e-11 * fabs(turn))
            return (leg){geodesic_length(arc, tilt, middle), leaves, arrives};
        turn = next;
    }
    return (leg){.length = INFINITY};
}

struct tracer {
    const latens_table *data;
    const latens_tracks *tracks;
    lt_reader readers[2];
    bool lonlat;
    bool *ends; /* for each row, whether it is the last of its track */
};

static latens_status read_axis(const struct tracer *tracer, size_t axis, size_t first, size_t count,
                               double *values, latens_error *error)
{
    static const char *const rules[] = {
        "a longitude must be from -360 to 360 degrees",
        "a latitude must be from -90 to 90 degrees, and comes second"};
    const bool lonlat = tracer->lonlat;
    const double most = !lonlat ? 1e300 : axis ? 90 : 360;
    latens_status status = lt_read_numbers(&tracer->readers[axis], first, count, values, error);
    for (size_t t = 0; t < count && !status; t++) {
        if (fabs(values[t]) > most)
            status = lt_fail_at_row(error, LATENS_INPUT, first + t, "%s is %s, but %s",
                                    lt_title_of(tracer->readers[axis].column).chars,
                                    lt_format_number(values[t]).chars,
                                    lonlat ? rules[axis] : "a coordinate must be finite");
    }
    return status;
}

/* It reads a row on each side of its own. */
static latens_status trace_block(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker;
    const struct tracer *tracer = context;
    const latens_tracks *tracks = tracer->tracks;
    const size_t own = task * BLOCK, first = own - (own > 0),
                 end = lt_min(own + BLOCK, tracer->data->n_rows);
    const size_t count = lt_min(end + 1, tracer->data->n_rows) - first;
    double x[BLOCK + 2], y[BLOCK + 2];
    latens_status status = read_axis(tracer, 0, first, count, x, error);
    if (status || (status = read_axis(tracer, 1, first, count, y, error)))
        return status;
    const leg none = {NAN, {NAN, NAN}, {NAN, NAN}};
    heading in = none.arrives;
    for (size_t row = first; row < end; row++) {
        const leg out =
            tracer->ends[row]
                ? none
                : (tracer->lonlat ? geodesic : straight)(x + (row - first), y + (row - first));
        if (isinf(out.length))
            return lt_fail_at_row(error, LATENS_INPUT, row + 1,
                                  "the position is opposite the one before it on the globe, so the "
                                  "step has no direction");
        if (row >= own) {
            tracks->steps[row] = out.length;
            tracks->angles[row] =
                atan2(in.east * out.leaves.north - in.north * out.leaves.east + 0.0,
                      in.east * out.leaves.east + in.north * out.leaves.north);
        }
        in = out.arrives;
    }
    return LATENS_OK;
}

/* Whether a word of the name is one of `words`, as in "location-long" or "Lat (deg)". */
static bool says(const char *name, const char *const *words)
{
    for (size_t length; name && *name; name += length + (name[length] != 0)) {
        length = strcspn(name, " _.-(");
        for (const char *const *word = words; *word; word++) {
            if (strlen(*word) == length && !lt_compare_folded_start(name, *word, length))
                return true;
        }
    }
    return false;
}

/* Degrees taken for a plane would stretch every step that goes east or west. */
static latens_status settle_lonlat(struct tracer *tracer, const char *x, const char *y,
                                   latens_error *error)
{
    static const char *const east[] = {"lon", "long", "lng", "longitude", "decimalLongitude", NULL};
    static const char *const north[] = {"lat", "latitude", "decimalLatitude", NULL};
    tracer->lonlat = tracer->tracks->lonlat || (says(x, east) && says(y, north));
    if (says(x, north) && says(y, east))
        return lt_fail(
            error, LATENS_INPUT,
            "x is \"%s\" and y is \"%s\", but x is the longitude; name them the other way round", x,
            y);
    return LATENS_OK;
}

static latens_status open_tracer(struct tracer *tracer, lt_arena *arena, latens_error *error)
{
    const latens_table *data = tracer->data;
    const char *names[] = {tracer->tracks->x, tracer->tracks->y};
    size_t positions[2];
    latens_status status = lt_table_check(data, error);
    if (!status && (!names[0] != !names[1] || (!names[0] && data->n_columns != 2)))
        return lt_fail(error, LATENS_INPUT,
                       "the data has %zu columns; name the coordinates, both x and y",
                       data->n_columns);
    if (status || (status = lt_table_match(data, names, 2, positions, error)))
        return status;
    status = settle_lonlat(tracer, data->columns[positions[0]].name,
                           data->columns[positions[1]].name, error);
    for (size_t axis = 0; axis < 2 && !status; axis++)
        status = lt_reader_open(&tracer->readers[axis], &data->columns[positions[axis]], NULL,
                                false, arena, error);
    if (!(tracer->ends = LT_ZEROED(arena, bool, data->n_rows)))
        return lt_fail_memory(error);
    for (size_t i = 0, end = 0; end < data->n_rows; i++) {
        end += data->lengths ? data->lengths[i] : data->n_rows;
        tracer->ends[end - (end > 0)] |= end > 0;
    }
    return status;
}

latens_status latens_steps_and_angles(const latens_table *data, const latens_tracks *tracks,
                                      latens_error *error)
{
    lt_arena arena = {0};
    struct tracer tracer = {.data = data, .tracks = tracks};
    const size_t n_tasks = lt_ceil_div(data->n_rows, BLOCK);
    latens_status status = open_tracer(&tracer, &arena, error);
    if (!status)
        status = lt_parallel_parts("tracks", n_tasks, lt_workers_for(n_tasks), trace_block, &tracer,
                                   error);
    lt_arena_free(&arena);
    return status;
}

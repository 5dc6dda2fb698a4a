#include "graph/decode/trws.h"

#include "base/monitor.h"
#include "graph/approximate/affinity.h"
#include "run/driver.h"

#include <math.h>

enum { TILE_HEIGHT = 16, TILE_WIDTH = 32, BLOCK = 1024 };

double lt_trws_bytes(const lt_decode_problem *problem)
{
    return sizeof(double) * ((double)problem->n_places + (double)problem->field.n_variables);
}

lt_trws lt_trws_new(lt_incumbent *best, lt_arena *arena)
{
    const lt_field *field = &best->problem->field;
    size_t most_sums = 0;
    for (size_t t = 0; field->most_arity > 2 && t < field->n_tables; t++)
        most_sums = lt_max(most_sums, field->tables[t].size + 1);
    lt_trws trws = {.best = best,
                    .loans = LT_ZEROED(arena, double, best->problem->n_places),
                    .bound = INFINITY,
                    .tops = LT_NEW(arena, double, field->n_variables),
                    .n_workers = lt_workers_for(lt_ceil_div(field->width, TILE_WIDTH)),
                    .scratch_size = lt_round_up(2 * (size_t)field->most_states + most_sums, 64)};
    trws.scratch = LT_NEW(arena, double, trws.n_workers *trws.scratch_size);
    return trws;
}

/* ---- Passes ---- */

/* A grid's variable waits only for those above it and to its left, so the tiles of a diagonal can
 * be visited side by side, with the result of visiting row by row. */
typedef struct diagonal {
    const lt_trws *trws;
    size_t number, first_column;
} diagonal;

static latens_status visit_tile(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)error;
    const diagonal *tiles = context;
    const lt_trws *trws = tiles->trws;
    const lt_field *field = &trws->best->problem->field;
    const size_t column = tiles->first_column + task;
    const size_t left = column * TILE_WIDTH, right = lt_min(left + TILE_WIDTH, field->width);
    const size_t top = (tiles->number - column) * TILE_HEIGHT;
    const size_t bottom = lt_min(top + TILE_HEIGHT, field->height);
    for (size_t i = top; i < bottom; i++) {
        const size_t row = (trws->backwards ? top + bottom - 1 - i : i) * field->width;
        LT_KERNELS(lt_trws_kernels)
            ->pass(trws, row + left, row + right, trws->scratch + worker * trws->scratch_size);
    }
    return LATENS_OK;
}

static latens_status visit_grid(const lt_trws *trws, latens_error *error)
{
    const lt_field *field = &trws->best->problem->field;
    const size_t n_rows = lt_ceil_div(field->height, TILE_HEIGHT);
    const size_t n_columns = lt_ceil_div(field->width, TILE_WIDTH), count = n_rows + n_columns - 1;
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < count && !status; i++) {
        const size_t number = trws->backwards ? count - 1 - i : i;
        diagonal tiles = {trws, number, number < n_rows ? 0 : number + 1 - n_rows};
        const size_t n_tiles = lt_min(number + 1, n_columns) - tiles.first_column;
        status =
            lt_parallel_again(n_tiles, lt_min(n_tiles, trws->n_workers), visit_tile, &tiles, error);
    }
    return status;
}

static latens_status visit_blocks(const lt_trws *trws, latens_error *error)
{
    const size_t n = trws->best->problem->field.n_variables, count = lt_ceil_div(n, BLOCK);
    for (size_t i = 0; i < count; i++) {
        const size_t first = (trws->backwards ? count - 1 - i : i) * BLOCK;
        LT_KERNELS(lt_trws_kernels)->pass(trws, first, lt_min(first + BLOCK, n), trws->scratch);
        if (lt_check_cancel(error))
            return LATENS_CANCELLED;
    }
    return LATENS_OK;
}

static double add_up_tops(const lt_trws *trws)
{
    const lt_field *field = &trws->best->problem->field;
    double total = field->log_constant;
    for (size_t first = 0; first < field->n_variables; first += BLOCK) {
        double sum = 0;
        for (size_t v = first; v < lt_min(first + BLOCK, field->n_variables); v++)
            sum += trws->tops[v];
        total += sum;
    }
    return total;
}

static latens_status pass(lt_trws *trws, bool backwards, bool decodes, latens_error *error)
{
    lt_incumbent *best = trws->best;
    trws->backwards = backwards;
    trws->decodes = decodes;
    latens_status status = (best->problem->field.width ? visit_grid : visit_blocks)(trws, error);
    if (status)
        return status;
    trws->bound = add_up_tops(trws);
    /* No possible assignment is as far down as this. */
    bool is_impossible = trws->bound - best->problem->field.log_constant < best->floor / 2;
    best->bound = is_impossible ? -INFINITY : fmin(best->bound, trws->bound);
    if (decodes && lt_incumbent_offer(best, NULL, 0))
        incumbent_rescore(best);
    return LATENS_OK;
}

/* ---- Iterations ---- */

typedef struct run {
    lt_trws *trws;
    lt_trws_tolerance tolerance;
    lt_effort *effort;
} run;

/* Decoding costs as much as a pass, so later on it is done now and then, each way in turn. */
static latens_status iterate(void *state, latens_progress *progress, bool *finished,
                             latens_error *error)
{
    run *job = state;
    lt_trws *trws = job->trws;
    lt_effort *effort = job->effort;
    const double before = trws->bound;
    const size_t done = effort->iterations++;
    const bool is_last = effort->converged || effort->iterations == effort->max_iter;
    latens_status status = pass(trws, false, is_last || done % 6 == 3, error);
    if (!status)
        status = pass(trws, true, is_last || done < 3 || done % 6 == 0, error);
    const double fall = before - trws->bound, gap = trws->bound - trws->best->score.log_weight;
    effort->converged |= job->tolerance.of_bound > 0 &&
                         fall < job->tolerance.of_bound * (1 + fabs(trws->bound)) &&
                         fall < job->tolerance.of_gap * gap;
    progress->done = effort->iterations;
    progress->total = effort->max_iter < UINT32_MAX ? effort->max_iter : 0;
    progress->objective = trws->best->bound;
    progress->at_most = true;
    *finished = is_last || incumbent_is_proved(trws->best) || lt_effort_is_spent(effort);
    return status;
}

latens_status lt_trws_run(lt_trws *trws, lt_trws_tolerance tolerance, lt_effort *effort,
                          latens_error *error)
{
    lt_incumbent *best = trws->best;
    if (incumbent_is_proved(best))
        return LATENS_OK;
    run job = {trws, tolerance, effort};
    latens_status status = lt_run(&(lt_job){.name = "trws", .state = &job, .step = iterate}, error);
    if (status || incumbent_is_proved(best))
        return status;
    status = lt_incumbent_climb(best, best->states, NULL, error);
    incumbent_rescore(best);
    return status;
}

latens_status lt_trws_shortfalls(const lt_trws *trws, double *shortfalls, latens_error *error)
{
    const size_t n = trws->best->problem->field.n_variables;
    for (size_t first = 0; first < n; first += BLOCK) {
        LT_KERNELS(lt_trws_kernels)
            ->shortfalls(trws, first, lt_min(first + BLOCK, n), trws->scratch, shortfalls);
        if (lt_check_cancel(error))
            return LATENS_CANCELLED;
    }
    return LATENS_OK;
}

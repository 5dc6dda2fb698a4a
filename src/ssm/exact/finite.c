#include "ssm/exact/finite.h"

#include "base/error.h"
#include "base/monitor.h"

#include <math.h>
#include <string.h>

/* The kinds of move after the first: stepping or staying, each with or without clearing. */
enum { N_KINDS = 4 };

/* Steps whose lengths differ by less than this share differ by the rounding of the rows' times. */
static const double same_length = 1e-11;

/* ---- Finding the moves ---- */

struct explorer {
    lt_finite *finite;
    size_t latest[N_KINDS];  /* move of each kind, or 0 */
    bool *expanded[N_KINDS]; /* the joint values whose outcomes it has */
    bool *here, *next;       /* those that can be reached at this stop, and at the next */
    int32_t *sources;
    void *shared;
    double dt;
    bool accumulates;
    bool closed; /* the one move so far reaches nothing new, and a row has seen all it reaches */
};

static latens_status add_move(lt_finite *finite, lt_move move, latens_error *error)
{
    move.shared = lt_arena_copy(&finite->arena, move.shared, finite->job->model->shared_size, 1);
    if (!move.shared ||
        !lt_reserve(&finite->moves, &finite->move_capacity, finite->n_moves + 1, sizeof move))
        return lt_fail_memory(error);
    finite->moves[finite->n_moves++] = move;
    return LATENS_OK;
}

/* Sets the stop's move, which is the latest of its kind if that was prepared alike. */
static latens_status find_move(struct explorer *explorer, size_t place, size_t *kind,
                               latens_error *error)
{
    lt_finite *finite = explorer->finite;
    const lt_stop *stop = &finite->itinerary.stops[place];
    size_t size = finite->job->model->shared_size;
    lt_move move = {!place        ? LT_STARTS
                    : stop->steps ? LT_STEPS
                                  : LT_STAYS,
                    stop->leaves_row && explorer->accumulates, .shared = explorer->shared};
    lt_lang_moment moment = stop->moment;
    if (fabs(moment.dt - explorer->dt) <= same_length * moment.dt)
        moment.dt = explorer->dt;
    explorer->dt = moment.dt;
    memset(explorer->shared, 0, size);
    latens_status status = LATENS_OK;
    if (move.kind != LT_STAYS)
        status =
            lt_itinerary_prepare(&finite->itinerary, place ? LANG_STEP_GIVEN : LANG_INITIAL_GIVEN,
                                 moment, finite->params, explorer->shared, error);
    *kind = 2 * (size_t)stop->steps + move.clears;
    size_t *latest = &explorer->latest[*kind];
    if (!status && (!*latest || memcmp(finite->moves[*latest].shared, move.shared, size) != 0)) {
        *latest = finite->n_moves;
        memset(explorer->expanded[*kind], 0, finite->cases.n_joint * sizeof(bool));
        status = add_move(finite, move, error);
    }
    finite->move_of[place] = *latest;
    return status;
}

/* With one move throughout, every value that has turned up counts as reached. */
static void follow(struct explorer *explorer, const lt_outcomes *outcomes, size_t n_old, bool seen)
{
    lt_finite *finite = explorer->finite;
    bool single = finite->n_moves <= 2;
    explorer->closed = single && seen && n_old && n_old == outcomes->count;
    if (!single)
        memset(explorer->next, 0, finite->cases.n_joint * sizeof(bool));
    for (size_t e = single ? n_old : 0; e < outcomes->count; e++)
        explorer->next[outcomes->all[e].to] |= single || explorer->here[outcomes->all[e].from];
    memcpy(explorer->here, explorer->next, finite->cases.n_joint * sizeof(bool));
    for (size_t k = 0; seen && k < finite->cases.n_joint; k++)
        finite->seen[k] = explorer->here[k] ? 0 : finite->seen[k];
}

static latens_status visit(struct explorer *explorer, size_t place, latens_error *error)
{
    lt_finite *finite = explorer->finite;
    const lt_stop *stop = &finite->itinerary.stops[place];
    size_t kind, n_sources = !place;
    latens_status status = find_move(explorer, place, &kind, error);
    if (status || (explorer->closed && finite->n_moves <= 2))
        return status || place % LT_TILE ? status : lt_check_cancel(error);
    for (size_t k = 0; k < finite->cases.n_joint; k++) {
        if (explorer->here[k] && !explorer->expanded[kind][k]) {
            explorer->expanded[kind][k] = true;
            explorer->sources[n_sources++] = (int32_t)k;
        }
    }
    lt_move *move = &finite->moves[finite->move_of[place]];
    size_t n_old = move->outcomes.count;
    status = lt_cases_expand(&finite->cases, move, explorer->sources, n_sources, error);
    if (status)
        return status == LATENS_LIMIT
                   ? status
                   : lt_itinerary_locate(&finite->itinerary, &stop->moment, status, error);
    if (place == 1) /* the initial values are not reached again unless a move leads to them */
        memset(explorer->next, 0, finite->cases.n_joint * sizeof(bool));
    follow(explorer, &move->outcomes, n_old, stop->row != SIZE_MAX);
    if (finite->n_moves > 2 && finite->cases.n_joint > LT_MOST_VARYING_VALUES)
        return lt_fail(error, LATENS_LIMIT,
                       "its transitions differ from step to step, and its states take more than %d "
                       "joint values",
                       LT_MOST_VARYING_VALUES);
    return lt_check_cancel(error);
}

static latens_status explore(lt_finite *finite, latens_error *error)
{
    const latens_ssm *model = finite->job->model;
    lt_arena *arena = &finite->arena;
    struct explorer explorer = {.finite = finite,
                                .here = LT_ZEROED(arena, bool, LT_MOST_JOINT_VALUES),
                                .next = LT_ZEROED(arena, bool, LT_MOST_JOINT_VALUES),
                                .sources = LT_ZEROED(arena, int32_t, LT_MOST_JOINT_VALUES),
                                .shared = lt_arena_alloc(arena, model->shared_size, 1)};
    for (size_t kind = 0; kind < N_KINDS; kind++)
        explorer.expanded[kind] = LT_ZEROED(arena, bool, LT_MOST_JOINT_VALUES);
    for (size_t s = 0; s < model->declared->n_states; s++)
        explorer.accumulates |= model->declared->states[s].accumulates;
    finite->move_of = LT_NEW(arena, size_t, finite->itinerary.n_stops);
    finite->seen = LT_NEW(arena, double, LT_MOST_JOINT_VALUES);
    if (arena->failed)
        return lt_fail_memory(error);
    for (size_t k = 0; k < LT_MOST_JOINT_VALUES; k++)
        finite->seen[k] = -INFINITY;
    latens_status status = LATENS_OK;
    for (size_t place = 0; place < finite->itinerary.n_stops && !status; place++)
        status = visit(&explorer, place, error);
    return status;
}

latens_status lt_finite_init(lt_finite *finite, const lt_ssm_job *job, const lt_rows *rows,
                             size_t budget, latens_error *error)
{
    const latens_ssm *model = job->model;
    *finite = (lt_finite){.job = job, .params = job->params, .n_rows = rows->n};
    const char *obstacle = model->program ? lt_lang_program_structure(model->program)->endless
                                          : "it is made of functions";
    if (obstacle)
        return lt_fail(error, LATENS_LIMIT, "%s", obstacle);
    if (model->declared->n_history > LT_MOST_JOINT_HISTORY)
        return lt_fail(error, LATENS_LIMIT, "it has more than %d states with their lags",
                       LT_MOST_JOINT_HISTORY);
    latens_status status =
        lt_itinerary_init(&finite->itinerary, job, rows, SIZE_MAX, &finite->arena, error);
    if (!status)
        status = lt_cases_init(&finite->cases, model, budget, &finite->arena, error);
    return status ? status : explore(finite, error);
}

void lt_finite_free(lt_finite *finite)
{
    for (size_t m = 0; m < finite->n_moves; m++)
        lt_free(finite->moves[m].outcomes.all);
    lt_free(finite->moves);
    lt_cases_free(&finite->cases);
    lt_itinerary_free(&finite->itinerary);
    lt_arena_free(&finite->arena);
}

/* ---- The chain ---- */

void lt_finite_candidates(const lt_finite *finite, size_t row, double *log_weights)
{
    size_t n = finite->cases.n_joint;
    memcpy(log_weights, finite->seen, n * sizeof *log_weights);
    for (size_t k = 0; finite->possible && k < n; k++)
        log_weights[k] = finite->possible[row * n + k] ? 0 : -INFINITY;
}

static latens_status score_row(const lt_finite *finite, size_t row, lt_lang_machine *machine,
                               double *log_weights, void *shared, latens_error *error)
{
    const lt_itinerary *itinerary = &finite->itinerary;
    const lt_lang_moment *sight = &itinerary->sights[row];
    lt_lang_particles values = {
        .history = finite->cases.joint, .log_weights = log_weights, .count = finite->cases.n_joint};
    lt_finite_candidates(finite, row, log_weights);
    latens_status status =
        lt_itinerary_prepare(itinerary, LANG_OBSERVE, *sight, finite->params, shared, error);
    return status ? status
                  : lt_itinerary_locate(itinerary, sight,
                                        lt_lang_run(machine, shared, &values, error), error);
}

/* Follows the values of positive probability through the data, one stop after the other. */
static latens_status find_possible(lt_finite *finite, latens_error *error)
{
    lt_arena *arena = &finite->arena;
    size_t n = finite->cases.n_joint, count = lt_times(finite->n_rows, n);
    latens_status status = lt_check_particle_memory(count, "the chain's steps", error);
    if (status)
        return status;
    finite->possible = LT_NEW(arena, bool, count);
    bool *here = LT_ZEROED(arena, bool, n), *next = LT_NEW(arena, bool, n);
    double *log_weights = LT_ZEROED(arena, double, lt_round_up(n, LANG_PADDING));
    void *shared = lt_arena_alloc(arena, finite->job->model->shared_size, 1);
    if (arena->failed)
        return lt_fail_memory(error);
    for (size_t place = 0; place < finite->itinerary.n_stops && !status; place++) {
        const lt_outcomes *outcomes = &finite->moves[finite->move_of[place]].outcomes;
        memset(next, 0, n * sizeof *next);
        for (size_t e = 0; e < outcomes->count; e++)
            next[outcomes->all[e].to] |= !place || here[outcomes->all[e].from];
        size_t row = finite->itinerary.stops[place].row;
        if (row != SIZE_MAX) {
            memcpy(finite->possible + row * n, next, n * sizeof *next);
            status = score_row(finite, row, finite->cases.machine, log_weights, shared, error);
        }
        for (size_t k = 0; k < n; k++)
            here[k] = next[k] && (row == SIZE_MAX || log_weights[k] > -INFINITY);
        if (!status)
            status = lt_check_cancel(error);
    }
    return status;
}

/* The tile's first stop with the same cells as stop t, as far as a small hash table remembers. It
 * holds stops counted from 1. */
static size_t first_alike(const lt_tile_request *tile, size_t t, uint8_t table[256])
{
    const lt_finite *finite = tile->context;
    const lt_itinerary *itinerary = &finite->itinerary;
    const lt_stop *stops = itinerary->stops + tile->first;
    size_t n = finite->job->model->declared->n_data;
    const double *cells = itinerary->sights[stops[t].row].data;
    uint64_t hash = 0;
    for (size_t i = 0; i < n; i++) {
        uint64_t bits;
        memcpy(&bits, cells + i, sizeof bits);
        hash = (hash ^ bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
    }
    uint8_t *entry = &table[hash >> 56];
    if (!*entry ||
        memcmp(cells, itinerary->sights[stops[*entry - 1].row].data, n * sizeof *cells) != 0)
        *entry = (uint8_t)(t + 1);
    return *entry - 1U;
}

/* The scratch memory holds the log weights, and then a prepared phase. */
static latens_status fill_likelihoods(const lt_tile_request *tile, double *by_state,
                                      latens_error *error)
{
    const lt_finite *finite = tile->context;
    const lt_itinerary *itinerary = &finite->itinerary;
    size_t n = finite->cases.n_joint;
    double *log_weights = tile->scratch;
    void *shared = log_weights + lt_round_up(n, LANG_PADDING);
    lt_lang_machine *machine;
    latens_status status = lt_lang_machine_new(finite->job->model->program, &machine, error);
    bool by_cells = !finite->possible &&
                    !lt_lang_program_reads_clock(finite->job->model->program, LANG_OBSERVE);
    uint8_t table[256] = {0};
    for (size_t t = 0; t < tile->count && !status; t++) {
        size_t row = itinerary->stops[tile->first + t].row;
        size_t alike = by_cells && row != SIZE_MAX ? first_alike(tile, t, table) : t;
        if (row == SIZE_MAX)
            memset(log_weights, 0, n * sizeof *log_weights);
        else if (alike == t)
            status = score_row(finite, row, machine, log_weights, shared, error);
        for (size_t k = 0; k < n; k++)
            by_state[k * LT_TILE + t] = alike == t ? log_weights[k] : by_state[k * LT_TILE + alike];
    }
    lt_lang_machine_free(machine);
    return status;
}

/* A value that cannot be reached at a stop has no outcomes there, and stays as it is. */
static void fill_steps(const lt_tile_request *tile, double *by_entry)
{
    const lt_finite *finite = tile->context;
    size_t n = finite->cases.n_joint;
    memset(by_entry, 0, n * n * LT_TILE * sizeof *by_entry);
    for (size_t t = 0; t < tile->count; t++) {
        const lt_outcomes *outcomes = &finite->moves[finite->move_of[tile->first + t + 1]].outcomes;
        bool moves[LT_MOST_VARYING_VALUES] = {0};
        for (size_t e = 0; e < outcomes->count; e++) {
            lt_outcome outcome = outcomes->all[e];
            by_entry[((size_t)outcome.from * n + (size_t)outcome.to) * LT_TILE + t] = outcome.prob;
            moves[outcome.from] = true;
        }
        for (size_t k = 0; k < n; k++)
            by_entry[(k * n + k) * LT_TILE + t] += !moves[k];
    }
}

static void set_tiny_steps(const lt_tile_request *tile, double *by_entry)
{
    const lt_finite *finite = tile->context;
    size_t n = finite->cases.n_joint;
    for (size_t t = 0; t < tile->count; t++) {
        const lt_outcomes *outcomes = &finite->moves[finite->move_of[tile->first + t + 1]].outcomes;
        for (size_t e = 0; e < outcomes->count; e++) {
            lt_outcome step = outcomes->all[e];
            if (lt_outcome_is_tiny(step))
                by_entry[((size_t)step.from * n + (size_t)step.to) * LT_TILE + t] = step.log_prob;
        }
    }
}

/* The one move's outcomes in order of their sources, and a loop for each value without any. An
 * edge's place is that of its outcome; the loops' places come after those. */
static lt_edges list_edges(lt_finite *finite, lt_outcomes outcomes, double **probs)
{
    size_t n = finite->cases.n_joint, count = 0, n_places = outcomes.count;
    size_t *starts = LT_ZEROED(&finite->arena, size_t, n);
    lt_edge *edges = LT_NEW(&finite->arena, lt_edge, outcomes.count + n);
    *probs = LT_NEW(&finite->arena, double, outcomes.count + n);
    if (finite->arena.failed)
        return (lt_edges){0};
    for (size_t e = outcomes.count; e-- > 0;)
        starts[outcomes.all[e].from] = e + 1;
    for (int32_t k = 0; k < (int32_t)n; k++) {
        if (!starts[k]) {
            edges[count++] = (lt_edge){k, k, n_places};
            (*probs)[n_places++] = 1;
        }
        for (size_t e = starts[k] - 1; e < outcomes.count && outcomes.all[e].from == k; e++) {
            edges[count++] = (lt_edge){k, outcomes.all[e].to, e};
            (*probs)[e] = outcomes.all[e].prob;
        }
    }
    return (lt_edges){edges, count, n_places};
}

static latens_status make_markov(lt_finite *finite, latens_error *error)
{
    bool varying = finite->n_moves > 2;
    double *initial = LT_ZEROED(&finite->arena, double, finite->cases.n_joint), *probs = NULL;
    lt_outcomes steps = finite->n_moves == 2 ? finite->moves[1].outcomes : (lt_outcomes){0};
    lt_edges edges = varying ? (lt_edges){0} : list_edges(finite, steps, &probs);
    if (!finite->arena.failed)
        lt_markov_init(&finite->markov, finite->cases.n_joint, edges, varying, &finite->arena);
    if (finite->arena.failed)
        return lt_fail_memory(error);
    const lt_outcomes *starts = &finite->moves[0].outcomes;
    for (size_t e = 0; e < starts->count; e++)
        initial[starts->all[e].to] = starts->all[e].prob;
    lt_markov_set(&finite->markov, initial, probs);
    for (size_t e = 0; e < starts->count; e++) {
        if (lt_outcome_is_tiny(starts->all[e]))
            finite->markov.log_initial[starts->all[e].to] = starts->all[e].log_prob;
    }
    for (size_t e = 0; e < edges.count; e++) {
        size_t place = edges.all[e].place;
        if (place < steps.count && lt_outcome_is_tiny(steps.all[place]))
            lt_markov_set_tiny_edge(&finite->markov, e, steps.all[place].log_prob);
    }
    double smallest = 1;
    for (size_t m = 1; varying && m < finite->n_moves; m++) {
        for (size_t e = 0; e < finite->moves[m].outcomes.count; e++) {
            lt_outcome step = finite->moves[m].outcomes.all[e];
            smallest = lt_outcome_is_tiny(step) ? 0 : fmin(smallest, step.prob);
        }
        finite->markov.smallest = smallest;
    }
    return LATENS_OK;
}

latens_status lt_finite_run(lt_finite *finite, lt_chain_job *job, latens_error *error)
{
    if (!finite->n_rows)
        return LATENS_OK;
    latens_status status = finite->markov.n_states ? LATENS_OK : make_markov(finite, error);
    lt_row_source source = {.context = finite,
                            .scratch_size = lt_round_up(finite->cases.n_joint, LANG_PADDING) +
                                            finite->job->model->shared_size / sizeof(double),
                            .fill = fill_likelihoods,
                            .fill_steps = fill_steps,
                            .set_tiny_steps = finite->markov.smallest > 0 ? NULL : set_tiny_steps};
    job->entry = finite->markov.log_initial;
    job->markov = &finite->markov;
    job->source = &source;
    job->n_rows = finite->itinerary.n_stops;
    if (!status)
        status = lt_chain_run(job, error);
    /* A bad argument counts only at a value that is possible at its row. */
    if (status == LATENS_INPUT && !finite->possible && !(status = find_possible(finite, error)))
        status = lt_chain_run(job, error);
    job->source = NULL;
    if (status == LATENS_IMPOSSIBLE && error && error->row < job->n_rows)
        return lt_fail_at_row(error, status, finite->itinerary.stops[error->row].moment.row,
                              "the row is impossible, given the model and the rows before it");
    return status;
}

/* Running the phases of a model by calling the user's functions. */
#include "base/error.h"
#include "base/number.h"
#include "ssm/functions.h"

#include <math.h>
#include <string.h>

struct shared {
    lt_lang_phase phase;
    size_t row, n_missing;
    double t, dt;
    const double *params; /* the job's, which outlive the run */
    double numbers[];     /* the inputs, then the cells row by row, oldest first */
};

struct machine {
    lt_arena arena;
    const latens_ssm *model;
    const double **past, **earlier;
    double **out;
    double *log_p, *log_q;
    /* The run in progress. */
    const lt_lang_particles *particles;
    latens_ssm_block block;
};

size_t lt_function_shared_size(const lt_lang_declarations *declared)
{
    return sizeof(struct shared) + (declared->n_inputs + declared->n_data) * sizeof(double);
}

static latens_status prepare(const latens_ssm *model, lt_lang_phase phase,
                             const lt_lang_moment *moment, void *memory, latens_error *error)
{
    (void)error;
    const latens_ssm_functions *functions = model->functions;
    struct shared *shared = memory;
    *shared = (struct shared){.phase = phase,
                              .row = moment->row,
                              .t = moment->t,
                              .dt = moment->dt,
                              .params = moment->params};
    memcpy(shared->numbers, moment->inputs, functions->n_inputs * sizeof(double));
    double *cells = shared->numbers + functions->n_inputs;
    size_t lags = functions->observation_history;
    for (size_t c = 0; c < functions->n_columns; c++) {
        const double *column = moment->data + model->declared->columns[c].offset;
        for (size_t k = 0; k <= lags; k++)
            cells[k * functions->n_columns + c] = column[lags - k];
        shared->n_missing += isnan(column[0]) != 0;
    }
    return LATENS_OK;
}

static void machine_free(void *machine)
{
    if (machine)
        lt_arena_free(&((struct machine *)machine)->arena);
}

static latens_status machine_new(const latens_ssm *model, size_t count, void **result,
                                 latens_error *error)
{
    const lt_lang_declarations *declared = model->declared;
    lt_arena arena = {0};
    struct machine *memory = LT_NEW(&arena, struct machine, 1);
    struct machine machine = {
        .model = model,
        .past = LT_NEW(&arena, const double *, declared->n_history),
        .earlier = LT_NEW(&arena, const double *, declared->n_data),
        .out = LT_NEW(&arena, double *, lt_max(declared->n_states + 1, declared->n_columns)),
        .log_p = LT_NEW(&arena, double, count),
        .log_q = LT_NEW(&arena, double, count)};
    if (arena.failed) {
        lt_arena_free(&arena);
        return lt_fail_memory(error);
    }
    machine.arena = arena;
    *memory = machine;
    *result = memory;
    return LATENS_OK;
}

static void describe_block(struct machine *machine, const struct shared *shared, bool has_past)
{
    const latens_ssm_functions *functions = machine->model->functions;
    const lt_lang_particles *particles = machine->particles;
    size_t n_states = functions->n_states, depth = machine->model->declared->states->depth;
    size_t n_columns = functions->n_columns, lags = functions->observation_history;
    const double *cells = shared->numbers + functions->n_inputs;
    for (size_t k = 0; k < depth; k++) {
        for (size_t s = 0; s < n_states; s++)
            machine->past[k * n_states + s] =
                particles->history[s * depth + depth - 1 - k] + particles->start;
    }
    for (size_t k = 0; k < lags; k++) {
        for (size_t c = 0; c < n_columns; c++)
            machine->earlier[k * n_columns + c] =
                particles->data ? particles->data[c * (lags + 1) + lags - k] + particles->start
                                : cells + k * n_columns + c;
    }
    machine->block = (latens_ssm_block){.n = particles->count,
                                        .row = shared->row,
                                        .t = shared->t,
                                        .dt = shared->dt,
                                        .params = shared->params,
                                        .inputs = shared->numbers,
                                        .past = has_past ? machine->past : NULL,
                                        .cells = particles->data ? NULL : cells + lags * n_columns,
                                        .earlier = machine->earlier};
}

/* Each kind of call has random numbers of its own. */
enum kind { INITIAL, STEP, OBSERVE };

static latens_status call(struct machine *machine, enum kind kind, latens_ssm_function function,
                          double *const *out, latens_error *error)
{
    const lt_lang_particles *particles = machine->particles;
    struct latens_ssm_place place = {
        .stream = lt_substream(particles->stream, kind),
        .step = particles->step,
        .first = particles->first,
        .log_weights = particles->log_weights ? particles->log_weights + particles->start : NULL};
    uint64_t bits[2];
    lt_random_bits(place.stream,
                   (lt_random_place){(uint32_t)place.first, place.step, .draw = UINT32_MAX}, bits);
    latens_ssm_block block = machine->block;
    block.seed = bits[0];
    block.place = &place;
    latens_error failure;
    failure.row = LATENS_NO_ROW;
    failure.detail = 0;
    strcpy(failure.message, "one of the model's functions failed"); // NOLINT: a literal that fits
    failure.status = function(machine->model->functions->user, &block, out, &failure);
    if (failure.status && error)
        *error = failure;
    return failure.status;
}

/* Adds log_p - log_q to the log weights; `log_q` may be NULL. */
static latens_status weigh(const struct machine *machine, const char *name, const double *log_q,
                           latens_error *error)
{
    double *log_weights = machine->particles->log_weights + machine->particles->start;
    for (size_t i = 0; i < machine->block.n; i++) {
        if (log_weights[i] == -INFINITY)
            continue;
        if (log_q && !isfinite(log_q[i]))
            return lt_fail(
                error, LATENS_INPUT,
                "the proposal gives its own draw the log density %s, but it must be finite",
                lt_format_number(log_q[i]).chars);
        log_weights[i] += machine->log_p[i] - (log_q ? log_q[i] : 0);
        if (!(log_weights[i] < INFINITY))
            return lt_fail(
                error, LATENS_INPUT,
                "%s gives a particle the log density %s, but it must be a number or -inf", name,
                lt_format_number(machine->log_p[i]).chars);
    }
    return LATENS_OK;
}

/* Draws the states into machine->out, from the proposal if it is `guided` and there is one. */
static latens_status draw_states(struct machine *machine, enum kind kind, bool guided,
                                 latens_error *error)
{
    const latens_ssm_functions *functions = machine->model->functions;
    bool first = kind == INITIAL;
    latens_ssm_function propose = first ? functions->propose_initial : functions->propose;
    if (!guided || !propose)
        return call(machine, kind, first ? functions->initial : functions->step, machine->out,
                    error);
    machine->out[functions->n_states] = machine->log_q;
    latens_status status = call(machine, kind, propose, machine->out, error);
    machine->block.proposed = (const double *const *)machine->out;
    if (!status)
        status = call(machine, kind, first ? functions->initial_logpdf : functions->step_logpdf,
                      &machine->log_p, error);
    return status ? status
                  : weigh(machine, first ? "initial_logpdf" : "step_logpdf", machine->log_q, error);
}

static latens_status initialise(struct machine *machine, bool guided, latens_error *error)
{
    const lt_lang_declarations *declared = machine->model->declared;
    const lt_lang_particles *particles = machine->particles;
    size_t depth = declared->states->depth;
    for (size_t s = 0; s < declared->n_states; s++)
        machine->out[s] = particles->history[s * depth] + particles->start;
    latens_status status = draw_states(machine, INITIAL, guided, error);
    for (size_t h = 0; h < declared->n_history && !status; h++) {
        if (h % depth)
            memcpy(particles->history[h] + particles->start, machine->out[h / depth],
                   particles->count * sizeof(double));
    }
    return status;
}

static latens_status draw_row(struct machine *machine, latens_error *error)
{
    const latens_ssm *model = machine->model;
    const lt_lang_particles *particles = machine->particles;
    for (size_t c = 0; c < model->declared->n_columns; c++) {
        machine->out[c] = particles->data[model->declared->columns[c].offset] + particles->start;
        for (size_t i = 0; i < particles->count; i++)
            machine->out[c][i] = NAN;
    }
    latens_ssm_function draw = model->functions->draw;
    return draw ? call(machine, OBSERVE, draw, machine->out, error) : LATENS_OK;
}

static latens_status run(void *context, const void *memory, const lt_lang_particles *particles,
                         latens_error *error)
{
    struct machine *machine = context;
    const struct shared *shared = memory;
    const latens_ssm_functions *functions = machine->model->functions;
    lt_lang_phase phase = shared->phase;
    bool initial = phase == LANG_INITIAL || phase == LANG_INITIAL_GUIDED;
    bool guided = (phase == LANG_INITIAL_GUIDED || phase == LANG_STEP_GUIDED) && !shared->n_missing;
    machine->particles = particles;
    describe_block(machine, shared, !initial);
    if (initial)
        return initialise(machine, guided, error);
    if (phase == LANG_STEP_SCORED) {
        for (size_t s = 0; s < functions->n_states; s++)
            machine->out[s] =
                particles->history[machine->model->declared->n_history + s] + particles->start;
        machine->block.proposed = (const double *const *)machine->out;
        latens_status status = call(machine, STEP, functions->step_logpdf, &machine->log_p, error);
        return status ? status : weigh(machine, "step_logpdf", NULL, error);
    }
    if (phase == LANG_OBSERVE_SAMPLED)
        return draw_row(machine, error);
    if (phase == LANG_OBSERVE || phase == LANG_OBSERVE_REPORTED) {
        if (shared->n_missing && shared->n_missing == functions->n_columns)
            return LATENS_OK;
        latens_status status = call(machine, OBSERVE, functions->observe, &machine->log_p, error);
        return status ? status : weigh(machine, "observe", NULL, error);
    }
    for (size_t s = 0; s < functions->n_states; s++)
        machine->out[s] = particles->next[s] + particles->start;
    return draw_states(machine, STEP, guided, error);
}

const lt_dynamics lt_function_dynamics = {prepare, machine_new, machine_free, run, NULL};

#include "ssm/walk.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "ssm/weights.h"

#include <string.h>

enum {
    MOST_STAGES = 64, /* a longer gap takes several passes */
    STAGE_BYTES = 1 << 18,
    /* In runs of one stage on one block: the least that pays for threads, and the most in a task.
     * Below that a thread has one task, and as a rule finds its particles in its own cache. */
    LEAST_FOR_THREADS = 4,
    MOST_IN_TASK = 256,
    /* From so many particles on they outgrow the second-level cache. More arrays than these would
     * not wait in the first. */
    LEAST_FETCHED = 1 << 15,
    MOST_FETCHED_STATES = 4,
};

enum stage_kind { INITIAL, STEP, OBSERVE };

struct lt_stage {
    enum stage_kind kind;
    double t;
    lt_stream stream;
    uint32_t step;
    void *shared;
};

struct lt_worker {
    void *machine;
    double **tables;
    const double **values;
};

struct pass {
    const lt_walk *walk;
    size_t n_spans, n_tasks;
};

static latens_status hire_workers(lt_walk *walk, size_t n_workers, latens_error *error)
{
    const latens_ssm *model = walk->setup.model;
    if (!lt_reserve(&walk->workers, &walk->worker_capacity, n_workers, sizeof *walk->workers))
        return lt_fail_memory(error);
    for (; walk->n_workers < n_workers; walk->n_workers++) {
        struct lt_worker *worker = &walk->workers[walk->n_workers];
        worker->tables = LT_NEW(walk->arena, double *, walk->cloud.n_arrays);
        worker->values = LT_NEW(walk->arena, const double *, model->description.n_values);
        if (!worker->tables || !worker->values)
            return lt_fail_memory(error);
        latens_status status =
            model->dynamics->machine_new(model, walk->span, &worker->machine, error);
        if (status)
            return status;
    }
    return LATENS_OK;
}

latens_status lt_walk_init(lt_walk *walk, const lt_walk_setup *setup, lt_arena *arena,
                           latens_error *error)
{
    const latens_ssm *model = setup->model;
    size_t shared_size = lt_round_up(lt_max(model->shared_size, 1), LT_ALIGNMENT);
    size_t most_stages = model->declared->time.has_step ? STAGE_BYTES / shared_size : 0;
    *walk = (lt_walk){.setup = *setup,
                      .course = lt_course_new(model, arena),
                      .cloud = lt_cloud_new(model->declared, setup->n, !setup->log_weights, arena),
                      .arena = arena,
                      .span = model->serial ? lt_round_up(setup->n, LT_BLOCK) : LT_BLOCK,
                      .most_stages = lt_max(3, lt_min(most_stages, MOST_STAGES))};
    walk->course.clock.dated = setup->dated;
    walk->stages = LT_NEW(arena, struct lt_stage, walk->most_stages);
    char *shared = lt_arena_alloc(arena, walk->most_stages, shared_size);
    if (arena->failed)
        return lt_fail_memory(error);
    for (size_t i = 0; i < walk->most_stages; i++)
        walk->stages[i].shared = shared + i * shared_size;
    return LATENS_OK;
}

void lt_walk_free(lt_walk *walk)
{
    for (size_t w = 0; w < walk->n_workers; w++)
        walk->setup.model->dynamics->machine_free(walk->workers[w].machine);
    lt_free(walk->workers);
}

static lt_lang_particles particles_in(const lt_walk *walk, const lt_rings *rings, size_t start,
                                      size_t count)
{
    return (lt_lang_particles){.history = rings->history,
                               .next = rings->next,
                               .reports = rings->reports,
                               .data = rings->data,
                               .params = walk->riders.values,
                               .log_weights = walk->setup.log_weights,
                               .start = start,
                               .count = count,
                               .first = start};
}

static void inherit(const lt_walk *walk, const lt_rings *rings, size_t start, size_t count)
{
    for (size_t h = 0; h < walk->cloud.declared->n_history; h++) {
        LT_KERNELS(lt_weight_kernels)
            ->gather(walk->cloud.spare[h], walk->parents + start, count, rings->history[h] + start);
    }
    memset(walk->setup.log_weights + start, 0, count * sizeof(double));
}

static void start_row(const lt_walk *walk, const lt_rings *rings, size_t start, size_t count)
{
    const lt_lang_declarations *declared = walk->cloud.declared;
    lt_rings_turn_row(&walk->cloud, rings);
    for (size_t s = 0; s < declared->n_states; s++) {
        if (declared->states[s].accumulates)
            memset(rings->history[declared->states[s].offset] + start, 0, count * sizeof(double));
    }
}

static void arrive(const lt_walk *walk, const struct lt_worker *worker, const lt_rings *rings,
                   size_t start, size_t count)
{
    const lt_walk_setup *setup = &walk->setup;
    if (setup->reports)
        lt_cloud_values(&walk->cloud, rings, setup->model->description.n_values, worker->values);
    for (size_t done = 0; done < count; done += LT_BLOCK) {
        setup->arrive(setup->context, (start + done) / LT_BLOCK, lt_min(LT_BLOCK, count - done),
                      setup->reports ? worker->values : NULL);
    }
}

static void fetch(const double *block)
{
    for (size_t i = 0; i < LT_BLOCK; i += LT_ALIGNMENT / sizeof *block)
        __builtin_prefetch(block + i, 1, 2);
}

/* Asks for the block after this one, which then arrives during the arithmetic. */
static void fetch_ahead(const lt_walk *walk, size_t start, enum stage_kind kind)
{
    const lt_cloud *cloud = &walk->cloud;
    size_t next = start + walk->span, n_states = cloud->declared->n_states;
    if (cloud->n < LEAST_FETCHED || next + LT_BLOCK > cloud->n || n_states > MOST_FETCHED_STATES)
        return;
    for (size_t s = 0; s < n_states; s++)
        fetch(next + (kind == OBSERVE ? cloud->rings.history[cloud->declared->states[s].offset]
                                      : cloud->rings.next[s]));
    if (kind == OBSERVE && walk->setup.log_weights)
        fetch(walk->setup.log_weights + next);
}

static latens_status run_span(const lt_walk *walk, const struct lt_worker *worker, size_t start,
                              latens_error *error)
{
    size_t count = lt_min(walk->span, walk->cloud.n - start);
    lt_rings rings = lt_cloud_rings(&walk->cloud, worker->tables);
    if (walk->parents)
        inherit(walk, &rings, start, count);
    if (walk->sets_out && walk->riders.set_out)
        walk->riders.set_out(walk->riders.context, start, count, walk->parents);
    if (walk->starts_row)
        start_row(walk, &rings, start, count);
    lt_lang_particles particles = particles_in(walk, &rings, start, count);
    for (const struct lt_stage *stage = walk->stages; stage < walk->stages + walk->n_stages;
         stage++) {
        if (stage == walk->stages || stage->kind == OBSERVE)
            fetch_ahead(walk, start, stage->kind);
        particles.stream = stage->stream;
        particles.step = stage->step;
        latens_status status =
            walk->setup.model->dynamics->run(worker->machine, stage->shared, &particles, error);
        if (status)
            return lt_course_locate(&walk->course, stage->t, status, error);
        if (stage->kind == STEP)
            lt_rings_turn_step(&walk->cloud, &rings);
        if (stage->kind == OBSERVE && walk->setup.arrive)
            arrive(walk, worker, &rings, start, count);
    }
    return LATENS_OK;
}

static latens_status run_task(void *context, size_t task, size_t worker, latens_error *error)
{
    const struct pass *pass = context;
    const lt_walk *walk = pass->walk;
    latens_status status = LATENS_OK;
    size_t end = (task + 1) * pass->n_spans / pass->n_tasks;
    for (size_t span = task * pass->n_spans / pass->n_tasks; span < end && !status; span++)
        status = run_span(walk, &walk->workers[worker], span * walk->span, error);
    return status;
}

/* Takes every particle through the waiting stages. */
static latens_status run_pass(lt_walk *walk, latens_error *error)
{
    struct pass pass = {walk, lt_ceil_div(walk->cloud.n, walk->span), 0};
    size_t work = pass.n_spans * walk->n_stages;
    size_t n_workers = work < LEAST_FOR_THREADS ? 1 : lt_workers_for(pass.n_spans);
    pass.n_tasks = lt_min(lt_round_up(lt_ceil_div(work, MOST_IN_TASK), n_workers), pass.n_spans);
    latens_status status = lt_check_cancel(error);
    if (!status)
        status = hire_workers(walk, n_workers, error);
    if (!status)
        status = lt_parallel_for(pass.n_tasks, n_workers, run_task, &pass, error);

    if (walk->starts_row)
        lt_rings_turn_row(&walk->cloud, &walk->cloud.rings);
    for (size_t i = 0; i < walk->n_stages; i++) {
        if (walk->stages[i].kind == STEP)
            lt_rings_turn_step(&walk->cloud, &walk->cloud.rings);
    }
    walk->parents = NULL;
    walk->sets_out = walk->starts_row = false;
    return status;
}

static lt_lang_phase phase_for(const lt_walk *walk, enum stage_kind kind, bool last)
{
    bool simulated = !walk->setup.log_weights;
    if (kind == INITIAL)
        return simulated ? LANG_INITIAL : LANG_INITIAL_GUIDED;
    if (simulated)
        return kind == STEP ? LANG_STEP_SAMPLED : LANG_OBSERVE_SAMPLED;
    if (kind == STEP)
        return last ? LANG_STEP_GUIDED : LANG_STEP;
    return walk->setup.reports ? LANG_OBSERVE_REPORTED : LANG_OBSERVE;
}

static latens_status add_stage(lt_walk *walk, enum stage_kind kind, bool last, double t,
                               latens_error *error)
{
    if (walk->n_stages == walk->most_stages) {
        latens_status status = run_pass(walk, error);
        walk->n_stages = 0;
        if (status)
            return status;
    }
    const lt_walk_setup *setup = &walk->setup;
    struct lt_stage *stage = &walk->stages[walk->n_stages++];
    uint64_t number = kind == OBSERVE ? walk->course.clock.n_rows - 1 : walk->n_steps++;
    stage->kind = kind;
    stage->t = t;
    stage->stream = number >> 32 ? lt_substream(setup->stream, number >> 32) : setup->stream;
    stage->step = (uint32_t)number;

    lt_lang_moment moment;
    latens_status status = lt_course_moment(&walk->course, t, &moment, error);
    moment.params = setup->params;
    if (!status)
        status = setup->model->dynamics->prepare(setup->model, phase_for(walk, kind, last), &moment,
                                                 stage->shared, error);
    return lt_course_locate(&walk->course, t, status, error);
}

latens_status lt_walk_advance(lt_walk *walk, const int32_t *parents, latens_error *error)
{
    walk->parents = parents;
    if (parents)
        lt_cloud_flip(&walk->cloud);
    latens_status status = lt_course_enter(&walk->course, error);
    return status ? status : lt_walk_cross(walk, error);
}

latens_status lt_walk_cross(lt_walk *walk, latens_error *error)
{
    const lt_clock *clock = &walk->course.clock;
    walk->sets_out = true;
    walk->starts_row = clock->n_rows > 1;
    walk->n_stages = 0;
    latens_status status = LATENS_OK;
    if (clock->n_rows == 1)
        status = add_stage(walk, INITIAL, true, clock->from, error);
    for (size_t k = 0; !status && k < clock->n_steps; k++) {
        double t = clock->from + (double)k * clock->dt;
        status = add_stage(walk, STEP, k + 1 == clock->n_steps, t, error);
    }
    if (!status)
        status = add_stage(walk, OBSERVE, true, clock->time, error);
    return status ? status : run_pass(walk, error);
}

size_t lt_walk_find_collapse(lt_walk *walk)
{
    const lt_dynamics *dynamics = walk->setup.model->dynamics;
    if (!dynamics->find_collapse)
        return SIZE_MAX;
    memset(walk->setup.log_weights, 0, walk->cloud.n * sizeof(double));
    lt_lang_particles particles = particles_in(walk, &walk->cloud.rings, 0, walk->cloud.n);
    return dynamics->find_collapse(walk->workers[0].machine,
                                   walk->stages[walk->n_stages - 1].shared, &particles);
}

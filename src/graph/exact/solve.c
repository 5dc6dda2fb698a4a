#include "graph/exact/solve.h"

#include "base/error.h"
#include "base/meter.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "run/driver.h"
#include "run/fingerprint.h"

/* Marginals are summed relative to the weight of one slice, until another outweighs it by this. */
static const double most_log_ratio = 200;

/* Slices run side by side, in waves, if the memory allows. Their results are combined in order. */
typedef struct solver {
    const lt_program *program;
    lt_answers answers;
    lt_prepared prepared;
    lt_executor *executors;
    size_t n_executors, n_slices, first_of_wave;
    double *log_weights; /* of each slice */
    double reference;    /* the log weight that counts as 1 in the marginals so far */
    size_t *offsets, offset_room;
    lt_arena arena;
} solver;

static latens_status run_slice(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker;
    solver *s = context;
    lt_executor *executor = &s->executors[task];
    double *log_weight = &s->log_weights[s->first_of_wave + task];
    lt_executor_set_slice(executor, s->first_of_wave + task);
    latens_status status = lt_executor_go_up(executor, log_weight, error);
    if (status || !s->program->n_readings || *log_weight == -INFINITY)
        return status;
    return lt_executor_run(executor, s->program->n_upward, s->program->n_steps, error);
}

/* ---- Marginals ---- */

static lt_view source_of(const lt_program *program, const lt_reading *reading, lt_table_axis *axis)
{
    *axis = (lt_table_axis){reading->source, 1};
    if (program->network->question == LT_ASK_MARGINALS)
        return (lt_view){.axes = axis, .arity = 1};
    return program->network->tables[reading->source];
}

static bool list_offsets(solver *s, const lt_reading *reading, const lt_view *view, size_t *count)
{
    *count = lt_axes_size(s->program->network, view->axes, view->arity);
    if (*count > s->offset_room &&
        !lt_reserve(&s->offsets, &s->offset_room, *count, sizeof(size_t)))
        return false;
    lt_axes_offsets(s->program->network, view->axes, view->arity,
                    s->answers.beliefs.start[reading->source] + view->start, s->offsets);
    return true;
}

static bool scale_marginals(solver *s, double factor)
{
    for (size_t r = 0, count; r < s->program->n_readings && factor != 1; r++) {
        lt_table_axis axis;
        lt_view view = source_of(s->program, &s->program->readings[r], &axis);
        if (!list_offsets(s, &s->program->readings[r], &view, &count))
            return false;
        for (size_t i = 0; i < count; i++)
            s->answers.beliefs.probs[s->offsets[i]] *= factor;
    }
    return true;
}

/* The part of a reading's source that one slice covers, with its axes in the belief's order. */
static lt_view slice_of(const lt_executor *executor, const lt_reading *reading, lt_table_axis *axes)
{
    const lt_program *program = executor->prepared->program;
    lt_table_axis axis;
    lt_view source = source_of(program, reading, &axis);
    lt_scope scope = lt_reading_scope(program, reading);
    lt_view slice = {.start = source.start, .axes = axes, .arity = (uint32_t)scope.arity};
    for (size_t i = 0; i < source.arity; i++) {
        lt_table_axis from = source.axes[i];
        for (size_t j = 0; j < scope.arity; j++) {
            if (program->variables[scope.variables[j]] == from.variable)
                axes[j] = from;
        }
        for (size_t cut = 0; cut < program->n_cut; cut++) {
            if (program->variables[cut] == from.variable)
                slice.start +=
                    from.stride *
                    lt_live_states(program->network, from.variable)[executor->cut_states[cut]];
        }
    }
    return slice;
}

static bool add_beliefs(solver *s, const lt_executor *executor, double log_weight)
{
    const lt_program *program = s->program;
    if (log_weight > s->reference + most_log_ratio) {
        if (s->reference > -INFINITY && !scale_marginals(s, exp(s->reference - log_weight)))
            return false;
        s->reference = log_weight;
    }
    double weight = exp(log_weight - s->reference);
    for (size_t step = program->n_upward, count; step < program->n_steps; step++) {
        if (program->steps[step].kind != LT_READ)
            continue;
        const lt_reading *reading = &program->readings[program->steps[step].item];
        const double *belief = executor->beliefs + program->steps[step].place;
        lt_table_axis axes[LT_MOST_LOOPS];
        lt_view slice = slice_of(executor, reading, axes);
        if (!list_offsets(s, reading, &slice, &count))
            return false;
        for (size_t i = 0; i < count; i++)
            s->answers.beliefs.probs[s->offsets[i]] += weight * belief[i];
    }
    return true;
}

static latens_status run_wave(void *state, latens_progress *progress, bool *finished,
                              latens_error *error)
{
    solver *s = state;
    size_t count = lt_min(s->n_executors, s->n_slices - s->first_of_wave);
    latens_status status = lt_parallel_for(count, count, run_slice, s, error);
    for (size_t i = 0; i < count && !status && s->program->n_readings; i++) {
        double log_weight = s->log_weights[s->first_of_wave + i];
        if (log_weight > -INFINITY && !add_beliefs(s, &s->executors[i], log_weight))
            status = lt_fail_memory(error);
    }
    progress->done = s->first_of_wave += count;
    progress->total = s->n_slices;
    *finished = s->first_of_wave == s->n_slices;
    return status;
}

static void archive_marginals(lt_archive *archive, solver *s)
{
    double *probs = s->answers.beliefs.probs, *packed = NULL;
    size_t room = 0;
    for (size_t r = 0, count = 0; r < s->program->n_readings && !archive->status; r++) {
        lt_table_axis axis;
        lt_view view = source_of(s->program, &s->program->readings[r], &axis);
        if (!lt_archive_allocated(archive,
                                  list_offsets(s, &s->program->readings[r], &view, &count) &&
                                      lt_reserve(&packed, &room, count, sizeof *packed)))
            break;
        for (size_t i = 0; i < count; i++)
            packed[i] = probs[s->offsets[i]];
        lt_archive_doubles(archive, "marginal", packed, count);
        for (size_t i = 0; archive->reading && i < count; i++)
            probs[s->offsets[i]] = packed[i];
    }
    lt_free(packed);
}

/* Slices mean something only under the same cutset, and marginals in the same order. */
static uint64_t digest_plan(const lt_program *program)
{
    lt_fingerprint print = {0};
    lt_mark_bytes(&print, "plan", program->variables, program->n_cut * sizeof(uint32_t));
    for (size_t r = 0; r < program->n_readings; r++)
        lt_mark_count(&print, "plan", program->readings[r].source);
    return print.sums[0];
}

/* What another release or kernel set has planned otherwise is passed over, and done again. */
static void archive_slices(lt_archive *archive, void *state)
{
    solver *s = state;
    uint64_t own = digest_plan(s->program), plan = own;
    lt_archive_words(archive, "plan", &plan, 1);
    size_t group = lt_archive_open_group(archive, "slices");
    if (plan != own && !archive->status) {
        archive->at = group;
        return;
    }
    lt_archive_size(archive, "done", &s->first_of_wave, s->n_slices);
    lt_archive_doubles(archive, "log weights", s->log_weights, s->first_of_wave);
    lt_archive_double(archive, "reference", &s->reference);
    archive_marginals(archive, s);
    lt_archive_close_group(archive, group);
}

static latens_status run_slices(solver *s, bool saved, latens_error *error)
{
    lt_job job = {.name = "exact inference",
                  .state = s,
                  .step = run_wave,
                  .archive = saved ? archive_slices : NULL};
    latens_status status = lt_check_cancel(error);
    for (; !status && s->first_of_wave < s->n_slices; job.archive = NULL)
        status = lt_run(&job, error);
    return status;
}

/* Replaces log weights by running totals of their weights, relative to the largest; returns that.
 */
static double accumulate(double *log_weights, size_t count)
{
    double largest = -INFINITY, total = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, log_weights[i]);
    for (size_t i = 0; i < count; i++)
        log_weights[i] = total += largest > -INFINITY ? exp(log_weights[i] - largest) : 0;
    return largest;
}

/* ---- Decoding and sampling ---- */

static latens_status trace_slice(solver *s, size_t slice, lt_graph_draws draws, latens_error *error)
{
    const lt_program *program = s->program;
    lt_executor *executor = &s->executors[0];
    double log_weight;
    lt_executor_set_slice(executor, slice);
    for (size_t i = 0; i < draws.count && program->n_cut; i++) {
        int32_t *states = s->answers.choices.states +
                          (draws.draws ? draws.draws[i] : i) * program->network->n_variables;
        for (size_t cut = 0; cut < program->n_cut; cut++)
            states[program->variables[cut]] = (int32_t)executor->cut_states[cut];
    }
    latens_status status =
        s->n_slices > 1 ? lt_executor_go_up(executor, &log_weight, error) : LATENS_OK;
    return status ? status : lt_trace(executor, s->answers.choices, draws, error);
}

/* Slices that differ only in summed variables lie side by side, and count as one. */
static latens_status decode(solver *s, double *best, latens_error *error)
{
    size_t group = 1, chosen = 0;
    for (size_t cut = s->program->n_cut_maximised; cut < s->program->n_cut; cut++)
        group *= s->program->sizes[cut];
    *best = -INFINITY;
    for (size_t first = 0; first < s->n_slices; first += group) {
        double log_weight = accumulate(s->log_weights + first, group);
        log_weight += log(s->log_weights[first + group - 1]);
        chosen = log_weight > *best ? first : chosen;
        *best = fmax(*best, log_weight);
    }
    return *best == -INFINITY ? LATENS_OK
                              : trace_slice(s, chosen, (lt_graph_draws){.count = 1}, error);
}

/* Each draw picks its slice first; then each slice is run again for the draws that picked it. */
static latens_status sample(solver *s, latens_error *error)
{
    lt_choices choices = s->answers.choices;
    if (s->n_slices == 1)
        return trace_slice(s, 0, (lt_graph_draws){.count = choices.n_draws}, error);
    size_t *picked = LT_NEW(&s->arena, size_t, choices.n_draws);
    size_t *draws = LT_NEW(&s->arena, size_t, choices.n_draws);
    size_t *end = LT_ZEROED(&s->arena, size_t, s->n_slices + 1);
    if (s->arena.failed)
        return lt_fail_memory(error);
    lt_random random = {choices.stream, choices.first};
    for (size_t draw = 0; draw < choices.n_draws; draw++) {
        picked[draw] = lt_pick_term(s->log_weights, s->n_slices, lt_random_uniform(&random));
        end[picked[draw] + 1]++;
    }
    for (size_t slice = 0; slice < s->n_slices; slice++)
        end[slice + 1] += end[slice];
    for (size_t draw = 0; draw < choices.n_draws; draw++)
        draws[end[picked[draw]]++] = draw;
    latens_status status = LATENS_OK;
    for (size_t slice = 0, start = 0; slice < s->n_slices && !status; start = end[slice++]) {
        if (end[slice] > start)
            status =
                trace_slice(s, slice, (lt_graph_draws){draws + start, end[slice] - start}, error);
    }
    return status;
}

static latens_status conclude(solver *s, double *log_weight, latens_error *error)
{
    lt_question question = s->program->network->question;
    if (question == LT_ASK_DECODE)
        return decode(s, log_weight, error);
    double largest = accumulate(s->log_weights, s->n_slices);
    double total = s->log_weights[s->n_slices - 1];
    *log_weight = largest + log(total);
    if (*log_weight == -INFINITY)
        return LATENS_OK;
    if (question == LT_ASK_SAMPLE)
        return sample(s, error);
    return scale_marginals(s, exp(s->reference - largest) / total) ? LATENS_OK
                                                                   : lt_fail_memory(error);
}

latens_status lt_solve(const lt_program *program, const lt_exact_query *query, lt_answers answers,
                       double *log_weight, latens_error *error)
{
    solver s = {.program = program,
                .answers = answers,
                .n_slices = (size_t)program->n_slices,
                .reference = -INFINITY};
    /* With too few slices or too little memory for all threads, they share each contraction. */
    s.n_executors = lt_workers_for(SIZE_MAX);
    if (s.n_executors > s.n_slices ||
        (double)s.n_executors * lt_program_bytes(program) > query->max_bytes)
        s.n_executors = 1;
    s.executors = LT_ZEROED(&s.arena, lt_executor, s.n_executors);
    s.log_weights = LT_NEW(&s.arena, double, s.n_slices);
    latens_status status = lt_prepare(program, s.n_slices > 1, &s.arena, &s.prepared, error);
    for (size_t i = 0; i < s.n_executors && !status; i++)
        status = lt_executor_start(&s.executors[i], &s.prepared, error);
    if (!status)
        status = run_slices(&s, query->saved && s.n_slices > 1, error);
    if (!status)
        status = conclude(&s, log_weight, error);
    for (size_t i = 0; s.executors && i < s.n_executors; i++)
        lt_executor_free(&s.executors[i]);
    lt_free(s.offsets);
    lt_arena_free(&s.arena);
    return status;
}

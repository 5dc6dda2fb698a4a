#include "lang/path.h"

#include "lang/code.h"
#include "lang/structure.h"

#include <string.h>

/* What so many rounds of sorting leave goes row by row, which is always right. */
enum { MOST_ROUNDS = 8, LONGEST_TILE = 512, SHORTEST_TILE = 16, TILE_BYTES = 512 * 1024 };

typedef enum { AHEAD, BY_ROW, BEHIND } task_stage;

typedef struct task {
    code_instruction instruction; /* every result is among its operands, after the arguments */
    size_t n_results;
    lt_lang_phase phase;
    task_stage stage;
    code_single_function *single; /* or NULL */
    code_single places;
} task;

typedef struct task_list {
    task **items;
    size_t count;
} task_list;

/* Arrays are numbered as the places of history, those of data, the reports, each state one step
 * past its depth, and then all other values. */
struct lt_lang_path {
    const lt_lang_declarations *declared;
    size_t n_rows, n_arrays, n_slots, n_tasks;
    double **arrays, **shifted;
    uint32_t *origins; /* by array: the one of which it is a lag, or itself */
    double *slots;
    task *tasks;
    task_list all, stages[BEHIND + 1];
    code_instruction *leaves[2]; /* that read the clock, in `step` and in `observe` */
    size_t n_leaves[2];
};

/* ---- Joining the phases ---- */

typedef struct joiner {
    lt_lang_path *path;
    lt_lang_phase phase;
    code_operand *slots, *arrays; /* what each of the phase's holds at present */
    code_operand *next_operand;
} joiner;

static const code_operand zero = {0, false}, one = {1, false};

static code_operand array_at(size_t index)
{
    return (code_operand){(uint32_t)index, true};
}

static code_operand add_array(lt_lang_path *path)
{
    return array_at(path->n_arrays++);
}

static code_operand add_slot(lt_lang_path *path, double value)
{
    path->slots[path->n_slots] = value;
    return (code_operand){(uint32_t)path->n_slots++, false};
}

static size_t first_report(const lt_lang_declarations *declared)
{
    return declared->n_history + declared->n_data;
}

static size_t first_overhang(const lt_lang_declarations *declared)
{
    return first_report(declared) + declared->n_reports;
}

/* In a step the latest value of a state is that of the row before, and an accumulator's is 0. */
static code_operand before_step(const lt_lang_declarations *declared, size_t place)
{
    size_t low = 0;
    for (size_t high = declared->n_states; high - low > 1;)
        *(declared->states[(low + high) / 2].offset <= place ? &low : &high) = (low + high) / 2;
    const lt_lang_state *state = &declared->states[low];
    if (state->accumulates)
        return place == state->offset ? zero : array_at(place);
    return array_at(place + 1 < state->offset + state->depth ? place + 1
                                                             : first_overhang(declared) + low);
}

static code_operand outside(const joiner *join, code_array array)
{
    const lt_lang_declarations *declared = join->path->declared;
    if (array.table == IN_HISTORY && join->phase == LANG_STEP_SAMPLED)
        return before_step(declared, array.index);
    if (array.table == IN_NEXT)
        return array_at(declared->states[array.index].offset);
    return array_at(array.index + (array.table == IN_DATA      ? declared->n_history
                                   : array.table == IN_REPORTS ? first_report(declared)
                                                               : 0));
}

/* Returns the task's operands, to be filled in with its arguments and results. */
static code_operand *add_task(joiner *join, code_instruction instruction, size_t n_results)
{
    code_operand *operands = join->next_operand;
    join->next_operand += instruction.n_operands + n_results;
    instruction.operands = operands;
    instruction.skip = zero.index;
    join->path->tasks[join->path->n_tasks++] =
        (task){instruction, n_results, join->phase, .stage = BY_ROW};
    return operands;
}

static code_operand *copy_task(joiner *join, const code_instruction *instruction, size_t n_results)
{
    code_operand *operands = add_task(join, *instruction, n_results);
    for (size_t i = 0; i < instruction->n_operands; i++) {
        code_operand operand = instruction->operands[i];
        operands[i] = (operand.varies ? join->arrays : join->slots)[operand.index];
    }
    return operands;
}

static void join_shared(joiner *join, const code_instruction *instruction, const double *params)
{
    lt_lang_path *path = join->path;
    code_operand *out = &join->slots[instruction->out];
    if (instruction->op == SSA_PARAM) {
        *out = add_slot(path, params[instruction->index]);
    } else if (instruction->op < SSA_COPY) {
        size_t kind = join->phase == LANG_OBSERVE_SAMPLED;
        code_instruction *leaf = &path->leaves[kind][path->n_leaves[kind]++];
        *leaf = *instruction;
        leaf->out = (*out = add_array(path)).index;
    } else if (ssa_is_effect(instruction->op)) {
        copy_task(join, instruction, 0);
    } else {
        code_operand *operands = copy_task(join, instruction, 1);
        bool varies = false;
        for (size_t i = 0; i < instruction->n_operands; i++)
            varies |= operands[i].varies;
        *out = operands[instruction->n_operands] =
            varies ? add_array(path)
                   : add_slot(path, code_evaluate(&path->tasks[--path->n_tasks].instruction,
                                                  path->slots));
    }
}

/* The last two arguments are a location and a scale. */
static bool is_shifted_noise(const code_instruction *instruction)
{
    return instruction->op == SSA_DRAW && (lt_site_is(instruction->site, LT_DIST_NORMAL) ||
                                           lt_site_is(instruction->site, LT_DIST_STUDENT_T) ||
                                           lt_site_is(instruction->site, LT_DIST_LAPLACE));
}

/* The noise can then be drawn ahead. The draw itself stays, only to check its arguments. */
static void split_draw(joiner *join, const code_instruction *draw, code_operand *operands)
{
    size_t n = draw->n_operands;
    code_operand noise = add_array(join->path), result = operands[n];
    operands[n] = add_array(join->path);
    code_operand *standard = memcpy(add_task(join, *draw, 1), operands, n * sizeof *operands);
    standard[n - 2] = zero, standard[n - 1] = one, standard[n] = noise;
    const code_operand shift[] = {operands[n - 1], noise, operands[n - 2], result};
    memcpy(add_task(join, (code_instruction){SSA_MULTIPLY_ADD, .n_operands = 3}, 1), shift,
           sizeof shift);
}

static size_t count_results(const code_instruction *instruction)
{
    return instruction->op == SSA_DRAW ? ssa_value_size(instruction->site)
                                       : ssa_is_function(instruction->op);
}

static void join_varying(joiner *join, const code_phase *code, const code_instruction *instruction)
{
    size_t n = instruction->n_operands, n_results = count_results(instruction);
    code_operand *operands = copy_task(join, instruction, n_results);
    for (size_t k = 0; k < n_results; k++) {
        size_t out =
            instruction->op == SSA_DRAW ? instruction->operands[n + k].index : instruction->out;
        if (code->arrays[out].table == IN_REGISTERS)
            join->arrays[out] = add_array(join->path);
        operands[n + k] = join->arrays[out];
    }
    if (is_shifted_noise(instruction))
        split_draw(join, instruction, operands);
}

static void join_phase(joiner *join, const code_phase *code, const double *params)
{
    for (size_t i = 0; i < code->n_constants; i++)
        join->slots[i] = add_slot(join->path, code->constants[i]);
    for (size_t i = 0; i < code->n_arrays; i++)
        join->arrays[i] = outside(join, code->arrays[i]);
    for (size_t i = 0; i < code->n_shared; i++)
        join_shared(join, &code->shared[i], params);
    for (size_t i = 0; i < code->n_varying; i++)
        join_varying(join, code, &code->varying[i]);
}

/* ---- Sorting the tasks ---- */

/* Adds to the count of each array that the task reads, or that it writes. */
static void tally(const lt_lang_path *path, const task *item, bool results, int change, int *counts)
{
    size_t n = item->instruction.n_operands;
    for (size_t i = results ? n : 0; i < n + (results ? item->n_results : 0); i++) {
        code_operand operand = item->instruction.operands[i];
        if (operand.varies)
            counts[path->origins[operand.index]] += change;
    }
}

static bool none_counted(const lt_lang_path *path, const task *item, bool results,
                         const int *counts)
{
    size_t n = item->instruction.n_operands;
    for (size_t i = results ? n : 0; i < n + (results ? item->n_results : 0); i++) {
        code_operand operand = item->instruction.operands[i];
        if (operand.varies && counts[path->origins[operand.index]])
            return false;
    }
    return true;
}

/* Takes out, in that order, the tasks that need none of the rest; or that none of the rest need. */
static void peel(lt_lang_path *path, task_stage stage, int *counts)
{
    task_list *list = &path->stages[stage];
    const bool ahead = stage == AHEAD;
    memset(counts, 0, path->n_arrays * sizeof *counts);
    for (size_t i = 0; i < path->n_tasks; i++) {
        if (path->tasks[i].stage == BY_ROW)
            tally(path, &path->tasks[i], ahead, 1, counts);
    }
    for (size_t round = 0, before = SIZE_MAX; round < MOST_ROUNDS && list->count != before;
         round++) {
        before = list->count;
        for (size_t i = 0; i < path->n_tasks; i++) {
            task *item = &path->tasks[ahead ? i : path->n_tasks - 1 - i];
            if (item->stage != BY_ROW || !none_counted(path, item, !ahead, counts))
                continue;
            item->stage = stage;
            tally(path, item, ahead, -1, counts);
            list->items[list->count++] = item;
        }
    }
}

static void bind_task(const lt_lang_path *path, task *item)
{
    code_instruction *instruction = &item->instruction;
    if (!ssa_is_function(instruction->op))
        return;
    instruction->out = instruction->operands[instruction->n_operands].index;
    item->single = LT_KERNELS(lt_lang_kernels)->singles[instruction->op];
    item->places.out = path->arrays[instruction->out];
    for (size_t i = 0; i < LT_COUNT(item->places.in) && item->single; i++) {
        code_operand operand = instruction->operands[i < instruction->n_operands ? i : 0];
        item->places.in[i] =
            operand.varies ? path->arrays[operand.index] : path->slots + operand.index;
        item->places.masks[i] = operand.varies ? SIZE_MAX : 0;
    }
}

static void sort_tasks(lt_lang_path *path, int *counts)
{
    peel(path, AHEAD, counts);
    peel(path, BEHIND, counts);
    for (task *item = path->tasks; item < path->tasks + path->n_tasks; item++) {
        bind_task(path, item);
        path->all.items[path->all.count++] = item;
        if (item->stage == BY_ROW)
            path->stages[BY_ROW].items[path->stages[BY_ROW].count++] = item;
    }
}

/* ---- Memory ---- */

/* Makes arrays first + 1 .. first + depth - 1 the lags of the first. */
static void lay_series(lt_lang_path *path, size_t first, size_t depth, double **memory)
{
    *memory += lt_round_up(depth, LANG_PADDING);
    for (size_t lag = 0; lag < depth; lag++) {
        path->arrays[first + lag] = *memory - lag;
        path->origins[first + lag] = (uint32_t)first;
    }
    *memory += path->n_rows + LANG_PADDING;
}

static bool lay_arrays(lt_lang_path *path, lt_arena *arena)
{
    const lt_lang_declarations *declared = path->declared;
    const size_t n_lagged = first_report(declared), overhang = first_overhang(declared);
    const size_t n_series = path->n_arrays - n_lagged + declared->n_columns;
    path->n_rows = LONGEST_TILE;
    while (path->n_rows > SHORTEST_TILE && n_series * path->n_rows * sizeof(double) > TILE_BYTES)
        path->n_rows /= 2;
    double *memory =
        LT_ZEROED(arena, double, n_lagged + n_series * (path->n_rows + (size_t)2 * LANG_PADDING));
    path->arrays = LT_NEW(arena, double *, 2 * path->n_arrays);
    path->origins = LT_NEW(arena, uint32_t, path->n_arrays);
    if (arena->failed)
        return false;
    path->shifted = path->arrays + path->n_arrays;
    for (size_t s = 0; s < declared->n_states; s++) {
        const lt_lang_state *state = &declared->states[s];
        lay_series(path, state->offset, state->depth, &memory);
        path->arrays[overhang + s] = path->arrays[state->offset] - state->depth;
        path->origins[overhang + s] = (uint32_t)state->offset;
    }
    for (size_t c = 0; c < declared->n_columns; c++)
        lay_series(path, declared->n_history + declared->columns[c].offset,
                   declared->columns[c].depth, &memory);
    for (size_t i = n_lagged; i < path->n_arrays; i++) {
        if (i < overhang || i >= overhang + declared->n_states)
            lay_series(path, i, 1, &memory);
    }
    return true;
}

/* With room for each instruction to be a draw that is split. */
static size_t count_operands(const code_instruction *instructions, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += 2 * (instructions[i].n_operands + count_results(&instructions[i])) + 4;
    return total;
}

lt_lang_path *lt_lang_path_new(const lt_lang_program *program, const double *params,
                               lt_arena *arena)
{
    const lt_lang_phase phases[] = {LANG_STEP_SAMPLED, LANG_OBSERVE_SAMPLED};
    const lt_lang_declarations *declared = &program->declarations;
    lt_lang_path made = {.declared = declared,
                         .n_arrays = first_overhang(declared) + declared->n_states,
                         .slots = LT_NEW(arena, double, 2 + 2 * program->most.n_slots)};
    size_t most_tasks = 0, n_operands = 0;
    for (size_t k = 0; k < LT_COUNT(phases); k++) {
        const code_phase *code = program->phases[phases[k]];
        most_tasks += code->n_shared + 3 * code->n_varying;
        n_operands += count_operands(code->shared, code->n_shared) +
                      count_operands(code->varying, code->n_varying);
        made.leaves[k] = LT_NEW(arena, code_instruction, code->n_shared);
    }
    made.tasks = LT_NEW(arena, task, most_tasks);
    made.all.items = LT_NEW(arena, task *, most_tasks);
    for (size_t stage = 0; stage < LT_COUNT(made.stages); stage++)
        made.stages[stage].items = LT_NEW(arena, task *, most_tasks);
    joiner join = {.path = lt_arena_copy(arena, &made, 1, sizeof made),
                   .slots = LT_NEW(arena, code_operand, program->most.n_slots),
                   .arrays = LT_NEW(arena, code_operand, program->most.n_arrays),
                   .next_operand = LT_NEW(arena, code_operand, n_operands)};
    if (arena->failed)
        return NULL;
    add_slot(join.path, 0);
    add_slot(join.path, 1);
    for (size_t k = 0; k < LT_COUNT(phases); k++) {
        join.phase = phases[k];
        join_phase(&join, program->phases[phases[k]], params);
    }
    int *counts = LT_NEW(arena, int, join.path->n_arrays);
    if (!lay_arrays(join.path, arena))
        return NULL;
    sort_tasks(join.path, counts);
    return join.path;
}

/* ---- Running ---- */

size_t lt_lang_path_most_particles(const lt_lang_path *path)
{
    /* What a row costs, in simple operations, roughly. */
    enum { ROW = 40, DRAW = 40, DRAW_IN_TILE = 1, DISPATCH = 2 };
    size_t together = ROW, alone = 2;
    for (const task *item = path->tasks; item < path->tasks + path->n_tasks; item++) {
        const bool draws = item->instruction.op == SSA_DRAW;
        /* A draw that is split is two tasks. */
        together += !draws ? 1 : is_shifted_noise(&item->instruction) ? DRAW / 2 : DRAW;
        if (item->stage == BY_ROW)
            alone += draws ? DRAW : item->single ? 1 : DISPATCH + item->instruction.n_operands / 2;
        else if (draws)
            alone += DRAW_IN_TILE;
    }
    return lt_max(1, together / alone);
}

lt_lang_particles lt_lang_path_tile(const lt_lang_path *path)
{
    return (lt_lang_particles){.history = path->arrays,
                               .data = path->arrays + path->declared->n_history,
                               .reports = path->arrays + first_report(path->declared),
                               .count = path->n_rows};
}

void lt_lang_path_set_moment(lt_lang_path *path, lt_lang_phase phase, size_t i,
                             const lt_lang_moment *moment)
{
    size_t kind = phase == LANG_OBSERVE_SAMPLED;
    for (const code_instruction *leaf = path->leaves[kind], *end = leaf + path->n_leaves[kind];
         leaf < end; leaf++)
        path->arrays[leaf->out][i] = lt_shared_value(leaf, moment, NULL);
}

typedef struct tile_run {
    const lt_lang_path *path;
    lt_lang_machine *machine;
    lt_source source;
    size_t n;
    lt_lang_mishap *mishap;
} tile_run;

static latens_status run_at_once(const tile_run *run, task_stage stage)
{
    const task_list *list = &run->path->stages[stage];
    const code_frame frame = {run->n, run->path->slots, run->path->arrays};
    latens_status status = LATENS_OK;
    for (size_t k = 0; k < list->count && !status; k++) {
        const task *item = list->items[stage == AHEAD ? k : list->count - 1 - k];
        status = lt_run_instruction(run->machine, &item->instruction, &frame, run->source, NULL);
    }
    return status;
}

static latens_status run_at_row(const tile_run *run, const task *item, size_t i,
                                latens_error *error)
{
    const lt_lang_path *path = run->path;
    for (size_t k = 0; k < item->instruction.n_operands + item->n_results; k++) {
        code_operand operand = item->instruction.operands[k];
        if (operand.varies)
            path->shifted[operand.index] = path->arrays[operand.index] + i;
    }
    lt_source source = run->source;
    source.first += i;
    *run->mishap = (lt_lang_mishap){i, item->phase};
    return lt_run_instruction(run->machine, &item->instruction,
                              &(code_frame){1, path->slots, path->shifted}, source, error);
}

static latens_status run_by_row(const tile_run *run, task_list list, latens_error *error)
{
    latens_status status = LATENS_OK;
    for (size_t i = 0, n = run->n; i < n; i++) {
        for (task **item = list.items; item < list.items + list.count; item++) {
            if ((*item)->single)
                (*item)->single(&(*item)->places, i);
            else if ((status = run_at_row(run, *item, i, error)))
                return status;
        }
    }
    return status;
}

static double *place_of(const lt_lang_path *path, const lt_lang_particles *particle, size_t place)
{
    size_t n_history = path->declared->n_history;
    return (place < n_history ? particle->history[place] : particle->data[place - n_history]) +
           particle->start;
}

latens_status lt_lang_path_run(lt_lang_path *path, lt_lang_machine *machine,
                               const lt_lang_particles *particle, lt_lang_mishap *mishap,
                               latens_error *error)
{
    const tile_run run = {
        path, machine, {particle->stream, .first = particle->first}, particle->count, mishap};
    for (size_t place = 0; place < first_report(path->declared); place++)
        path->arrays[place][-1] = *place_of(path, particle, place);
    latens_status status = run_at_once(&run, AHEAD);
    if (!status)
        status = run_by_row(&run, path->stages[BY_ROW], NULL);
    if (!status)
        status = run_at_once(&run, BEHIND);
    /* In the order of the text, the same numbers lead to the earliest failure. */
    if (status)
        status = run_by_row(&run, path->all, error);
    for (size_t place = 0; place < first_report(path->declared); place++)
        *place_of(path, particle, place) = path->arrays[place][run.n - 1];
    return status;
}

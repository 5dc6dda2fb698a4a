#include "graph/decode/methods.h"

#include "base/error.h"
#include "graph/decode/cut.h"
#include "graph/decode/search.h"
#include "graph/decode/trws.h"

#include <stdio.h>

enum { MOVE_CYCLES = 100, TRWS_ITERATIONS = 200 };

/* Local search visits about this many states, in no fewer and no more sweeps than these. */
enum { ANNEALED_STATES = 1 << 26, FEWEST_SWEEPS = 24, MOST_SWEEPS = 1016 };

/* ---- Refusals ---- */

typedef struct name {
    char numeral[12];
} name;

/* A grid's names are numerals, which need not all be listed for this. */
static const char *name_of(const latens_graph *graph, uint32_t v, name *room)
{
    snprintf(room->numeral, sizeof room->numeral, "%u", v);
    return graph->width ? room->numeral : latens_graph_variables(graph)[v];
}

static latens_status refuse(const lt_graph_request *request, const char *method,
                            const lt_obstacle *obstacle, latens_error *error)
{
    name rooms[3];
    const char *names[3];
    for (size_t i = 0; i < 3; i++)
        names[i] = name_of(request->graph, obstacle->variables[i], &rooms[i]);
    if (obstacle->kind == LT_NOT_PAIRWISE)
        return lt_fail(error, LATENS_INPUT,
                       "the method \"%s\" takes factors of at most two free variables, but one has "
                       "%zu (\"%s\", \"%s\", \"%s\"%s); use \"trws\", \"local\" or \"best\"",
                       method, obstacle->count, names[0], names[1], names[2],
                       obstacle->count > 3 ? ", ..." : "");
    if (obstacle->kind == LT_NOT_BINARY)
        return lt_fail(error, LATENS_INPUT,
                       "the method \"cut\" takes binary variables, but \"%s\" has %zu possible "
                       "states; use \"expansion\", \"trws\" or \"best\"",
                       names[0], obstacle->count);
    return lt_fail(error, LATENS_INPUT,
                   "the edge between \"%s\" and \"%s\" is not submodular, as the method \"cut\" "
                   "needs: its logs add up to %.6g where the two agree, which is less than the "
                   "%.6g where they differ; use \"trws\", \"best\" or the default method",
                   names[0], names[1], obstacle->agreeing, obstacle->differing);
}

static latens_status check_targets(const lt_graph_request *request, const char *method,
                                   latens_error *error)
{
    const int32_t *given = request->query.given;
    const size_t n = request->graph->n_variables;
    size_t left_out = 0;
    if (graph_list_count(request->graph, request->targets) == n)
        return LATENS_OK;
    for (size_t v = 0; v < n; v++)
        left_out += !given || given[v] == LATENS_GRAPH_FREE;
    for (size_t i = 0; i < request->targets.count; i++)
        left_out -= !given || given[request->targets.variables[i]] == LATENS_GRAPH_FREE;
    if (!left_out)
        return LATENS_OK;
    return lt_fail(error, LATENS_INPUT,
                   "the method \"%s\" cannot sum out variables, and the targets leave out %zu that "
                   "are not observed; decode them all, or use the default method",
                   method, left_out);
}

/* ---- What the methods share ---- */

static latens_status report(const lt_graph_request *request, const lt_incumbent *best,
                            latens_graph_outcome *outcome, latens_error *error)
{
    const lt_exact_query query = graph_compact_query(request);
    if (lt_exact_check_possible(&query, best->bound, error))
        return LATENS_IMPOSSIBLE;
    if (best->score.log_weight == -INFINITY)
        return lt_fail(error, LATENS_LIMIT,
                       "the method \"%s\" found no assignment whose weight is above zero, and did "
                       "not prove that there is none; use the default method, or \"best\" with "
                       "enough seconds",
                       outcome->method);
    for (size_t i = 0; i < graph_list_count(request->graph, request->targets); i++)
        request->states[i] = (int32_t)best->states[graph_list_at(request->targets, i)];
    outcome->log_value = outcome->lower = best->score.log_weight;
    outcome->upper = best->bound;
    outcome->exact = incumbent_is_proved(best);
    return LATENS_OK;
}

static latens_status cut(const lt_graph_request *request, latens_graph_outcome *outcome,
                         latens_error *error)
{
    lt_decode_problem problem = {0};
    lt_obstacle obstacle;
    lt_incumbent best = {0};
    latens_status status = check_targets(request, outcome->method, error);
    if (!status)
        status = lt_decode_problem_build(request->graph, request->query.given, &problem, error);
    if (!status &&
        !(best.states = LT_NEW(&problem.field.arena, uint32_t, problem.field.n_variables)))
        status = lt_fail_memory(error);
    if (!status)
        status = lt_cut(&problem, best.states, &obstacle, error);
    if (!status && obstacle.kind)
        status = refuse(request, outcome->method, &obstacle, error);
    if (!status) {
        best.score = lt_decode_problem_score(&problem, best.states);
        best.bound = best.score.log_weight;
        status = report(request, &best, outcome, error);
    }
    lt_field_free(&problem.field);
    return status;
}

typedef latens_status improver(const lt_graph_request *request, lt_incumbent *best,
                               lt_effort *effort, latens_error *error);

static latens_status improve(const lt_graph_request *request, improver *method, size_t max_iter,
                             latens_graph_outcome *outcome, latens_error *error)
{
    lt_decode_problem problem = {0};
    lt_incumbent best;
    lt_effort effort = {graph_max_iter(request, max_iter), .deadline = request->deadline};
    latens_status status = check_targets(request, outcome->method, error);
    if (!status)
        status = lt_decode_problem_build(request->graph, request->query.given, &problem, error);
    if (!status)
        status = lt_incumbent_start(&problem, &best, error);
    if (!status)
        status = method(request, &best, &effort, error);
    if (!status && best.score.log_weight == -INFINITY) {
        effort.converged = false;
        status = lt_repair(&best, error);
    }
    if (!status)
        status = report(request, &best, outcome, error);
    outcome->iterations = effort.iterations;
    outcome->converged = effort.converged;
    lt_field_free(&problem.field);
    return status;
}

/* ---- Each method ---- */

static latens_status make_expansions(const lt_graph_request *request, lt_incumbent *best,
                                     lt_effort *effort, latens_error *error)
{
    const lt_obstacle obstacle = lt_check_pairwise(&best->problem->field);
    return obstacle.kind ? refuse(request, "expansion", &obstacle, error)
                         : lt_expand(best, effort, error);
}

static latens_status make_swaps(const lt_graph_request *request, lt_incumbent *best,
                                lt_effort *effort, latens_error *error)
{
    const lt_obstacle obstacle = lt_check_pairwise(&best->problem->field);
    return obstacle.kind ? refuse(request, "swap", &obstacle, error) : lt_swap(best, effort, error);
}

static latens_status pass_messages(const lt_graph_request *request, lt_incumbent *best,
                                   lt_effort *effort, latens_error *error)
{
    const double bytes = lt_trws_bytes(best->problem), tol = request->options.tol;
    if (bytes > request->query.memory)
        return lt_fail(error, LATENS_LIMIT,
                       "the messages of \"trws\" need %.3g bytes, and the limit is %.3g; raise the "
                       "memory limit, or use \"expansion\" or \"local\"",
                       bytes, request->query.memory);
    lt_arena arena = {0};
    lt_trws trws = lt_trws_new(best, &arena);
    latens_status status = arena.failed
                               ? lt_fail_memory(error)
                               : lt_trws_run(&trws, (lt_trws_tolerance){tol, 0.01}, effort, error);
    lt_arena_free(&arena);
    return status;
}

static latens_status climb(const lt_graph_request *request, lt_incumbent *best, lt_effort *effort,
                           latens_error *error)
{
    (void)request;
    latens_status status = lt_incumbent_climb(best, best->states, effort, error);
    incumbent_rescore(best);
    return status;
}

static latens_status anneal(const lt_graph_request *request, lt_incumbent *best, lt_effort *effort,
                            latens_error *error)
{
    return lt_anneal(best, request->seed, effort, error);
}

static latens_status expansion(const lt_graph_request *request, latens_graph_outcome *outcome,
                               latens_error *error)
{
    return improve(request, make_expansions, MOVE_CYCLES, outcome, error);
}

static latens_status swap(const lt_graph_request *request, latens_graph_outcome *outcome,
                          latens_error *error)
{
    return improve(request, make_swaps, MOVE_CYCLES, outcome, error);
}

static latens_status trws(const lt_graph_request *request, latens_graph_outcome *outcome,
                          latens_error *error)
{
    return improve(request, pass_messages, TRWS_ITERATIONS, outcome, error);
}

static latens_status icm(const lt_graph_request *request, latens_graph_outcome *outcome,
                         latens_error *error)
{
    return improve(request, climb, LT_CLIMBING_SWEEPS, outcome, error);
}

static latens_status local(const lt_graph_request *request, latens_graph_outcome *outcome,
                           latens_error *error)
{
    const latens_graph *graph = request->graph;
    const size_t sweeps = ANNEALED_STATES / (graph->state_start[graph->n_variables] + 1);
    return improve(request, anneal, lt_max(lt_min(sweeps, MOST_SWEEPS), FEWEST_SWEEPS), outcome,
                   error);
}

static latens_status best_of_all(const lt_graph_request *request, latens_graph_outcome *outcome,
                                 latens_error *error)
{
    return improve(request, lt_decode_best, SIZE_MAX, outcome, error);
}

#define DECODER(method, solver)                                                                    \
    .name = (method), .reads_grids = true, .solvers = {[LT_GRAPH_DECODE] = (solver)}

const lt_graph_method lt_cut_method = {DECODER("cut", cut), .exact = true};
const lt_graph_method lt_expansion_method = {DECODER("expansion", expansion)};
const lt_graph_method lt_swap_method = {DECODER("swap", swap)};
const lt_graph_method lt_trws_method = {DECODER("trws", trws)};
const lt_graph_method lt_icm_method = {DECODER("icm", icm)};
const lt_graph_method lt_local_method = {DECODER("local", local)};
const lt_graph_method lt_best_decoding_method = {DECODER("best", best_of_all), .seconds = 10};

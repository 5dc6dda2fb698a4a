#include "graph/method.h"

#include "base/error.h"
#include "base/number.h"
#include "graph/approximate/estimate.h"
#include "graph/decode/methods.h"

#include <latens/checkpoint.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

/* The first is the default. */
static const lt_graph_method *const methods[] = {
    &lt_graph_exact_method,
    &lt_bp_method,
    &lt_trw_method,
    &lt_mean_field_method,
    &lt_wmb_method,
    &lt_gibbs_method,
    &lt_cut_method,
    &lt_expansion_method,
    &lt_swap_method,
    &lt_trws_method,
    &lt_icm_method,
    &lt_local_method,
    &lt_best_marginals_method,
    &lt_best_decoding_method,
};

static const char *const verb_names[LT_GRAPH_N_VERBS] = {
    "log Z", "marginals", "factor marginals", "joints", "the most probable states", "draws"};

static const double default_memory = 6.0 * (1 << 30), default_operations = 1e13;

latens_graph_options latens_graph_default_options(void)
{
    return (latens_graph_options){
        .tol = 1e-8, .damping = 0.5, .seconds = INFINITY, .seed = LATENS_GRAPH_NO_SEED};
}

/* With LT_GRAPH_N_VERBS, any verb will do. */
static const lt_graph_method *method_called(const char *name, lt_graph_verb verb)
{
    for (size_t i = 0; i < LT_COUNT(methods); i++) {
        if (!strcmp(name, methods[i]->name) &&
            (verb == LT_GRAPH_N_VERBS || methods[i]->solvers[verb]))
            return methods[i];
    }
    return NULL;
}

typedef struct method_list {
    char chars[16 * LT_COUNT(methods)];
} method_list;

/* Those from methods[first] on: all of them, as lt_list_names would stop at a few. */
static method_list list_methods(lt_graph_verb verb, size_t first)
{
    method_list list = {""};
    for (size_t i = first, at = 0; i < LT_COUNT(methods); i++) {
        if (method_called(methods[i]->name, verb) == methods[i])
            at += (size_t)snprintf(list.chars + at, sizeof list.chars - at, at ? ", %s" : "%s",
                                   methods[i]->name);
    }
    return list;
}

static latens_status refuse_method(const char *name, lt_graph_verb verb, latens_error *error)
{
    method_list choices = list_methods(verb, 0);
    if (verb == LT_GRAPH_N_VERBS)
        return lt_fail(error, LATENS_INPUT, "there is no method \"%s\"; the choices are %s", name,
                       choices.chars);
    return lt_fail(error, LATENS_INPUT, "the method \"%s\" does not give %s; the choices are %s",
                   name, verb_names[verb], choices.chars);
}

latens_status lt_graph_advise(const lt_graph_method *method, lt_graph_verb verb,
                              latens_status status, latens_error *error)
{
    if (status != LATENS_LIMIT || method != methods[0] || !error)
        return status;
    method_list others = list_methods(verb, 1);
    latens_error refusal = *error;
    if (*others.chars)
        lt_error_set(error, status, refusal.row, "%s, or ask for an approximate method: %s",
                     refusal.message + refusal.detail, others.chars);
    return status;
}

static latens_status check_options(const latens_graph_options *options, latens_error *error)
{
    if (!(options->tol >= 0))
        return lt_fail(error, LATENS_INPUT, "tol is %s, but must be 0 or more",
                       lt_format_number(options->tol).chars);
    if (!(options->damping >= 0 && options->damping < 1))
        return lt_fail(error, LATENS_INPUT, "damping is %s, but must be at least 0 and below 1",
                       lt_format_number(options->damping).chars);
    if (!(options->seconds > 0))
        return lt_fail(error, LATENS_INPUT, "seconds is %s, but must be a positive number",
                       lt_format_number(options->seconds).chars);
    return LATENS_OK;
}

static latens_status settle_limit(double *limit, double fallback, const char *name,
                                  latens_error *error)
{
    if (!(*limit >= 0))
        return lt_fail(error, LATENS_INPUT, "%s is %s, but a limit must be a positive number", name,
                       lt_format_number(*limit).chars);
    *limit = *limit > 0 ? *limit : fallback;
    return LATENS_OK;
}

latens_status lt_graph_admit(lt_graph_request *request, const latens_graph_query *query,
                             const lt_graph_method **method, latens_error *error)
{
    latens_graph_query *own = &request->query;
    *own = query ? *query : (latens_graph_query){0};
    *method = own->method ? method_called(own->method, LT_GRAPH_N_VERBS) : methods[0];
    if (!*method)
        return refuse_method(own->method, LT_GRAPH_N_VERBS, error);
    request->options = own->options ? *own->options : latens_graph_default_options();
    own->options = NULL;
    request->memory_given = own->memory > 0;
    request->seed = request->options.seed;
    if (request->seed == LATENS_GRAPH_NO_SEED)
        request->seed = (*method)->samples ? latens_default_seed() : 0;
    latens_status status = check_options(&request->options, error);
    if (!status)
        status = settle_limit(&own->memory, default_memory, "memory", error);
    if (!status)
        status = settle_limit(&own->max_operations, default_operations, "max_operations", error);
    if (!status)
        status = lt_graph_check_given(request->graph, own->given, error);
    return status ? status
                  : lt_graph_check_list(request->graph, request->targets, "targets", error);
}

latens_graph_outcome lt_graph_blank_outcome(const lt_graph_method *method)
{
    return (latens_graph_outcome){.log_value = NAN,
                                  .lower = -INFINITY,
                                  .upper = INFINITY,
                                  .method = method->name,
                                  .exact = method->exact,
                                  .converged = method->exact,
                                  .seed = LATENS_GRAPH_NO_SEED,
                                  .rhat = NAN,
                                  .ess = NAN,
                                  .standard_error = NAN};
}

latens_status lt_graph_answer(const lt_graph_method *method, lt_graph_verb verb,
                              const lt_graph_request *request, latens_graph_outcome *outcome,
                              latens_error *error)
{
    const char *name = method->name;
    if (!method->solvers[verb] && !(method = method_called(name, verb)))
        return refuse_method(name, verb, error);
    if (!method->reads_grids)
        lt_graph_expand(request->graph);
    lt_graph_request timed = *request;
    if (timed.options.seconds == INFINITY && method->seconds > 0)
        timed.options.seconds = method->seconds;
    timed.deadline = timed.options.seconds;
    timed.deadline += timed.deadline < INFINITY ? lt_clock() : 0;
    latens_graph_outcome found = lt_graph_blank_outcome(method);
    found.seed = method->samples ? request->seed : LATENS_GRAPH_NO_SEED;
    latens_status status =
        lt_graph_advise(method, verb, method->solvers[verb](&timed, &found, error), error);
    found.converged |= found.exact;
    if (found.exact && !isnan(found.log_value))
        found.lower = found.upper = found.log_value;
    if (!status && outcome)
        *outcome = found;
    return status;
}

#include "graph/method.h"

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

/* The first is the default. */
static const lt_graph_method *const methods[] = {&lt_graph_exact_method};

static const char *const verb_names[LT_GRAPH_N_VERBS] = {
    "log Z", "marginals", "factor marginals", "joints", "the most probable states", "draws"};

static const double default_memory = 6.0 * (1 << 30), default_operations = 1e13;

static latens_status find_method(const char *name, const lt_graph_method **method,
                                 latens_error *error)
{
    const char *names[LT_COUNT(methods)];
    for (size_t i = 0; i < LT_COUNT(methods); i++) {
        *method = methods[i];
        names[i] = methods[i]->name;
        if (!name || !strcmp(name, names[i]))
            return LATENS_OK;
    }
    return lt_fail(error, LATENS_INPUT, "there is no method \"%s\"; the choices are %s", name,
                   lt_list_names(names, LT_COUNT(names)).chars);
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
    latens_status status = find_method(own->method, method, error);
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
                                  .exact = method->exact};
}

latens_status lt_graph_answer(const lt_graph_method *method, lt_graph_verb verb,
                              const lt_graph_request *request, latens_graph_outcome *outcome,
                              latens_error *error)
{
    if (!method->solvers[verb])
        return lt_fail(error, LATENS_INPUT, "the method \"%s\" does not give %s", method->name,
                       verb_names[verb]);
    latens_graph_outcome found = lt_graph_blank_outcome(method);
    latens_status status = method->solvers[verb](request, &found, error);
    if (found.exact && !isnan(found.log_value))
        found.lower = found.upper = found.log_value;
    if (!status && outcome)
        *outcome = found;
    return status;
}

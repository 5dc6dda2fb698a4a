/* The best marginals or log Z within `seconds`: exact if that fits, and else the tightest bounds
 * that the other methods give, around the estimate that has most reason to be trusted. */
#include "base/error.h"
#include "graph/approximate/estimate.h"

#include <string.h>

/* Cautious rates, for what must be sized before it starts. */
static const double operations_a_second = 1e9, bucket_bytes_a_second = 6e7;

typedef struct contender {
    const lt_graph_method *method;
    double share;              /* of the time that is left */
    double variables_a_second; /* that it can set up; it stays out if it could not start in time */
} contender;

static const contender contenders[] = {
    {&lt_graph_exact_method, 0.8, 1e5}, {&lt_bp_method, 0.25, INFINITY},
    {&lt_mean_field_method, 0.1, 4e6},  {&lt_trw_method, 0.1, 4e6},
    {&lt_wmb_method, 0.4, 2e5},         {&lt_gibbs_method, 0.9, 3e5}};

typedef struct contest {
    const lt_graph_request *request;
    lt_graph_verb verb;
    latens_graph_outcome *outcome; /* of the answer so far */
    double lower, upper;
    double *probs; /* a contender's */
    size_t n_probs;
    bool answered;
} contest;

/* One that stays out or is refused has no name in its outcome. Propagation always runs. */
static latens_status enter(contest *job, contender next, latens_graph_outcome *found,
                           latens_error *error)
{
    const lt_graph_method *method = next.method;
    lt_graph_request request = *job->request;
    double seconds = fmax(next.share * (request.deadline - lt_clock()), 1e-9);
    *found = (latens_graph_outcome){0};
    if (!method->solvers[job->verb] ||
        (double)request.graph->n_variables > seconds * next.variables_a_second)
        return LATENS_OK;
    request.options.seconds = seconds;
    request.probs = job->probs;
    if (method == &lt_graph_exact_method)
        request.query.max_operations =
            fmin(request.query.max_operations, seconds * operations_a_second);
    if (method == &lt_wmb_method) {
        request.query.memory = fmin(request.query.memory, seconds * bucket_bytes_a_second);
        request.memory_given = true;
    }
    latens_status status = lt_graph_answer(method, job->verb, &request, found, error);
    if (found->method) {
        job->lower = fmax(job->lower, found->lower);
        job->upper = fmin(job->upper, found->upper);
    }
    return status == LATENS_LIMIT && method != &lt_bp_method ? LATENS_OK : status;
}

static void accept(contest *job, const latens_graph_outcome *found)
{
    double log_z = isnan(found->log_value) ? job->outcome->log_value : found->log_value;
    *job->outcome = *found;
    job->outcome->log_value = log_z;
    job->answered = true;
    if (job->n_probs)
        memcpy(job->request->probs, job->probs, job->n_probs * sizeof *job->probs);
}

/* Whether the answer so far has settled, and on a value that the bounds allow. */
static bool is_credible(const contest *job)
{
    const latens_graph_outcome *outcome = job->outcome;
    return outcome->converged && outcome->log_value >= job->lower &&
           outcome->log_value <= job->upper;
}

/* Sampling wins where it has mixed, unless all that it shows of the other answer is its own noise.
 */
static bool sampling_wins(const contest *job, const latens_graph_outcome *found)
{
    double apart = 0;
    for (size_t i = 0; found->method && i < job->n_probs; i++)
        apart = fmax(apart, fabs(job->probs[i] - job->request->probs[i]));
    return found->converged && apart > 4 * found->standard_error;
}

static latens_status run_contest(contest *job, latens_error *error)
{
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < LT_COUNT(contenders) && !status && !job->outcome->exact; i++) {
        const lt_graph_method *method = contenders[i].method;
        latens_graph_outcome found;
        status = enter(job, contenders[i], &found, error);
        if (status || !found.method)
            continue;
        if (!job->answered || found.exact || (method == &lt_wmb_method && !is_credible(job)) ||
            (method == &lt_gibbs_method && sampling_wins(job, &found)))
            accept(job, &found);
    }
    return status;
}

static latens_status find_best(lt_graph_verb verb, const lt_graph_request *request,
                               latens_graph_outcome *outcome, latens_error *error)
{
    contest job = {request, verb, outcome, .lower = -INFINITY, .upper = INFINITY};
    if (verb == LT_GRAPH_MARGINALS)
        job.n_probs = lt_graph_list_states(request->graph, request->targets);
    job.probs = lt_alloc(job.n_probs, sizeof *job.probs);
    latens_status status = job.probs ? run_contest(&job, error) : lt_fail_memory(error);
    lt_free(job.probs);
    if (!outcome->exact) {
        outcome->lower = job.lower;
        outcome->upper = job.upper;
        outcome->log_value = fmin(fmax(outcome->log_value, job.lower), job.upper);
    }
    return status;
}

static latens_status log_z(const lt_graph_request *request, latens_graph_outcome *outcome,
                           latens_error *error)
{
    return find_best(LT_GRAPH_LOG_Z, request, outcome, error);
}

static latens_status marginals(const lt_graph_request *request, latens_graph_outcome *outcome,
                               latens_error *error)
{
    return find_best(LT_GRAPH_MARGINALS, request, outcome, error);
}

const lt_graph_method lt_best_marginals_method = {
    .name = "best",
    .reads_grids = true,
    .seconds = 10,
    .solvers = {[LT_GRAPH_LOG_Z] = log_z, [LT_GRAPH_MARGINALS] = marginals}};

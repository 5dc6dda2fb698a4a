/* What every answer shows: the names of its variables and states, and how far to trust it. */
#include "graph/job.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

bool graph_approximates(const graph_job *job)
{
    return job->query.method && strcmp(job->query.method, "exact") != 0;
}

latens_column graph_state_column(const graph_job *job, uint32_t variable, const int32_t *states,
                                 size_t step)
{
    return (latens_column){.name = job->names[variable],
                           .values = states,
                           .type = LATENS_INT32,
                           .stride = (ptrdiff_t)(step * sizeof *states),
                           .labels = latens_graph_states(job->graph, variable),
                           .n_labels = job->spec.n_states[variable]};
}

void graph_json_targets(const graph_job *job, lt_json_writer *json)
{
    lt_json_begin_array(json, "variables");
    for (size_t i = 0; i < job->n_targets; i++)
        lt_json_string(json, NULL, job->names[graph_target(job, i)]);
    lt_json_end_array(json);
}

void graph_json_method(const graph_job *job, lt_json_writer *json)
{
    const latens_graph_outcome *outcome = &job->outcome;
    lt_json_bool(json, "exact", outcome->exact);
    lt_json_string(json, "method", outcome->method);
    if (!job->query.method)
        return;
    if (!job->table && job->n_samples < 2) {
        lt_json_bool(json, "converged", outcome->converged);
        lt_json_number(json, "lower", outcome->lower);
        lt_json_number(json, "upper", outcome->upper);
    }
    lt_json_count(json, "iterations", outcome->iterations);
    if (outcome->warning)
        lt_json_string(json, "warning", outcome->warning);
    if (outcome->seed == LATENS_GRAPH_NO_SEED)
        return;
    lt_json_count(json, "seed", outcome->seed);
    lt_json_number(json, "rhat", outcome->rhat);
    lt_json_number(json, "ess", outcome->ess);
    lt_json_number(json, "standard_error", outcome->standard_error);
}

void graph_note_doubts(const graph_job *job)
{
    const latens_graph_outcome *outcome = &job->outcome;
    if (outcome->exact)
        return;
    cli_note(job->run, "approximate, by %s; %s after %zu sweep%s", outcome->method,
             outcome->converged ? "converged" : "not converged", outcome->iterations,
             outcome->iterations == 1 ? "" : "s");
    if (isfinite(outcome->lower) || isfinite(outcome->upper))
        cli_note(job->run, "the exact value is from %.12g to %.12g", outcome->lower,
                 outcome->upper);
    if (outcome->seed != LATENS_GRAPH_NO_SEED)
        cli_note(job->run, "R-hat %.4g, effective size %.0f, standard error %.2g, seed %" PRIu64,
                 outcome->rhat, outcome->ess, outcome->standard_error, outcome->seed);
    if (outcome->warning)
        cli_note(job->run, "latens: warning: %s", outcome->warning);
}

void graph_note_outcome(const graph_job *job, const char *name)
{
    if (!isnan(job->outcome.log_value))
        cli_note(job->run, "%s = %.12g (%s)", name, job->outcome.log_value, job->outcome.method);
    graph_note_doubts(job);
}

/* What the graph commands share: the model, the evidence and the options of a query. */
#ifndef CLI_GRAPH_JOB_H
#define CLI_GRAPH_JOB_H

#include "tables/output.h"

#include <latens/graph.h>

/* Groups of options. Every command takes --given, --evidence, --soft and --do. */
enum {
    GRAPH_TAKES_LIMITS = 1,
    GRAPH_TAKES_TARGETS = 2,
    GRAPH_TAKES_ROWS = 4, /* many sets of evidence, --ignore and --uai */
};

typedef struct graph_job {
    cli_run *run;
    latens_graph *graph; /* after --do and --soft */
    latens_graph_spec spec;
    const char *const *names;
    size_t n_own_factors; /* those that --soft did not add */
    latens_graph_query query;
    latens_graph_options options;
    latens_graph_outcome outcome; /* of the query, once it is answered */
    latens_graph_list targets;
    size_t n_targets, n_target_states;

    /* Many sets of evidence: a table's path, or the samples of a UAI evidence file. */
    const char *table;
    int32_t *samples;
    size_t n_samples;
    cli_list ignore;
    bool uai; /* answer in the competitions' format */
} graph_job;

typedef latens_status graph_work(graph_job *job, void *context, latens_error *error);

/* Parses the command line, with the command's `own` options (NULL for none) first, prepares the job
 * and does the work. */
latens_status graph_run(cli_run *run, unsigned takes, const cli_option *own, graph_work *work,
                        void *context, latens_error *error) LATENS_MUST_CHECK;

static inline uint32_t graph_target(const graph_job *job, size_t i)
{
    return job->targets.variables ? job->targets.variables[i] : (uint32_t)i;
}

/* Zeroed memory of the run's, or NULL with the failure reported. */
void *graph_alloc(graph_job *job, size_t count, size_t size, latens_error *error);

/* As JSON, in `format`, or with NULL in the format that -o ends in. */
latens_status graph_write_model(cli_run *run, const latens_graph *graph, const char *format,
                                latens_error *error) LATENS_MUST_CHECK;

/* Whether --method asks for another than the exact one. */
bool graph_approximates(const graph_job *job);

/* A column of the names of a variable's states, over every `step`th of `states`. */
latens_column graph_state_column(const graph_job *job, uint32_t variable, const int32_t *states,
                                 size_t step);
/* Members of --json: the targets' names, and how the answer was reached. */
void graph_json_targets(const graph_job *job, lt_json_writer *json);
void graph_json_method(const graph_job *job, lt_json_writer *json);
/* Tells the person how far to trust an approximate outcome. */
void graph_note_doubts(const graph_job *job);
/* Tells the person the outcome's value, which is called `name`, and how it was reached. */
void graph_note_outcome(const graph_job *job, const char *name);

typedef struct graph_factor {
    const uint32_t *scope;
    size_t arity, size, shape[LATENS_GRAPH_MAX_SCOPE];
} graph_factor;
graph_factor graph_factor_of(const latens_graph_spec *spec, size_t f);
/* The first `count` factors as [scope, table] pairs. `tables` lie end to end, or are NULL for the
 * model's own. */
void graph_json_factors(const latens_graph *graph, size_t count, const double *tables,
                        lt_json_writer *json, const char *key);

typedef enum graph_question { GRAPH_LOG_Z, GRAPH_MARGINALS, GRAPH_DECODE } graph_question;
/* Answers for each of the job's sets of evidence. */
latens_status graph_answer_rows(graph_job *job, graph_question question,
                                latens_error *error) LATENS_MUST_CHECK;

extern const cli_command graph_plan_command, graph_log_z_command, graph_marginals_command,
    graph_joint_command, graph_factor_marginals_command, graph_decode_command, graph_sample_command,
    graph_condition_command, graph_convert_command;

#endif

#include "graph/learning.h"

static const cli_command *const commands[] = {
    &graph_plan_command,
    &graph_log_z_command,
    &graph_marginals_command,
    &graph_factor_marginals_command,
    &graph_joint_command,
    &graph_decode_command,
    &graph_sample_command,
    &graph_condition_command,
    &graph_convert_command,
    &graph_fit_command,
    &graph_fit_loglinear_command,
    &graph_apply_command,
    NULL,
};

const cli_family cli_graph_family = {
    "graph", "Bayes nets and Markov networks: inference and learning", commands};

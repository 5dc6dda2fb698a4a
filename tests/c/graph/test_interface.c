/* The public calls on graphical models, as a C program makes them. */
#include "support/testing.h"

#include <latens/graph.h>

static const latens_graph_list all = {0};

/* P(a) = (.25, .75), and P(b | a) = (.1, .2, .7), (.5, .3, .2). The factor of b comes first. */
static latens_graph_spec net_spec(void)
{
    static const uint32_t n_states[] = {2, 3}, scopes[] = {0, 1, 0};
    static const size_t scope_start[] = {0, 2, 3};
    static const double values[] = {.1, .2, .7, .5, .3, .2, .25, .75};
    static const char *const variables[] = {"a", "b"}, *const truths[] = {"TRUE", "FALSE"};
    static const char *const *const states[] = {truths, NULL};
    return (latens_graph_spec){.n_variables = 2,
                               .n_states = n_states,
                               .variables = variables,
                               .states = states,
                               .n_factors = 2,
                               .scope_start = scope_start,
                               .scopes = scopes,
                               .values = values,
                               .n_values = 8,
                               .directed = true};
}

static latens_graph *net(void)
{
    latens_graph *graph;
    latens_graph_spec spec = net_spec();
    assert_ok(latens_graph_create(&spec, &graph, &test_error));
    return graph;
}

TEST(queries_need_neither_options_nor_an_outcome)
{
    latens_graph *graph = net();
    double probs[8];
    assert_ok(latens_graph_marginals(graph, NULL, all, probs, NULL, NULL));
    assert_close(probs[2], .4, 1e-15);
    assert_int_equal(latens_graph_factor_entries(graph), 8);
    assert_ok(latens_graph_factor_marginals(graph, NULL, probs, NULL, NULL));
    assert_close(probs[1], .75, 1e-15);
    assert_close(probs[4], .175, 1e-15);
    assert_ok(latens_graph_joint(graph, NULL, (latens_graph_list){(uint32_t[]){1, 0}, 2}, probs,
                                 NULL, NULL));
    assert_close(probs[1], .375, 1e-15);
    latens_graph_destroy(graph);
}

TEST(an_exact_outcome_is_its_own_bound)
{
    latens_graph *graph = net();
    latens_graph_query query = {.given = (int32_t[]){LATENS_GRAPH_FREE, 2}};
    latens_graph_outcome outcome;
    int32_t states[2];
    assert_ok(latens_graph_decode(graph, &query, all, states, &outcome, &test_error));
    assert_int_equal(states[0], 0);
    assert_close(outcome.log_value, log(.175), 1e-15);
    assert_true(outcome.exact);
    assert_string_equal(outcome.method, "exact");
    assert_ok(latens_graph_log_z(graph, &query, &outcome, &test_error));
    assert_close(outcome.lower, log(.325), 1e-15);
    assert_close(outcome.upper, log(.325), 1e-15);
    latens_graph_destroy(graph);
}

TEST(derived_models_outlive_their_source)
{
    latens_graph *graph = net(), *rest, *forced, *weighed;
    const int32_t given[] = {LATENS_GRAPH_FREE, 2};
    assert_ok(latens_graph_condition(graph, given, &rest, &test_error));
    assert_ok(latens_graph_intervene(graph, given, &forced, &test_error));
    assert_ok(latens_graph_weigh(graph, (latens_graph_list){(uint32_t[]){1}, 1},
                                 (double[]){0, 0, 2}, &weighed, &test_error));
    latens_graph_destroy(graph);
    latens_graph *derived[] = {rest, forced, weighed};
    const double first[] = {.175 / .325, .25, .175 / .325}, z[] = {.325, 1, .65};
    for (size_t i = 0; i < 3; i++) {
        double probs[5];
        latens_graph_outcome outcome;
        assert_ok(latens_graph_marginals(derived[i], NULL, all, probs, &outcome, &test_error));
        assert_close(probs[0], first[i], 1e-15);
        assert_close(outcome.log_value, log(z[i]), 1e-15);
        assert_string_equal(latens_graph_states(derived[i], 0)[1], "FALSE");
        latens_graph_destroy(derived[i]);
    }
}

TEST(a_shared_table_stays_shared_after_conditioning)
{
    enum { SIDE = 20, N = SIDE * SIDE };
    double nodes[N][2] = {{0}};
    int32_t given[N] = {1};
    for (size_t v = 1; v < N; v++)
        given[v] = LATENS_GRAPH_FREE;
    latens_graph_potentials potentials = {2, nodes[0], (double[]){1, 0, 0, 1}, true, true};
    latens_graph *grid, *rest;
    assert_ok(latens_graph_grid(SIDE, SIDE, &potentials, &grid, &test_error));
    assert_ok(latens_graph_condition(grid, given, &rest, &test_error));
    assert_int_equal(latens_graph_describe(rest).n_values, 2 * (N - 1) + 4);
    latens_graph_destroy(grid);
    latens_graph_destroy(rest);
}

TEST(a_batch_owns_its_arguments_and_takes_many_tables)
{
    latens_graph *graph = net();
    latens_graph_batch *batch;
    uint32_t column = 0, target = 1;
    assert_ok(latens_graph_batch_create(graph, NULL, (latens_graph_list){&column, 1},
                                        (latens_graph_list){&target, 1}, 0, &batch, &test_error));
    column = target = 99;
    const latens_column cells = {.values = (int8_t[]){1, -1, 0},
                                 .type = LATENS_INT8,
                                 .labels = (const char *[]){"True", "FALSE"},
                                 .n_labels = 2};
    latens_table rows = {3, &cells, .n_columns = 1};
    double probs[3][3], logs[3];
    assert_ok(latens_graph_batch_marginals(batch, &rows, probs[0], logs, &test_error));
    assert_close(probs[0][0], .5, 1e-15);
    assert_close(probs[1][0], .4, 1e-15);
    assert_close(logs[2], log(.25), 1e-15);
    int32_t states[3];
    assert_ok(latens_graph_batch_decode(batch, &rows, states, logs, &test_error));
    assert_memory_equal(states, ((int32_t[]){0, 0, 2}), sizeof states);
    assert_true(latens_graph_batch_outcome(batch).exact);

    rows.columns = &(latens_column){.values = (double[]){NAN, NAN, 1}};
    assert_fails(latens_graph_batch_marginals(batch, &rows, probs[0], logs, &test_error),
                 LATENS_INPUT, "row 2: column \"a\" is 1");
    rows.n_columns = 0;
    assert_fails(latens_graph_batch_marginals(batch, &rows, probs[0], logs, &test_error),
                 LATENS_INPUT, "0 columns");
    latens_graph_batch_destroy(batch);
    latens_graph_destroy(graph);
}

TEST(bad_queries_are_refused)
{
    latens_graph *graph = net();
    latens_graph_batch *batch;
    double probs[5];
    latens_graph_query query = {.given = (int32_t[]){2, 0}};
    assert_fails(latens_graph_log_z(graph, &query, NULL, &test_error), LATENS_INPUT,
                 "\"a\" is given state 2");
    query.given = (int32_t[]){1, LATENS_GRAPH_FREE};
    assert_fails(latens_graph_batch_create(graph, &query, all, all, 1, &batch, &test_error),
                 LATENS_INPUT, "\"a\" is given for all rows");
    assert_null(batch);
    assert_fails(latens_graph_marginals(graph, NULL, (latens_graph_list){(uint32_t[]){2}, 1}, probs,
                                        NULL, &test_error),
                 LATENS_INPUT, "variable 2");
    query.max_operations = NAN;
    assert_fails(latens_graph_log_z(graph, &query, NULL, &test_error), LATENS_INPUT,
                 "max_operations");
    latens_graph_destroy(graph);
}

static void assert_refused(latens_graph_spec spec, const char *words)
{
    latens_graph *graph;
    assert_fails(latens_graph_create(&spec, &graph, &test_error), LATENS_INPUT, words);
    assert_null(graph);
}

TEST(bad_specs_are_refused)
{
    latens_graph_spec spec = net_spec();
    spec.n_values = 7;
    assert_refused(spec, "run past the 7 values");
    spec = net_spec();
    spec.scopes = (uint32_t[]){0, 7, 0};
    assert_refused(spec, "no variable 7");
    spec = net_spec();
    spec.scope_start = (size_t[]){0, 2, 1};
    assert_refused(spec, "scope_start falls");
    spec = net_spec();
    spec.variables = (const char *[]){"a", "\xE9"};
    assert_refused(spec, "UTF-8");
    spec = net_spec();
    spec.values = NULL;
    assert_refused(spec, "NULL");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queries_need_neither_options_nor_an_outcome),
        cmocka_unit_test(an_exact_outcome_is_its_own_bound),
        cmocka_unit_test(derived_models_outlive_their_source),
        cmocka_unit_test(a_shared_table_stays_shared_after_conditioning),
        cmocka_unit_test(a_batch_owns_its_arguments_and_takes_many_tables),
        cmocka_unit_test(bad_queries_are_refused),
        cmocka_unit_test(bad_specs_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

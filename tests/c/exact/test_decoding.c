/* The decoding methods and the proofs by bounds, against enumeration and plain elimination. */
#include "enumeration.h"
#include "graph/decode/proof.h"
#include "support/testing.h"

#include <stdlib.h>

static const latens_graph_list everything = {0};

/* With no cut and no bounds. */
static double eliminate(const latens_graph *graph, const int32_t *given, const bool *ruled_out)
{
    const lt_exact_query query = {graph, given, 1e9, 1e11, false};
    const lt_goal goal = {.question = LT_ASK_DECODE, .ruled_out = ruled_out, .is_trial = true};
    int32_t *states = malloc((graph->n_variables + 1) * sizeof *states);
    double log_weight;
    latens_status status =
        lt_exact_answer(&query, &goal, (lt_outputs){&log_weight, NULL, states}, &test_error);
    free(states);
    if (status == LATENS_IMPOSSIBLE)
        return -INFINITY;
    assert_ok(status);
    return log_weight;
}

/* Returns whether the method answered. */
static bool check_method(const latens_graph *graph, const int32_t *given, const char *method,
                         double optimum, latens_graph_outcome *outcome)
{
    const latens_graph_query query = {.given = given, .method = method};
    const double slack = 1e-9 * (1 + fabs(optimum));
    int32_t *states = malloc((graph->n_variables + 1) * sizeof *states);
    latens_status status =
        latens_graph_decode(graph, &query, everything, states, outcome, &test_error);
    if (status == LATENS_IMPOSSIBLE)
        assert_true(optimum == -INFINITY);
    if (!status) {
        lt_graph_expand(graph);
        for (size_t v = 0; given && v < graph->n_variables; v++)
            assert_true(given[v] == LATENS_GRAPH_FREE || given[v] == states[v]);
        assert_close(outcome->log_value, log_weight_of(graph, states), slack);
        assert_true(outcome->log_value > -INFINITY && outcome->upper >= optimum - slack);
        assert_string_equal(outcome->method, method);
        if (outcome->exact)
            assert_close(outcome->log_value, optimum, slack);
    }
    free(states);
    return !status;
}

static void check_proof(const latens_graph *graph, const int32_t *given, double optimum)
{
    lt_proof proof = {.work = 1e7,
                      .ruled_out = calloc(graph->state_start[graph->n_variables] + 1, sizeof(bool)),
                      .states = malloc((graph->n_variables + 1) * sizeof(uint32_t))};
    assert_ok(lt_prove(&(lt_exact_query){graph, given, 1e9, 1e11, false}, &proof, &test_error));
    const double found =
        isnan(proof.log_weight) ? eliminate(graph, given, proof.ruled_out) : proof.log_weight;
    assert_close(found, optimum, optimum > -INFINITY ? 1e-9 * (1 + fabs(optimum)) : 0);
    free(proof.ruled_out);
    free(proof.states);
}

TEST(every_bound_holds_on_random_models)
{
    static const char *const methods[] = {"cut", "expansion", "swap", "trws", "icm", "local"};
    size_t answered[LT_COUNT(methods)] = {0};
    lt_random random = {.stream = lt_stream_from_seed(8)};
    for (size_t trial = 0; trial < 1000; trial++) {
        latens_graph *graph = random_model(&random, (potentials)(trial % N_POTENTIALS), 100000);
        int32_t given[MOST_VARIABLES];
        random_evidence(&random, graph, (double)(trial % 3) * 0.25, given);
        const double optimum = eliminate(graph, given, NULL);
        latens_graph_outcome outcome;
        for (size_t m = 0; m < LT_COUNT(methods); m++) {
            const bool has_answer = check_method(graph, given, methods[m], optimum, &outcome);
            assert_true(has_answer || test_error.status != LATENS_LIMIT);
            answered[m] += has_answer;
        }
        assert_true(check_method(graph, given, "best", optimum, &outcome)
                        ? outcome.exact
                        : test_error.status == LATENS_IMPOSSIBLE);
        check_proof(graph, given, optimum);
        latens_graph_destroy(graph);
    }
    for (size_t m = 0; m < LT_COUNT(methods); m++)
        assert_true(answered[m] > 30);
}

/* Each edge has its own table, which `pull` draws towards its diagonal. */
static latens_graph *random_grid(lt_random *random, size_t height, size_t width, size_t n_states,
                                 double pull)
{
    const size_t n_nodes = height * width * n_states, square = n_states * n_states;
    const size_t count = n_nodes + 2 * height * width * square;
    double *values = malloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++) {
        const bool agrees = i >= n_nodes && (i - n_nodes) % square % (n_states + 1) == 0;
        values[i] = (i < n_nodes ? 3 : 1) * lt_random_uniform(random) + agrees * pull;
    }
    const latens_graph_potentials tables = {n_states, values, values + n_nodes, .logs = true};
    latens_graph *graph;
    assert_ok(latens_graph_grid(height, width, &tables, &graph, &test_error));
    free(values);
    return graph;
}

static latens_graph *listed_copy(const latens_graph *grid)
{
    const latens_graph_spec spec = latens_graph_describe(grid);
    latens_graph *graph;
    assert_ok(latens_graph_create(&spec, &graph, &test_error));
    return graph;
}

/* The long one is cut in several runs, which are then joined. */
TEST(the_cut_equals_elimination)
{
    static const size_t shapes[][2] = {{1, 1}, {1, 9}, {9, 1}, {2, 2}, {7, 30}, {30, 8}, {9000, 4}};
    lt_random random = {.stream = lt_stream_from_seed(9)};
    for (size_t i = 0; i < LT_COUNT(shapes); i++) {
        latens_graph *grid = random_grid(&random, shapes[i][0], shapes[i][1], 2, 1);
        latens_graph *listed = listed_copy(grid);
        int32_t *given = malloc(grid->n_variables * sizeof *given);
        random_evidence(&random, grid, (double)(i % 2) * 0.1, given);
        const double optimum = eliminate(grid, given, NULL);
        latens_graph_outcome outcome;
        assert_true(check_method(grid, given, "cut", optimum, &outcome) && outcome.exact);
        assert_true(check_method(listed, given, "cut", optimum, &outcome) && outcome.exact);
        assert_true(check_method(listed, given, "exact", optimum, &outcome));
        free(given);
        latens_graph_destroy(grid);
        latens_graph_destroy(listed);
    }
}

TEST(proofs_keep_the_optimum_of_frustrated_grids)
{
    lt_random random = {.stream = lt_stream_from_seed(10)};
    for (size_t trial = 0; trial < 24; trial++) {
        const size_t n_states = 2 + trial % 3, side = n_states == 2 ? 13 : 7;
        latens_graph *grid =
            random_grid(&random, side, side + 2, n_states, (double)(trial % 4) * 0.6 - 0.9);
        latens_graph *listed = listed_copy(grid);
        const double optimum = eliminate(grid, NULL, NULL);
        latens_graph_outcome outcome;
        assert_true(check_method(grid, NULL, "exact", optimum, &outcome));
        assert_true(check_method(listed, NULL, "exact", optimum, &outcome));
        assert_true(check_method(grid, NULL, "trws", optimum, &outcome));
        assert_true(check_method(grid, NULL, "best", optimum, &outcome) && outcome.exact);
        check_proof(listed, NULL, optimum);
        latens_graph_destroy(grid);
        latens_graph_destroy(listed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_bound_holds_on_random_models),
        cmocka_unit_test(the_cut_equals_elimination),
        cmocka_unit_test(proofs_keep_the_optimum_of_frustrated_grids),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

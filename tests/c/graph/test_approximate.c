/* The approximate methods through the public calls, under each kernel set and the sanitizers. */
#include "numeric/random.h"
#include "support/testing.h"

#include <latens/graph.h>
#include <math.h>

enum { HEIGHT = 11, WIDTH = 3, N = HEIGHT * WIDTH, MOST_STATES = 4 };
static const latens_graph_list all = {0};

typedef struct example {
    size_t n_states;
    bool shared, potts, zeros;
    double spread;
} example;

static const example examples[] = {{2, true, false, false, 0.5}, {4, true, true, false, 0.5},
                                   {3, true, false, false, 0.5}, {3, false, false, false, 0.5},
                                   {3, false, false, true, 0.5}, {2, true, false, false, 900}};

static latens_graph *grid_of(example kind)
{
    static double nodes[N * MOST_STATES], tables[2 * N * MOST_STATES * MOST_STATES];
    size_t k = kind.n_states;
    lt_random_uniforms(lt_stream_from_seed(1), 0, LT_COUNT(nodes), nodes);
    lt_random_uniforms(lt_stream_from_seed(2), 0, LT_COUNT(tables), tables);
    for (size_t i = 0; i < LT_COUNT(tables); i++) {
        tables[i] = kind.spread * (kind.potts ? i % (k + 1) == 0 : tables[i]);
        if (kind.zeros && i % (7 * k * k) == k * k - 1)
            tables[i] = -INFINITY;
    }
    latens_graph *graph;
    latens_graph_potentials potentials = {k, nodes, tables, kind.shared, true};
    assert_ok(latens_graph_grid(HEIGHT, WIDTH, &potentials, &graph, &test_error));
    return graph;
}

static latens_graph_outcome ask(const latens_graph *graph, const char *method, double *probs)
{
    int32_t given[N];
    for (size_t v = 0; v < N; v++)
        given[v] = v == 7 ? 1 : LATENS_GRAPH_FREE;
    latens_graph_options options = latens_graph_default_options();
    options.seed = 1;
    options.max_iter = 1000;
    latens_graph_query query = {given, method, .options = &options};
    query.memory = method ? 8000 : 0;
    latens_graph_outcome outcome;
    assert_ok(latens_graph_marginals(graph, &query, all, probs, &outcome, &test_error));
    return outcome;
}

TEST(bounds_hold_and_marginals_are_near_on_mild_grids)
{
    static const char *const methods[] = {"bp", "trw", "mean_field", "wmb", "gibbs"};
    for (size_t e = 0; e < LT_COUNT(examples); e++) {
        latens_graph *graph = grid_of(examples[e]);
        /* Mean field must give up a state wherever a table has a zero. */
        const double tolerances[] = {0.001, 0.02, examples[e].zeros ? 0.3 : 0.03, 0.1, 0.03};
        double truth[N * MOST_STATES], probs[N * MOST_STATES];
        double log_z = ask(graph, NULL, truth).log_value, slack = 1e-12 * fabs(log_z);
        for (size_t m = 0; m < LT_COUNT(methods); m++) {
            latens_graph_outcome found = ask(graph, methods[m], probs);
            assert_string_equal(found.method, methods[m]);
            assert_true(found.lower - slack <= log_z && log_z <= found.upper + slack);
            assert_true(probs[7 * examples[e].n_states + 1] == 1);
            for (size_t i = 0; examples[e].spread < 1 && i < N * examples[e].n_states; i++) {
                if (!(fabs(probs[i] - truth[i]) < tolerances[m]))
                    fail_msg("%s gives %g for %g in example %zu", methods[m], probs[i], truth[i],
                             e);
            }
        }
        latens_graph_destroy(graph);
    }
}

TEST(the_two_layouts_of_messages_agree)
{
    for (size_t e = 0; e < 3; e++) {
        latens_graph *grid = grid_of(examples[e]), *listed;
        latens_graph_spec spec = latens_graph_describe(grid);
        assert_ok(latens_graph_create(&spec, &listed, &test_error));
        double ours[N * MOST_STATES], theirs[N * MOST_STATES];
        assert_close(ask(grid, "bp", ours).log_value, ask(listed, "bp", theirs).log_value, 1e-9);
        assert_all_close(ours, theirs, N * examples[e].n_states, 1e-7);
        latens_graph_destroy(grid);
        latens_graph_destroy(listed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bounds_hold_and_marginals_are_near_on_mild_grids),
        cmocka_unit_test(the_two_layouts_of_messages_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

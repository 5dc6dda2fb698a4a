/* Models too large to enumerate: closed forms, limits, cancelling, and the same bits on any
 * threads. */
#include "exact/enumeration.h"
#include "support/testing.h"

#include <stdlib.h>
#include <string.h>

static const latens_graph_list everything = {0};

/* A tree whose edges weigh 3 where their ends agree and else 1. Variable v hangs from
 * (v - 1) / fan_out. */
static latens_graph *potts_tree(size_t n, size_t n_states, size_t fan_out)
{
    int64_t *edges = malloc(2 * n * sizeof *edges);
    double *nodes = malloc(n * n_states * sizeof *nodes), table[20 * 20];
    for (size_t v = 1; v < n; v++) {
        edges[2 * v - 2] = (int64_t)((v - 1) / fan_out);
        edges[2 * v - 1] = (int64_t)v;
    }
    for (size_t i = 0; i < n * n_states; i++)
        nodes[i] = 1;
    for (size_t i = 0; i < n_states * n_states; i++)
        table[i] = i % (n_states + 1) ? 1 : 3;
    latens_graph *graph;
    latens_graph_potentials potentials = {n_states, nodes, table, true, false};
    assert_ok(latens_graph_pairwise(n, edges, n - 1, &potentials, &graph, &test_error));
    free(edges);
    free(nodes);
    return graph;
}

/* Given that the root is in state 0, Z = (K + 2)^(n - 1), and a variable at depth d is in that
 * state with probability 1/K + (1 - 1/K) (2 / (K + 2))^d. */
static void check_potts_tree(size_t n, size_t n_states, size_t fan_out)
{
    latens_graph *graph = potts_tree(n, n_states, fan_out);
    int32_t *given = malloc(n * sizeof *given), *states = malloc(n * sizeof *states);
    double *probs = malloc(n * n_states * sizeof *probs), *pull = malloc(n * sizeof *pull);
    for (size_t v = 0; v < n; v++)
        given[v] = v ? LATENS_GRAPH_FREE : 0;
    lt_exact_query query = {graph, given, 1e9, 1e12, false};
    double log_weight, k = (double)n_states, n_edges = (double)(n - 1);
    assert_ok(lt_exact_marginals(&query, everything, probs, &log_weight, &test_error));
    assert_close(log_weight / n_edges, log(k + 2), 1e-11);
    for (size_t v = 0; v < n; v++) {
        pull[v] = v ? pull[(v - 1) / fan_out] * 2 / (k + 2) : 1;
        assert_close(probs[v * n_states], 1 / k + (1 - 1 / k) * pull[v], 1e-12);
    }
    assert_ok(lt_exact_decode(&query, everything, states, &log_weight, &test_error));
    assert_close(log_weight / n_edges, log(3), 1e-10);
    assert_close(log_weight_of(graph, states) / n_edges, log(3), 1e-10);

    assert_ok(lt_exact_sample(&query, 0, 1, 7, states, &test_error));
    double n_agreeing = 0, p = 3 / (k + 2);
    for (size_t v = 1; v < n; v++)
        n_agreeing += states[v] == states[(v - 1) / fan_out];
    assert_close(n_agreeing, n_edges * p, 5 * sqrt(n_edges * p * (1 - p)));
    free(given);
    free(states);
    free(probs);
    free(pull);
    latens_graph_destroy(graph);
}

TEST(a_million_variables)
{
    check_potts_tree(1000000, 2, 1);
    check_potts_tree(100000, 3, 3);
    check_potts_tree(100000, 2, SIZE_MAX);
}

TEST(trees_of_many_states)
{
    check_potts_tree(10000, 20, 1);
    check_potts_tree(10000, 20, 5);
}

static latens_graph *random_grid(size_t side, double spread)
{
    size_t n = side * side;
    double *values = malloc(10 * n * sizeof *values);
    lt_random_uniforms(lt_stream_from_seed(side), 0, 10 * n, values);
    for (size_t i = 0; i < 10 * n; i++)
        values[i] *= spread;
    latens_graph *graph;
    latens_graph_potentials potentials = {2, values, values + 2 * n, false, true};
    assert_ok(latens_graph_grid(side, side, &potentials, &graph, &test_error));
    free(values);
    lt_graph_expand(graph);
    return graph;
}

static void check_refusal(size_t side, bool at_least)
{
    latens_graph *graph = random_grid(side, 1);
    lt_exact_query query = {graph, NULL, 8e9, 1e13, false};
    latens_graph_cost cost;
    double log_z;
    assert_ok(lt_exact_plan(&query, &cost, &test_error));
    assert_true(!cost.feasible && cost.width >= 50 && cost.operations > 1e15);
    assert_int_equal(cost.at_least, at_least);

    assert_fails(lt_exact_log_z(&query, &log_z, &test_error), LATENS_LIMIT, "out of reach");
    latens_graph_destroy(graph);
}

TEST(a_wide_grid_is_refused_with_its_cost)
{
    check_refusal(60, false);
    check_refusal(200, true);
}

/* Four hubs are joined to every variable of a chain. */
TEST(the_suggested_variables_are_the_hubs)
{
    enum { N = 40, N_HUBS = 4, FIRST_HUB = 17 };
    int64_t edges[2 * (N_HUBS + 1) * N], *edge = edges, last = -1;
    double nodes[2 * N];
    for (int64_t v = 0; v < N; v++) {
        nodes[2 * v] = nodes[2 * v + 1] = 1;
        if (v >= FIRST_HUB && v < FIRST_HUB + N_HUBS)
            continue;
        for (int64_t i = 0; i < N_HUBS + (last >= 0); i++) {
            *edge++ = i < N_HUBS ? FIRST_HUB + i : last;
            *edge++ = v;
        }
        last = v;
    }
    latens_graph *graph;
    latens_graph_potentials potentials = {2, nodes, (double[]){2, 1, 1, 3}, true, false};
    assert_ok(latens_graph_pairwise(N, edges, (size_t)(edge - edges) / 2, &potentials, &graph,
                                    &test_error));
    uint32_t variables[10];
    latens_graph_cost costs[10];
    size_t count;
    assert_ok(lt_exact_suggest(&(lt_exact_query){graph, NULL, 1e9, 1e9, false}, 10, variables,
                               costs, &count, &test_error));
    assert_int_equal(count, N_HUBS);
    for (size_t i = 0; i < count; i++) {
        assert_in_range(variables[i], FIRST_HUB, FIRST_HUB + N_HUBS - 1);
        assert_int_equal(costs[i].variables, N - i - 1);
        assert_int_equal(costs[i].width, N_HUBS - i);
    }
    latens_graph_destroy(graph);
}

/* Each variable of a 60 x 60 grid is the parity of those above it and to its left, or with
 * probability 0.1 the opposite. Far too wide to eliminate, but draws need only go forwards. */
TEST(a_wide_bayes_net_is_sampled)
{
    enum { WIDTH = 60, N = WIDTH * WIDTH, COUNT = 50 };
    static uint32_t n_states[N], scopes[3 * N];
    static size_t scope_start[N + 1], table_start[N];
    static int32_t given[N], states[COUNT][N];
    for (uint32_t v = 0, end = 0; v < N; v++) {
        if (v >= WIDTH)
            scopes[end++] = v - WIDTH;
        if (v % WIDTH)
            scopes[end++] = v - 1;
        scopes[end++] = v;
        scope_start[v + 1] = end;
        n_states[v] = 2;
        given[v] = v == 1 ? 1 : LATENS_GRAPH_FREE;
    }
    latens_graph_spec spec = {.n_variables = N,
                              .n_states = n_states,
                              .n_factors = N,
                              .scope_start = scope_start,
                              .scopes = scopes,
                              .table_start = table_start,
                              .values = (double[]){0.9, 0.1, 0.1, 0.9, 0.1, 0.9, 0.9, 0.1},
                              .n_values = 8,
                              .directed = true};
    latens_graph *graph;
    assert_ok(latens_graph_create(&spec, &graph, &test_error));
    assert_ok(lt_exact_sample(&(lt_exact_query){graph, given, 1e9, 1e9, false}, 0, COUNT, 1,
                              states[0], &test_error));
    double n_flipped = 0, n_free = COUNT * (N - 2);
    for (size_t draw = 0; draw < COUNT; draw++) {
        const int32_t *x = states[draw];
        assert_int_equal(x[1], 1);
        for (size_t v = 2; v < N; v++)
            n_flipped += x[v] ^ (v >= WIDTH ? x[v - WIDTH] : 0) ^ (v % WIDTH ? x[v - 1] : 0);
    }
    assert_close(n_flipped, 0.1 * n_free, 5 * sqrt(0.09 * n_free));
    latens_graph_destroy(graph);
}

static bool stop(void *user, const latens_progress *progress)
{
    (void)progress;
    ++*(int *)user;
    return false;
}

TEST(a_long_job_can_be_cancelled)
{
    latens_graph *graph = random_grid(28, 1);
    int n_polls = 0;
    double log_z;
    latens_monitor before = latens_set_monitor((latens_monitor){stop, &n_polls});
    latens_status status =
        lt_exact_log_z(&(lt_exact_query){graph, NULL, 1e8, 1e15, false}, &log_z, &test_error);
    latens_set_monitor(before);
    assert_int_equal(status, LATENS_CANCELLED);
    assert_int_equal(n_polls, 1);
    latens_graph_destroy(graph);
}

enum { SIDE = 15, N_DRAWS = 1100 };

typedef struct answers {
    double log_z, probs[2 * SIDE * SIDE];
    int32_t draws[N_DRAWS * SIDE * SIDE];
} answers;

static void find_answers(const lt_exact_query *query, size_t n_threads, answers *found)
{
    size_t before = latens_threads();
    latens_set_threads(n_threads);
    assert_ok(lt_exact_marginals(query, everything, found->probs, &found->log_z, &test_error));
    assert_ok(lt_exact_sample(query, 0, N_DRAWS, 3, found->draws, &test_error));
    latens_set_threads(before);
}

/* With log potentials up to 700, the large contractions run on logarithms. */
TEST(threads_change_no_bit_and_slices_no_answer)
{
    static answers whole, sliced, threaded;
    for (int wide = 0; wide < 2; wide++) {
        latens_graph *graph = random_grid(SIDE, wide ? 700 : 1);
        lt_exact_query query = {graph, NULL, 1e9, 1e12, false};
        find_answers(&query, 1, &whole);
        find_answers(&query, 3, &threaded);
        assert_memory_equal(&whole, &threaded, sizeof whole);

        latens_graph_cost cost;
        query.max_bytes = 2e5;
        assert_ok(lt_exact_plan(&query, &cost, &test_error));
        assert_true(cost.slices > 1);
        find_answers(&query, 1, &sliced);
        find_answers(&query, 3, &threaded);
        assert_memory_equal(&sliced, &threaded, sizeof sliced);
        assert_close(sliced.log_z, whole.log_z, 1e-13 * whole.log_z);
        for (size_t i = 0; i < 2 * (size_t)SIDE * SIDE; i++)
            assert_close(sliced.probs[i], whole.probs[i], 1e-9);
        latens_graph_destroy(graph);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_million_variables),
        cmocka_unit_test(trees_of_many_states),
        cmocka_unit_test(a_wide_grid_is_refused_with_its_cost),
        cmocka_unit_test(the_suggested_variables_are_the_hubs),
        cmocka_unit_test(a_wide_bayes_net_is_sampled),
        cmocka_unit_test(a_long_job_can_be_cancelled),
        cmocka_unit_test(threads_change_no_bit_and_slices_no_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

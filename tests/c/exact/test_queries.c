/* Every query on seeded random models against enumeration, whole and under a tight memory limit. */
#include "exact/enumeration.h"
#include "graph/exact/bounds.h"
#include "graph/exact/job.h"
#include "support/testing.h"

#include <stdlib.h>

enum { N_MODELS = 250, MOST_ASSIGNMENTS = 2500, MOST_OUTPUTS = 1 << 17 };

static const double tolerance = 1e-10;
static const latens_graph_list everything = {0};
static double outputs[MOST_OUTPUTS];

typedef void (*check)(lt_random *random, const lt_exact_query *query, const enumeration *all);

/* Runs the check on each possible model, with plenty of memory and then with about half of what
 * the plan wants, and makes sure that the second often took a cutset. */
static void for_random_models(uint64_t seed, check check)
{
    lt_random random = {.stream = lt_stream_from_seed(seed)};
    size_t n_sliced = 0;
    for (size_t i = 0; i < N_MODELS; i++) {
        latens_graph *graph =
            random_model(&random, (potentials)(i % N_POTENTIALS), MOST_ASSIGNMENTS);
        int32_t given[MOST_VARIABLES];
        random_evidence(&random, graph, 0.15, given);
        enumeration all = enumerate(graph, i % 3 ? given : NULL);
        lt_exact_query query = {graph, i % 3 ? given : NULL, 1e9, 1e9, false};
        if (all.log_z > -INFINITY) {
            check(&random, &query, &all);
            latens_graph_cost cost;
            assert_ok(lt_exact_plan(&query, &cost, &test_error));
            query.max_bytes = fmax(cost.bytes / 4, 8 * 20 * (double)graph->n_variables / 4);
            assert_ok(lt_exact_plan(&query, &cost, &test_error));
            if (cost.feasible) {
                assert_true(cost.bytes <= query.max_bytes);
                n_sliced += cost.slices > 1;
                check(&random, &query, &all);
            }
        }
        free(all.probs);
        latens_graph_destroy(graph);
    }
    assert_true(n_sliced > N_MODELS / 8);
}

/* Returns the joint's size. */
static size_t assert_joint(const enumeration *all, latens_graph_list list, const double *probs)
{
    size_t size;
    double *expected = enumerated_joint(all, list, &size);
    for (size_t i = 0; i < size; i++)
        assert_close(probs[i], expected[i], tolerance * expected[i] + 1e-200);
    free(expected);
    return size;
}

static void check_marginals(lt_random *random, const lt_exact_query *query, const enumeration *all)
{
    double log_z;
    assert_ok(lt_exact_log_z(query, &log_z, &test_error));
    assert_close(log_z, all->log_z, tolerance);

    assert_ok(lt_exact_marginals(query, everything, outputs, &log_z, &test_error));
    assert_close(log_z, all->log_z, tolerance);
    const double *probs = outputs;
    for (uint32_t v = 0; v < query->graph->n_variables; v++)
        probs += assert_joint(all, (latens_graph_list){&v, 1}, probs);

    uint32_t variables[MOST_VARIABLES];
    latens_graph_list targets = random_list(random, query->graph, 3, variables);
    assert_ok(lt_exact_marginals(query, targets, outputs, &log_z, &test_error));
    assert_close(log_z, all->log_z, tolerance);
    probs = outputs;
    for (size_t i = 0; i < targets.count; i++)
        probs += assert_joint(all, (latens_graph_list){&variables[i], 1}, probs);
}

static void check_joints(lt_random *random, const lt_exact_query *query, const enumeration *all)
{
    const latens_graph *graph = query->graph;
    double log_z;
    assert_ok(lt_exact_factor_marginals(query, outputs, &log_z, &test_error));
    assert_close(log_z, all->log_z, tolerance);
    const double *probs = outputs;
    for (size_t f = 0; f < graph->n_factors; f++) {
        latens_graph_list scope = {graph->scopes + graph->scope_start[f],
                                   graph->scope_start[f + 1] - graph->scope_start[f]};
        probs += assert_joint(all, scope, probs);
    }

    uint32_t variables[MOST_VARIABLES];
    latens_graph_list targets = random_list(random, graph, 5, variables);
    assert_ok(lt_exact_joint(query, targets, outputs, &log_z, &test_error));
    assert_close(log_z, all->log_z, tolerance);
    assert_joint(all, targets, outputs);
}

static void assert_best(const enumeration *all, latens_graph_list targets, double log_weight,
                        const int32_t *states)
{
    size_t size;
    double *joint = enumerated_joint(all, targets, &size), best = 0;
    for (size_t i = 0; i < size; i++)
        best = fmax(best, joint[i]);
    assert_close(log_weight, all->log_z + log(best), tolerance);
    assert_close(joint[joint_index(all->graph, targets, states)], best, tolerance);
    free(joint);
}

static void check_decoding(lt_random *random, const lt_exact_query *query, const enumeration *all)
{
    double log_weight, best = 0;
    int32_t states[MOST_VARIABLES];
    assert_ok(lt_exact_decode(query, everything, states, &log_weight, &test_error));
    for (size_t i = 0; i < all->count; i++)
        best = fmax(best, all->probs[i]);
    assert_close(log_weight, all->log_z + log(best), tolerance);
    assert_close(log_weight_of(query->graph, states), log_weight, tolerance);
    for (size_t v = 0; query->given && v < query->graph->n_variables; v++)
        assert_true(query->given[v] == LATENS_GRAPH_FREE || query->given[v] == states[v]);

    uint32_t variables[MOST_VARIABLES];
    latens_graph_list targets = random_list(random, query->graph, 8, variables);
    assert_ok(lt_exact_decode(query, targets, states, &log_weight, &test_error));
    assert_best(all, targets, log_weight, states);
}

/* No draw is impossible, and the counts over a few variables are within 5 standard errors. */
static void check_draws(lt_random *random, const lt_exact_query *query, const enumeration *all)
{
    enum { N_DRAWS = 1500 };
    static int32_t states[N_DRAWS * MOST_VARIABLES];
    const latens_graph *graph = query->graph;
    assert_ok(lt_exact_sample(query, 0, N_DRAWS, lt_random_next(random), states, &test_error));
    uint32_t variables[MOST_VARIABLES], in_order[MOST_VARIABLES];
    for (uint32_t v = 0; v < graph->n_variables; v++)
        in_order[v] = v;
    latens_graph_list targets = random_list(random, graph, 4, variables);
    size_t size;
    double *joint = enumerated_joint(all, targets, &size);
    for (size_t i = 0; i < size; i++)
        outputs[i] = 0;
    for (size_t draw = 0; draw < N_DRAWS; draw++) {
        int32_t *drawn = states + draw * graph->n_variables, listed[MOST_VARIABLES];
        latens_graph_list whole = {in_order, graph->n_variables};
        assert_true(all->probs[joint_index(graph, whole, drawn)] > 0);
        for (size_t i = 0; i < targets.count; i++)
            listed[i] = drawn[variables[i]];
        outputs[joint_index(graph, targets, listed)]++;
    }
    for (size_t i = 0; i < size; i++)
        assert_close(outputs[i], N_DRAWS * joint[i],
                     3 + 5 * sqrt(N_DRAWS * joint[i] * fabs(1 - joint[i])));
    free(joint);
}

TEST(log_z_and_marginals)
{
    for_random_models(1, check_marginals);
}

TEST(factor_marginals_and_joints)
{
    for_random_models(2, check_joints);
}

TEST(decoding_and_marginal_map)
{
    for_random_models(3, check_decoding);
}

static size_t n_ruled_out;

/* Models this small never repay bounds, so they are asked for directly. */
static void check_bounds(lt_random *random, const lt_exact_query *query, const enumeration *all)
{
    const latens_graph *graph = query->graph;
    bool ruled_out[MOST_VARIABLES * MOST_STATES] = {0};
    lt_goal goal = {.question = LT_ASK_DECODE};
    lt_exact_job job;
    assert_ok(lt_exact_job_split(query, &goal, &job, &test_error));
    for (size_t p = 0; p < job.parts.count; p++) {
        lt_search search = lt_exact_job_search(query, &goal, &job.parts.items[p]);
        search.passes = 1e4 * lt_random_uniform(random); /* or none would be worth bounding */
        assert_ok(lt_rule_out_by_bounds(query, &job.network, &search, ruled_out, &n_ruled_out,
                                        &test_error));
    }
    lt_exact_job_free(&job);

    double log_weight;
    int32_t states[MOST_VARIABLES];
    goal.ruled_out = ruled_out;
    assert_ok(lt_exact_job_prepare(query, &goal, &job, &test_error));
    assert_ok(
        lt_exact_job_run(query, &goal, &job, (lt_outputs){&log_weight, NULL, states}, &test_error));
    lt_exact_job_free(&job);
    uint32_t in_order[MOST_VARIABLES];
    for (uint32_t v = 0; v < graph->n_variables; v++)
        in_order[v] = v;
    assert_best(all, (latens_graph_list){in_order, graph->n_variables}, log_weight, states);
}

TEST(bounds_leave_the_best_assignment)
{
    for_random_models(7, check_bounds);
    assert_true(n_ruled_out > 4 * (size_t)N_MODELS);
}

TEST(samples)
{
    for_random_models(4, check_draws);
}

TEST(impossible_evidence_is_found_by_every_query)
{
    lt_random random = {.stream = lt_stream_from_seed(5)};
    for (size_t n_found = 0; n_found < 40;) {
        latens_graph *graph = random_model(&random, WITH_ZEROS, 300);
        int32_t given[MOST_VARIABLES], states[MOST_VARIABLES];
        random_evidence(&random, graph, 0.2, given);
        enumeration all = enumerate(graph, given);
        if (all.log_z == -INFINITY) {
            lt_exact_query query = {graph, given, 1e9, 1e9, false};
            uint32_t first = 0;
            double log_z = 0;
            assert_ok(lt_exact_log_z(&query, &log_z, &test_error));
            assert_true(log_z == -INFINITY);
            assert_fails(lt_exact_marginals(&query, (latens_graph_list){&first, 1}, outputs, &log_z,
                                            &test_error),
                         LATENS_IMPOSSIBLE, "probability zero");
            assert_fails(lt_exact_decode(&query, everything, states, &log_z, &test_error),
                         LATENS_IMPOSSIBLE, "probability zero");
            assert_fails(lt_exact_sample(&query, 0, 1, 1, states, &test_error), LATENS_IMPOSSIBLE,
                         "probability zero");
            n_found++;
        }
        free(all.probs);
        latens_graph_destroy(graph);
    }
}

static void check_row(const lt_exact_query *query, latens_graph_list targets, double log_z,
                      const double *probs)
{
    enumeration all = enumerate(query->graph, query->given);
    assert_close(log_z, all.log_z, tolerance);
    for (size_t i = 0; i < targets.count; i++) {
        size_t n_states = query->graph->n_states[targets.variables[i]];
        for (size_t state = 0; state < n_states && log_z == -INFINITY; state++)
            assert_true(isnan(probs[state]));
        if (log_z > -INFINITY)
            assert_joint(&all, (latens_graph_list){&targets.variables[i], 1}, probs);
        probs += n_states;
    }
    free(all.probs);
}

static void check_decoded_row(const lt_exact_query *query, latens_graph_list targets,
                              double log_weight, const int32_t *states)
{
    enumeration all = enumerate(query->graph, query->given);
    if (all.log_z > -INFINITY) {
        assert_best(&all, targets, log_weight, states);
    } else {
        assert_true(log_weight == -INFINITY);
        for (size_t i = 0; i < targets.count; i++)
            assert_int_equal(states[i], LATENS_GRAPH_FREE);
    }
    free(all.probs);
}

/* Rows take the lanes, or with too little memory for that are conditioned one by one. */
static void check_batch(lt_random *random, const latens_graph *graph, double max_bytes)
{
    enum { N_ROWS = 21 };
    uint32_t observed[MOST_VARIABLES], asked[MOST_VARIABLES];
    latens_graph_list columns = random_list(random, graph, MOST_VARIABLES, observed);
    latens_graph_list targets = random_list(random, graph, MOST_VARIABLES, asked);
    int32_t common[MOST_VARIABLES], given[N_ROWS][MOST_VARIABLES], rows[N_ROWS * MOST_VARIABLES];
    random_evidence(random, graph, 0.2, common);
    for (size_t row = 0; row < N_ROWS; row++) {
        int32_t cells[MOST_VARIABLES];
        random_evidence(random, graph, 0.4, cells);
        for (size_t v = 0; v < graph->n_variables; v++)
            given[row][v] = common[v];
        for (size_t i = 0; i < columns.count; i++) {
            common[observed[i]] = LATENS_GRAPH_FREE;
            given[row][observed[i]] = rows[row * columns.count + i] = cells[observed[i]];
        }
    }
    size_t n_probs = 0;
    for (size_t i = 0; i < targets.count; i++)
        n_probs += graph->n_states[asked[i]];

    lt_exact_query query = {graph, common, max_bytes, 1e9, false};
    lt_exact_batch *batch;
    double log_z[N_ROWS];
    assert_ok(lt_exact_batch_new(&query, columns, targets, lt_random_below(random, 300), &batch,
                                 &test_error));
    assert_ok(lt_exact_batch_run(batch, rows, 2, log_z, outputs, &test_error));
    assert_ok(lt_exact_batch_run(batch, rows + 2 * columns.count, N_ROWS - 2, log_z + 2,
                                 outputs + 2 * n_probs, &test_error));
    double log_weights[N_ROWS];
    int32_t states[N_ROWS * MOST_VARIABLES];
    assert_ok(lt_exact_batch_decode(batch, rows, N_ROWS, log_weights, states, &test_error));
    lt_exact_batch_free(batch);
    for (size_t row = 0; row < N_ROWS; row++) {
        query.given = given[row];
        check_row(&query, targets, log_z[row], outputs + row * n_probs);
        check_decoded_row(&query, targets, log_weights[row], states + row * targets.count);
    }
}

TEST(batches)
{
    lt_random random = {.stream = lt_stream_from_seed(6)};
    for (size_t i = 0; i < N_MODELS; i++) {
        latens_graph *graph = random_model(&random, (potentials)(i % N_POTENTIALS), 600);
        check_batch(&random, graph, i % 3 ? 1e9 : 2000);
        latens_graph_destroy(graph);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(log_z_and_marginals),
        cmocka_unit_test(factor_marginals_and_joints),
        cmocka_unit_test(decoding_and_marginal_map),
        cmocka_unit_test(bounds_leave_the_best_assignment),
        cmocka_unit_test(samples),
        cmocka_unit_test(impossible_evidence_is_found_by_every_query),
        cmocka_unit_test(batches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

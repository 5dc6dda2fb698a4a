/* Paths that only unusual input takes: refusals that need memory, and special methods. */
#include "jobs/jobs.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

static void expect(trial *t, latens_status expected, latens_status status)
{
    if (status != expected)
        t->status = status ? status : LATENS_CANCELLED;
}

/* Calls a function, less its last argument, that must fail with that status. */
#define REFUSE(t, expected, function, ...)                                                         \
    ((t)->status ? (void)0 : expect(t, expected, function(__VA_ARGS__, &(t)->error)))

/* Dense enough for pruning, or a dense matrix that is mostly zeros. */
static void use_many_states(trial *t)
{
    enum { K = 64 };
    double *initial = DOUBLES(t, K), *transition = DOUBLES(t, K * K), *rates = DOUBLES(t, K);
    for (size_t i = 0; i < K; i++) {
        initial[i] = 1.0 / K, rates[i] = (double)(1 + i);
        for (size_t j = 0; j < K; j++)
            transition[i * K + j] = t->variant ? i == j : 1.0 / K;
    }
    latens_parameter rate = {"rate", rates, 1, {K}};
    latens_emission emission = {.family = "poisson", .parameters = &rate, .n_parameters = 1};
    latens_hmm_spec spec = {K, NULL, initial, transition, &emission, .n_emissions = 1};
    latens_hmm *model = NULL;
    char *text = NULL;
    CALL(t, latens_hmm_create, &spec, &model);
    CALL(t, latens_hmm_to_json, model, &text);
    keep_text(t, &text);
    rows r;
    make_rows(&r, "s", 1);
    r.columns[0].labels = (const char *[]){"1", "-2"};
    REFUSE(t, LATENS_INPUT, latens_hmm_loglik, model, &r.table, DOUBLES(t, 1), NULL);
    latens_hmm_destroy(model);
}

static latens_ssm *parse(trial *t, const char *text)
{
    latens_ssm *model = NULL;
    CALL(t, latens_ssm_parse, text, strlen(text), NULL, &model);
    return model;
}

static void refuse_ssms(trial *t)
{
    rows r;
    make_rows(&r, "n", 1)->n_rows = 3;
    latens_ssm_options options = latens_ssm_defaults();
    latens_ssm *model = parse(t, "param a = 1 in (0, inf) ~ uniform(2, 3)\n"
                                 "initial { k ~ bernoulli(0.5) }\nobserve { n ~ poisson(0 * a) }");
    latens_ssm_search search = {.starts = 1, .max_iter = 1};
    REFUSE(t, LATENS_IMPOSSIBLE, latens_ssm_fit, model, &r.table, &options, &search,
           &(latens_ssm_fitted){0});
    latens_ssm_sampler sampler = {.chains = 1, .draws = 1, .warmup = 1};
    REFUSE(t, LATENS_INPUT, latens_ssm_posterior, model, &r.table, &options, &sampler,
           &(latens_ssm_drawn){.params = DOUBLES(t, 1)});
    latens_ssm_destroy(model);
    model = parse(t, "initial { k ~ bernoulli(0.5) }\nobserve { n ~ poisson(k - 0.5) }");
    options.method = "chain";
    REFUSE(t, LATENS_INPUT, latens_ssm_loglik, model, &r.table, &options,
           &(latens_ssm_estimate){0});
    latens_ssm_destroy(model);
}

static latens_status start_at_zero(void *user, const latens_ssm_block *block, double *const *out,
                                   latens_error *error)
{
    memset(out[0], 0, block->n * sizeof(double));
    const bool stops = *(const bool *)user && block->row == 2;
    if (stops)
        *error = (latens_error){.status = LATENS_CANCELLED, .row = LATENS_NO_ROW};
    return stops ? LATENS_CANCELLED : LATENS_OK;
}

static void resume_half_way(trial *t)
{
    enum { T = 4 };
    bool stops = true;
    latens_ssm_functions functions = {&stops,
                                      start_at_zero,
                                      start_at_zero,
                                      start_at_zero,
                                      .states = (const char *[]){"level"},
                                      .columns = (const char *[]){"y"},
                                      .n_states = 1,
                                      .n_columns = 1,
                                      .time_column = "day"};
    rows r;
    make_rows(&r, "y day", 1)->n_rows = T;
    latens_ssm_options options = latens_ssm_defaults();
    options.particles = 4, options.smoother = "ancestry";
    latens_ssm_smoothed smoothed = {.summary.mean = DOUBLES(t, T)};
    latens_checkpoint_options saving = {.path = scratch_file(t, "checkpoint")};
    latens_ssm *model = NULL;
    CALL(t, latens_ssm_from_functions, &functions, &model);
    for (size_t run = 0; run < 2 && TRY(t, latens_checkpoint_begin, &saving); run++) {
        stops = !run;
        REFUSE(t, stops ? LATENS_CANCELLED : LATENS_OK, latens_ssm_smooth, model, &r.table,
               &options, &smoothed);
        latens_checkpoint_end();
    }
    unlink(saving.path);
    options.smoother = "auto";
    CALL(t, latens_ssm_smooth, model, &r.table, &options, &smoothed);
    latens_ssm_destroy(model);
}

enum { CLIQUE = 20, CLIQUE_EDGES = CLIQUE * (CLIQUE - 1) / 2 };

/* Binary variables that alternately lean to each state, with every pair of the first `n` joined. */
static latens_graph *make_clique(trial *t, size_t n, const double table[4])
{
    double nodes[2 * CLIQUE];
    int64_t edges[2 * CLIQUE_EDGES], *next = edges;
    for (size_t a = 0; a < n; a++) {
        nodes[2 * a] = 3, nodes[2 * a + 1] = a % 2 ? 1 : 10;
        for (size_t b = 0; b < a; b++)
            *next++ = (int64_t)a, *next++ = (int64_t)b;
    }
    latens_graph_potentials potentials = {2, nodes, table, .shared = true};
    latens_graph *graph = NULL;
    CALL(t, latens_graph_pairwise, n, edges, (size_t)(next - edges) / 2, &potentials, &graph);
    return graph;
}

/* Bounds decode it sooner than elimination, and rows that see most of it are best taken alone. */
static void use_clique(trial *t)
{
    latens_graph *graph = make_clique(t, CLIQUE, (double[]){2, 1, 1, 2});
    latens_graph_query query = {0};
    CALL(t, latens_graph_decode, graph, &query, (latens_graph_list){0}, ROOM(t, int32_t, CLIQUE),
         NULL);
    uint32_t variables[CLIQUE];
    latens_column columns[CLIQUE];
    for (uint32_t v = 0; v < CLIQUE; v++) {
        static const double cells[] = {NAN, NAN, 0, 1};
        variables[v] = v;
        columns[v] = (latens_column){.values = cells + (v > 1 ? 2 : 0)};
    }
    latens_table data = {.n_rows = 2, .columns = columns, .n_columns = CLIQUE, .codes = true};
    latens_graph_list seen = {variables, CLIQUE}, first = {variables, 1};
    latens_graph_batch *batch = NULL;
    CALL(t, latens_graph_batch_create, graph, &query, seen, first, 2, &batch);
    CALL(t, latens_graph_batch_marginals, batch, &data, DOUBLES(t, 4), DOUBLES(t, 2));
    latens_graph_batch_destroy(batch);
    latens_graph_destroy(graph);
}

/* Three variables that must all differ; and some whose second state a sampler never sees. */
static void use_hard_factors(trial *t)
{
    latens_graph_options options = latens_graph_default_options();
    options.max_iter = 8, options.seed = 1;
    latens_graph_query query = {.method = "icm", .options = &options};
    latens_graph_list all = {0};
    latens_graph *graph = make_clique(t, 3, (double[]){0, 1, 1, 0});
    REFUSE(t, LATENS_IMPOSSIBLE, latens_graph_decode, graph, &query, all, ROOM(t, int32_t, 3),
           NULL);
    latens_graph_destroy(graph);
    graph = make_clique(t, 4, (double[]){1, 1e-30, 1e-30, 1e-30});
    query.method = "gibbs";
    CALL(t, latens_graph_marginals, graph, &query, all, DOUBLES(t, 8), NULL);
    latens_graph_destroy(graph);
}

/* By a grid's width; and, where the edges are merely listed, by a piece of it. */
static void refuse_grid(trial *t)
{
    const size_t side = t->variant ? 180 : 16, n = side * side, n_edges = 2 * (n - side);
    double *nodes = DOUBLES(t, 2 * n);
    int64_t *edges = ROOM(t, int64_t, 2 * n_edges), *next = edges;
    for (size_t v = 0; v < n; v++) {
        nodes[2 * v] = nodes[2 * v + 1] = 1;
        if (v % side)
            *next++ = (int64_t)v - 1, *next++ = (int64_t)v;
        if (v >= side)
            *next++ = (int64_t)(v - side), *next++ = (int64_t)v;
    }
    latens_graph_potentials potentials = {2, nodes, (double[]){2, 1, 1, 2}, .shared = true};
    latens_graph *graph = NULL;
    if (t->variant)
        CALL(t, latens_graph_pairwise, n, edges, n_edges, &potentials, &graph);
    else
        CALL(t, latens_graph_grid, side, side, &potentials, &graph);
    latens_graph_query query = {.max_operations = t->variant ? 1e4 : 1};
    REFUSE(t, LATENS_LIMIT, latens_graph_log_z, graph, &query, &(latens_graph_outcome){0});
    latens_graph_destroy(graph);
}

const job corner_jobs[] = {{"many states", use_many_states, 2},
                           {"refused ssms", refuse_ssms, 1},
                           {"resume half way", resume_half_way, 1},
                           {"clique", use_clique, 1},
                           {"hard factors", use_hard_factors, 1},
                           {"refused grid", refuse_grid, 2},
                           {0}};

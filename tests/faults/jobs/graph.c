#include "jobs/jobs.h"

#include <stdlib.h>
#include <unistd.h>

enum { BAYES_NET, DEFAULTS, HUGIN, XML, ZEROS, BINARY_GRID, GRID, CLIQUE };
enum { SIDE = 4, N = SIDE * SIDE, K = 3, MOST_ENTRIES = 2048, N_CLIQUE = 10 };

static latens_graph *make_pairwise(trial *t)
{
    static const double two[] = {2, 1, 1, 2}, three[] = {3, 1, 1, 1, 3, 1, 1, 1, 3};
    static const double uneven[] = {1, 3, 0, 2, 1, 4, 5, 1, 1};
    double nodes[N * K];
    int64_t edges[N_CLIQUE * N_CLIQUE], *next = edges;
    for (size_t i = 0; i < LT_COUNT(nodes); i++)
        nodes[i] = (double)(1 + i * i % 7);
    for (int64_t a = 0; a < N_CLIQUE; a++) {
        for (int64_t b = 0; b < a; b++)
            *next++ = a, *next++ = b;
    }
    latens_graph_potentials potentials = {
        .n_states = t->variant == BINARY_GRID ? 2 : K,
        .nodes = nodes,
        .tables = t->variant == BINARY_GRID ? two : (t->variant == GRID ? three : uneven),
        .shared = true};
    latens_graph *graph = NULL;
    if (t->variant == CLIQUE)
        CALL(t, latens_graph_pairwise, N_CLIQUE, edges, (size_t)(next - edges) / 2, &potentials,
             &graph);
    else
        CALL(t, latens_graph_grid, SIDE, SIDE, &potentials, &graph);
    return graph;
}

latens_graph *make_graph(trial *t)
{
    static const char *const paths[] = {"examples/greenhouse.bif", "seeds/bif/defaults.bif",
                                        "seeds/net/three.net", "seeds/xmlbif/two.xml",
                                        "in/zeros.uai"};
    if (t->variant >= LT_COUNT(paths))
        return make_pairwise(t);
    latens_graph *graph = NULL;
    CALL(t, latens_graph_load, paths[t->variant], &graph);
    return graph;
}

/* The first variable is in its first state. */
static const int32_t *given(void)
{
    static const int32_t states[N] = {0,  -1, -1, -1, -1, -1, -1, -1,
                                      -1, -1, -1, -1, -1, -1, -1, -1};
    return states;
}

static void keep_and_destroy(trial *t, latens_graph **graph)
{
    char *text = NULL;
    CALL(t, latens_graph_write, *graph, "uai", &text);
    keep_text(t, &text);
    latens_graph_destroy(*graph);
    *graph = NULL;
}

static void store(trial *t)
{
    static const char *const formats[] = {"dot", "bif", "xml"};
    const latens_graph *shared = t->models->graph[t->variant];
    latens_graph *graph = make_graph(t);
    keep_and_destroy(t, &graph);
    latens_graph_spec spec = latens_graph_describe(shared);
    CALL(t, latens_graph_create, &spec, &graph);
    keep_and_destroy(t, &graph);
    char *text = NULL;
    for (size_t i = 0; i < (spec.directed ? LT_COUNT(formats) : 1); i++) {
        CALL(t, latens_graph_write, shared, formats[i], &text);
        keep_text(t, &text);
    }
    const char *path = scratch_file(t, "uai.gz");
    if (TRY(t, latens_graph_save, shared, path)) {
        CALL(t, latens_graph_load, path, &graph);
        unlink(path);
    }
    keep_and_destroy(t, &graph);
}

static void derive(trial *t)
{
    const latens_graph *shared = t->models->graph[t->variant];
    latens_graph *graph = NULL;
    CALL(t, latens_graph_condition, shared, given(), &graph);
    keep_and_destroy(t, &graph);
    latens_graph_list first = {(uint32_t[]){0}, 1};
    CALL(t, latens_graph_weigh, shared, first, (double[]){1, 2, 3}, &graph);
    keep_and_destroy(t, &graph);
    if (latens_graph_outline(shared).directed) {
        CALL(t, latens_graph_intervene, shared, given(), &graph);
        keep_and_destroy(t, &graph);
    }
    CALL(t, latens_graph_find_variable, shared, latens_graph_variables(shared)[1],
         ROOM(t, uint32_t, 1));
    CALL(t, latens_graph_find_state, shared, 1, latens_graph_states(shared, 1)[1], false,
         ROOM(t, int32_t, 1));
}

static void write_answers(trial *t)
{
    const latens_graph *graph = t->models->graph[GRID];
    latens_graph_list all = {0};
    char *text = NULL;
    int32_t *read = NULL;
    CALL(t, latens_graph_write_evidence, graph, given(), &text);
    keep_text(t, &text);
    CALL(t, latens_graph_write_pr, 1, &text);
    keep_text(t, &text);
    CALL(t, latens_graph_write_mar, graph, all, DOUBLES(t, N * K), &text);
    keep_text(t, &text);
    CALL(t, latens_graph_write_map, graph, all, ROOM(t, int32_t, N), &text);
    keep_text(t, &text);
    CALL(t, latens_graph_load_evidence, graph, "seeds/evidence/samples.evid", &read,
         ROOM(t, size_t, 1));
    latens_free(read);
}

/* The last variant has so little memory that it works in slices. */
static void solve(trial *t)
{
    const latens_graph *graph = t->models->graph[lt_min(t->variant, CLIQUE)];
    latens_graph_query query = {.given = given(), .memory = t->variant > CLIQUE ? 1e5 : 0};
    latens_graph_list all = {0}, two = {(uint32_t[]){1, 0}, 2};
    latens_graph_outcome outcome = {0};
    latens_graph_cost costs[2];
    CALL(t, latens_graph_plan, graph, &query, costs);
    CALL(t, latens_graph_suggest, graph, &query, 2, ROOM(t, uint32_t, 2), costs,
         ROOM(t, size_t, 1));
    CALL(t, latens_graph_log_z, graph, &query, &outcome);
    keep(t, outcome.log_value);
    CALL(t, latens_graph_marginals, graph, &query, all, DOUBLES(t, N * K), NULL);
    CALL(t, latens_graph_factor_marginals, graph, &query, DOUBLES(t, MOST_ENTRIES), NULL);
    CALL(t, latens_graph_joint_size, graph, two, ROOM(t, size_t, 1));
    CALL(t, latens_graph_joint, graph, &query, two, DOUBLES(t, K * K), NULL);
    CALL(t, latens_graph_decode, graph, &query, all, ROOM(t, int32_t, N), NULL);
    CALL(t, latens_graph_decode, graph, &query, two, ROOM(t, int32_t, 2), NULL);
    CALL(t, latens_graph_sample, graph, &query, 2, 1, ROOM(t, int32_t, 2 * N), NULL);
    CALL(t, latens_graph_sample_from, graph, &query, 2, 1, 1, ROOM(t, int32_t, N), NULL);
}

enum { LOG_Z = 1, MARGINALS = 2, FACTORS = 4, DECODE = 8, EVERY = 255 };
enum { GRIDS = 1 << BINARY_GRID | 1 << GRID, PAIRWISE = GRIDS | 1 << CLIQUE };

static const struct method {
    const char *name;
    unsigned verbs, graphs;
} methods[] = {{"bp", LOG_Z | MARGINALS | FACTORS, EVERY},
               {"trw", LOG_Z | MARGINALS | FACTORS, PAIRWISE},
               {"mean_field", LOG_Z | MARGINALS, EVERY},
               {"wmb", LOG_Z | MARGINALS, EVERY},
               {"gibbs", MARGINALS, EVERY},
               {"cut", DECODE, 1 << BINARY_GRID},
               {"expansion", DECODE, GRIDS},
               {"swap", DECODE, GRIDS},
               {"trws", DECODE, EVERY},
               {"icm", DECODE, EVERY},
               {"local", DECODE, EVERY},
               {"best", LOG_Z | MARGINALS | DECODE, EVERY}};

/* Every other graph has evidence. */
static void approximate(trial *t)
{
    static const size_t graphs[] = {BAYES_NET, ZEROS, BINARY_GRID, GRID, CLIQUE};
    const struct method *method = &methods[t->variant / 10];
    size_t which = graphs[t->variant % 5];
    if (!(method->graphs >> which & 1))
        return;
    const latens_graph *graph = t->models->graph[which];
    latens_graph_options options = latens_graph_default_options();
    options.max_iter = 8;
    options.seed = 1;
    latens_graph_query query = {.given = t->variant % 2 ? given() : NULL,
                                .method = method->name,
                                .memory = which == CLIQUE ? 1e4 : 0,
                                .options = &options};
    latens_graph_outcome outcome = {0};
    latens_graph_list all = {0};
    if (method->verbs & LOG_Z)
        CALL(t, latens_graph_log_z, graph, &query, &outcome);
    if (method->verbs & MARGINALS)
        CALL(t, latens_graph_marginals, graph, &query, all, DOUBLES(t, N * K), NULL);
    if (method->verbs & FACTORS)
        CALL(t, latens_graph_factor_marginals, graph, &query, DOUBLES(t, MOST_ENTRIES), NULL);
    if (method->verbs & DECODE)
        CALL(t, latens_graph_decode, graph, &query, all, ROOM(t, int32_t, N), &outcome);
    keep(t, outcome.log_value);
}

/* Large enough for the methods that keep a grid compact. */
static void approximate_grid(trial *t)
{
    enum { LONG = 32 };
    double *nodes = DOUBLES(t, LONG * LONG * 2);
    for (size_t i = 0; i < LONG * LONG * 2; i++)
        nodes[i] = (double)(1 + i % 5);
    latens_graph_potentials potentials = {2, nodes, (double[]){2, 1, 1, 2}, .shared = true};
    latens_graph_options options = latens_graph_default_options();
    options.max_iter = 2;
    latens_graph_query query = {.method = "bp", .options = &options};
    latens_graph_outcome outcome = {0};
    latens_graph *graph = NULL;
    CALL(t, latens_graph_grid, LONG, LONG, &potentials, &graph);
    CALL(t, latens_graph_log_z, graph, &query, &outcome);
    keep(t, outcome.log_value);
    latens_graph_destroy(graph);
}

static void answer_rows(trial *t)
{
    const latens_graph *graph = t->models->graph[t->variant % N_GRAPHS];
    rows r;
    make_rows(&r, "b", 1)->codes = true;
    r.table.n_rows = 3;
    latens_graph_query query = {.method = t->variant < N_GRAPHS ? NULL : "bp"};
    latens_graph_list column = {(uint32_t[]){1}, 1}, target = {(uint32_t[]){0}, 1};
    latens_graph_header header = {.columns = latens_graph_variables(graph), .n_columns = 2};
    latens_graph_batch *batch = NULL;
    CALL(t, latens_graph_match_columns, graph, &header, ROOM(t, int32_t, 2));
    CALL(t, latens_graph_batch_create, graph, &query, column, target, 3, &batch);
    CALL(t, latens_graph_batch_marginals, batch, &r.table, DOUBLES(t, 3 * K), DOUBLES(t, 3));
    if (!query.method)
        CALL(t, latens_graph_batch_decode, batch, &r.table, ROOM(t, int32_t, 3), DOUBLES(t, 3));
    latens_graph_batch_destroy(batch);
}

const job graph_jobs[] = {{"graph store", store, N_GRAPHS},
                          {"graph derive", derive, N_GRAPHS},
                          {"graph answers", write_answers, 1},
                          {"graph solve", solve, N_GRAPHS + 1},
                          {"graph approximate", approximate, 10 * LT_COUNT(methods)},
                          {"graph grid", approximate_grid, 1},
                          {"graph rows", answer_rows, N_GRAPHS + 1},
                          {0}};

/* UAI 2014 instances, whole and cut into slices, against the competition's answers and the optima
 * that toulbar2 proved. */
#include "exact/enumeration.h"
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const latens_graph_list everything = {0};

static const char *path_of(const char *name, const char *ending)
{
    char file[100];
    snprintf(file, sizeof file, "graph/uai/%s%s", name, ending);
    return test_data_path(file);
}

static double next_number(FILE *file)
{
    char word[64];
    assert_int_equal(fscanf(file, "%63s", word), 1);
    return strtod(word, NULL);
}

/* The file, just past the first word that is `word`. */
static FILE *open_after(const char *path, const char *word)
{
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    char found[64] = "";
    while (strcmp(found, word) != 0)
        assert_int_equal(fscanf(file, "%63s", found), 1);
    return file;
}

static double number_after(const char *path, const char *word)
{
    FILE *file = open_after(path, word);
    double number = next_number(file);
    fclose(file);
    return number;
}

static void check_marginals(const char *name, const lt_exact_query *query)
{
    const latens_graph *graph = query->graph;
    double log_z, *probs = malloc(graph->state_start[graph->n_variables] * sizeof *probs);
    assert_ok(lt_exact_marginals(query, everything, probs, &log_z, &test_error));
    double published = number_after(path_of(name, ".uai.PR"), "PR");
    assert_close(log_z / M_LN10, published, 6e-6 * fabs(published));
    FILE *file = open_after(path_of(name, ".uai.MAR"), "MAR");
    assert_int_equal((size_t)next_number(file), graph->n_variables);
    for (size_t v = 0; v < graph->n_variables; v++) {
        assert_int_equal((size_t)next_number(file), graph->n_states[v]);
        for (size_t i = graph->state_start[v]; i < graph->state_start[v + 1]; i++)
            assert_close(probs[i], next_number(file), 1e-6);
    }
    fclose(file);
    free(probs);
}

static void check_optimum(const char *name, const lt_exact_query *query)
{
    double log_weight;
    int32_t *states = malloc(query->graph->n_variables * sizeof *states);
    assert_ok(lt_exact_decode(query, everything, states, &log_weight, &test_error));
    assert_close(log_weight, number_after(path_of("optima", ".tsv"), name), 6e-4);
    assert_close(log_weight_of(query->graph, states), log_weight, 1e-9);
    free(states);
}

static void check_instance(const char *name, double max_bytes)
{
    latens_graph *graph;
    int32_t *given;
    size_t n_samples;
    const char *ending = access(path_of(name, ".uai"), F_OK) ? ".uai.gz" : ".uai";
    assert_ok(latens_graph_load(path_of(name, ending), &graph, &test_error));
    assert_ok(latens_graph_load_evidence(graph, path_of(name, ".uai.evid"), &given, &n_samples,
                                         &test_error));
    lt_exact_query query = {graph, n_samples ? given : NULL, max_bytes, 1e13, false};
    check_marginals(name, &query);
    check_optimum(name, &query);
    latens_free(given);
    latens_graph_destroy(graph);
}

TEST(instances_with_large_tables)
{
    check_instance("DBN_11", 1e9);
    check_instance("ObjectDetection_32", 1e9);
    check_instance("linkage_21", 1e9);
}

TEST(instances_in_a_tenth_of_their_memory)
{
    check_instance("Grids_11", 7e5);
    check_instance("Segmentation_11", 4e5);
    check_instance("linkage_16", 3e5);
}

/* Elimination alone would take 1e15 operations. */
TEST(bounds_make_a_wide_model_easy_to_decode)
{
    latens_graph *graph;
    assert_ok(latens_graph_load(test_data_path("graph/uai-odd/GeomSurf-7-gm256.uai.gz"), &graph,
                                &test_error));
    double log_weight;
    int32_t *states = malloc(graph->n_variables * sizeof *states);
    assert_ok(lt_exact_decode(&(lt_exact_query){graph, NULL, 1e9, 1e10, false}, everything, states,
                              &log_weight, &test_error));
    assert_close(log_weight, -1078.430, 6e-4);
    assert_close(log_weight_of(graph, states), log_weight, 1e-9);
    free(states);
    latens_graph_destroy(graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(instances_with_large_tables),
        cmocka_unit_test(instances_in_a_tenth_of_their_memory),
        cmocka_unit_test(bounds_make_a_wide_model_easy_to_decode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

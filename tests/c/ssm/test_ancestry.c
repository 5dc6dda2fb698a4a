#include "numeric/random.h"
#include "ssm/ancestry.h"
#include "support/testing.h"

static void add(lt_ancestry *tree, const double *values, size_t n, const int32_t *parents)
{
    assert_ok(lt_ancestry_add(tree, &values, n, parents, &test_error));
}

static void assert_path(const lt_ancestry *tree, int32_t place, const double *path)
{
    for (size_t g = tree->n_generations; g-- > 0;) {
        assert_close(tree->generations[g].values[place], path[g], 0);
        place = tree->generations[g].parents ? tree->generations[g].parents[place] : place;
    }
}

TEST(paths_follow_the_parents)
{
    lt_ancestry tree = {.n_values = 1};
    add(&tree, (double[]){1, 2, 3}, 3, NULL);
    add(&tree, (double[]){4, 5, 6}, 3, (int32_t[]){0, 2, 1});
    add(&tree, (double[]){7, 8, 9}, 3, (int32_t[]){0, 2, 2});
    assert_ok(lt_ancestry_prune(&tree, &test_error));
    assert_path(&tree, 0, (double[]){1, 4, 7});
    assert_path(&tree, 1, (double[]){2, 6, 8});
    assert_path(&tree, 2, (double[]){2, 6, 9});
    assert_int_equal(tree.n_nodes, 7);
    lt_ancestry_free(&tree);
}

TEST(the_tree_stays_small_and_keeps_every_living_line)
{
    enum { N = 100, ROWS = 3000 };
    static int32_t parents[ROWS][N];
    lt_ancestry tree = {.n_values = 1};
    lt_random random = {.stream = lt_stream_from_seed(1)};
    for (size_t row = 0; row < ROWS; row++) {
        double values[N];
        bool resampled = row % 3 == 1;
        for (size_t i = 0; i < N; i++) {
            values[i] = (double)(row * N + i);
            parents[row][i] = (int32_t)(resampled ? lt_random_below(&random, N) : i);
        }
        add(&tree, values, N, resampled ? parents[row] : NULL);
        assert_true(tree.n_nodes < 2 * row + (size_t)120 * N);
    }
    for (int32_t last = 0; last < N; last++) {
        static double path[ROWS];
        for (int32_t row = ROWS - 1, place = last; row >= 0; place = parents[row--][place])
            path[row] = row * N + place;
        assert_path(&tree, last, path);
    }
    lt_ancestry_free(&tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_follow_the_parents),
        cmocka_unit_test(the_tree_stays_small_and_keeps_every_living_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

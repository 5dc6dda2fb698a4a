/* The contraction kernels against a plain loop over every assignment. */
#include "graph/exact/blocking.h"
#include "numeric/random.h"
#include "support/testing.h"

#include <string.h>

enum { MOST = 20 };

typedef struct problem {
    size_t n_variables;
    uint32_t sizes[MOST], variables[3][MOST];
    lt_scope scopes[3];
    size_t size[3];
} problem;

/* Each variable is in any non-empty set of the three tables, with a bias that varies by problem. */
static void random_problem(lt_random *random, size_t most_operations, problem *p)
{
    static const uint32_t sizes[] = {2, 2, 3, 4, 5, 7, 8, 11, 21, 67};
    size_t among = 1 + lt_random_below(random, LT_COUNT(sizes));
    size_t favourite = 1 + lt_random_below(random, 7);
    *p = (problem){.size = {1, 1, 1}};
    for (size_t operations = 1; p->n_variables < MOST; p->n_variables++) {
        uint32_t size = p->sizes[p->n_variables] = sizes[lt_random_below(random, among)];
        if ((operations *= size) > most_operations)
            break;
        size_t holders = lt_random_below(random, 3) ? 1 + lt_random_below(random, 7) : favourite;
        for (size_t side = 0; side < 3; side++) {
            p->scopes[side].variables = p->variables[side];
            if (holders >> side & 1) {
                p->variables[side][p->scopes[side].arity++] = (uint32_t)p->n_variables;
                p->size[side] *= size;
            }
        }
    }
}

static void contract_plainly(const problem *p, const double *a, const double *b, bool maximise,
                             double *c)
{
    size_t stride[3][MOST] = {0}, at[3] = {0}, states[MOST] = {0};
    for (size_t side = 0; side < 3; side++) {
        for (size_t i = p->scopes[side].arity, size = 1; i--;) {
            stride[side][p->variables[side][i]] = size;
            size *= p->sizes[p->variables[side][i]];
        }
    }
    memset(c, 0, p->size[LT_C] * sizeof *c);
    for (bool carried = false; !carried;) {
        double product = a[at[LT_A]] * b[at[LT_B]];
        c[at[LT_C]] = maximise ? fmax(c[at[LT_C]], product) : c[at[LT_C]] + product;
        carried = true;
        for (size_t v = p->n_variables; carried && v--;) {
            carried = ++states[v] == p->sizes[v];
            states[v] *= !carried;
            for (size_t side = 0; side < 3; side++)
                at[side] += stride[side][v] - (carried ? p->sizes[v] * stride[side][v] : 0);
        }
    }
}

static double *random_table(lt_random *random, size_t size, lt_arena *arena)
{
    double *table = LT_NEW(arena, double, size + LT_TABLE_PADDING);
    lt_random_uniforms(lt_substream(random->stream, random->count++), 0, size, table);
    for (size_t i = 0; i < size + LT_TABLE_PADDING; i++)
        table[i] = i >= size ? NAN : table[i] < 0.2 ? 0 : table[i];
    return table;
}

static void check_problem(lt_random *random, const problem *p, lt_algebra algebra)
{
    lt_arena arena = {0};
    size_t size = p->size[LT_C];
    double *a = random_table(random, p->size[LT_A], &arena);
    double *b = random_table(random, p->size[LT_B], &arena);
    double *expected = LT_NEW(&arena, double, size);
    contract_plainly(p, a, b, algebra == LT_MAX_PLUS, expected);
    for (size_t i = 0; algebra != LT_SUM_PRODUCT && i < p->size[LT_A]; i++)
        a[i] = log(a[i]);
    for (size_t i = 0; algebra != LT_SUM_PRODUCT && i < p->size[LT_B]; i++)
        b[i] = log(b[i]);

    lt_contraction contraction;
    lt_workspace workspace = {0};
    assert_true(lt_contraction_compile(p->sizes, p->scopes, true, &arena, &contraction));
    double *c[2];
    for (size_t run = 0; run < 2; run++) {
        c[run] = random_table(random, size, &arena);
        latens_set_threads(1 + 2 * run);
        assert_ok(lt_contraction_run(&contraction, (lt_operands){a, b, c[run], algebra}, &workspace,
                                     &test_error));
        assert_true(isnan(c[run][size]));
    }
    assert_memory_equal(c[0], c[1], size * sizeof(double));
    for (size_t i = 0; i < size; i++)
        assert_close(algebra == LT_SUM_PRODUCT ? c[0][i] : exp(c[0][i]), expected[i],
                     1e-11 * expected[i]);
    lt_arena_free(&workspace.arena);
    lt_arena_free(&arena);
}

static void check_random_problems(uint64_t seed, size_t count, size_t most_operations)
{
    lt_random random = {.stream = lt_stream_from_seed(seed)};
    for (size_t i = 0; i < count; i++) {
        problem p;
        random_problem(&random, most_operations, &p);
        check_problem(&random, &p, (lt_algebra)(i % 3));
    }
}

TEST(tiny_contractions)
{
    check_random_problems(1, 900, 100);
}

TEST(contractions_of_one_block)
{
    check_random_problems(2, 900, 4000);
}

TEST(contractions_of_many_blocks_on_threads)
{
    check_random_problems(3, 75, 500000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiny_contractions),
        cmocka_unit_test(contractions_of_one_block),
        cmocka_unit_test(contractions_of_many_blocks_on_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

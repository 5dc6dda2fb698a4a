/* The shared library as the guest of a program that loads it, unloads it, and has its own use for
 * jansson. */
#include <latens/latens.h>

#include <dlfcn.h>
#include <jansson.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define FROM(library, name) ((__typeof__(name) *)dlsym(library, #name))

static void *load(void)
{
    void *library = dlopen(LATENS_SHARED_LIBRARY, RTLD_NOW);
    assert_non_null(library);
    return library;
}

static void parse_a_model(void *library)
{
    latens_hmm *model = NULL;
    assert_int_equal(
        FROM(library, latens_hmm_load)(LATENS_SOURCE_DIR "/examples/casino.json", &model, NULL),
        LATENS_OK);
    FROM(library, latens_hmm_destroy)(model);
}

static json_malloc_t inner_malloc = malloc;
static json_free_t inner_free = free;
static size_t n_taken, n_returned;

static void *counted_malloc(size_t size)
{
    n_taken++;
    return inner_malloc(size);
}

static void counted_free(void *memory)
{
    n_returned += memory != NULL;
    inner_free(memory);
}

/* The program's JSON outlives the library's, and its allocator gets back all that it gave. */
static void share_jansson(void *library)
{
    n_taken = n_returned = 0;
    json_t *own = json_loads("{\"key\": \"value\"}", 0, NULL);
    assert_true(n_taken > 0);
    parse_a_model(library);
    dlclose(library);
    assert_string_equal(json_string_value(json_object_get(own, "key")), "value");
    json_decref(own);
    assert_int_equal(n_returned, n_taken);
}

static void the_program_sets_an_allocator_first(void **state __attribute__((unused)))
{
    json_set_alloc_funcs(counted_malloc, counted_free);
    share_jansson(load());
}

static void the_program_wraps_the_allocator_that_it_finds(void **state __attribute__((unused)))
{
    void *library = load();
    json_get_alloc_funcs(&inner_malloc, &inner_free);
    json_set_alloc_funcs(counted_malloc, counted_free);
    share_jansson(library);
}

static void the_program_replaces_the_allocator(void **state __attribute__((unused)))
{
    void *library = load();
    json_set_alloc_funcs(counted_malloc, counted_free);
    share_jansson(library);
}

static void the_program_unloads_a_library_with_threads(void **state __attribute__((unused)))
{
    enum { ROWS = 100000 };
    static double log_likelihoods[2 * ROWS];
    const latens_chain chain = {.n_states = 2,
                                .n_rows = ROWS,
                                .initial = (double[]){0.5, 0.5},
                                .transition = (double[]){0.5, 0.5, 0.5, 0.5},
                                .log_likelihoods = log_likelihoods};
    for (size_t round = 0; round < 20; round++) {
        void *library = load();
        double loglik;
        FROM(library, latens_set_threads)(3);
        assert_int_equal(FROM(library, latens_chain_loglik)(&chain, &loglik, NULL, NULL),
                         LATENS_OK);
        dlclose(library);
        usleep(1000);
    }
}

/* Each test needs a process that has not loaded the library. */
int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_program_sets_an_allocator_first),
        cmocka_unit_test(the_program_wraps_the_allocator_that_it_finds),
        cmocka_unit_test(the_program_replaces_the_allocator),
        cmocka_unit_test(the_program_unloads_a_library_with_threads)};
    int n_failed = 0;
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
        int outcome = 1;
        if (!fork())
            exit(cmocka_run_group_tests((struct CMUnitTest[]){tests[i]}, NULL, NULL));
        wait(&outcome);
        n_failed += outcome != 0;
    }
    return n_failed;
}

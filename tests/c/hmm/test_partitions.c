/* Fits whose rows or starts are elsewhere, with a courier that answers each request on the spot. */
#include "support/testing.h"

#include <latens/latens.h>

#include <math.h>
#include <string.h>

enum { N_ROWS = 6000, N_SEQUENCES = 5, N_PARTITIONS = 4, MOST_TASKS = 8 };

static const size_t lengths[N_SEQUENCES] = {700, 13, 2287, 1, 2999};
static const size_t first_sequence[N_PARTITIONS + 1] = {0, 2, 2, 4, 5};
static const size_t n_rows[N_PARTITIONS] = {713, 0, 2288, 2999};
static const latens_emission normal = {.family = "normal"};

typedef struct courier {
    double values[N_ROWS];
    latens_column column;
    latens_table whole;
    latens_hmm_fit_options options;
    latens_partitions partitions;
    latens_message replies[MOST_TASKS];
    size_t n_rounds, stops_at, cuts_at;
} courier;

static void drop_replies(courier *c)
{
    for (size_t i = 0; i < MOST_TASKS; i++)
        latens_free(c->replies[i].bytes);
    memset(c->replies, 0, sizeof c->replies);
}

static bool to_partitions(void *user, const latens_message *requests, size_t count,
                          latens_message *replies)
{
    courier *c = user;
    drop_replies(c);
    c->n_rounds++;
    for (size_t i = 0, first = 0; i < count; first += n_rows[i++]) {
        const latens_column column = {"y", .values = c->values + first};
        const latens_table own = {n_rows[i], &column, 1, lengths + first_sequence[i],
                                  .n_sequences = first_sequence[i + 1] - first_sequence[i]};
        assert_ok(latens_hmm_partition_task(&own, NULL, requests[i], &c->replies[i], &test_error));
        replies[i] = c->replies[i];
        replies[i].size -= c->n_rounds == c->cuts_at;
    }
    return c->n_rounds != c->stops_at;
}

static bool to_workers(void *user, const latens_message *requests, size_t count,
                       latens_message *replies)
{
    courier *c = user;
    drop_replies(c);
    c->n_rounds++;
    for (size_t i = count; i--;) {
        assert_ok(
            latens_hmm_fit_task(&c->whole, &c->options, requests[i], &c->replies[i], &test_error));
        replies[i] = c->replies[i];
        latens_message none, cut = {requests[i].bytes, requests[i].size - 1};
        assert_int_equal(latens_hmm_fit_task(&c->whole, &c->options, cut, &none, NULL), LATENS_IO);
        assert_int_equal(latens_hmm_partition_task(&c->whole, NULL, requests[i], &none, NULL),
                         LATENS_INPUT);
    }
    return true;
}

static courier *new_courier(void)
{
    static courier c;
    c = (courier){.column = {"y", .values = c.values},
                  .whole = {N_ROWS, &c.column, 1, lengths, .n_sequences = N_SEQUENCES},
                  .options = latens_hmm_fit_defaults(),
                  .partitions = {{to_partitions, &c}, N_PARTITIONS, n_rows, N_SEQUENCES, NULL}};
    for (size_t t = 0; t < N_ROWS; t++)
        c.values[t] = (double)(t * t / 997 % 7 > 3) * 2 + (double)(t * t * 7919 % 1009) / 400;
    c.options.n_states = 2;
    c.options.emissions = &normal;
    c.options.n_emissions = 1;
    c.options.restarts = 3;
    return &c;
}

static latens_status fit_by_partition(courier *c, latens_hmm_fitted **fitted, latens_error *error)
{
    const latens_table names = {0, &(latens_column){.name = "y"}, .n_columns = 1};
    latens_hmm_fit_options options = c->options;
    options.partitions = &c->partitions;
    c->n_rounds = 0;
    latens_status status = latens_hmm_fit(&names, &options, fitted, error);
    drop_replies(c);
    return status;
}

TEST(partitions_give_the_fit_of_the_whole)
{
    courier *c = new_courier();
    latens_hmm_fitted *whole, *parted;
    assert_ok(latens_hmm_fit(&c->whole, &c->options, &whole, &test_error));
    assert_ok(fit_by_partition(c, &parted, &test_error));
    assert_non_null(parted->standard_errors);
    assert_string_equal(parted->summary, whole->summary);
    assert_close(parted->history[1], whole->history[1], 1e-9);
    assert_close(parted->loglik, whole->loglik, 1e-8);
    latens_hmm_fit_destroy(whole);
    latens_hmm_fit_destroy(parted);
}

TEST(a_bad_row_counts_through_the_partitions)
{
    courier *c = new_courier();
    c->values[5000] = c->values[2000] = INFINITY;
    latens_hmm_fitted *fitted;
    assert_fails(fit_by_partition(c, &fitted, &test_error), LATENS_INPUT,
                 "row 2000: column \"y\" is inf");
    assert_int_equal(test_error.row, 2000);
}

/* A search must not take either for a point that is out of bounds, and go on. */
TEST(a_failed_or_damaged_round_ends_the_fit)
{
    courier *c = new_courier();
    c->options.direct = LATENS_ALWAYS;
    c->options.restarts = 1;
    latens_hmm_fitted *fitted;
    assert_ok(fit_by_partition(c, &fitted, &test_error));
    latens_hmm_fit_destroy(fitted);
    for (size_t round = c->n_rounds; round; round--) {
        c->stops_at = round, c->cuts_at = 0;
        assert_int_equal(fit_by_partition(c, &fitted, NULL), LATENS_CANCELLED);
        c->stops_at = 0, c->cuts_at = round;
        assert_int_equal(fit_by_partition(c, &fitted, NULL), LATENS_IO);
    }
}

TEST(starts_on_workers_have_the_same_bits)
{
    courier *c = new_courier();
    latens_hmm_fit_options options = c->options;
    options.workers = &(latens_workers){to_workers, c};
    latens_hmm_fitted *here, *there;
    assert_ok(latens_hmm_fit(&c->whole, &c->options, &here, &test_error));
    assert_ok(latens_hmm_fit(&c->whole, &options, &there, &test_error));
    drop_replies(c);
    assert_int_equal(c->n_rounds, 1);
    assert_string_equal(there->summary, here->summary);
    assert_memory_equal(there->history, here->history, (here->iterations + 1) * sizeof(double));
    latens_hmm_fit_destroy(here);
    latens_hmm_fit_destroy(there);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(partitions_give_the_fit_of_the_whole),
        cmocka_unit_test(a_bad_row_counts_through_the_partitions),
        cmocka_unit_test(a_failed_or_damaged_round_ends_the_fit),
        cmocka_unit_test(starts_on_workers_have_the_same_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

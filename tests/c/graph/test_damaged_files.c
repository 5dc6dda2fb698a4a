/* A file that is cut short or has a wrong character gives a sound model, or an error that names it.
 */
#include "support/testing.h"

#include <latens/graph.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char hugin[] =
    "net { size = (8 4); } % note\n"
    "node A { states = (\"lo\" \"hi\"); } node B { states = (\"\" \"\"); state_values = (1 2); }\n"
    "potential (A) { } potential (B | A) { data = ((1 3) (2e-1 .8)); }\n";
static const char bif[] =
    "network n { property \"a\"; } /* note */\n"
    "variable A { type discrete [2] { (0,5], \"b c\" }; } variable B { type discrete [1] { x }; }\n"
    "probability (A | B) { default .5, .5; (x) .25, .75; } probability (B) { table 1; }\n";

static char path[] = "graph-damaged-XXXXXX";
static int file;

static latens_status load(const char *text, size_t length, latens_graph **graph)
{
    assert_int_equal(pwrite(file, text, length, 0), length);
    assert_int_equal(ftruncate(file, (off_t)length), 0);
    return latens_graph_load(path, graph, &test_error);
}

/* Returns whether the text is refused. */
static bool try_text(const char *text, size_t length)
{
    latens_graph *graph;
    latens_status status = load(text, length, &graph);
    if (status) {
        assert_true(status == LATENS_INPUT || status == LATENS_LIMIT);
        assert_non_null(strstr(test_error.message, path));
        assert_null(graph);
        return true;
    }
    latens_graph_outcome outcome;
    assert_ok(latens_graph_log_z(graph, NULL, &outcome, &test_error));
    assert_true(outcome.log_value < INFINITY);
    latens_graph_destroy(graph);
    return false;
}

static void damage(const char *original)
{
    static const char wrong[] = "09 -\"#(){};,|</\\e\xE9";
    size_t length = strlen(original), refused = 0;
    char *text = strdup(original);
    assert_false(try_text(text, length));
    for (size_t i = 0; i < length; i++) {
        refused += try_text(text, i);
        for (size_t j = i % 3; j < sizeof wrong; j += 3) {
            text[i] = wrong[j];
            refused += try_text(text, length);
        }
        text[i] = original[i];
    }
    assert_true(refused > length);
    free(text);
}

static void damage_written(const char *format)
{
    latens_graph *graph;
    char *text;
    assert_ok(load(hugin, strlen(hugin), &graph));
    assert_ok(latens_graph_write(graph, format, &text, &test_error));
    damage(text);
    latens_free(text);
    latens_graph_destroy(graph);
}

TEST(damaged_hugin)
{
    damage(hugin);
}

TEST(damaged_bif)
{
    damage(bif);
}

TEST(damaged_uai)
{
    damage_written("uai");
}

TEST(damaged_xmlbif)
{
    damage_written("xml");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damaged_hugin),
        cmocka_unit_test(damaged_bif),
        cmocka_unit_test(damaged_uai),
        cmocka_unit_test(damaged_xmlbif),
    };
    file = mkstemp(path);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failures;
}

#include "crf/cases.h"

#include "support/testing.h"

#include <stdio.h>
#include <string.h>

static double centred(lt_random *random)
{
    return 2 * lt_random_uniform(random) - 1;
}

void draw_rows(lt_random *random, bool indicators, crf_case *drawn)
{
    for (size_t t = 0; t < drawn->n_rows; t++) {
        const double density = lt_random_below(random, 4) ? 0.1 : 0.95;
        for (size_t f = 0; f < N_FEATURES; f++) {
            const double value = indicators ? 1 : centred(random);
            drawn->values[t][f] = lt_random_uniform(random) < density ? value : 0;
        }
        drawn->labels[t] = (int32_t)lt_random_below(random, drawn->n_labels);
    }
}

void draw_case(lt_random *random, size_t n_labels, size_t n_rows, double size, crf_case *drawn)
{
    *drawn = (crf_case){.n_labels = n_labels, .n_rows = n_rows};
    for (size_t i = 0; i < n_labels * n_labels; i++)
        drawn->transition[i] = size * centred(random);
    for (size_t f = 0; f < N_FEATURES; f++) {
        for (size_t i = 0; i < (f % 3 ? f % 4 : n_labels); i++)
            drawn->weights[f][lt_random_below(random, n_labels)] = size * centred(random);
    }
    draw_rows(random, lt_random_below(random, 2), drawn);
}

latens_crf *model_of(const crf_case *given)
{
    static int32_t weight_labels[N_FEATURES * MOST_LABELS];
    static double weights[N_FEATURES * MOST_LABELS];
    char label_text[MOST_LABELS][24], feature_text[N_FEATURES][24];
    const char *labels[MOST_LABELS], *features[N_FEATURES];
    uint32_t starts[N_FEATURES + 1] = {0}, count = 0;
    for (size_t k = 0; k < given->n_labels; k++) {
        snprintf(label_text[k], sizeof label_text[k], "y%zu", k);
        labels[k] = label_text[k];
    }
    for (size_t f = 0; f < N_FEATURES; f++) {
        snprintf(feature_text[f], sizeof feature_text[f], "f%zu", f);
        features[f] = feature_text[f];
        for (size_t k = given->n_labels; k-- > 0;) {
            if (given->weights[f][k] != 0) {
                weight_labels[count] = (int32_t)k;
                weights[count++] = given->weights[f][k];
            }
        }
        starts[f + 1] = count;
    }
    const latens_crf_parts parts = {given->n_labels,   N_FEATURES, labels,        features,
                                    given->transition, starts,     weight_labels, weights};
    latens_crf *model = NULL;
    assert_ok(latens_crf_create(&parts, &model, &test_error));
    return model;
}

void add_sequence(const crf_case *given, latens_crf_data *data)
{
    char name[24];
    for (size_t t = 0; t < given->n_rows; t++) {
        for (size_t f = 0; f < N_FEATURES; f++) {
            if (given->values[t][f] == 0)
                continue;
            snprintf(name, sizeof name, "f%zu", f);
            assert_ok(
                latens_crf_data_add(data, name, strlen(name), given->values[t][f], &test_error));
        }
        snprintf(name, sizeof name, "y%d", given->labels[t]);
        assert_ok(latens_crf_data_end_row(data, name, strlen(name), &test_error));
    }
    assert_ok(latens_crf_data_end_sequence(data, &test_error));
}

double score_of_path(const crf_case *given, const int32_t *path)
{
    double score = 0;
    for (size_t t = 0; t < given->n_rows; t++) {
        for (size_t f = 0; f < N_FEATURES; f++)
            score += given->values[t][f] * given->weights[f][path[t]];
        if (t)
            score += given->transition[(size_t)path[t - 1] * given->n_labels + (size_t)path[t]];
    }
    return score;
}

/* False after the last, which leaves the path at the first. */
static bool next_path(const crf_case *given, int32_t *path)
{
    for (size_t t = 0; t < given->n_rows; t++) {
        if ((size_t)++path[t] < given->n_labels)
            return true;
        path[t] = 0;
    }
    return false;
}

crf_answer enumerate(const crf_case *given)
{
    crf_answer answer = {.best_score = -INFINITY,
                         .label_score = score_of_path(given, given->labels)};
    int32_t path[MOST_ROWS] = {0};
    double total = 0;
    do
        answer.best_score = fmax(answer.best_score, score_of_path(given, path));
    while (next_path(given, path));
    do {
        const double weight = exp(score_of_path(given, path) - answer.best_score);
        total += weight;
        for (size_t t = 0; t < given->n_rows; t++)
            answer.probs[t * given->n_labels + (size_t)path[t]] += weight;
    } while (next_path(given, path));
    for (size_t i = 0; i < given->n_rows * given->n_labels; i++)
        answer.probs[i] /= total;
    answer.log_z = answer.best_score + log(total);
    return answer;
}

/* A growing set of texts, numbered in order of first appearance. */
#ifndef CLI_TABLES_LABELS_H
#define CLI_TABLES_LABELS_H

#include "base/memory.h"

/* Start from {0}. */
typedef struct cli_labels {
    const char **texts;
    size_t count, capacity;
    struct cli_label_slot *slots; /* open-addressed, and at most half full */
    size_t n_slots;
    lt_arena arena;
    void *first_block; /* a small one, as a wide table has many sets of few labels */
} cli_labels;

/* The text's number, or -1 when memory runs out. It must hold no zero byte. */
int32_t cli_labels_add(cli_labels *labels, const char *chars, size_t length);
/* Leaves the set empty. */
void cli_labels_free(cli_labels *labels);

#endif

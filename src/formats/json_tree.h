/* JSON text as a tree of jansson's values. */
#ifndef LT_FORMATS_JSON_TREE_H
#define LT_FORMATS_JSON_TREE_H

#include "base/memory.h"

#include <jansson.h>

/* The values are the tree's, so their reference counts are not to be touched. */
typedef struct lt_json_tree {
    json_t *root;
    lt_arena arena;
    char *next;
    size_t left;
} lt_json_tree;

/* `file` starts each message. Free the tree after a failure too. */
latens_status lt_json_tree_parse(lt_json_tree *tree, const char *text, size_t length,
                                 const char *file, latens_error *error) LATENS_MUST_CHECK;
void lt_json_tree_free(lt_json_tree *tree);

#endif

/* When an allocation fails, jansson's lexer drops a character and goes on, which can change a
 * number or overrun a string. So it is never told: while this thread parses, its memory comes from
 * the tree, and a failure jumps out. All its other allocations go where they went before. */
#include "formats/json_tree.h"

#include "base/error.h"
#include "formats/file.h"

#include <setjmp.h>

enum { CHUNK_SIZE = 1 << 14 };

static json_malloc_t usual_malloc;
static json_free_t usual_free;
static _Thread_local lt_json_tree *growing;
static _Thread_local jmp_buf escape;

static void *allocate(size_t size)
{
    lt_json_tree *tree = growing;
    if (!tree)
        return usual_malloc(size);
    size = lt_round_up(size, sizeof(double));
    if (size > tree->left) {
        tree->left = lt_max(size, CHUNK_SIZE);
        if (!(tree->next = lt_arena_alloc(&tree->arena, tree->left, 1)))
            longjmp(escape, 1);
    }
    tree->left -= size;
    return tree->next + tree->left;
}

static void release(void *memory)
{
    if (!growing)
        usual_free(memory);
}

__attribute__((constructor)) static void step_in(void)
{
    json_get_alloc_funcs(&usual_malloc, &usual_free);
    json_set_alloc_funcs(allocate, release);
}

/* An allocator that the program has set since is left to do all the work. It may call ours, but
 * must get back what it gave, and not be jumped over. */
static bool is_in_charge(void)
{
    json_malloc_t current;
    json_get_alloc_funcs(&current, NULL);
    return current == allocate;
}

static void grow(lt_json_tree *tree, const char *text, size_t length, json_error_t *fault)
{
    growing = is_in_charge() ? tree : NULL;
    if (!setjmp(escape))
        tree->root =
            json_loadb(text, length, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, fault);
    growing = NULL;
}

latens_status lt_json_tree_parse(lt_json_tree *tree, const char *text, size_t length,
                                 const char *file, latens_error *error)
{
    size_t mark = lt_byte_order_mark(text, length);
    json_error_t fault = {0};
    *tree = (lt_json_tree){0};
    grow(tree, text + mark, length - mark, &fault);
    if (tree->root)
        return LATENS_OK;
    if (tree->arena.failed || !fault.text[0])
        return lt_fail_memory(error);
    bool cut = json_error_code(&fault) == json_error_premature_end_of_input;
    return lt_fail(error, LATENS_INPUT, "%s:%d:%d: %s: %s", file, fault.line, fault.column,
                   cut ? "the JSON is cut short" : "not valid JSON", fault.text);
}

void lt_json_tree_free(lt_json_tree *tree)
{
    if (!tree->arena.blocks)
        json_decref(tree->root);
    lt_arena_free(&tree->arena);
}

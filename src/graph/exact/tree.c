#include "graph/exact/tree.h"

#include "base/error.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* How many of a bucket's smallest tables are tried as the partner of the very smallest. */
enum { PARTNERS = 24 };

static const uint32_t no_node = UINT32_MAX;

typedef struct builder {
    const lt_part *part;
    const uint32_t *sizes;
    lt_tree tree;
    uint32_t *counts; /* beside tree.scopes: the leaves under the node that hold the variable */
    size_t scope_room, count_room;
    uint32_t *degree; /* the leaves in all that hold each variable */
    lt_arena scratch; /* its `failed` covers every allocation */
} builder;

static bool make_room(builder *b, size_t extra)
{
    size_t needed = b->tree.n_scoped + extra;
    if (needed > b->count_room &&
        !(lt_reserve(&b->tree.scopes, &b->scope_room, needed, sizeof(uint32_t)) &&
          lt_reserve(&b->counts, &b->count_room, needed, sizeof(uint32_t))))
        b->scratch.failed = true;
    return !b->scratch.failed;
}

static size_t most_nodes(const lt_part *part)
{
    return part->n_tables + 1 + part->n_leaves + part->n_variables;
}

static bool start_with_leaves(builder *b, const lt_part *part, const uint32_t *sizes)
{
    *b = (builder){.part = part, .sizes = sizes};
    lt_tree *tree = &b->tree;
    tree->unit = part->n_tables;
    tree->nodes = lt_alloc(most_nodes(part), sizeof(lt_node));
    b->degree = LT_ZEROED(&b->scratch, uint32_t, part->n_variables);
    b->scratch.failed |= !tree->nodes;
    if (!make_room(b, 4 * part->scope_start[part->n_tables]))
        return false;
    for (size_t t = 0; t < part->n_tables; t++) {
        lt_node node = {.child = {no_node, no_node}, .start = tree->n_scoped, .size = 1};
        for (size_t i = part->scope_start[t]; i < part->scope_start[t + 1]; i++) {
            uint32_t v = part->scopes[i];
            if (sizes[v] == 1)
                continue;
            b->counts[tree->n_scoped] = 1;
            tree->scopes[tree->n_scoped++] = v;
            b->degree[v] += t < part->n_leaves;
            node.size *= sizes[v];
            node.arity++;
        }
        tree->nodes[tree->n_nodes++] = node;
    }
    tree->nodes[tree->n_nodes++] = (lt_node){.child = {no_node, no_node}, .size = 1};
    return true;
}

static latens_status finish(builder *b, lt_tree *tree, latens_error *error)
{
    bool failed = b->scratch.failed;
    lt_free(b->counts);
    lt_arena_free(&b->scratch);
    lt_tree_free(failed ? &b->tree : tree);
    if (failed)
        return lt_fail_memory(error);
    *tree = b->tree;
    return LATENS_OK;
}

static uint32_t join(builder *b, uint32_t left, uint32_t right, lt_role role)
{
    lt_tree *tree = &b->tree;
    const lt_node *x = &tree->nodes[left], *y = &tree->nodes[right];
    if (!make_room(b, (size_t)x->arity + y->arity))
        return (uint32_t)tree->unit;
    lt_node node = {{left, right}, tree->n_scoped, 1, 1, 0, (uint8_t)role};
    size_t i = x->start, j = y->start, i_end = i + x->arity, j_end = j + y->arity, n_involved = 0;
    for (; i < i_end || j < j_end; n_involved++) {
        uint32_t from_x = i < i_end ? tree->scopes[i] : UINT32_MAX;
        uint32_t from_y = j < j_end ? tree->scopes[j] : UINT32_MAX;
        uint32_t v = from_x < from_y ? from_x : from_y;
        uint32_t count = (from_x == v ? b->counts[i++] : 0) + (from_y == v ? b->counts[j++] : 0);
        node.operations *= b->sizes[v];
        if (count == b->degree[v] && b->part->roles[v] == role)
            continue;
        b->counts[tree->n_scoped] = count;
        tree->scopes[tree->n_scoped++] = v;
        node.size *= b->sizes[v];
        node.arity++;
    }
    tree->width = lt_max(tree->width + 1, n_involved) - 1;
    tree->operations += node.operations;
    tree->time += lt_node_time(node.operations, node.size);
    tree->nodes[tree->n_nodes] = node;
    return (uint32_t)tree->n_nodes++;
}

/* ---- From an order ---- */

typedef struct member {
    double size;
    uint32_t node;
} member;

static int larger_first(const void *left, const void *right)
{
    const member *a = left, *b = right;
    return a->size != b->size ? (a->size < b->size ? 1 : -1) : a->node < b->node ? -1 : 1;
}

static double union_size(const builder *b, uint32_t small, uint32_t large)
{
    lt_scope x = lt_node_scope(&b->tree, small), y = lt_node_scope(&b->tree, large);
    double size = b->tree.nodes[large].size;
    for (size_t i = 0, j = 0; i < x.arity; i++) {
        while (j < y.arity && y.variables[j] < x.variables[i])
            j++;
        if (j == y.arity || y.variables[j] != x.variables[i])
            size *= b->sizes[x.variables[i]];
    }
    return size;
}

/* Joins the smallest table to the partner that makes the least product, until one is left. */
static uint32_t join_bucket(builder *b, member *members, size_t count, lt_role role)
{
    if (count == 1)
        return join(b, members[0].node, (uint32_t)b->tree.unit, role);
    if (count > 2)
        qsort(members, count, sizeof *members, larger_first);
    for (; count > 1; count--) {
        uint32_t smallest = members[count - 1].node;
        size_t first = count > PARTNERS ? count - PARTNERS : 0, best = count - 2;
        double least = INFINITY;
        for (size_t i = count - 1; count > 2 && i-- > first && members[i].size < least;) {
            double size = union_size(b, smallest, members[i].node);
            best = size < least ? i : best;
            least = fmin(size, least);
        }
        uint32_t node = join(b, members[best].node, smallest, role);
        member joined = {b->tree.nodes[node].size, node};
        for (; best > first && members[best - 1].size < joined.size; best--)
            members[best] = members[best - 1];
        members[best] = joined;
    }
    return members[0].node;
}

/* Bucket i holds the tables whose first variable to go is order[i]; the last holds the rest. */
typedef struct buckets {
    uint32_t *position, *head, *next;
    uint32_t last;
} buckets;

static void file_node(buckets *buckets, const lt_tree *tree, uint32_t node)
{
    lt_scope scope = lt_node_scope(tree, node);
    size_t bucket = buckets->last;
    for (size_t i = 0; i < scope.arity; i++)
        bucket = lt_min(bucket, buckets->position[scope.variables[i]]);
    buckets->next[node] = buckets->head[bucket];
    buckets->head[bucket] = node;
}

static void eliminate(builder *b, const lt_ordering *ordering, buckets *buckets, member *members)
{
    const lt_part *part = b->part;
    memset(buckets->position, 0xff, part->n_variables * sizeof(uint32_t));
    memset(buckets->head, 0xff, (ordering->count + 1) * sizeof(uint32_t));
    for (uint32_t i = 0; i < ordering->count; i++)
        buckets->position[ordering->order[i]] = i;
    for (uint32_t leaf = 0; leaf < part->n_leaves; leaf++)
        file_node(buckets, &b->tree, leaf);

    lt_role role = LT_SUMMED;
    for (size_t i = 0; i <= ordering->count && !b->scratch.failed; i++) {
        role = i < ordering->count ? part->roles[ordering->order[i]] : role;
        size_t count = 0;
        for (uint32_t node = buckets->head[i]; node != no_node; node = buckets->next[node])
            members[count++] = (member){b->tree.nodes[node].size, node};
        bool is_root = i == ordering->count && count == 1 && members[0].node > b->tree.unit;
        if (count && !is_root)
            file_node(buckets, &b->tree, join_bucket(b, members, count, role));
    }
}

latens_status lt_tree_from_order(const lt_ordering *ordering, lt_tree *tree, latens_error *error)
{
    const lt_part *part = ordering->part;
    builder b;
    if (start_with_leaves(&b, part, ordering->sizes)) {
        buckets buckets = {
            .position = LT_NEW(&b.scratch, uint32_t, part->n_variables),
            .head = LT_NEW(&b.scratch, uint32_t, ordering->count + 1),
            .next = LT_NEW(&b.scratch, uint32_t, most_nodes(part)),
            .last = (uint32_t)ordering->count,
        };
        member *members = LT_NEW(&b.scratch, member, part->n_leaves);
        if (!b.scratch.failed)
            eliminate(&b, ordering, &buckets, members);
    }
    return finish(&b, tree, error);
}

/* ---- From another tree's links ---- */

static void copy_links(builder *b, const lt_tree *links, uint32_t *parents_first, uint32_t *number)
{
    size_t count = 0;
    parents_first[count++] = (uint32_t)links->n_nodes - 1;
    for (size_t i = 0; i < count; i++) {
        for (size_t side = 0; side < 2; side++) {
            uint32_t child = links->nodes[parents_first[i]].child[side];
            if (child > links->unit)
                parents_first[count++] = child;
            else
                number[child] = child;
        }
    }
    while (count--) {
        const lt_node *node = &links->nodes[parents_first[count]];
        number[parents_first[count]] =
            join(b, number[node->child[0]], number[node->child[1]], node->role);
    }
}

latens_status lt_tree_rebuild(const lt_part *part, const uint32_t *sizes, const lt_tree *links,
                              lt_tree *tree, latens_error *error)
{
    builder b;
    if (start_with_leaves(&b, part, sizes)) {
        uint32_t *parents_first = LT_NEW(&b.scratch, uint32_t, links->n_nodes);
        uint32_t *number = LT_NEW(&b.scratch, uint32_t, links->n_nodes);
        if (!b.scratch.failed)
            copy_links(&b, links, parents_first, number);
    }
    return finish(&b, tree, error);
}

void lt_tree_free(lt_tree *tree)
{
    lt_free(tree->nodes);
    lt_free(tree->scopes);
    *tree = (lt_tree){0};
}

#include "graph/exact/anneal.h"

#include "base/error.h"
#include "base/monitor.h"

#include <math.h>
#include <string.h>

/* Past MOST_WORDS a move costs too much, and the sets would take quadratic memory. */
enum { MOST_WORDS = 64, LEAST_SWEEPS = 8, STAGES = 16, MOVES_BETWEEN_CHECKS = 1 << 16 };

static const uint32_t unused = UINT32_MAX;

/* The top of a tree. Below it are subtrees in which no table is larger than those it came from. */
typedef struct region {
    lt_annealing annealing;
    size_t count;
    uint32_t *origin; /* each node's number in the tree */
    uint32_t *bit;    /* of each variable */
    uint32_t word_steps[MOST_WORDS];
} region;

static void collect_nodes(region *r, const lt_tree *tree, lt_arena *arena)
{
    uint32_t *number = LT_NEW(arena, uint32_t, tree->n_nodes);
    if (!number)
        return;
    size_t n_inner = 0;
    for (size_t i = 0; i < tree->n_nodes; i++) {
        const lt_node *node = &tree->nodes[i];
        bool moves =
            i > tree->unit &&
            (number[node->child[0]] != unused || number[node->child[1]] != unused ||
             node->size > fmax(tree->nodes[node->child[0]].size, tree->nodes[node->child[1]].size));
        number[i] = moves ? (uint32_t)n_inner++ : unused;
    }
    lt_moving_node *nodes = r->annealing.nodes = LT_NEW(arena, lt_moving_node, 2 * n_inner + 1);
    r->origin = LT_NEW(arena, uint32_t, 2 * n_inner + 1);
    r->count = r->annealing.n_inner = n_inner;
    for (uint32_t i = (uint32_t)tree->unit; i < tree->n_nodes && !arena->failed; i++) {
        if (number[i] == unused)
            continue;
        const lt_node *node = &tree->nodes[i];
        r->origin[number[i]] = i;
        nodes[number[i]] = (lt_moving_node){.size = node->size,
                                            .time = lt_node_time(node->operations, node->size),
                                            .role = node->role};
        for (size_t side = 0; side < 2; side++) {
            uint32_t child = number[node->child[side]];
            if (child == unused) {
                child = (uint32_t)r->count++;
                r->origin[child] = node->child[side];
                nodes[child] = (lt_moving_node){.role = LT_KEPT};
            }
            nodes[number[i]].child[side] = child;
        }
    }
}

/* Returns false if the variables need too many words. */
static bool assign_bits(region *r, const lt_tree *tree, const uint32_t *sizes)
{
    uint32_t word_size[MOST_WORDS], taken[MOST_WORDS];
    size_t n_words = 0;
    for (size_t i = r->annealing.n_inner; i < r->count; i++) {
        lt_scope scope = lt_node_scope(tree, r->origin[i]);
        for (size_t j = 0; j < scope.arity; j++) {
            uint32_t v = scope.variables[j], w = 0;
            if (r->bit[v] != unused)
                continue;
            while (w < n_words && (word_size[w] != sizes[v] || taken[w] == 64))
                w++;
            if (w == MOST_WORDS)
                return false;
            if (w == n_words) {
                word_size[n_words++] = sizes[v];
                taken[w] = 0;
                r->word_steps[w] = (uint32_t)lround(LT_STEPS_PER_BIT * log2(sizes[v]));
            }
            r->bit[v] = 64 * w + taken[w]++;
        }
    }
    r->annealing.n_words = n_words;
    r->annealing.word_steps = r->word_steps;
    return true;
}

static bool start_region(region *r, const lt_part *part, const uint32_t *sizes, const lt_tree *tree,
                         lt_arena *arena)
{
    lt_annealing *annealing = &r->annealing;
    collect_nodes(r, tree, arena);
    r->bit = LT_NEW(arena, uint32_t, part->n_variables);
    if (arena->failed || annealing->n_inner < 2)
        return false;
    memset(r->bit, 0xff, part->n_variables * sizeof *r->bit);
    if (!assign_bits(r, tree, sizes))
        return false;
    annealing->sets = LT_ZEROED(arena, uint64_t, r->count * annealing->n_words);
    for (size_t i = 0; i < r->count && annealing->sets; i++) {
        lt_scope scope = lt_node_scope(tree, r->origin[i]);
        for (size_t j = 0; j < scope.arity; j++) {
            uint32_t bit = r->bit[scope.variables[j]];
            annealing->sets[i * annealing->n_words + bit / 64] |= (uint64_t)1 << bit % 64;
        }
    }
    for (size_t i = 0; i < LT_STEPS_PER_BIT; i++)
        annealing->step_powers[i] = exp2((double)i / LT_STEPS_PER_BIT);
    return !arena->failed;
}

static double region_time(const lt_annealing *annealing)
{
    double time = 0;
    for (size_t i = 0; i < annealing->n_inner; i++)
        time += annealing->nodes[i].time;
    return time;
}

/* A move that multiplies its two nodes' time by r is taken with probability r^(-1 / temperature).
 * Longer runs start hotter, since they have the time to find their way back. */
static latens_status cool(lt_annealing *annealing, size_t n_sweeps, latens_error *error)
{
    double hottest = 0.1 + 0.012 * log2((double)n_sweeps);
    double exponentials[LT_THRESHOLDS];
    for (size_t i = 0; i < LT_THRESHOLDS; i++)
        exponentials[i] = -log(((double)i + 0.5) / LT_THRESHOLDS);
    size_t n_stages = lt_min(STAGES, n_sweeps / 4);
    size_t per_check = MOVES_BETWEEN_CHECKS / annealing->n_inner + 1;
    for (size_t stage = n_stages; stage--;) {
        double temperature = hottest * (double)stage / (double)(n_stages - 1);
        for (size_t i = 0; i < LT_THRESHOLDS; i++)
            annealing->thresholds[i] = exp(temperature * exponentials[i]);
        for (size_t left = n_sweeps / n_stages; left; left -= lt_min(left, per_check)) {
            LT_KERNELS(lt_anneal_kernels)->sweep(annealing, lt_min(left, per_check));
            if (lt_check_cancel(error))
                return LATENS_CANCELLED;
        }
    }
    return LATENS_OK;
}

latens_status lt_tree_anneal(const lt_part *part, const uint32_t *sizes, double work, uint64_t seed,
                             lt_tree *tree, latens_error *error)
{
    lt_arena arena = {0};
    region r = {.annealing.random = seed};
    lt_annealing *annealing = &r.annealing;
    latens_status status = LATENS_OK;
    if (start_region(&r, part, sizes, tree, &arena)) {
        double sweep_work = (double)annealing->n_inner * (12 + 1.2 * (double)annealing->n_words);
        double before = region_time(annealing);
        if (work >= LEAST_SWEEPS * sweep_work)
            status = cool(annealing, (size_t)(work / sweep_work), error);
        if (!status && region_time(annealing) < before) {
            for (size_t i = 0; i < annealing->n_inner; i++) {
                for (size_t side = 0; side < 2; side++)
                    tree->nodes[r.origin[i]].child[side] =
                        r.origin[annealing->nodes[i].child[side]];
            }
            status = lt_tree_rebuild(part, sizes, tree, tree, error);
        }
    }
    status = arena.failed ? lt_fail_memory(error) : status;
    lt_arena_free(&arena);
    return status;
}

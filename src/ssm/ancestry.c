#include "ssm/ancestry.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "ssm/weights.h"

#include <string.h>

/* Generations that may gather between prunings even while the tree is small. */
enum { SLACK = 4 };
/* Fewer nodes than this are copied by one thread. */
enum { LEAST_FOR_THREADS = 8192 };

static size_t node_size(const lt_ancestry *tree)
{
    return tree->n_values * sizeof(double) + sizeof(int32_t);
}

static bool allocate(const lt_ancestry *tree, size_t n, bool has_parents, lt_generation *generation)
{
    double *values = lt_alloc(n, node_size(tree) - (has_parents ? 0 : sizeof(int32_t)));
    if (values)
        *generation = (lt_generation){
            n, values, has_parents ? (int32_t *)(values + n * tree->n_values) : NULL};
    return values;
}

/* Lists the nodes that have children in `kept`, and points the children at their places in it. */
static size_t find_parents(lt_generation *children, size_t n, int32_t *places, int32_t *kept)
{
    memset(places, 0, n * sizeof *places);
    for (size_t i = 0; i < children->n; i++)
        places[children->parents[i]] = 1;
    int32_t n_kept = 0;
    for (size_t i = 0; i < n; i++) {
        int32_t has_child = places[i];
        places[i] = n_kept;
        kept[n_kept] = (int32_t)i;
        n_kept += has_child;
    }
    for (size_t i = 0; (size_t)n_kept < n && i < children->n; i++)
        children->parents[i] = places[children->parents[i]];
    return (size_t)n_kept;
}

/* Generations with no resampling between them, which all keep the same places. */
struct stretch {
    const lt_ancestry *tree;
    lt_generation *generations;
    const int32_t *kept;
    size_t n_kept;
};

static latens_status shrink(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker;
    const struct stretch *stretch = context;
    lt_generation *old = &stretch->generations[task], smaller;
    size_t n = stretch->n_kept;
    if (!allocate(stretch->tree, n, old->parents, &smaller))
        return lt_fail_memory(error);
    for (size_t v = 0; v < stretch->tree->n_values; v++)
        LT_KERNELS(lt_weight_kernels)
            ->gather(old->values + v * old->n, stretch->kept, n, smaller.values + v * n);
    for (size_t i = 0; smaller.parents && i < n; i++)
        smaller.parents[i] = old->parents[stretch->kept[i]];
    lt_free(old->values);
    *old = smaller;
    return LATENS_OK;
}

/* The first generation of the stretch that ends just before `end`. */
static size_t start_of_stretch(const lt_ancestry *tree, size_t end)
{
    size_t start = end - (end > 0);
    while (start && !tree->generations[start].parents)
        start--;
    return start;
}

latens_status lt_ancestry_prune(lt_ancestry *tree, latens_error *error)
{
    for (size_t end = start_of_stretch(tree, tree->n_generations), start; end; end = start) {
        start = start_of_stretch(tree, end);
        size_t n = tree->generations[start].n, count = end - start;
        int32_t *kept = tree->places + n;
        struct stretch stretch = {tree, tree->generations + start, kept,
                                  find_parents(&tree->generations[end], n, tree->places, kept)};
        if (stretch.n_kept == n && end <= tree->pruned_generations)
            break;
        if (stretch.n_kept == n)
            continue;
        size_t n_workers = n * count < LEAST_FOR_THREADS ? 1 : lt_workers_for(count);
        latens_status status = lt_parallel_for(count, n_workers, shrink, &stretch, error);
        if (status)
            return status;
        tree->n_nodes -= count * (n - stretch.n_kept);
    }
    tree->pruned_nodes = tree->n_nodes;
    tree->pruned_generations = tree->n_generations;
    return LATENS_OK;
}

latens_status lt_ancestry_add(lt_ancestry *tree, const double *const *values, size_t n,
                              const int32_t *parents, latens_error *error)
{
    if (!tree->places)
        tree->places = lt_alloc(2 * n, sizeof *tree->places);
    lt_generation added;
    if (!tree->places ||
        !lt_reserve(&tree->generations, &tree->capacity, tree->n_generations + 1, sizeof added) ||
        !allocate(tree, n, parents, &added))
        return lt_fail_memory(error);
    for (size_t v = 0; v < tree->n_values; v++)
        memcpy(added.values + v * n, values[v], n * sizeof(double));
    if (parents)
        memcpy(added.parents, parents, n * sizeof *parents);
    tree->generations[tree->n_generations++] = added;
    tree->n_nodes += n;
    bool due = parents && tree->n_nodes > 2 * tree->pruned_nodes + SLACK * n;
    return due ? lt_ancestry_prune(tree, error) : LATENS_OK;
}

static void archive_generation(lt_archive *archive, lt_ancestry *tree, size_t g, size_t most)
{
    lt_generation *nodes = &tree->generations[g];
    size_t n = archive->reading ? 0 : nodes->n;
    bool has_parents = !archive->reading && nodes->parents;
    lt_archive_size(archive, "nodes", &n, most);
    lt_archive_flag(archive, "has parents", &has_parents);
    if (!lt_archive_require(archive, n && (g ? has_parents || n == nodes[-1].n : !has_parents),
                            "nodes"))
        return;
    if (archive->reading) {
        if (!lt_archive_allocated(archive, allocate(tree, n, has_parents, nodes)))
            return;
        tree->n_generations++;
        tree->n_nodes += n;
    }
    lt_archive_doubles(archive, "values", nodes->values, n * tree->n_values);
    if (has_parents)
        lt_archive_ints(archive, "parents", nodes->parents, n, 0, (int32_t)nodes[-1].n - 1);
}

void lt_ancestry_archive(lt_archive *archive, lt_ancestry *tree, size_t n_generations, size_t n)
{
    lt_archive_size(archive, "pruned nodes", &tree->pruned_nodes, SIZE_MAX / 4);
    lt_archive_size(archive, "pruned generations", &tree->pruned_generations, n_generations);
    if (lt_archive_restoring(archive))
        lt_archive_allocated(archive, lt_reserve(&tree->generations, &tree->capacity,
                                                 n_generations + 1, sizeof *tree->generations));
    for (size_t g = 0; g < n_generations && !archive->status; g++)
        archive_generation(archive, tree, g, n);
    if (!archive->status && n_generations)
        lt_archive_require(archive, tree->generations[n_generations - 1].n == n, "nodes");
}

size_t lt_ancestry_bytes(const lt_ancestry *tree)
{
    return tree->n_nodes * node_size(tree) + tree->capacity * sizeof *tree->generations;
}

void lt_ancestry_free(lt_ancestry *tree)
{
    for (size_t g = 0; g < tree->n_generations; g++)
        lt_free(tree->generations[g].values);
    lt_free(tree->generations);
    lt_free(tree->places);
    *tree = (lt_ancestry){.n_values = tree->n_values};
}

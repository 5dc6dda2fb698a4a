#include "graph/exact/anneal.h"

#include <string.h>

LT_INLINE double size_from_steps(const lt_annealing *annealing, uint32_t steps)
{
    uint64_t exponent = (1023 + (uint64_t)lt_min(steps / LT_STEPS_PER_BIT, 900)) << 52;
    double power;
    memcpy(&power, &exponent, sizeof power);
    return power * annealing->step_powers[steps % LT_STEPS_PER_BIT];
}

LT_INLINE void try_rotation(lt_annealing *annealing, size_t top, uint32_t random)
{
    lt_moving_node *nodes = annealing->nodes, *parent = &nodes[top];
    size_t side = random & 1, leaving = random >> 1 & 1;
    side ^= nodes[parent->child[side]].role != parent->role;
    lt_moving_node *middle = &nodes[parent->child[side]];
    if (middle->role != parent->role)
        return;

    size_t n_words = annealing->n_words;
    const uint64_t *a = annealing->sets + middle->child[!leaving] * n_words;
    const uint64_t *b = annealing->sets + middle->child[leaving] * n_words;
    const uint64_t *c = annealing->sets + parent->child[!side] * n_words;
    const uint64_t *above = annealing->sets + top * n_words;
    uint32_t lower = 0, between = 0, upper = 0;
    for (size_t w = 0; w < n_words; w++) {
        uint64_t involved = a[w] | c[w], kept = involved & (b[w] | above[w]);
        lower += annealing->word_steps[w] * (uint32_t)__builtin_popcountll(involved);
        between += annealing->word_steps[w] * (uint32_t)__builtin_popcountll(kept);
        upper += annealing->word_steps[w] * (uint32_t)__builtin_popcountll(kept | b[w]);
    }
    double size = size_from_steps(annealing, between);
    double lower_time = lt_node_time(size_from_steps(annealing, lower), size);
    double upper_time = lt_node_time(size_from_steps(annealing, upper), parent->size);
    double threshold = annealing->thresholds[(random >> 2) % LT_THRESHOLDS];
    if (lower_time + upper_time > (middle->time + parent->time) * threshold)
        return;

    uint64_t *scope = annealing->sets + parent->child[side] * n_words;
    for (size_t w = 0; w < n_words; w++)
        scope[w] = (a[w] | c[w]) & (b[w] | above[w]);
    uint32_t moved = middle->child[leaving];
    middle->child[leaving] = parent->child[!side];
    parent->child[!side] = moved;
    middle->size = size;
    middle->time = lower_time;
    parent->time = upper_time;
}

static void sweep(lt_annealing *annealing, size_t n_sweeps)
{
    /* A move needs 8 bits of no great quality: the top of Knuth's 64-bit congruential generator. */
    uint64_t random = annealing->random;
    while (n_sweeps--) {
        for (size_t node = 0; node < annealing->n_inner; node++) {
            random = random * 6364136223846793005U + 1442695040888963407U;
            try_rotation(annealing, node, (uint32_t)(random >> 56));
        }
    }
    annealing->random = random;
}

const struct lt_anneal_kernels LT_KERNEL(lt_anneal_kernels) = {.sweep = sweep};

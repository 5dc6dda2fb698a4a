#include "ssm/weights.h"

#include <math.h>
#include <string.h>

lt_weights lt_weights_new(size_t n, lt_arena *arena)
{
    size_t n_blocks = lt_ceil_div(n, LT_BLOCK);
    return (lt_weights){.n = n,
                        .n_blocks = n_blocks,
                        .log_weights = LT_NEW(arena, double, lt_round_up(n, LT_MOST_LANES)),
                        .blocks = LT_NEW(arena, lt_block_weight, n_blocks),
                        .scales = LT_NEW(arena, double, n_blocks)};
}

void lt_weights_copy(lt_weights *to, const lt_weights *from)
{
    memcpy(to->log_weights, from->log_weights, from->n * sizeof *to->log_weights);
    memcpy(to->blocks, from->blocks, from->n_blocks * sizeof *to->blocks);
    memcpy(to->scales, from->scales, from->n_blocks * sizeof *to->scales);
    to->total = from->total;
    to->ess = from->ess;
}

void lt_weights_level(lt_weights *weights)
{
    for (size_t b = 0; b < weights->n_blocks; b++)
        weights->blocks[b].log_scale = 0;
    weights->total = weights->ess = (double)weights->n;
}

double lt_weights_combine(lt_weights *weights)
{
    double top = -INFINITY;
    for (size_t b = 0; b < weights->n_blocks; b++)
        top = weights->blocks[b].log_scale > top ? weights->blocks[b].log_scale : top;
    if (top == -INFINITY) {
        weights->total = weights->ess = 0;
        return top;
    }
    double total = 0, squares = 0;
    for (size_t b = 0; b < weights->n_blocks; b++) {
        lt_block_weight *block = &weights->blocks[b];
        block->log_scale -= top;
        double scale = weights->scales[b] = exp(block->log_scale);
        total += scale * block->sum;
        squares += scale * scale * block->sum_squares;
    }
    double growth = top + log(total / weights->total);
    weights->total = total;
    weights->ess = total * total / squares;
    return growth;
}

void lt_weights_expand(const lt_weights *weights, double total, double *out)
{
    for (size_t b = 0, start = 0; b < weights->n_blocks; b++, start += LT_BLOCK) {
        LT_KERNELS(lt_weight_kernels)
            ->expand(weights->log_weights + start, lt_min(LT_BLOCK, weights->n - start),
                     weights->scales[b] * (total / weights->total), out + start);
    }
}

void lt_moments_add(lt_moments *moments, lt_moments part, double scale)
{
    double weight = part.weight * scale;
    if (weight == 0)
        return;
    if (moments->weight == 0) {
        *moments = (lt_moments){weight, part.mean, part.squares * scale};
        return;
    }
    double total = moments->weight + weight, gap = part.mean - moments->mean;
    double share = weight / total, rest = moments->weight / total;
    if (isfinite(gap)) {
        moments->squares += part.squares * scale + gap * (gap * (moments->weight * share));
        /* From the heavier side, so that a remote part of no weight costs no digits. */
        moments->mean = share < rest ? moments->mean + gap * share : part.mean - gap * rest;
    } else {
        bool alike = part.mean == moments->mean;
        moments->mean = isfinite(part.mean) && isfinite(moments->mean)
                            ? moments->mean * rest + part.mean * share
                            : moments->mean + part.mean;
        moments->squares += isnan(moments->mean) ? NAN : alike ? part.squares : INFINITY;
    }
    moments->weight = total;
}

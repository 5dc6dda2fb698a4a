#include "graph/exact/tensor.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

/* In bits. Entries stay within 2^-SAFE to 2^SAFE, which leaves room to add up a whole table. Logs
 * become plain numbers only if two such tables could then be multiplied. */
enum { SAFE = 980, PLAIN_RANGE = 900, NEAR_CENTRE = 32 };

static const struct lt_tensor_kernels *kernels(void)
{
    return LT_KERNELS(lt_tensor_kernels);
}

/* floor(log2(x)), for a positive x. */
static int exponent_of(double x)
{
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits >> 52 ? (int)(bits >> 52) - 1023 : ilogb(x);
}

static int bits_to_count(size_t count)
{
    return count > 1 ? 64 - __builtin_clzll(count - 1) : 0;
}

static void to_logs(lt_tensor *tensor, size_t size, double *logs)
{
    kernels()->log(tensor->values, size, logs);
    tensor->values = logs;
    tensor->logs = true;
}

/* Makes the bounds tight, and roughly equal and opposite. */
static void centre(lt_tensor *tensor, size_t size, lt_scale *scale)
{
    double least, most;
    kernels()->measure(tensor->values, size, 0, &least, &most);
    int low = most > 0 ? exponent_of(least) : 0, high = most > 0 ? exponent_of(most) + 1 : 0;
    if (high - low > 2 * SAFE) {
        to_logs(tensor, size, tensor->values);
        return;
    }
    int middle = (low + high) / 2;
    middle = abs(middle) < NEAR_CENTRE ? 0 : middle < -1022 ? -1022 : middle > 1022 ? 1022 : middle;
    if (middle)
        kernels()->rescale(tensor->values, size, ldexp(1, -middle), 0);
    scale->twos += middle;
    tensor->low = (int16_t)(low - middle);
    tensor->high = (int16_t)(high - middle);
}

/* Shifts logs so that the greatest is 0, and makes them plain if they span at most `range` bits. */
static void shift_logs(lt_tensor *tensor, size_t size, double range, lt_scale *scale)
{
    double least, most;
    kernels()->measure(tensor->values, size, -INFINITY, &least, &most);
    if (most == -INFINITY)
        least = most = 0;
    kernels()->rescale(tensor->values, size, 1, -most);
    scale->log += most;
    double bits = (most - least) / M_LN2;
    if (bits <= range) {
        kernels()->exp(tensor->values, size);
        *tensor = (lt_tensor){.values = tensor->values, .low = (int16_t)(-2 - bits)};
    }
}

/* Brings an unshared table into its best form for sums of products. */
static void settle(lt_tensor *tensor, size_t size, lt_scale *scale)
{
    if (tensor->logs)
        shift_logs(tensor, size, PLAIN_RANGE, scale);
    if (!tensor->logs && (tensor->low < -2 * NEAR_CENTRE || tensor->high > 0))
        centre(tensor, size, scale);
}

void lt_tensor_share(lt_tensor *tensor, size_t size, bool prefer_logs, lt_scale *scale)
{
    tensor->low = INT16_MIN;
    tensor->high = INT16_MAX;
    if (!prefer_logs)
        settle(tensor, size, scale);
    else if (!tensor->logs)
        to_logs(tensor, size, tensor->values);
    tensor->shared = true;
}

bool lt_tensors_fit(const lt_tensor *a, const lt_tensor *b, size_t n_terms)
{
    return !a->logs && !b->logs && a->low + b->low >= -SAFE &&
           a->high + b->high + bits_to_count(n_terms) <= SAFE;
}

void lt_tensor_workspace_free(lt_tensor_workspace *workspace)
{
    lt_arena_free(&workspace->kernel.arena);
    lt_arena_free(&workspace->logs[0].arena);
    lt_arena_free(&workspace->logs[1].arena);
}

/* The operand's logs: in place, or in the workspace if it is shared. NULL if memory ran out. */
static const double *logs_of(lt_tensor *tensor, size_t size, lt_workspace *workspace)
{
    lt_tensor copy = *tensor, *changed = tensor->shared ? &copy : tensor;
    if (!tensor->logs) {
        double *logs = tensor->shared ? lt_workspace_reserve(workspace, size) : tensor->values;
        if (!logs)
            return NULL;
        to_logs(changed, size, logs);
    }
    return changed->values;
}

latens_status lt_tensor_contract(const lt_contraction *contraction, lt_role role, lt_tensor *a,
                                 lt_tensor *b, lt_tensor *c, lt_tensor_workspace *workspace,
                                 latens_error *error)
{
    bool plain = role == LT_SUMMED && lt_tensors_fit(a, b, contraction->n_terms);
    if (role == LT_SUMMED && !plain) {
        if (!a->shared)
            settle(a, contraction->size[LT_A], &workspace->scale);
        if (!b->shared)
            settle(b, contraction->size[LT_B], &workspace->scale);
        plain = lt_tensors_fit(a, b, contraction->n_terms);
    }
    lt_operands operands = {a->values, b->values, c->values, LT_SUM_PRODUCT};
    *c = (lt_tensor){.values = c->values, .logs = !plain};
    if (plain) {
        c->low = (int16_t)(a->low + b->low);
        c->high = (int16_t)(a->high + b->high + bits_to_count(contraction->n_terms));
    } else {
        operands.a = logs_of(a, contraction->size[LT_A], &workspace->logs[0]);
        operands.b = logs_of(b, contraction->size[LT_B], &workspace->logs[1]);
        operands.algebra = role == LT_SUMMED ? LT_LOG_SUM : LT_MAX_PLUS;
        if (!operands.a || !operands.b)
            return lt_fail_memory(error);
    }
    return lt_contraction_run(contraction, operands, &workspace->kernel, error);
}

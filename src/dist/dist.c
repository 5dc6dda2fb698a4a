#include "dist/dist.h"

#include "base/number.h"
#include "dist/methods.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

const lt_dist_family *lt_dist_get(lt_dist_id id)
{
    return LT_KERNELS(lt_dist_table)->families[id];
}

const lt_dist_family *lt_dist_find(const char *name, size_t length)
{
    for (lt_dist_id id = 0; id < LT_DIST_COUNT; id++) {
        const lt_dist_family *family = lt_dist_get(id);
        if (strlen(family->name) == length && !memcmp(family->name, name, length))
            return family;
    }
    return NULL;
}

size_t lt_dist_argument_count(const lt_dist_family *family, size_t dim)
{
    size_t count = 0;
    for (size_t p = 0; p < family->n_parameters; p++)
        count += lt_dist_rank_size(family->parameters[p].rank, dim);
    return count;
}

size_t lt_dist_work_size(const lt_dist_family *family, size_t dim)
{
    return family->methods->work_size ? family->methods->work_size(dim) : 0;
}

bool lt_dist_domain_holds(lt_dist_domain domain, double x)
{
    lt_dist_bounds bounds = lt_dist_domain_bounds(domain, false);
    return x >= bounds.low && x <= bounds.high && (!bounds.whole || x == floor(x));
}

const char *lt_dist_domain_text(lt_dist_domain domain)
{
    static const char *const texts[] = {
        [LT_DIST_FINITE] = "a finite number",
        [LT_DIST_EXTENDED] = "a number",
        [LT_DIST_POSITIVE] = "positive and finite",
        [LT_DIST_NONNEGATIVE] = "finite and not negative",
        [LT_DIST_SCALE] = "positive and finite",
        [LT_DIST_PROBABILITY] = "between 0 and 1",
        [LT_DIST_WHOLE] = "a whole number that is not negative",
    };
    return texts[domain];
}

void lt_dist_fault_text(const lt_dist_family *family, size_t dim, const lt_dist_fault *fault,
                        char *text, size_t size)
{
    const lt_dist_parameter *parameter = &family->parameters[fault->parameter];
    char part[80] = "";
    if (fault->component == LT_DIST_WHOLE_ARGUMENT)
        (void)snprintf(part, sizeof part, "the sum of ");
    else if (parameter->rank == LT_DIST_VECTOR)
        (void)snprintf(part, sizeof part, "element %zu of ", fault->component);
    else if (parameter->rank == LT_DIST_MATRIX)
        (void)snprintf(part, sizeof part, "row %zu, column %zu of ", fault->component / dim,
                       fault->component % dim);
    (void)snprintf(text, size, "%s%s's %s is %s, but it must be %s", part, family->name,
                   parameter->name, lt_format_number(fault->value).chars, fault->must_be);
}

static lt_dist_span span_of(const lt_dist_block *block, double *const *out)
{
    return (lt_dist_span){
        .dim = block->dim, .n = block->n, .args = block->args, .work = block->work, .out = out};
}

bool lt_dist_sample(const lt_dist_block *block, lt_source source, double *const *out,
                    lt_dist_fault *fault)
{
    lt_dist_span call = span_of(block, out);
    call.drawing = true;
    call.source = source;
    return LT_KERNELS(lt_dist_kernels)->run(block->family, &call, block->log_weights, fault);
}

bool lt_dist_log_density(const lt_dist_block *block, const lt_dist_operand *value, double *out,
                         lt_dist_fault *fault)
{
    lt_dist_span call = span_of(block, &out);
    call.value = value;
    return LT_KERNELS(lt_dist_kernels)->run(block->family, &call, block->log_weights, fault);
}

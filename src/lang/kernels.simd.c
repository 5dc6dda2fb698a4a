/* Each operation of the language as one pass over a block. */
#include "lang/code.h"
#include "numeric/normal.h"
#include "simd/vmath.h"

/* Reads an operand a vector at a time. A shared one is a single vector with a stride of 0, so one
 * loop serves every mix of operands. */
typedef struct {
    const double *at;
    size_t stride;
} cursor;

LT_INLINE cursor open_operand(const code_frame *frame, code_operand operand, vec *spare)
{
    if (operand.varies)
        return (cursor){frame->arrays[operand.index], VEC_LANES};
    *spare = vec_splat(frame->slots[operand.index]);
    return (cursor){(const double *)spare, 0};
}

LT_INLINE vec advance(cursor *operand)
{
    vec values = vec_load(operand->at);
    operand->at += operand->stride;
    return values;
}

LT_INLINE void map(const code_frame *frame, const code_instruction *instruction, double *out,
                   size_t arity, vec (*function)(vec, vec, vec))
{
    vec spares[3];
    const code_operand *operands = instruction->operands;
    cursor a = open_operand(frame, operands[0], &spares[0]);
    cursor b = arity > 1 ? open_operand(frame, operands[1], &spares[1]) : a;
    cursor c = arity > 2 ? open_operand(frame, operands[2], &spares[2]) : a;
    for (const double *end = out + frame->n; out < end; out += VEC_LANES)
        vec_store(out, function(advance(&a), advance(&b), advance(&c)));
}

LT_INLINE vec single_operand(const code_single *places, size_t k, size_t i)
{
    return vec_splat(places->in[k][i & places->masks[k]]);
}

/* Defines the kernels `name` and `name_single` from an expression in the vectors a, b and c. */
#define ELEMENTWISE(name, arity, expression)                                                       \
    LT_INLINE vec name##_lanes(vec a, __attribute__((unused)) vec b,                               \
                               __attribute__((unused)) vec c)                                      \
    {                                                                                              \
        return expression;                                                                         \
    }                                                                                              \
    static void name(const code_frame *frame, const code_instruction *instruction, double *out)    \
    {                                                                                              \
        map(frame, instruction, out, arity, name##_lanes);                                         \
    }                                                                                              \
    static void name##_single(const code_single *places, size_t i)                                 \
    {                                                                                              \
        places->out[i] = name##_lanes(single_operand(places, 0, i), single_operand(places, 1, i),  \
                                      single_operand(places, 2, i))[0];                            \
    }

LT_INLINE vec truth(vec_mask mask)
{
    return vec_select(mask, vec_splat(1), vec_zero());
}

LT_INLINE vec_mask is_true(vec a)
{
    return vec_ne(a, vec_zero());
}

LT_INLINE vec_mask is_index_below(vec a, vec count)
{
    return vec_le(vec_zero(), a) & vec_lt(a, count) & vec_eq(a, vec_floor(a));
}

/* A rest that is smaller than b in size, moved to b's side of 0. */
LT_INLINE vec with_sign_of(vec rest, vec b)
{
    vec_mask opposite = vec_lt(rest, vec_zero()) ^ vec_lt(b, vec_zero());
    return vec_select(opposite & is_true(rest), rest + b, rest);
}

/* a - b floor(a / b), where the rounded quotient may be one too large. From 2^52 on it may be
 * further out, and libm takes over. */
LT_INLINE vec remainder_of(vec a, vec b)
{
    vec quotient = vec_floor(a / b);
    vec rest = vec_fma(-quotient, b, a);
    unsigned hard = mask_bits(vec_le(vec_splat(0x1p52), vec_abs(quotient)) |
                              vec_eq(vec_abs(b), vec_splat(INFINITY)));
    for (int lane = 0; hard >> lane; lane++) {
        if (hard >> lane & 1)
            rest[lane] = fmod(a[lane], b[lane]);
    }
    return with_sign_of(rest, b);
}

ELEMENTWISE(run_copy, 1, a)
ELEMENTWISE(run_negate, 1, -a)
ELEMENTWISE(run_not, 1, truth(vec_eq(a, vec_zero())))
ELEMENTWISE(run_is_nan, 1, truth(vec_is_nan(a)))
ELEMENTWISE(run_abs, 1, vec_abs(a))
ELEMENTWISE(run_sqrt, 1, vec_sqrt(a))
ELEMENTWISE(run_floor, 1, vec_floor(a))
ELEMENTWISE(run_ceil, 1, vec_ceil(a))
ELEMENTWISE(run_round, 1, vec_round(a))
ELEMENTWISE(run_exp, 1, vec_exp(a))
ELEMENTWISE(run_expm1, 1, vec_expm1(a))
ELEMENTWISE(run_log, 1, vec_log(a))
ELEMENTWISE(run_log1p, 1, vec_log1p(a))
ELEMENTWISE(run_sin, 1, vec_sin(a))
ELEMENTWISE(run_cos, 1, vec_cos(a))
ELEMENTWISE(run_tan, 1, vec_tan(a))
ELEMENTWISE(run_tanh, 1, vec_tanh(a))
ELEMENTWISE(run_lgamma, 1, vec_lgamma(a))
ELEMENTWISE(run_logit, 1, vec_log(a / (1 - a)))
ELEMENTWISE(run_inv_logit, 1, 1 / (1 + vec_exp(-a)))
ELEMENTWISE(run_normal_cdf, 1, vec_normal_cdf(a))
ELEMENTWISE(run_add, 2, a + b)
ELEMENTWISE(run_subtract, 2, a - b)
ELEMENTWISE(run_multiply, 2, (a * b))
ELEMENTWISE(run_divide, 2, a / b)
ELEMENTWISE(run_modulo, 2, remainder_of(a, b))
ELEMENTWISE(run_power, 2, vec_pow(a, b))
ELEMENTWISE(run_quick_power, 2, vec_pow_quick(a, b))
ELEMENTWISE(run_atan2, 2,
            VEC_SLEEF(atan2, u35)(a, b)) /* as close as exp and log, in half the time */
/* NaN wins, so that it is not hidden from the checks further on. */
ELEMENTWISE(run_min, 2, vec_select(vec_is_nan(a), a, vec_min(a, b)))
ELEMENTWISE(run_max, 2, vec_select(vec_is_nan(a), a, vec_max(a, b)))
ELEMENTWISE(run_less, 2, truth(vec_lt(a, b)))
ELEMENTWISE(run_less_equal, 2, truth(vec_le(a, b)))
ELEMENTWISE(run_equal, 2, truth(vec_eq(a, b)))
ELEMENTWISE(run_not_equal, 2, truth(vec_ne(a, b)))
ELEMENTWISE(run_and, 2, truth(is_true(a) & is_true(b)))
ELEMENTWISE(run_or, 2, truth(is_true(a) | is_true(b)))
ELEMENTWISE(run_is_index, 2, truth(is_index_below(a, b)))
ELEMENTWISE(run_select, 3, vec_select(is_true(a), b, c))
ELEMENTWISE(run_multiply_add, 3, (a * b + c))
ELEMENTWISE(run_multiply_subtract, 3, (a * b - c))
ELEMENTWISE(run_subtract_product, 3, c - a * b)
ELEMENTWISE(run_add_multiply, 3, (a + b) * c)
ELEMENTWISE(run_subtract_multiply, 3, (a - b) * c)
ELEMENTWISE(run_add_add, 3, a + b + c)
ELEMENTWISE(run_add_subtract, 3, a + b - c)
ELEMENTWISE(run_multiply_multiply, 3, (a * b * c))

/* ---- Any number of operands ---- */

LT_INLINE vec operand_at(const code_frame *frame, code_operand operand, size_t i)
{
    return operand.varies ? vec_load(frame->arrays[operand.index] + i)
                          : vec_splat(frame->slots[operand.index]);
}

enum { DOT_VECTORS = 8 };

/* `width` vectors from element i on; the sums stay in registers through all the terms. */
LT_INLINE void dot_stretch(const code_frame *frame, const code_instruction *instruction, size_t i,
                           size_t width, double *out)
{
    vec sums[DOT_VECTORS];
    LT_UNROLL
    for (size_t v = 0; v < width; v++)
        sums[v] = vec_zero();
    for (size_t k = 0; k < instruction->n_operands; k += 2) {
        const code_operand *pair = instruction->operands + k;
        code_operand a = pair[pair[0].varies], b = pair[!pair[0].varies];
        if (b.varies && !a.varies) {
            vec factor = vec_splat(frame->slots[a.index]);
            const double *values = frame->arrays[b.index] + i;
            LT_UNROLL
            for (size_t v = 0; v < width; v++)
                sums[v] = vec_fma(factor, vec_load(values + v * VEC_LANES), sums[v]);
        } else {
            LT_UNROLL
            for (size_t v = 0; v < width; v++)
                sums[v] = vec_fma(operand_at(frame, a, i + v * VEC_LANES),
                                  operand_at(frame, b, i + v * VEC_LANES), sums[v]);
        }
    }
    LT_UNROLL
    for (size_t v = 0; v < width; v++)
        vec_store(out + i + v * VEC_LANES, sums[v]);
}

static void run_dot(const code_frame *frame, const code_instruction *instruction, double *out)
{
    size_t i = 0, stretch = (size_t)DOT_VECTORS * VEC_LANES;
    for (; i + stretch <= frame->n; i += stretch)
        dot_stretch(frame, instruction, i, DOT_VECTORS, out);
    for (; i < frame->n; i += VEC_LANES)
        dot_stretch(frame, instruction, i, 1, out);
}

LT_INLINE vec pick_by_comparing(const code_frame *frame, const code_operand *choices,
                                uint32_t n_choices, vec index, size_t i)
{
    vec picked = vec_splat(NAN), position = vec_zero();
    for (size_t k = 0; k < n_choices; k++) {
        picked = vec_select(vec_eq(index, position), operand_at(frame, choices[k], i), picked);
        position += 1;
    }
    return picked;
}

LT_INLINE vec pick_by_lane(const code_frame *frame, const code_operand *choices, uint32_t n_choices,
                           vec index, size_t i)
{
    vec_mask valid = is_index_below(index, vec_splat(n_choices));
    index_vec positions = vec_to_index(vec_select(valid, index, vec_zero()));
    vec picked = vec_zero();
    LT_UNROLL
    for (size_t lane = 0; lane < VEC_LANES; lane++) {
        code_operand choice = choices[positions[lane]];
        picked[lane] =
            choice.varies ? frame->arrays[choice.index][i + lane] : frame->slots[choice.index];
    }
    return vec_select(valid, picked, vec_splat(NAN));
}

static void run_pick(const code_frame *frame, const code_instruction *instruction, double *out)
{
    const code_operand *choices = instruction->operands + 1;
    uint32_t n_choices = instruction->n_operands - 1;
    for (size_t i = 0; i < frame->n; i += VEC_LANES) {
        vec index = operand_at(frame, instruction->operands[0], i);
        vec_store(out + i, n_choices <= 2 * VEC_LANES
                               ? pick_by_comparing(frame, choices, n_choices, index, i)
                               : pick_by_lane(frame, choices, n_choices, index, i));
    }
}

/* ---- Effects ---- */

static bool weigh(const code_frame *frame, const code_instruction *instruction, double *log_weights)
{
    vec spare;
    cursor amounts = open_operand(frame, instruction->operands[0], &spare);
    vec_mask below_inf = vec_eq(vec_zero(), vec_zero());
    for (size_t i = 0, n = frame->n; i < n; i += VEC_LANES) {
        vec old = vec_load(log_weights + i);
        vec sum = vec_select(vec_eq(old, vec_splat(-INFINITY)), old, old + advance(&amounts));
        below_inf &= vec_lt(sum, vec_splat(INFINITY));
        vec_store(log_weights + i, sum);
    }
    return mask_all(below_inf);
}

static bool all_true(size_t n, const double *values)
{
    vec_mask all = vec_eq(vec_zero(), vec_zero());
    for (size_t i = 0; i < n; i += VEC_LANES)
        all &= is_true(vec_load(values + i));
    return mask_all(all);
}

/* With sd = b exp(c):  log p(x) = -((x - mean) exp(-c) / b)^2 / 2 - c - log b - log sqrt(2 pi).
 * The bounds on b and c keep sd well inside the range of doubles. */
static bool normal_log_scale(const code_frame *frame, const code_instruction *instruction,
                             double *out)
{
    vec spares[3];
    cursor means = open_operand(frame, instruction->operands[0], &spares[0]);
    cursor logs = open_operand(frame, instruction->operands[2], &spares[1]);
    cursor values = open_operand(frame, instruction->operands[3], &spares[2]);
    double b = frame->slots[instruction->operands[1].index];
    vec inverse = vec_splat(b > 1e-30 && b < 1e30 ? 1 / b : NAN);
    vec offset = vec_splat(-log(b) - LT_LOG_SQRT_2PI);
    vec_mask all = vec_eq(vec_zero(), vec_zero());
    for (size_t i = 0, n = frame->n; i < n; i += VEC_LANES) {
        vec c = advance(&logs);
        vec z = (advance(&values) - advance(&means)) * inverse * vec_exp_moderate(-c);
        vec density = vec_fma(-0.5 * z, z, offset - c);
        vec_mask usual = vec_lt(vec_abs(c), vec_splat(600)) & vec_lt(vec_splat(-INFINITY), density);
        all &= usual;
        vec_store(out + i, vec_select(usual, density, vec_splat(NAN)));
    }
    return mask_all(all);
}

#define BOTH(op, name) .functions[op] = (name), .singles[op] = name##_single

const struct lt_lang_kernels LT_KERNEL(lt_lang_kernels) = {
    BOTH(SSA_COPY, run_copy),
    BOTH(SSA_NEGATE, run_negate),
    BOTH(SSA_NOT, run_not),
    BOTH(SSA_IS_NAN, run_is_nan),
    BOTH(SSA_ABS, run_abs),
    BOTH(SSA_SQRT, run_sqrt),
    BOTH(SSA_FLOOR, run_floor),
    BOTH(SSA_CEIL, run_ceil),
    BOTH(SSA_ROUND, run_round),
    BOTH(SSA_EXP, run_exp),
    BOTH(SSA_EXPM1, run_expm1),
    BOTH(SSA_LOG, run_log),
    BOTH(SSA_LOG1P, run_log1p),
    BOTH(SSA_SIN, run_sin),
    BOTH(SSA_COS, run_cos),
    BOTH(SSA_TAN, run_tan),
    BOTH(SSA_TANH, run_tanh),
    BOTH(SSA_LGAMMA, run_lgamma),
    BOTH(SSA_LOGIT, run_logit),
    BOTH(SSA_INV_LOGIT, run_inv_logit),
    BOTH(SSA_NORMAL_CDF, run_normal_cdf),
    BOTH(SSA_ADD, run_add),
    BOTH(SSA_SUBTRACT, run_subtract),
    BOTH(SSA_MULTIPLY, run_multiply),
    BOTH(SSA_DIVIDE, run_divide),
    BOTH(SSA_MODULO, run_modulo),
    BOTH(SSA_POWER, run_power),
    BOTH(SSA_QUICK_POWER, run_quick_power),
    BOTH(SSA_ATAN2, run_atan2),
    BOTH(SSA_MIN, run_min),
    BOTH(SSA_MAX, run_max),
    BOTH(SSA_LESS, run_less),
    BOTH(SSA_LESS_EQUAL, run_less_equal),
    BOTH(SSA_EQUAL, run_equal),
    BOTH(SSA_NOT_EQUAL, run_not_equal),
    BOTH(SSA_AND, run_and),
    BOTH(SSA_OR, run_or),
    BOTH(SSA_IS_INDEX, run_is_index),
    BOTH(SSA_SELECT, run_select),
    BOTH(SSA_MULTIPLY_ADD, run_multiply_add),
    BOTH(SSA_MULTIPLY_SUBTRACT, run_multiply_subtract),
    BOTH(SSA_SUBTRACT_PRODUCT, run_subtract_product),
    BOTH(SSA_ADD_MULTIPLY, run_add_multiply),
    BOTH(SSA_SUBTRACT_MULTIPLY, run_subtract_multiply),
    BOTH(SSA_ADD_ADD, run_add_add),
    BOTH(SSA_ADD_SUBTRACT, run_add_subtract),
    BOTH(SSA_MULTIPLY_MULTIPLY, run_multiply_multiply),
    .functions[SSA_DOT] = run_dot,
    .functions[SSA_PICK] = run_pick,
    .weigh = weigh,
    .all_true = all_true,
    .normal_log_scale = normal_log_scale,
};

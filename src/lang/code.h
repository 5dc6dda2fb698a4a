/* A phase as the block interpreter runs it: one list of instructions for the values that all
 * particles share, and one that is dispatched once for each block of particles. */
#ifndef LT_LANG_CODE_H
#define LT_LANG_CODE_H

#include "lang/linear.h"
#include "lang/model.h"
#include "simd/dispatch.h"

/* One of the phase's arrays if it varies, else one of its shared slots. */
typedef struct {
    uint32_t index;
    bool varies;
} code_operand;

typedef struct {
    ssa_op op;
    uint32_t n_operands;
    const code_operand *operands; /* a draw's results follow them */
    uint32_t out;
    uint32_t skip;  /* a shared slot; slot 0 holds 0 */
    uint32_t index; /* a leaf's place, or a draw's number */
    const ssa_site *site;
} code_instruction;

/* Where one of the phase's arrays is: in a table of lt_lang_particles, or the machine's own. */
typedef enum { IN_HISTORY, IN_NEXT, IN_REPORTS, IN_DATA, IN_PARAMS, IN_REGISTERS } code_table;

typedef struct {
    code_table table;
    uint32_t index;
} code_array;

typedef struct code_phase {
    const double *constants; /* the first shared slots */
    const code_instruction *shared, *varying;
    const code_array *arrays;
    const bool *reads; /* by place of history */
    size_t n_constants, n_slots, n_shared, n_varying, n_arrays, n_registers;
    size_t n_dist_operands, n_dist_work; /* the most that a draw or a density needs */
    uint32_t unguided;                   /* a shared slot */
} code_phase;

const code_phase *lt_schedule(const ssa_graph *graph, const lt_lang_declarations *declarations);

struct lt_lang_program {
    lt_arena arena; /* holds the program itself */
    lang_source source;
    lt_lang_declarations declarations;
    const code_phase *phases[LANG_N_CODES];
    size_t block_size;
    code_phase most; /* each count is the largest of any phase */
    lt_lang_structure structure;
    lt_linear_model linear;
};

struct lt_lang_shared {
    const code_phase *code;
    double slots[];
};

/* ---- Kernels. They work on whole vectors, so up to LANG_PADDING - 1 elements past `n`. ---- */

typedef struct {
    size_t n;
    const double *slots;
    double *const *arrays;
} code_frame;

/* `out` may be the array of an operand. */
typedef void code_function(const code_frame *frame, const code_instruction *instruction,
                           double *out);

/* A function of up to three operands, at one element. A shared operand has the mask 0. */
typedef struct {
    const double *in[3];
    size_t masks[3];
    double *out;
} code_single;
typedef void code_single_function(const code_single *places, size_t i);

struct lt_lang_kernels {
    code_function *functions[SSA_RESULT];
    code_single_function *singles[SSA_RESULT]; /* NULL for those of any number of operands */
    /* Adds to the log weights; false if one may have become NaN or inf. */
    bool (*weigh)(const code_frame *frame, const code_instruction *instruction,
                  double *log_weights);
    bool (*all_true)(size_t n, const double *values);
    /* False if it has left NaN for some element whose arguments are extreme or wrong. */
    bool (*normal_log_scale)(const code_frame *frame, const code_instruction *instruction,
                             double *out);
};
LT_DECLARE_KERNELS(struct lt_lang_kernels, lt_lang_kernels);

/* A function of shared slots alone. */
static inline double code_evaluate(const code_instruction *instruction, const double *slots)
{
    _Alignas(LT_ALIGNMENT) double out[LANG_PADDING];
    LT_KERNELS(lt_lang_kernels)
        ->functions[instruction->op](&(code_frame){1, slots, NULL}, instruction, out);
    return out[0];
}

/* Of a leaf or a function. */
double lt_shared_value(const code_instruction *instruction, const lt_lang_moment *moment,
                       const double *slots);

/* Runs one instruction that needs no weights, on arrays of the caller's. */
latens_status lt_run_instruction(lt_lang_machine *machine, const code_instruction *instruction,
                                 const code_frame *frame, lt_source source, latens_error *error);

/* Runs the shared instructions. */
latens_status lt_prepare_code(const lt_lang_program *program, const code_phase *code,
                              const lt_lang_moment *moment, lt_lang_shared *shared,
                              latens_error *error);

/* Reports the failure of a check or a weighing. */
latens_status lt_fail_at_site(const lt_lang_program *program, const ssa_site *site, double value,
                              latens_error *error);

#endif

/* A compiled model: what it declares, and running its blocks on particles.
 *
 * Vectors and matrices are flattened, row by row, into scalars named "v.(0)" and "m.(1, 0)".
 * The caller owns all particle memory, the clock and the shifting of history. */
#ifndef LT_LANG_PROGRAM_H
#define LT_LANG_PROGRAM_H

#include "numeric/random.h"

/* Every particle array has room up to the next multiple of this. Padding may hold anything, and
 * is overwritten. No alignment is needed, but 64 bytes is fastest. */
enum { LANG_PADDING = 8 };

/* A name as the user wrote it: the scalars first .. first + size - 1 of its list. */
typedef struct {
    const char *name;
    size_t rank; /* 0 scalar, 1 vector of shape[0], 2 matrix */
    size_t shape[2];
    size_t first, size;
} lt_lang_variable;

/* A scalar state. Its history takes the places offset .. offset + depth - 1 of
 * lt_lang_particles.history: place offset + k holds the value k steps (for an accumulator, k rows)
 * before the current one. After each row the caller shifts an accumulator's history and sets its
 * current value to 0; the history of any other state it shifts after each step. */
typedef struct {
    const char *name;
    size_t offset, depth; /* depth >= 1 */
    bool accumulates;
    bool hidden; /* made by the compiler: resampled like any other, but no part of the results */
} lt_lang_state;

/* A data column. Place offset + k of lt_lang_moment.data and lt_lang_particles.data is its cell k
 * rows before the row that is being seen or approached. */
typedef struct {
    const char *name;
    size_t offset, depth; /* depth >= 1 */
} lt_lang_column;

typedef struct {
    const char *name;
    bool interpolated;
} lt_lang_input;

typedef struct {
    const char *name;
    double value;
    double low, high; /* -inf and inf without a range */
    bool includes_low, includes_high;
    bool has_prior;
    bool whole;   /* its prior is of whole numbers */
    bool simplex; /* its prior makes its variable add up to 1 */
    /* The bytes of its variable's value in the text, counted after any byte-order mark. */
    size_t text_start, text_end;
} lt_lang_param;

typedef struct {
    const char *column; /* NULL without a `time` line */
    bool has_start, has_step;
    bool starts_on_number; /* `from` is written, and not as a date */
    double start;          /* `from`; a date counts days from 1970-01-01 */
    double step;           /* `by`, positive */
} lt_lang_time;

typedef struct {
    lt_lang_time time;
    size_t n_states, n_columns, n_inputs, n_params, n_reports; /* scalars */
    const lt_lang_state *states;                               /* hidden ones last */
    const lt_lang_column *columns;
    const lt_lang_input *inputs;
    const lt_lang_param *params;
    const char *const *reports;
    size_t n_state_variables, n_param_variables, n_report_variables;
    const lt_lang_variable *state_variables, *param_variables, *report_variables;
    size_t n_history; /* the sum of the states' depths */
    size_t n_data;    /* the sum of the columns' depths */
    bool has_factor;
} lt_lang_declarations;

typedef enum {
    /* Write every place of `history`. */
    LANG_INITIAL,
    LANG_INITIAL_GUIDED,
    /* Read `history`, write every array of `next`. */
    LANG_STEP,
    LANG_STEP_GUIDED,
    LANG_STEP_SAMPLED, /* as LANG_STEP, with earlier rows taken from lt_lang_particles.data */
    /* Read `history`, add to `log_weights`. */
    LANG_OBSERVE,
    LANG_OBSERVE_REPORTED, /* also writes `reports` */
    /* Draws the row into lt_lang_particles.data at lag 0 and writes `reports`; ignores `factor`. */
    LANG_OBSERVE_SAMPLED,
    LANG_N_PHASES,
    /* These exist only where lt_lang_structure says so. They draw nothing, add to `log_weights` the
     * log density of what they are given, and find that in further arrays after `history`. */
    LANG_STEP_SCORED = LANG_N_PHASES + 1, /* given the next value of each state; writes no states */
    /* Given each number that the plain phase draws, and write what that does. reports[k] gets the
     * largest value of draw k given those before it, or -inf if those cannot happen. */
    LANG_INITIAL_GIVEN,
    LANG_STEP_GIVEN,
    LANG_N_CODES
} lt_lang_phase;
/* The two guided phases add log p - log q to `log_weights`. They run as the plain phase by
 * themselves when the model has no such proposal or a cell that it reads is missing. */

/* What all particles share during one phase. */
typedef struct {
    const double *params; /* n_params */
    const double *inputs; /* n_inputs, read at t */
    const double *data;   /* n_data; NaN if missing or before the first row. The model's own
                             `y[-1] = e` is put in by the program. Unused by the sampled phases. */
    double t;
    double dt;  /* outside a step, the length of the last one */
    size_t row; /* being seen or approached, from 0; goes on counting in a forecast */
} lt_lang_moment;

/* Tables of arrays. A run touches the elements start .. start + count - 1 of each array, and no
 * array that it writes may overlap one that it reads. */
typedef struct {
    double *const *history; /* n_history */
    double *const *next;    /* n_states */
    double *const *reports; /* n_reports; NaN where a cell that the report reads is missing */
    double *const *data;    /* n_data; the sampled phases only. NaN as in lt_lang_moment.data */
    double *const *params;  /* n_params; only those of lt_lang_options.per_particle are read */
    double *log_weights;    /* -inf stays -inf and causes no error, though its state may become NaN;
                               never becomes NaN or +inf. May be NULL, meaning that all are alive,
                               in a phase that adds nothing to it. */
    size_t start;           /* a multiple of LANG_PADDING */
    size_t count;           /* any size: the run cuts it into blocks */
    /* Random numbers are a function of these, the particle's index, the block of the text and the
     * draw's place in it. Give `step` a new value at each step, and the row in an observe phase. */
    lt_stream stream;
    uint32_t step;
    size_t first; /* the index of the particle at `start`; a multiple of 16 */
} lt_lang_particles;

typedef struct lt_lang_program lt_lang_program; /* read-only, may be shared between threads */
typedef struct lt_lang_shared lt_lang_shared;   /* what lt_lang_prepare works out; plain bytes */
typedef struct lt_lang_machine lt_lang_machine; /* one thread's registers for one program */

typedef struct {
    const char *file_name; /* for messages; NULL gives "model" */
    bool unoptimised;
    /* NULL, or a flag for each scalar parameter, as an earlier compilation listed them. */
    const bool *per_particle;  /* each particle has a value of its own */
    const bool *without_prior; /* its variable's prior is left out */
} lt_lang_options;

/* `options` may be NULL. The program keeps its own copy of the text. */
latens_status lt_lang_compile(const char *text, size_t length, const lt_lang_options *options,
                              lt_lang_program **program, latens_error *error);
void lt_lang_program_free(lt_lang_program *program);

/* Owned by the program. */
const lt_lang_declarations *lt_lang_program_declarations(const lt_lang_program *program);

enum { LANG_MOST_GIVEN = 64 };

/* Each text says why the model lacks something, and is NULL if it has it. */
typedef struct {
    const char *no_density; /* LANG_STEP_SCORED */
    const char *endless;    /* the two given phases, for draws that have finitely many values */
    const char *own_draw;   /* LANG_OBSERVE, as a function of the history */
    size_t n_initial_draws, n_step_draws;
} lt_lang_structure;

/* Owned by the program. */
const lt_lang_structure *lt_lang_program_structure(const lt_lang_program *program);

/* Whether the phase reads this place of `history`. Other places may be NULL or stale. */
bool lt_lang_program_reads(const lt_lang_program *program, lt_lang_phase phase, size_t place);

/* Whether the phase reads the time, the step's length, the row's number or an input. */
bool lt_lang_program_reads_clock(const lt_lang_program *program, lt_lang_phase phase);

/* Whether the phase reads this scalar parameter; with LANG_N_PHASES, whether the priors do. */
bool lt_lang_program_reads_param(const lt_lang_program *program, lt_lang_phase phase, size_t param);

/* Refuses values (n_params of them) that are NaN or outside their declared ranges. */
latens_status lt_lang_program_check_params(const lt_lang_program *program, const double *params,
                                           latens_error *error);

/* The sum of the declared priors' log densities. */
latens_status lt_lang_program_log_prior(const lt_lang_program *program, const double *params,
                                        double *log_prior, latens_error *error);

/* The bytes of a lt_lang_shared, for any phase: a multiple of 8, to be aligned like a double. */
size_t lt_lang_shared_size(const lt_lang_program *program);

/* Works out all that is the same for every particle, once for any number of runs on any threads.
 * Keeps no pointer into `moment`. Fails on a datum that no particle could explain, such as a
 * negative count, and on a step that reads a missing cell. Like lt_lang_run it allocates nothing,
 * and its message begins "file:line: " and leaves the row and the time to the caller. */
latens_status lt_lang_prepare(const lt_lang_program *program, lt_lang_phase phase,
                              const lt_lang_moment *moment, lt_lang_shared *shared,
                              latens_error *error);

/* The program must outlive the machine. */
latens_status lt_lang_machine_new(const lt_lang_program *program, lt_lang_machine **machine,
                                  latens_error *error);
void lt_lang_machine_free(lt_lang_machine *machine);

/* Runs the prepared phase. After an error the arrays that it writes hold no meaning. */
latens_status lt_lang_run(lt_lang_machine *machine, const lt_lang_shared *shared,
                          const lt_lang_particles *particles, latens_error *error);

/* Runs a prepared observe phase like lt_lang_run, and returns the last column, in the order of the
 * text, whose line took a living particle's weight to zero; SIZE_MAX if none did (a `factor`). */
size_t lt_lang_find_collapse(lt_lang_machine *machine, const lt_lang_shared *shared,
                             const lt_lang_particles *particles);

#endif

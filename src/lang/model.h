/* A checked model: what it declares, and one graph for each phase. */
#ifndef LT_LANG_MODEL_H
#define LT_LANG_MODEL_H

#include "lang/program.h"
#include "lang/syntax.h"

/* One more than the caller's phases: it weighs a single particle by the priors. */
enum { PHASE_PRIOR = LANG_N_PHASES, N_GRAPHS };

typedef struct {
    lt_lang_declarations declarations; /* in the program's memory */
    /* Phases that do the same, such as a guided one without a proposal, have the same graph. */
    const ssa_graph *graphs[N_GRAPHS];
} checked_model;

checked_model lt_check_model(lang_compiler *compiler, const syntax_model *syntax);

/* Whether the value is in the parameter's range; if not, `text` says so. */
bool lt_param_admits(const lt_lang_param *param, double value, char *text, size_t size);

#endif

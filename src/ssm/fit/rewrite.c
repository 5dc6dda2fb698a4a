/* A model's text with other values for its parameters. */
#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "ssm/model.h"

#include <latens/ssm_fit.h>

#include <string.h>

static void add_value(lt_text *text, const double *values, size_t rank, const size_t *shape)
{
    if (!rank) {
        lt_text_printf(text, "%s", lt_format_number(*values).chars);
        return;
    }
    for (size_t i = 0; i < shape[0]; i++) {
        lt_text_printf(text, "%s", i ? ", " : "[");
        add_value(text, values + i * (rank == 2 ? shape[1] : 1), rank - 1, shape + 1);
    }
    lt_text_add(text, "]", 1);
}

latens_status latens_ssm_with_params(const latens_ssm *model, const double *values,
                                     latens_ssm **result, latens_error *error)
{
    const latens_ssm_description *about = &model->description;
    *result = NULL;
    if (!model->program)
        return lt_fail(error, LATENS_INPUT, "a model made of functions has no text to change");
    latens_status status = lt_lang_program_check_params(model->program, values, error);
    if (status)
        return status;
    const char *old = about->text + (strncmp(about->text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    lt_text text = {0};
    size_t done = 0;
    for (const latens_ssm_variable *param = about->params; param < about->params + about->n_params;
         param++) {
        const double *own = values + param->first;
        if (memcmp(own, about->param_values + param->first, param->size * sizeof *own) == 0)
            continue;
        lt_text_add(&text, old + done, model->declared->params[param->first].text_start - done);
        add_value(&text, own, param->rank, param->shape);
        done = model->declared->params[param->first].text_end;
    }
    lt_text_add(&text, old + done, strlen(old + done));
    char *chars = NULL;
    status = lt_text_finish(&text, &chars, error);
    if (!status)
        status = latens_ssm_parse(chars, strlen(chars), NULL, result, error);
    lt_free(chars);
    return status;
}

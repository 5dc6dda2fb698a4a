/* Bindings of files.h. */
#include "hmm_model.h"

#include <string.h>

static PyObject *load_hmm(py_call *call, PyObject *const *args)
{
    const char *path = py_path(call, args[0]);
    latens_hmm *model = NULL;
    PY_RUN(call, latens_hmm_load(path, &model, &call->error));
    return Py_XNewRef(py_wrap(call, &py_hmm_kind, model, NULL));
}

static PyObject *save_hmm(py_call *call, PyObject *const *args)
{
    const latens_hmm *model = py_unwrap(call, &py_hmm_kind, args[0]);
    const char *path = py_path(call, args[1]);
    PY_RUN(call, latens_hmm_save(model, path, &call->error));
    return NULL;
}

static PyObject *hmm_from_json(py_call *call, PyObject *const *args)
{
    const char *text = py_text(call, args[0], "the model's JSON");
    if (!text)
        py_fail(call, LATENS_INPUT, "the model's JSON is None, but text is needed");
    const size_t length = text ? strlen(text) : 0;
    latens_hmm *model = NULL;
    PY_RUN(call, latens_hmm_from_json(text, length, &model, &call->error));
    return Py_XNewRef(py_wrap(call, &py_hmm_kind, model, NULL));
}

static PyObject *hmm_to_json(py_call *call, PyObject *const *args)
{
    const latens_hmm *model = py_unwrap(call, &py_hmm_kind, args[0]);
    char *text = NULL;
    PY_RUN(call, latens_hmm_to_json(model, &text, &call->error));
    return py_take_text(call, text);
}

static void destroy_fasta(void *fasta)
{
    latens_fasta_destroy(fasta);
}

static PyObject *read_fasta(py_call *call, PyObject *const *args)
{
    const char *path = py_path(call, args[0]), *alphabet = py_text(call, args[1], "alphabet");
    latens_fasta *fasta = NULL;
    PY_RUN(call, latens_fasta_read(path, alphabet, &fasta, &call->error));
    py_defer(call, destroy_fasta, fasta);
    if (call->failed)
        return NULL;
    const latens_table *table = &fasta->table;
    const latens_column *column = table->columns;
    PyObject *codes = py_copy(call, column->values, column->type, PY_SHAPE(table->n_rows));
    PyObject *letters = py_strings(call, column->labels, column->n_labels);
    PyObject *lengths = py_copy(call, table->lengths, PY_SIZE_TYPE, PY_SHAPE(table->n_sequences));
    return Py_BuildValue("OOOO", codes, letters, lengths,
                         py_strings(call, fasta->names, table->n_sequences));
}

const py_function py_family_files[] = {
    {"load_hmm", 1, load_hmm},           {"save_hmm", 2, save_hmm},
    {"hmm_from_json", 1, hmm_from_json}, {"hmm_to_json", 1, hmm_to_json},
    {"read_fasta", 2, read_fasta},       {0},
};

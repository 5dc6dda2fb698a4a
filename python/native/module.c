/* latens._native, with one submodule for each file of families/. */
#include "binding.h"

#include <stdlib.h>

#define FAMILY(name) extern const py_function py_family_##name[];
#include "families.inc"
#undef FAMILY

static const struct family {
    const char *name, *full_name;
    const py_function *functions;
} families[] = {
#define FAMILY(name) {#name, "latens._native." #name, py_family_##name},
#include "families.inc"
#undef FAMILY
};

struct entry {
    PyMethodDef method;
    const py_function *function;
};

static PyObject *enter(PyObject *capsule, PyObject *const *args, Py_ssize_t n_args)
{
    const py_function *function = ((struct entry *)PyCapsule_GetPointer(capsule, NULL))->function;
    if ((size_t)n_args == function->n_args)
        return py_invoke(function, args);
    return PyErr_Format(PyExc_TypeError, "%s() takes %zu arguments, not %zd", function->name,
                        function->n_args, n_args);
}

/* The entry is never freed: like a static method table, it lasts as long as the process. */
static bool add_function(PyObject *module, const py_function *function)
{
    struct entry *entry = malloc(sizeof *entry);
    PyObject *capsule = entry ? PyCapsule_New(entry, NULL, NULL) : PyErr_NoMemory();
    if (!entry || !capsule) {
        free(entry);
        return false;
    }
    *entry = (struct entry){
        {function->name, (PyCFunction)(void (*)(void))enter, METH_FASTCALL, NULL}, function};
    PyObject *callable = PyCFunction_NewEx(&entry->method, capsule, NULL);
    bool added = PyModule_AddObjectRef(module, function->name, callable) == 0;
    Py_DecRef(callable);
    Py_DecRef(capsule);
    return added;
}

static bool add_family(PyObject *parent, const struct family *family)
{
    PyObject *module = PyImport_AddModule(family->full_name);
    bool added = PyModule_AddObjectRef(parent, family->name, module) == 0;
    for (const py_function *function = family->functions; added && function->name; function++)
        added = add_function(module, function);
    return added;
}

PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "latens._native",
                                     .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    for (size_t i = 0; module && i < sizeof families / sizeof *families; i++) {
        if (!add_family(module, &families[i]))
            Py_CLEAR(module);
    }
    return module;
}

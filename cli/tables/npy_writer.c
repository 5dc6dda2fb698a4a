#include "tables/npy_writer.h"

#include "base/monitor.h"
#include "tables/values.h"

latens_status cli_npy_write_header(lt_sink *sink, lt_npy *npy, latens_error *error)
{
    if (sink->compressed)
        return lt_fail(error, LATENS_INPUT, "cannot write %s: leave a .npy file uncompressed",
                       sink->name);
    if (fseek(sink->output.stream, 0, SEEK_SET))
        return lt_fail_file("write", sink->name, error);
    char header[LT_NPY_HEADER_SIZE];
    lt_npy_write_header(npy, header);
    return lt_sink_write(sink, header, sizeof header, error);
}

static latens_status start_npy(lt_sink *sink, lt_npy *npy, const cli_rows *rows,
                               latens_error *error)
{
    size_t width = rows->n_columns - rows->n_keys;
    *npy = (lt_npy){
        .type = LATENS_INT32, .n_dims = width == 1 && !rows->is_matrix ? 1 : 2, .n_columns = width};
    for (size_t i = rows->n_keys; i < rows->n_columns; i++) {
        if (rows->columns[i].type != LATENS_INT32)
            npy->type = LATENS_FLOAT64;
    }
    return cli_npy_write_header(sink, npy, error);
}

latens_status cli_npy_write(lt_sink *sink, lt_npy *npy, const cli_rows *rows, latens_error *error)
{
    enum { BATCH = 16384 };
    static union {
        double numbers[BATCH];
        int32_t integers[BATCH];
    } batch;
    latens_status status = npy->n_dims ? LATENS_OK : start_npy(sink, npy, rows, error);
    latens_type type = npy->type;
    size_t count = 0;
    for (size_t row = 0; row < rows->n_rows && !status; row++) {
        for (size_t i = rows->n_keys; i < rows->n_columns && !status; i++) {
            double value = cli_value_at(&rows->columns[i], cli_row_at(rows->about, row));
            if (type == LATENS_INT32)
                batch.integers[count++] = (int32_t)value;
            else
                batch.numbers[count++] = value;
            if (count == BATCH) {
                status = lt_sink_write(sink, &batch, count * cli_type_size(type), error);
                status = status ? status : lt_check_cancel(error);
                count = 0;
            }
        }
    }
    npy->n_rows += rows->n_rows;
    return status ? status : lt_sink_write(sink, &batch, count * cli_type_size(type), error);
}

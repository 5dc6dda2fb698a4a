/* Gathering rows into a timeline's bins. */
#include "plot/timeline.h"

#include "data/table.h"
#include "hmm/data.h"

#include <string.h>

enum { CHUNK = 512 };

static const char *const *shown_names(lt_arena *arena, const char *const *names, size_t count)
{
    const char **shown = LT_NEW(arena, const char *, count);
    for (size_t i = 0; shown && i < count; i++)
        shown[i] =
            names && names[i] ? lt_shown_text(arena, names[i]) : lt_arena_printf(arena, "%zu", i);
    return shown;
}

latens_status latens_timeline_create(const latens_timeline_spec *spec, latens_timeline **timeline,
                                     latens_error *error)
{
    latens_timeline *t = *timeline = lt_alloc_zeroed(1, sizeof *t);
    if (!t)
        return lt_fail_memory(error);
    t->spec = *spec;
    t->spec.states = shown_names(&t->arena, spec->states, spec->n_states);
    t->spec.values = shown_names(&t->arena, spec->values, spec->n_values);
    t->spec.estimate = lt_shown_text(&t->arena, spec->estimate ? spec->estimate : "mean");
    t->spec.time = lt_shown_text(&t->arena, spec->time);
    t->n_columns = SIZE_MAX;
    t->lane_states = lt_max(lt_ceil_div(spec->n_states, LT_STATE_LANES), 1);
    t->n_lanes = lt_ceil_div(spec->n_states, t->lane_states);
    t->bin_rows = 1;
    t->has_times = true;
    t->last_time = -INFINITY;
    if (!t->arena.failed)
        return LATENS_OK;
    latens_timeline_destroy(t);
    *timeline = NULL;
    return lt_fail_memory(error);
}

void latens_timeline_destroy(latens_timeline *timeline)
{
    if (!timeline)
        return;
    lt_arena_free(&timeline->arena);
    lt_free(timeline->bins);
    lt_free(timeline);
}

/* ---- The data's columns ---- */

static bool holds_words(const latens_column *column)
{
    for (size_t i = 0; column->labels && i < column->n_labels; i++) {
        const char *label = column->labels[i];
        if (label && !lt_parse_number(label, strlen(label), &(double){0}))
            return true;
    }
    return false;
}

static const char *name_in_model(const latens_hmm *model, size_t column)
{
    const latens_emission *emission = latens_hmm_describe(model)->emissions;
    while (column >= emission->n_columns)
        column -= emission++->n_columns;
    return emission->columns ? emission->columns[column] : NULL;
}

static void describe_column(latens_timeline *t, size_t c, const lt_reader *reader)
{
    const latens_column *source = reader->column;
    lt_data_column *column = &t->columns[c];
    const char *name =
        source->name || !t->spec.model ? source->name : name_in_model(t->spec.model, c);
    column->name = name                ? lt_shown_text(&t->arena, name)
                   : t->n_columns == 1 ? "y"
                                       : lt_arena_printf(&t->arena, "y%zu", c);
    const size_t count = reader->names         ? reader->names->count
                         : holds_words(source) ? source->n_labels
                                               : 0;
    const char *const *symbols = reader->names ? reader->names->names : source->labels;
    column->n_symbols = lt_min(count, LT_MOST_SYMBOLS);
    for (size_t k = 0; k < column->n_symbols; k++)
        column->symbols[k] = lt_shown_text(&t->arena, symbols[k] ? symbols[k] : "");
    if (count > LT_MOST_SYMBOLS)
        column->symbols[LT_MOST_SYMBOLS - 1] = "others";
}

static latens_status open_readers(latens_timeline *t, const latens_table *table, lt_arena *arena,
                                  lt_reader *readers, latens_error *error)
{
    const latens_hmm *model = t->spec.model;
    const size_t count = model ? latens_hmm_n_columns(model) : table->n_columns;
    if (t->n_columns != SIZE_MAX && t->n_columns != count)
        return lt_fail(error, LATENS_INPUT, "the rows have %zu columns, but those before had %zu",
                       count, t->n_columns);
    lt_hmm_data data;
    latens_status status = model ? lt_hmm_data_open(&data, model, table, arena, error) : LATENS_OK;
    const bool is_first = t->n_columns == SIZE_MAX;
    t->n_columns = count;
    for (size_t c = 0; c < lt_min(count, LT_MOST_DATA) && !status; c++) {
        if (model)
            readers[c] = data.readers[c];
        else
            status = lt_reader_open(&readers[c], &table->columns[c], NULL, false, arena, error);
        if (!status && is_first)
            describe_column(t, c, &readers[c]);
    }
    return status;
}

static latens_status add_symbols(const lt_reader *reader, size_t first, size_t count,
                                 double *counts, latens_error *error)
{
    const latens_column *column = reader->column;
    int32_t positions[CHUNK];
    latens_status status = reader->names ? lt_read_positions(reader, first, count, positions, error)
                                         : lt_read_labels(column, first, count, positions, error);
    const size_t missing = reader->names ? reader->names->count : column->n_labels;
    for (size_t i = 0; i < count && !status; i++) {
        const size_t k = (size_t)positions[i];
        if (k < missing && (reader->names || column->labels[k]))
            counts[lt_min(k, LT_MOST_SYMBOLS - 1)]++;
    }
    return status;
}

/* ---- Bins ---- */

static void add_values(const latens_timeline *t, lt_extremes *track, const double *values,
                       size_t step, size_t count)
{
    lt_extremes kept = *track;
    for (size_t i = 0; i < count; i++)
        lt_extremes_add(&kept, values[i * step], t->n_rows + i);
    *track = kept;
}

static latens_status add_data(latens_timeline *t, lt_bin *bin, const lt_reader *readers,
                              size_t first, size_t count, latens_error *error)
{
    latens_status status = LATENS_OK;
    for (size_t c = 0; c < lt_min(t->n_columns, LT_MOST_DATA) && !status; c++) {
        double values[CHUNK];
        if (t->columns[c].n_symbols) {
            status = add_symbols(&readers[c], first, count, bin->symbols[c], error);
        } else if (!(status = lt_read_numbers(&readers[c], first, count, values, error))) {
            add_values(t, &bin->tracks[LT_TRACK_DATA + c], values, 1, count);
            for (size_t i = 0; t->spec.residuals && i < count; i++) {
                const double cell = (values[i] / LT_RANK_REACH + 1) * LT_RANK_CELLS / 2;
                lt_extremes_add(
                    &t->columns[c].ranks[(size_t)fmin(fmax(cell, 0), LT_RANK_CELLS - 1)], values[i],
                    0);
            }
        }
    }
    return status;
}

static void add_probs(const latens_timeline *t, lt_bin *bin, const double *probs, size_t count)
{
    const size_t n_states = t->spec.n_states;
    for (size_t i = 0; i < count; i++, probs += n_states) {
        if (isnan(probs[0]))
            continue;
        size_t best = 0;
        for (size_t lane = 0, k = 0; k < n_states; lane++) {
            for (const size_t end = lt_min(k + t->lane_states, n_states); k < end; k++) {
                bin->probs[lane] += probs[k];
                best = probs[k] > probs[best] ? k : best;
            }
        }
        bin->leads[best % LT_N_COLOURS]++;
        bin->n_stated++;
    }
}

static void add_path(const latens_timeline *t, lt_bin *bin, const int32_t *path, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const uint32_t state = (uint32_t)path[i];
        if (state < t->spec.n_states) {
            bin->probs[state / (uint32_t)t->lane_states]++;
            bin->leads[state % LT_N_COLOURS]++;
            bin->n_stated++;
        }
    }
}

static void add_estimates(latens_timeline *t, lt_bin *bin, const latens_timeline_rows *rows,
                          size_t first, size_t count)
{
    const size_t width = t->spec.n_values;
    for (size_t v = 0; v < lt_min(width, LT_MOST_VALUES); v++) {
        const size_t at = first * width + (t->first_value + v) % width;
        lt_extremes *lower = &bin->tracks[LT_TRACK_LOWER + v];
        lt_extremes *upper = &bin->tracks[LT_TRACK_UPPER + v];
        add_values(t, &bin->tracks[LT_TRACK_MEAN + v], rows->mean + at, width, count);
        if (rows->lower && rows->upper) {
            add_values(t, lower, rows->lower + at, width, count);
            add_values(t, upper, rows->upper + at, width, count);
        } else if (rows->sd) {
            t->has_sd_band = true;
            for (size_t i = at; i < at + count * width; i += width) {
                lt_extremes_add(lower, rows->mean[i] - 2 * rows->sd[i], 0);
                lt_extremes_add(upper, rows->mean[i] + 2 * rows->sd[i], 0);
            }
        }
    }
}

static void add_symbol_probs(latens_timeline *t, lt_bin *bin, const double *probs, size_t first,
                             size_t count)
{
    const latens_hmm_spec *about = latens_hmm_describe(t->spec.model);
    size_t width = 0;
    for (size_t i = 0; i < about->n_emissions; i++)
        width += about->emissions[i].n_symbols;
    probs += first * width;
    for (size_t i = 0, c = 0; i < about->n_emissions && c < LT_MOST_DATA;
         c += about->emissions[i++].n_columns) {
        for (size_t k = 0; k < about->emissions[i].n_symbols; k++, probs++) {
            for (size_t row = 0; row < count; row++)
                bin->symbols[c][lt_min(k, LT_MOST_SYMBOLS - 1)] += probs[row * width];
        }
    }
}

static void add_answers(latens_timeline *t, lt_bin *bin, const latens_timeline_rows *rows,
                        size_t first, size_t count)
{
    t->has_probs |= rows->probs != NULL;
    if (rows->probs && t->spec.n_states)
        add_probs(t, bin, rows->probs + first * t->spec.n_states, count);
    else if (rows->path)
        add_path(t, bin, rows->path + first, count);
    if (rows->mean)
        add_estimates(t, bin, rows, first, count);
    if (rows->symbol_probs && t->spec.model)
        add_symbol_probs(t, bin, rows->symbol_probs, first, count);
    if (rows->ess)
        add_values(t, &bin->tracks[LT_TRACK_ESS], rows->ess + first, 1, count);
    if (rows->changes)
        add_values(t, &bin->tracks[LT_TRACK_CHANGES], rows->changes + first, 1, count);
    if (rows->run_lengths)
        add_values(t, &bin->tracks[LT_TRACK_RUNS], rows->run_lengths + first, 1, count);
    for (size_t i = 0; rows->segments && i < count; i++)
        lt_extremes_add(&bin->tracks[LT_TRACK_SEGMENTS], rows->segments[first + i], t->n_rows + i);
}

static void add_times(latens_timeline *t, lt_bin *bin, const double *times, size_t count)
{
    for (size_t i = 0; i < count && t->has_times; i++) {
        t->has_times = times[i] > t->last_time && fabs(times[i]) < 1e100;
        t->last_time = times[i];
    }
    bin->first_time = bin->n_rows ? bin->first_time : times[0];
    bin->last_time = times[count - 1];
}

static void halve(latens_timeline *t)
{
    for (size_t b = 0; b < t->n_bins / 2; b++) {
        lt_bin bin = t->bins[2 * b];
        const lt_bin *later = &t->bins[2 * b + 1];
        bin.last_time = later->last_time;
        bin.n_rows += later->n_rows;
        bin.n_stated += later->n_stated;
        for (size_t i = 0; i < LT_N_TRACKS; i++)
            lt_extremes_join(&bin.tracks[i], &later->tracks[i]);
        for (size_t k = 0; k < LT_STATE_LANES; k++)
            bin.probs[k] += later->probs[k];
        for (size_t k = 0; k < LT_N_COLOURS; k++)
            bin.leads[k] += later->leads[k];
        for (size_t c = 0; c < LT_MOST_DATA; c++) {
            for (size_t k = 0; k < LT_MOST_SYMBOLS; k++)
                bin.symbols[c][k] += later->symbols[c][k];
        }
        t->bins[b] = bin;
    }
    t->n_bins /= 2;
    t->bin_rows *= 2;
}

/* The bin of the next row, or NULL for lack of memory. */
static lt_bin *next_bin(latens_timeline *t)
{
    if (t->n_rows % t->bin_rows == 0) {
        if (t->n_bins == LT_MOST_BINS)
            halve(t);
        if (!lt_reserve(&t->bins, &t->capacity, t->n_bins + 1, sizeof *t->bins))
            return NULL;
        t->bins[t->n_bins++] = (lt_bin){.starts = t->last_start == t->n_rows};
    }
    return &t->bins[t->n_bins - 1];
}

static latens_status add_rows(latens_timeline *t, const latens_timeline_rows *rows,
                              const lt_reader *readers, size_t first, size_t end,
                              latens_error *error)
{
    latens_status status = LATENS_OK;
    t->has_times &= rows->times || first == end;
    t->approximate |= rows->approximate;
    while (first < end && !status) {
        lt_bin *bin = next_bin(t);
        if (!bin)
            return lt_fail_memory(error);
        const size_t count = lt_min(lt_min(end - first, CHUNK), t->bin_rows - bin->n_rows);
        if (rows->data.n_columns)
            status = add_data(t, bin, readers, first, count, error);
        if (rows->times)
            add_times(t, bin, rows->times + first, count);
        add_answers(t, bin, rows, first, count);
        bin->n_rows += count;
        t->n_rows += count;
        first += count;
    }
    return status;
}

static void start_sequence(latens_timeline *t, const latens_timeline_rows *rows, size_t s,
                           const double *time)
{
    if (t->n_sequences < LT_MOST_SEQUENCES) {
        t->starts[t->n_sequences] = t->n_rows;
        t->borders[t->n_sequences] = time ? (t->last_time + *time) / 2 : NAN;
        t->sequences[t->n_sequences] = rows->sequences && rows->sequences[s]
                                           ? lt_shown_text(&t->arena, rows->sequences[s])
                                           : lt_arena_printf(&t->arena, "%zu", t->n_sequences);
    }
    t->n_sequences++;
    t->last_start = t->n_rows;
}

static latens_status open_rows(latens_timeline *t, const latens_table *table, lt_arena *arena,
                               lt_reader *readers, latens_error *error)
{
    latens_status status = table->n_columns ? lt_table_check(table, error)
                                            : lt_check_lengths(table->lengths, table->n_sequences,
                                                               table->n_rows, error);
    return status || !table->n_columns ? status : open_readers(t, table, arena, readers, error);
}

latens_status latens_timeline_add(latens_timeline *timeline, const latens_timeline_rows *rows,
                                  latens_error *error)
{
    const latens_table *table = &rows->data;
    lt_arena arena = {0};
    lt_reader readers[LT_MOST_DATA] = {0};
    latens_status status = open_rows(timeline, table, &arena, readers, error);
    for (size_t s = 0, first = 0; s < (table->lengths ? table->n_sequences : 1) && !status; s++) {
        const size_t end = first + (table->lengths ? table->lengths[s] : table->n_rows);
        if (end > first && (s || !rows->continues || !timeline->n_sequences))
            start_sequence(timeline, rows, s, rows->times ? rows->times + first : NULL);
        status = add_rows(timeline, rows, readers, first, end, error);
        first = end;
    }
    lt_arena_free(&arena);
    return !status && timeline->arena.failed ? lt_fail_memory(error) : status;
}

/* ---- Forecasts ---- */

size_t latens_plot_forecast_past(size_t steps)
{
    return lt_max(lt_times(steps, 4), 40);
}

/* A hidden Markov model forecasts its own columns, whatever the data calls them. Otherwise those
 * follow the states, and are to be shown first. */
static void match_forecasts(latens_timeline *t)
{
    if (!t->n_columns || t->n_columns == SIZE_MAX)
        return;
    const char **names = (const char **)t->spec.values;
    for (size_t c = 0;
         t->spec.model && c < lt_min(t->spec.n_values, lt_min(t->n_columns, LT_MOST_DATA)); c++)
        names[c] = t->columns[c].name;
    while (t->first_value < t->spec.n_values &&
           strcmp(names[t->first_value], t->columns[0].name) != 0)
        t->first_value++;
}

static latens_status add_forecasts(latens_timeline *t, const latens_timeline_rows *past,
                                   const latens_timeline_rows *future, const lt_reader *readers,
                                   latens_error *error)
{
    enum { MOST_SHOWN = 6 };
    const latens_table *table = &past->data;
    const size_t count = table->lengths ? lt_max(table->n_sequences, 1) : 1;
    const size_t steps = future->data.n_rows / count;
    if (steps * count != future->data.n_rows)
        return lt_fail(error, LATENS_INPUT, "%zu rows to come do not divide among %zu sequences",
                       future->data.n_rows, count);
    latens_timeline_rows ahead = *future;
    ahead.data.n_columns = 0;
    t->foresees = true;
    match_forecasts(t);
    t->n_left_out = count - lt_min(count, MOST_SHOWN);
    latens_status status = LATENS_OK;
    for (size_t s = 0, end = 0; s < count - t->n_left_out && !status; s++) {
        const size_t length = count > 1 ? table->lengths[s] : table->n_rows;
        const size_t shown = lt_min(length, latens_plot_forecast_past(steps));
        end += length;
        t->first_number = count > 1 ? 0 : 1 - (double)shown;
        start_sequence(t, past, s, past->times && shown ? past->times + end - shown : NULL);
        status = add_rows(t, past, readers, end - shown, end, error);
        if (!status)
            status = add_rows(t, &ahead, readers, s * steps, (s + 1) * steps, error);
    }
    return status;
}

latens_status latens_plot_forecast(const latens_timeline_spec *spec,
                                   const latens_timeline_rows *past,
                                   const latens_timeline_rows *future, latens_figure **figure,
                                   latens_error *error)
{
    latens_timeline *t;
    lt_arena arena = {0};
    lt_reader readers[LT_MOST_DATA] = {0};
    *figure = NULL;
    latens_status status = latens_timeline_create(spec, &t, error);
    if (!status)
        status = open_rows(t, &past->data, &arena, readers, error);
    if (!status)
        status = t->arena.failed ? lt_fail_memory(error)
                                 : add_forecasts(t, past, future, readers, error);
    if (!status)
        status = t->arena.failed ? lt_fail_memory(error) : latens_timeline_plot(t, figure, error);
    lt_arena_free(&arena);
    latens_timeline_destroy(t);
    return status;
}

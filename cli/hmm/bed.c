/* The coordinates of runs in a table of bins. */
#include "base/number.h"
#include "hmm/segments.h"

#include <math.h>
#include <string.h>

/* The first of `names` that the file has, or NULL. */
static const char *column_among(const hmm_job *job, const char *const *names)
{
    size_t column;
    while (*names && cli_input_find(job->input, *names, &column, NULL))
        names++;
    return *names;
}

latens_status hmm_choose_coordinates(hmm_job *job, latens_error *error)
{
    cli_run *run = job->run;
    const cli_header *header = cli_input_header(job->input);
    const char *chromosome = column_among(job, (const char *[]){"chrom", "#chrom", "chr", "#chr",
                                                                "chromosome", "seqnames", NULL}),
               *start = column_among(job, (const char *[]){"start", "chromStart", NULL}),
               *end = column_among(job, (const char *[]){"end", "chromEnd", NULL});
    bool has_places = column_among(job, (const char *[]){"pos", "position", NULL}) || start ||
                      end || (!header->names && run->by && header->n_columns > 2);
    bool counts_rows = run->keep.count == 1 && !*run->keep.items[0];
    if (chromosome && !run->by)
        return lt_fail(error, LATENS_INPUT, "%s: BED needs each run's chromosome; add --by %s",
                       header->file, chromosome);
    if (!run->keep.count && start && end) {
        run->keep = (cli_list){
            lt_arena_copy(&run->arena, (const char *[]){start, end}, 2, sizeof start), 2};
        return run->keep.items ? LATENS_OK : lt_fail_memory(error);
    }
    if (run->keep.count == 2 || counts_rows)
        return LATENS_OK;
    if (has_places || run->keep.count)
        return lt_fail(error, LATENS_INPUT,
                       "%s: BED needs each row's start and end; name them with --keep START --keep "
                       "END, or count rows with --keep ''",
                       header->file);
    run->keep = cli_split(run, "");
    return LATENS_OK;
}

static latens_status read_coordinate(const cli_block *block, const cli_kept *kept, size_t row,
                                     size_t *coordinate, latens_error *error)
{
    const char *text = kept->chars + kept->starts[row], *point = strchr(text, '.');
    bool may_be_grouped = point && !strcmp(point, ".000");
    double value;
    if (may_be_grouped || !lt_parse_number(text, strlen(text), &value) ||
        !(value >= 0 && value <= 0x1p53) || value != floor(value))
        return cli_locate(
            block,
            lt_fail_at_row(error, LATENS_INPUT, row,
                           "column \"%s\" is \"%.60s\", but BED needs a plain whole number",
                           kept->name, text),
            error);
    *coordinate = (size_t)value;
    return LATENS_OK;
}

latens_status hmm_place_segment(const hmm_job *job, latens_segment *segment, latens_error *error)
{
    const cli_block *block = job->block;
    const char *const *names = job->run->keep.items;
    size_t start, end;
    latens_status status = cli_input_find(job->input, names[0], &start, error);
    if (status || (status = cli_input_find(job->input, names[1], &end, error)))
        return status;
    /* Kept columns are in the file's order. */
    size_t first = block->starts[segment->sequence] + segment->start,
           last = block->starts[segment->sequence] + segment->end - 1;
    status = read_coordinate(block, &block->kept[start > end], first, &segment->start, error);
    if (!status)
        status = read_coordinate(block, &block->kept[start < end], last, &segment->end, error);
    if (status || segment->start < segment->end)
        return status;
    return cli_locate(
        block,
        lt_fail_at_row(error, LATENS_INPUT, last,
                       "a run ends at %zu, but starts at %zu; sort the rows by their start",
                       segment->end, segment->start),
        error);
}

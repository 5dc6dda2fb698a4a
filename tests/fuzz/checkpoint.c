/* Checkpoints and saved filters. Random bytes would never get past a file's fingerprint, so the
 * input is a list of edits to a good file, whose checksum is then mended. Its first byte chooses
 * the job, and each four that follow are an offset, a kind of edit and a value. */
#include "jobs/jobs.h"
#include "support/fuzzing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { EDIT_SIZE = 4, MOST_EDITS = 6, MOST_BYTES = 1 << 16 };

static const job_variant filters[] = {
    {"hmm follow", 0},  {"hmm follow", 4},  {"hmm follow", 6},    {"ssm follow", 0},
    {"ssm follow", 10}, {"ssm follow", 15}, {"bayes changes", 6}, {"bayes changes", 11}};

static const uint8_t *edits;
static size_t n_edits;

static void edit(unsigned char *bytes, size_t *size, size_t at, uint8_t kind, uint8_t value)
{
    static const uint64_t extremes[] = {0,
                                        1,
                                        INT32_MAX,
                                        UINT32_MAX,
                                        1ULL << 32,
                                        UINT64_MAX,
                                        0x7FF0000000000000,
                                        1ULL << 63,
                                        0xFFF0000000000000,
                                        0x7FEFFFFFFFFFFFFF};
    size_t after = *size - at;
    switch (kind % 8) {
    case 0:
        bytes[at] = value;
        break;
    case 1:
    case 2:
        bytes[at] = (unsigned char)(bytes[at] + (kind % 8 == 1 ? 1 : -1));
        break;
    case 3:
    case 4:
        memcpy(bytes + at, &extremes[value % LT_COUNT(extremes)],
               lt_min(after, kind % 8 == 3 ? 4 : 8));
        break;
    case 5:
        memmove(bytes + at, bytes + at + lt_min(value, after), after - lt_min(value, after));
        *size -= lt_min(value, after);
        break;
    case 6:
        *size = value ? *size : at;
        break;
    default:
        bytes[at] ^= (unsigned char)(1 << value % 8);
    }
}

static void tamper(unsigned char *bytes, size_t *size)
{
    uint32_t checksum;
    *size -= sizeof checksum;
    for (const uint8_t *e = edits; e < edits + n_edits * EDIT_SIZE && *size; e += EDIT_SIZE)
        edit(bytes, size, (e[0] + 256U * e[1]) % *size, e[2], e[3]);
    checksum = (uint32_t)crc32_z(0, bytes, *size);
    memcpy(bytes + *size, &checksum, sizeof checksum);
    *size += sizeof checksum;
}

static void resume_edited(trial *t, size_t which, const char *path)
{
    static struct saved {
        unsigned char bytes[MOST_BYTES];
        size_t size;
    } good[N_RESUMABLE], edited;
    if (!good[which].size) {
        latens_monitor monitor = latens_set_monitor((latens_monitor){0});
        run_with_checkpoint(t, which, path, 60);
        latens_set_monitor(monitor);
        fuzz_require(!t->status, t->error.message);
        FILE *file = fopen(path, "rb");
        require(file);
        good[which].size = fread(good[which].bytes, 1, MOST_BYTES, file);
        require(feof(file));
        fclose(file);
    }
    edited = good[which];
    tamper(edited.bytes, &edited.size);
    FILE *file = fopen(path, "wb");
    require(fwrite(edited.bytes, 1, edited.size, file) == edited.size && !fclose(file));
    run_with_checkpoint(t, which, path, 60);
    unlink(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static models shared;
    static trial t;
    static char path[64];
    if (!*path) {
        char *home = getcwd(NULL, 0);
        enter_scratch_folder();
        make_models(&shared);
        leave_scratch_folder();
        require(!chdir(home));
        free(home);
        snprintf(path, sizeof path, "%s/latens-%d.checkpoint", scratch_place(), getpid());
    }
    if (!size)
        return 0;
    edits = bytes + 1;
    n_edits = lt_min((size - 1) / EDIT_SIZE, MOST_EDITS);
    start_trial(&t, &shared, 0);
    size_t which = *bytes % (N_RESUMABLE + LT_COUNT(filters));
    latens_set_monitor(impatient);
    if (which < N_RESUMABLE) {
        resume_edited(&t, which, path);
    } else {
        t.tamper = tamper;
        t.variant = filters[which - N_RESUMABLE].variant;
        find_job(filters[which - N_RESUMABLE].name)->run(&t);
    }
    latens_set_monitor((latens_monitor){0});
    fuzz_error = t.error;
    require(ran(t.status) || t.status == LATENS_CANCELLED ||
            (n_edits && t.status != LATENS_MEMORY));
    return 0;
}

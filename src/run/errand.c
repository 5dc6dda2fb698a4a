#include "run/errand.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/monitor.h"

#include <stdio.h>
#include <string.h>

typedef struct heading {
    char release[32], errand[32];
} heading;

static void archive_heading(lt_archive *archive, heading *head)
{
    lt_archive_text(archive, "release", head->release, sizeof head->release);
    lt_archive_text(archive, "errand", head->errand, sizeof head->errand);
}

static void archive_outcome(lt_archive *archive, latens_error *outcome)
{
    outcome->status =
        (latens_status)lt_archive_choice(archive, "status", outcome->status, LATENS_CANCELLED);
    if (!outcome->status)
        return;
    lt_archive_size(archive, "row", &outcome->row, LATENS_NO_ROW);
    lt_archive_text(archive, "message", outcome->message, sizeof outcome->message);
    lt_archive_size(archive, "detail", &outcome->detail, strlen(outcome->message));
}

static lt_archive reader_of(latens_message message, latens_error *error)
{
    return (lt_archive){
        .reading = true, .error = error, .bytes = message.bytes, .size = message.size};
}

/* Not LATENS_INPUT, which a search takes for a point that is out of bounds. */
static latens_status blame_message(const lt_archive *reader)
{
    if (reader->status != LATENS_INPUT)
        return reader->status;
    lt_error_within(reader->error, "a message to or from a worker does not fit the job");
    if (reader->error)
        reader->error->status = LATENS_IO;
    return LATENS_IO;
}

static latens_status write_request(const lt_errand *errand, void *context, size_t task,
                                   latens_message *request, latens_error *error)
{
    lt_archive archive = {.error = error};
    heading head;
    snprintf(head.release, sizeof head.release, "%s", latens_version());
    snprintf(head.errand, sizeof head.errand, "%s", errand->name);
    archive_heading(&archive, &head);
    errand->request(&archive, context, task);
    *request = (latens_message){archive.bytes, archive.size};
    return archive.status;
}

static latens_status read_reply(const lt_errand *errand, void *context, size_t task,
                                latens_message reply, latens_error *error)
{
    lt_archive archive = reader_of(reply, error);
    latens_error outcome = {0};
    archive_outcome(&archive, &outcome);
    if (!archive.status && outcome.status) {
        if (error)
            *error = outcome;
        return outcome.status;
    }
    errand->reply(&archive, context, task);
    return blame_message(&archive);
}

/* `n_rows` is NULL, or the rows of each task's own table. */
static latens_status send(const latens_workers *workers, const lt_errand *errand, void *context,
                          size_t n_tasks, const size_t *n_rows, latens_error *error)
{
    latens_message *requests = lt_alloc_zeroed(n_tasks, 2 * sizeof *requests);
    if (!requests)
        return lt_fail_memory(error);
    latens_message *replies = requests + n_tasks;
    const size_t n_written = errand->alike ? lt_min(n_tasks, 1) : n_tasks;
    latens_status status = lt_check_cancel(error);
    for (size_t i = 0; i < n_tasks && !status; i++) {
        if (i < n_written)
            status = write_request(errand, context, i, &requests[i], error);
        else
            requests[i] = *requests;
    }
    if (!status && n_tasks && !workers->run(workers->user, requests, n_tasks, replies))
        status = lt_fail(error, LATENS_CANCELLED, "cancelled");
    for (size_t i = 0, first_row = 0; i < n_tasks && !status; i++) {
        if ((status = read_reply(errand, context, i, replies[i], error)))
            lt_error_move_row(error, first_row);
        first_row += n_rows ? n_rows[i] : 0;
    }
    for (size_t i = 0; i < n_written; i++)
        lt_free(requests[i].bytes);
    lt_free(requests);
    return status;
}

latens_status lt_send(const latens_workers *workers, const lt_errand *errand, void *context,
                      size_t n_tasks, latens_error *error)
{
    return send(workers, errand, context, n_tasks, NULL, error);
}

latens_status lt_send_to_partitions(const latens_partitions *partitions, const lt_errand *errand,
                                    void *context, latens_error *error)
{
    return send(&partitions->workers, errand, context, partitions->count, partitions->n_rows,
                error);
}

static latens_status perform(const lt_errand *errand, void *context, latens_message *reply,
                             latens_error *error)
{
    latens_error outcome = {0};
    outcome.status = errand->perform(context, 0, 0, &outcome);
    if (outcome.status == LATENS_CANCELLED)
        return lt_fail(error, LATENS_CANCELLED, "cancelled");
    lt_archive archive = {.error = error};
    archive_outcome(&archive, &outcome);
    if (!outcome.status)
        errand->reply(&archive, context, 0);
    if (archive.status)
        lt_free(archive.bytes);
    else
        *reply = (latens_message){archive.bytes, archive.size};
    return archive.status;
}

latens_status lt_serve(const lt_errand *errands, size_t n_errands, void *context,
                       latens_message request, latens_message *reply, latens_error *error)
{
    lt_archive archive = reader_of(request, error);
    heading head = {"", ""};
    *reply = (latens_message){0};
    archive_heading(&archive, &head);
    if (archive.status)
        return blame_message(&archive);
    if (strcmp(head.release, latens_version()) != 0)
        return lt_fail(error, LATENS_INPUT,
                       "a worker has latens %s, but the job runs %s; install the same on all",
                       latens_version(), head.release);
    for (const lt_errand *errand = errands; errand < errands + n_errands; errand++) {
        if (!strcmp(errand->name, head.errand)) {
            errand->request(&archive, context, 0);
            return archive.status ? blame_message(&archive)
                                  : perform(errand, context, reply, error);
        }
    }
    return lt_fail(error, LATENS_INPUT, "a request for \"%s\" was given to another job's task",
                   head.errand);
}

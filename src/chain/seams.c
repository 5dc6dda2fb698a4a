#include "chain/seams.h"

#include "base/error.h"

#include <math.h>
#include <string.h>

/* Rounds in which every wrong guess is corrected at once, before going piece by piece. */
enum { HOPEFUL_ROUNDS = 3 };

/* Runs up to each cut from no knowledge; then on from it and back, as if the data ended soon. */
static latens_status warm_up(const lt_seams *seams, lt_stretch *runs, bool backward,
                             latens_error *error)
{
    const lt_pieces *pieces = seams->pieces;
    size_t count = 0;
    for (const lt_stretch *after = pieces->all; after < pieces->all + pieces->count; after++) {
        if (!after->entry)
            continue;
        const size_t n_rows = lt_min(pieces->warm_up, after->n_rows);
        runs[count] = (lt_stretch){.first = after->first, .n_rows = n_rows, .entry = after->entry};
        if (backward) {
            runs[count].to_previous = after[-1].from_next;
        } else {
            runs[count].first -= n_rows;
            runs[count].exit = after->entry;
        }
        seams->list[count] = &runs[count];
        count++;
    }
    /* Slots run in groups of 8, 4, 2 and 1, so three cost more than four. */
    if (count % 4 == 3) {
        runs[count] =
            (lt_stretch){.first = runs[count - 1].first, .n_rows = runs[count - 1].n_rows};
        seams->list[count] = &runs[count];
        count++;
    }
    return lt_run_stretches(seams->runner, seams->list, count, (lt_pass){.backward = backward},
                            error);
}

latens_status lt_seams_guess(lt_seams *seams, latens_error *error)
{
    const lt_pieces *pieces = seams->pieces;
    const lt_chain_job *job = seams->runner->job;
    lt_arena *arena = seams->runner->arena;
    seams->redone = LT_ZEROED(arena, bool, pieces->count);
    seams->list = LT_NEW(arena, lt_stretch *, pieces->count);
    seams->suspects = LT_NEW(arena, lt_stretch *, pieces->n_cuts);
    lt_stretch *runs = LT_NEW(arena, lt_stretch, pieces->n_cuts + 1);
    if (arena->failed)
        return lt_fail_memory(error);
    const double uniform = -log((double)job->markov->n_states);
    for (size_t i = 0; i < pieces->count; i++) {
        for (size_t k = 0; pieces->all[i].entry && k < job->markov->n_states; k++)
            pieces->all[i].entry[k] = uniform;
    }
    if (!pieces->warm_up)
        return LATENS_OK;
    latens_status status = warm_up(seams, runs, false, error);
    if (!status && job->verb != LT_CHAIN_FILTER)
        status = warm_up(seams, runs, true, error);
    return status;
}

/* In the direction of travel: what a piece assumed, and the piece that it assumed it of. */
static double *assumed(const lt_stretch *piece, bool backward)
{
    return backward ? piece->from_next : piece->entry;
}

static lt_stretch *upstream(lt_stretch *piece, bool backward)
{
    return backward ? piece + 1 : piece - 1;
}

/* The next piece of the same sequence, or NULL. */
static lt_stretch *downstream(lt_stretch *piece, bool backward)
{
    return assumed(piece, !backward) ? upstream(piece, !backward) : NULL;
}

/* Gives a piece what its neighbour handed on, unless that is what it had. */
static bool correct(const lt_chain_job *job, lt_stretch *piece, bool backward)
{
    const lt_stretch *neighbour = upstream(piece, backward);
    const double *truth = backward ? neighbour->to_previous : neighbour->exit;
    const size_t size = backward ? lt_message_size(job) : job->markov->n_states;
    if (lt_seam_agrees(assumed(piece, backward), truth, size))
        return false;
    memcpy(assumed(piece, backward), truth, size * sizeof *truth);
    return true;
}

/* Every piece that assumed something or, `in_order`, the first such of each sequence. */
static size_t list_suspects(const lt_seams *seams, bool backward, bool in_order)
{
    size_t count = 0;
    for (size_t i = 0; i < seams->pieces->count; i++) {
        lt_stretch *piece = &seams->pieces->all[i];
        if (assumed(piece, backward) && !(in_order && assumed(upstream(piece, backward), backward)))
            seams->suspects[count++] = piece;
    }
    return count;
}

latens_status lt_seams_settle(const lt_seams *seams, lt_pass pass, latens_error *error)
{
    const bool backward = pass.backward;
    const size_t n_hopeful = seams->pieces->warm_up ? HOPEFUL_ROUNDS : 0;
    for (size_t round = 0, n_suspects = 0;; round++) {
        const bool in_order = round >= n_hopeful;
        if (round == 0 || round == n_hopeful)
            n_suspects = list_suspects(seams, backward, in_order);
        size_t n_wrong = 0, n_next = 0;
        for (size_t i = 0; i < n_suspects; i++) {
            lt_stretch *piece = seams->suspects[i];
            while (piece && !correct(seams->runner->job, piece, backward))
                piece = in_order ? downstream(piece, backward) : NULL;
            if (!piece)
                continue;
            seams->list[n_wrong++] = piece;
            seams->redone[piece - seams->pieces->all] = true;
            if (downstream(piece, backward))
                seams->suspects[n_next++] = downstream(piece, backward);
        }
        if (!n_wrong)
            return LATENS_OK;
        n_suspects = n_next;
        latens_status status = lt_run_stretches(seams->runner, seams->list, n_wrong, pass, error);
        if (status)
            return status;
    }
}

latens_status lt_seams_rerun(const lt_seams *seams, lt_pass pass, latens_error *error)
{
    size_t count = 0;
    for (size_t i = 0; i < seams->pieces->count; i++) {
        if (seams->redone[i])
            seams->list[count++] = &seams->pieces->all[i];
    }
    return lt_run_stretches(seams->runner, seams->list, count, pass, error);
}

#include "core/sequence.h"

static bool failure_holds(const struct spec *spec, const struct group_state *state,
                          const struct counts *counts)
{
    return spec->on_failure == ON_FAILURE_HOLD &&
           (state->verdict == VERDICT_REJECTED ||
            (spec->mode == MODE_ALL_SETTLED && counts->fulfilled < counts->total));
}

bool sequence_is_held(const struct spec *spec, const struct group_state *state,
                      const struct counts *counts, bool undo_failed)
{
    /* An `undo` that goes as it was asked to is no new failure, nor does it mend an old one. */
    bool undone_as_asked = state->reason.code == REASON_UNDONE && !undo_failed;
    bool failed = undone_as_asked ? state->holds_sequence : failure_holds(spec, state, counts);
    return spec->sequence && (counts->unknown > 0 || failed);
}

bool sequence_stays_held(const struct spec *spec, const struct group_state *state,
                         const struct counts *counts)
{
    /* A job that is resolved as not applied is still to be retried, ahead of the later groups. */
    bool all_done = counts->fulfilled == counts->total && counts->undone == 0;
    return state->holds_sequence &&
           (counts->unknown > 0 || (failure_holds(spec, state, counts) && !all_done));
}

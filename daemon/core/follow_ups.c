#include "core/follow_ups.h"

/* settle.ending_of says the same in SQL. */
static bool has_succeeded(const struct spec *spec, const struct group_state *state,
                          const struct counts *counts)
{
    return state->verdict == VERDICT_FULFILLED && counts->unknown == 0 &&
           (spec->mode != MODE_ALL_SETTLED || counts->fulfilled == counts->total);
}

bool follow_up_is_due(const struct spec *spec, const struct group_state *state,
                      const struct counts *counts, enum follow_up_kind kind)
{
    if (!spec->follow_ups[kind].spec || kind == FOLLOW_UP_FINALLY) {
        return spec->follow_ups[kind].spec != NULL;
    }
    /* An `undo` that was asked for is neither a success nor a failure. */
    return state->reason.code != REASON_UNDONE &&
           has_succeeded(spec, state, counts) == (kind == FOLLOW_UP_THEN);
}

/* A submitted group against the one that already has its key. */
#pragma once

#include "calls/call.h"

enum likeness {
    LIKENESS_SAME,    /* a replay: the call has its `differs` and `further_targets` */
    LIKENESS_OTHER,   /* the error says what differs, and what is applied */
    LIKENESS_GONE,    /* the group's report went meanwhile, so the key is to be looked up again */
    LIKENESS_UNKNOWN, /* the error says why the group could not be read */
};

typedef void replay_judged(void *context, enum likeness likeness, const struct error *error);

/* For a call with a spec, whose caller may see the group. It borrows the row until `done`, which
 * may be called from inside. */
void replay_judge(struct call *call, const struct group_row *row, replay_judged *done,
                  void *context);
/* The members `differs` and `further_targets`, empty unless the call is a replay. */
void replay_put_differences(struct buffer *out, const struct call *call);

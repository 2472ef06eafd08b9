#include "cli/flow/result_gaps.h"

#include <inttypes.h>

#include "cli/base/json_get.h"
#include "cli/base/output.h"

enum {
    NAMED_MAX = 8
};

static const struct {
    const char *what;
    const char *advice;
} causes[GAP_CAUSES] = {
    [GAP_FAILED] = {"rejected or cancelled"},
    [GAP_NOT_ENDED] = {"not ended yet"},
    [GAP_UNDONE] = {"undone, so the rows tell of effects that are gone",
                    "`settle status` prints them with --effect undone."},
    [GAP_NO_RESULT] = {"fulfilled, but no result is stored"},
    [GAP_EXPIRED] = {"applied earlier under a job key whose result is no longer kept"},
    [GAP_TRUNCATED] = {"the result is truncated",
                       "A job keeps 1 MiB of rows, and a batch or an atomic group 256 MiB in all."},
    [GAP_OTHER_COLUMNS] = {"the columns differ from the header's",
                           "One CSV cannot hold both; --format jsonl can."},
};

void gaps_add(struct gaps *gaps, struct arena *arena, enum gap cause, struct json job)
{
    int64_t earlier = gaps->counts[cause]++;
    if (earlier < NAMED_MAX) {
        const char *target = json_get_unless_default(arena, job, "target");
        gaps->jobs[cause] =
            arena_format(arena, "%s%s%s%s%s", earlier ? gaps->jobs[cause] : "", earlier ? ", " : "",
                         json_get_text(arena, job, "index"), *target ? " on " : "", target);
    }
}

void gaps_add_if_truncated(struct gaps *gaps, struct arena *arena, struct json job)
{
    struct json result = json_member(job, "result");
    if (json_get_flag(result, "truncated")) {
        bool expired =
            json_get_flag(job, "replayed") && json_count(json_member(result, "columns")) == 0;
        gaps_add(gaps, arena, expired ? GAP_EXPIRED : GAP_TRUNCATED, job);
    }
}

bool gaps_tell(const struct gaps *gaps, struct arena *arena)
{
    bool any = false;
    for (size_t cause = 0; cause < GAP_CAUSES; cause++) {
        int64_t count = gaps->counts[cause];
        if (count == 0) {
            continue;
        }
        any = true;
        say("rows are missing from job%s %s%s: %s", count > 1 ? "s" : "", gaps->jobs[cause],
            count > NAMED_MAX ? arena_format(arena, " and %" PRId64 " more", count - NAMED_MAX)
                              : "",
            causes[cause].what);
        if (causes[cause].advice) {
            say_more("%s", causes[cause].advice);
        }
    }
    return any;
}

#include "base/memory.h"
#include "calls/report/report.h"

void report_add_sequence_wait(struct live *waits, const struct request *asker,
                              const struct group_row *row)
{
    const struct sequence_head *head = &row->head;
    if (!row->controls.behind || !head->key) {
        return;
    }
    CLEANUP(arena_free) struct arena arena = {0};
    const char *group = request_may_see(asker, head->user)
                            ? arena_format(&arena, "the group \"%s\"", head->key)
                            : "a group of another user";
    const char *message =
        head->settled
            ? arena_format(&arena, "the sequence \"%s\" is held by %s, which did not end well",
                           row->sequence, group)
            : arena_format(&arena, "it comes after %s in the sequence \"%s\"", group,
                           row->sequence);
    live_add_wait(waits, (struct live_wait){.code = "sequence", .message = message});
}

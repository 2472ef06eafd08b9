#include <string.h>

#include "base/memory.h"
#include "calls/report/report.h"

void report_add_sequence_wait(struct live *waits, const struct request *asker,
                              const struct group_row *row)
{
    const struct sequence_head *head = &row->head;
    CLEANUP(arena_free) struct arena arena = {0};
    if (row->awaited_key) {
        live_add_wait(waits,
                      (struct live_wait){"after", NULL,
                                         arena_format(&arena, "it comes after the group \"%s\"",
                                                      row->awaited_key)});
    }
    if (!row->controls.behind || !head->key || strcmp(head->key, row->key) == 0) {
        return;
    }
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

/* Reports: a group's state and one page of its jobs, all as of one moment. */
#pragma once

#include "calls/call.h"
#include "model/live.h"

/* Answers the call with a report of the group, which the caller has been found to be allowed. */
void report_send(struct call *call, struct group_view *view);
/* The same for a group that this node may not own. Takes the row's strings. */
void report_send_stored(struct call *call, struct group_row *row);

/* The members that a report shares with a row of `list`, into an object that has been begun. */
void report_put_summary(struct buffer *out, const struct group_row *row);
/* All members of a report but `jobs` and `next_offset`. `errors` is JSON for its reason, or NULL.
 */
void report_put_group(struct buffer *out, const struct call *call, const struct group_row *row,
                      const struct live *live, const char *errors);
/* NO_JOB on the last page. */
void report_put_next_offset(struct buffer *out, uint32_t job);
/* All that the group waits for: by its controls, its queue and its live state. */
struct live report_waits(const struct runner *runner, const struct group_row *row,
                         const struct live *live);

/* For `trace`: adds `events` to a report, an object that is not yet closed and that lists the
 * `count` ascending `jobs`, and answers the call. Takes the report's text and borrows the rest for
 * the length of this call. */
void trace_finish(struct call *call, struct group_view *view, struct buffer *report,
                  const uint32_t *jobs, size_t count, const struct live *live);
/* Adds the groups of its `after` and its sequence that this one waits for, by name if the asker may
 * see it. */
void report_add_sequence_wait(struct live *waits, const struct request *asker,
                              const struct group_row *row);

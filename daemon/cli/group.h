/* The flags that stand for a group's and a job's fields, and the group document made from them. */
#pragma once

#include "cli/session.h"

extern const struct flag group_flags[];
/* For every job of the command. */
extern const struct flag job_flags[];
extern const struct flag job_retry_flags[];
/* For one statement. */
extern const struct flag undo_flags[];

/* Refuses flags that contradict each other. The functions below expect this to have passed. */
bool group_check_flags(const struct args *args, struct error *error);

/* The key from -k, from --new-key (which says what it made) or else `from_file`, which may be NULL.
 * If there is none, a dry run gets a made-up one and anything else NULL. */
const char *group_key(struct session *session, const char *from_file, bool dry_run,
                      struct error *error);

/* Each adds members to the object begun in `out`. `concurrency` is the default; 0: no limit. */
void group_put_fields(const struct args *args, const char *key, int64_t concurrency,
                      struct buffer *out);
void group_put_job_fields(const struct args *args, struct buffer *out);
/* `entry` is the entry's name, which a `$result` needs. */
bool group_put_undo(const struct args *args, const char *entry, size_t param_count,
                    struct buffer *out, struct error *error);

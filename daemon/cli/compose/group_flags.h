/* The flags that stand for a group's and a job's fields, and the group document made from them. */
#pragma once

#include "cli/base/cli.h"

/* Those with "guard" in their name are what `amend` can change. */
extern const struct flag key_flags[];
extern const struct flag group_flags[];
extern const struct flag guard_flags[];
/* For every job of the command. */
extern const struct flag job_flags[];
extern const struct flag job_guard_flags[];
extern const struct flag job_retry_flags[];
/* For one statement: in `settle run`, the one before the flag. */
extern const struct flag statement_flags[];
extern const struct flag undo_flags[];

/* How the jobs run where no flag says otherwise. */
struct group_order {
    bool one_at_a_time;
    bool in_order;
};

/* Refuses a malformed --set or --expect-rows. The functions below expect this to have passed. */
bool group_check_flags(const struct args *args, struct error *error);
/* Only the daemon knows how many a glob matches. */
bool group_may_have_several_targets(const struct args *args);

/* The key from -k, from --new-key (which prints it) or else `from_file`, which may be NULL. If
 * there is none, a dry run gets a generated one and anything else NULL. */
const char *group_key(struct cli *cli, const char *from_file, bool dry_run, struct error *error);

/* Each adds members to the object begun in `out`. */
void group_put_fields(const struct args *args, const char *key, struct group_order usual,
                      struct buffer *out);
/* The part of that which is for guard_flags. */
void group_put_guards(const struct args *args, struct group_order usual, struct buffer *out);
void group_put_job_fields(const struct args *args, struct buffer *out);
/* The part of that which is for --set. */
void group_put_settings(const struct args *args, struct buffer *out);
/* `own` holds the flags of one statement. `entry` is the entry's name, or NULL. */
bool group_put_undo(const struct args *args, const struct args *own, const char *entry,
                    size_t param_count, struct buffer *out, struct error *error);

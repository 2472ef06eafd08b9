/* A group's report: its verdict and counts decoded, and its jobs a page at a time. A report points
 * into the answer that it was read from, and into the arena that was given. */
#pragma once

#include "cli/base/cli.h"

struct report {
    struct json json;
    const char *key;
    int64_t round;
    bool settled;
    bool decided;   /* the verdict is no longer pending */
    bool fulfilled; /* the verdict is fulfilled */
    int64_t total, waiting, running, jobs_fulfilled, rejected, cancelled, applied, undone, unknown;
};

/* Which jobs to fetch. NULL filters nothing. */
struct job_query {
    const char *state;
    const char *effect;
    int64_t offset;
    int64_t limit; /* INT64_MAX: all; 0 makes no call */
};

/* The job is valid during the call only. */
typedef void job_visitor(void *context, struct json job);

struct report report_read(struct arena *arena, struct json json);
/* The group is fulfilled and, in all_settled, so is every job. */
bool report_went_well(const struct report *report);
enum exit_code report_exit_code(const struct report *report);
/* The group's counts, without its jobs. */
bool report_fetch(struct cli *cli, const char *key, struct report *report);
/* A report with the first of the query's jobs; its `next_offset` says where the others begin. */
bool report_fetch_page(struct cli *cli, const char *key, const struct job_query *query,
                       struct arena *arena, struct json *page);
bool report_visit_jobs(struct cli *cli, const char *key, struct job_query query, job_visitor *visit,
                       void *context);

/* The `verdict` of a report or an event. With rejected jobs it is never just "fulfilled". */
const char *verdict_text(struct arena *arena, struct json holder, int64_t rejected);
/* An error object or a `reason` as `SQLSTATE: message`. */
const char *error_text(struct arena *arena, struct json error);
/* One item of `waiting_for`: the target that is waited for, or else why the group is held. */
const char *waiting_text(struct arena *arena, struct json item);
/* Whether the item is of a kind that passes by itself as a group gets on. */
bool waiting_is_routine(struct json item);
/* The daemon's message that `key` belongs to different work, with its time in the local zone. */
const char *conflict_text(struct arena *arena, const char *key, const char *message);
/* Why the group was rejected, or empty. */
const char *reason_text(struct arena *arena, struct json reason);

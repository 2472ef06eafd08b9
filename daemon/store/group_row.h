/* What the home holds of a group apart from its document and its jobs. A group row owns its
 * strings. */
#pragma once

#include "model/group_state.h"
#include "store/row.h"

struct group_row {
    struct id id;
    char *key;
    char *correlation_id;
    char *user;
    char *mode;
    char *queue;
    int32_t priority;
    uint8_t fingerprint[SPEC_FINGERPRINT_SIZE];
    int64_t accepted_at_us;
    int64_t run_at_us;
    int64_t owner;         /* 0: none */
    char *past_owners;     /* as PostgreSQL writes an array, or NULL */
    char *unserved_target; /* one that keeps every daemon from taking the group, or NULL */
    char *live;            /* see runner/live.h; or NULL */
    bool ordered;
    bool paused_by_crashes;
    struct group_state state;
    struct counts counts;
    struct controls controls;
    char *amendment; /* see protocol/amendment.h; or NULL */
    /* Both NULL unless the report is gone, and the group row is the key's record. */
    char *erased;  /* expired or forgotten */
    char *targets; /* a JSON array of names */
};

#define SELECT_GROUP_ROW_COLUMNS                                                                   \
    "SELECT s.id, s.key, s.correlation_id, s.submitter, s.mode, p.queue, p.priority,"              \
    " s.fingerprint, s.accepted_at, s.run_at, p.owner, p.past_owners::text, p.live, p.ordered,"    \
    " CASE WHEN p.owner IS NULL AND p.settled_at IS NULL THEN settle.unserved_target(p.targets) "  \
    "END,"                                                                                         \
    " p.round, p.verdict, p.reason_code, p.reason_job, p.reason_sqlstate, p.reason_message,"       \
    " p.winner, p.stopped, p.verdict_at, p.settled_at, p.total, p.waiting, p.running,"             \
    " p.fulfilled, p.rejected, p.cancelled, p.applied, p.undone, p.unknown, p.abort_code,"         \
    " p.abort_message, p.paused, p.concurrency, p.rate, p.start_at, p.stop_at, p.amendment::text"

/* Go on with WHERE, in which `s` is the spec and `p` the progress. */
#define SELECT_GROUP_ROWS                                                                          \
    SELECT_GROUP_ROW_COLUMNS                                                                       \
    ", NULL::text, NULL::text FROM settle.spec s JOIN settle.progress p ON "                       \
    "p.id = s.id AND NOT p.pruning"

/* Only this one also finds the record of a group whose report is gone. */
void store_group_row_by_key(struct pg_request *request, const char *key);
void store_group_row_by_id(struct pg_request *request, struct id id);
/* Makes the request's answer wait until what it read is replicated, if the server asks for that. */
void store_read_barrier(struct pg_request *request);
/* The same after a read of the group's journal rows, which may be visible before they are flushed.
 */
void store_journal_barrier(struct pg_request *request, struct id group);

/* False, with `group row` zeroed, if there is no such row. */
bool group_row_read(const PGresult *result, int index, struct group_row *group_row);
/* Moves the controls and the amendment of `from` to `group row`. */
void group_row_take_controls(struct group_row *group_row, struct group_row *from);
/* Whether it has been aborted, or its deadline has passed. */
bool group_row_is_stopping(const struct group_row *group_row, int64_t now_us);
void group_row_clear(struct group_row *group_row);

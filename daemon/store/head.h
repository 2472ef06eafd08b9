/* What the home holds of a group apart from its document and its jobs. A head owns its strings. */
#pragma once

#include "model/standing.h"
#include "store/row.h"

struct head {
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
    char *live;            /* see engine/live.h; or NULL */
    bool ordered;
    bool paused_by_crashes;
    struct standing standing;
    struct counts counts;
    struct orders orders;
    char *amendment; /* see protocol/amendment.h; or NULL */
    /* Both NULL unless the report is gone, and the head is the key's record. */
    char *erased;  /* expired or forgotten */
    char *targets; /* a JSON array of names */
};

#define SELECT_HEAD_COLUMNS                                                                        \
    "SELECT s.id, s.key, s.correlation_id, s.submitter, s.mode, p.queue, p.priority,"              \
    " s.fingerprint, s.accepted_at, s.run_at, p.owner, p.past_owners::text, p.live, p.ordered,"    \
    " CASE WHEN p.owner IS NULL AND p.settled_at IS NULL THEN settle.unserved_target(p.targets) "  \
    "END,"                                                                                         \
    " p.round, p.verdict, p.reason_code, p.reason_job, p.reason_sqlstate, p.reason_message,"       \
    " p.winner, p.stopped, p.verdict_at, p.settled_at, p.total, p.waiting, p.running,"             \
    " p.fulfilled, p.rejected, p.cancelled, p.applied, p.undone, p.unknown, p.abort_code,"         \
    " p.abort_message, p.paused, p.concurrency, p.rate, p.start_at, p.stop_at, p.amendment::text"

/* Go on with WHERE, in which `s` is the spec and `p` the progress. */
#define SELECT_HEADS                                                                               \
    SELECT_HEAD_COLUMNS ", NULL::text, NULL::text FROM settle.spec s JOIN settle.progress p ON "   \
                        "p.id = s.id AND NOT p.pruning"

/* Only this one also finds the record of a group whose report is gone. */
void store_head_by_key(struct pg_request *request, const char *key);
void store_head_by_id(struct pg_request *request, struct id id);
/* Makes the request's answer wait until what it read is replicated, if the server asks for that. */
void store_read_barrier(struct pg_request *request);
/* The same after a read of the group's journal rows, which may be visible before they are flushed.
 */
void store_journal_barrier(struct pg_request *request, struct id group);

/* False, with `head` zeroed, if there is no such row. */
bool head_read(const PGresult *result, int index, struct head *head);
/* Moves the orders and the amendment of `from` to `head`. */
void head_take_orders(struct head *head, struct head *from);
/* Whether it has been aborted, or its deadline has passed. */
bool head_is_stopping(const struct head *head, int64_t now_us);
void head_clear(struct head *head);

/* Deleting what has expired. A statement that is said to be a batch gives one boolean: whether it
 * has left more to delete. Each function takes the list that it is given. */
#pragma once

#include "store/row.h"

enum {
    EXPIRED_GROUPS_MAX = 250
};

/* It borrows its text from the result. */
struct expired {
    struct id id;
    const char *targets; /* a JSON array of names */
    bool long_ago;       /* it has been waiting for a target for thirty days */
};

/* Marks settled groups that expired before `at_us`, frees their keys and gives them as rows. One
 * that is not removed is given again from `again_at_us` on. */
void store_mark_expired(struct pg_request *request, int64_t at_us, int64_t again_at_us);
struct expired expired_read(const PGresult *result, int index);

/* Makes pruners take turns in a database, so that they never wait for each other's rows. */
void store_take_pruning_turn(struct pg_request *request);
/* A batch for any target: the groups' journal rows. */
void store_prune_journal(struct pg_request *request, struct buffer *groups);
/* A batch for the home: all that the groups have, but for their heads. */
void store_prune_records(struct pg_request *request, struct buffer *groups);
void store_prune_heads(struct pg_request *request, struct buffer *groups);
/* A batch for the home: signals, requests, and the parts of documents that were never accepted. */
void store_sweep_home(struct pg_request *request, int64_t request_retain_ms);
/* A batch for any target: fence rows and, unless the lifetime is negative, job keys. */
void store_sweep_target(struct pg_request *request, int64_t job_key_retain_ms);

/* Deleting what has expired. A statement that is said to be a batch gives one boolean: whether it
 * has left more to delete. Each function takes the list that it is given. */
#pragma once

#include "model/spec.h"
#include "store/row.h"

enum {
    EXPIRED_GROUPS_MAX = 250
};

/* It borrows its text from the result. */
struct expired {
    struct id id;
    const char *targets; /* a JSON array of names */
    bool long_ago;       /* it has been waiting for a target for thirty days */
    bool forgotten;
};

/* Marked groups whose rows are to go. Zeroed to begin with. */
struct doomed_list {
    struct buffer groups, forgotten;
};

void doomed_add(struct doomed_list *list, struct id group, bool forgotten);

/* The ids of those of the next expired groups whose fingerprints are of an older version. */
void store_stale_expired(struct pg_request *request, int64_t at_us);
/* Brings such a group up to date from its spec. With NULL, its old hash stands. */
void store_fresh_fingerprint(struct pg_request *request, struct id group, const struct spec *spec);

/* Marks settled groups that expired before `at_us` and gives them as rows. Each has its key freed
 * if it stated its `retain`, and otherwise recorded. One that is not removed is given again from
 * `again_at_us` on. */
void store_mark_expired(struct pg_request *request, int64_t at_us, int64_t again_at_us);
struct expired expired_read(const PGresult *result, int index);
/* Marks the group if it is settled and no effect is unknown, records its key, and empties its
 * requests. An admin's call also empties those of other users that were refused. */
void store_mark_forgotten(struct pg_request *request, struct id group, bool admin);

/* Makes pruners take turns in a database, so that they never wait for each other's rows. */
void store_take_pruning_turn(struct pg_request *request);
/* A batch: the groups' journal rows and what their job keys hold of them; in the `home`, also all
 * else that they have but for their group rows. */
void store_prune_rows(struct pg_request *request, bool home, struct doomed_list *list,
                      struct id installation);
void store_prune_group_rows(struct pg_request *request, struct doomed_list *list);
/* A batch for the home: records of keys. A negative lifetime is for ever. */
void store_sweep_keys(struct pg_request *request, int64_t key_retain_ms);
/* A batch for the home: signals, requests, and the parts of documents that were never accepted. */
void store_sweep_home(struct pg_request *request, int64_t request_retain_ms);
/* A batch for any target: fence rows and, unless the lifetime is negative, the installation's
 * job keys. */
void store_sweep_target(struct pg_request *request, int64_t job_key_retain_ms,
                        struct id installation);

/* Deleting what has expired or is to be forgotten. A group is first marked, which ends its report.
 * Then its rows are pruned, a limited number at a time, and last of all its group row. */
#pragma once

#include "model/spec.h"
#include "pg/pool.h"
#include "store/group_row.h"
#include "store/retention.sql.h"

enum {
    EXPIRED_GROUPS_MAX = 250 /* marked at once */
};

struct expired {
    struct id id;
    struct target_names targets;
    bool long_ago; /* it has been waiting for a target for thirty days */
    bool forgotten;
    bool kept; /* the pruner has found that some journal may still have its rows */
};

/* Every request that prunes begins as this one. */
struct pg_request *pruning_request_new(void);

/* For mark_expired. */
struct expired expired_read(const PGresult *result, int index, struct arena *arena);
/* Brings a fingerprint of an older version up to date from the spec. With NULL, its hash stands. */
void store_fresh_fingerprint(struct pg_request *request, struct id group, const struct spec *spec);

/* Marked groups whose rows are to go. Zeroed to begin with, and freed by whichever function below
 * is given it. */
struct prune_list {
    struct buffer groups, forgotten;
};

void prune_list_add(struct prune_list *list, struct id group, bool forgotten);
/* Some of the groups' journal rows and of what their job keys hold of them; in the `home`, also of
 * all else that they have but for their group rows. */
void store_prune_rows(struct pg_request *request, bool home, struct prune_list *list,
                      struct id installation);
void store_prune_group_rows(struct pg_request *request, struct prune_list *list);
/* For any target: some fence rows and, unless the lifetime is negative, some of the installation's
 * job keys. */
void store_sweep_target(struct pg_request *request, int64_t job_key_retain_ms,
                        struct id installation);
/* After store_prune_rows or a sweep: whether it has left more to delete. */
bool pruning_has_more(const struct pg_reply *reply);

/* What all daemons are doing. `owner` narrows groups to one user's, and may be NULL. Rows borrow
 * their strings from the result. */
#pragma once

#include "store/row.h"

struct node_row {
    int64_t id;
    const char *host;
    int64_t pid;
    int64_t started_at_us;
    int64_t heartbeat_at_us;
};

void store_nodes(struct pg_request *request);
struct node_row node_row_read(const PGresult *result, int index);

struct queue_load {
    const char *name;
    int64_t groups; /* unsettled */
    int64_t waiting;
    int64_t running;
    int64_t oldest_at_us;
};

/* The queues that have work or rules, and those in the list, which it takes. */
void store_queue_loads(struct pg_request *request, const char *owner, struct buffer *configured);
struct queue_load queue_load_read(const PGresult *result, int index);

/* Heads: the oldest unsettled groups that have an owner, and those that have none. */
void store_owned_group_rows(struct pg_request *request, const char *owner);
void store_unowned_group_rows(struct pg_request *request, const char *owner);

struct backend_wait {
    int64_t pid;
    const char *event;      /* or NULL */
    const char *blocked_by; /* a JSON array of pids */
};

/* For any target. Takes the list of pids. The second result has the rows. */
void store_backend_waits(struct pg_request *request, struct buffer *pids);
struct backend_wait backend_wait_read(const PGresult *result, int index);

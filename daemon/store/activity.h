/* The rows of activity.sql: what all daemons are doing. They borrow their strings from the result.
 */
#pragma once

#include "pg/pool.h"
#include "store/activity.sql.h"

struct node_row {
    int64_t id;
    const char *host;
    int64_t pid;
    int64_t started_at_us;
    int64_t heartbeat_at_us;
};

struct node_row node_row_read(const PGresult *result, int index);

struct queue_load {
    const char *name;
    int64_t groups; /* unsettled */
    int64_t waiting;
    int64_t running;
    int64_t oldest_at_us;
};

struct queue_load queue_load_read(const PGresult *result, int index);

struct backend_wait {
    int64_t pid;
    const char *event;      /* or NULL */
    const char *blocked_by; /* a JSON array of pids */
};

struct backend_wait backend_wait_read(const PGresult *result, int index);

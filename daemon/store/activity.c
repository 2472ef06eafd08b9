#include "store/activity.h"

struct node_row node_row_read(const PGresult *result, int index)
{
    struct pg_row row = pg_row(result, index);
    return (struct node_row){.id = pg_read_integer(&row, "id"),
                             .host = pg_read_text(&row, "host"),
                             .pid = pg_read_integer(&row, "pid"),
                             .started_at_us = pg_read_time(&row, "started_at"),
                             .heartbeat_at_us = pg_read_time(&row, "heartbeat_at")};
}

struct queue_load queue_load_read(const PGresult *result, int index)
{
    struct pg_row row = pg_row(result, index);
    return (struct queue_load){.name = pg_read_text(&row, "queue"),
                               .groups = pg_read_integer(&row, "groups"),
                               .waiting = pg_read_integer(&row, "waiting"),
                               .running = pg_read_integer(&row, "running"),
                               .oldest_at_us = pg_read_time(&row, "oldest_at")};
}

struct backend_wait backend_wait_read(const PGresult *result, int index)
{
    struct pg_row row = pg_row(result, index);
    return (struct backend_wait){.pid = pg_read_integer(&row, "pid"),
                                 .event = pg_read_text(&row, "event"),
                                 .blocked_by = pg_read_text(&row, "blocked_by")};
}

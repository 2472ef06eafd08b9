#include "store/queues.h"

struct queue_row queue_row_read(const PGresult *result, int index)
{
    struct pg_row row = pg_row(result, index);
    return (struct queue_row){.name = pg_read_text(&row, "name"),
                              .owner = pg_read_integer(&row, "owner"),
                              .leaves = pg_read_integer(&row, "leaves"),
                              .paused = pg_read_boolean(&row, "paused"),
                              .concurrency = (uint32_t)pg_read_integer(&row, "concurrency"),
                              .rate = pg_read_double(&row, "rate"),
                              .revision = pg_read_integer(&row, "revision")};
}

struct peer_load peer_load_read(const PGresult *result, int index)
{
    struct pg_row row = pg_row(result, index);
    return (struct peer_load){.queue = pg_read_text(&row, "queue"),
                              .tenant = pg_read_text(&row, "tenant"),
                              .running = (uint32_t)pg_read_integer(&row, "running")};
}

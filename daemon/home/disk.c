#include "home/disk.h"

#include "base/log.h"
#include "base/timestamp.h"
#include "pg/connection.h"
#include "store/node.h"

enum {
    /* Some writes still fit into a full disk's pages, so one that succeeds proves nothing. The
     * failure ends once none has failed for this long, and a file has been made to grow. */
    QUIET_MS = 2000,
};

bool disk_note(struct home *home, const struct error *error)
{
    struct disk *disk = &home->disk;
    if (!pg_is_disk_failure(error->sqlstate)) {
        return false;
    }
    if (!disk->failure.message[0]) {
        log_message(LOG_LEVEL_WARNING, "disk_failed", "%s", error->message);
        home->hooks.health(home->hooks.context, false, error->message);
    }
    disk->failure = *error;
    disk->failed_at_us = timestamp_monotonic_us();
    return true;
}

static bool is_quiet(const struct disk *disk)
{
    return timestamp_monotonic_us() - disk->failed_at_us >= QUIET_MS * US_PER_MS;
}

static void on_checked(void *context, const struct pg_reply *reply)
{
    struct home *home = context;
    struct disk *disk = &home->disk;
    disk->checking = false;
    if (reply->status != PG_OK) {
        disk->failed_at_us = timestamp_monotonic_us();
    } else if (is_quiet(disk) && home_node(home)) {
        disk->failure.message[0] = '\0';
        log_message(LOG_LEVEL_INFO, "disk_recovered", "the home takes writes again");
        home->hooks.health(home->hooks.context, true, NULL);
    }
}

void disk_tick(struct home *home)
{
    struct disk *disk = &home->disk;
    if (disk->failure.message[0] && !disk->checking && is_quiet(disk) && home_node(home)) {
        struct pg_request *request = pg_request_new();
        pg_request_query(request, SQL(check_home_disk));
        disk->checking = true;
        pg_pool_send(home->own_reads, request, on_checked, home);
    }
}

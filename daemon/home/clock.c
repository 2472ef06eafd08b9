#include "home/clock.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/timestamp.h"
#include "store/node.h"

/* Less than this is drift, or a closer reading. */
#define STEP_MIN_US US_PER_SECOND

int64_t clock_ask(struct pg_request *request)
{
    pg_request_query(request, SQL(home_clock));
    return timestamp_monotonic_us();
}

/* The home read its clock at some moment between the question and the answer, which gives the
 * offset two bounds. It moves only as far as they demand, so a slow answer does not disturb it. */
void clock_hear(struct node *node, int64_t asked_us, const struct pg_reply *reply)
{
    /* Another connection's answer may have overtaken this one. */
    if (asked_us < node->clock_stepped_us) {
        return;
    }
    struct pg_row row = pg_first_row(reply, &sql_home_clock);
    int64_t home_us = pg_read_time(&row, "now");
    int64_t now_us = timestamp_monotonic_us();
    int64_t before_us = timestamp_offset_us();
    int64_t offset_us = before_us;
    if (node->state == NODE_JOINING || offset_us < home_us - now_us) {
        offset_us = home_us - now_us;
    } else if (offset_us > home_us - asked_us) {
        offset_us = home_us - asked_us;
    } else {
        return;
    }
    timestamp_follow(offset_us);
    node->home->hooks.clock_moved(node->home->hooks.context, offset_us, now_us);
    home_wake(node->home);
    if (node->state != NODE_JOINING && llabs(offset_us - before_us) >= STEP_MIN_US) {
        log_message(LOG_LEVEL_WARNING, "clock_stepped",
                    "the home's clock has moved %s by %" PRId64 " s",
                    offset_us > before_us ? "forward" : "back",
                    (int64_t)llabs(offset_us - before_us) / US_PER_SECOND);
        node->clock_stepped_us = now_us;
    }
}

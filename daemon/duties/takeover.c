#include "duties/takeover.h"

#include <inttypes.h>

#include "base/log.h"
#include "store/node.h"

enum {
    /* Then it is left to the next heartbeat: a backend can take long to die. */
    TURNS_MAX = 20,
    PAUSE_MS = 2,
};

static void take_turn(void *context);

static void on_turn(void *context, const struct pg_reply *reply)
{
    struct takeover_duty *duty = context;
    struct home *home = duty->home;
    struct pg_row row = {0};
    if (reply->status == PG_OK) {
        row = pg_first_row(reply, &sql_take_over);
    } else if (reply->status == PG_FAILED) {
        log_message(LOG_LEVEL_WARNING, "takeover_failed", "%s", reply->error.message);
    }
    int64_t dissolved = pg_read_integer(&row, "dissolved");
    if (dissolved > 0) {
        duty->takeovers += (uint64_t)dissolved;
        log_message(LOG_LEVEL_INFO, "took_over", "dead nodes: %" PRId64 ", their groups: %" PRId64,
                    dissolved, pg_read_integer(&row, "released"));
    }
    if (pg_read_integer(&row, "pending") > 0 && duty->turns < TURNS_MAX && !home->closing) {
        home_defer(home, (int64_t)PAUSE_MS * (duty->turns - 1), take_turn, duty);
    } else {
        duty->turns = 0;
    }
}

static void take_turn(void *context)
{
    struct takeover_duty *duty = context;
    struct home *home = duty->home;
    const struct node *node = home_node(home);
    if (!node) {
        duty->turns = 0;
        return;
    }
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(take_over, .node = pg_bigint(node->id)));
    duty->turns++;
    pg_pool_send(home->own_reads, request, on_turn, duty);
}

void takeover_begin(struct takeover_duty *duty)
{
    if (duty->turns == 0) {
        take_turn(duty);
    }
}

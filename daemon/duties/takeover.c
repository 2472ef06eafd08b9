#include "duties/takeover.h"

#include <inttypes.h>

#include "base/log.h"
#include "store/node.h"

enum {
    /* Then it is left to the next heartbeat: a backend can take long to die. */
    TURNS_MAX = 20,
    PAUSE_MS = 2,
    /* A private daemon that is starting goes on for about ten seconds. */
    STARTING_TURNS_MAX = 100,
};

static void take_turn(void *context);

/* A private daemon answers no call before its first takeover has ended. */
static void end_start(struct home *home, const struct pg_reply *reply, bool pending)
{
    struct error error = reply->error;
    if (reply->status == PG_OK && !pending) {
        home->starting = false;
        home_wake(home);
        return;
    }
    if (reply->status == PG_OK) {
        error_set(&error, ERROR_UNAVAILABLE, "its backends do not end");
    }
    error_prefix(&error, "cannot take over from any daemon that has died: ");
    node_lose(home->node, &error);
}

static void on_turn(void *context, const struct pg_reply *reply)
{
    struct takeover_duty *duty = context;
    struct home *home = duty->home;
    struct pg_row row = {0};
    if (reply->status == PG_OK) {
        row = pg_first_row(reply, &sql_take_over);
    } else if (reply->status == PG_FAILED && !home->starting) {
        log_message(LOG_LEVEL_WARNING, "takeover_failed", "%s", reply->error.message);
    }
    int64_t dissolved = pg_read_integer(&row, "dissolved");
    if (dissolved > 0) {
        duty->takeovers += (uint64_t)dissolved;
        log_message(LOG_LEVEL_INFO, "took_over", "dead nodes: %" PRId64 ", their groups: %" PRId64,
                    dissolved, pg_read_integer(&row, "released"));
    }
    bool pending = pg_read_integer(&row, "pending") > 0;
    if (pending && duty->turns < (home->starting ? STARTING_TURNS_MAX : TURNS_MAX) &&
        !home->closing) {
        home_defer(home, (int64_t)PAUSE_MS * (duty->turns - 1), take_turn, duty);
        return;
    }
    duty->turns = 0;
    if (home->starting && home_node(home)) {
        end_start(home, reply, pending);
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

/* Ending dead nodes. The stages are in settle.take_over; this only repeats it until they are done.
 */
#include <inttypes.h>

#include "base/log.h"
#include "engine/node.h"
#include "store/node.h"

enum {
    /* Then it is left to the next heartbeat: a backend can take long to die. */
    TURNS_MAX = 20,
    PAUSE_MS = 2,
};

static void take_turn(void *context);

static void on_turn(void *context, const struct pg_reply *reply)
{
    struct engine *engine = context;
    struct takeover takeover = {0};
    if (reply->status == PG_OK) {
        takeover = takeover_read(reply->results[0]);
    } else if (reply->status == PG_FAILED) {
        log_message(LOG_LEVEL_WARNING, "takeover_failed", "%s", reply->error.message);
    }
    if (takeover.dissolved > 0) {
        engine->stats.takeovers += (uint64_t)takeover.dissolved;
        log_message(LOG_LEVEL_INFO, "took_over", "dead nodes: %" PRId64 ", their groups: %" PRId64,
                    takeover.dissolved, takeover.released);
    }
    if (takeover.pending > 0 && engine->takeover_turns < TURNS_MAX && !engine->closing) {
        engine_defer(engine, (int64_t)PAUSE_MS * (engine->takeover_turns - 1), take_turn, engine);
    } else {
        engine->takeover_turns = 0;
    }
}

static void take_turn(void *context)
{
    struct engine *engine = context;
    const struct node *node = engine_node(engine);
    if (!node) {
        engine->takeover_turns = 0;
        return;
    }
    struct pg_request *request = pg_request_new();
    store_take_over(request, node->id);
    engine->takeover_turns++;
    pg_pool_send(engine->reads, request, on_turn, engine);
}

void takeover_begin(struct engine *engine)
{
    if (engine->takeover_turns == 0) {
        take_turn(engine);
    }
}

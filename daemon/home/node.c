#include "home/node.h"

#include <inttypes.h>
#include <string.h>

#include "base/crypto.h"
#include "base/invariant.h"
#include "base/log.h"
#include "base/memory.h"
#include "home/home.h"
#include "store/migrations.h"

enum {
    ID_BITS = 52
};

int64_t node_random_id(void)
{
    uint64_t random;
    crypto_prepare();
    randombytes_buf(&random, sizeof random);
    return (int64_t)(random >> (64 - ID_BITS)) + 1;
}

static void set_state(struct node *node, enum node_state state)
{
    INVARIANT(state > node->state);
    node->state = state;
    home_wake(node->home);
}

void node_set_joined(struct node *node)
{
    struct home *home = node->home;
    set_state(node, NODE_JOINED);
    home->last_error.message[0] = '\0';
    log_message(LOG_LEVEL_INFO, "joined", "as node %" PRId64 ", on PostgreSQL %s", node->id,
                home->server_version);
    home->hooks.health(home->hooks.context, true, NULL);
}

/* Of a private daemon's failure to start: whether its command should try again. */
static enum error_code start_failure_code(const struct error *why)
{
    /* A login, a database's name, a privilege, and the checks in Settle's own SQL. */
    static const char *const lasting[] = {"28", "3D", "42", "P0", "SE"};
    if (strcmp(why->sqlstate, SQLSTATE_NO_SCHEMA) == 0) {
        return ERROR_NOT_FOUND;
    }
    for (size_t i = 0; i < COUNT_OF(lasting); i++) {
        if (strncmp(why->sqlstate, lasting[i], strlen(lasting[i])) == 0) {
            return ERROR_INVALID;
        }
    }
    return ERROR_UNAVAILABLE;
}

void node_lose(struct node *node, const struct error *why)
{
    struct home *home = node->home;
    bool had_joined = node->state == NODE_JOINED;
    if (node->state == NODE_LOST) {
        return;
    }
    set_state(node, NODE_LOST);
    if (!home->starting && !home->stopping && !home->closing &&
        strcmp(home->last_error.message, why->message) != 0) {
        log_message(LOG_LEVEL_WARNING, had_joined ? "home_lost" : "home_unreachable", "%s",
                    why->message);
        home->hooks.health(home->hooks.context, false, why->message);
    }
    home->last_error = *why;
    home->last_error.code = home->starting ? start_failure_code(why) : ERROR_UNAVAILABLE;
    home->refused |= home->starting;
    home->join_failed = !had_joined;
    if (had_joined) {
        home->disconnected_since_us = timestamp_monotonic_us();
    }
}

void node_refuse(struct node *node, const struct error *why)
{
    struct home *home = node->home;
    home->refused = true;
    home->last_error = *why;
    node_lose(node, why);
    if (home->starting) {
        home->last_error.code = ERROR_INVALID;
    } else {
        home->hooks.fatal(home->hooks.context, why);
    }
}

#include "duties/heartbeat.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "duties/leases.h"
#include "duties/lookout.h"
#include "duties/wakeups.h"
#include "home/clock.h"
#include "home/retried_write.h"
#include "runner/adoption.h"
#include "runner/ownership.h"
#include "runner/queues.h"
#include "store/controls.h"
#include "store/node.h"
#include "store/progress.h"

enum {
    INTERVAL_MAX_MS = 500,
    BEATS_PER_LEASE = 4,
};

struct heartbeat {
    struct node *node;
    struct heartbeat_listeners to;
    struct pg_pool *session;
    bool session_over;
    struct timer *timer;
    bool out;
    bool hurried;
    int64_t asked_us, heard_at_us; /* monotonic */
    struct leases leases;
    struct lookout *lookout;
    struct retried_write controls;
    struct wakeups *wakeups;
};

static void compose_controls(void *context, struct pg_request *request)
{
    const struct heartbeat *heartbeat = context;
    pg_request_query(request, SQL(take_controls, .node = pg_bigint(heartbeat->node->id)));
}

static void on_controls(void *context, const struct written *written)
{
    const struct heartbeat *heartbeat = context;
    struct group_row row;
    for (int i = 0; group_row_read(pg_result(written->reply, &sql_take_controls), i, &row); i++) {
        ownership_take_controls(heartbeat->to.runner, &row);
        group_row_clear(&row);
    }
}

static bool was_locked_out(const struct pg_reply *reply)
{
    return reply->status == PG_FAILED && strcmp(reply->error.sqlstate, "55P03") == 0;
}

/* A home that answers that a table is locked is not lost: the jobs in flight go on. */
static void end_turn(struct heartbeat *heartbeat, const struct pg_reply *reply)
{
    struct node *node = heartbeat->node;
    int64_t lease_ms = node->home->settings.lease_ms;
    int64_t now_us = timestamp_monotonic_us();
    heartbeat->out = false;
    if (reply->status == PG_OK || was_locked_out(reply)) {
        heartbeat->heard_at_us = now_us;
    } else if (now_us - heartbeat->heard_at_us >= lease_ms * US_PER_MS) {
        node_lose(node, &reply->error);
    }
    int64_t interval_ms = lease_ms / BEATS_PER_LEASE;
    interval_ms = interval_ms < INTERVAL_MAX_MS ? interval_ms : INTERVAL_MAX_MS;
    timer_set_ms(heartbeat->timer, heartbeat->hurried && reply->status == PG_OK ? 0 : interval_ms);
}

static void on_changes(void *context, const struct pg_reply *reply)
{
    struct heartbeat *heartbeat = context;
    struct node *node = heartbeat->node;
    if (node->state == NODE_LOST) {
        return;
    }
    if (reply->status == PG_OK) {
        struct pg_row changes = pg_first_row(reply, &sql_home_changes);
        /* Groups are adopted in the order of their ids, also across a step of the clock. */
        id_follow(pg_read_id(&changes, "newest_group"));
        if (pg_read_boolean(&changes, "new_controls")) {
            retried_write_ask(&heartbeat->controls);
        }
        if (queues_are_stale(heartbeat->to.runner, pg_read_integer(&changes, "queue_revision"))) {
            queues_refresh(heartbeat->to.runner);
        }
        if (node->home->settings.is_private) {
            adoption_hurry(heartbeat->to.runner);
        } else {
            CLEANUP(outlook_clear) struct outlook outlook = outlook_read(reply);
            adoption_expect(heartbeat->to.runner, &outlook);
        }
    }
    end_turn(heartbeat, reply);
}

static void send_within_lease(struct heartbeat *heartbeat, struct pg_request *request,
                              pg_done *done)
{
    pg_request_set_timeout(request, heartbeat->node->home->settings.lease_ms);
    pg_pool_send(heartbeat->session, request, done, heartbeat);
}

static void act_on(struct heartbeat *heartbeat, const struct pg_reply *reply)
{
    struct pg_row beat = pg_first_row(reply, &sql_heartbeat);
    if (!pg_read_boolean(&beat, "alive")) {
        struct error error;
        error_set(&error, ERROR_UNAVAILABLE, "the home has given this node up for dead");
        node_lose(heartbeat->node, &error);
        return;
    }
    heartbeat->node->has_peers = pg_read_boolean(&beat, "has_peers");
    heartbeat->hurried |= leases_review(&heartbeat->leases, pg_result(reply, &sql_peer_leases));
    if (pg_read_boolean(&beat, "dead_peers")) {
        takeover_begin(heartbeat->to.takeover);
    } else {
        lookout_watch(heartbeat->lookout, heartbeat->session, &heartbeat->leases);
    }
    /* Notifications may be late or lost, so no duty depends on them. */
    wakeups_listen(heartbeat->wakeups);
    inbox_wake(heartbeat->to.inbox);
    webhooks_wake(heartbeat->to.webhooks);
    relay_hear_heartbeat(heartbeat->to.relay, pg_read_boolean(&beat, "peers_watching"));
}

static void on_beat(void *context, const struct pg_reply *reply)
{
    struct heartbeat *heartbeat = context;
    struct node *node = heartbeat->node;
    if (node->state == NODE_LOST) {
        return;
    }
    if (reply->status == PG_OK) {
        clock_hear(node, heartbeat->asked_us, reply);
        act_on(heartbeat, reply);
    } else if (was_locked_out(reply)) {
        /* The peers cannot beat either. */
        leases_clear(&heartbeat->leases);
    } else {
        end_turn(heartbeat, reply);
        return;
    }
    struct pg_request *request = pg_request_new();
    if (!node->home->settings.is_private) {
        pg_request_query(request, SQL(end_long_rests));
        store_outlook(request, node->id);
    }
    pg_request_query(request, SQL(home_changes, .node = pg_bigint(node->id)));
    send_within_lease(heartbeat, request, on_changes);
    scheduler_look(heartbeat->to.scheduler, heartbeat->session);
}

static void on_lost(void *context, const struct pg_reply *why)
{
    (void)why;
    struct heartbeat *heartbeat = context;
    heartbeat->session_over = true;
}

static void open_session(struct heartbeat *heartbeat)
{
    pg_pool_free(heartbeat->session);
    heartbeat->session_over = false;
    /* A beat that waited for a standby would make a slow standby look like a dead daemon. */
    heartbeat->session =
        pg_pool_new(heartbeat->node->home->server,
                    &(struct pg_pool_options){
                        .purpose = "heartbeat",
                        .settings = HOME_SETTINGS " -c synchronous_commit=off -c lock_timeout=100",
                        .on_lost = on_lost,
                        .context = heartbeat,
                        .unwatched = true,
                    });
}

static void on_timer(void *context)
{
    struct heartbeat *heartbeat = context;
    struct home *home = heartbeat->node->home;
    struct pg_request *request = pg_request_new();
    heartbeat->hurried = false;
    lookout_stop(heartbeat->lookout);
    if (heartbeat->session_over) {
        open_session(heartbeat);
    }
    leases_put_overdue(&heartbeat->leases, request);
    pg_request_query(request,
                     SQL(heartbeat, .node = pg_bigint(heartbeat->node->id),
                         .lease_ms = pg_bigint(home->settings.lease_ms),
                         .watching = pg_boolean(relay_is_watching(heartbeat->to.relay)),
                         .queue_revision = pg_bigint(queues_revision(heartbeat->to.runner))));
    pg_request_query(request, SQL(peer_leases, .node = pg_bigint(heartbeat->node->id)));
    heartbeat->asked_us = clock_ask(request);
    heartbeat->out = true;
    send_within_lease(heartbeat, request, on_beat);
}

void heartbeat_hurry(struct heartbeat *heartbeat)
{
    heartbeat->hurried = true;
    if (!heartbeat->out) {
        timer_stop(heartbeat->timer);
        timer_activate(heartbeat->timer);
    }
}

static void on_death(void *heartbeat)
{
    heartbeat_hurry(heartbeat);
}

static void on_wakeup(void *context, enum channel channel)
{
    struct heartbeat *heartbeat = context;
    if (channel == CHANNEL_INBOX) {
        inbox_wake(heartbeat->to.inbox);
    } else if (channel == CHANNEL_EVENTS) {
        relay_wake(heartbeat->to.relay);
    } else {
        heartbeat_hurry(heartbeat);
    }
}

struct heartbeat *heartbeat_new(struct node *node, const struct heartbeat_listeners *listeners)
{
    struct heartbeat *heartbeat = memory_zeroed(1, sizeof *heartbeat);
    heartbeat->node = node;
    heartbeat->to = *listeners;
    heartbeat->session_over = true;
    heartbeat->heard_at_us = timestamp_monotonic_us();
    heartbeat->controls = (struct retried_write){node, compose_controls, on_controls, heartbeat};
    heartbeat->timer = timer_new(node->home->base, on_timer, heartbeat);
    heartbeat->lookout = lookout_new(node->home, on_death, heartbeat);
    heartbeat->wakeups = wakeups_new(node->home, on_wakeup, heartbeat);
    wakeups_listen(heartbeat->wakeups);
    heartbeat_hurry(heartbeat);
    return heartbeat;
}

void heartbeat_free(struct heartbeat *heartbeat)
{
    if (heartbeat) {
        lookout_free(heartbeat->lookout);
        pg_pool_free(heartbeat->session);
        wakeups_free(heartbeat->wakeups);
        leases_clear(&heartbeat->leases);
        timer_free(heartbeat->timer);
        free(heartbeat);
    }
}

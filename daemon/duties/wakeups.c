#include "duties/wakeups.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/timestamp.h"

/* However many notifications come, a duty is woken BURST times at once and then once a GAP_MS. */
enum {
    GAP_MS = 10,
    BURST = 20,
    LISTEN_TIMEOUT_MS = 10000,
};

struct wakeup {
    struct wakeups *wakeups;
    enum channel channel;
    struct timer *timer;
    bool pending;
    int64_t due_at_us; /* monotonic */
};

struct wakeups {
    struct home *home;
    wakeups_callback *callback;
    void *context;
    /* Of its own, because a server sends notifications ahead of answers: a flood of them would
     * hold up any statement that shared the connection. */
    struct pg_pool *session;
    bool session_over;
    struct wakeup by_channel[CHANNEL_COUNT];
};

static void on_due(void *context)
{
    struct wakeup *wakeup = context;
    const struct wakeups *wakeups = wakeup->wakeups;
    wakeup->pending = false;
    if (home_node(wakeups->home)) {
        wakeups->callback(wakeups->context, wakeup->channel);
    }
}

static void wake(struct wakeup *wakeup)
{
    if (wakeup->pending) {
        return;
    }
    int64_t now_us = timestamp_monotonic_us();
    int64_t earliest_us = now_us - (int64_t)BURST * GAP_MS * US_PER_MS;
    int64_t last_us = wakeup->due_at_us > earliest_us ? wakeup->due_at_us : earliest_us;
    wakeup->due_at_us = last_us + GAP_MS * US_PER_MS;
    wakeup->pending = true;
    timer_set_ms(wakeup->timer,
                 wakeup->due_at_us > now_us ? (wakeup->due_at_us - now_us) / US_PER_MS : 0);
}

static void on_notify(void *context, const char *channel, const char *payload)
{
    (void)payload;
    struct wakeups *wakeups = context;
    for (size_t i = 0; i < CHANNEL_COUNT; i++) {
        if (strcmp(channel, channel_names[i]) == 0) {
            wake(&wakeups->by_channel[i]);
        }
    }
}

static void on_lost(void *context, const struct pg_reply *why)
{
    (void)why;
    struct wakeups *wakeups = context;
    wakeups->session_over = true;
}

/* Whatever was notified before this has been missed. */
static void on_listening(void *context, const struct pg_reply *reply)
{
    struct wakeups *wakeups = context;
    wakeups->session_over |= reply->status != PG_OK;
    for (size_t i = 0; reply->status == PG_OK && i < CHANNEL_COUNT; i++) {
        wake(&wakeups->by_channel[i]);
    }
}

void wakeups_listen(struct wakeups *wakeups)
{
    if (!wakeups->session_over) {
        return;
    }
    pg_pool_free(wakeups->session);
    wakeups->session_over = false;
    wakeups->session = pg_pool_new(wakeups->home->server, &(struct pg_pool_options){
                                                              .purpose = "wakeups",
                                                              .on_lost = on_lost,
                                                              .on_notify = on_notify,
                                                              .context = wakeups,
                                                              .unwatched = true,
                                                          });
    struct pg_request *request = pg_request_new();
    store_listen(request);
    pg_request_set_timeout(request, LISTEN_TIMEOUT_MS);
    pg_pool_send(wakeups->session, request, on_listening, wakeups);
}

struct wakeups *wakeups_new(struct home *home, wakeups_callback *callback, void *context)
{
    struct wakeups *wakeups = memory_zeroed(1, sizeof *wakeups);
    *wakeups = (struct wakeups){home, callback, context, .session_over = true};
    for (size_t i = 0; i < CHANNEL_COUNT; i++) {
        struct wakeup *wakeup = &wakeups->by_channel[i];
        *wakeup = (struct wakeup){wakeups, (enum channel)i, timer_new(home->base, on_due, wakeup)};
    }
    return wakeups;
}

void wakeups_free(struct wakeups *wakeups)
{
    pg_pool_free(wakeups->session);
    for (size_t i = 0; i < CHANNEL_COUNT; i++) {
        timer_free(wakeups->by_channel[i].timer);
    }
    free(wakeups);
}

#include "duties/lookout.h"

#include <stdlib.h>

#include "base/memory.h"

enum {
    INTERVAL_MS = 40
};

struct lookout {
    timer_callback *on_death;
    void *context;
    struct timer *timer;
    struct pg_pool *session;
    struct pg_request *request; /* that is out, or NULL */
    struct buffer peers;        /* an array */
};

static void on_answer(void *context, const struct pg_reply *reply)
{
    struct lookout *lookout = context;
    lookout->request = NULL;
    if (reply->status != PG_OK) {
        return;
    }
    if (PQntuples(pg_result(reply, &sql_gone_writers)) > 0) {
        lookout->on_death(lookout->context);
    } else {
        timer_set_ms(lookout->timer, INTERVAL_MS);
    }
}

static void on_timer(void *context)
{
    struct lookout *lookout = context;
    lookout->request = pg_request_new();
    pg_request_query(lookout->request, SQL(gone_writers, .peers = pg_array(&lookout->peers)));
    pg_pool_send(lookout->session, lookout->request, on_answer, lookout);
}

void lookout_stop(struct lookout *lookout)
{
    pg_request_abandon(lookout->request);
    lookout->request = NULL;
    timer_stop(lookout->timer);
    buffer_free(&lookout->peers);
}

void lookout_watch(struct lookout *lookout, struct pg_pool *session, const struct leases *leases)
{
    lookout_stop(lookout);
    lookout->session = session;
    leases_put_peers(leases, &lookout->peers);
    if (leases->count > 0) {
        timer_set_ms(lookout->timer, INTERVAL_MS);
    }
}

struct lookout *lookout_new(struct home *home, timer_callback *on_death, void *context)
{
    struct lookout *lookout = memory_zeroed(1, sizeof *lookout);
    *lookout = (struct lookout){on_death, context, timer_new(home->base, on_timer, lookout)};
    return lookout;
}

void lookout_free(struct lookout *lookout)
{
    lookout_stop(lookout);
    timer_free(lookout->timer);
    free(lookout);
}

#include "store/controls.h"

#define PAUSE_VALUES(control)                                                                      \
    .paused = pg_boolean((control)->method == METHOD_PAUSE),                                       \
    .concurrency =                                                                                 \
        pg_if((control)->limits.sets_concurrency, pg_integer((control)->limits.concurrency)),      \
    .rate = pg_if((control)->limits.sets_rate, pg_double((control)->limits.rate))

#define SIGNAL_VALUES(control)                                                                     \
    .signal = pg_text((control)->signal),                                                          \
    .submitter = pg_text((control)->admin ? "" : (control)->user)

void store_pause(struct pg_request *request, struct id group, const struct request *control,
                 int64_t node)
{
    pg_request_query(request, SQL(pause_group, .group = pg_id(group), .node = pg_bigint(node),
                                  PAUSE_VALUES(control)));
}

void store_pause_queue(struct pg_request *request, const struct request *control)
{
    pg_request_query(request,
                     SQL(pause_queue, .queue = pg_text(control->queue), PAUSE_VALUES(control)));
}

void store_signal(struct pg_request *request, const struct request *control)
{
    pg_request_query(request,
                     SQL(raise_signal, SIGNAL_VALUES(control), .reason = pg_text(control->reason)));
}

void store_abort_listeners(struct pg_request *request, const struct request *control)
{
    pg_request_query(
        request, SQL(abort_listeners, SIGNAL_VALUES(control), .reason = pg_text(control->reason)));
}

void store_listeners_stopped(struct pg_request *request, const struct request *control)
{
    pg_request_query(request, SQL(listeners_have_stopped, SIGNAL_VALUES(control)));
}

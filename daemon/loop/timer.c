#include "loop/timer.h"

#include <stdlib.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "base/timestamp.h"

struct timer {
    struct event *event;
    timer_callback *callback;
    void *context;
};

static void on_event(evutil_socket_t socket, short what, void *context)
{
    (void)socket, (void)what;
    const struct timer *timer = context;
    timer->callback(timer->context);
}

struct timer *timer_new(struct event_base *base, timer_callback *callback, void *context)
{
    struct timer *timer = memory_zeroed(1, sizeof *timer);
    *timer = (struct timer){evtimer_new(base, on_event, timer), callback, context};
    INVARIANT(timer->event);
    return timer;
}

void timer_free(struct timer *timer)
{
    if (timer) {
        event_free(timer->event);
        free(timer);
    }
}

void timer_set_ms(struct timer *timer, int64_t delay_ms)
{
    timer_set_us(timer, delay_ms * US_PER_MS);
}

void timer_set_us(struct timer *timer, int64_t delay_us)
{
    delay_us = delay_us > 0 ? delay_us : 0;
    event_add(timer->event, &(struct timeval){delay_us / US_PER_SECOND, delay_us % US_PER_SECOND});
}

void timer_activate(struct timer *timer)
{
    event_active(timer->event, 0, 0);
}

void timer_stop(struct timer *timer)
{
    event_del(timer->event);
}

bool timer_is_set(const struct timer *timer)
{
    return evtimer_pending(timer->event, NULL);
}

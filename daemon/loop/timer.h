/* Calls a function from the event loop, later. The creator owns the timer, and may free it from
 * inside that function. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>

typedef void timer_callback(void *context);

struct timer *timer_new(struct event_base *base, timer_callback *callback, void *context);
/* Accepts NULL. */
void timer_free(struct timer *timer);

/* These two replace the time that was set before. A delay below zero counts as zero. */
void timer_set_ms(struct timer *timer, int64_t delay_ms);
void timer_set_us(struct timer *timer, int64_t delay_us);
/* Has the function called in this pass of the loop, once however often it is asked for. */
void timer_activate(struct timer *timer);
void timer_stop(struct timer *timer);
bool timer_is_set(const struct timer *timer);

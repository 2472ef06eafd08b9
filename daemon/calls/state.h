/* What the calls share. */
#pragma once

#include "calls/call.h"

struct calls {
    struct home *home;
    struct runner *runner;
    struct relay *relay;
    const struct webhooks *webhooks;
    struct calls_hooks hooks;
    struct call *all;
    struct call *fresh; /* not begun */
    struct abandoned abandoned;
    struct waiting *waiting;
    struct timer *pause; /* until the first of the fresh calls that have a `not_before_us` */
    struct disconnect_guard *guards;      /* by key */
    struct disconnect_guard *left_guards; /* without waiters, which the home has yet to hear */
    struct report *long_reports;          /* that wait for their turn */
    uint32_t long_reports_begun;
};

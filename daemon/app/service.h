/* What a service manager gives the daemon and wants from it. Without one, nothing here has an
 * effect. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>

#include "base/error.h"

/* Sets `fd` to the listening socket that was passed, or to -1. */
bool service_take_socket(int *fd, struct error *error);
/* Points libpq at the credential `pgpass`, if there is one. Call it before any thread starts. */
bool service_take_passwords(struct error *error);
/* A timer that feeds the watchdog from the loop, for the caller to free; or NULL. */
struct event *service_watchdog_new(struct event_base *base);
/* `state` is such as "READY=1". Either may be NULL. */
void service_notify(const char *state, const char *status);

/* What a service manager gives the daemon and wants from it. Without one, nothing here has an
 * effect. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Sets `fd` to the listening socket that was passed, or to -1. */
bool service_take_socket(int *fd, struct error *error);
/* Points libpq at the credential `pgpass`, if there is one. Call it before any thread starts. */
bool service_take_passwords(struct error *error);
/* How often the watchdog should be told "WATCHDOG=1"; 0 if there is none. */
int64_t service_watchdog_interval_us(void);
/* `state` is such as "READY=1". Either may be NULL. */
void service_notify(const char *state, const char *status);

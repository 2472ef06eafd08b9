/* Who is at the other end of a socket. Names come from the system's user database, which may be
 * on the network, so a thread looks them up and they are remembered for a minute. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>

#include "server/common/policy.h"

struct users;

/* `name` is NULL if the user database could not be asked. */
typedef void users_found(void *context, uint32_t user, const char *name);

struct users *users_new(struct event_base *base, users_found *found, void *context);
void users_free(struct users *users);
/* The name (the number, for a user without one), which lasts until the loop runs on; or NULL, and
 * then `found` is called later. */
const char *users_name(struct users *users, uint32_t number);

/* The peer's user and groups as they were when it connected. The caller frees `groups.numbers`,
 * also after a failure. */
bool users_identify(int fd, struct caller *caller);

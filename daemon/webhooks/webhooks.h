/* Delivers the events that the home has stored for this daemon's webhooks. An event is deleted only
 * after its endpoint has taken it, so a crash makes it come again. */
#pragma once

#include "home/home.h"

/* As of the last look at the home. The strings last until the loop runs on. */
struct webhook_status {
    const char *name;
    int64_t backlog, dropped;
    int64_t oldest_at_us;
    const char *failure; /* of an event that is still in the backlog; or NULL */
};

struct webhooks *webhooks_new(struct home *home);
/* After home_close. */
void webhooks_free(struct webhooks *webhooks);
/* The home's settings have changed. */
void webhooks_configure(struct webhooks *webhooks);
/* Adds the statement that tells the home which events to store. The node need not have joined. */
void webhooks_compose_declaration(const struct home *home, struct pg_request *request);
/* Some event may be due. */
void webhooks_wake(struct webhooks *webhooks);
/* False when `index` is past the last webhook. */
bool webhooks_status(const struct webhooks *webhooks, size_t index, struct webhook_status *status);

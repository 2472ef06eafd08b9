/* Answers /metrics and /healthz, for every listener. The server owns it. */
#pragma once

#include "server/common/client.h"
#include "server/http/http.h"
#include "server/metrics/metrics.h"
#include "server/spans/spans.h"

struct scrapes;

/* Hands `text` to whoever asked. */
typedef void scrape_done(void *asker, const struct http_answer *answer);

struct scrapes *scrapes_new(const struct clients *all, struct metrics *metrics,
                            const struct spans *spans);
/* Answers those that wait, and calls the engine no more. Accepts NULL. */
void scrapes_finish(struct scrapes *scrapes);
void scrapes_free(struct scrapes *scrapes);

/* Calls `done` later, once, unless the asker is forgotten. */
void scrapes_ask(struct scrapes *scrapes, scrape_done *done, void *asker);
void scrapes_forget(struct scrapes *scrapes, const void *asker);
struct http_answer scrapes_health(const struct scrapes *scrapes);

/* The listener of the `metrics` setting, which asks for no token. Returns NULL on failure. */
struct http_server *scrapes_listen(struct scrapes *scrapes, const struct http_address *address,
                                   struct error *error);

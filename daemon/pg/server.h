/* Where connections go, and what they all share. The caller owns both objects, and frees a
 * server's pools before the server and all servers before the context. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct pg_context;
struct pg_server;

struct pg_limits {
    uint32_t max_connections; /* on all servers together; idle ones make way for others */
    int64_t connect_timeout_ms;
    int64_t silence_timeout_ms; /* a reply this late makes us check that the backend is at work */
    int64_t idle_timeout_ms;
    int64_t frozen_timeout_ms; /* for idle_in_transaction_session_timeout */
};

struct pg_context *pg_context_new(struct event_base *base, const struct pg_limits *limits);
void pg_context_set_limits(struct pg_context *context, const struct pg_limits *limits);
void pg_context_free(struct pg_context *context);
/* When, by the monotonic clock, a backend last said that it was ending because another process of
 * its server had crashed; or 0. */
int64_t pg_context_crash_heard_at_us(const struct pg_context *context);

/* The error never quotes a password. */
bool pg_conninfo_check(const char *conninfo, struct error *error);
/* The same options without any password, for the caller to free. */
char *pg_conninfo_without_password(const char *text);

/* Connects to nothing yet. `conninfo` has passed the check. */
struct pg_server *pg_server_new(struct pg_context *context, const char *conninfo);
/* Whether the conninfo names the server's hosts, database and role, whatever else differs. */
bool pg_server_is_at(const struct pg_server *server, const char *conninfo);
/* The `options` of its conninfo, or an empty text. Valid until that is changed. */
const char *pg_server_options(const struct pg_server *server);
/* Its hosts, database and role, as a conninfo with no secret. Valid until that is changed. */
const char *pg_server_address(const struct pg_server *server);
/* From now on a connection opens only where the SQL function `test` is true of `value`; any other
 * address fails with `reason`. Both are static. A NULL value lifts the requirement. */
void pg_server_require(struct pg_server *server, const char *test, const char *value,
                       const char *reason);
/* Whether the last try to connect found only databases that fail the requirement. */
bool pg_server_is_wrong(const struct pg_server *server);
/* Ends its connections, and tells their owners that they are lost. Not to be called from a hook. */
void pg_server_disconnect(struct pg_server *server);
/* Applies to connections opened from now on. */
void pg_server_set_conninfo(struct pg_server *server, const char *conninfo);
void pg_server_free(struct pg_server *server);
/* How many of its connections are open. */
uint32_t pg_server_connections(const struct pg_server *server);
/* Whether one of its connections waits for room under `max_connections`. */
bool pg_server_lacks_room(const struct pg_server *server);

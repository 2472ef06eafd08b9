/* libsettle: calls to the Settle daemon from C.
 *
 * A call is a method's name and its parameters as JSON text; the protocol page of the manual lists
 * both. Use settle_call to block for the answer, or settle_send with settle_fd, settle_step and
 * settle_next to run many calls from your own event loop.
 *
 * The caller owns each client and each reply, and a reply may outlive its client. One thread at a
 * time may use a client; clients share nothing. The library prints nothing, installs no signal
 * handler, raises no SIGPIPE and reports every failure to its caller, with one exception: it aborts
 * if memory runs out.
 */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SETTLE_API __attribute__((visibility("default")))

/* As a timeout: no limit. */
#define SETTLE_FOREVER (-1)

typedef struct settle_client settle_client;

/* The answer to one call, or one event from `watch`. */
typedef struct settle_reply settle_reply;

/* The library's version, such as "0.2.0". */
SETTLE_API const char *settle_version(void);

/* $SETTLE_SOCKET if it is set and not empty, otherwise /run/settle/settle.sock. */
SETTLE_API const char *settle_default_socket(void);

/* Connects without blocking; NULL stands for settle_default_socket(). On failure returns NULL and
 * sets errno. A client does not reconnect: after "disconnected", close it and connect again. */
SETTLE_API settle_client *settle_connect(const char *path);

/* Drops the calls in progress. Their groups go on, unless submitted with `abort_on_disconnect`.
 * Accepts NULL. */
SETTLE_API void settle_close(settle_client *client);

/* Makes a call and blocks for its answer, also across signals. `params` is a JSON object, or NULL
 * for none. Never returns NULL: a failure is a reply with an error code. Other replies that arrive
 * meanwhile are kept for settle_next. */
SETTLE_API settle_reply *settle_call(settle_client *client, const char *method, const char *params,
                                     int timeout_ms);

/* Queues a call without blocking and returns its id, which is positive. Exactly one reply with that
 * id follows, whatever goes wrong. It may be ready at once, so call settle_next before you poll. */
SETTLE_API int64_t settle_send(settle_client *client, const char *method, const char *params);

/* The descriptor to poll. It stays the same until settle_close; do not read, write or close it. */
SETTLE_API int settle_fd(const settle_client *client);

/* What to poll for now: POLLIN, with POLLOUT while a call is not yet written. 0 once the connection
 * is lost. */
SETTLE_API short settle_poll_events(const settle_client *client);

/* Writes and reads what it can without blocking; poll level-triggered. Returns 0, or -1 once the
 * connection is lost. Either way, call settle_next until it gives NULL. */
SETTLE_API int settle_step(settle_client *client);

/* The oldest reply that is ready, or NULL. Does no I/O. */
SETTLE_API settle_reply *settle_next(settle_client *client);

/* Blocks for the next reply or event. Returns NULL with errno ETIMEDOUT, EINTR (a signal handler
 * ran) or ENOTCONN (the connection is lost and every reply has been taken). */
SETTLE_API settle_reply *settle_receive(settle_client *client, int timeout_ms);

/* The id from settle_send, or 0 for an event. */
SETTLE_API int64_t settle_reply_id(const settle_reply *reply);

/* The method's result or the event as JSON text; NULL if the call failed. Like every string below,
 * it lasts as long as the reply. */
SETTLE_API const char *settle_reply_result(const settle_reply *reply);

/* One value of the result, by a path such as "verdict", "counts.applied" or "jobs.0.effect": a
 * string's text, or any other value as JSON. NULL if the value is missing or null. */
SETTLE_API const char *settle_reply_get(settle_reply *reply, const char *path);

/* NULL if the call succeeded. Otherwise the daemon's code ("invalid", "key_conflict", "not_found",
 * "wrong_state", "forbidden", "too_large", "overloaded", "unavailable", "internal") or one of the
 * library's: "disconnected", and "timeout" from settle_call. After those two the daemon may or may
 * not have acted; sending the same call again is safe and finds out. */
SETTLE_API const char *settle_reply_error_code(const settle_reply *reply);

/* The cause in words, or NULL if the call succeeded. */
SETTLE_API const char *settle_reply_error_message(const settle_reply *reply);

/* Accepts NULL. */
SETTLE_API void settle_reply_free(settle_reply *reply);

#ifdef __cplusplus
}
#endif

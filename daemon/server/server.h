/* The daemon's front: accepts clients, hands their calls to the engine, and serves the metrics.
 * common/ has what any transport needs, socket/ is the Unix socket, and web/ the same protocol on
 * the wrapper in http/. The caller owns the server, and frees it before the engine. */
#pragma once

#include <event2/event.h>

#include "engine/engine.h"
#include "server/common/limits.h"
#include "server/common/policy.h"
#include "server/http/http.h"
#include "server/socket/socket_file.h"
#include "server/spans/spans.h"

struct server;

/* Where the server listens; fixed for its life. */
struct server_endpoints {
    struct socket_settings socket;
    struct http_address listen, metrics;
    int only_client_fd; /* -1; or a connected, non-blocking socket, and the server does not listen
                         */
};

/* What a reload may change. */
struct server_settings {
    struct limits limits;
    struct policy *policy;
    struct tls *tls; /* NULL leaves the listener's as it is */
    struct collector collector;
};

/* Binds the sockets. Returns NULL on failure. */
struct server *server_new(struct event_base *base, const struct server_endpoints *endpoints,
                          struct error *error);
/* Before the loop runs, and at each reload. Holds the policy and the certificate. */
void server_configure(struct server *server, const struct server_settings *settings);
void server_start(struct server *server, struct engine *engine);
/* Takes no more clients, and leaves the socket to the next daemon. */
void server_stop_accepting(struct server *server);
/* Calls the engine no more, closes each client when it has read its answers, sends the last spans,
 * and then calls `done`. The caller bounds the wait. */
void server_finish(struct server *server, void (*done)(void *context), void *context);
void server_free(struct server *server);

/* The engine's hooks of the same names. */
void server_event(struct server *server, const struct group_event *event);
bool server_admit(struct server *server, const struct caller *caller, struct request *request,
                  struct error *error);
size_t server_client_count(const struct server *server);

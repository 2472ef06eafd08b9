/* The daemon's front: accepts clients, hands their calls to the engine, and serves the metrics.
 * common/ has what any transport needs, and socket/ is the Unix socket. The caller owns the server,
 * and frees it before the engine. */
#pragma once

#include <event2/event.h>
#include <sys/socket.h>

#include "engine/engine.h"
#include "server/common/limits.h"
#include "server/common/policy.h"
#include "server/socket/socket_file.h"

struct server;

struct server_address {
    struct sockaddr_storage storage;
    socklen_t length; /* 0: none */
};

/* Where the server listens; fixed for its life. */
struct server_endpoints {
    struct socket_settings socket;
    struct server_address metrics;
    int only_client_fd; /* -1; or a connected, non-blocking socket, and the server does not listen
                         */
};

/* Binds the sockets. Returns NULL on failure. */
struct server *server_new(struct event_base *base, const struct server_endpoints *endpoints,
                          struct error *error);
/* Before the loop runs, and at each reload. Holds the policy. */
void server_configure(struct server *server, const struct limits *limits, struct policy *policy);
void server_start(struct server *server, struct engine *engine);
/* Takes no more clients, and leaves the socket to the next daemon. */
void server_stop_accepting(struct server *server);
/* Calls the engine no more, closes each client when it has read its answers, and then calls
 * `done`. The caller bounds the wait. */
void server_finish(struct server *server, void (*done)(void *context), void *context);
void server_free(struct server *server);

/* The engine's hooks of the same names. */
void server_event(struct server *server, const struct group_event *event);
bool server_admit(struct server *server, const struct caller *caller, struct request *request,
                  struct error *error);
size_t server_client_count(const struct server *server);

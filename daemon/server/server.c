#include "server/server.h"

#include <stdlib.h>

#include "base/memory.h"
#include "server/common/clients.h"
#include "server/common/watch.h"
#include "server/metrics/endpoint.h"
#include "server/socket/listener.h"

struct server {
    struct clients clients;
    struct connections *connections;
    struct listener *listener;
    int only_client_fd;
    struct metrics *metrics; /* these two are NULL unless configured */
    struct metrics_endpoint *metrics_endpoint;
};

static bool bind_endpoints(struct server *server, const struct server_endpoints *endpoints,
                           struct error *error)
{
    const struct server_address *address = &endpoints->metrics;

    server->only_client_fd = endpoints->only_client_fd;
    if (server->only_client_fd >= 0) {
        return true;
    }
    server->listener =
        listener_new(&server->clients, server->connections, &endpoints->socket, error);
    if (server->listener == NULL || address->length == 0) {
        return server->listener != NULL;
    }
    server->metrics = metrics_new();
    server->metrics_endpoint =
        metrics_endpoint_new(&server->clients, server->metrics,
                             (const struct sockaddr *)&address->storage, address->length, error);
    return server->metrics_endpoint != NULL;
}

struct server *server_new(struct event_base *base, const struct server_endpoints *endpoints,
                          struct error *error)
{
    struct server *server = memory_zeroed(1, sizeof *server);

    clients_init(&server->clients, base);
    server->connections = connections_new(&server->clients, error);
    if (server->connections == NULL || !bind_endpoints(server, endpoints, error)) {
        server_free(server);
        return NULL;
    }
    return server;
}

void server_configure(struct server *server, const struct limits *limits, struct policy *policy)
{
    clients_configure(&server->clients, limits, policy);
}

void server_start(struct server *server, struct engine *engine)
{
    server->clients.engine = engine;
    if (server->only_client_fd >= 0) {
        connection_accept(server->connections, server->only_client_fd);
    }
}

void server_stop_accepting(struct server *server)
{
    listener_free(server->listener);
    server->listener = NULL;
    metrics_endpoint_free(server->metrics_endpoint);
    server->metrics_endpoint = NULL;
}

void server_finish(struct server *server, void (*done)(void *context), void *context)
{
    server_stop_accepting(server);
    clients_finish(&server->clients, done, context);
}

void server_free(struct server *server)
{
    server_stop_accepting(server);
    clients_clear(&server->clients);
    connections_free(server->connections);
    metrics_free(server->metrics);
    free(server);
}

void server_event(struct server *server, const struct group_event *event)
{
    /* A relayed event is counted by the daemon on which it happened. */
    if (server->metrics != NULL && !event->relayed) {
        metrics_count(server->metrics, event);
    }
    watch_publish(&server->clients, event);
}

bool server_admit(struct server *server, const struct caller *caller, struct request *request,
                  struct error *error)
{
    return policy_admit(server->clients.policy, caller, request, error);
}

size_t server_client_count(const struct server *server)
{
    return server->clients.count;
}

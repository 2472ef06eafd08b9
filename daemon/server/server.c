#include "server/server.h"

#include <stdlib.h>

#include "base/memory.h"
#include "server/common/clients.h"
#include "server/common/watch.h"
#include "server/socket/listener.h"
#include "server/web/web.h"

struct server {
    struct clients clients;
    struct connections *connections;
    struct listener *listener;
    int only_client_fd;
    struct spans *spans;
    void (*finished)(void *context);
    void *finished_context;
    struct metrics *metrics; /* these four are NULL unless configured */
    struct scrapes *scrapes;
    struct http_server *metrics_listener;
    struct web *web;
};

static bool bind_addresses(struct server *server, const struct server_endpoints *endpoints,
                           struct error *error)
{
    if (endpoints->metrics.length + endpoints->listen.length == 0) {
        return true;
    }
    server->metrics = metrics_new();
    server->scrapes = scrapes_new(&server->clients, server->metrics, server->spans);
    if (endpoints->metrics.length > 0 &&
        !(server->metrics_listener = scrapes_listen(server->scrapes, &endpoints->metrics, error))) {
        return error_prefix(error, "cannot listen on the address of metrics: ");
    }
    if (endpoints->listen.length > 0 &&
        !(server->web = web_new(&server->clients, server->scrapes, &endpoints->listen, error))) {
        return error_prefix(error, "cannot listen on the address of listen: ");
    }
    return true;
}

static bool bind_endpoints(struct server *server, const struct server_endpoints *endpoints,
                           struct error *error)
{
    server->only_client_fd = endpoints->only_client_fd;
    if (server->only_client_fd >= 0) {
        return true;
    }
    server->listener =
        listener_new(&server->clients, server->connections, &endpoints->socket, error);
    return server->listener != NULL && bind_addresses(server, endpoints, error);
}

struct server *server_new(struct event_base *base, const struct server_endpoints *endpoints,
                          struct error *error)
{
    struct server *server = memory_zeroed(1, sizeof *server);

    clients_init(&server->clients, base);
    server->spans = spans_new(base);
    server->connections = connections_new(&server->clients, error);
    if (server->connections == NULL || !bind_endpoints(server, endpoints, error)) {
        server_free(server);
        return NULL;
    }
    return server;
}

void server_configure(struct server *server, const struct server_settings *settings)
{
    clients_configure(&server->clients, &settings->limits, settings->policy);
    spans_configure(server->spans, &settings->collector);
    if (server->web != NULL && settings->tls != NULL) {
        http_server_set_tls(web_server(server->web), settings->tls);
    }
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
    scrapes_finish(server->scrapes);
    http_server_free(server->metrics_listener);
    server->metrics_listener = NULL;
    if (server->web != NULL) {
        http_server_stop_accepting(web_server(server->web));
    }
}

static void on_clients_gone(void *context)
{
    const struct server *server = context;
    spans_finish(server->spans, server->finished, server->finished_context);
}

void server_finish(struct server *server, void (*done)(void *context), void *context)
{
    server->finished = done;
    server->finished_context = context;
    server_stop_accepting(server);
    clients_finish(&server->clients, on_clients_gone, server);
}

void server_free(struct server *server)
{
    server_stop_accepting(server);
    clients_clear(&server->clients);
    connections_free(server->connections);
    web_free(server->web);
    scrapes_free(server->scrapes);
    metrics_free(server->metrics);
    spans_free(server->spans);
    free(server);
}

void server_event(struct server *server, const struct group_event *event)
{
    /* A relayed event is counted by the daemon on which it happened. */
    if (server->metrics != NULL && !event->relayed) {
        metrics_count(server->metrics, event);
    }
    spans_take(server->spans, event);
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

#include "server/server.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/memory.h"
#include "server/client.h"
#include "server/listener.h"
#include "server/metrics.h"
#include "server/scraper.h"
#include "server/watch.h"

static bool bind_endpoints(struct server *server, const struct server_endpoints *endpoints,
                           struct error *error)
{
    server->listener = listener_new(server, endpoints, error);
    if (server->listener == NULL || endpoints->metrics.length == 0) {
        return server->listener != NULL;
    }
    server->metrics = metrics_new();
    server->scraper = scraper_new(server, &endpoints->metrics, error);
    return server->scraper != NULL;
}

struct server *server_new(struct event_base *base, const struct server_endpoints *endpoints,
                          struct error *error)
{
    struct server *server = memory_zeroed(1, sizeof *server);

    server->base = base;
    if (!clients_init(server, error)) {
        free(server);
        return NULL;
    }
    if (!bind_endpoints(server, endpoints, error)) {
        server_free(server);
        return NULL;
    }
    return server;
}

void server_configure(struct server *server, const struct server_limits *limits,
                      struct policy *policy)
{
    struct client *client;

    policy_hold(policy);
    policy_release(server->policy);
    server->policy = policy;
    server->limits = *limits;
    if (server->listener != NULL) {
        listener_configure(server->listener);
    }
    DL_FOREACH (server->clients, client) {
        client->standing = policy_standing(policy, &client->caller);
        client_touch(client);
    }
}

void server_start(struct server *server, struct engine *engine)
{
    server->engine = engine;
}

void server_stop_accepting(struct server *server)
{
    listener_free(server->listener);
    server->listener = NULL;
    scraper_free(server->scraper);
    server->scraper = NULL;
}

void server_finish(struct server *server, void (*done)(void *context), void *context)
{
    struct client *client;

    server_stop_accepting(server);
    server->finishing = true;
    server->finished = done;
    server->finished_context = context;
    DL_FOREACH (server->clients, client) {
        client->leaving = true;
        client_touch(client);
    }
    event_active(server->end_of_pass, 0, 0);
}

void server_free(struct server *server)
{
    if (server == NULL) {
        return;
    }
    server->finishing = true;
    server_stop_accepting(server);
    clients_free(server);
    metrics_free(server->metrics);
    policy_release(server->policy);
    free(server);
}

void server_event(struct server *server, const struct group_event *event)
{
    /* A relayed event is counted by the daemon on which it happened. */
    if (server->metrics != NULL && !event->relayed) {
        metrics_count(server->metrics, event);
    }
    watch_publish(server, event);
}

bool server_admit_role(struct server *server, const char *role, struct request *request,
                       struct error *error)
{
    struct caller caller = {.name = request->user, .role = role};
    return policy_admit(server->policy, &caller, request, error);
}

size_t server_client_count(const struct server *server)
{
    return server->client_count;
}

#include "server/common/clients.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/invariant.h"
#include "loop/timer.h"
#include "loop/worker.h"
#include "server/common/calls.h"
#include "server/common/watch.h"

void clients_add(struct clients *all, struct client *client, const struct transport *transport)
{
    client->all = all;
    client->transport = transport;
    client->output.text = evbuffer_new();
    DL_APPEND(all->list, client);
    all->count++;
}

static void close_client(struct client *client)
{
    client_set_state(client, CLIENT_CLOSED);
    client_discard_output(client);
    calls_abandon(client);
    watch_end(client);
    client->transport->close(client);
    client->all->count--;
}

static void free_client(struct client *client)
{
    INVARIANT(client->call_count == 0 && client->watcher == NULL && client->output.counted == 0);
    DL_DELETE(client->all->list, client);
    evbuffer_free(client->output.text);
    free((char *)client->caller.name);
    free(client->caller.groups.numbers);
    free(client);
}

static void on_end_of_pass(void *context)
{
    struct clients *all = context;

    while (all->woken != NULL) {
        struct client *client = all->woken;
        all->woken = client->next_woken;
        if (client->state != CLIENT_CLOSED && !client->transport->serve(client)) {
            close_client(client);
        }
        client->woken = false;
        if (client->state == CLIENT_CLOSED && client->decoding == 0) {
            free_client(client);
        }
    }
    watch_tell_engine(all);
    if (all->finished != NULL && all->count == 0) {
        all->finished(all->finished_context);
        all->finished = NULL;
    }
}

void clients_init(struct clients *all, struct event_base *base)
{
    *all = (struct clients){.base = base, .decoder = worker_new(base)};
    all->end_of_pass = timer_new(base, on_end_of_pass, all);
}

void clients_configure(struct clients *all, const struct limits *limits, struct policy *policy)
{
    struct client *client;

    policy_hold(policy);
    policy_release(all->policy);
    all->policy = policy;
    all->limits = *limits;
    all->capacity = limits_client_capacity(limits);
    DL_FOREACH (all->list, client) {
        client_review(client);
        client_wake(client);
    }
}

void clients_finish(struct clients *all, void (*done)(void *context), void *context)
{
    struct client *client;

    all->finishing = true;
    all->finished = done;
    all->finished_context = context;
    DL_FOREACH (all->list, client) {
        client_leave(client);
    }
    timer_activate(all->end_of_pass);
}

void clients_clear(struct clients *all)
{
    struct client *client;
    struct client *next;

    all->finishing = true;
    DL_FOREACH (all->list, client) {
        if (client->state != CLIENT_CLOSED) {
            close_client(client);
        }
    }
    worker_free(all->decoder);
    DL_FOREACH_SAFE (all->list, client, next) {
        free_client(client);
    }
    INVARIANT(all->call_count == 0 && all->input_bytes == 0 && all->output_bytes == 0);
    timer_free(all->end_of_pass);
    policy_release(all->policy);
}

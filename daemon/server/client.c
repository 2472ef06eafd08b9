#include "server/client.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>
#include <utlist.h>

#include "base/memory.h"
#include "loop/worker.h"
#include "server/calls.h"
#include "server/input.h"
#include "server/output.h"
#include "server/users.h"
#include "server/watch.h"

enum {
    HANG_UPS_PER_PASS = 64
};

void client_touch(struct client *client)
{
    struct server *server = client->server;

    if (client->touched) {
        return;
    }
    if (server->touched == NULL) {
        event_active(server->end_of_pass, 0, 0);
    }
    client->touched = true;
    LL_PREPEND2(server->touched, client, next_touched);
}

void client_drop(struct client *client)
{
    client->leaving = true;
    output_discard(client);
    client_touch(client);
}

static void set_name(struct client *client, const char *name)
{
    if (name != NULL) {
        client->caller.name = memory_string(name);
        client_touch(client);
    }
}

static void on_user_found(void *context, uint32_t user, const char *name)
{
    struct server *server = context;
    struct client *client;
    struct error error;

    error_set(&error, ERROR_UNAVAILABLE, "the daemon cannot look up the caller's user name");
    DL_FOREACH (server->clients, client) {
        if (client->caller.name != NULL || client->caller.user != user || client->fd < 0) {
            continue;
        }
        set_name(client, name);
        if (name == NULL) {
            output_error(client, RPC_NULL_ID, &error);
            client->leaving = true;
        }
    }
}

void client_accept(struct server *server, int fd)
{
    struct client *client = memory_zeroed(1, sizeof *client);

    client->server = server;
    client->fd = fd;
    input_init(client);
    output_init(client);
    DL_APPEND(server->clients, client);
    server->client_count++;
    if (!users_identify(fd, &client->caller)) {
        client_drop(client);
        return;
    }
    client->standing = policy_standing(server->policy, &client->caller);
    set_name(client, users_name(server->users, client->caller.user));
}

static void close_client(struct client *client)
{
    output_discard(client);
    calls_abandon(client);
    watch_end(client);
    input_free(client);
    output_free(client);
    if (client->awaits_hang_up) {
        epoll_ctl(client->server->hang_ups, EPOLL_CTL_DEL, client->fd, NULL);
    }
    close(client->fd);
    client->fd = -1;
    client->server->client_count--;
}

static void free_client(struct client *client)
{
    DL_DELETE(client->server->clients, client);
    free((char *)client->caller.name);
    free(client->caller.groups.numbers);
    free(client);
}

/* To libevent, a peer that has shut its writing side and one that has gone look the same: always
 * readable. An epoll set that asks for no event reports only the second. */
static void await_hang_up(struct client *client)
{
    struct epoll_event interest = {.data.ptr = client};

    client->awaits_hang_up =
        epoll_ctl(client->server->hang_ups, EPOLL_CTL_ADD, client->fd, &interest) == 0;
}

static void on_hang_up(evutil_socket_t fd, short what, void *context)
{
    struct epoll_event events[HANG_UPS_PER_PASS];
    int count = epoll_wait(fd, events, HANG_UPS_PER_PASS, 0);
    (void)what;
    (void)context;

    for (int i = 0; i < count; i++) {
        client_drop(events[i].data.ptr);
    }
}

static bool has_said_all(const struct client *client)
{
    return client->input.ended && !client->input.has_lines;
}

static bool is_done(const struct client *client)
{
    bool expects_more = client->call_count > 0 || client->decoding > 0 || client->watcher != NULL;
    bool all_sent = output_unsent(client) == 0 && !client->output.blocked;
    return (all_sent || client->output.discarding) &&
           (client->leaving || (has_said_all(client) && !expects_more));
}

static void attend(struct client *client)
{
    watch_send_backlog(client);
    output_flush(client);
    if (is_done(client)) {
        close_client(client);
        return;
    }
    input_pace(client);
    if (has_said_all(client) && !client->awaits_hang_up) {
        await_hang_up(client);
    }
}

static void on_end_of_pass(evutil_socket_t fd, short what, void *context)
{
    struct server *server = context;
    (void)fd;
    (void)what;

    while (server->touched != NULL) {
        struct client *client = server->touched;
        server->touched = client->next_touched;
        if (client->fd >= 0) {
            attend(client);
        }
        client->touched = false;
        if (client->fd < 0 && client->decoding == 0) {
            free_client(client);
        }
    }
    watch_tell_engine(server);
    if (server->finished != NULL && server->client_count == 0) {
        server->finished(server->finished_context);
        server->finished = NULL;
    }
}

bool clients_init(struct server *server, struct error *error)
{
    server->hang_ups = epoll_create1(EPOLL_CLOEXEC);
    if (server->hang_ups < 0) {
        return error_set(error, ERROR_INTERNAL, "epoll_create1: %s", strerror(errno));
    }
    server->hung_up =
        event_new(server->base, server->hang_ups, EV_READ | EV_PERSIST, on_hang_up, NULL);
    event_add(server->hung_up, NULL);
    server->end_of_pass = event_new(server->base, -1, 0, on_end_of_pass, server);
    server->users = users_new(server->base, on_user_found, server);
    server->decoder = worker_new(server->base);
    return true;
}

void clients_free(struct server *server)
{
    struct client *client;
    struct client *next;

    DL_FOREACH (server->clients, client) {
        if (client->fd >= 0) {
            close_client(client);
        }
    }
    worker_free(server->decoder);
    users_free(server->users);
    DL_FOREACH_SAFE (server->clients, client, next) {
        free_client(client);
    }
    event_free(server->end_of_pass);
    event_free(server->hung_up);
    close(server->hang_ups);
    buffer_free(&server->spare_input);
}

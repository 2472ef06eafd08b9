#include "server/socket/connection.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>
#include <utlist.h>

#include "base/memory.h"
#include "server/common/clients.h"
#include "server/common/output.h"
#include "server/common/watch.h"
#include "server/socket/input.h"
#include "server/socket/users.h"

enum {
    HANG_UPS_PER_PASS = 64
};

struct connections {
    struct clients *all;
    struct users *users;
    int hang_ups; /* an epoll set of the connections whose peers have finished writing */
    struct event *hung_up;
    struct buffer spare_input;
};

struct connection {
    struct client client; /* first, so that a pointer to one is a pointer to the other */
    struct connections *shared;
    int fd;
    struct input input;
    struct event *writable; /* added while the client's output is `blocked` */
    bool awaits_hang_up;    /* it is in `hang_ups` */
};

static void on_writable(evutil_socket_t fd, short what, void *context)
{
    struct client *client = context;
    (void)fd, (void)what;
    client->output.blocked = false;
    client_wake(client);
}

/* To libevent, a peer that has shut its writing side and one that has gone look the same: always
 * readable. An epoll set that asks for no event reports only the second. */
static void await_hang_up(struct connection *connection)
{
    struct epoll_event interest = {.data.ptr = &connection->client};

    connection->awaits_hang_up =
        epoll_ctl(connection->shared->hang_ups, EPOLL_CTL_ADD, connection->fd, &interest) == 0;
}

static void on_hang_up(evutil_socket_t fd, short what, void *context)
{
    struct epoll_event events[HANG_UPS_PER_PASS];
    int count = epoll_wait(fd, events, HANG_UPS_PER_PASS, 0);
    (void)what, (void)context;

    for (int i = 0; i < count; i++) {
        client_drop(events[i].data.ptr);
    }
}

/* Turns kept events into notifications only as fast as the client reads them. */
static void add_events(struct client *client)
{
    CLEANUP(buffer_free) struct buffer lines = {0};

    while (watch_has_event(client) && client_unsent(client) + lines.length < SMALL_OUTPUT) {
        watch_take_event(client, &lines);
        buffer_add_char(&lines, '\n');
    }
    if (lines.length > 0) {
        output_lines(client, &lines);
    }
}

static void write_output(struct connection *connection)
{
    struct client *client = &connection->client;

    add_events(client);
    if (client_unsent(client) > 0) {
        if (evbuffer_write(client->output.text, connection->fd) > 0) {
            client->output.moved_at_us = timestamp_monotonic_us();
            client_count_output(client, 0);
        } else if (errno != EAGAIN && errno != EINTR) {
            /* Requests that it sent before it left are still read. */
            client_discard_output(client);
        }
    }
    if (client_unsent(client) > 0 || watch_has_event(client)) {
        client->output.blocked = true;
        event_add(connection->writable, NULL);
    }
}

static bool serve(struct client *client)
{
    struct connection *connection = (struct connection *)client;
    bool said_all = connection->input.ended && !connection->input.has_lines;

    if (!client->output.blocked) {
        write_output(connection);
    }
    if (client_is_done(client, said_all)) {
        return false;
    }
    input_update(&connection->input);
    if (said_all && !connection->awaits_hang_up) {
        await_hang_up(connection);
    }
    return true;
}

static void refuse_stalled_message(struct client *client, const struct error *error)
{
    input_refuse_if_stalled(&((struct connection *)client)->input, error);
}

static void close_connection(struct client *client)
{
    struct connection *connection = (struct connection *)client;

    input_clear(&connection->input);
    event_free(connection->writable);
    if (connection->awaits_hang_up) {
        epoll_ctl(connection->shared->hang_ups, EPOLL_CTL_DEL, connection->fd, NULL);
    }
    close(connection->fd);
}

static const struct transport unix_socket = {serve, refuse_stalled_message, close_connection};

static void set_name(struct client *client, const char *name)
{
    if (name != NULL) {
        client->caller.name = memory_string(name);
        client_review(client);
        client_wake(client);
    }
}

static void on_user_found(void *context, uint32_t user, const char *name)
{
    const struct clients *all = context;
    struct client *client;
    struct error error;

    error_set(&error, ERROR_UNAVAILABLE, "the daemon cannot look up the caller's user name");
    DL_FOREACH (all->list, client) {
        if (client->caller.name != NULL || client->caller.user != user ||
            client->state == CLIENT_CLOSED) {
            continue;
        }
        set_name(client, name);
        if (name == NULL) {
            output_error(client, RPC_NULL_ID, &error);
            client_leave(client);
        }
    }
}

void connection_accept(struct connections *shared, int fd)
{
    struct connection *connection = memory_zeroed(1, sizeof *connection);
    struct client *client = &connection->client;

    clients_add(shared->all, client, &unix_socket);
    connection->shared = shared;
    connection->fd = fd;
    connection->writable = event_new(shared->all->base, fd, EV_WRITE, on_writable, client);
    input_init(&connection->input, client, fd, &shared->spare_input);
    if (!users_identify(fd, &client->caller)) {
        client_drop(client);
        return;
    }
    set_name(client, users_name(shared->users, client->caller.user));
}

struct connections *connections_new(struct clients *all, struct error *error)
{
    int hang_ups = epoll_create1(EPOLL_CLOEXEC);

    if (hang_ups < 0) {
        error_set(error, ERROR_INTERNAL, "epoll_create1: %s", strerror(errno));
        return NULL;
    }
    struct connections *shared = memory_zeroed(1, sizeof *shared);
    *shared = (struct connections){all, users_new(all->base, on_user_found, all), hang_ups};
    shared->hung_up = event_new(all->base, hang_ups, EV_READ | EV_PERSIST, on_hang_up, NULL);
    event_add(shared->hung_up, NULL);
    return shared;
}

void connections_free(struct connections *shared)
{
    if (shared != NULL) {
        users_free(shared->users);
        event_free(shared->hung_up);
        close(shared->hang_ups);
        buffer_free(&shared->spare_input);
        free(shared);
    }
}

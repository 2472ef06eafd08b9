#include <errno.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "loop/timer.h"
#include "server/http/state.h"

enum {
    BACKLOG = 1024,
    ACCEPT_RETRY_MS = 1000,
    FULL_RETRY_MS = 5,
    /* Time for a handshake and a request, before a stranger must give way to a newer one. */
    STRANGER_GRACE_MS = 500,
};

/* A listener's error callback is given only libevent's own context. */
static struct http_server *servers;

static void rest(struct http_server *server, int64_t duration_ms)
{
    evconnlistener_disable(evhttp_bound_socket_get_listener(server->socket));
    timer_set_ms(server->accept_again, duration_ms);
}

static void on_accept_again(void *context)
{
    struct http_server *server = context;
    int64_t due_us = timestamp_monotonic_us() - STRANGER_GRACE_MS * US_PER_MS;

    while (server->stranger_count >= HTTP_STRANGERS_MAX &&
           server->strangers->stranger_since_us < due_us) {
        http_close(server->strangers);
    }
    if (server->stranger_count >= HTTP_STRANGERS_MAX) {
        rest(server, FULL_RETRY_MS);
    } else {
        evconnlistener_enable(evhttp_bound_socket_get_listener(server->socket));
    }
}

/* Out of descriptors, the listener would spin. */
static void on_accept_error(struct evconnlistener *listener, void *http)
{
    struct http_server *server;
    (void)listener;

    LL_SEARCH_SCALAR(servers, server, http, http);
    rest(server, ACCEPT_RETRY_MS);
}

/* While the strangers' places are taken, further connections wait in the kernel. */
static struct bufferevent *on_connection(struct event_base *base, void *context)
{
    struct http_server *server = context;
    struct bufferevent *bytes = http_connection_new(server);
    (void)base;

    if (server->stranger_count >= HTTP_STRANGERS_MAX) {
        rest(server, 0);
    }
    return bytes;
}

/* Connections inherit these. A peer whose host has vanished is noticed within 35 s. */
static void tune(int fd)
{
    static const struct {
        int name, value;
    } options[] = {{TCP_NODELAY, 1}, {TCP_KEEPIDLE, 20}, {TCP_KEEPINTVL, 5}, {TCP_KEEPCNT, 3}};

    for (size_t i = 0; i < COUNT_OF(options); i++) {
        setsockopt(fd, IPPROTO_TCP, options[i].name, &options[i].value, sizeof options[i].value);
    }
}

struct http_server *http_server_new(struct event_base *base, const struct http_address *address,
                                    const struct http_handlers *handlers, struct error *error)
{
    struct evconnlistener *listener = evconnlistener_new_bind(
        base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
        BACKLOG, (const struct sockaddr *)&address->storage, (int)address->length);

    if (listener == NULL) {
        error_set(error, ERROR_INVALID, "%s", strerror(errno));
        return NULL;
    }
    struct http_server *server = memory_zeroed(1, sizeof *server);
    *server = (struct http_server){base, *handlers, evhttp_new(base)};
    server->accept_again = timer_new(base, on_accept_again, server);
    tune(evconnlistener_get_fd(listener));
    /* Every method, also one that libevent does not know, is for the handlers to refuse. */
    evhttp_set_allowed_methods(server->http, UINT16_MAX);
    evhttp_set_max_headers_size(server->http, HTTP_SMALL_REQUEST);
    evhttp_set_default_content_type(server->http, NULL);
    evhttp_set_bevcb(server->http, on_connection, server);
    evhttp_set_gencb(server->http, http_take_request, server);
    server->socket = evhttp_bind_listener(server->http, listener);
    evconnlistener_set_error_cb(listener, on_accept_error);
    LL_PREPEND(servers, server);
    return server;
}

void http_server_set_tls(struct http_server *server, struct tls *tls)
{
    tls_hold(tls);
    tls_release(server->tls);
    server->tls = tls;
}

void http_server_stop_accepting(struct http_server *server)
{
    if (server->socket != NULL) {
        evhttp_del_accept_socket(server->http, server->socket);
        server->socket = NULL;
        timer_stop(server->accept_again);
    }
}

void http_server_free(struct http_server *server)
{
    if (server == NULL) {
        return;
    }
    while (server->owned != NULL || server->strangers != NULL) {
        http_close(server->owned != NULL ? server->owned : server->strangers);
    }
    evhttp_free(server->http);
    timer_free(server->accept_again);
    tls_release(server->tls);
    LL_DELETE(servers, server);
    free(server);
}

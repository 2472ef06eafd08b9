#include "server/metrics/endpoint.h"

#include <errno.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "loop/timer.h"
#include "server/metrics/gauges.h"

enum {
    CONNECTIONS_MAX = 32,
    HEADERS_MAX = 16 * 1024,
    TIMEOUT_S = 10,
    HOME_TIMEOUT_MS = 2000,
    CLEANUP_INTERVAL_MS = 1000,
    ACCEPT_RETRY_MS = 1000,
};

struct metrics_endpoint {
    const struct clients *all;
    struct metrics *metrics;
    struct evhttp *http;
    /* libevent 2.1 does not limit connections, so they are held here, oldest first. */
    struct bufferevent *connections[CONNECTIONS_MAX];
    size_t connection_count;
    struct timer *cleanup;
    /* Scrapes that come together share one question to the home. */
    struct evhttp_request *waiting[CONNECTIONS_MAX];
    size_t waiting_count;
    struct call *question;
    struct timer *home_timeout;
};

static void reply(struct evhttp_request *request, int status, const char *type, const char *text)
{
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", type);
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD) {
        evbuffer_add(evhttp_request_get_output_buffer(request), text, strlen(text));
    }
    evhttp_send_reply(request, status, NULL, NULL);
}

static void answer_scrapes(struct metrics_endpoint *endpoint, const struct call *queues)
{
    CLEANUP(buffer_free) struct buffer text = {0};

    metrics_write(endpoint->metrics, queues, &text);
    gauges_write(endpoint->all, &text);
    for (size_t i = 0; i < endpoint->waiting_count; i++) {
        reply(endpoint->waiting[i], HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", text.data);
    }
    endpoint->waiting_count = 0;
    timer_stop(endpoint->home_timeout);
}

static void on_queues(void *context, const struct error *error, struct buffer *result)
{
    struct metrics_endpoint *endpoint = context;
    (void)result;

    answer_scrapes(endpoint, error ? NULL : endpoint->question);
    endpoint->question = NULL;
}

/* Answers without the queues' gauges, as the other metrics matter most when the home is slow. The
 * question stays open, so that later scrapes do not pile more of them on the home. */
static void on_home_timeout(void *endpoint)
{
    answer_scrapes(endpoint, NULL);
}

static void on_metrics(struct evhttp_request *http_request, void *context)
{
    struct metrics_endpoint *endpoint = context;

    endpoint->waiting[endpoint->waiting_count++] = http_request;
    if (endpoint->waiting_count == 1) {
        timer_set_ms(endpoint->home_timeout, HOME_TIMEOUT_MS);
    } else if (endpoint->waiting_count == CONNECTIONS_MAX) {
        answer_scrapes(endpoint, NULL);
    }
    if (endpoint->question == NULL) {
        struct request *request = request_new(METHOD_INFO);
        request->queue_stats = true;
        endpoint->question = engine_call(endpoint->all->engine, request, on_queues, endpoint);
    }
}

static void on_health(struct evhttp_request *request, void *context)
{
    const struct metrics_endpoint *endpoint = context;

    if (engine_stats(endpoint->all->engine).healthy) {
        reply(request, HTTP_OK, "text/plain", "ok\n");
    } else {
        reply(request, HTTP_SERVUNAVAIL, "text/plain",
              "the home database is out of reach, or takes no writes\n");
    }
}

static void on_other(struct evhttp_request *request, void *context)
{
    (void)context;
    reply(request, HTTP_NOTFOUND, "text/plain", "there are /metrics and /healthz\n");
}

static void release_connection(struct metrics_endpoint *endpoint, size_t index)
{
    bufferevent_decref(endpoint->connections[index]);
    endpoint->connection_count--;
    memmove(&endpoint->connections[index], &endpoint->connections[index + 1],
            (endpoint->connection_count - index) * sizeof endpoint->connections[0]);
}

/* evhttp clears a connection's callbacks when it has done with it. */
static void release_closed(struct metrics_endpoint *endpoint)
{
    for (size_t i = endpoint->connection_count; i-- > 0;) {
        bufferevent_event_cb callback;
        bufferevent_getcb(endpoint->connections[i], NULL, NULL, &callback, NULL);
        if (callback == NULL) {
            release_connection(endpoint, i);
        }
    }
}

static void on_cleanup(void *context)
{
    struct metrics_endpoint *endpoint = context;

    release_closed(endpoint);
    if (endpoint->connection_count > 0) {
        timer_set_ms(endpoint->cleanup, CLEANUP_INTERVAL_MS);
    }
}

static struct bufferevent *new_connection(struct event_base *base, void *context)
{
    struct metrics_endpoint *endpoint = context;
    struct bufferevent *connection = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);

    release_closed(endpoint);
    if (endpoint->connection_count == CONNECTIONS_MAX) {
        shutdown(bufferevent_getfd(endpoint->connections[0]), SHUT_RDWR);
        release_connection(endpoint, 0);
    }
    bufferevent_setwatermark(connection, EV_READ, 0, 2 * HEADERS_MAX);
    bufferevent_incref(connection);
    endpoint->connections[endpoint->connection_count++] = connection;
    timer_set_ms(endpoint->cleanup, CLEANUP_INTERVAL_MS);
    return connection;
}

/* Out of descriptors, the listener would spin. Its error callback is given only evhttp's own
 * context, hence the variable; a process has one endpoint. */
static struct timer *accept_retry;

static void on_accept_retry(void *listener)
{
    evconnlistener_enable(listener);
}

static void on_accept_error(struct evconnlistener *listener, void *http)
{
    (void)http;
    evconnlistener_disable(listener);
    timer_set_ms(accept_retry, ACCEPT_RETRY_MS);
}

static struct evhttp *new_http(struct metrics_endpoint *endpoint, struct evconnlistener *listener)
{
    struct evhttp *http = evhttp_new(endpoint->all->base);

    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(http, HEADERS_MAX);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_timeout(http, TIMEOUT_S);
    evhttp_set_bevcb(http, new_connection, endpoint);
    evhttp_set_cb(http, "/metrics", on_metrics, endpoint);
    evhttp_set_cb(http, "/healthz", on_health, endpoint);
    evhttp_set_gencb(http, on_other, NULL);
    evhttp_bind_listener(http, listener);
    return http;
}

struct metrics_endpoint *metrics_endpoint_new(const struct clients *all, struct metrics *metrics,
                                              const struct sockaddr *address, socklen_t length,
                                              struct error *error)
{
    struct evconnlistener *listener = evconnlistener_new_bind(
        all->base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
        CONNECTIONS_MAX, address, (int)length);

    if (listener == NULL) {
        error_set(error, ERROR_INVALID, "cannot listen on the address of metrics: %s",
                  strerror(errno));
        return NULL;
    }
    struct metrics_endpoint *endpoint = memory_zeroed(1, sizeof *endpoint);
    endpoint->all = all;
    endpoint->metrics = metrics;
    endpoint->http = new_http(endpoint, listener);
    endpoint->cleanup = timer_new(all->base, on_cleanup, endpoint);
    endpoint->home_timeout = timer_new(all->base, on_home_timeout, endpoint);
    accept_retry = timer_new(all->base, on_accept_retry, listener);
    evconnlistener_set_error_cb(listener, on_accept_error);
    return endpoint;
}

void metrics_endpoint_free(struct metrics_endpoint *endpoint)
{
    if (endpoint == NULL) {
        return;
    }
    if (endpoint->question != NULL) {
        engine_abandon(endpoint->question);
    }
    /* A request whose connection has gone is freed only by its reply. */
    for (size_t i = 0; i < endpoint->waiting_count; i++) {
        reply(endpoint->waiting[i], HTTP_SERVUNAVAIL, "text/plain", "the daemon is stopping\n");
    }
    evhttp_free(endpoint->http);
    while (endpoint->connection_count > 0) {
        release_connection(endpoint, 0);
    }
    timer_free(accept_retry);
    timer_free(endpoint->cleanup);
    timer_free(endpoint->home_timeout);
    free(endpoint);
}

#include "server/scraper.h"

#include <errno.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "server/gauges.h"
#include "server/metrics.h"

enum {
    CONNECTIONS_MAX = 32,
    HEADERS_MAX = 16 * 1024,
    TIMEOUT_S = 10,
};

static const struct timeval home_patience = {.tv_sec = 2};
static const struct timeval tidy_interval = {.tv_sec = 1};

struct scraper {
    struct server *server;
    struct evhttp *http;
    /* libevent 2.1 does not limit connections, so they are held here, oldest first. */
    struct bufferevent *connections[CONNECTIONS_MAX];
    size_t connection_count;
    struct event *tidy;
    /* Scrapes that come together share one question to the home. */
    struct evhttp_request *waiting[CONNECTIONS_MAX];
    size_t waiting_count;
    struct call *question;
    struct event *impatient;
};

static void reply(struct evhttp_request *request, int status, const char *type, const char *text)
{
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", type);
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD) {
        evbuffer_add(evhttp_request_get_output_buffer(request), text, strlen(text));
    }
    evhttp_send_reply(request, status, NULL, NULL);
}

static void answer_scrapes(struct scraper *scraper, struct json queues)
{
    CLEANUP(buffer_free) struct buffer text = {0};

    metrics_write(scraper->server->metrics, queues, &text);
    gauges_write(scraper->server, &text);
    for (size_t i = 0; i < scraper->waiting_count; i++) {
        reply(scraper->waiting[i], HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", text.data);
    }
    scraper->waiting_count = 0;
    evtimer_del(scraper->impatient);
}

static void on_activity(void *context, const struct error *error, struct buffer *result)
{
    struct scraper *scraper = context;

    scraper->question = NULL;
    answer_scrapes(scraper, json_member(json_trusted(error ? NULL : result->data), "queues"));
}

/* The other metrics matter most when the home is slow. The question stays open, so that they do
 * not pile up there. */
static void on_impatient(evutil_socket_t fd, short what, void *scraper)
{
    (void)fd;
    (void)what;
    answer_scrapes(scraper, (struct json){0});
}

static void on_metrics(struct evhttp_request *http_request, void *context)
{
    struct scraper *scraper = context;

    scraper->waiting[scraper->waiting_count++] = http_request;
    if (scraper->waiting_count == 1) {
        evtimer_add(scraper->impatient, &home_patience);
    } else if (scraper->waiting_count == CONNECTIONS_MAX) {
        answer_scrapes(scraper, (struct json){0});
    }
    if (scraper->question == NULL) {
        struct request *request = request_new(METHOD_INFO);
        request->user = "metrics";
        request->admin = true;
        request->activity = true;
        scraper->question = engine_call(scraper->server->engine, request, on_activity, scraper);
    }
}

static void on_health(struct evhttp_request *request, void *context)
{
    const struct scraper *scraper = context;

    if (engine_stats(scraper->server->engine).healthy) {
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

static void release_connection(struct scraper *scraper, size_t index)
{
    bufferevent_decref(scraper->connections[index]);
    scraper->connection_count--;
    memmove(&scraper->connections[index], &scraper->connections[index + 1],
            (scraper->connection_count - index) * sizeof scraper->connections[0]);
}

/* evhttp clears a connection's callbacks when it has done with it. */
static void release_closed(struct scraper *scraper)
{
    for (size_t i = scraper->connection_count; i-- > 0;) {
        bufferevent_event_cb callback;
        bufferevent_getcb(scraper->connections[i], NULL, NULL, &callback, NULL);
        if (callback == NULL) {
            release_connection(scraper, i);
        }
    }
}

static void on_tidy(evutil_socket_t fd, short what, void *context)
{
    struct scraper *scraper = context;
    (void)fd;
    (void)what;

    release_closed(scraper);
    if (scraper->connection_count > 0) {
        evtimer_add(scraper->tidy, &tidy_interval);
    }
}

static struct bufferevent *new_connection(struct event_base *base, void *context)
{
    struct scraper *scraper = context;
    struct bufferevent *connection = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);

    release_closed(scraper);
    if (scraper->connection_count == CONNECTIONS_MAX) {
        shutdown(bufferevent_getfd(scraper->connections[0]), SHUT_RDWR);
        release_connection(scraper, 0);
    }
    bufferevent_setwatermark(connection, EV_READ, 0, 2 * HEADERS_MAX);
    bufferevent_incref(connection);
    scraper->connections[scraper->connection_count++] = connection;
    evtimer_add(scraper->tidy, &tidy_interval);
    return connection;
}

/* Out of descriptors, the listener would spin. Its error callback is given only evhttp's own
 * context, hence the variable; a process has one scraper. */
static struct event *accept_again;

static void on_accept_again(evutil_socket_t fd, short what, void *listener)
{
    (void)fd;
    (void)what;
    evconnlistener_enable(listener);
}

static void on_accept_error(struct evconnlistener *listener, void *http)
{
    (void)http;
    evconnlistener_disable(listener);
    evtimer_add(accept_again, &tidy_interval);
}

static struct evhttp *new_http(struct scraper *scraper, struct evconnlistener *listener)
{
    struct evhttp *http = evhttp_new(scraper->server->base);

    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(http, HEADERS_MAX);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_timeout(http, TIMEOUT_S);
    evhttp_set_bevcb(http, new_connection, scraper);
    evhttp_set_cb(http, "/metrics", on_metrics, scraper);
    evhttp_set_cb(http, "/healthz", on_health, scraper);
    evhttp_set_gencb(http, on_other, NULL);
    evhttp_bind_listener(http, listener);
    return http;
}

struct scraper *scraper_new(struct server *server, const struct server_address *address,
                            struct error *error)
{
    struct evconnlistener *listener = evconnlistener_new_bind(
        server->base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
        CONNECTIONS_MAX, (const struct sockaddr *)&address->storage, (int)address->length);

    if (listener == NULL) {
        error_set(error, ERROR_INVALID, "cannot listen on the address of metrics: %s",
                  strerror(errno));
        return NULL;
    }
    struct scraper *scraper = memory_zeroed(1, sizeof *scraper);
    scraper->server = server;
    scraper->http = new_http(scraper, listener);
    scraper->tidy = evtimer_new(server->base, on_tidy, scraper);
    scraper->impatient = evtimer_new(server->base, on_impatient, scraper);
    accept_again = evtimer_new(server->base, on_accept_again, listener);
    evconnlistener_set_error_cb(listener, on_accept_error);
    return scraper;
}

void scraper_free(struct scraper *scraper)
{
    if (scraper == NULL) {
        return;
    }
    if (scraper->question != NULL) {
        engine_abandon(scraper->question);
    }
    /* A request whose connection has gone is freed only by its reply. */
    for (size_t i = 0; i < scraper->waiting_count; i++) {
        reply(scraper->waiting[i], HTTP_SERVUNAVAIL, "text/plain", "the daemon is stopping\n");
    }
    evhttp_free(scraper->http);
    while (scraper->connection_count > 0) {
        release_connection(scraper, 0);
    }
    event_free(accept_again);
    event_free(scraper->tidy);
    event_free(scraper->impatient);
    free(scraper);
}

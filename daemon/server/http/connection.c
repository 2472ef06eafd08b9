#include <event2/bufferevent.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/hash.h"
#include "base/invariant.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "loop/timer.h"
#include "server/http/state.h"

enum {
    STRANGER_MS = 10000, /* for a request and its answer together */
    SILENCE_MS = 60000,  /* of an owned connection whose turn it is to move a byte */
    /* Closing with unread input resets the connection, which may destroy the answer. */
    LINGER_MS = 5000,
};

/* libevent keeps no context for a connection, so requests find theirs by its bufferevent. */
struct entry {
    struct http_connection connection;
    UT_hash_handle hh;
};

static struct entry *entries;

static void set_deadline(struct http_connection *connection)
{
    if (connection->state == HTTP_DOOMED || connection->evhttp == NULL) {
        timer_activate(connection->timer);
    } else if (connection->state == HTTP_REFUSING) {
        timer_set_ms(connection->timer, LINGER_MS);
    } else if (connection->owner == NULL) {
        timer_set_us(connection->timer,
                     connection->began_at_us + STRANGER_MS * US_PER_MS - timestamp_monotonic_us());
    } else if (connection->state == HTTP_READING || http_unsent(connection) > 0) {
        timer_set_ms(connection->timer, SILENCE_MS);
    } else {
        timer_stop(connection->timer);
    }
}

static void set_state(struct http_connection *connection, enum http_state state)
{
    if (connection->state != HTTP_DOOMED) {
        connection->state = state;
        set_deadline(connection);
    }
}

static void enter_list(struct http_connection *connection)
{
    struct http_server *server = connection->server;

    if (connection->owner != NULL) {
        DL_APPEND(server->owned, connection);
    } else {
        connection->stranger_since_us = connection->began_at_us = timestamp_monotonic_us();
        DL_APPEND(server->strangers, connection);
        server->stranger_count++;
    }
}

static void leave_list(struct http_connection *connection)
{
    struct http_server *server = connection->server;

    if (connection->owner != NULL) {
        DL_DELETE(server->owned, connection);
    } else {
        DL_DELETE(server->strangers, connection);
        server->stranger_count--;
    }
}

void http_set_owner(struct http_connection *connection, void *owner)
{
    leave_list(connection);
    connection->owner = owner;
    enter_list(connection);
    set_deadline(connection);
}

void *http_owner(const struct http_connection *connection)
{
    return connection->owner;
}

const char *http_header(const struct http_connection *connection, const char *name)
{
    return connection->request != NULL
               ? evhttp_find_header(evhttp_request_get_input_headers(connection->request), name)
               : NULL;
}

const char *http_peer(const struct http_connection *connection)
{
    char *address;
    uint16_t port;

    evhttp_connection_get_peer(connection->evhttp, &address, &port);
    return address;
}

size_t http_unsent(const struct http_connection *connection)
{
    return evbuffer_get_length(bufferevent_get_output(connection->bytes));
}

/* Notes the last `length` bytes of the input, before libevent takes them. */
static void note_received(struct http_connection *connection, size_t length)
{
    struct evbuffer *input = bufferevent_get_input(connection->bytes);
    struct buffer *start = &connection->start;
    size_t room = HTTP_SMALL_REQUEST - start->length;
    size_t kept = length < room ? length : room;
    struct evbuffer_ptr from;

    connection->received += length;
    if (kept > 0) {
        evbuffer_ptr_set(input, &from, evbuffer_get_length(input) - length, EVBUFFER_PTR_SET);
        evbuffer_copyout_from(input, &from, buffer_reserve(start, kept), kept);
        buffer_set_length(start, start->length + kept);
    }
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context)
{
    struct http_connection *connection = context;
    const struct http_handlers *handlers = &connection->server->handlers;

    if (change->n_added == 0 || connection->state == HTTP_REFUSING) {
        return;
    }
    if (connection->state != HTTP_READING) {
        if (evbuffer_get_length(input) > HTTP_SMALL_REQUEST) {
            set_state(connection, HTTP_DOOMED);
        }
        return;
    }
    note_received(connection, change->n_added);
    if (connection->received > HTTP_SMALL_REQUEST) {
        CLEANUP(memory_release) char *authorization = http_find_authorization(&connection->start);
        handlers->grows(handlers->context, connection, authorization, connection->received);
    }
    if (connection->state == HTTP_READING && connection->owner != NULL) {
        set_deadline(connection);
    }
}

static void tell_sent(struct http_connection *connection)
{
    const struct http_handlers *handlers = &connection->server->handlers;

    if (handlers->sent != NULL) {
        handlers->sent(handlers->context, connection);
    }
}

static void on_output(struct evbuffer *output, const struct evbuffer_cb_info *change, void *context)
{
    struct http_connection *connection = context;
    (void)output;

    if (change->n_deleted > 0 && connection->state != HTTP_REFUSING) {
        set_deadline(connection);
        tell_sent(connection);
    }
}

static void free_connection(struct http_connection *connection)
{
    const struct http_handlers *handlers = &connection->server->handlers;

    evbuffer_remove_cb(bufferevent_get_input(connection->bytes), on_input, connection);
    evbuffer_remove_cb(bufferevent_get_output(connection->bytes), on_output, connection);
    handlers->closed(handlers->context, connection);
    /* libevent has let go of an unanswered request whose peer has left, and does not free it. */
    if (connection->request != NULL && evhttp_request_get_connection(connection->request) == NULL) {
        evhttp_request_free(connection->request);
    }
    leave_list(connection);
    HASH_DEL(entries, (struct entry *)connection);
    bufferevent_decref(connection->bytes);
    timer_free(connection->timer);
    buffer_free(&connection->start);
    free(connection);
}

static void on_closed(struct evhttp_connection *evhttp, void *connection)
{
    (void)evhttp;
    free_connection(connection);
}

/* libevent makes its connection after it has asked for the bufferevent, and tells nobody. It is the
 * context of the bufferevent's callbacks, unless it could not be made. */
static bool attach(struct http_connection *connection)
{
    void *evhttp;

    bufferevent_getcb(connection->bytes, NULL, NULL, NULL, &evhttp);
    connection->evhttp = evhttp;
    if (evhttp != NULL) {
        evhttp_connection_set_closecb(evhttp, on_closed, connection);
    }
    return evhttp != NULL;
}

void http_close(struct http_connection *connection)
{
    if (connection->evhttp != NULL || attach(connection)) {
        evhttp_connection_free(connection->evhttp);
    } else {
        free_connection(connection);
    }
}

/* The first time is in the pass that accepted the connection, so before any byte is read. */
static void on_timer(void *context)
{
    struct http_connection *connection = context;

    if (connection->evhttp == NULL && attach(connection) && connection->state != HTTP_DOOMED) {
        set_deadline(connection);
    } else {
        http_close(connection);
    }
}

struct bufferevent *http_connection_new(struct http_server *server)
{
    struct entry *entry = memory_zeroed(1, sizeof *entry);
    struct http_connection *connection = &entry->connection;

    connection->server = server;
    connection->bytes = server->tls != NULL ? tls_accept(server->tls, server->base) : NULL;
    if (connection->bytes == NULL) {
        /* Given none, libevent would go on in plain text. */
        connection->bytes = bufferevent_socket_new(server->base, -1, BEV_OPT_CLOSE_ON_FREE);
        connection->state = server->tls != NULL ? HTTP_DOOMED : HTTP_READING;
    }
    bufferevent_incref(connection->bytes);
    evbuffer_add_cb(bufferevent_get_input(connection->bytes), on_input, connection);
    evbuffer_add_cb(bufferevent_get_output(connection->bytes), on_output, connection);
    connection->timer = timer_new(server->base, on_timer, connection);
    HASH_ADD_PTR(entries, connection.bytes, entry);
    enter_list(connection);
    set_deadline(connection);
    return connection->bytes;
}

/* libevent has stopped reading, and so would not see the peer leave. Its own read callback must not
 * run meanwhile: a byte that reached it would end the process. */
static void watch_for_leaving(struct http_connection *connection)
{
    bufferevent_data_cb on_write;
    bufferevent_event_cb on_event;

    bufferevent_getcb(connection->bytes, NULL, &on_write, &on_event, NULL);
    bufferevent_setcb(connection->bytes, NULL, on_write, on_event, connection->evhttp);
    bufferevent_enable(connection->bytes, EV_READ);
}

void http_take_request(struct evhttp_request *request, void *server)
{
    const struct http_handlers *handlers = &((struct http_server *)server)->handlers;
    struct bufferevent *bytes =
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));
    enum evhttp_cmd_type method = evhttp_request_get_command(request);
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    struct entry *entry;

    HASH_FIND_PTR(entries, &bytes, entry);
    INVARIANT(entry != NULL);
    struct http_connection *connection = &entry->connection;
    if (connection->state != HTTP_READING) {
        return;
    }
    connection->request = request;
    set_state(connection, HTTP_WAITING);
    watch_for_leaving(connection);
    handlers->request(handlers->context, connection,
                      &(struct http_request){
                          .is_get = method == EVHTTP_REQ_GET || method == EVHTTP_REQ_HEAD,
                          .is_post = method == EVHTTP_REQ_POST,
                          .is_delete = method == EVHTTP_REQ_DELETE,
                          .path = path != NULL ? path : "",
                          .authorization = evhttp_find_header(
                              evhttp_request_get_input_headers(request), "Authorization"),
                          .body = evhttp_request_get_input_buffer(request),
                      });
}

static void on_answered(struct evhttp_request *request, void *context)
{
    struct http_connection *connection = context;
    (void)request;

    connection->received = 0;
    buffer_set_length(&connection->start, 0);
    note_received(connection, evbuffer_get_length(bufferevent_get_input(connection->bytes)));
    connection->began_at_us = timestamp_monotonic_us();
    set_state(connection, HTTP_READING);
    tell_sent(connection);
}

static void drop_input(struct bufferevent *bytes, void *evhttp)
{
    struct evbuffer *input = bufferevent_get_input(bytes);
    (void)evhttp;
    evbuffer_drain(input, evbuffer_get_length(input));
}

static void close_on_event(struct bufferevent *bytes, short what, void *evhttp)
{
    (void)bytes, (void)what;
    evhttp_connection_free(evhttp);
}

/* libevent answers only what it has read whole, so the connection is taken from it. */
static void answer_early(struct http_connection *connection, const struct http_answer *answer)
{
    set_state(connection, HTTP_REFUSING);
    bufferevent_setcb(connection->bytes, drop_input, NULL, close_on_event, connection->evhttp);
    http_write_early(bufferevent_get_output(connection->bytes), answer);
    bufferevent_enable(connection->bytes, EV_WRITE);
}

static bufferevent_data_cb evhttp_on_written;

/* With TLS the news that "100 Continue" is written can come late, and libevent would take it for
 * that of the answer. */
static void on_written(struct bufferevent *bytes, void *evhttp)
{
    if (evbuffer_get_length(bufferevent_get_output(bytes)) == 0) {
        evhttp_on_written(bytes, evhttp);
    }
}

static void send_reply(struct http_connection *connection, struct evhttp_request *request,
                       int status)
{
    bufferevent_event_cb on_event;

    evhttp_request_set_on_complete_cb(request, on_answered, connection);
    evhttp_send_reply(request, status, NULL, NULL);
    bufferevent_getcb(connection->bytes, NULL, &evhttp_on_written, &on_event, NULL);
    bufferevent_setcb(connection->bytes, NULL, on_written, on_event, connection->evhttp);
}

/* libevent does not read the body of some methods, and would take it for the next request. */
void http_answer(struct http_connection *connection, const struct http_answer *answer)
{
    struct evhttp_request *request = connection->request;
    enum evhttp_cmd_type method = request != NULL ? evhttp_request_get_command(request) : 0;
    struct http_answer sent = *answer;

    sent.closes |= method == EVHTTP_REQ_HEAD;
    if (!(method & (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | EVHTTP_REQ_POST | EVHTTP_REQ_DELETE))) {
        answer_early(connection, answer);
        return;
    }
    struct evbuffer *body = evhttp_request_get_output_buffer(request);
    if (answer->bytes != NULL) {
        evbuffer_add_buffer(body, answer->bytes);
    } else if (answer->text != NULL && method != EVHTTP_REQ_HEAD && answer->is_lasting) {
        evbuffer_add_reference(body, answer->text, strlen(answer->text), NULL, NULL);
    } else if (answer->text != NULL && method != EVHTTP_REQ_HEAD) {
        evbuffer_add(body, answer->text, strlen(answer->text));
    }
    connection->request = NULL;
    http_add_headers(request, &sent);
    send_reply(connection, request, answer->status);
    set_state(connection, HTTP_ANSWERING);
}

void http_begin_stream(struct http_connection *connection, const char *type)
{
    /* For HTTP/1.0 with keep-alive, libevent would say that the body is empty. */
    evhttp_remove_header(evhttp_request_get_input_headers(connection->request), "Connection");
    http_add_headers(connection->request, &(struct http_answer){HTTP_OK, type});
    evhttp_send_reply_start(connection->request, HTTP_OK, NULL);
    set_state(connection, HTTP_STREAMING);
}

void http_stream(struct http_connection *connection, struct evbuffer *bytes)
{
    bool was_idle = http_unsent(connection) == 0;

    evhttp_send_reply_chunk(connection->request, bytes);
    if (was_idle) {
        set_deadline(connection);
    }
}

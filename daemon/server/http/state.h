/* What the wrapper's files share. */
#pragma once

#include <event2/http.h>

#include "base/buffer.h"
#include "server/http/http.h"

enum http_state {
    HTTP_READING,   /* a request, or nothing yet */
    HTTP_WAITING,   /* the handlers owe an answer */
    HTTP_ANSWERING, /* the answer is being written */
    HTTP_STREAMING,
    HTTP_REFUSING, /* it has been answered early; what it still sends is dropped */
    HTTP_DOOMED,   /* it is closed in this pass of the loop */
};

struct http_server {
    struct event_base *base;
    struct http_handlers handlers;
    struct evhttp *http;
    struct evhttp_bound_socket *socket; /* NULL once it accepts no more */
    struct timer *accept_again;         /* set while accepting rests */
    struct tls *tls;
    struct http_connection *strangers; /* the one that has waited longest first */
    size_t stranger_count;
    struct http_connection *owned;
    struct http_server *next;
};

struct http_connection {
    struct http_server *server;
    struct bufferevent *bytes;        /* held, so that it outlasts libevent's connection */
    struct evhttp_connection *evhttp; /* NULL at the very start and the very end */
    struct evhttp_request *request;   /* that has no whole answer yet, or NULL */
    enum http_state state;
    void *owner;
    int64_t stranger_since_us;
    int64_t began_at_us; /* a stranger's time for its request counts from here */
    struct timer *timer;
    size_t received;     /* of the request that is being read */
    struct buffer start; /* its first HTTP_SMALL_REQUEST bytes */
    struct http_connection *prev, *next;
};

/* connection.c: libevent's callbacks. A new connection is the last of the server's strangers. */
struct bufferevent *http_connection_new(struct http_server *server);
void http_take_request(struct evhttp_request *request, void *server);

/* headers.c */
/* The Authorization header in the start of a request, which the caller frees; or NULL. */
char *http_find_authorization(const struct buffer *start);
void http_add_headers(struct evhttp_request *request, const struct http_answer *answer);
/* All of an answer that libevent does not know of, and after which the connection is closed. */
void http_write_early(struct evbuffer *out, const struct http_answer *answer);

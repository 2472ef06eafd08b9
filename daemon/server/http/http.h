/* The one wrapper around libevent's HTTP server, which on its own limits nothing and does not tell
 * when a peer leaves. A connection has one request at a time. Until it is given an owner it is a
 * stranger: there are few of those, and each has a few bytes and seconds for its request. */
#pragma once

#include <event2/buffer.h>
#include <event2/event.h>
#include <sys/socket.h>

#include "base/error.h"
#include "server/http/tls.h"

enum {
    HTTP_SMALL_REQUEST =
        16 * 1024, /* the most that a stranger may send, and that headers may take */
    HTTP_STRANGERS_MAX = 128,
};

struct http_server;
struct http_connection;

struct http_address {
    struct sockaddr_storage storage;
    socklen_t length; /* 0: none */
};

struct http_request {
    bool is_get; /* or HEAD */
    bool is_post;
    const char *path;
    bool is_delete;
    const char *authorization; /* or NULL */
    struct evbuffer *body;
};

struct http_answer {
    int status;
    const char *type;       /* NULL if there is no body */
    const char *text;       /* the body is this, */
    struct evbuffer *bytes; /* or else this, which is drained */
    const char *allow;      /* the methods, for status 405 */
    bool closes;
    const char *cookie; /* to set, or NULL */
    bool is_lasting;    /* `text` lasts as long as the process, and is not copied */
};

/* A handler may answer, but must not close a connection. */
struct http_handlers {
    /* The request lasts until the function returns, and is answered then or later. */
    void (*request)(void *context, struct http_connection *, const struct http_request *);
    /* More has come of a request that is over HTTP_SMALL_REQUEST. Unless answered, it goes on. */
    void (*grows)(void *context, struct http_connection *, const char *authorization,
                  size_t length);
    /* The peer has taken some of the answer, or the last of it. May be NULL. */
    void (*sent)(void *context, struct http_connection *);
    void (*closed)(void *context, struct http_connection *);
    void *context;
};

/* Returns NULL on failure. */
struct http_server *http_server_new(struct event_base *base, const struct http_address *address,
                                    const struct http_handlers *handlers, struct error *error);
/* For the connections to come. Holds `tls`. */
void http_server_set_tls(struct http_server *server, struct tls *tls);
void http_server_stop_accepting(struct http_server *server);
/* Closes every connection. Accepts NULL. */
void http_server_free(struct http_server *server);

/* NULL makes it a stranger again. */
void http_set_owner(struct http_connection *connection, void *owner);
void *http_owner(const struct http_connection *connection);
/* Of the request that is being handled; or NULL. */
const char *http_header(const struct http_connection *connection, const char *name);
const char *http_peer(const struct http_connection *connection);

/* Also for a request that has not arrived whole; its connection is then closed. */
void http_answer(struct http_connection *connection, const struct http_answer *answer);
/* An answer without an end. It lasts until the connection is closed. */
void http_begin_stream(struct http_connection *connection, const char *type);
void http_stream(struct http_connection *connection, struct evbuffer *bytes);
size_t http_unsent(const struct http_connection *connection);
/* At once, whatever is unsent. Calls the `closed` handler. */
void http_close(struct http_connection *connection);

/* One client of the daemon, whatever transport it came by, and what all clients share. `struct
 * clients` owns each client; a client owns its calls and its watches.
 *
 * Callbacks only change a client's state and wake it. At the end of the loop's pass its transport
 * serves each woken client once: so answers are written together, and nothing is freed or abandoned
 * inside one of the engine's callbacks. */
#pragma once

#include <event2/buffer.h>

#include "engine/engine.h"
#include "protocol/rpc.h"
#include "server/common/limits.h"
#include "server/common/policy.h"

/* A client only ever moves down this list. */
enum client_state {
    CLIENT_OPEN,    /* its messages are read */
    CLIENT_LEAVING, /* nothing more is read; it is closed as soon as its output is written */
    CLIENT_CLOSED,  /* it is freed when the worker has none of its messages left */
};

/* What a transport does for its clients. */
struct transport {
    /* Writes the client's output and events, and reads on. False when it is to be closed. */
    bool (*serve)(struct client *client);
    /* Refuses a big message that has stopped arriving, if the client has one. */
    void (*refuse_stalled_message)(struct client *client, const struct error *error);
    void (*close)(struct client *client);
};

struct output {
    struct evbuffer *text; /* whole messages, a line each, which the transport drains */
    size_t held;           /* bytes set aside in unfinished batches and unsent events */
    size_t counted;        /* its share of clients.output_bytes */
    int64_t moved_at_us;   /* when `text` last shrank, or began to fill */
    bool blocked;          /* the transport waits until the peer takes more */
    bool discarding;       /* nobody will read it */
};

struct client {
    struct clients *all;
    const struct transport *transport;
    enum client_state state;
    struct caller caller; /* nothing is read until it has a name */
    struct sight sight;   /* borrows from the caller and the policy */
    struct output output;
    struct open_call *calls;
    size_t call_count;
    size_t decoding; /* messages on the worker */
    struct watcher *watcher;
    bool woken;
    struct client *prev, *next;
    struct client *next_woken;
};

struct clients {
    struct event_base *base;
    struct engine *engine;
    struct policy *policy;
    struct limits limits;
    size_t capacity; /* max_clients, or fewer if the limit of open files is low */
    struct worker *decoder;

    struct client *list;
    struct client *woken;
    struct timer *end_of_pass;
    struct watcher *watchers;
    bool relaying; /* as last told to engine_set_watching */

    size_t count; /* of the clients that are not closed */
    size_t call_count;
    size_t input_bytes; /* unfinished messages, and those of unanswered calls */
    size_t output_bytes;
    int64_t warned_full_at_us;
    uint64_t errors[ERROR_INTERNAL + 1];

    bool finishing; /* the engine is called no more */
    void (*finished)(void *context);
    void *finished_context;
};

void client_set_state(struct client *client, enum client_state state);
/* After a change to its caller or to the policy. */
void client_review(struct client *client);
/* Has the client served when the loop's pass ends. */
void client_wake(struct client *client);
/* Has it closed once its output is written. */
void client_leave(struct client *client);
/* Has it closed when the pass ends, without the output that it has not read. */
void client_drop(struct client *client);
/* Whether it can be closed. `said_all`: the transport will bring no further message from it. */
bool client_is_done(const struct client *client, bool said_all);

/* Counts bytes against max_input_mb. A negative number gives them back. */
void client_count_input(struct client *client, ssize_t change);
/* Counts the output against max_output_mb again, after a change to `text` or to the bytes held. */
void client_count_output(struct client *client, ssize_t held_change);
size_t client_unsent(const struct client *client);
/* Drops what is unsent, and all that follows. */
void client_discard_output(struct client *client);

/* What the files of this folder share. The server owns its clients; a client owns its calls and
 * its watches.
 *
 * Callbacks only change a client's state and touch it. At the end of the loop's pass each touched
 * client is written to once, and closed if it is done: so answers are coalesced, and nothing is
 * freed or abandoned inside one of the engine's callbacks. */
#pragma once

#include <event2/buffer.h>

#include "base/timestamp.h"
#include "protocol/rpc.h"
#include "server/server.h"

#define MEBIBYTE ((size_t)1024 * 1024)

/* A client that moves no byte for this long loses its buffers when others need the room. */
#define STALLED_US (2 * US_PER_SECOND)

/* What every client may use however much the others hold. */
enum {
    SMALL_MESSAGE = 128 * 1024, /* also: the most that is decoded on the loop */
    SMALL_OUTPUT = 64 * 1024,
    FEW_CALLS = 4,
};

struct input {
    struct event *readable;
    struct event *next_pass;
    struct buffer text;
    size_t scanned;     /* no newline lies before this */
    size_t counted;     /* its share of server.input_bytes */
    int64_t read_at_us; /* when bytes last came */
    bool listening;     /* `readable` is added */
    bool has_lines;     /* whole lines may be left from the last read */
    bool skipping;      /* the rest of a refused line */
    bool ended;
};

struct output {
    struct event *writable;
    struct evbuffer *text;
    size_t held;         /* bytes set aside in unfinished batches and unsent events */
    size_t counted;      /* its share of server.output_bytes */
    int64_t moved_at_us; /* when it last shrank, or began to fill */
    bool blocked;        /* `writable` is added */
    bool discarding;     /* nobody will read it */
};

struct client {
    struct server *server;
    int fd;               /* -1 once closed; it then only waits for its messages on the worker */
    struct caller caller; /* nothing is read until it has a name */
    enum standing standing;
    struct input input;
    struct output output;
    struct pending *calls;
    size_t call_count;
    size_t decoding; /* messages on the worker */
    struct watcher *watcher;
    bool leaving;        /* closed as soon as its output is written */
    bool awaits_hang_up; /* it is in server.hang_ups */
    bool touched;
    struct client *prev, *next;
    struct client *next_touched;
};

struct server {
    struct event_base *base;
    struct engine *engine;
    struct server_limits limits;
    struct policy *policy;
    struct listener *listener;
    struct users *users;
    struct worker *decoder;
    struct metrics *metrics; /* these two are NULL unless configured */
    struct scraper *scraper;

    struct client *clients;
    struct client *touched;
    struct event *end_of_pass;
    int hang_ups; /* an epoll set of the clients that have finished writing */
    struct event *hung_up;
    struct buffer spare_input; /* lent to whichever client reads, so that idle ones hold none */
    struct watcher *watchers;
    bool relaying; /* as last told to engine_set_watching */

    size_t client_count;
    size_t call_count;
    size_t input_bytes; /* unfinished lines, and the messages of unanswered calls */
    size_t output_bytes;
    uint64_t errors[ERROR_INTERNAL + 1];

    bool finishing;
    void (*finished)(void *context);
    void *finished_context;
};

/* What counts against max_waiters and max_input_mb. A call is carried out even if its client has
 * left, and goes on counting, or clients that never wait could pile up any number. */
static inline size_t server_calls(const struct server *server)
{
    return server->call_count + engine_stats(server->engine).abandoned_calls;
}

static inline size_t server_input_bytes(const struct server *server)
{
    return server->input_bytes + engine_stats(server->engine).abandoned_bytes;
}

/* A conninfo with its service file and the environment merged in, taken apart into hosts. libpq's
 * non-blocking connect has no timeout and resolves names in the calling thread, so Settle hands it
 * one numeric address at a time. */
#pragma once

#include <libpq-fe.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "pg/connection.h"

/* Each may be empty, which leaves it to libpq. */
struct host {
    const char *name;
    const char *address;
    const char *port;
};

/* Zeroed to begin with. */
struct conninfo {
    struct arena arena;
    PQconninfoOption *options;
    struct host *hosts;
    size_t host_count;
    int64_t connect_timeout_ms; /* 0: none is given */
};

/* How one try differs from the next. */
struct conninfo_choice {
    struct host host;
    const struct pg_connection_options *connection;
    const struct pg_limits *limits;
    const char *synchronous_commit; /* NULL leaves these two alone */
    const char *search_path;
};

bool conninfo_load(struct conninfo *conninfo, const char *text, struct error *error);
void conninfo_free(struct conninfo *conninfo);
bool conninfo_can_honour(const PQconninfoOption *options, struct error *error);
/* The options that name its hosts, database and role, for the caller to free. */
char *conninfo_address(const char *text);
/* Its `options`, or an empty text, for the caller to free. */
char *conninfo_options(const char *text);
bool host_needs_lookup(const struct host *host);
/* Adds the text for PQconnectStart. */
void conninfo_write(struct buffer *out, const struct conninfo *conninfo,
                    const struct conninfo_choice *choice);

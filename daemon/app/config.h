/* The daemon's settings: the defaults, then the file, then the flags. A config owns all that it
 * points to, and holds its policy and its certificate. */
#pragma once

#include <stdio.h>

#include "base/arena.h"
#include "base/log.h"
#include "engine/engine.h"
#include "server/server.h"

/* From the command line; each may be NULL. */
struct config_source {
    const char *path;
    const char *database;
    const char *socket;
    const char *connections;
    const char *private_mode; /* see app/private.h */
};

struct config {
    struct arena arena;
    const char **texts; /* each top-level setting as it was written */
    struct engine_settings engine;
    struct server_endpoints endpoints;
    struct limits limits;
    struct policy *policy;
    const char *statements;
    const char *tls_certificate, *tls_key;
    bool tls_by_proxy;
    struct tls *tls; /* or NULL */
    /* Why the files gave no `tls`. That stops a start, but must not hold up a token's revocation.
     */
    const char *tls_failure;
    struct collector collector;
    enum log_level log_level;
    struct buffer warnings; /* a line each */
};

/* Blocks on files and on name look-ups, and runs on one thread at a time. Returns NULL with a
 * message that begins with the file and line. */
struct config *config_load(const struct config_source *source, struct error *error);
void config_free(struct config *config);
/* Warns of each change that takes a restart, and borrows the home's conninfo from `running`. */
void config_keep_fixed(struct config *config, const struct config *running);
/* Every setting with its default, as a configuration file. */
void config_print_defaults(FILE *out);

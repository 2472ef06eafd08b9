/* A daemon that is reached by a URL: the flags and variables that choose it, and the `settle-http`
 * process that carries the calls. The texts belong to the command's arena. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "cli/base/args.h"
#include "client/settle.h"

struct remote {
    const char *url; /* NULL: the socket, or a private daemon */
    const char *token;
    const char *certificates; /* NULL: the system's */
    bool plain_http;
    bool untrusted; /* its certificate was refused */
    pid_t pid;      /* 0 unless settle-http has been started */
};

/* Refuses what is ambiguous or would have no effect. No error quotes a URL or a token. */
bool remote_read(struct remote *remote, const struct args *args, struct arena *arena,
                 struct error *error);
/* The connection to settle-http, or NULL if it does not start or refuses the URL. */
settle_client *remote_start(struct remote *remote, struct error *error);
/* Gives up the call that is under way. False if no byte of it was sent. */
bool remote_drop_call(settle_client *client);
/* Close the connection first. */
void remote_stop(struct remote *remote);
/* Those of its flags that were given, as they would be typed, each after a space. */
const char *remote_flags_text(struct arena *arena, const struct args *args);

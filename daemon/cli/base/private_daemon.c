#include "cli/base/private_daemon.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/arena.h"
#include "base/memory.h"
#include "cli/base/helper.h"

enum {
    /* As a service has them by default, and at most. Each is opened only when a job needs it. */
    CONNECTIONS_USUAL = 16,
    CONNECTIONS_MAX = 10000,
};

settle_client *private_daemon_start(struct private_daemon *daemon, struct error *error)
{
    CLEANUP(arena_free) struct arena arena = {0};
    char *words[] = {
        "settled",
        arena_format(&arena, "--private=%s", daemon->sets_up ? "create" : "open"),
        arena_format(&arena, "--connections=%" PRId64,
                     MIN(MAX(daemon->concurrency, CONNECTIONS_USUAL), CONNECTIONS_MAX)),
        NULL,
    };
    /* Other users can read a command line, but not the environment. */
    setenv("SETTLE_PRIVATE_DATABASE", daemon->conninfo, 1);
    settle_client *client = helper_start(&daemon->pid, words, "--database", error);
    unsetenv("SETTLE_PRIVATE_DATABASE");
    return client;
}

int private_daemon_stop(struct private_daemon *daemon)
{
    return helper_stop(&daemon->pid);
}

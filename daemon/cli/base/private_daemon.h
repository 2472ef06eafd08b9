/* The process that --database starts: the `settled` beside this program. It is reached through a
 * socket pair, which has no name, and is sent SIGTERM however the command ends. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "client/settle.h"

struct private_daemon {
    const char *conninfo; /* NULL without --database */
    bool sets_up;         /* it may create or upgrade the schema; set it before the first call */
    int64_t concurrency;  /* jobs that it must be able to run at once, or 0 */
    pid_t pid;            /* 0 unless it has been started */
};

/* The connection to it, or NULL. */
settle_client *private_daemon_start(struct private_daemon *daemon, struct error *error);
/* Ends it if it runs, and waits until it has gone. Returns its status as waitpid does, or 0. */
int private_daemon_stop(struct private_daemon *daemon);

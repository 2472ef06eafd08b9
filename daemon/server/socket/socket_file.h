/* The daemon's own socket in the file system, with the lock file that keeps other daemons from it.
 * The caller owns both, and the listening descriptor apart from them. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

#define SOCKET_KEEP_GROUP ((gid_t)-1)

struct socket_settings {
    int activated_fd; /* a listening socket from the service manager, or -1 */
    const char *path; /* used if there is none */
    gid_t group;
};

/* Listens on `path` with mode 0660 and sets `fd`. Replaces a socket that nobody listens on, and
 * nothing else. Returns NULL on failure. */
struct socket_file *socket_file_new(const char *path, gid_t group, int *fd, struct error *error);
/* Removes both files. */
void socket_file_free(struct socket_file *file);

#include "cli/base/private_daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/memory.h"
#include "client/attach.h"

enum {
    /* As a service has them by default, and at most. Each is opened only when a job needs it. */
    CONNECTIONS_USUAL = 16,
    CONNECTIONS_MAX = 10000,
    STOP_WITHIN_S = 10,
};

/* Returns 0 or an errno. In a session of its own it gets none of the terminal's signals, so it is
 * still there to carry out the abort that Ctrl-C asks for. */
static int spawn(pid_t *pid, char *const *words, int socket)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int failure = posix_spawn(pid, words[0], &files, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

settle_client *private_daemon_start(struct private_daemon *daemon, struct error *error)
{
    CLEANUP(arena_free) struct arena arena = {0};
    char self[PATH_MAX] = "";
    int ends[2];
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0) {
        error_set(error, ERROR_INVALID, "cannot start a private daemon: %s", strerror(errno));
        return NULL;
    }
    char *words[] = {
        arena_format(&arena, "%s/settled", dirname(self)),
        arena_format(&arena, "--private=%s", daemon->sets_up ? "create" : "open"),
        arena_format(&arena, "--connections=%" PRId64,
                     MIN(MAX(daemon->concurrency, CONNECTIONS_USUAL), CONNECTIONS_MAX)),
        NULL,
    };
    /* Other users can read a command line, but not the environment. */
    setenv("SETTLE_PRIVATE_DATABASE", daemon->conninfo, 1);
    /* If it was inherited as ignored, there would be no status to wait for. */
    signal(SIGCHLD, SIG_DFL);
    int failure = spawn(&daemon->pid, words, ends[1]);
    unsetenv("SETTLE_PRIVATE_DATABASE");
    close(ends[1]);
    if (failure != 0) {
        close(ends[0]);
        daemon->pid = 0;
        error_set(error, ERROR_INVALID, "--database needs %s, beside this program: %s", words[0],
                  strerror(failure));
        return NULL;
    }
    return client_attach(ends[0]);
}

int private_daemon_stop(struct private_daemon *daemon)
{
    sigset_t child;
    int status = 0;
    if (daemon->pid == 0) {
        return status;
    }
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, NULL);
    kill(daemon->pid, SIGTERM);
    while (waitpid(daemon->pid, &status, WNOHANG) == 0) {
        if (sigtimedwait(&child, NULL, &(struct timespec){STOP_WITHIN_S}) < 0 && errno == EAGAIN) {
            kill(daemon->pid, SIGKILL);
        }
    }
    daemon->pid = 0;
    return status;
}

#include "cli/base/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "client/attach.h"

enum {
    STOP_WITHIN_S = 10
};

/* Returns 0 or an errno. In a session of its own it gets none of the terminal's signals, so it is
 * still there to carry out the abort that Ctrl-C asks for. */
static int spawn(pid_t *pid, const char *path, char *const *words, int socket)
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
    int failure = posix_spawn(pid, path, &files, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

settle_client *helper_start(pid_t *pid, char *const *words, const char *purpose,
                            struct error *error)
{
    char self[PATH_MAX] = "";
    int ends[2];
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0) {
        error_set(error, ERROR_INVALID, "cannot start %s: %s", words[0], strerror(errno));
        return NULL;
    }
    CLEANUP(memory_release) char *path = memory_format("%s/%s", dirname(self), words[0]);
    /* If it was inherited as ignored, there would be no status to wait for. */
    signal(SIGCHLD, SIG_DFL);
    int failure = spawn(pid, path, words, ends[1]);
    close(ends[1]);
    if (failure != 0) {
        close(ends[0]);
        *pid = 0;
        error_set(error, ERROR_INVALID, "%s needs %s, beside this program: %s", purpose, path,
                  strerror(failure));
        return NULL;
    }
    return client_attach(ends[0]);
}

int helper_stop(pid_t *pid)
{
    sigset_t child;
    int status = 0;
    if (*pid == 0) {
        return status;
    }
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, NULL);
    kill(*pid, SIGTERM);
    while (waitpid(*pid, &status, WNOHANG) == 0) {
        if (sigtimedwait(&child, NULL, &(struct timespec){STOP_WITHIN_S}) < 0 && errno == EAGAIN) {
            kill(*pid, SIGKILL);
        }
    }
    *pid = 0;
    return status;
}

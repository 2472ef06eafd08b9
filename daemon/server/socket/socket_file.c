#include "server/socket/socket_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/memory.h"

struct socket_file {
    struct sockaddr_un address;
    char *lock_path;
    int lock_fd; /* -1 until the lock is ours */
    bool bound;
};

static bool failed(struct error *error, const char *what)
{
    return error_set(error, ERROR_INVALID, "%s: %s", what, strerror(errno));
}

static bool in_use(struct error *error)
{
    return error_set(error, ERROR_INVALID, "another daemon is already listening there");
}

static bool is_still_at(const char *path, int fd)
{
    struct stat named;
    struct stat opened;
    return lstat(path, &named) == 0 && fstat(fd, &opened) == 0 && named.st_dev == opened.st_dev &&
           named.st_ino == opened.st_ino;
}

/* Without the lock, two daemons could both find the socket stale and one remove the other's. */
static bool take_lock(struct socket_file *file, struct error *error)
{
    while (file->lock_fd < 0) {
        int fd = open(file->lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
        if (fd < 0) {
            return errno == ENOENT ? error_set(error, ERROR_INVALID, "its folder does not exist")
                                   : failed(error, file->lock_path);
        }
        if (flock(fd, LOCK_EX | LOCK_NB) != 0) {
            int failure = errno;
            close(fd);
            errno = failure;
            return failure == EWOULDBLOCK ? in_use(error) : failed(error, file->lock_path);
        }
        /* A daemon that was leaving may have removed the file after we opened it. */
        if (is_still_at(file->lock_path, fd)) {
            file->lock_fd = fd;
        } else {
            close(fd);
        }
    }
    return true;
}

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* The service manager listens without our lock, so the socket itself is asked too. */
static bool remove_if_stale(const struct sockaddr_un *address, struct error *error)
{
    struct stat status;

    if (lstat(address->sun_path, &status) != 0) {
        return errno == ENOENT || failed(error, "stat");
    }
    if (!S_ISSOCK(status.st_mode)) {
        return error_set(error, ERROR_INVALID, "it exists and is not a socket");
    }
    int probe = new_socket();
    if (probe < 0) {
        return failed(error, "socket");
    }
    int outcome = connect(probe, (const struct sockaddr *)address, sizeof *address) ? errno : 0;
    close(probe);
    if (outcome == 0 || outcome == EAGAIN) {
        return in_use(error);
    }
    errno = outcome;
    return (outcome == ECONNREFUSED && unlink(address->sun_path) == 0) ||
           failed(error, "cannot replace the socket that is there");
}

/* Nobody can connect before listen(), so the mode is in force from the first client on. */
static bool listen_on(struct socket_file *file, int fd, gid_t group, struct error *error)
{
    const char *path = file->address.sun_path;

    file->bound = bind(fd, (const struct sockaddr *)&file->address, sizeof file->address) == 0;
    if (!file->bound) {
        return failed(error, "bind");
    }
    if (group != SOCKET_KEEP_GROUP && lchown(path, (uid_t)-1, group) != 0) {
        return failed(error, "cannot give it to socket_group");
    }
    if (chmod(path, 0660) != 0) {
        return failed(error, "chmod");
    }
    return listen(fd, SOMAXCONN) == 0 || failed(error, "listen");
}

static bool open_file(struct socket_file *file, const char *path, gid_t group, int *fd,
                      struct error *error)
{
    if (strlen(path) >= sizeof file->address.sun_path) {
        return error_set(error, ERROR_INVALID, "a socket's path is at most %zu bytes long",
                         sizeof file->address.sun_path - 1);
    }
    memcpy(file->address.sun_path, path, strlen(path) + 1);
    if (!take_lock(file, error) || !remove_if_stale(&file->address, error)) {
        return false;
    }
    *fd = new_socket();
    if (*fd < 0) {
        return failed(error, "socket");
    }
    if (!listen_on(file, *fd, group, error)) {
        close(*fd);
        return false;
    }
    return true;
}

struct socket_file *socket_file_new(const char *path, gid_t group, int *fd, struct error *error)
{
    struct socket_file *file = memory_zeroed(1, sizeof *file);

    file->address.sun_family = AF_UNIX;
    file->lock_path = memory_format("%s.lock", path);
    file->lock_fd = -1;
    if (!open_file(file, path, group, fd, error)) {
        error_prefix(error, "cannot listen on %s: ", path);
        socket_file_free(file);
        return NULL;
    }
    return file;
}

void socket_file_free(struct socket_file *file)
{
    if (file == NULL) {
        return;
    }
    if (file->bound) {
        unlink(file->address.sun_path);
    }
    if (file->lock_fd >= 0) {
        unlink(file->lock_path);
        close(file->lock_fd);
    }
    free(file->lock_path);
    free(file);
}

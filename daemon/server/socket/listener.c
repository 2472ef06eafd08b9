#include "server/socket/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#include "base/memory.h"
#include "loop/timer.h"

enum {
    ACCEPTS_PER_PASS = 32,
    REFUSALS_MAX = 16,
    FIRST_REQUEST_MAX = 4096,
    ACCEPT_RETRY_MS = 100,
};

static const struct timeval first_request_timeout = {.tv_sec = 1};

/* A refused connection. It is kept until its first request, or the client would fail with EPIPE
 * on writing that, before it had seen the reason. */
struct refusal {
    struct listener *listener;
    struct event *readable;
    struct refusal *prev, *next;
};

struct listener {
    struct clients *all;
    struct connections *connections;
    struct socket_file *file; /* NULL under socket activation */
    int fd;
    int spare_fd; /* given up to refuse a client when no descriptor is left */
    struct event *readable;
    struct timer *accept_retry;
    struct refusal *refusals;
    size_t refusal_count;
};

static void take_spare(struct listener *listener)
{
    if (listener->spare_fd < 0) {
        listener->spare_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    }
}

static void end_refusal(struct refusal *refusal)
{
    struct listener *listener = refusal->listener;
    int fd = event_get_fd(refusal->readable);
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(buffer_free) struct buffer answer = {0};
    char request[FIRST_REQUEST_MAX];
    struct error error;

    ssize_t length = recv(fd, request, sizeof request, 0);
    limits_explain_full(listener->all, &error);
    rpc_put_error(&answer, rpc_early_id(request, length > 0 ? (size_t)length : 0, &arena),
                  rpc_error_number(error.code), &error);
    buffer_add_char(&answer, '\n');
    send(fd, answer.data, answer.length, MSG_NOSIGNAL);
    listener->all->errors[error.code]++;

    event_free(refusal->readable);
    close(fd);
    DL_DELETE(listener->refusals, refusal);
    listener->refusal_count--;
    free(refusal);
    take_spare(listener);
}

static void on_first_request(evutil_socket_t fd, short what, void *refusal)
{
    (void)fd, (void)what;
    end_refusal(refusal);
}

static void refuse(struct listener *listener, int fd)
{
    struct refusal *refusal = memory_zeroed(1, sizeof *refusal);

    limits_warn_full(listener->all);
    if (listener->refusal_count == REFUSALS_MAX) {
        end_refusal(listener->refusals);
    }
    refusal->listener = listener;
    refusal->readable = event_new(listener->all->base, fd, EV_READ, on_first_request, refusal);
    event_add(refusal->readable, &first_request_timeout);
    DL_APPEND(listener->refusals, refusal);
    listener->refusal_count++;
}

static int accept_one(const struct listener *listener)
{
    return accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

static void accept_failed(struct listener *listener)
{
    if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED) {
        return;
    }
    if ((errno == EMFILE || errno == ENFILE) && listener->spare_fd >= 0) {
        close(listener->spare_fd);
        listener->spare_fd = -1;
        int fd = accept_one(listener);
        if (fd >= 0) {
            refuse(listener, fd);
            return;
        }
        take_spare(listener);
    }
    /* The socket stays readable, so trying again at once would spin. */
    event_del(listener->readable);
    timer_set_ms(listener->accept_retry, ACCEPT_RETRY_MS);
}

static void on_readable(evutil_socket_t listening, short what, void *context)
{
    struct listener *listener = context;
    (void)listening, (void)what;

    for (int i = 0; i < ACCEPTS_PER_PASS; i++) {
        int fd = accept_one(listener);
        if (fd < 0) {
            accept_failed(listener);
            return;
        }
        if (listener->all->count < listener->all->capacity) {
            connection_accept(listener->connections, fd);
        } else {
            refuse(listener, fd);
        }
    }
}

static void on_accept_retry(void *context)
{
    struct listener *listener = context;

    take_spare(listener);
    event_add(listener->readable, NULL);
}

struct listener *listener_new(struct clients *all, struct connections *connections,
                              const struct socket_settings *settings, struct error *error)
{
    struct socket_file *file = NULL;
    int fd = settings->activated_fd;

    if (fd >= 0) {
        evutil_make_socket_nonblocking(fd);
    } else {
        file = socket_file_new(settings->path, settings->group, &fd, error);
        if (file == NULL) {
            return NULL;
        }
    }
    struct listener *listener = memory_zeroed(1, sizeof *listener);
    *listener = (struct listener){
        .all = all, .connections = connections, .file = file, .fd = fd, .spare_fd = -1};
    listener->readable = event_new(all->base, fd, EV_READ | EV_PERSIST, on_readable, listener);
    listener->accept_retry = timer_new(all->base, on_accept_retry, listener);
    take_spare(listener);
    event_add(listener->readable, NULL);
    return listener;
}

void listener_free(struct listener *listener)
{
    struct refusal *refusal;
    struct refusal *next;

    if (listener == NULL) {
        return;
    }
    DL_FOREACH_SAFE (listener->refusals, refusal, next) {
        end_refusal(refusal);
    }
    event_free(listener->readable);
    timer_free(listener->accept_retry);
    socket_file_free(listener->file);
    close(listener->fd);
    if (listener->spare_fd >= 0) {
        close(listener->spare_fd);
    }
    free(listener);
}

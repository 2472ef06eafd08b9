/* The connection inside the library. A client owns its socket, its buffers and every reply that the
 * caller has not taken. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <utlist.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "client/attach.h"
#include "client/reply.h"
#include "protocol/rpc.h"
#include "json/write.h"

enum {
    READ_SIZE = 256 * 1024,
};

struct settle_client {
    int fd;
    bool lost;
    int64_t last_id;
    struct buffer output;
    size_t written; /* of `output` */
    struct buffer input;
    settle_reply *pending; /* calls with no answer yet, oldest first */
    settle_reply *ready;
};

const char *settle_version(void)
{
    return SETTLE_VERSION;
}

const char *settle_default_socket(void)
{
    const char *path = secure_getenv("SETTLE_SOCKET");
    return path && *path ? path : "/run/settle/settle.sock";
}

settle_client *client_attach(int fd)
{
    settle_client *client = memory_zeroed(1, sizeof *client);
    client->fd = fd;
    return client;
}

settle_client *settle_connect(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    path = path ? path : settle_default_socket();
    size_t length = strlen(path);
    if (length == 0 || length >= sizeof address.sun_path) {
        errno = length == 0 ? ENOENT : ENAMETOOLONG;
        return NULL;
    }
    memcpy(address.sun_path, path, length + 1);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return NULL;
    }
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0) {
        int cause = errno;
        close(fd);
        errno = cause;
        return NULL;
    }
    return client_attach(fd);
}

static void free_replies(settle_reply *list)
{
    for (settle_reply *next; list; list = next) {
        next = list->next;
        settle_reply_free(list);
    }
}

void settle_close(settle_client *client)
{
    if (!client) {
        return;
    }
    close(client->fd);
    buffer_free(&client->input);
    buffer_free(&client->output);
    free_replies(client->pending);
    free_replies(client->ready);
    free(client);
}

/* Takes a reply out of one of the two lists. NULL if it is not there. */
static settle_reply *take_reply(settle_reply **list, int64_t id)
{
    settle_reply *reply;
    DL_SEARCH_SCALAR(*list, reply, id, id);
    if (reply) {
        DL_DELETE(*list, reply);
    }
    return reply;
}

static void disconnect(settle_client *client, const char *message)
{
    client->lost = true;
    shutdown(client->fd, SHUT_RDWR);
    for (settle_reply *reply = client->pending; reply; reply = reply->next) {
        reply_fail(reply, "disconnected", message);
    }
    DL_CONCAT(client->ready, client->pending);
    client->pending = NULL;
}

/* The daemon cannot tell which call an unreadable message was, so it is refused here instead. */
static bool write_request(struct buffer *line, int64_t id, const char *method, const char *params,
                          struct error *error)
{
    struct json value;
    if (!json_check(params, strlen(params), &value, error)) {
        return error_prefix(error, "params: ");
    }
    json_begin_object(line, NULL);
    json_put_string(line, "jsonrpc", "2.0");
    json_put_integer(line, "id", id);
    json_put_string(line, "method", method);
    json_put_value(line, "params", value);
    json_end_object(line);
    if (line->length > RPC_MESSAGE_MAX) {
        return error_set(error, ERROR_TOO_LARGE, "the message has %zu bytes; the limit is 64 MiB",
                         line->length);
    }
    buffer_add_char(line, '\n');
    return true;
}

int64_t settle_send(settle_client *client, const char *method, const char *params)
{
    settle_reply *reply = reply_new(++client->last_id);
    CLEANUP(buffer_free) struct buffer line = {0};
    struct error error;
    if (client->lost) {
        reply_fail(reply, "disconnected", "the connection to the daemon is closed");
        DL_APPEND(client->ready, reply);
    } else if (!write_request(&line, reply->id, method, params ? params : "{}", &error)) {
        reply_fail(reply, error_code_name(error.code), error.message);
        DL_APPEND(client->ready, reply);
    } else {
        buffer_add(&client->output, line.data, line.length);
        DL_APPEND(client->pending, reply);
    }
    return reply->id;
}

/* An error with no id refuses a message that the daemon did not read, or the connection itself. It
 * can be pinned on a call only when there is just one. */
static void take_refusal(settle_client *client, struct json error)
{
    settle_reply *only = client->pending;
    if (only && !only->next) {
        client->pending = NULL;
        reply_set_error(only, error);
        DL_APPEND(client->ready, only);
        return;
    }
    CLEANUP(arena_free) struct arena arena = {0};
    const char *message = json_string(json_member(error, "message"), &arena);
    disconnect(client, message ? message : "the daemon refused the connection");
}

static void take_line(settle_client *client, const char *line, size_t length)
{
    struct json message;
    struct error problem;
    if (!json_check(line, length, &message, &problem) || json_type_of(message) != JSON_OBJECT) {
        disconnect(client, "what answers on the socket does not speak JSON-RPC");
        return;
    }
    struct json error = json_member(message, "error");
    settle_reply *reply = NULL;
    int64_t id;
    if (json_integer(json_member(message, "id"), &id)) {
        reply = take_reply(&client->pending, id);
        if (reply && error.text) {
            reply_set_error(reply, error);
        } else if (reply) {
            reply_set_result(reply, json_member(message, "result"));
        }
    } else if (error.text) {
        take_refusal(client, error);
    } else if (json_is_string(json_member(message, "method"), "event")) {
        reply = reply_new(0);
        reply_set_result(reply, json_member(message, "params"));
    }
    if (reply) {
        DL_APPEND(client->ready, reply);
    }
}

static void read_some(settle_client *client)
{
    struct buffer *input = &client->input;
    size_t scanned = input->length;
    ssize_t count = recv(client->fd, buffer_reserve(input, READ_SIZE), READ_SIZE, 0);
    if (count <= 0) {
        if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
            disconnect(client, "the connection to the daemon was lost");
        }
        return;
    }
    buffer_set_length(input, scanned + (size_t)count);
    size_t start = 0;
    const char *end;
    while (!client->lost && (end = memchr(input->data + scanned, '\n', input->length - scanned))) {
        scanned = (size_t)(end - input->data) + 1;
        take_line(client, input->data + start, scanned - start - 1);
        start = scanned;
    }
    buffer_drop(input, start);
}

static void write_some(settle_client *client)
{
    struct buffer *output = &client->output;
    while (client->written < output->length) {
        ssize_t count = send(client->fd, output->data + client->written,
                             output->length - client->written, MSG_NOSIGNAL);
        if (count >= 0) {
            client->written += (size_t)count;
        } else if (errno == EAGAIN) {
            return;
        } else if (errno != EINTR) {
            /* The daemon may have said why before it closed, so reading goes on to the end. */
            shutdown(client->fd, SHUT_RDWR);
            break;
        }
    }
    buffer_free(output);
    client->written = 0;
}

int settle_fd(const settle_client *client)
{
    return client->fd;
}

short settle_poll_events(const settle_client *client)
{
    if (client->lost) {
        return 0;
    }
    return client->output.length > 0 ? POLLIN | POLLOUT : POLLIN;
}

int settle_step(settle_client *client)
{
    if (!client->lost) {
        write_some(client);
        read_some(client);
    }
    return client->lost ? -1 : 0;
}

settle_reply *settle_next(settle_client *client)
{
    return client->ready ? take_reply(&client->ready, client->ready->id) : NULL;
}

static int64_t deadline_after(int timeout_ms)
{
    return timeout_ms < 0 ? INT64_MAX : timestamp_monotonic_us() + timeout_ms * US_PER_MS;
}

/* False with errno ETIMEDOUT, or as poll left it. */
static bool wait_and_step(settle_client *client, int64_t deadline_us)
{
    int timeout_ms = -1;
    if (deadline_us != INT64_MAX) {
        int64_t left_us = deadline_us - timestamp_monotonic_us();
        timeout_ms = left_us > 0 ? (int)((left_us + US_PER_MS - 1) / US_PER_MS) : 0;
    }
    struct pollfd watched = {.fd = client->fd, .events = settle_poll_events(client)};
    int count = poll(&watched, 1, timeout_ms);
    if (count == 0) {
        errno = ETIMEDOUT;
    }
    if (count <= 0) {
        return false;
    }
    settle_step(client);
    return true;
}

settle_reply *settle_receive(settle_client *client, int timeout_ms)
{
    int64_t deadline_us = deadline_after(timeout_ms);
    while (!client->ready) {
        if (client->lost) {
            errno = ENOTCONN;
            return NULL;
        }
        if (!wait_and_step(client, deadline_us)) {
            return NULL;
        }
    }
    return settle_next(client);
}

settle_reply *settle_call(settle_client *client, const char *method, const char *params,
                          int timeout_ms)
{
    int64_t deadline_us = deadline_after(timeout_ms);
    int64_t id = settle_send(client, method, params);
    settle_reply *reply;
    while (!(reply = take_reply(&client->ready, id))) {
        if (!wait_and_step(client, deadline_us) && errno != EINTR) {
            /* No longer pending, so an answer that comes late is dropped. */
            reply = take_reply(&client->pending, id);
            reply_fail(reply, "timeout", "the daemon did not answer in time");
            break;
        }
    }
    return reply;
}

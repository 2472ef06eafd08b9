/* settle-http, which bridge/words.h describes. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "bridge/answer.h"
#include "bridge/post.h"
#include "bridge/words.h"

enum {
    READ_SIZE = 256 * 1024,
    POLL_MS = 60000,
    EXIT_USAGE = 2,
};

struct bridge {
    CURLM *multi; /* keeps the connection between calls */
    struct endpoint endpoint;
    struct post post; /* the latest */
    bool posting;
    struct buffer input;
};

static void stop_posting(struct bridge *bridge)
{
    if (bridge->posting) {
        curl_multi_remove_handle(bridge->multi, bridge->endpoint.curl);
        bridge->posting = false;
    }
}

static void take_call(struct bridge *bridge, struct buffer *line)
{
    struct json call = json_trusted(line->data);
    struct json method = json_member(call, "method");
    int64_t id = json_integer_or(json_member(call, "id"), 0);
    struct error error;
    if (json_is_string(method, BRIDGE_OPEN)) {
        if (endpoint_open(&bridge->endpoint, json_member(call, "params"), &error)) {
            answer_with_result(id, json_trusted("{}"));
        } else {
            answer_with_error(id, error_code_name(error.code), "%s", error.message);
        }
    } else if (json_is_string(method, BRIDGE_DROP)) {
        stop_posting(bridge);
        answer_with_result(
            id, json_trusted(bridge->post.left ? "{\"left\":true}" : "{\"left\":false}"));
    } else {
        INVARIANT(bridge->endpoint.curl && !bridge->posting);
        post_prepare(&bridge->post, &bridge->endpoint, id, line);
        curl_multi_add_handle(bridge->multi, bridge->endpoint.curl);
        bridge->posting = true;
    }
}

/* False once the command has closed the socket. */
static bool read_calls(struct bridge *bridge)
{
    struct buffer *input = &bridge->input;
    size_t scanned = input->length;
    ssize_t count = recv(STDIN_FILENO, buffer_reserve(input, READ_SIZE), READ_SIZE, MSG_DONTWAIT);
    if (count <= 0) {
        return count < 0 && (errno == EAGAIN || errno == EINTR);
    }
    buffer_set_length(input, scanned + (size_t)count);
    for (const char *end; (end = strchr(input->data + scanned, '\n')); scanned = 0) {
        CLEANUP(buffer_free) struct buffer line = {0};
        buffer_add(&line, input->data, (size_t)(end - input->data));
        buffer_drop(input, line.length + 1);
        take_call(bridge, &line);
    }
    return true;
}

/* False once a stream of events has ended, which the command learns from the closed socket. */
static bool advance_post(struct bridge *bridge)
{
    int count;
    curl_multi_perform(bridge->multi, &count);
    const CURLMsg *ended = curl_multi_info_read(bridge->multi, &count);
    if (!ended) {
        return true;
    }
    post_conclude(&bridge->post, ended->data.result);
    stop_posting(bridge);
    return !bridge->post.answered;
}

static void serve(struct bridge *bridge)
{
    struct curl_waitfd command = {STDIN_FILENO, CURL_WAIT_POLLIN, 0};
    while (read_calls(bridge) && advance_post(bridge)) {
        curl_multi_poll(bridge->multi, &command, 1, POLL_MS, NULL);
    }
}

int main(int argc, char **argv)
{
    struct stat input;
    (void)argv;
    if (argc > 1 || fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
        fputs(BRIDGE_PROGRAM ": `settle --url` starts this program; it is not for use by hand\n",
              stderr);
        return EXIT_USAGE;
    }
    /* A service manager signals every process, and the command then has an abort to send. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    fcntl(STDIN_FILENO, F_SETFL, 0);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    struct bridge bridge = {.multi = curl_multi_init()};
    serve(&bridge);
    stop_posting(&bridge);
    endpoint_close(&bridge.endpoint);
    curl_multi_cleanup(bridge.multi);
    post_free(&bridge.post);
    buffer_free(&bridge.input);
    return 0;
}

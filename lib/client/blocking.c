/* The calls that block, built on those that do not. */
#include <errno.h>
#include <poll.h>

#include "base/timestamp.h"
#include "client/client.h"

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
    while (!(reply = client_take(&client->ready, id))) {
        if (!wait_and_step(client, deadline_us) && errno != EINTR) {
            /* No longer pending, so an answer that comes late is dropped. */
            reply = client_take(&client->pending, id);
            reply_fail(reply, "timeout", "the daemon did not answer in time");
            break;
        }
    }
    return reply;
}

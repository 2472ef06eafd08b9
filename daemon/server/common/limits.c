#include "server/common/limits.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <utlist.h>

#include "base/log.h"
#include "server/common/client.h"

#define WARNING_INTERVAL_US (10 * US_PER_SECOND)
#define MEBIBYTE ((size_t)1024 * 1024)

enum {
    /* Beside clients, the database and HTTP's strangers: the loop, workers and refusals. */
    OWN_DESCRIPTORS = 64,
    /* Fractions of max_output_mb. Between the two, answers to calls in progress still fit. */
    SHARE_TO_STOP_READING = 8,
    SHARE_TO_REFUSE = 4,
};

size_t limits_client_capacity(const struct limits *limits)
{
    rlim_t reserved = (rlim_t)limits->reserved_descriptors + OWN_DESCRIPTORS;
    struct rlimit files = {RLIM_INFINITY, RLIM_INFINITY};

    getrlimit(RLIMIT_NOFILE, &files);
    rlim_t room = files.rlim_cur > 2 * reserved ? files.rlim_cur - reserved : files.rlim_cur / 2;
    if (room >= limits->max_clients) {
        return limits->max_clients;
    }
    log_message(LOG_LEVEL_WARNING, "few_open_files",
                "the limit of %llu open files leaves room for %zu clients, not max_clients",
                (unsigned long long)files.rlim_cur, (size_t)room);
    return room;
}

void limits_explain_full(const struct clients *all, struct error *error)
{
    error_set(error, ERROR_OVERLOADED, "the daemon has %zu clients, all that %s allows", all->count,
              all->count >= all->limits.max_clients ? "max_clients" : "its limit of open files");
}

bool limits_is_time_to_warn(int64_t *warned_at_us)
{
    int64_t now_us = timestamp_monotonic_us();
    bool is_time = *warned_at_us == 0 || now_us - *warned_at_us > WARNING_INTERVAL_US;

    *warned_at_us = is_time ? now_us : *warned_at_us;
    return is_time;
}

void limits_warn_full(struct clients *all)
{
    struct error error;

    if (limits_is_time_to_warn(&all->warned_full_at_us)) {
        limits_explain_full(all, &error);
        log_message(LOG_LEVEL_WARNING, "clients_refused", "%s", error.message);
    }
}

size_t limits_calls(const struct clients *all)
{
    return all->call_count + engine_stats(all->engine).abandoned_calls;
}

size_t limits_input_bytes(const struct clients *all)
{
    return all->input_bytes + engine_stats(all->engine).abandoned_bytes;
}

static bool input_fits(const struct clients *all, size_t more)
{
    return limits_input_bytes(all) + more <= all->limits.max_input_mb * MEBIBYTE;
}

bool limits_check_call(const struct client *client, const struct request *request,
                       struct error *error)
{
    const struct clients *all = client->all;

    /* Abandoned calls end the allowance, or each new connection would bring a new one. */
    if (client->call_count < FEW_CALLS &&
        engine_stats(all->engine).abandoned_calls < all->limits.max_waiters) {
        return true;
    }
    if (limits_calls(all) >= all->limits.max_waiters) {
        return error_set(error, ERROR_OVERLOADED,
                         "%" PRIu32 " calls are in progress, all that max_waiters allows",
                         all->limits.max_waiters);
    }
    return request->document == NULL || input_fits(all, request->document_length) ||
           error_set(error, ERROR_OVERLOADED,
                     "calls in progress fill all %" PRIu32 " MiB of max_input_mb",
                     all->limits.max_input_mb);
}

static void refuse_stalled_messages(const struct client *except)
{
    struct client *client;
    struct error error;

    error_set(&error, ERROR_OVERLOADED,
              "this message stopped arriving while other clients needed its room (max_input_mb)");
    DL_FOREACH (except->all->list, client) {
        if (client != except && client->state != CLIENT_CLOSED) {
            client->transport->refuse_stalled_message(client, &error);
        }
    }
}

bool limits_check_big_message(struct client *client, size_t length, struct error *error)
{
    uint32_t budget_mb = client->all->limits.max_input_mb;

    if (length > RPC_MESSAGE_MAX) {
        return error_set(error, ERROR_TOO_LARGE, "a message is at most %zu MiB long",
                         RPC_MESSAGE_MAX / MEBIBYTE);
    }
    if (length > budget_mb * MEBIBYTE) {
        return error_set(error, ERROR_TOO_LARGE,
                         "the message is longer than max_input_mb, %" PRIu32 " MiB", budget_mb);
    }
    if (!input_fits(client->all, 0)) {
        refuse_stalled_messages(client);
    }
    return input_fits(client->all, 0) ||
           error_set(error, ERROR_OVERLOADED,
                     "clients' messages fill all %" PRIu32 " MiB of max_input_mb", budget_mb);
}

static size_t output_budget(const struct clients *all)
{
    return all->limits.max_output_mb * MEBIBYTE;
}

/* The second case lets through an answer that is itself larger than the budget. */
static bool output_fits(const struct clients *all, size_t more)
{
    return all->output_bytes + more <= output_budget(all) ||
           all->output_bytes <= output_budget(all) / SHARE_TO_REFUSE;
}

static void drop_stalled_clients(const struct client *except)
{
    int64_t now_us = timestamp_monotonic_us();
    struct client *client;

    DL_FOREACH (except->all->list, client) {
        if (client != except && client->output.blocked && client->output.counted > SMALL_OUTPUT &&
            now_us - client->output.moved_at_us > STALLED_US) {
            log_message(LOG_LEVEL_WARNING, "client_dropped",
                        "a client of %s left %zu bytes unread while max_output_mb was full",
                        client->caller.name, client->output.counted);
            client_drop(client);
        }
    }
}

bool limits_has_output_room(struct client *client, size_t length)
{
    if (client->output.counted + length <= SMALL_OUTPUT) {
        return true;
    }
    if (client->output.counted > output_budget(client->all) / SHARE_TO_REFUSE) {
        return false;
    }
    if (!output_fits(client->all, length)) {
        drop_stalled_clients(client);
    }
    return output_fits(client->all, length);
}

bool limits_is_backed_up(const struct client *client)
{
    size_t budget = output_budget(client->all);
    size_t unsent = client_unsent(client);

    return unsent > budget / SHARE_TO_STOP_READING ||
           (unsent > SMALL_OUTPUT && client->all->output_bytes > budget);
}

#include "webhooks/webhooks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/log.h"
#include "base/memory.h"
#include "home/writer.h"
#include "store/webhooks.sql.h"
#include "webhooks/post.h"
#include "webhooks/signature.h"
#include "json/write.h"

enum {
    /* After so many failures in a row, an endpoint gets one attempt for each heartbeat. */
    FAILURES_BEFORE_BRAKE = 16,
    BRAKE_MS = 400,
    GATHER_MS = 5,
    REVIEW_MS = 400,
    DECLARE_MS = 3600 * 1000,
    POLL_TIMEOUT_MS = 30000,
};

/* What is known of a webhook, by name, through any reloads. */
struct endpoint {
    char *name;
    struct webhook_status status;
    char failure[128];
    uint32_t sending;
    uint32_t failures;    /* in a row */
    int64_t failed_at_us; /* monotonic */
    struct endpoint *next;
};

struct attempt {
    struct webhooks *webhooks;
    struct endpoint *endpoint;
    int64_t number;
    struct id id;
    char *failure;
    struct attempt *next;
};

struct webhooks {
    struct home *home;
    struct poster *poster;
    struct endpoint *endpoints;
    struct attempt *ended; /* the next poll stores these */
    struct timer *timer;
    bool polling;
    int64_t reviewed_at_us, declared_at_us; /* monotonic */
    struct write declaration;
    bool declaring, declare_again;
};

static struct endpoint *find_endpoint(const struct webhooks *webhooks, const char *name)
{
    struct endpoint *endpoint = webhooks->endpoints;
    while (endpoint && strcmp(endpoint->name, name) != 0) {
        endpoint = endpoint->next;
    }
    return endpoint;
}

static const struct webhook_settings *find_settings(const struct home *home, const char *name)
{
    for (size_t i = 0; i < home->settings.webhook_count; i++) {
        if (strcmp(home->settings.webhooks[i].name, name) == 0) {
            return &home->settings.webhooks[i];
        }
    }
    return NULL;
}

void webhooks_compose_declaration(const struct home *home, struct pg_request *request)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    json_begin_array(&out, NULL);
    for (size_t i = 0; i < home->settings.webhook_count; i++) {
        const struct webhook_settings *settings = &home->settings.webhooks[i];
        json_begin_object(&out, NULL);
        json_put_string(&out, "name", settings->name);
        json_put_integer(&out, "max_backlog", settings->max_backlog);
        json_begin_array(&out, "events");
        for (int event = 0; event < WEBHOOK_EVENTS; event++) {
            if (settings->events >> event & 1) {
                json_put_string(&out, NULL, webhook_event_names[event]);
            }
        }
        json_end_array(&out);
        json_end_object(&out);
    }
    json_end_array(&out);
    pg_request_query(request, SQL(declare_webhooks, .node = pg_bigint(home->node->id),
                                  .declared = pg_text(out.data)));
}

static void compose_declaration(void *context, struct pg_request *request)
{
    struct webhooks *webhooks = context;
    webhooks->declare_again = false;
    webhooks_compose_declaration(webhooks->home, request);
}

static void on_declared(void *context, const struct written *written)
{
    struct webhooks *webhooks = context;
    webhooks->declaring = false;
    webhooks->declare_again |= written->error != NULL;
    webhooks->declared_at_us = timestamp_monotonic_us();
}

/* By the writer, so that it is ahead of every settlement after a reload. */
static void declare(struct webhooks *webhooks)
{
    const struct node *node = home_node(webhooks->home);
    webhooks->declare_again = true;
    if (node && !webhooks->declaring) {
        webhooks->declaring = true;
        webhooks->declaration = (struct write){compose_declaration, on_declared, webhooks};
        writer_add(node->writer, &webhooks->declaration);
    }
}

static void on_posted(void *context, const char *failure)
{
    struct attempt *attempt = context;
    struct endpoint *endpoint = attempt->endpoint;
    struct webhooks *webhooks = attempt->webhooks;
    if ((failure != NULL) != (endpoint->failures > 0) && !webhooks->home->closing) {
        const struct log_field fields[] = {{"webhook", endpoint->name}, {"message", failure}};
        log_event(failure ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO,
                  failure ? "webhook_failed" : "webhook_recovered", fields, COUNT_OF(fields));
    }
    endpoint->sending--;
    endpoint->failures = failure ? endpoint->failures + 1 : 0;
    endpoint->failed_at_us = timestamp_monotonic_us();
    attempt->failure = memory_string(failure);
    LL_PREPEND(webhooks->ended, attempt);
    if (!timer_is_set(webhooks->timer)) {
        timer_set_ms(webhooks->timer, GATHER_MS);
    }
}

static void deliver(struct webhooks *webhooks, struct pg_row row)
{
    const char *name = pg_read_text(&row, "webhook");
    const struct webhook_settings *settings = find_settings(webhooks->home, name);
    if (!settings) {
        return;
    }
    CLEANUP(arena_free) struct arena arena = {0};
    struct attempt *attempt = memory_zeroed(1, sizeof *attempt);
    *attempt = (struct attempt){webhooks, find_endpoint(webhooks, name),
                                pg_read_integer(&row, "number"), pg_read_id(&row, "id")};
    char id[ID_TEXT_SIZE];
    const char *body = pg_read_text(&row, "body");
    /* The endpoint compares it with a true clock, which this machine's is as likely to be. */
    int64_t now_s = timestamp_machine_us() / US_PER_SECOND;
    CLEANUP(memory_release)
    char *signature = signature_of(settings->secret, id_format(attempt->id, id), now_s, body);
    const char *const headers[] = {arena_format(&arena, "webhook-id: %s", id),
                                   arena_format(&arena, "webhook-timestamp: %" PRId64, now_s),
                                   arena_format(&arena, "webhook-signature: %s", signature), NULL};
    attempt->endpoint->sending++;
    poster_send(webhooks->poster,
                &(struct post){settings->url, headers, body, settings->timeout_ms}, on_posted,
                attempt);
}

static void take_status(const struct webhooks *webhooks, struct pg_row row)
{
    struct endpoint *endpoint = find_endpoint(webhooks, pg_read_text(&row, "name"));
    if (endpoint) {
        endpoint->status.backlog = pg_read_integer(&row, "backlog");
        endpoint->status.oldest_at_us = pg_read_time(&row, "oldest_at");
        endpoint->status.dropped = pg_read_integer(&row, "dropped");
        pg_read_copy(&row, "failure", endpoint->failure, sizeof endpoint->failure);
        endpoint->status.failure = endpoint->failure[0] ? endpoint->failure : NULL;
    }
}

/* After a failure the attempts that it was to store are made again. */
static void on_polled(void *context, const struct pg_reply *reply)
{
    struct webhooks *webhooks = context;
    webhooks->polling = false;
    if (reply->status == PG_FAILED) {
        log_message(LOG_LEVEL_WARNING, "webhooks_failed", "%s", reply->error.message);
    }
    for (size_t i = 0; reply->status == PG_OK && !webhooks->home->closing && i < reply->count;
         i++) {
        for (int row = 0; row < PQntuples(reply->results[i]); row++) {
            if (reply->queries[i] == &sql_claim_deliveries) {
                deliver(webhooks, pg_row(reply->results[i], row));
            } else {
                take_status(webhooks, pg_row(reply->results[i], row));
            }
        }
    }
    if (webhooks->ended) {
        timer_set_ms(webhooks->timer, 0);
    }
}

static void free_ended(struct webhooks *webhooks)
{
    for (struct attempt *attempt; (attempt = webhooks->ended);) {
        webhooks->ended = attempt->next;
        free(attempt->failure);
        free(attempt);
    }
}

static void store_ended(struct webhooks *webhooks, struct pg_request *request)
{
    for (const struct attempt *attempt = webhooks->ended; attempt; attempt = attempt->next) {
        struct pg_value name = pg_text(attempt->endpoint->name);
        pg_request_query(request,
                         attempt->failure
                             ? SQL(put_off_delivery, .webhook = name,
                                   .number = pg_bigint(attempt->number), .id = pg_id(attempt->id),
                                   .failure = pg_text(attempt->failure))
                             : SQL(delete_delivery, .webhook = name,
                                   .number = pg_bigint(attempt->number), .id = pg_id(attempt->id)));
    }
    free_ended(webhooks);
}

static int64_t room_of(const struct endpoint *endpoint, int64_t now_us)
{
    if (endpoint->failures < FAILURES_BEFORE_BRAKE) {
        return WEBHOOK_CONNECTIONS - (int64_t)endpoint->sending;
    }
    return endpoint->sending == 0 && now_us - endpoint->failed_at_us >= BRAKE_MS * US_PER_MS;
}

static void on_timer(void *context)
{
    struct webhooks *webhooks = context;
    struct home *home = webhooks->home;
    int64_t now_us = timestamp_monotonic_us();
    if (!home_node(home) || webhooks->polling) {
        return;
    }
    struct pg_request *request = pg_request_new();
    store_ended(webhooks, request);
    for (size_t i = 0; !home->stopping && i < home->settings.webhook_count; i++) {
        const struct webhook_settings *settings = &home->settings.webhooks[i];
        int64_t room = room_of(find_endpoint(webhooks, settings->name), now_us);
        if (room > 0) {
            pg_request_query(request, SQL(claim_deliveries, .webhook = pg_text(settings->name),
                                          .room = pg_integer(room),
                                          .timeout_ms = pg_bigint(settings->timeout_ms)));
        }
    }
    if (now_us - webhooks->reviewed_at_us >= REVIEW_MS * US_PER_MS) {
        webhooks->reviewed_at_us = now_us;
        pg_request_query(request, SQL(webhook_backlogs));
    }
    if (pg_request_statements(request) == 0) {
        pg_request_free(request);
        return;
    }
    pg_request_set_timeout(request, POLL_TIMEOUT_MS);
    webhooks->polling = true;
    pg_pool_send(home->reads, request, on_polled, webhooks);
}

void webhooks_wake(struct webhooks *webhooks)
{
    const struct engine_settings *settings = &webhooks->home->settings;
    bool is_old = timestamp_monotonic_us() - webhooks->declared_at_us > DECLARE_MS * US_PER_MS;
    if (!settings->is_private && (webhooks->declare_again || is_old)) {
        declare(webhooks);
    }
    if (settings->webhook_count > 0 || webhooks->ended) {
        timer_set_ms(webhooks->timer, 0);
    }
}

void webhooks_configure(struct webhooks *webhooks)
{
    const struct engine_settings *settings = &webhooks->home->settings;
    for (size_t i = 0; i < settings->webhook_count; i++) {
        if (!find_endpoint(webhooks, settings->webhooks[i].name)) {
            struct endpoint *endpoint = memory_zeroed(1, sizeof *endpoint);
            endpoint->status.name = endpoint->name = memory_string(settings->webhooks[i].name);
            LL_PREPEND(webhooks->endpoints, endpoint);
        }
    }
    /* A node declares them as it joins. */
    if (webhooks->home->node && settings->webhook_count > 0) {
        declare(webhooks);
    }
}

bool webhooks_status(const struct webhooks *webhooks, size_t index, struct webhook_status *status)
{
    const struct engine_settings *settings = &webhooks->home->settings;
    if (index < settings->webhook_count) {
        *status = find_endpoint(webhooks, settings->webhooks[index].name)->status;
    }
    return index < settings->webhook_count;
}

struct webhooks *webhooks_new(struct home *home)
{
    struct webhooks *webhooks = memory_zeroed(1, sizeof *webhooks);
    *webhooks =
        (struct webhooks){home, poster_new(home->base), .declared_at_us = timestamp_monotonic_us()};
    webhooks->timer = timer_new(home->base, on_timer, webhooks);
    webhooks_configure(webhooks);
    return webhooks;
}

void webhooks_free(struct webhooks *webhooks)
{
    poster_free(webhooks->poster);
    free_ended(webhooks);
    for (struct endpoint *endpoint; (endpoint = webhooks->endpoints);) {
        webhooks->endpoints = endpoint->next;
        free(endpoint->name);
        free(endpoint);
    }
    timer_free(webhooks->timer);
    free(webhooks);
}

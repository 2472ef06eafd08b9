#include "server/common/watch.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "protocol/event_json.h"
#include "server/common/output.h"

enum {
    WATCHES_MAX = 64,
    TEXT_MEMBERS = 5,
};

struct watch {
    char *key, *correlation_id, *queue; /* NULL matches all */
    uint32_t events;
    struct watch *next;
};

/* An event is kept as a struct, not as text, because it can stand for a million notifications. */
struct kept_event {
    struct group_event event;
    size_t size;
    struct kept_event *prev, *next;
    char strings[];
};

/* All the watches of one client. */
struct watcher {
    struct client *client;
    struct watch *watches;
    size_t watch_count;
    size_t unanswered; /* `watch` calls, whose answers must come before any event */
    struct kept_event *backlog;
    struct watcher *prev, *next;
};

void watch_tell_engine(struct clients *all)
{
    bool wanted = all->watchers != NULL;

    if (wanted != all->relaying && !all->finishing) {
        all->relaying = wanted;
        engine_set_watching(all->engine, wanted);
    }
}

struct watch *watch_begin(struct client *client, const struct request *request, uint32_t events,
                          struct error *error)
{
    if (client->watcher == NULL) {
        client->watcher = memory_zeroed(1, sizeof *client->watcher);
        client->watcher->client = client;
        DL_APPEND(client->all->watchers, client->watcher);
        watch_tell_engine(client->all);
    }
    struct watcher *watcher = client->watcher;
    if (watcher->watch_count == WATCHES_MAX) {
        error_set(error, ERROR_OVERLOADED, "a connection has at most %d watches", WATCHES_MAX);
        return NULL;
    }
    struct watch *watch = memory_zeroed(1, sizeof *watch);
    watch->key = memory_string(request->key);
    watch->correlation_id = memory_string(request->filter.correlation_id);
    watch->queue = memory_string(request->queue);
    watch->events = events;
    LL_PREPEND(watcher->watches, watch);
    watcher->watch_count++;
    watcher->unanswered++;
    return watch;
}

static void remove_watch(struct watcher *watcher, struct watch *watch)
{
    LL_DELETE(watcher->watches, watch);
    watcher->watch_count--;
    free(watch->key);
    free(watch->correlation_id);
    free(watch->queue);
    free(watch);
}

static void remove_oldest(struct watcher *watcher)
{
    struct kept_event *kept = watcher->backlog;

    DL_DELETE(watcher->backlog, kept);
    client_count_output(watcher->client, -(ssize_t)kept->size);
    free(kept);
}

void watch_answered(struct client *client, struct watch *watch, bool succeeded)
{
    INVARIANT(client->watcher->unanswered > 0);
    client->watcher->unanswered--;
    if (!succeeded) {
        remove_watch(client->watcher, watch);
    }
    if (client->watcher->watches == NULL) {
        watch_end(client);
    }
}

void watch_end(struct client *client)
{
    struct watcher *watcher = client->watcher;

    if (watcher == NULL) {
        return;
    }
    while (watcher->watches != NULL) {
        remove_watch(watcher, watcher->watches);
    }
    while (watcher->backlog != NULL) {
        remove_oldest(watcher);
    }
    DL_DELETE(client->all->watchers, watcher);
    free(watcher);
    client->watcher = NULL;
}

static struct kept_event *copy_event(const struct group_event *event)
{
    struct group_event copy = *event;
    const char **texts[TEXT_MEMBERS] = {&copy.key, &copy.correlation_id, &copy.target, &copy.code,
                                        &copy.sqlstate};
    size_t size = sizeof(struct kept_event);

    for (size_t i = 0; i < TEXT_MEMBERS; i++) {
        size += *texts[i] != NULL ? strlen(*texts[i]) + 1 : 0;
    }
    struct kept_event *kept = memory_zeroed(1, size);
    char *next = kept->strings;
    for (size_t i = 0; i < TEXT_MEMBERS; i++) {
        const char *text = *texts[i];
        if (text != NULL) {
            *texts[i] = next;
            next = stpcpy(next, text) + 1;
        }
    }
    copy.user = NULL;
    copy.queue = NULL;
    copy.spec = NULL;
    kept->event = copy;
    kept->size = size;
    return kept;
}

/* A gap in the stream would go unnoticed, so a watcher that falls behind is told and closed. */
static void give_up_on(struct client *client)
{
    struct error error;

    while (client->watcher->backlog != NULL) {
        remove_oldest(client->watcher);
    }
    error_set(&error, ERROR_OVERLOADED,
              "the watch has ended: unread events filled this connection's share of max_output_mb");
    output_error(client, RPC_NULL_ID, &error);
    client_leave(client);
}

static void keep(struct watcher *watcher, const struct group_event *event)
{
    struct client *client = watcher->client;

    if (client->state != CLIENT_OPEN || client->output.discarding) {
        return;
    }
    struct kept_event *kept = copy_event(event);
    if (!limits_has_output_room(client, kept->size)) {
        free(kept);
        give_up_on(client);
        return;
    }
    DL_APPEND(watcher->backlog, kept);
    client_count_output(client, (ssize_t)kept->size);
    client_wake(client);
}

static bool passes(const char *wanted, const char *value)
{
    return wanted == NULL || (value != NULL && strcmp(wanted, value) == 0);
}

/* The one of the event's jobs whose correlation id is `wanted`, or NO_JOB. */
static uint32_t job_named(const char *wanted, const struct group_event *event)
{
    size_t length = event->correlation_id != NULL ? strlen(event->correlation_id) : 0;
    char index[sizeof "4294967295"];

    if (length == 0 || strncmp(wanted, event->correlation_id, length) != 0 ||
        wanted[length] != '/') {
        return NO_JOB;
    }
    uint32_t job = (uint32_t)strtoul(wanted + length + 1, NULL, 10);
    snprintf(index, sizeof index, "%" PRIu32, job);
    bool included = job >= event->job && job - event->job < event->job_count;
    return included && strcmp(index, wanted + length + 1) == 0 ? job : NO_JOB;
}

static void offer(struct watcher *watcher, const struct group_event *event)
{
    uint32_t jobs[WATCHES_MAX];
    size_t job_count = 0;
    const struct watch *watch;

    LL_FOREACH (watcher->watches, watch) {
        if ((watch->events >> event->type & 1) == 0 || !passes(watch->key, event->key) ||
            !passes(watch->queue, event->queue)) {
            continue;
        }
        if (passes(watch->correlation_id, event->correlation_id)) {
            keep(watcher, event);
            return;
        }
        jobs[job_count] = job_named(watch->correlation_id, event);
        size_t first = 0;
        while (jobs[first] != jobs[job_count]) {
            first++;
        }
        job_count += first == job_count && jobs[first] != NO_JOB;
    }
    for (size_t i = 0; i < job_count; i++) {
        struct group_event one = *event;
        one.job = jobs[i];
        one.job_count = 1;
        keep(watcher, &one);
    }
}

static bool may_see(const struct client *client, const struct group_event *event)
{
    return client->sight.all ||
           (client->sight.owner != NULL && passes(client->sight.owner, event->user));
}

void watch_publish(struct clients *all, const struct group_event *event)
{
    struct watcher *watcher;

    DL_FOREACH (all->watchers, watcher) {
        if (may_see(watcher->client, event)) {
            offer(watcher, event);
        }
    }
}

bool watch_has_event(const struct client *client)
{
    const struct watcher *watcher = client->watcher;
    return watcher != NULL && watcher->backlog != NULL && watcher->unanswered == 0;
}

void watch_take_event(struct client *client, struct buffer *out)
{
    struct group_event *event = &client->watcher->backlog->event;

    rpc_begin_notification(out, "event");
    event_put(out, event, event->job_count > 0 ? event->job : NO_JOB);
    buffer_add_char(out, '}');
    if (event->job_count > 1) {
        event->job++;
        event->job_count--;
    } else {
        remove_oldest(client->watcher);
    }
}

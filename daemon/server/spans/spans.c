#include "server/spans/spans.h"

#include <stdlib.h>
#include <string.h>

#include "base/backoff.h"
#include "base/log.h"
#include "base/memory.h"
#include "loop/timer.h"
#include "server/spans/otlp.h"
#include "webhooks/post.h"

enum {
    QUEUE_BYTES_MAX = 3 * 1024 * 1024,
    /* The rest is for groups' spans, without which their jobs' have no parent. */
    JOB_BYTES_MAX = 2 * 1024 * 1024,
    PROMPT_BYTES = 256 * 1024, /* that are sent without waiting for more */
    GATHER_MS = 200,
    TIMEOUT_MS = 10000,
    TRIES = 4,
    BACKOFF_FIRST_MS = 500,
    BACKOFF_MAX_MS = 5000,
};

struct spans {
    struct poster *poster;
    struct timer *timer;
    char *url, *header; /* NULL for none */
    struct buffer queue;
    uint64_t queued;
    struct buffer body; /* that is being sent, or is to be sent again */
    uint64_t in_body;
    unsigned tries;
    int64_t backoff_ms;
    bool posting;
    bool failing; /* it has been logged */
    struct span_counts counts;
    void (*finished)(void *context);
    void *finished_context;
};

static void on_posted(void *context, const char *failure);

static void send_next(void *context)
{
    struct spans *spans = context;

    if (spans->posting) {
        return;
    }
    if (spans->in_body == 0 && spans->queued > 0) {
        otlp_put_export(&spans->body, &spans->queue);
        buffer_free(&spans->queue);
        spans->in_body = spans->queued;
        spans->queued = spans->tries = 0;
    }
    if (spans->in_body > 0 && spans->url != NULL) {
        const char *headers[] = {spans->header, NULL};
        spans->posting = true;
        spans->tries++;
        poster_send(spans->poster,
                    &(struct post){spans->url, headers, spans->body.data, TIMEOUT_MS}, on_posted,
                    spans);
    } else if (spans->finished != NULL) {
        spans->finished(spans->finished_context);
        spans->finished = NULL;
    }
}

static void on_posted(void *context, const char *failure)
{
    struct spans *spans = context;
    bool repeats = failure != NULL && spans->tries < TRIES && spans->finished == NULL;

    spans->posting = false;
    if (failure != NULL && !spans->failing) {
        log_message(LOG_LEVEL_WARNING, "spans_failed", "the collector takes no spans: %s", failure);
    }
    spans->failing = failure != NULL;
    spans->backoff_ms =
        repeats ? backoff_next_ms(spans->backoff_ms, BACKOFF_FIRST_MS, BACKOFF_MAX_MS) : 0;
    if (!repeats) {
        *(failure != NULL ? &spans->counts.dropped : &spans->counts.sent) += spans->in_body;
        spans->in_body = 0;
        buffer_free(&spans->body);
    }
    bool prompt = spans->queue.length >= PROMPT_BYTES || spans->finished != NULL;
    timer_set_ms(spans->timer, repeats ? spans->backoff_ms : prompt ? 0 : GATHER_MS);
}

static void enqueue(struct spans *spans, const struct group_event *event)
{
    size_t most = event->job_count > 0 ? JOB_BYTES_MAX : QUEUE_BYTES_MAX;
    uint32_t count = event->job_count > 0 ? event->job_count : 1;
    uint32_t taken = 0;

    for (; taken < count && spans->queue.length < most; taken++) {
        otlp_put_span(&spans->queue, event, event->job_count > 0 ? event->job + taken : NO_JOB);
    }
    spans->queued += taken;
    spans->counts.dropped += count - taken;
}

void spans_take(struct spans *spans, const struct group_event *event)
{
    if (spans->url == NULL || !otlp_ends_span(event)) {
        return;
    }
    enqueue(spans, event);
    if (spans->in_body == 0 && spans->queue.length >= PROMPT_BYTES) {
        timer_set_ms(spans->timer, 0);
    } else if (spans->in_body == 0 && !timer_is_set(spans->timer)) {
        timer_set_ms(spans->timer, GATHER_MS);
    }
}

/* An address without a path is a collector's, which takes spans at the usual one. */
static char *traces_url(const char *url)
{
    const char *host = strstr(url, "://") + strlen("://");
    const char *path = host + strcspn(host, "/?");

    return path[0] == '\0' || strcmp(path, "/") == 0
               ? memory_format("%.*s/v1/traces", (int)(path - url), url)
               : memory_string(url);
}

void spans_configure(struct spans *spans, const struct collector *collector)
{
    free(spans->url);
    free(spans->header);
    spans->url = collector->url[0] != '\0' ? traces_url(collector->url) : NULL;
    spans->header = collector->header[0] != '\0' ? memory_string(collector->header) : NULL;
    if (spans->url != NULL && spans->in_body + spans->queued > 0) {
        timer_set_ms(spans->timer, 0);
    }
}

void spans_finish(struct spans *spans, void (*done)(void *context), void *context)
{
    spans->finished = done;
    spans->finished_context = context;
    send_next(spans);
}

struct span_counts spans_counts(const struct spans *spans)
{
    return spans->counts;
}

struct spans *spans_new(struct event_base *base)
{
    struct spans *spans = memory_zeroed(1, sizeof *spans);

    spans->poster = poster_new(base);
    spans->timer = timer_new(base, send_next, spans);
    return spans;
}

void spans_free(struct spans *spans)
{
    poster_free(spans->poster);
    timer_free(spans->timer);
    buffer_free(&spans->queue);
    buffer_free(&spans->body);
    free(spans->url);
    free(spans->header);
    free(spans);
}

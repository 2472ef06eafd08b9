#include "server/metrics/scrapes.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/memory.h"
#include "loop/timer.h"
#include "server/metrics/exposition.h"
#include "server/metrics/gauges.h"

enum {
    HOME_TIMEOUT_MS = 2000
};

struct scrape {
    scrape_done *done;
    void *asker;
    struct scrape *prev, *next;
};

struct scrapes {
    const struct clients *all;
    struct metrics *metrics;
    const struct spans *spans;
    /* Scrapes that come together share one question to the home. */
    struct scrape *waiting;
    struct call *question;
    struct timer *home_timeout;
    bool finished;
};

static const struct http_answer stopping = {503, "text/plain", "the daemon is stopping\n"};

static void answer_all(struct scrapes *scrapes, const struct http_answer *answer)
{
    timer_stop(scrapes->home_timeout);
    while (scrapes->waiting != NULL) {
        struct scrape *scrape = scrapes->waiting;
        DL_DELETE(scrapes->waiting, scrape);
        scrape->done(scrape->asker, answer);
        free(scrape);
    }
}

static void answer_with_metrics(struct scrapes *scrapes, const struct call *queues)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    struct span_counts spans = spans_counts(scrapes->spans);

    metrics_write(scrapes->metrics, queues, &text);
    gauges_write(scrapes->all, &text);
    exposition_single(&text, "settle_spans_sent_total", "counter",
                      "Spans that the collector has taken.", (double)spans.sent);
    exposition_single(&text, "settle_spans_dropped_total", "counter",
                      "Spans that found the queue full, or that the collector did not take.",
                      (double)spans.dropped);
    answer_all(scrapes,
               &(struct http_answer){200, "text/plain; version=0.0.4; charset=utf-8", text.data});
}

static void on_queues(void *context, const struct error *error, struct buffer *result)
{
    struct scrapes *scrapes = context;
    (void)result;

    answer_with_metrics(scrapes, error ? NULL : scrapes->question);
    scrapes->question = NULL;
}

/* Answers without the queues' gauges, as the other metrics matter most when the home is slow. The
 * question stays open, so that later scrapes do not pile more of them on the home. */
static void on_home_timeout(void *scrapes)
{
    answer_with_metrics(scrapes, NULL);
}

void scrapes_ask(struct scrapes *scrapes, scrape_done *done, void *asker)
{
    if (scrapes->finished) {
        done(asker, &stopping);
        return;
    }
    struct scrape *scrape = memory_zeroed(1, sizeof *scrape);
    *scrape = (struct scrape){done, asker};
    if (scrapes->waiting == NULL) {
        timer_set_ms(scrapes->home_timeout, HOME_TIMEOUT_MS);
    }
    DL_APPEND(scrapes->waiting, scrape);
    if (scrapes->question == NULL) {
        struct request *request = request_new(METHOD_INFO);
        request->queue_stats = true;
        scrapes->question = engine_call(scrapes->all->engine, request, on_queues, scrapes);
    }
}

void scrapes_forget(struct scrapes *scrapes, const void *asker)
{
    struct scrape *scrape;

    DL_SEARCH_SCALAR(scrapes->waiting, scrape, asker, asker);
    if (scrape != NULL) {
        DL_DELETE(scrapes->waiting, scrape);
        free(scrape);
    }
}

struct http_answer scrapes_health(const struct scrapes *scrapes)
{
    if (scrapes->finished) {
        return stopping;
    }
    if (!engine_stats(scrapes->all->engine).healthy) {
        return (struct http_answer){503, "text/plain",
                                    "the home database is out of reach, or takes no writes\n"};
    }
    return (struct http_answer){200, "text/plain", "ok\n"};
}

struct scrapes *scrapes_new(const struct clients *all, struct metrics *metrics,
                            const struct spans *spans)
{
    struct scrapes *scrapes = memory_zeroed(1, sizeof *scrapes);

    *scrapes = (struct scrapes){all, metrics, spans};
    scrapes->home_timeout = timer_new(all->base, on_home_timeout, scrapes);
    return scrapes;
}

void scrapes_finish(struct scrapes *scrapes)
{
    if (scrapes == NULL) {
        return;
    }
    if (scrapes->question != NULL) {
        engine_abandon(scrapes->question);
        scrapes->question = NULL;
    }
    scrapes->finished = true;
    answer_all(scrapes, &stopping);
}

void scrapes_free(struct scrapes *scrapes)
{
    if (scrapes != NULL) {
        timer_free(scrapes->home_timeout);
        free(scrapes);
    }
}

static void on_scraped(void *connection, const struct http_answer *answer)
{
    http_answer(connection, answer);
}

static void on_request(void *scrapes, struct http_connection *connection,
                       const struct http_request *request)
{
    struct http_answer answer = {404, "text/plain", "there are /metrics and /healthz\n"};

    if (!request->is_get) {
        answer = (struct http_answer){405, "text/plain", "use GET\n", .allow = "GET, HEAD"};
    } else if (strcmp(request->path, "/healthz") == 0) {
        answer = scrapes_health(scrapes);
    } else if (strcmp(request->path, "/metrics") == 0) {
        scrapes_ask(scrapes, on_scraped, connection);
        return;
    }
    http_answer(connection, &answer);
}

static void on_growth(void *scrapes, struct http_connection *connection, const char *authorization,
                      size_t length)
{
    (void)scrapes, (void)authorization, (void)length;
    http_answer(connection, &(struct http_answer){413, "text/plain", "the request is too long\n"});
}

static void on_closed(void *scrapes, struct http_connection *connection)
{
    scrapes_forget(scrapes, connection);
}

struct http_server *scrapes_listen(struct scrapes *scrapes, const struct http_address *address,
                                   struct error *error)
{
    struct http_handlers handlers = {on_request, on_growth, NULL, on_closed, scrapes};
    return http_server_new(scrapes->all->base, address, &handlers, error);
}

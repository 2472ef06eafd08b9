#include "server/metrics/metrics.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "server/metrics/exposition.h"
#include "server/metrics/gauges.h"

#define OTHER_QUEUES "_other"
#define DURATION "settle_job_duration_seconds"
#define RECENT_TROUBLE "settle_recent_trouble"
#define RECENT_US (3600 * US_PER_SECOND)

enum series {
    GROUPS_ACCEPTED,
    GROUPS_FULFILLED,
    GROUPS_REJECTED,
    GROUPS_FAILED,
    JOBS_STARTED,
    JOBS_FULFILLED,
    JOBS_REJECTED,
    JOBS_CANCELLED,
    JOBS_RETRIED,
    CANCELS,
    UNDOS_FULFILLED,
    UNDOS_REJECTED,
    UNKNOWN_EFFECTS,
    QUEUE_GROUPS,
    QUEUE_WAITING,
    QUEUE_RUNNING,
    QUEUE_OLDEST,
    QUEUE_PAUSED,
    SERIES_COUNT,
    FIRST_GAUGE = QUEUE_GROUPS,
};

/* A row without `help` continues the family above it. */
static const struct {
    const char *name;
    struct label label;
    const char *help;
} series[SERIES_COUNT] = {
    [GROUPS_ACCEPTED] = {"settle_groups_accepted_total", {0}, "Groups accepted."},
    [GROUPS_FULFILLED] = {"settle_groups_settled_total",
                          {"verdict", "fulfilled"},
                          "Rounds of groups that settled."},
    [GROUPS_REJECTED] = {"settle_groups_settled_total", {"verdict", "rejected"}},
    [GROUPS_FAILED] = {"settle_groups_failed_total",
                       {0},
                       "Rounds that settled rejected, or in all_settled with a job not fulfilled."},
    [JOBS_STARTED] = {"settle_jobs_started_total", {0}, "Starts of jobs, repeated ones included."},
    [JOBS_FULFILLED] = {"settle_jobs_total", {"outcome", "fulfilled"}, "Jobs that ended."},
    [JOBS_REJECTED] = {"settle_jobs_total", {"outcome", "rejected"}},
    [JOBS_CANCELLED] = {"settle_jobs_total", {"outcome", "cancelled"}},
    [JOBS_RETRIED] = {"settle_retries_total", {0}, "Attempts that are to be made again."},
    [CANCELS] = {"settle_cancels_total", {0}, "Running jobs that were asked to stop."},
    [UNDOS_FULFILLED] = {"settle_undos_total", {"outcome", "fulfilled"}, "Undos that ended."},
    [UNDOS_REJECTED] = {"settle_undos_total", {"outcome", "rejected"}},
    [UNKNOWN_EFFECTS] = {"settle_unknown_effects_total",
                         {0},
                         "Jobs that ended with the effect unknown."},
    [QUEUE_GROUPS] = {"settle_queue_groups", {0}, "Unsettled groups, on all daemons."},
    [QUEUE_WAITING] = {"settle_queue_waiting_jobs", {0}, "Waiting jobs, on all daemons."},
    [QUEUE_RUNNING] = {"settle_queue_running_jobs", {0}, "Running jobs, on all daemons."},
    [QUEUE_OLDEST] = {"settle_queue_oldest_age_seconds", {0}, "Age of the oldest unsettled group."},
    [QUEUE_PAUSED] = {"settle_queue_paused", {0}, "1 if the queue is paused."},
};

/* A counter cannot carry an alert: a queue's series may be 1 when it is first scraped, and then
 * never increases. So what must be noticed the first time also has a gauge that is always there. */
static const struct {
    enum series counter;
    const char *kind;
} alerts[] = {
    {GROUPS_FAILED, "failed_group"},
    {UNKNOWN_EFFECTS, "unknown_effect"},
    {UNDOS_REJECTED, "failed_undo"},
};

static const double bounds_s[] = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25,
                                  0.5,   1,      2.5,   10,   60,    600,  3600};

struct queue {
    char *name;
    double values[SERIES_COUNT];
    double buckets[COUNT_OF(bounds_s) + 1]; /* not cumulative */
    double duration_sum_s;
};

struct metrics {
    struct queue queues[METRICS_QUEUES_MAX + 1];
    size_t queue_count;
    int64_t recent_until_us[FIRST_GAUGE]; /* monotonic; for each counter, on any queue */
};

static struct queue *queue_named(struct metrics *metrics, const char *name)
{
    for (size_t i = 0; i < metrics->queue_count; i++) {
        if (strcmp(metrics->queues[i].name, name) == 0) {
            return &metrics->queues[i];
        }
    }
    if (metrics->queue_count >= METRICS_QUEUES_MAX && strcmp(name, OTHER_QUEUES) != 0) {
        return queue_named(metrics, OTHER_QUEUES);
    }
    metrics->queues[metrics->queue_count].name = memory_string(name);
    return &metrics->queues[metrics->queue_count++];
}

struct metrics *metrics_new(void)
{
    struct metrics *metrics = memory_zeroed(1, sizeof *metrics);
    queue_named(metrics, SPEC_DEFAULT_QUEUE);
    return metrics;
}

void metrics_free(struct metrics *metrics)
{
    for (size_t i = 0; metrics != NULL && i < metrics->queue_count; i++) {
        free(metrics->queues[i].name);
    }
    free(metrics);
}

/* SERIES_COUNT if nothing counts the event. */
static enum series series_of(const struct group_event *event)
{
    switch (event->type) {
    case EVENT_ACCEPTED:
        return GROUPS_ACCEPTED;
    case EVENT_SETTLED:
        return event->verdict == VERDICT_FULFILLED ? GROUPS_FULFILLED : GROUPS_REJECTED;
    case EVENT_STARTED:
        return event->undo ? SERIES_COUNT : JOBS_STARTED;
    case EVENT_FULFILLED:
        return event->undo ? SERIES_COUNT : JOBS_FULFILLED;
    case EVENT_REJECTED:
        return event->undo ? UNDOS_REJECTED : JOBS_REJECTED;
    case EVENT_CANCELLED:
        return event->undo ? SERIES_COUNT : JOBS_CANCELLED;
    case EVENT_UNDONE:
        return UNDOS_FULFILLED;
    case EVENT_RETRYING:
        return JOBS_RETRIED;
    case EVENT_CANCEL_REQUESTED:
        return CANCELS;
    default:
        return SERIES_COUNT;
    }
}

static void observe(struct queue *queue, double duration_s, double times)
{
    size_t bucket = 0;

    while (bucket < COUNT_OF(bounds_s) && duration_s > bounds_s[bucket]) {
        bucket++;
    }
    queue->buckets[bucket] += times;
    queue->duration_sum_s += duration_s * times;
}

static void add(struct metrics *metrics, struct queue *queue, enum series counter, double times)
{
    queue->values[counter] += times;
    metrics->recent_until_us[counter] = timestamp_monotonic_us() + RECENT_US;
}

void metrics_count(struct metrics *metrics, const struct group_event *event)
{
    enum series counted = series_of(event);
    double times = event->job_count > 0 ? event->job_count : 1;

    if (counted == SERIES_COUNT) {
        return;
    }
    struct queue *queue = queue_named(metrics, event->queue ? event->queue : SPEC_DEFAULT_QUEUE);
    add(metrics, queue, counted, times);
    if (event->type == EVENT_SETTLED && event_is_of_failed_group(event)) {
        add(metrics, queue, GROUPS_FAILED, 1);
    }
    if ((counted == JOBS_REJECTED || counted == JOBS_CANCELLED) &&
        event->effect == EFFECT_UNKNOWN) {
        add(metrics, queue, UNKNOWN_EFFECTS, times);
    }
    if (event->duration_us > 0 && !event->undo) {
        observe(queue, (double)event->duration_us / US_PER_SECOND, times);
    }
}

static void add_gauges(struct metrics *metrics, const struct queue_stats *stats)
{
    double *values = queue_named(metrics, stats->name)->values;
    double age_s = (double)(timestamp_now_us() - stats->oldest_at_us) / US_PER_SECOND;

    values[QUEUE_GROUPS] += (double)stats->groups;
    values[QUEUE_WAITING] += (double)stats->waiting;
    values[QUEUE_RUNNING] += (double)stats->running;
    if (stats->paused) {
        values[QUEUE_PAUSED] = 1;
    }
    if (stats->oldest_at_us != 0 && age_s > values[QUEUE_OLDEST]) {
        values[QUEUE_OLDEST] = age_s;
    }
}

static void set_gauges(struct metrics *metrics, const struct call *queues)
{
    struct queue_stats stats;

    for (size_t i = 0; i < metrics->queue_count; i++) {
        for (size_t gauge = FIRST_GAUGE; gauge < SERIES_COUNT; gauge++) {
            metrics->queues[i].values[gauge] = 0;
        }
    }
    for (size_t i = 0; engine_queue_stats(queues, i, &stats); i++) {
        add_gauges(metrics, &stats);
    }
}

static void write_series(const struct metrics *metrics, size_t which, struct buffer *out)
{
    if (series[which].help != NULL) {
        exposition_family(out, series[which].name, which < FIRST_GAUGE ? "counter" : "gauge",
                          series[which].help);
    }
    for (size_t i = 0; i < metrics->queue_count; i++) {
        const struct queue *queue = &metrics->queues[i];
        struct label labels[] = {{"queue", queue->name}, series[which].label};
        exposition_sample(out, series[which].name, labels, COUNT_OF(labels), queue->values[which]);
    }
}

static void write_durations(const struct queue *queue, struct buffer *out)
{
    char bound[16];
    struct label labels[] = {{"queue", queue->name}, {"le", bound}};
    double count = 0;

    for (size_t i = 0; i < COUNT_OF(queue->buckets); i++) {
        if (i < COUNT_OF(bounds_s)) {
            snprintf(bound, sizeof bound, "%g", bounds_s[i]);
        } else {
            labels[1].value = "+Inf";
        }
        count += queue->buckets[i];
        exposition_sample(out, DURATION "_bucket", labels, COUNT_OF(labels), count);
    }
    exposition_sample(out, DURATION "_sum", labels, 1, queue->duration_sum_s);
    exposition_sample(out, DURATION "_count", labels, 1, count);
}

static void write_alerts(const struct metrics *metrics, struct buffer *out)
{
    exposition_family(out, RECENT_TROUBLE, "gauge", "1 if it has happened in the last hour.");
    for (size_t i = 0; i < COUNT_OF(alerts); i++) {
        exposition_sample(out, RECENT_TROUBLE, &(struct label){"kind", alerts[i].kind}, 1,
                          timestamp_monotonic_us() < metrics->recent_until_us[alerts[i].counter]);
    }
}

void metrics_write(struct metrics *metrics, const struct call *queues, struct buffer *out)
{
    size_t count = queues != NULL ? SERIES_COUNT : FIRST_GAUGE;

    if (queues != NULL) {
        set_gauges(metrics, queues);
        gauges_write_home(queues, out);
    }
    for (size_t which = 0; which < count; which++) {
        write_series(metrics, which, out);
    }
    write_alerts(metrics, out);
    exposition_family(out, DURATION, "histogram", "How long each attempt of a job took.");
    for (size_t i = 0; i < metrics->queue_count; i++) {
        write_durations(&metrics->queues[i], out);
    }
}

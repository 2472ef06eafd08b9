#include "duties/tallies.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "home/node.h"
#include "loop/timer.h"
#include "store/actions.h"
#include "store/tallies.sql.h"

#define MINUTE_US (60 * US_PER_SECOND)

enum {
    WRITE_EVERY_MS = 2000,
    TIMEOUT_MS = 10000,
    TALLIES_MAX = 1000, /* that wait while the home is out of reach */
};

struct tally {
    int64_t minute_us;
    char *user;
    int64_t fulfilled, rejected, failed_groups, waits, waited_us, longest_us;
    struct tally *next;
};

struct tallies {
    struct home *home;
    struct timer *timer;
    struct tally *list;
    size_t count;
    bool writing;
    int64_t pruned_at_us; /* monotonic */
};

static void clear(struct tallies *tallies)
{
    for (struct tally *next; tallies->list; tallies->list = next) {
        next = tallies->list->next;
        free(tallies->list->user);
        free(tallies->list);
    }
    tallies->count = 0;
}

static void on_written(void *context, const struct pg_reply *reply)
{
    struct tallies *tallies = context;
    (void)reply;
    tallies->writing = false;
}

static void write_tallies(void *context)
{
    struct tallies *tallies = context;
    const struct node *node = home_node(tallies->home);
    if (!node || tallies->writing) {
        timer_set_ms(tallies->timer, WRITE_EVERY_MS);
        return;
    }
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(commit_without_flush));
    for (const struct tally *tally = tallies->list; tally; tally = tally->next) {
        pg_request_query(
            request,
            SQL(add_tally, .minute = pg_time(tally->minute_us), .node = pg_bigint(node->id),
                .submitter = pg_text(tally->user), .fulfilled = pg_bigint(tally->fulfilled),
                .rejected = pg_bigint(tally->rejected),
                .failed_groups = pg_bigint(tally->failed_groups), .waits = pg_bigint(tally->waits),
                .waited_us = pg_bigint(tally->waited_us),
                .longest_us = pg_bigint(tally->longest_us)));
    }
    if (timestamp_monotonic_us() - tallies->pruned_at_us > MINUTE_US || !tallies->pruned_at_us) {
        tallies->pruned_at_us = timestamp_monotonic_us();
        pg_request_query(request, SQL(prune_tallies));
        pg_request_query(request, SQL(prune_actions));
    }
    clear(tallies);
    tallies->writing = true;
    pg_request_set_timeout(request, TIMEOUT_MS);
    pg_pool_send(tallies->home->reads, request, on_written, tallies);
}

/* NULL if there is no room. */
static struct tally *tally_for(struct tallies *tallies, const struct group_event *event)
{
    int64_t minute_us = event->at_us - event->at_us % MINUTE_US;
    struct tally *tally = tallies->list;
    while (tally && (tally->minute_us != minute_us || strcmp(tally->user, event->user) != 0)) {
        tally = tally->next;
    }
    if (tally || tallies->count == TALLIES_MAX) {
        return tally;
    }
    if (tallies->count++ == 0) {
        timer_set_ms(tallies->timer, WRITE_EVERY_MS);
    }
    tally = memory_zeroed(1, sizeof *tally);
    *tally = (struct tally){minute_us, memory_string(event->user)};
    LL_PREPEND(tallies->list, tally);
    return tally;
}

void tallies_count(struct tallies *tallies, const struct group_event *event)
{
    bool ends_job =
        (event->type == EVENT_FULFILLED || event->type == EVENT_REJECTED) && !event->undo;
    bool fails = event->type == EVENT_SETTLED && event_is_of_failed_group(event);
    bool ends_wait =
        event->type == EVENT_STARTED && event->job == 0 && event->attempt == 1 && !event->undo;
    struct tally *tally = (ends_job || fails || ends_wait) && !tallies->home->settings.is_private
                              ? tally_for(tallies, event)
                              : NULL;
    if (!tally) {
        return;
    }
    if (ends_job) {
        *(event->type == EVENT_FULFILLED ? &tally->fulfilled : &tally->rejected) +=
            event->job_count;
    }
    tally->failed_groups += fails;
    if (ends_wait) {
        int64_t waited_us = event->at_us > event->due_at_us ? event->at_us - event->due_at_us : 0;
        tally->waits++;
        tally->waited_us += waited_us;
        tally->longest_us = waited_us > tally->longest_us ? waited_us : tally->longest_us;
    }
}

struct tallies *tallies_new(struct home *home)
{
    struct tallies *tallies = memory_zeroed(1, sizeof *tallies);
    tallies->home = home;
    tallies->timer = timer_new(home->base, write_tallies, tallies);
    return tallies;
}

void tallies_free(struct tallies *tallies)
{
    clear(tallies);
    timer_free(tallies->timer);
    free(tallies);
}

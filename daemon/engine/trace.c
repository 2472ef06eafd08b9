/* `trace`: events are not stored, so they are told again from rounds, outcomes and the journal. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "engine/report.h"
#include "protocol/event_json.h"
#include "store/history.h"
#include "json/write.h"

enum {
    EPISODES_MAX = 20000,
    READ_TIMEOUT_MS = 30000,
};

struct story {
    struct call *call;
    struct loaded *loaded;
    struct buffer out;
    struct past_round current; /* as the report has it */
    struct group_event *events;
    size_t count;
    size_t capacity;
};

static void story_free(struct story *story)
{
    loaded_release(story->loaded);
    buffer_free(&story->out);
    free(story->events);
    free(story);
}

static void add_event(struct story *story, struct group_event event, enum event_type type,
                      int64_t at_us)
{
    if (at_us == 0) {
        return;
    }
    event.type = type;
    event.at_us = at_us;
    event.key = story->loaded->row.key;
    event.correlation_id = story->loaded->row.correlation_id;
    story->events = memory_grow(story->events, &story->capacity, story->count + 1, sizeof event);
    story->events[story->count++] = event;
}

static void add_round(struct story *story, struct past_round round)
{
    struct group_event event = {.round = round.round,
                                .verdict = round.verdict,
                                .rejected = round.rejected,
                                .code = round.reason_code};
    add_event(story, event, EVENT_VERDICT, round.verdict_at_us);
    add_event(story, event, EVENT_SETTLED, round.settled_at_us);
}

static enum event_type ending_of(const struct episode *episode)
{
    switch (episode->state) {
    case JOB_FULFILLED:
        return episode->undo ? EVENT_UNDONE : EVENT_FULFILLED;
    case JOB_REJECTED:
        return EVENT_REJECTED;
    case JOB_CANCELLED:
        return EVENT_CANCELLED;
    default:
        return EVENT_RETRYING;
    }
}

static void add_episode(struct story *story, const struct episode *episode)
{
    const struct spec *spec = story->loaded->spec;
    bool read_only = spec_entry_of(spec, episode->job)->read_only;
    enum effect under_way = episode->undo ? EFFECT_APPLIED : EFFECT_PENDING;
    /* An interrupted attempt is not spent, but it had its number. */
    bool interrupted = episode->state == JOB_WAITING && episode->failure &&
                       strcmp(episode->failure, failure_code_name(FAILURE_INTERRUPTED)) == 0;
    struct group_event event = {.round = episode->round,
                                .job = episode->job,
                                .job_count = 1,
                                .undo = episode->undo,
                                .target = spec->targets[spec_target_of(spec, episode->job)],
                                .attempt = episode->attempts + interrupted,
                                .effect = read_only ? EFFECT_NONE : under_way};
    add_event(story, event, EVENT_STARTED, episode->started_at_us);
    add_event(story, event, EVENT_CANCEL_REQUESTED, episode->cancel_requested_at_us);
    if (episode->state != JOB_RUNNING) {
        event.effect = read_only ? EFFECT_NONE : episode->effect;
        event.code = episode->failure;
        event.sqlstate = episode->sqlstate;
        add_event(story, event, ending_of(episode), episode->ended_at_us);
    }
}

static int64_t integer_of(struct json item, const char *name)
{
    int64_t number = 0;
    return json_integer(json_member(item, name), &number) ? number : 0;
}

static void add_running(struct story *story, struct json item, const uint32_t *jobs, size_t count)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const char *started_at = json_string(json_member(item, "started_at"), &arena);
    int64_t first = integer_of(item, "job");
    int64_t end = first + integer_of(item, "jobs");
    struct episode episode = {.round = story->current.round,
                              .undo = json_is_true(json_member(item, "undo")),
                              .state = JOB_RUNNING,
                              .attempts = (uint32_t)integer_of(item, "attempt")};
    struct error error;
    if (!started_at || !timestamp_parse(started_at, &episode.started_at_us, &error)) {
        return;
    }
    for (size_t i = 0; i < count && jobs[i] < end; i++) {
        if (jobs[i] >= first) {
            episode.job = jobs[i];
            add_episode(story, &episode);
        }
    }
}

static uint32_t round_at(const struct story *story, const PGresult *rounds, int64_t at_us)
{
    int low = 0;
    int high = PQntuples(rounds);
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (past_round_read(rounds, middle).settled_at_us < at_us) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < PQntuples(rounds) ? past_round_read(rounds, low).round : story->current.round;
}

static int order(int64_t left, int64_t right)
{
    return (left > right) - (left < right);
}

/* Of events at one moment, the verdict follows the job that decided it. */
static int by_time(const void *left_event, const void *right_event)
{
    const struct group_event *left = left_event;
    const struct group_event *right = right_event;
    int64_t keys[][2] = {{left->at_us, right->at_us},
                         {left->type, right->type},
                         {left->job, right->job},
                         {left->undo, right->undo}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (keys[i][0] != keys[i][1]) {
            return order(keys[i][0], keys[i][1]);
        }
    }
    return 0;
}

static int by_job(const void *left_event, const void *right_event)
{
    const struct group_event *left = left_event;
    const struct group_event *right = right_event;
    int difference =
        order(left->job_count > 0 ? left->job : NO_JOB, right->job_count > 0 ? right->job : NO_JOB);
    return difference != 0 ? difference : by_time(left, right);
}

/* An attempt may be on record in several places, each with its own reading of the clock. */
static bool repeats(const struct group_event *event, const struct group_event *before)
{
    bool under_way = event->type == EVENT_STARTED || event->type == EVENT_CANCEL_REQUESTED;
    return event->type == before->type && event->job == before->job &&
           event->undo == before->undo && event->round == before->round &&
           event->attempt == before->attempt && (under_way || event->at_us == before->at_us);
}

static void put_events(struct story *story)
{
    struct group_event *events = story->events;
    size_t count = 0;
    qsort(events, story->count, sizeof *events, by_job);
    for (size_t i = 0; i < story->count; i++) {
        if (count == 0 || !repeats(&events[i], &events[count - 1])) {
            events[count++] = events[i];
        }
    }
    qsort(events, count, sizeof *events, by_time);
    json_begin_array(&story->out, "events");
    for (size_t i = 0; i < count; i++) {
        event_put(&story->out, &events[i], events[i].job_count > 0 ? events[i].job : NO_JOB);
    }
    json_end_array(&story->out);
}

static void on_history(void *context, const struct pg_reply *reply)
{
    struct story *story = context;
    if (!call_check(story->call, reply)) {
        story_free(story);
        return;
    }
    const PGresult *rounds = reply->results[0];
    const PGresult *episodes = reply->results[1];
    for (int i = 0; i < PQntuples(rounds); i++) {
        add_round(story, past_round_read(rounds, i));
    }
    for (int i = 0; i < PQntuples(episodes); i++) {
        struct episode episode = episode_read(episodes, i);
        if (episode.round == 0) {
            episode.round = round_at(story, rounds, episode.started_at_us);
        }
        add_episode(story, &episode);
    }
    put_events(story);
    json_put_time(&story->out, "now", timestamp_now_us());
    json_put_boolean(&story->out, "events_truncated", PQntuples(episodes) == EPISODES_MAX);
    json_end_object(&story->out);
    call_succeed(story->call, &story->out);
    story_free(story);
}

void trace_finish(struct call *call, struct loaded *loaded, struct buffer *report,
                  const uint32_t *jobs, size_t count, const char *live)
{
    const struct group_state *state =
        loaded->group ? group_state(loaded->group) : &loaded->row.state;
    const struct counts *counts = loaded->group ? group_counts(loaded->group) : &loaded->row.counts;
    struct story *story = memory_zeroed(1, sizeof *story);
    *story = (struct story){call, loaded_hold(loaded), *report,
                            .current = {state->round, state->verdict,
                                        reason_code_name(state->reason.code), state->verdict_at_us,
                                        state->settled_at_us, counts->rejected}};
    *report = (struct buffer){0};
    add_event(story, (struct group_event){.round = 1}, EVENT_ACCEPTED, loaded->row.accepted_at_us);
    add_round(story, story->current);
    struct json_cursor items = json_open(json_member(json_trusted(live), "running"));
    for (struct json item; json_next_item(&items, &item);) {
        add_running(story, item, jobs, count);
    }

    struct pg_request *request = pg_request_new();
    store_past_rounds(request, loaded->row.id);
    store_episodes(request, loaded->row.id, jobs, count, EPISODES_MAX);
    store_journal_barrier(request, loaded->row.id);
    pg_request_set_timeout(request, READ_TIMEOUT_MS);
    pg_pool_send(call->engine->reads, request, on_history, story);
}

#include "engine/activity.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "engine/live.h"
#include "engine/queues.h"
#include "engine/report.h"
#include "engine/target.h"
#include "store/activity.h"
#include "json/write.h"

/* What backends wait for is a nicety, so a slow target is not waited for. */
enum {
    WAITS_TIMEOUT_MS = 1000,
    READ_TIMEOUT_MS = 30000,
};

/* An attempt that is running. Its strings are in the survey's arena. */
struct sighting {
    const char *key;
    const char *correlation_id;
    const char *queue;
    struct json item; /* of its group's live text */
    struct target *target;
    struct backend_wait wait;
};

struct survey {
    struct call *call;
    struct buffer out;
    struct arena arena;
    struct sighting *sightings;
    size_t count;
    size_t capacity;
    uint32_t unanswered;
};

struct question {
    struct survey *survey;
    const struct target *target;
};

static void survey_free(struct survey *survey)
{
    buffer_free(&survey->out);
    arena_free(&survey->arena);
    free(survey->sightings);
    free(survey);
}

static void put_sighting(struct buffer *out, const struct sighting *sighting)
{
    static const char *const members[] = {"job",     "jobs",  "name",       "undo", "target",
                                          "attempt", "phase", "started_at", "pid"};
    struct json job = json_member(sighting->item, "job");
    CLEANUP(memory_release)
    char *id = memory_format("%s/%.*s", sighting->correlation_id, (int)job.length, job.text);
    json_begin_object(out, NULL);
    json_put_string(out, "key", sighting->key);
    json_put_string(out, "correlation_id", id);
    json_put_string(out, "queue", sighting->queue);
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        json_put_value(out, members[i], json_member(sighting->item, members[i]));
    }
    json_put_string(out, "wait_event", sighting->wait.event);
    json_put_raw(out, "blocked_by", sighting->wait.blocked_by ? sighting->wait.blocked_by : "[]");
    json_end_object(out);
}

static void count_answer(struct survey *survey)
{
    if (--survey->unanswered > 0) {
        return;
    }
    json_begin_array(&survey->out, "running");
    for (size_t i = 0; i < survey->count; i++) {
        put_sighting(&survey->out, &survey->sightings[i]);
    }
    json_end_array(&survey->out);
    json_end_object(&survey->out);
    call_succeed(survey->call, &survey->out);
    survey_free(survey);
}

static void on_waits(void *context, const struct pg_reply *reply)
{
    const struct question *question = context;
    struct survey *survey = question->survey;
    for (int i = 0; reply->status == PG_OK && i < PQntuples(reply->results[1]); i++) {
        struct backend_wait wait = backend_wait_read(reply->results[1], i);
        for (size_t k = 0; k < survey->count; k++) {
            struct sighting *sighting = &survey->sightings[k];
            if (sighting->target == question->target && sighting->wait.pid == wait.pid) {
                sighting->wait.event = arena_string(&survey->arena, wait.event);
                sighting->wait.blocked_by = arena_string(&survey->arena, wait.blocked_by);
            }
        }
    }
    count_answer(survey);
}

static void ask_for_waits(struct survey *survey, const struct target *target)
{
    struct buffer pids = {0};
    for (size_t i = 0; i < survey->count; i++) {
        if (survey->sightings[i].target == target && survey->sightings[i].wait.pid != 0) {
            list_add_integer(&pids, survey->sightings[i].wait.pid);
        }
    }
    if (pids.length == 0) {
        return;
    }
    struct question *question = arena_array(&survey->arena, 1, sizeof *question);
    *question = (struct question){survey, target};
    struct pg_request *request = pg_request_new();
    store_backend_waits(request, &pids);
    pg_request_set_timeout(request, WAITS_TIMEOUT_MS);
    survey->unanswered++;
    pg_pool_send(target->remote ? target->admin : target->engine->reads, request, on_waits,
                 question);
}

static void note_running(struct survey *survey, const struct group_row *row)
{
    struct arena *arena = &survey->arena;
    struct json live = json_trusted(arena_string(arena, row->live));
    struct json_cursor items = json_open(json_member(live, "running"));
    for (struct json item; json_next_item(&items, &item);) {
        struct sighting sighting = {
            .key = arena_string(arena, row->key),
            .correlation_id = arena_string(arena, row->correlation_id),
            .queue = arena_string(arena, row->queue),
            .item = item,
            .target =
                target_named(survey->call->engine, json_string(json_member(item, "target"), arena)),
        };
        json_integer(json_member(item, "pid"), &sighting.wait.pid);
        survey->sightings =
            memory_grow(survey->sightings, &survey->capacity, survey->count + 1, sizeof sighting);
        survey->sightings[survey->count++] = sighting;
    }
}

static void put_if_waiting(struct buffer *out, const struct engine *engine,
                           const struct group_row *row)
{
    CLEANUP(buffer_free) struct buffer item = {0};
    json_begin_object(&item, NULL);
    json_put_string(&item, "key", row->key);
    report_put_waiting_for(&item, engine, row);
    json_end_object(&item);
    if (json_count(json_member(json_trusted(item.data), "waiting_for")) > 0) {
        json_put_raw(out, NULL, item.data);
    }
}

/* The home's copy lags behind what this node knows of its own groups. */
static void refresh_live(const struct engine *engine, struct group_row *row)
{
    struct node *node = engine_node(engine);
    struct loaded *own = NULL;
    if (node && row->owner == node->id) {
        HASH_FIND_STR(node->owned, row->key, own);
    }
    if (own && own->group) {
        free(row->live);
        row->live = live_describe(own);
    }
}

static void survey_groups(struct survey *survey, const PGresult *rows)
{
    struct group_row row;
    for (int i = 0; group_row_read(rows, i, &row); i++) {
        refresh_live(survey->call->engine, &row);
        note_running(survey, &row);
        put_if_waiting(&survey->out, survey->call->engine, &row);
        group_row_clear(&row);
    }
}

static void put_nodes(struct buffer *out, const PGresult *result)
{
    json_begin_array(out, "nodes");
    for (int i = 0; i < PQntuples(result); i++) {
        struct node_row node = node_row_read(result, i);
        json_begin_object(out, NULL);
        json_put_integer(out, "id", node.id);
        json_put_string(out, "host", node.host);
        json_put_integer(out, "pid", node.pid);
        json_put_time(out, "started_at", node.started_at_us);
        json_put_time(out, "heartbeat_at", node.heartbeat_at_us);
        json_end_object(out);
    }
    json_end_array(out);
}

static void put_queues(struct buffer *out, const struct engine *engine, const PGresult *result)
{
    json_begin_array(out, "queues");
    for (int i = 0; i < PQntuples(result); i++) {
        struct queue_load load = queue_load_read(result, i);
        json_begin_object(out, NULL);
        queues_put(out, "name", load.name, queues_state(engine, load.name));
        json_put_integer(out, "groups", load.groups);
        json_put_integer(out, "waiting", load.waiting);
        json_put_integer(out, "running", load.running);
        json_put_time(out, "oldest_at", load.oldest_at_us);
        json_end_object(out);
    }
    json_end_array(out);
}

static void on_read(void *context, const struct pg_reply *reply)
{
    struct survey *survey = context;
    struct engine *engine = survey->call->engine;
    if (!call_check(survey->call, reply)) {
        survey_free(survey);
        return;
    }
    put_nodes(&survey->out, reply->results[0]);
    put_queues(&survey->out, engine, reply->results[1]);
    json_begin_array(&survey->out, "waiting");
    survey_groups(survey, reply->results[2]);
    survey_groups(survey, reply->results[3]);
    json_end_array(&survey->out);
    survey->unanswered = 1;
    for (uint32_t i = 0; i < engine->target_count; i++) {
        if (engine->targets[i]->configured && !target_trouble(engine->targets[i])) {
            ask_for_waits(survey, engine->targets[i]);
        }
    }
    count_answer(survey);
}

void activity_finish(struct call *call, struct buffer *info)
{
    const struct engine_settings *settings = &call->engine->settings;
    const char *owner = call->request->admin ? NULL : call->request->user;
    struct survey *survey = memory_zeroed(1, sizeof *survey);
    survey->call = call;
    survey->out = *info;
    *info = (struct buffer){0};

    struct buffer configured = {0};
    for (size_t i = 0; i < settings->queue_count; i++) {
        list_add_text(&configured, settings->queues[i].name);
    }
    struct pg_request *request = pg_request_new();
    store_nodes(request);
    store_queue_loads(request, owner, &configured);
    store_owned_group_rows(request, owner);
    store_unowned_group_rows(request, owner);
    pg_request_set_timeout(request, READ_TIMEOUT_MS);
    pg_pool_send(call->engine->reads, request, on_read, survey);
}

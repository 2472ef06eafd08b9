#include "calls/activity.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "calls/report/queue_json.h"
#include "calls/report/report.h"
#include "model/glob.h"
#include "protocol/live_json.h"
#include "protocol/report_json.h"
#include "runner/live.h"
#include "runner/ownership.h"
#include "runner/target.h"
#include "store/activity.h"
#include "store/group_row.h"
#include "store/schedules.h"
#include "store/snapshot.sql.h"
#include "json/write.h"

/* What backends wait for is a nicety, so a slow target is not waited for. */
enum {
    WAITS_TIMEOUT_MS = 1000,
    READ_TIMEOUT_MS = 30000,
};

/* An attempt that is running. Its strings are in the activity's arena. */
struct running_attempt {
    const char *key;
    const char *correlation_id;
    const char *queue;
    const char *tenant;
    const char *sequence;
    struct live_steps steps;
    struct target *target;
    struct backend_wait wait;
};

struct activity {
    struct call *call;
    struct buffer out;
    struct arena arena;
    struct running_attempt *attempts;
    size_t count;
    size_t capacity;
    uint32_t unanswered;
};

struct question {
    struct activity *activity;
    const struct target *target;
};

static void activity_free(struct activity *activity)
{
    buffer_free(&activity->out);
    arena_free(&activity->arena);
    free(activity->attempts);
    free(activity);
}

static void put_attempt(struct buffer *out, const struct running_attempt *attempt)
{
    json_begin_object(out, NULL);
    json_put_string(out, "key", attempt->key);
    report_put_correlation_id(out, attempt->correlation_id, attempt->steps.first);
    json_put_string(out, "queue", attempt->queue);
    json_put_string(out, "tenant", attempt->tenant);
    json_put_string(out, "sequence", attempt->sequence);
    live_put_steps(out, &attempt->steps);
    json_put_string(out, "wait_event", attempt->wait.event);
    json_put_raw(out, "blocked_by", attempt->wait.blocked_by ? attempt->wait.blocked_by : "[]");
    json_end_object(out);
}

static void count_answer(struct activity *activity)
{
    if (--activity->unanswered > 0) {
        return;
    }
    json_begin_array(&activity->out, "running");
    for (size_t i = 0; i < activity->count; i++) {
        put_attempt(&activity->out, &activity->attempts[i]);
    }
    json_end_array(&activity->out);
    json_end_object(&activity->out);
    call_succeed(activity->call, &activity->out);
    activity_free(activity);
}

static void on_waits(void *context, const struct pg_reply *reply)
{
    const struct question *question = context;
    struct activity *activity = question->activity;
    for (int i = 0; reply->status == PG_OK && i < PQntuples(pg_result(reply, &sql_backend_waits));
         i++) {
        struct backend_wait wait = backend_wait_read(pg_result(reply, &sql_backend_waits), i);
        for (size_t k = 0; k < activity->count; k++) {
            struct running_attempt *attempt = &activity->attempts[k];
            if (attempt->target == question->target && attempt->wait.pid == wait.pid) {
                attempt->wait.event = arena_string(&activity->arena, wait.event);
                attempt->wait.blocked_by = arena_string(&activity->arena, wait.blocked_by);
            }
        }
    }
    count_answer(activity);
}

static void ask_for_waits(struct activity *activity, const struct target *target)
{
    CLEANUP(buffer_free) struct buffer pids = {0};
    for (size_t i = 0; i < activity->count; i++) {
        if (activity->attempts[i].target == target && activity->attempts[i].wait.pid != 0) {
            pg_array_add(&pids, pg_integer(activity->attempts[i].wait.pid));
        }
    }
    if (pids.length == 0) {
        return;
    }
    struct question *question = arena_array(&activity->arena, 1, sizeof *question);
    *question = (struct question){activity, target};
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(become_login_role));
    pg_request_query(request, SQL(backend_waits, .pids = pg_array(&pids)));
    pg_request_set_timeout(request, WAITS_TIMEOUT_MS);
    activity->unanswered++;
    pg_pool_send(target_reads(target), request, on_waits, question);
}

static void note_running(struct activity *activity, const struct group_row *row,
                         struct live_steps steps)
{
    struct arena *arena = &activity->arena;
    struct running_attempt attempt = {
        .key = arena_string(arena, row->key),
        .correlation_id = arena_string(arena, row->correlation_id),
        .queue = arena_string(arena, row->queue),
        .tenant = arena_string(arena, row->tenant),
        .sequence = arena_string(arena, row->sequence),
        .steps = steps,
        .target = target_named(activity->call->runner, steps.target),
        .wait.pid = steps.pid,
    };
    attempt.steps.name = arena_string(arena, steps.name);
    attempt.steps.phase = arena_string(arena, steps.phase);
    attempt.steps.target = attempt.target->name;
    activity->attempts =
        memory_grow(activity->attempts, &activity->capacity, activity->count + 1, sizeof attempt);
    activity->attempts[activity->count++] = attempt;
}

static void take_group(struct activity *activity, const struct group_row *row)
{
    const struct runner *runner = activity->call->runner;
    /* The home's copy lags behind what this node knows of its own groups. */
    const struct node *node = home_node(activity->call->home);
    const struct group_view *own =
        node && row->owner == node->id ? ownership_running(runner, row->key, NULL) : NULL;
    CLEANUP(live_clear) struct live live = own ? live_of(own) : live_from_json(row->live);
    CLEANUP(live_clear) struct live waits = report_waits(runner, row, &live);
    report_add_sequence_wait(&waits, activity->call->request, row);
    for (size_t i = 0; i < live.running_count; i++) {
        note_running(activity, row, live.running[i]);
    }
    if (waits.wait_count > 0) {
        json_begin_object(&activity->out, NULL);
        json_put_string(&activity->out, "key", row->key);
        json_put_string(&activity->out, "tenant", row->tenant);
        json_put_string(&activity->out, "sequence", row->sequence);
        live_put_waits(&activity->out, &waits);
        json_end_object(&activity->out);
    }
}

static void take_groups(struct activity *activity, const PGresult *rows)
{
    struct group_row row;
    for (int i = 0; group_row_read(rows, i, &row); i++) {
        take_group(activity, &row);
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

static void put_load(struct buffer *out, const struct queue_load *load)
{
    json_put_integer(out, "groups", load->groups);
    json_put_integer(out, "waiting", load->waiting);
    json_put_integer(out, "running", load->running);
    json_put_time(out, "oldest_at", load->oldest_at_us);
}

static void put_queues(struct buffer *out, const struct runner *runner, const PGresult *result)
{
    json_begin_array(out, "queues");
    for (int i = 0; i < PQntuples(result); i++) {
        struct queue_load load = queue_load_read(result, i);
        json_begin_object(out, NULL);
        queues_put(out, "name", load.name, queues_state(runner, load.name));
        put_load(out, &load);
        json_end_object(out);
    }
    json_end_array(out);
}

static void put_tenants(struct buffer *out, const PGresult *result)
{
    json_begin_array(out, "tenants");
    for (int i = 0; i < PQntuples(result); i++) {
        struct pg_row row = pg_row(result, i);
        struct queue_load load = queue_load_read(result, i);
        json_begin_object(out, NULL);
        json_put_string(out, "queue", load.name);
        json_put_string(out, "tenant", pg_read_text(&row, "tenant"));
        put_load(out, &load);
        json_end_object(out);
    }
    json_end_array(out);
}

static void put_held_sequences(struct buffer *out, const PGresult *result)
{
    json_begin_array(out, "held_sequences");
    for (int i = 0; i < PQntuples(result); i++) {
        struct held_sequence held = held_sequence_read(result, i);
        json_begin_object(out, NULL);
        json_put_string(out, "sequence", held.name);
        json_put_string(out, "key", held.key);
        json_put_time(out, "held_since", held.since_us);
        json_put_integer(out, "groups_behind", held.groups_behind);
        json_end_object(out);
    }
    json_end_array(out);
}

static void on_read(void *context, const struct pg_reply *reply)
{
    struct activity *activity = context;
    const struct runner *runner = activity->call->runner;
    if (!call_check(activity->call, reply)) {
        activity_free(activity);
        return;
    }
    put_nodes(&activity->out, pg_result(reply, &sql_live_nodes));
    put_queues(&activity->out, runner, pg_result(reply, &sql_queue_loads));
    if (activity->call->request->tenants) {
        put_tenants(&activity->out, pg_result(reply, &sql_tenant_loads));
    }
    put_held_sequences(&activity->out, pg_result(reply, &sql_oldest_held_sequences));
    json_begin_array(&activity->out, "waiting");
    take_groups(activity, pg_result(reply, &sql_oldest_owned_groups));
    take_groups(activity, pg_result(reply, &sql_oldest_unowned_groups));
    json_end_array(&activity->out);
    activity->unanswered = 1;
    for (uint32_t i = 0; i < target_count(runner); i++) {
        if (target_at(runner, i)->configured && !target_last_error(target_at(runner, i))) {
            ask_for_waits(activity, target_at(runner, i));
        }
    }
    count_answer(activity);
}

static void ask_for_queue_loads(struct pg_request *request, const struct engine_settings *settings,
                                const char *submitter)
{
    CLEANUP(buffer_free) struct buffer configured = {0};
    for (size_t i = 0; i < settings->queue_count; i++) {
        if (!is_glob(settings->queues[i].name)) {
            pg_array_add(&configured, pg_text(settings->queues[i].name));
        }
    }
    pg_request_query(request, SQL(queue_loads, .submitter = pg_text(submitter),
                                  .configured = pg_array(&configured)));
}

void activity_finish(struct call *call, struct buffer *info)
{
    const char *submitter = call->request->admin ? NULL : call->request->user;
    struct activity *activity = memory_zeroed(1, sizeof *activity);
    activity->call = call;
    activity->out = *info;
    *info = (struct buffer){0};

    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(begin_snapshot));
    pg_request_query(request, SQL(live_nodes));
    ask_for_queue_loads(request, &call->home->settings, submitter);
    if (call->request->tenants) {
        pg_request_query(request, SQL(tenant_loads, .submitter = pg_text(submitter)));
    }
    pg_request_query(request, SQL(oldest_held_sequences, .submitter = pg_text(submitter)));
    pg_request_query(request, SQL(oldest_owned_groups, .submitter = pg_text(submitter)));
    pg_request_query(request, SQL(oldest_unowned_groups, .submitter = pg_text(submitter)));
    pg_request_query(request, SQL(end_snapshot));
    pg_request_set_timeout(request, READ_TIMEOUT_MS);
    pg_pool_send(call->home->reads, request, on_read, activity);
}

static void on_queues_read(void *context, const struct pg_reply *reply)
{
    struct call *call = context;
    if (call_check(call, reply)) {
        call->stats = reply;
        call_succeed(call, &(struct buffer){0});
    }
}

void activity_read_queues(struct call *call)
{
    struct pg_request *request = pg_request_new();
    ask_for_queue_loads(request, &call->home->settings, NULL);
    pg_request_query(request, SQL(count_held_sequences));
    pg_request_query(request, SQL(count_schedules));
    pg_request_query(request, SQL(overdue_schedules));
    pg_request_set_timeout(request, READ_TIMEOUT_MS);
    pg_pool_send(call->home->reads, request, on_queues_read, call);
}

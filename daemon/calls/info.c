/* `info`: this daemon's version and health, known without asking the database. */
#include "base/memory.h"
#include "calls/activity.h"
#include "calls/methods.h"
#include "calls/state.h"
#include "runner/target.h"
#include "json/write.h"

static void put_database(struct buffer *out, const struct home *home, bool connected)
{
    const char *error = home->last_error.message[0] ? home->last_error.message : "connecting";
    const char *disk = home->disk.failure.message[0] ? home->disk.failure.message : NULL;
    json_begin_object(out, "database");
    json_put_boolean(out, "connected", connected);
    json_put_string(out, "message", connected ? disk : error);
    json_put_string(out, "server_version", connected ? home->server_version : NULL);
    json_put_integer_if(out, "schema_version", connected, home->schema_version);
    if (home->settings.is_private) {
        CLEANUP(memory_release)
        char *conninfo = pg_conninfo_without_password(home->settings.database);
        json_put_string(out, "conninfo", conninfo);
    }
    json_end_object(out);
}

static void put_targets(struct buffer *out, const struct runner *runner)
{
    const struct target *target;
    json_begin_array(out, "targets");
    for (uint32_t i = 0; (target = target_at(runner, i)); i++) {
        if (!target->configured) {
            continue;
        }
        struct executor_status status = target_status(target);
        const char *error = target_shown_error(target);
        const char *state = status.connections > 0 ? "up" : "idle";
        json_begin_object(out, NULL);
        json_put_string(out, "name", target->name);
        json_put_string(out, "state", error ? "down" : state);
        json_put_string(out, "message", error);
        json_put_integer(out, "connections", status.connections);
        json_put_integer(out, "busy", status.busy);
        json_end_object(out);
    }
    json_end_array(out);
}

static void put_webhooks(struct buffer *out, const struct webhooks *webhooks)
{
    struct webhook_status status;
    json_begin_array(out, "webhooks");
    for (size_t i = 0; webhooks_status(webhooks, i, &status); i++) {
        json_begin_object(out, NULL);
        json_put_string(out, "name", status.name);
        json_put_integer(out, "backlog", status.backlog);
        json_put_time(out, "oldest_at", status.oldest_at_us);
        json_put_integer(out, "dropped", status.dropped);
        json_put_string(out, "message", status.failure);
        json_end_object(out);
    }
    json_end_array(out);
}

static void put_caller(struct buffer *out, const struct request *request)
{
    static const char *const reaches[] = {
        [REACH_NONE] = "none", [REACH_OWN] = "own", [REACH_ALL] = "all"};
    json_begin_object(out, "caller");
    json_put_string(out, "name", request->caller);
    json_put_string(out, "user", request->user);
    json_put_string(out, "reads", reaches[request->reads]);
    json_put_string(out, "changes", reaches[request->changes]);
    json_end_object(out);
}

void info_begin(struct call *call)
{
    const struct home *home = call->home;
    const struct node *node = home_node(home);
    if ((call->request->activity || call->request->queue_stats) && !node) {
        call_refuse(call, ERROR_UNAVAILABLE, "the database is out of reach: %s",
                    home->last_error.message);
        return;
    }
    if (call->request->queue_stats) {
        activity_read_queues(call);
        return;
    }
    struct buffer out = {0};
    json_begin_object(&out, NULL);
    json_put_string(&out, "version", SETTLE_VERSION);
    json_put_boolean(&out, "private", home->settings.is_private);
    json_put_integer_if(&out, "node", node != NULL, node ? node->id : 0);
    json_put_time(&out, "started_at", home->started_at_us);
    json_put_time(&out, "now", timestamp_now_us());
    json_put_boolean(&out, "healthy", home_is_healthy(home));
    put_caller(&out, call->request);
    put_database(&out, home, node != NULL);
    put_targets(&out, call->runner);
    put_webhooks(&out, call->calls->webhooks);
    json_put_integer(&out, "groups_loaded", (int64_t)runner_stats(call->runner).groups);
    json_put_integer(&out, "clients",
                     (int64_t)call->calls->hooks.client_count(call->calls->hooks.context));
    if (call->request->activity) {
        activity_finish(call, &out);
        return;
    }
    json_end_object(&out);
    call_succeed(call, &out);
}

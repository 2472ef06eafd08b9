/* `info`: this daemon's version and health, known without asking the database. */
#include "engine/activity.h"
#include "json/write.h"

static void put_database(struct buffer *out, const struct engine *engine, bool connected)
{
    const char *trouble = engine->trouble.message[0] ? engine->trouble.message : "connecting";
    const char *disk = engine->disk.failure.message[0] ? engine->disk.failure.message : NULL;
    json_begin_object(out, "database");
    json_put_boolean(out, "connected", connected);
    json_put_string(out, "message", connected ? disk : trouble);
    if (connected) {
        json_put_string(out, "server_version", engine->server_version);
        json_put_integer(out, "schema_version", engine->schema_version);
    } else {
        json_put_null(out, "server_version");
        json_put_null(out, "schema_version");
    }
    json_end_object(out);
}

static void put_targets(struct buffer *out, const struct engine *engine)
{
    struct target_stats target;
    json_begin_array(out, "targets");
    for (size_t i = 0; engine_target_stats(engine, i, &target); i++) {
        const char *state = target.connections > 0 ? "up" : "idle";
        json_begin_object(out, NULL);
        json_put_string(out, "name", target.name);
        json_put_string(out, "state", target.trouble ? "down" : state);
        json_put_string(out, "message", target.trouble);
        json_put_integer(out, "connections", target.connections);
        json_put_integer(out, "busy", target.busy);
        json_end_object(out);
    }
    json_end_array(out);
}

void info_begin(struct call *call)
{
    const struct engine *engine = call->engine;
    const struct node *node = engine_node(engine);
    if (call->request->activity && !node) {
        call_refuse(call, ERROR_UNAVAILABLE, "the database is out of reach: %s",
                    engine->trouble.message);
        return;
    }
    struct buffer out = {0};
    json_begin_object(&out, NULL);
    json_put_string(&out, "version", SETTLE_VERSION);
    if (node) {
        json_put_integer(&out, "node", node->id);
    } else {
        json_put_null(&out, "node");
    }
    json_put_time(&out, "started_at", engine->started_at_us);
    json_put_time(&out, "now", timestamp_now_us());
    json_put_boolean(&out, "healthy", engine_is_healthy(engine));
    put_database(&out, engine, node != NULL);
    put_targets(&out, engine);
    json_put_integer(&out, "groups_loaded", (int64_t)engine_stats(engine).groups_loaded);
    json_put_integer(&out, "clients", (int64_t)engine->hooks.client_count(engine->hooks.context));
    if (call->request->activity) {
        activity_finish(call, &out);
        return;
    }
    json_end_object(&out);
    call_succeed(call, &out);
}

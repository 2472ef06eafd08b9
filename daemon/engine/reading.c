/* A snapshot of a group from the home. Whatever is big is decoded on the worker, and long documents
 * are read one at a time, which bounds the memory that readers can take. */
#include <stdlib.h>
#include <utlist.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "engine/owned.h"
#include "protocol/amendment.h"
#include "protocol/spec_json.h"
#include "store/snapshot.h"

enum {
    SMALL_BYTES_MAX = 16 * 1024,
    SMALL_JOBS_MAX = 10000,
};

struct reading {
    struct engine *engine;
    loaded_ready *ready;
    void *context;
    struct loaded *loaded;
    struct error error;
    char *bindings;
    struct buffer document;
    uint32_t parts;
    bool to_run;
    bool in_line;
    struct buffer outcomes, commits; /* packed */
    struct reading *prev, *next;
};

static void read_part(struct reading *reading);

static void finish(void *context)
{
    struct reading *reading = context;
    struct engine *engine = reading->engine;
    struct loaded *loaded = reading->loaded;
    if (engine->closing) {
        error_set(&reading->error, ERROR_UNAVAILABLE, "the daemon is stopping");
    }
    if (loaded && loaded->group && !engine->closing) {
        reading->ready(reading->context, loaded, NULL);
    } else {
        reading->ready(reading->context, NULL, &reading->error);
    }
    loaded_release(loaded);
    if (reading->in_line) {
        DL_DELETE(engine->long_readings, reading);
        if (engine->long_readings) {
            read_part(engine->long_readings);
        }
    }
    buffer_free(&reading->document);
    free(reading->bindings);
    buffer_free(&reading->outcomes);
    buffer_free(&reading->commits);
    free(reading);
}

static void decode(void *context)
{
    struct reading *reading = context;
    struct loaded *loaded = reading->loaded;
    struct json document;
    if (!json_check(reading->document.data, reading->document.length, &document, &reading->error)) {
        reading->error.code = ERROR_INTERNAL;
        error_prefix(&reading->error, "the stored group is damaged: ");
        return;
    }
    loaded->spec = spec_from_stored(document, json_trusted(reading->bindings), &reading->error);
    if (!loaded->spec) {
        return;
    }
    amendment_apply(loaded->spec, loaded->row.amendment);
    loaded->spec->correlation_id = arena_string(&loaded->spec->arena, loaded->row.correlation_id);
    loaded->group = group_new(loaded->spec, &loaded->row.state);
    struct fact fact;
    for (size_t at = 0; fact_unpack(&reading->outcomes, &at, &fact);) {
        group_apply_outcome(loaded->group, &fact);
    }
    for (size_t at = 0; fact_unpack(&reading->commits, &at, &fact);) {
        group_apply_journal(loaded->group, &fact);
    }
}

bool loaded_is_big(size_t document_length, uint32_t job_count)
{
    return document_length > SMALL_BYTES_MAX || job_count > SMALL_JOBS_MAX;
}

/* For a big group. One that is being stopped has to settle, room or not. */
static bool check_room(struct reading *reading)
{
    return !reading->to_run || !owned_memory_is_full(reading->engine) ||
           group_row_is_stopping(&reading->loaded->row, timestamp_now_us()) ||
           error_set(&reading->error, ERROR_OVERLOADED, "max_groups_mb is full");
}

static void begin_decoding(struct reading *reading)
{
    bool big = loaded_is_big(reading->document.length, reading->loaded->row.counts.total);
    if (!big && reading->outcomes.length <= SMALL_BYTES_MAX) {
        decode(reading);
    } else if (!big || check_room(reading)) {
        worker_run(reading->engine->worker, decode, finish, reading);
        return;
    }
    finish(reading);
}

static bool check_reply(struct reading *reading, const struct pg_reply *reply)
{
    if (reply->status == PG_OK && !reading->engine->closing) {
        return true;
    }
    reading->error = reply->error;
    finish(reading);
    return false;
}

static void on_part(void *context, const struct pg_reply *reply)
{
    struct reading *reading = context;
    if (!check_reply(reading, reply)) {
        return;
    }
    if (PQntuples(reply->results[0]) == 0) {
        begin_decoding(reading);
        return;
    }
    struct row row = row_at(reply->results[0], 0);
    size_t length;
    const char *bytes = row_bytes(&row, &length);
    buffer_add(&reading->document, bytes, length);
    reading->parts++;
    read_part(reading);
}

static void read_part(struct reading *reading)
{
    if (reading->engine->closing || !check_room(reading)) {
        engine_defer(reading->engine, 0, finish, reading);
        return;
    }
    struct pg_request *request = pg_request_new();
    store_read_part(request, reading->loaded->row.id, reading->parts);
    pg_pool_send(reading->engine->reads, request, on_part, reading);
}

static void on_snapshot(void *context, const struct pg_reply *reply)
{
    struct reading *reading = context;
    struct engine *engine = reading->engine;
    struct group_row row;
    if (!check_reply(reading, reply)) {
        return;
    }
    if (!group_row_read(reply->results[SNAPSHOT_GROUP_ROW], 0, &row)) {
        error_set(&reading->error, ERROR_NOT_FOUND, "the group is no longer retained");
        finish(reading);
        return;
    }
    reading->loaded = loaded_new(engine, &row);
    struct stored_document document = document_read(reply->results[SNAPSHOT_DOCUMENT]);
    if (document.format > SPEC_FORMAT) {
        error_set(&reading->error, ERROR_INTERNAL, "a newer settled has stored this group");
        finish(reading);
        return;
    }
    reading->bindings = memory_string(document.bindings);
    facts_collect(&reading->outcomes, reply->results[SNAPSHOT_OUTCOMES]);
    facts_collect(&reading->commits, reply->results[SNAPSHOT_COMMITS]);
    if (reading->to_run) {
        reading->loaded->legacy = legacy_read(reply->results + SNAPSHOT_LEGACY);
    }
    if (document.text) {
        buffer_add(&reading->document, document.text, document.length);
        begin_decoding(reading);
        return;
    }
    reading->in_line = true;
    DL_APPEND(engine->long_readings, reading);
    if (engine->long_readings == reading) {
        read_part(reading);
    }
}

static void begin(struct reading asked, struct id id)
{
    struct engine *engine = asked.engine;
    struct reading *reading = memory_zeroed(1, sizeof *reading);
    *reading = asked;
    if (engine->closing) {
        engine_defer(engine, 0, finish, reading);
        return;
    }
    struct pg_request *request = pg_request_new();
    store_snapshot(request, id, reading->to_run);
    pg_pool_send(engine->reads, request, on_snapshot, reading);
}

void loaded_read(struct engine *engine, struct id id, loaded_ready *ready, void *context)
{
    begin((struct reading){engine, ready, context}, id);
}

void loaded_read_to_run(struct engine *engine, struct id id, loaded_ready *ready, void *context)
{
    begin((struct reading){engine, ready, context, .to_run = true}, id);
}

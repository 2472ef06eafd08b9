#include "store/group_row.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "json/read.h"

void store_group_row_by_key(struct pg_request *request, const char *key)
{
    pg_request_query(request, SQL(group_by_key, .key = pg_text(key)));
}

void store_group_row_by_id(struct pg_request *request, struct id id)
{
    pg_request_query(request, SQL(group_by_id, .group = pg_id(id)));
}

static void read_identity(struct pg_row *row, struct group_row *group)
{
    size_t length;
    group->id = pg_read_id(row, "id");
    group->key = memory_string(pg_read_text(row, "key"));
    group->correlation_id = memory_string(pg_read_text(row, "correlation_id"));
    group->user = memory_string(pg_read_text(row, "submitter"));
    group->mode = memory_string(pg_read_text(row, "mode"));
    group->queue = memory_string(pg_read_text(row, "queue"));
    group->tenant = memory_string(pg_read_text(row, "tenant"));
    group->sequence = memory_string(pg_read_text(row, "sequence"));
    group->priority = (int32_t)pg_read_integer(row, "priority");
    const char *fingerprint = pg_read_bytes(row, "fingerprint", &length);
    if (length == sizeof group->fingerprint) {
        memcpy(group->fingerprint, fingerprint, length);
    }
    group->accepted_at_us = pg_read_time(row, "accepted_at");
    group->run_at_us = pg_read_time(row, "run_at");
}

static enum reason_code reason_code_of(const char *name)
{
    enum reason_code code = REASON_NONE;
    return reason_code_parse(name, &code) ? code : REASON_NONE;
}

static void read_state(struct pg_row *row, struct group_state *state)
{
    state->round = (uint32_t)pg_read_integer(row, "round");
    verdict_parse(pg_read_text(row, "verdict"), &state->verdict);
    state->reason.code = reason_code_of(pg_read_text(row, "reason_code"));
    state->reason.job = (uint32_t)pg_read_integer_or(row, "reason_job", NO_JOB);
    pg_read_copy(row, "reason_sqlstate", state->reason.sqlstate, sizeof state->reason.sqlstate);
    state->reason.message = memory_string(pg_read_text(row, "reason_message"));
    state->winner = (uint32_t)pg_read_integer_or(row, "winner", NO_JOB);
    state->stopped = pg_read_boolean(row, "stopped");
    state->holds_sequence = pg_read_boolean(row, "holds");
    state->verdict_at_us = pg_read_time(row, "verdict_at");
    state->settled_at_us = pg_read_time(row, "settled_at");
    state->settled = state->settled_at_us != 0;
}

static struct counts read_counts(struct pg_row *row)
{
    return (struct counts){.total = (uint32_t)pg_read_integer(row, "total"),
                           .waiting = (uint32_t)pg_read_integer(row, "waiting"),
                           .running = (uint32_t)pg_read_integer(row, "running"),
                           .fulfilled = (uint32_t)pg_read_integer(row, "fulfilled"),
                           .rejected = (uint32_t)pg_read_integer(row, "rejected"),
                           .cancelled = (uint32_t)pg_read_integer(row, "cancelled"),
                           .applied = (uint32_t)pg_read_integer(row, "applied"),
                           .undone = (uint32_t)pg_read_integer(row, "undone"),
                           .unknown = (uint32_t)pg_read_integer(row, "unknown"),
                           .uncounted = (uint32_t)pg_read_integer(row, "uncounted"),
                           .rows_changed = pg_read_integer(row, "rows_changed"),
                           .table_rows = pg_read_integer(row, "table_rows"),
                           .table_rows_done = pg_read_integer(row, "table_rows_done")};
}

static void read_controls(struct pg_row *row, struct group_row *group)
{
    struct controls *controls = &group->controls;
    controls->abort = reason_code_of(pg_read_text(row, "abort_code"));
    controls->abort_message = memory_string(pg_read_text(row, "abort_message"));
    const char *paused = pg_read_text(row, "paused");
    controls->paused = paused != NULL;
    group->paused_by_crashes = paused && strcmp(paused, "crashes") == 0;
    controls->behind = pg_read_boolean(row, "behind");
    controls->concurrency = (uint32_t)pg_read_integer(row, "concurrency");
    controls->rate = pg_read_double(row, "rate");
    controls->start_at_us = pg_read_time(row, "start_at");
    controls->deadline_at_us = pg_read_time(row, "stop_at");
    group->amendment = memory_string(pg_read_text(row, "amendment"));
    group->revision = (uint32_t)pg_read_integer(row, "revision");
    group->earlier_ms = pg_read_integer(row, "earlier_ms");
    group->grows_by = memory_string(pg_read_text(row, "grows_by"));
}

struct target_names target_names_read(struct pg_row *row, const char *column, struct arena *arena)
{
    struct json array = json_trusted(pg_read_text(row, column));
    struct target_names targets = {0};
    struct json_cursor items = json_open(array);
    for (struct json item; json_next_item(&items, &item);) {
        if (!targets.names) {
            targets.names = arena_array(arena, json_count(array), sizeof *targets.names);
        }
        if (json_type_of(item) == JSON_STRING) {
            targets.names[targets.count++] = json_string(item, arena);
        }
    }
    return targets;
}

bool group_row_read(const PGresult *result, int index, struct group_row *group)
{
    *group = (struct group_row){0};
    if (index >= PQntuples(result)) {
        return false;
    }
    struct pg_row row = pg_row(result, index);
    read_identity(&row, group);
    group->owner = pg_read_integer(&row, "owner");
    group->past_owners = memory_string(pg_read_text(&row, "past_owners"));
    group->live = memory_string(pg_read_text(&row, "live"));
    group->new_controls = pg_read_boolean(&row, "ordered");
    group->unserved_target = memory_string(pg_read_text(&row, "unserved_target"));
    read_state(&row, &group->state);
    group->counts = read_counts(&row);
    read_controls(&row, group);
    group->head = sequence_head_read(&row);
    group->awaited_key = memory_string(pg_read_text(&row, "awaited_key"));
    group->follow_ups = memory_string(pg_read_text(&row, "follow_ups"));
    group->erased = memory_string(pg_read_text(&row, "erased"));
    group->targets = target_names_read(&row, "target_names", &group->arena);
    return true;
}

bool group_row_find(const struct pg_reply *reply, struct group_row *group)
{
    return group_row_read(pg_result(reply, &sql_group_by_key, &sql_group_by_id), 0, group);
}

struct group_status group_status_read(const PGresult *result, int index)
{
    struct pg_row row = pg_row(result, index);
    return (struct group_status){.found = pg_read_boolean(&row, "found"),
                                 .round = (uint32_t)pg_read_integer(&row, "round"),
                                 .decided = pg_read_boolean(&row, "decided"),
                                 .stopped = pg_read_boolean(&row, "stopped"),
                                 .settled = pg_read_boolean(&row, "settled"),
                                 .new_controls = pg_read_boolean(&row, "ordered")};
}

void group_row_take_controls(struct group_row *group, struct group_row *from)
{
    free((char *)group->controls.abort_message);
    group->controls = from->controls;
    group->paused_by_crashes = from->paused_by_crashes;
    from->controls.abort_message = NULL;
    free(group->amendment);
    group->amendment = from->amendment;
    from->amendment = NULL;
    group->revision = from->revision;
    group->run_at_us = from->run_at_us;
    group->earlier_ms = from->earlier_ms;
}

void group_row_clear(struct group_row *group)
{
    free(group->key);
    free(group->correlation_id);
    free(group->user);
    free(group->mode);
    free(group->queue);
    free(group->tenant);
    free(group->sequence);
    sequence_head_clear(&group->head);
    free(group->past_owners);
    free(group->live);
    free(group->unserved_target);
    free(group->amendment);
    free(group->awaited_key);
    free(group->follow_ups);
    free(group->erased);
    free(group->grows_by);
    arena_free(&group->arena);
    free(group->state.reason.message);
    free((char *)group->controls.abort_message);
    *group = (struct group_row){0};
}

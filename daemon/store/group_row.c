#include "store/group_row.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void store_group_row_by_key(struct pg_request *request, const char *key)
{
    store_add(request, SELECT_GROUP_ROWS
              " WHERE s.key = $1 UNION ALL " SELECT_GROUP_ROW_COLUMNS ", r.erased, r.target_names"
              " FROM settle.spec s JOIN settle.key_record r USING (id),"
              " jsonb_populate_record(NULL::settle.progress, to_jsonb(r)) p WHERE s.key = $1");
    pg_bind_text(request, key);
}

void store_group_row_by_id(struct pg_request *request, struct id id)
{
    store_add(request, SELECT_GROUP_ROWS " WHERE s.id = $1");
    bind_id(request, id);
}

void store_read_barrier(struct pg_request *request)
{
    store_add(request, "SELECT settle.read_barrier()");
}

void store_journal_barrier(struct pg_request *request, struct id group)
{
    store_add(request, "SELECT CASE WHEN EXISTS (SELECT FROM settle.progress"
                       "  WHERE id = $1 AND settled_at IS NULL)"
                       " AND (SELECT true FROM settle.journal_range WHERE group_id = $1"
                       "  ORDER BY last LIMIT 1)"
                       " THEN settle.barrier() ELSE settle.read_barrier() END");
    bind_id(request, group);
}

static void read_identity(struct row *row, struct group_row *group_row)
{
    size_t length;
    group_row->id = row_id(row);
    group_row->key = memory_string(row_text(row));
    group_row->correlation_id = memory_string(row_text(row));
    group_row->user = memory_string(row_text(row));
    group_row->mode = memory_string(row_text(row));
    group_row->queue = memory_string(row_text(row));
    group_row->priority = (int32_t)row_integer(row);
    const char *fingerprint = row_bytes(row, &length);
    if (length == sizeof group_row->fingerprint) {
        memcpy(group_row->fingerprint, fingerprint, length);
    }
    group_row->accepted_at_us = row_time(row);
    group_row->run_at_us = row_time(row);
}

static enum reason_code read_reason_code(struct row *row)
{
    enum reason_code code = REASON_NONE;
    return reason_code_parse(row_text(row), &code) ? code : REASON_NONE;
}

static void read_state(struct row *row, struct group_state *state)
{
    state->round = (uint32_t)row_integer(row);
    verdict_parse(row_text(row), &state->verdict);
    state->reason.code = read_reason_code(row);
    state->reason.job = (uint32_t)row_integer_or(row, NO_JOB);
    row_copy(row, state->reason.sqlstate, sizeof state->reason.sqlstate);
    state->reason.message = memory_string(row_text(row));
    state->winner = (uint32_t)row_integer_or(row, NO_JOB);
    state->stopped = row_boolean(row);
    state->verdict_at_us = row_time(row);
    state->settled_at_us = row_time(row);
    state->settled = state->settled_at_us != 0;
}

static void read_counts(struct row *row, struct counts *counts)
{
    uint32_t *const members[] = {&counts->total,     &counts->waiting,  &counts->running,
                                 &counts->fulfilled, &counts->rejected, &counts->cancelled,
                                 &counts->applied,   &counts->undone,   &counts->unknown};
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        *members[i] = (uint32_t)row_integer(row);
    }
}

static void read_controls(struct row *row, struct group_row *group_row)
{
    struct controls *controls = &group_row->controls;
    controls->abort = read_reason_code(row);
    controls->abort_message = memory_string(row_text(row));
    const char *paused = row_text(row);
    controls->paused = paused != NULL;
    group_row->paused_by_crashes = paused && strcmp(paused, "crashes") == 0;
    controls->concurrency = (uint32_t)row_integer(row);
    controls->rate = row_double(row);
    controls->start_at_us = row_time(row);
    controls->deadline_at_us = row_time(row);
    group_row->amendment = memory_string(row_text(row));
}

bool group_row_read(const PGresult *result, int index, struct group_row *group_row)
{
    *group_row = (struct group_row){0};
    if (index >= PQntuples(result)) {
        return false;
    }
    struct row row = row_at(result, index);
    read_identity(&row, group_row);
    group_row->owner = row_integer(&row);
    group_row->past_owners = memory_string(row_text(&row));
    group_row->live = memory_string(row_text(&row));
    group_row->ordered = row_boolean(&row);
    group_row->unserved_target = memory_string(row_text(&row));
    read_state(&row, &group_row->state);
    read_counts(&row, &group_row->counts);
    read_controls(&row, group_row);
    group_row->erased = memory_string(row_text(&row));
    group_row->targets = memory_string(row_text(&row));
    return true;
}

void group_row_take_controls(struct group_row *group_row, struct group_row *from)
{
    free((char *)group_row->controls.abort_message);
    group_row->controls = from->controls;
    group_row->paused_by_crashes = from->paused_by_crashes;
    from->controls.abort_message = NULL;
    free(group_row->amendment);
    group_row->amendment = from->amendment;
    from->amendment = NULL;
}

bool group_row_is_stopping(const struct group_row *group_row, int64_t now_us)
{
    const struct controls *controls = &group_row->controls;
    return controls->abort != REASON_NONE ||
           (controls->deadline_at_us != 0 && controls->deadline_at_us <= now_us);
}

void group_row_clear(struct group_row *group_row)
{
    free(group_row->key);
    free(group_row->correlation_id);
    free(group_row->user);
    free(group_row->mode);
    free(group_row->queue);
    free(group_row->past_owners);
    free(group_row->live);
    free(group_row->unserved_target);
    free(group_row->amendment);
    free(group_row->erased);
    free(group_row->targets);
    free(group_row->state.reason.message);
    free((char *)group_row->controls.abort_message);
    *group_row = (struct group_row){0};
}

#include "store/head.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void store_head_by_key(struct pg_request *request, const char *key)
{
    store_add(request, SELECT_HEADS
              " WHERE s.key = $1 UNION ALL " SELECT_HEAD_COLUMNS ", r.erased, r.target_names"
              " FROM settle.spec s JOIN settle.key_record r USING (id),"
              " jsonb_populate_record(NULL::settle.progress, to_jsonb(r)) p WHERE s.key = $1");
    pg_bind_text(request, key);
}

void store_head_by_id(struct pg_request *request, struct id id)
{
    store_add(request, SELECT_HEADS " WHERE s.id = $1");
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

static void read_identity(struct row *row, struct head *head)
{
    size_t length;
    head->id = row_id(row);
    head->key = memory_string(row_text(row));
    head->correlation_id = memory_string(row_text(row));
    head->user = memory_string(row_text(row));
    head->mode = memory_string(row_text(row));
    head->queue = memory_string(row_text(row));
    head->priority = (int32_t)row_integer(row);
    const char *fingerprint = row_bytes(row, &length);
    if (length == sizeof head->fingerprint) {
        memcpy(head->fingerprint, fingerprint, length);
    }
    head->accepted_at_us = row_time(row);
    head->run_at_us = row_time(row);
}

static enum reason_code read_reason_code(struct row *row)
{
    enum reason_code code = REASON_NONE;
    return reason_code_parse(row_text(row), &code) ? code : REASON_NONE;
}

static void read_standing(struct row *row, struct standing *standing)
{
    standing->round = (uint32_t)row_integer(row);
    verdict_parse(row_text(row), &standing->verdict);
    standing->reason.code = read_reason_code(row);
    standing->reason.job = (uint32_t)row_integer_or(row, NO_JOB);
    row_copy(row, standing->reason.sqlstate, sizeof standing->reason.sqlstate);
    standing->reason.message = memory_string(row_text(row));
    standing->winner = (uint32_t)row_integer_or(row, NO_JOB);
    standing->stopped = row_boolean(row);
    standing->verdict_at_us = row_time(row);
    standing->settled_at_us = row_time(row);
    standing->settled = standing->settled_at_us != 0;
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

static void read_orders(struct row *row, struct head *head)
{
    struct orders *orders = &head->orders;
    orders->abort = read_reason_code(row);
    orders->abort_message = memory_string(row_text(row));
    const char *paused = row_text(row);
    orders->paused = paused != NULL;
    head->paused_by_crashes = paused && strcmp(paused, "crashes") == 0;
    orders->concurrency = (uint32_t)row_integer(row);
    orders->rate = row_double(row);
    orders->start_at_us = row_time(row);
    orders->deadline_at_us = row_time(row);
    head->amendment = memory_string(row_text(row));
}

bool head_read(const PGresult *result, int index, struct head *head)
{
    *head = (struct head){0};
    if (index >= PQntuples(result)) {
        return false;
    }
    struct row row = row_at(result, index);
    read_identity(&row, head);
    head->owner = row_integer(&row);
    head->past_owners = memory_string(row_text(&row));
    head->live = memory_string(row_text(&row));
    head->ordered = row_boolean(&row);
    head->unserved_target = memory_string(row_text(&row));
    read_standing(&row, &head->standing);
    read_counts(&row, &head->counts);
    read_orders(&row, head);
    head->erased = memory_string(row_text(&row));
    head->targets = memory_string(row_text(&row));
    return true;
}

void head_take_orders(struct head *head, struct head *from)
{
    free((char *)head->orders.abort_message);
    head->orders = from->orders;
    head->paused_by_crashes = from->paused_by_crashes;
    from->orders.abort_message = NULL;
    free(head->amendment);
    head->amendment = from->amendment;
    from->amendment = NULL;
}

bool head_is_stopping(const struct head *head, int64_t now_us)
{
    const struct orders *orders = &head->orders;
    return orders->abort != REASON_NONE ||
           (orders->deadline_at_us != 0 && orders->deadline_at_us <= now_us);
}

void head_clear(struct head *head)
{
    free(head->key);
    free(head->correlation_id);
    free(head->user);
    free(head->mode);
    free(head->queue);
    free(head->past_owners);
    free(head->live);
    free(head->unserved_target);
    free(head->amendment);
    free(head->erased);
    free(head->targets);
    free(head->standing.reason.message);
    free((char *)head->orders.abort_message);
    *head = (struct head){0};
}

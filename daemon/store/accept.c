#include "store/accept.h"

#include "base/memory.h"
#include "protocol/spec_json.h"

static const char accept_sql[] =
    "WITH new AS ("
    " INSERT INTO settle.spec (id, accepted_at, run_at, format, key, correlation_id, submitter,"
    "  mode, fingerprint, bindings, document)"
    " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)"
    " ON CONFLICT (key) DO NOTHING RETURNING id)"
    " INSERT INTO settle.progress (id, owner, start_at, stop_at, due, retain_ms, rate, concurrency,"
    "  priority, total, waiting, queue, signals, tethers)"
    " SELECT id, $12, $13, $14, $15, $16, $17, $18, $19, $20, $20, $21, $22, $23 FROM new";

static const char attach_sql[] =
    "WITH same AS (SELECT id, correlation_id FROM settle.spec"
    "  WHERE key = $1 AND fingerprint = $2 AND ($3 OR submitter = $4)),"
    " tethered AS (UPDATE settle.progress p SET tethers = p.tethers || $6::bigint FROM same"
    "  WHERE $6::bigint IS NOT NULL AND p.id = same.id AND p.settled_at IS NULL"
    "   AND NOT coalesce($6 = ANY (p.tethers), false))"
    " INSERT INTO settle.attachment (group_id, correlation_id)"
    " SELECT id, $5 FROM same WHERE correlation_id <> $5 ON CONFLICT DO NOTHING";

void store_part(struct pg_request *request, struct id group, const struct request *submit,
                uint32_t part)
{
    size_t offset = (size_t)part * DOCUMENT_PART_SIZE;
    size_t left = submit->document_length - offset;
    store_add(request, "INSERT INTO settle.spec_part (group_id, part, bytes) VALUES ($1, $2, $3)");
    bind_id(request, group);
    pg_bind_integer(request, part);
    pg_bind_binary(request, submit->document + offset,
                   left < DOCUMENT_PART_SIZE ? left : DOCUMENT_PART_SIZE);
}

void store_forget_parts(struct pg_request *request, struct id group)
{
    store_add(request, "DELETE FROM settle.spec_part WHERE group_id = $1");
    bind_id(request, group);
}

static void bind_spec(struct pg_request *request, const struct head *head,
                      const struct request *submit)
{
    CLEANUP(buffer_free) struct buffer bindings = {0};
    spec_bindings_to_json(submit->spec, &bindings);
    bind_id(request, head->id);
    bind_time(request, head->accepted_at_us);
    bind_time(request, head->run_at_us);
    pg_bind_integer(request, SPEC_FORMAT);
    pg_bind_text(request, head->key);
    pg_bind_text(request, head->correlation_id);
    pg_bind_text(request, head->user);
    pg_bind_text(request, head->mode);
    pg_bind_binary(request, head->fingerprint, sizeof head->fingerprint);
    pg_bind_text(request, bindings.data);
    if (submit->document_length <= DOCUMENT_INLINE_MAX) {
        pg_bind_binary(request, submit->document, submit->document_length);
    } else {
        pg_bind_text(request, NULL);
    }
}

static void bind_unless_empty(struct pg_request *request, struct buffer *list)
{
    if (list->length > 0) {
        bind_list(request, list);
    } else {
        pg_bind_text(request, NULL);
    }
}

void store_accept(struct pg_request *request, const struct head *head, const struct request *submit,
                  int64_t tether)
{
    const struct spec *spec = submit->spec;
    store_add(request, accept_sql);
    bind_spec(request, head, submit);
    bind_optional(request, head->owner != 0, head->owner);
    bind_time(request, head->orders.start_at_us);
    bind_time(request, head->orders.deadline_at_us);
    bind_boolean(request, head->orders.start_at_us <= head->accepted_at_us);
    bind_optional(request, spec->retain_ms != SPEC_RETAIN_FOREVER, spec->retain_ms);
    bind_double(request, spec->rate);
    pg_bind_integer(request, spec->concurrency);
    pg_bind_integer(request, spec->priority);
    pg_bind_integer(request, spec->job_count);
    pg_bind_text(request, spec->queue);

    struct buffer list = {0};
    for (uint32_t i = 0; i < spec->signal_count; i++) {
        list_add_text(&list, spec->signals[i]);
    }
    bind_unless_empty(request, &list);
    if (tether != 0) {
        list_add_integer(&list, tether);
    }
    bind_unless_empty(request, &list);
}

void store_attach(struct pg_request *request, const struct request *submit,
                  const char *correlation_id, int64_t tether)
{
    store_add(request, attach_sql);
    pg_bind_text(request, submit->spec->key);
    pg_bind_binary(request, submit->spec->fingerprint, sizeof submit->spec->fingerprint);
    bind_boolean(request, submit->admin);
    pg_bind_text(request, submit->user);
    pg_bind_text(request, correlation_id);
    bind_optional(request, tether != 0, tether);
}

#include "store/accept.h"

#include "base/memory.h"
#include "protocol/spec_json.h"
#include "store/accept.sql.h"

/* The home gives the times, since its clock may have stepped since the daemon last read it. */
#define INSERT_SPEC                                                                                \
    "WITH new AS (INSERT INTO settle.spec (accepted_at, id, astray, run_at, format, key,"          \
    "  correlation_id, submitter, mode, fingerprint, bindings, document)"
#define IS_ASTRAY(id_time) "abs(date_part('epoch', " id_time " - now())) > 600"
#define INSERT_PROGRESS                                                                            \
    " ON CONFLICT (key) DO NOTHING RETURNING id, greatest(run_at, now()) AS start_at)"             \
    " INSERT INTO settle.progress (id, start_at, due, owner, stop_at, retain_ms, rate,"            \
    "  concurrency, priority, total, waiting, queue, signals, tethers, retain_stated,"             \
    "  targets)"                                                                                   \
    " SELECT id, start_at, start_at = now(),"
#define RETURNING_TIMES " RETURNING id, now(), start_at, stop_at, owner"

/* clang-format off */
static const struct rowset_sql accept_sql = {
    .for_one = INSERT_SPEC
    " VALUES (now(), $1, " IS_ASTRAY("$2::timestamptz") ", $3, $4::int, $5, $6, $7, $8, $9, $10,"
    "  $11)" INSERT_PROGRESS
    "  CASE WHEN start_at = now() THEN $12::bigint END, start_at + $13::bigint * interval '1 ms',"
    "  $14, $15, $16, $17, $18, $18, $19, $20::text::text[], $21::text::bigint[], $22,"
    "  $23::text::text[]"
    " FROM new" RETURNING_TIMES,
    .for_many = INSERT_SPEC
    " SELECT now(), unnest($1::uuid[]), " IS_ASTRAY("unnest($2::timestamptz[])") ","
    "  unnest($3::timestamptz[]), unnest($4::int[]), unnest($5::text[]), unnest($6::text[]),"
    "  unnest($7::text[]), unnest($8::text[]), unnest($9::bytea[]), unnest($10::text[]),"
    "  unnest($11::bytea[])" INSERT_PROGRESS
    "  CASE WHEN start_at = now() THEN ($12::bigint[])[i] END,"
    "  start_at + ($13::bigint[])[i] * interval '1 ms', ($14::bigint[])[i], ($15::float8[])[i],"
    "  ($16::int[])[i], ($17::int[])[i], ($18::int[])[i], ($18)[i], ($19::text[])[i],"
    "  ($20::text[])[i]::text[], ($21::text[])[i]::bigint[], ($22::bool[])[i],"
    "  ($23::text[])[i]::text[]"
    " FROM (SELECT *, array_position($1, id) AS i FROM new OFFSET 0) placed" RETURNING_TIMES,
};
/* clang-format on */

static const char attach_sql[] =
    "WITH same AS (SELECT id, correlation_id FROM settle.spec"
    "  WHERE key = $1 AND fingerprint = $2 AND ($3 OR submitter = $4)"
    "  AND EXISTS (SELECT FROM settle.progress p WHERE p.id = spec.id AND NOT p.pruning)),"
    " tethered AS (UPDATE settle.progress p SET tethers = p.tethers || $6::bigint FROM same"
    "  WHERE $6::bigint IS NOT NULL AND p.id = same.id AND p.settled_at IS NULL"
    "   AND NOT coalesce($6 = ANY (p.tethers), false)),"
    " fresh AS (SELECT id,"
    "   (SELECT count(*) FROM settle.attachment WHERE group_id = same.id) < $7::int AS fits"
    "  FROM same WHERE correlation_id <> $5 AND NOT EXISTS ("
    "   SELECT FROM settle.attachment WHERE group_id = same.id AND correlation_id = $5)),"
    " noted AS (INSERT INTO settle.attachment (group_id, correlation_id)"
    "  SELECT id, $5 FROM fresh WHERE fits ON CONFLICT DO NOTHING)"
    " SELECT EXISTS (SELECT FROM fresh WHERE NOT fits) FROM same";

void store_part(struct pg_request *request, struct id group, const struct request *submit,
                uint32_t part)
{
    size_t offset = (size_t)part * DOCUMENT_PART_SIZE;
    size_t left = submit->document_length - offset;
    size_t length = left < DOCUMENT_PART_SIZE ? left : DOCUMENT_PART_SIZE;
    pg_request_query(request, SQL(write_part, .group = pg_id(group), .part = pg_integer(part),
                                  .bytes = pg_bytes(submit->document + offset, length)));
}

void store_forget_parts(struct pg_request *request, struct id group)
{
    store_add(request, "DELETE FROM settle.spec_part WHERE group_id = $1");
    bind_id(request, group);
}

static void add_spec(struct rowset *set, const struct group_row *group_row,
                     const struct request *submit)
{
    CLEANUP(buffer_free) struct buffer bindings = {0};
    bool in_parts = submit->document_length > DOCUMENT_INLINE_MAX;
    spec_bindings_to_json(submit->spec, &bindings);
    rowset_id(set, group_row->id);
    rowset_time(set, id_time_us(group_row->id));
    rowset_time(set, group_row->run_at_us);
    rowset_integer(set, true, SPEC_FORMAT);
    rowset_text(set, group_row->key);
    rowset_text(set, group_row->correlation_id);
    rowset_text(set, group_row->user);
    rowset_text(set, group_row->mode);
    rowset_bytes(set, group_row->fingerprint, sizeof group_row->fingerprint);
    rowset_text(set, bindings.data);
    rowset_bytes(set, in_parts ? NULL : submit->document, submit->document_length);
}

static void add_list(struct rowset *set, struct buffer *list)
{
    if (list->length > 0) {
        buffer_add_char(list, '}');
    }
    rowset_text(set, list->data);
    buffer_free(list);
}

void store_accept(struct rowset *set, const struct group_row *group_row,
                  const struct request *submit, int64_t tether)
{
    const struct spec *spec = submit->spec;
    rowset_begin_row(set, &accept_sql);
    add_spec(set, group_row, submit);
    rowset_bigint(set, group_row->owner != 0, group_row->owner);
    rowset_bigint(set, spec->deadline_ms != 0, spec->deadline_ms);
    rowset_bigint(set, spec->retain_ms != SPEC_RETAIN_FOREVER, spec->retain_ms);
    rowset_double(set, spec->rate);
    rowset_integer(set, true, (int32_t)spec->concurrency);
    rowset_integer(set, true, spec->priority);
    rowset_integer(set, true, (int32_t)spec->job_count);
    rowset_text(set, spec->queue);

    struct buffer list = {0};
    for (uint32_t i = 0; i < spec->signal_count; i++) {
        list_add_text(&list, spec->signals[i]);
    }
    add_list(set, &list);
    if (tether != 0) {
        list_add_integer(&list, tether);
    }
    add_list(set, &list);
    rowset_boolean(set, spec->retain_stated);
    for (uint32_t i = 0; i < spec->target_count; i++) {
        list_add_text(&list, spec->targets[i]);
    }
    buffer_add_string(&list, list.length ? "" : "{");
    add_list(set, &list);
}

bool accepted_read(const PGresult *result, struct group_row *group_row)
{
    struct row row;
    if (!result_find_id(result, group_row->id, &row)) {
        return false;
    }
    group_row->accepted_at_us = row_time(&row);
    group_row->controls.start_at_us = row_time(&row);
    group_row->controls.deadline_at_us = row_time(&row);
    group_row->owner = row_integer(&row);
    return true;
}

void store_attach(struct pg_request *request, const struct request *submit,
                  const uint8_t fingerprint[SPEC_FINGERPRINT_SIZE], int64_t tether)
{
    store_add(request, attach_sql);
    pg_bind_text(request, submit->spec->key);
    pg_bind_binary(request, fingerprint, SPEC_FINGERPRINT_SIZE);
    bind_boolean(request, submit->admin);
    pg_bind_text(request, submit->user);
    pg_bind_text(request, submit->spec->correlation_id);
    bind_optional(request, tether != 0, tether);
    pg_bind_integer(request, ATTACHMENTS_MAX);
}

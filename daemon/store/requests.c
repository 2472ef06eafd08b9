#include "store/requests.h"

void store_advance_floor(struct pg_request *request, struct floor from)
{
    store_add(request, "SELECT * FROM settle.advance_floor($1, $2, $3)");
    pg_bind_integer(request, from.lowest);
    pg_bind_integer(request, from.mark);
    pg_bind_integer(request, from.mark_xid);
}

struct floor floor_read(const PGresult *result)
{
    struct row row = row_at(result, 0);
    struct floor found = {.lowest = row_integer(&row)};
    found.mark = row_integer(&row);
    found.mark_xid = row_integer(&row);
    return found;
}

void store_filers_are_committing(struct pg_request *request)
{
    store_add(request, "SELECT settle.filers_are_committing()");
}

void store_claim_requests(struct pg_request *request, int64_t node, int64_t lowest,
                          struct buffer *held, size_t room, size_t room_bytes, int64_t wait_ms)
{
    store_add(request, "SELECT id, role, method = 'abort', key, argument,"
                       " settle.is_unserved(passed_by, passed_at, $6)"
                       " FROM settle.claim_requests($1, $2, $3, $4, $5, $6)");
    pg_bind_integer(request, node);
    pg_bind_integer(request, lowest);
    bind_list(request, held);
    pg_bind_integer(request, (int64_t)room);
    pg_bind_integer(request, (int64_t)room_bytes);
    pg_bind_integer(request, wait_ms);
}

struct filed filed_read(const PGresult *result, int index)
{
    struct row row = row_at(result, index);
    struct filed filed;
    filed.id = row_integer(&row);
    filed.role = row_text(&row);
    filed.is_abort = row_boolean(&row);
    filed.key = row_text(&row);
    filed.argument = row_text(&row);
    filed.unserved = row_boolean(&row);
    return filed;
}

void store_request_handled(struct pg_request *request, int64_t id, bool replayed,
                           const char *differs, const struct error *error)
{
    store_add(request,
              "UPDATE settle.request SET handled_at = clock_timestamp(), replayed = $2,"
              " error_code = $3, error_message = $4, differs = $5,"
              " argument = CASE WHEN method = 'abort' OR $3::text IS NOT NULL THEN argument END"
              " WHERE id = $1 AND handled_at IS NULL");
    pg_bind_integer(request, id);
    bind_boolean(request, replayed);
    pg_bind_text(request, error ? error_code_name(error->code) : NULL);
    pg_bind_text(request, error ? error->message : NULL);
    pg_bind_text(request, differs);
}

void store_pass_request(struct pg_request *request, int64_t node, int64_t id, const char *why)
{
    store_add(request, "SELECT settle.pass_request($1, $2, $3)");
    pg_bind_integer(request, node);
    pg_bind_integer(request, id);
    pg_bind_text(request, why);
}

void store_reconsider_requests(struct pg_request *request, int64_t node)
{
    store_add(request,
              "UPDATE settle.request SET passed_by = array_remove(passed_by, $1)"
              " WHERE handled_at IS NULL AND passed_by IS NOT NULL AND $1 = ANY (passed_by)");
    pg_bind_integer(request, node);
}

void store_peers_targets(struct pg_request *request, int64_t node)
{
    store_add(request, "SELECT unnest(targets) FROM settle.live_targets WHERE node <> $1"
                       " EXCEPT SELECT unnest(settle.targets_of($1))");
    pg_bind_integer(request, node);
}

#include "store/inbox.h"

struct request_row request_row_read(const PGresult *result, int index)
{
    struct pg_row row = pg_row(result, index);
    return (struct request_row){.id = pg_read_integer(&row, "id"),
                                .role = pg_read_text(&row, "role"),
                                .is_abort = pg_read_boolean(&row, "is_abort"),
                                .key = pg_read_text(&row, "key"),
                                .sequence = pg_read_text(&row, "sequence"),
                                .argument = pg_read_text(&row, "argument"),
                                .unserved = pg_read_boolean(&row, "unserved")};
}

void store_request_handled(struct pg_request *request, int64_t id, bool replayed,
                           const char *differs, const struct error *error)
{
    pg_request_query(
        request,
        SQL(mark_request_handled, .id = pg_bigint(id), .replayed = pg_boolean(replayed),
            .error_code = pg_text(error ? error_code_name(error->code) : NULL),
            .error_message = pg_text(error ? error->message : NULL), .differs = pg_text(differs)));
}

void store_advance_watermark(struct pg_request *request, struct watermark from)
{
    pg_request_query(request,
                     SQL(advance_watermark, .lowest = pg_bigint(from.lowest),
                         .mark = pg_bigint(from.mark), .mark_xid = pg_bigint(from.mark_xid)));
}

struct watermark watermark_read(const struct pg_reply *reply)
{
    struct pg_row row = pg_first_row(reply, &sql_advance_watermark);
    return (struct watermark){.lowest = pg_read_integer(&row, "lowest"),
                              .mark = pg_read_integer(&row, "mark"),
                              .mark_xid = pg_read_integer(&row, "mark_xid")};
}

#include "store/notifications.h"

const char *const channel_names[CHANNEL_COUNT] = {[CHANNEL_NEWS] = "settle",
                                                  [CHANNEL_INBOX] = "settle_inbox",
                                                  [CHANNEL_EVENTS] = "settle_events"};

static const char take_sql[] =
    "WITH taken AS (DELETE FROM settle.relay WHERE node = $1 AND id = ANY (ARRAY("
    "  SELECT id FROM settle.relay WHERE node = $1 AND id > $2 ORDER BY id LIMIT $3)) RETURNING *)"
    " SELECT id, sender, items FROM taken ORDER BY id";

void store_listen(struct pg_request *request)
{
    store_add(request, "LISTEN settle");
    store_add(request, "LISTEN settle_inbox");
    store_add(request, "LISTEN settle_events");
}

void store_relay(struct pg_request *request, int64_t instance, const char *items)
{
    store_add(request, "SELECT settle.relay_to_peers($1, $2)");
    pg_bind_integer(request, instance);
    pg_bind_text(request, items);
}

void store_take_messages(struct pg_request *request, int64_t node, int64_t after, int64_t limit)
{
    store_add(request, take_sql);
    pg_bind_integer(request, node);
    pg_bind_integer(request, after);
    pg_bind_integer(request, limit);
}

struct message message_read(const PGresult *result, int index)
{
    struct row row = row_at(result, index);
    struct message message = {.id = row_integer(&row)};
    message.sender = row_integer(&row);
    message.items = row_text(&row);
    return message;
}

void store_begin_watching(struct pg_request *request, int64_t node)
{
    store_add(request, "WITH marked AS (UPDATE settle.node SET watching = true WHERE id = $1)"
                       " SELECT count(*) FROM settle.node n"
                       " WHERE id <> $1 AND NOT retired AND ending IS NULL");
    pg_bind_integer(request, node);
}

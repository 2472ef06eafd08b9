#include "store/notifications.h"

void store_notify(struct pg_request *request, const char *channel, const char *payload)
{
    store_add(request, "SELECT pg_notify($1, $2)");
    pg_bind_text(request, channel);
    pg_bind_text(request, payload);
}

void store_begin_watching(struct pg_request *request, int64_t node)
{
    store_add(request, "WITH marked AS (UPDATE settle.node SET watching = true WHERE id = $1)"
                       " SELECT count(*) FROM settle.node n"
                       " WHERE id <> $1 AND NOT retired AND ending IS NULL");
    pg_bind_integer(request, node);
}

#include "store/notifications.h"

const char *const channel_names[CHANNEL_COUNT] = {[CHANNEL_CHANGES] = "settle",
                                                  [CHANNEL_INBOX] = "settle_inbox",
                                                  [CHANNEL_EVENTS] = "settle_events"};

void store_listen(struct pg_request *request)
{
    pg_request_query(request, SQL(listen_for_changes));
    pg_request_query(request, SQL(listen_for_requests));
    pg_request_query(request, SQL(listen_for_events));
}

struct message message_read(const PGresult *result, int index)
{
    struct pg_row row = pg_row(result, index);
    return (struct message){.id = pg_read_integer(&row, "id"),
                            .sender = pg_read_integer(&row, "sender"),
                            .items = pg_read_text(&row, "items")};
}

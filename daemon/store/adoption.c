#include "store/adoption.h"

#include <stdlib.h>

#include "base/memory.h"
#include "json/write.h"

void store_outlook(struct pg_request *request, int64_t node)
{
    pg_request_query(request, SQL(waiting_ranks, .node = pg_bigint(node)));
    pg_request_query(request, SQL(next_wake, .node = pg_bigint(node)));
}

struct ticket ticket_read(const PGresult *result, int index)
{
    struct pg_row row = pg_row(result, index);
    uint32_t deferrals = (uint32_t)pg_read_integer(&row, "deferrals");
    return (struct ticket){.queue = pg_read_text(&row, "queue"),
                           .targets = pg_read_text(&row, "line_targets"),
                           .deferred = deferrals > 0,
                           .deferrals = deferrals,
                           .priority = (int32_t)pg_read_integer(&row, "priority")};
}

struct outlook outlook_read(const struct pg_reply *reply)
{
    const PGresult *ranks = pg_result(reply, &sql_waiting_ranks);
    struct pg_row wake = pg_first_row(reply, &sql_next_wake);
    struct outlook outlook = {.rank_count = (size_t)PQntuples(ranks),
                              .wake_at_us = pg_read_time(&wake, "wake_at"),
                              .overdue = pg_read_boolean(&wake, "overdue")};
    outlook.ranks = memory_zeroed(outlook.rank_count + 1, sizeof *outlook.ranks);
    for (size_t i = 0; i < outlook.rank_count; i++) {
        outlook.ranks[i] = ticket_read(ranks, (int)i);
    }
    return outlook;
}

void outlook_clear(struct outlook *outlook)
{
    free(outlook->ranks);
    *outlook = (struct outlook){0};
}

static void put_rank(struct buffer *out, const struct rank_offer *rank)
{
    json_begin_object(out, NULL);
    json_put_string(out, "queue", rank->ticket.queue);
    json_put_string(out, "targets", rank->ticket.targets);
    json_put_boolean(out, "deferred", rank->ticket.deferred);
    json_put_integer(out, "priority", rank->ticket.priority);
    json_put_string(out, "after", rank->ticket.tenant);
    json_put_integer(out, "room", rank->room);
    json_put_integer(out, "tenants", rank->tenants);
    json_put_integer(out, "room_of_each", rank->room_of_each);
    json_put_boolean(out, "yields", rank->yields);
    json_begin_object(out, "rooms");
    for (size_t i = 0; i < rank->party_count; i++) {
        json_put_integer(out, rank->parties[i].tenant, rank->parties[i].room);
    }
    json_end_object(out);
    json_end_object(out);
}

void store_adopt(struct pg_request *request, int64_t node, const struct offer *offer)
{
    CLEANUP(buffer_free) struct buffer ranks = {0};
    json_begin_array(&ranks, NULL);
    for (size_t i = 0; i < offer->rank_count; i++) {
        put_rank(&ranks, &offer->ranks[i]);
    }
    json_end_array(&ranks);
    if (offer->wakes) {
        pg_request_query(request, SQL(wake_groups, .node = pg_bigint(node)));
    }
    pg_request_query(request, SQL(adopt_groups, .node = pg_bigint(node),
                                  .urgent_room = pg_integer(offer->urgent_room),
                                  .room = pg_integer(offer->room), .offers = pg_text(ranks.data)));
    pg_request_query(request, SQL(adopted_groups));
    store_outlook(request, node);
}

struct visit visit_read(const PGresult *result, int index)
{
    struct pg_row row = pg_row(result, index);
    return (struct visit){.rank = (uint32_t)pg_read_integer(&row, "offer_number"),
                          .tenant = pg_read_text(&row, "visited"),
                          .more = pg_read_boolean(&row, "more")};
}

void store_adopt_own(struct pg_request *request, int64_t node, const struct buffer *own,
                     uint32_t urgent_room, uint32_t room)
{
    pg_request_query(request,
                     SQL(adopt_own, .node = pg_bigint(node), .own = pg_array(own),
                         .urgent_room = pg_integer(urgent_room), .room = pg_integer(room)));
    pg_request_query(request, SQL(adopted_groups));
}

struct own_state own_state_read(const PGresult *result, int index)
{
    struct pg_row row = pg_row(result, index);
    return (struct own_state){.id = pg_read_id(&row, "id"),
                              .has_owner = pg_read_boolean(&row, "has_owner"),
                              .paused = pg_read_boolean(&row, "paused"),
                              .stopping = pg_read_boolean(&row, "stopping"),
                              .start_at_us = pg_read_time(&row, "start_at"),
                              .queue = pg_read_text(&row, "queue"),
                              .queue_paused = pg_read_boolean(&row, "queue_paused"),
                              .queue_lacks_owner = pg_read_boolean(&row, "queue_lacks_owner"),
                              .missing_target = pg_read_text(&row, "missing_target"),
                              .holder = pg_read_text(&row, "holder"),
                              .unowned_head = pg_read_text(&row, "unowned_head"),
                              .has_service = pg_read_boolean(&row, "has_service")};
}

#include "calls/schedule/inquiry.h"

#include <string.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/memory.h"

#define YEAR_US (INT64_C(366) * 24 * 3600 * US_PER_SECOND)

struct pg_value inquiry_user(const struct call *call)
{
    return pg_text(call->request->admin ? NULL : call->request->user);
}

void inquiry_log(const struct call *call, const char *action)
{
    const struct log_field fields[] = {{"schedule", call->request->schedule.name},
                                       {"action", action},
                                       {"user", call->request->user}};
    log_event(LOG_LEVEL_INFO, "schedule_changed", fields, COUNT_OF(fields));
}

void inquiry_send(struct inquiry *inquiry, struct pg_request *request, pg_done *done)
{
    pg_request_set_timeout(request, CALL_READ_TIMEOUT_MS);
    pg_pool_send(inquiry->call->home->reads, request, done, inquiry);
}

/* Beyond the part of the zone that was read, its clocks seem never to change. */
bool inquiry_check_fires(struct inquiry *inquiry)
{
    int64_t from_us = inquiry->call->request->from_us;
    int64_t next_us = timing_next_us(inquiry->timing, from_us != 0 ? from_us : inquiry->now_us);
    if (next_us != 0 && next_us <= inquiry->zone_end_us) {
        return true;
    }
    if (next_us == 0 && from_us > TIMING_END_S * US_PER_SECOND - TIMING_GAP_MAX_US) {
        call_refuse(inquiry->call, ERROR_INVALID, "from: no slot follows before the year 10000");
        return false;
    }
    call_refuse(inquiry->call, ERROR_INVALID,
                "cron: never fires in %s, whose clocks skip every time that it matches",
                inquiry->timing->zone_name);
    return false;
}

static void refuse(struct call *call, const char *problem)
{
    static const struct {
        const char *problem;
        enum error_code code;
        const char *text;
    } refusals[] = {
        {"not_found", ERROR_NOT_FOUND, "does not exist"},
        {"forbidden", ERROR_FORBIDDEN, "belongs to another user"},
        {"too_many", ERROR_TOO_LARGE, "cannot be added: the home has 100,000, which is the most"},
        {"full", ERROR_TOO_LARGE, "would have more than 10,000 slots in its queue"},
        {"busy", ERROR_WRONG_STATE,
         "has a run that has not settled, and its overlap is skip; wait for that one"},
        {"forgotten", ERROR_WRONG_STATE,
         "no longer has the record of some of those slots, and their keys may have expired, so "
         "they might run twice; submit their work as groups of your own"},
    };
    size_t i = 0;
    while (i + 1 < COUNT_OF(refusals) && strcmp(refusals[i].problem, problem) != 0) {
        i++;
    }
    call_refuse(call, refusals[i].code, "the schedule \"%s\" %s", call->request->schedule.name,
                refusals[i].text);
}

bool inquiry_check(struct call *call, struct pg_row *row)
{
    const char *problem = pg_read_text(row, "problem");
    if (problem && strcmp(problem, "stale") == 0) {
        call_enqueue(call);
    } else if (problem) {
        refuse(call, problem);
    }
    return !problem;
}

static void go_on(struct inquiry *inquiry)
{
    const struct request *request = inquiry->call->request;
    if (inquiry->broken && request->method != METHOD_SCHEDULE_ADD &&
        request->method != METHOD_SCHEDULE_SHOW) {
        call_refuse(inquiry->call, ERROR_WRONG_STATE, "the schedule is broken: %s; replace it",
                    inquiry->error.message);
    } else {
        inquiry->then(inquiry);
    }
}

static void on_zone(void *context, const struct pg_reply *reply)
{
    struct inquiry *inquiry = context;
    if (call_check(inquiry->call, reply)) {
        struct pg_row row = pg_first_row(reply, &sql_read_zone);
        inquiry->now_us = pg_read_time(&row, "now");
        inquiry->broken |=
            !zone_read(&row, &inquiry->call->request->arena, inquiry->timing, &inquiry->error);
        go_on(inquiry);
    }
}

/* The slots are first found as in UTC, to learn how much of the zone they need. */
static void read_zone(struct inquiry *inquiry)
{
    const struct request *asked = inquiry->call->request;
    int64_t from_us = asked->from_us != 0 ? asked->from_us : inquiry->now_us;
    int64_t first_us = timing_previous_us(inquiry->timing, from_us);
    int64_t last_us = asked->method == METHOD_SCHEDULE_BACKFILL ? inquiry->now_us : from_us;
    int64_t end_us = last_us + SCHEDULE_YEARS_AHEAD * YEAR_US;
    for (uint32_t i = 0; i < MAX(asked->count, SCHEDULE_TIMES_DEFAULT) && last_us < end_us; i++) {
        int64_t next_us = timing_next_us(inquiry->timing, last_us);
        last_us = next_us != 0 ? MIN(next_us, end_us) : end_us;
    }
    inquiry->zone_end_us = last_us + 2 * YEAR_US;
    struct pg_request *request = pg_request_new();
    pg_request_query(request,
                     SQL(read_zone, .zone = pg_text(inquiry->timing->zone_name),
                         .first = pg_time(MAX((first_us ? first_us : from_us) - YEAR_US, 1)),
                         .last = pg_time(inquiry->zone_end_us)));
    inquiry_send(inquiry, request, on_zone);
}

static bool take_stored(struct inquiry *inquiry, const PGresult *result)
{
    struct call *call = inquiry->call;
    struct arena *arena = &call->request->arena;
    struct pg_row row = pg_row(result, 0);
    inquiry->found = PQntuples(result) > 0;
    if (!inquiry->found) {
        if (call->request->method != METHOD_SCHEDULE_ADD) {
            refuse(call, "not_found");
            return false;
        }
        return true;
    }
    inquiry->broken = !schedule_read(&row, arena, &inquiry->stored, &inquiry->error);
    inquiry->owner = arena_string(arena, pg_read_text(&row, "owner"));
    inquiry->changed_at_us = pg_read_time(&row, "changed_at");
    inquiry->stored.work = arena_string(arena, pg_read_text(&row, "work"));
    if (!request_may_see(call->request, inquiry->owner)) {
        refuse(call, "forbidden");
        return false;
    }
    return true;
}

static void on_read(void *context, const struct pg_reply *reply)
{
    struct inquiry *inquiry = context;
    struct call *call = inquiry->call;
    struct timing *own = &call->request->schedule.timing;
    if (!call_check(call, reply) ||
        (call->request->schedule.name &&
         !take_stored(inquiry, pg_result(reply, &sql_schedule_by_name)))) {
        return;
    }
    struct pg_row row = pg_first_row(reply, &sql_find_zone);
    inquiry->now_us = pg_read_time(&row, "now");
    inquiry->timing = own->zone_name ? own : &inquiry->stored.timing;
    if (pg_read_is_null(&row, "zone")) {
        call_refuse(call, ERROR_INVALID,
                    "time_zone: \"%s\" is not in the home's pg_timezone_names; give a name such as "
                    "Europe/Berlin",
                    own->zone_name);
    } else if (own->zone_name) {
        own->zone_name = arena_string(&call->request->arena, pg_read_text(&row, "zone"));
        own->zone = (struct zone){0};
        read_zone(inquiry);
    } else if (inquiry->broken) {
        go_on(inquiry);
    } else {
        read_zone(inquiry);
    }
}

void inquiry_begin(struct call *call, void (*then)(struct inquiry *inquiry))
{
    const struct schedule *asked = &call->request->schedule;
    struct inquiry *inquiry = arena_array(&call->request->arena, 1, sizeof *inquiry);
    struct pg_request *request = pg_request_new();
    *inquiry = (struct inquiry){call, .then = then};
    if (asked->name) {
        pg_request_query(request, SQL(schedule_by_name, .name = pg_text(asked->name)));
    }
    pg_request_query(
        request, SQL(find_zone, .zone = pg_text(asked->timing.zone_name ? asked->timing.zone_name
                                                                        : TIMING_DEFAULT_ZONE)));
    inquiry_send(inquiry, request, on_read);
}

/* The first half of a call about one schedule: reading it, the home's clock and the zone. */
#pragma once

#include "calls/call.h"
#include "store/schedules.h"

/* It lies in the arena of the call's request. */
struct inquiry {
    struct call *call;
    bool found;
    struct schedule stored; /* with its work, if it is found */
    const char *owner;
    int64_t changed_at_us;
    bool broken; /* `stored` cannot be read, for the reason in `error` */
    struct error error;

    struct timing *timing; /* the request's own, or else the stored one; it has its zone */
    int64_t zone_end_us;   /* how far ahead that is known */
    int64_t now_us;
    void (*then)(struct inquiry *inquiry);
};

/* Calls `then`, or ends the call. Only schedule_add and schedule_next do without a stored schedule,
 * and only the first of those and schedule_show go on if that is broken. */
void inquiry_begin(struct call *call, void (*then)(struct inquiry *inquiry));
/* As call_read, with the inquiry as the context. */
void inquiry_send(struct inquiry *inquiry, struct pg_request *request, pg_done *done);
/* Ends the call if the timing has no slot in its zone. */
bool inquiry_check_fires(struct inquiry *inquiry);
/* The request's user, or NULL for an admin. */
struct pg_value inquiry_user(const struct call *call);
/* Looks at the column `problem`. `stale` begins the call anew, and any other ends it. */
bool inquiry_check(struct call *call, struct pg_row *row);
/* Logs that the caller has done this to the schedule. */
void inquiry_log(const struct call *call, const char *action);

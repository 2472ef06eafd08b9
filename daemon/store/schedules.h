/* Schedules in the home. What is read borrows its strings from the result, or from the arena. */
#pragma once

#include "base/arena.h"
#include "model/slot.h"
#include "pg/pool.h"
#include "store/schedules.sql.h"

/* The columns of schedule_columns, without the work. False if they make no schedule. */
bool schedule_read(struct pg_row *row, struct arena *arena, struct schedule *schedule,
                   struct error *error);
/* The column `spans`. False if the home does not have the zone. */
bool zone_read(struct pg_row *row, struct arena *arena, struct timing *timing, struct error *error);
/* For due_schedules. */
struct slot_state slot_state_read(struct pg_row *row);

/* Adds advance_schedule. */
void store_plan(struct pg_request *request, const char *name, struct id stamp,
                const struct slot_plan *plan, bool keys_kept);

/* A new definition. */
struct schedule_change {
    const struct schedule *schedule;
    const char *owner;
    bool keys_expire;
    int64_t now_us;
    int64_t was_us; /* when the one that it replaces was made; or 0 */
};

/* Adds put_schedule. */
void store_schedule(struct pg_request *request, const struct schedule_change *change);

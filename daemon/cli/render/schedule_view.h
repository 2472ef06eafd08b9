/* The answers of the methods of schedules, for people. */
#pragma once

#include "cli/base/cli.h"

/* From now on times are read and printed in the answer's `time_zone`. False if this machine's idea
 * of that zone is not the home's. */
bool schedule_view_take_zone(struct arena *arena, struct json answer);
/* The `local_times`, a line each. */
void schedule_view_times(struct cli *cli, struct json answer);
/* What becomes of late slots and of failures, and how the schedule stands. */
void schedule_view_rules(struct cli *cli, struct json schedule);
/* For schedule_show and schedule_list. */
void schedule_view_whole(struct cli *cli, struct json schedule);
void schedule_view_list(struct cli *cli, struct json answer);
/* Why a row of the record did not run, or failed; or empty. */
const char *schedule_view_reason(struct arena *arena, struct json slot);

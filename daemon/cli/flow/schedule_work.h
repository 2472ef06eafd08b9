/* The work that `settle schedule add` is given, which is what run, repeat or backfill would take.
 */
#pragma once

#include "cli/base/cli.h"

extern const struct flag schedule_repeat_flags[];

/* Adds the member `group` to the object begun in `out`. The first operand is the schedule's name.
 */
bool schedule_work_put(struct cli *cli, struct buffer *out, struct error *error);

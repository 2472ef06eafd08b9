/* Times that are typed for a schedule. One without an offset is in the schedule's zone. */
#pragma once

#include "cli/base/cli.h"

/* Adds the flag's time, if it is given, to the object begun in `out`. `answer` has the schedule's
 * `time_zone` and `local_times`. With `to_end`, a day stands for its last moment. */
bool schedule_time_put(struct cli *cli, struct json answer, const char *flag, bool to_end,
                       struct buffer *out, struct error *error);

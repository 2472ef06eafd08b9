/* --then, --catch, --finally and --webhook. */
#pragma once

#include "cli/base/cli.h"

extern const struct flag follow_up_flags[];

bool follow_up_flags_check(const struct args *args, struct error *error);
/* Adds members to the group that is begun in `out`. */
void follow_up_flags_put(const struct args *args, struct buffer *out);
/* Has the targets prepare the group's follow-ups, whose mistakes would otherwise show only when the
 * work is done. `params` is a begun object with the member `group`. A fault that the work may yet
 * mend is only a warning, and sets `*warned` unless that is NULL. */
bool follow_ups_look(struct cli *cli, const struct buffer *params, bool *warned,
                     struct error *error);

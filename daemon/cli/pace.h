/* What `pause` and `resume` share: they name a group or a queue, and report on it. */
#pragma once

#include "cli/session.h"

/* --queue. */
extern const struct flag pace_queue_flags[];
/* -j and --rate. */
extern const struct flag pace_flags[];

enum exit_code pace_command(struct session *session, const char *method);

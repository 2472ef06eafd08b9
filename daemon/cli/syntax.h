/* Checking the syntax of --lines on the server before any of them runs. Each line is a job, so a
 * mistake in one would otherwise be found only after those before it have committed. */
#pragma once

#include "cli/session.h"
#include "cli/source.h"

/* Adds the line to the JSON array that is begun in `lines`. */
void syntax_add_line(struct buffer *lines, const struct source *line, struct source_shape shape);
/* `lines` is that array, ended. Prints each line that is wrong. */
bool syntax_check(struct session *session, const char *key, struct json lines, struct error *error);

/* What `settled --private` does differently as a process. `settle --database` starts it, with a
 * socket as its standard input, and is its only client. */
#pragma once

#include "app/config.h"

/* Takes the conninfo from the environment, and has SIGTERM sent when the command ends. */
bool private_begin(struct config_source *source, struct error *error);
void private_configure(const struct config_source *source, struct config *config);
/* A log format for the command's terminal. */
void private_format(struct buffer *out, enum log_level level, const char *event,
                    const struct log_field *fields, size_t count);

/* The daemon's log sink. Any thread adds a line to a bounded buffer, and a thread of the logger's
 * own writes it to standard error, or to journald if that is where standard error goes. */
#pragma once

#include <stdbool.h>

/* Becomes the sink of base/log.h. If no thread can be had, lines are still written directly. */
void logger_start(bool is_private);
/* After all other threads have ended. Waits a second at most for what is unwritten. */
void logger_stop(void);

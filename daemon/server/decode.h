/* One line to admitted calls, which are then started. Blank lines are passed over. */
#pragma once

#include "server/state.h"

void decode_now(struct client *client, const char *line, size_t length);
/* Takes `block`, which is from malloc and begins with the line. */
void decode_on_worker(struct client *client, char *block, size_t length);

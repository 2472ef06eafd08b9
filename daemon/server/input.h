/* A client's bytes, cut into lines within the limits on input. */
#pragma once

#include "server/state.h"

void input_init(struct client *client);
void input_free(struct client *client);
/* Reads on or holds off, as the client's state now asks. */
void input_pace(struct client *client);

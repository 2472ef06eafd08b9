/* For the `settle` command alone: the shared library does not export it. */
#pragma once

#include "client/settle.h"

/* A client on a non-blocking socket that is connected already. Takes the descriptor. */
settle_client *client_attach(int fd);

/* The running daemon: builds its parts, ties them to each other and to signals, and takes them
 * down again. */
#pragma once

#include "app/config.h"

/* Serves until it is stopped, and returns the exit status. `config` is what `source` gave at the
 * start; both stay the caller's. */
int app_run(const struct config_source *source, const struct config *config);

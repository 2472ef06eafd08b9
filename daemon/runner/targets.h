/* All targets together: following the configuration, and their executors as nodes come and go. */
#pragma once

#include "runner/runner.h"

void targets_configure(struct runner *runner);
/* The home has been identified, and with it the target that is the home. */
void targets_find_home(struct runner *runner);
/* The home must have a node. */
void targets_tick(struct runner *runner);
/* These two create and free the executors. */
void targets_join(struct runner *runner);
void targets_leave(struct runner *runner);
/* Fails what is left in the admin pools. */
void targets_close(struct runner *runner);
void targets_free(struct runner *runner);

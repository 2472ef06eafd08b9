/* Between the core and the executors: attempts on their way out, and their endings on the way back.
 */
#pragma once

#include "core/core.h"
#include "runner/target.h"

/* For the executor of `target`. */
struct executor_hooks dispatch_hooks(struct target *target);
/* Carries out ACTION_COMMIT, ACTION_STOP and ACTION_CHECK_COMMIT. */
void dispatch_act(const struct action *action);
/* Gives the core back the attempts that wait for a target which cannot be used. They would keep
 * their groups from a peer, and the target from being moved. The home must have a node. */
void dispatch_recall(struct target *target);
/* Frees every attempt and fails every probe, once the executors are gone. */
void dispatch_clear(struct runner *runner);

/* Whose turn it is on a target: the first in its lanes, unless the free connections are reserved.
 */
#pragma once

#include "core/core.h"

struct group_target;

void turn_add_target(struct core *core, uint32_t target);
/* NULL if nothing may start there. */
struct group_target *turn_choose(const struct core *core, uint32_t target);
/* Asks for ACTION_RUN if something may start there. */
void turn_wake_target(struct core *core, uint32_t target);
uint32_t turn_demand(const struct core *core, uint32_t target, uint32_t most);

/* What would keep a group target that is listed as ready from a free connection. */
enum obstacle turn_obstacle(const struct group_target *group_target);

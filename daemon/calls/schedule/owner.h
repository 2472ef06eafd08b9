/* A schedule's owner, as the system's user database has it now. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "model/caller.h"

/* It may block. False if the database could not be asked. Then, and for a user who is gone, the
 * caller is one that no rule names. */
bool owner_look_up(const char *name, struct arena *arena, struct caller *caller);

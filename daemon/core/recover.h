/* Taking over from an earlier owner: what a target's journal shows once that owner is fenced. */
#pragma once

#include "core/active_group.h"

/* Whether some target is unfenced, and that has not yet lasted too long to wait for it. */
bool recover_awaits_fence(struct active_group *active);
/* Ends the jobs that an earlier owner started outside a transaction and left. */
void recover_started_jobs(struct active_group *active);
/* The target is fenced, and `rows` are from its journal. Takes the details that it needs. */
void recover_group_target(struct group_target *group_target, struct fact *rows, size_t count);

/* Whether and when a step runs again. */
#pragma once

#include "core/active_group.h"

bool retry_is_allowed(const struct entry *entry, uint32_t attempts, const struct detail *failure);
int64_t retry_backoff_us(struct core *core, const struct retry_policy *policy, uint32_t attempts);
/* The step of a JOB_WAITING outcome is to run again after `delay_us`. Takes the detail. */
void retry_later(struct active_group *active, struct pending_outcome outcome, int64_t delay_us);
/* An awaited outcome has been recorded, so its job may start. */
void retry_recorded(struct active_group *active, const struct pending_outcome *outcome);
void retry_load(struct active_group *active, const struct carry_over *carry_over);
/* The target is fenced: those of its steps that still wait serve the rest of their backoffs. */
void retry_restore_backoffs(struct group_target *group_target);
/* Ends the backoffs that are over. */
void retry_review(struct active_group *active);

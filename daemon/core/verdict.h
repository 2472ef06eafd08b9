/* Counting how a group's jobs end (tally.c), and deciding its verdict from that (verdict.c). */
#pragma once

#include "core/active_group.h"

/* Counts what was stored before the core got the group. */
void tally_load(struct active_group *active, const struct carry_over *carry_over);
/* Counts the ending of jobs or of their undos, and has it stored. Takes the detail. */
void tally_ending(struct active_group *active, struct pending_outcome outcome);
/* Makes the job the group's first rejection, unless it has one. `detail` may be NULL. */
void tally_rejection(struct active_group *active, uint32_t job, const struct detail *detail);

/* Decides if the endings so far allow it. */
void verdict_review(struct active_group *active);
/* Acts on an abort, the deadline or the verdict. */
void verdict_enforce(struct active_group *active);
/* Whether an abort has been asked for or the deadline has passed. */
bool verdict_abort_is_due(const struct active_group *active);

/* A probe is work on a job connection that only looks: `hold_while`, or a dry run. Each of the two
 * kinds has a share of a target's connections, and the rest are left to jobs. */
#pragma once

#include "runner/target.h"

/* Gets the work's one detail to keep, or NULL and the reason if it did not run because the target
 * is out of reach or the node is lost. */
typedef void probe_done(void *context, struct detail *detail, const char *error);
/* Runs a WORK_QUERY or WORK_EXPLAIN. The home must have a node. Copies `work`; what that points to
 * must last until `done`, which is called once and never from inside this call. */
void probe_run(struct target *target, const struct work *work, probe_done *done, void *context);

/* The executor is done with the probe. Takes the ending's details. */
void probe_ended(struct work_item *item, struct ending *ending);
/* Answers the probe without a result, and frees it. */
void probe_fail(struct work_item *item, const char *error);
/* How many probes of one kind may be out. A dry run waits its turn by itself. */
uint32_t probes_share(const struct target *target);
/* Whether a probe would take the target's only connection from jobs that want it. */
bool probes_crowd_jobs(const struct target *target);
/* Tells the core how many connections the probes leave, so that reserves are kept among those. */
void probes_tell_core(const struct target *target);
/* Fails the probes that will get no connection, and offers the dry runs whose turn has come. */
void probes_review(struct target *target);

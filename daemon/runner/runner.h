/* Runs the groups that this node owns: gives the core its events and carries out its actions. The
 * runner and its targets last as long as the process. All else lasts from runner_join to
 * runner_leave. */
#pragma once

#include "home/group_view.h"

struct runner;

struct runner_hooks {
    /* The group's state has changed durably, or the node has begun or ceased to run it. */
    void (*group_changed)(void *context, struct group_view *view);
    /* A job has committed in the home. This is on every job's path. */
    void (*job_committed)(void *context);
    /* A change to some queue's rules is now in force here. */
    void (*queues_changed)(void *context);
    void *context;
};

/* Totals since the start, or as of now. */
struct runner_stats {
    uint64_t groups;
    size_t group_bytes;
    uint64_t commits_in_doubt;
    uint64_t commits_in_doubt_now;
};

struct runner *runner_new(struct home *home, const struct runner_hooks *hooks);
/* The home's settings have changed. */
void runner_configure(struct runner *runner);
/* Fails what is left on the runner's own connections. */
void runner_close(struct runner *runner);
void runner_free(struct runner *runner);

/* The home has accepted its node. routes_update and queues_update must follow. */
void runner_join(struct runner *runner);
/* The node is lost: closes the job connections and drops every group. */
void runner_drop_groups(struct runner *runner);
/* After that, once the writer has failed the writes that were left. */
void runner_leave(struct runner *runner);

/* The home must have a node for these. */

/* Starts adopted groups, carries out the actions that the core has queued, and adopts more. */
void runner_step(struct runner *runner);
/* Has the core called again when it next needs to be. The last thing in a main step. */
void runner_set_timer(struct runner *runner);
/* What is done every so often: stores the groups' live state and looks after the targets. */
void runner_tick(struct runner *runner, int64_t interval_us);
void runner_set_clock(struct runner *runner, int64_t offset_us, int64_t now_us);
/* For a shutdown: see core_drain, core_halt and core_busy. */
void runner_drain(struct runner *runner);
void runner_halt(struct runner *runner);
bool runner_is_busy(const struct runner *runner);

struct runner_stats runner_stats(const struct runner *runner);

/* How far a group has come: its spec plus its durable facts. Accepting, restarting, taking over and
 * reporting all start here. A group borrows its spec, which must outlive it, and applies the cuts
 * to one that grows. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "model/fact.h"
#include "model/group_state.h"
#include "model/spec.h"

struct group;

/* Copies the state. Every job starts out waiting, in generation 0. */
struct group *group_new(const struct spec *spec, const struct group_state *state);
void group_free(struct group *group);
/* The memory that it and its spec take. */
size_t group_size(const struct group *group);

/* Takes in stored facts, before the group is given to the core: first the home's outcomes in the
 * order in which they were written, then journal rows. It reads no detail and keeps none.
 *
 * An outcome replaces what was known of the step. One with JOB_RUNNING only notes a cancel request.
 * One with JOB_WAITING and no attempts starts the job afresh. */
void group_apply_outcome(struct group *group, const struct fact *fact);
/* A journal row (of which only the indexes, kind, generation, attempts and, for FACT_DO, the
 * effect count) outranks any outcome of its generation. Rows of older generations are ignored, and
 * so is a start row whose job has ended. The effect of a read-only job is none whatever is passed.
 */
void group_apply_journal(struct group *group, const struct fact *fact);
/* The rows that the stored commits have changed, which their facts do not tell. */
void group_add_rows_changed(struct group *group, int64_t rows);
/* For a reader that does not own the group: shows these jobs as running unless they have ended. */
void group_show_running(struct group *group, uint32_t first, uint32_t last, enum step_kind kind);

/* These three tell only what is durable: a job stays `running` until its ending is. A
 * non-transactional job with a start row and no ending is `running`, `pending`. */
const struct group_state *group_state(const struct group *group);
const struct counts *group_counts(const struct group *group);
struct job_status group_job(const struct group *group, uint32_t job);

/* It has settled, and a `retry` would have nothing to run. */
bool group_has_finished_well(const struct group *group);
/* Refuses with ERROR_WRONG_STATE. `changes_jobs`: more than its undos are to change. */
bool group_may_be_revised(const struct group *group, bool changes_jobs, bool is_running,
                          struct error *error);

/* What to store for a repair: a `retry`, `undo` or `resolve` of a settled group. The caller
 * releases it with repair_clear. */
struct repair {
    struct group_state state;
    struct counts counts;
    struct fact *facts;
    size_t fact_count;
};

/* Each refuses with ERROR_WRONG_STATE or ERROR_INVALID, naming the cause, or fills `repair` and
 * applies it to the group. Retry and undo start the next round; resolve leaves the group settled,
 * and is content with a job that is already resolved in the same way. */
bool group_plan_retry(struct group *group, struct repair *repair, struct error *error);
bool group_plan_undo(struct group *group, int64_t now_us, struct repair *repair,
                     struct error *error);
bool group_plan_resolve(struct group *group, const uint32_t *jobs, size_t count, enum effect effect,
                        struct repair *repair, struct error *error);
void repair_clear(struct repair *repair);

/* One real core in virtual time, for unit tests, with a home that stores each record at once.
 *
 * A group is named by its key. An attempt is named by its group and jobs: "A0", "A0-3" for a batch,
 * "A2u" for an undo. A target other than `default` is remote. There is one rig, made afresh for
 * each RIG_TEST. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/core.h"
#include "support/unit.h"

#define RIG_TEST(function) cmocka_unit_test_setup_teardown(function, rig_set_up, rig_tear_down)

/* The rig's times count from here. */
#define RIG_START_US INT64_C(1000000000)

int rig_set_up(void **state);
int rig_tear_down(void **state);
struct core *rig_core(void);
int64_t rig_now_us(void);
/* Fires each timer at its exact time. */
void rig_pass_us(int64_t duration_us);
void rig_pass_ms(int64_t duration_ms);
void rig_set_clock_ms(int64_t home_offset_ms);
/* On each target; 16 at first. */
void rig_set_connections(uint32_t connections);
void rig_set_queue(const char *name, struct queue_rules rules);
/* While the home is down, records wait. */
void rig_set_home_down(bool down);
/* Stores the group's next record all the same. */
void rig_store_record(const char *key);

/* Documents are formats, in the notation of support/document.h. */
void rig_submit(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The next group that is given to the core keeps this told how it stands. */
void rig_set_admitted(struct admitted *admitted);
/* Like rig_submit, but as a takeover: no group target is fenced yet. */
void rig_adopt(const char *document);
/* `kinds` has a letter for each job: `d` for a commit, `s` for a start row, `-` for no row. */
void rig_fence_group_target(const char *key, uint32_t group_target, const char *kinds);
struct group *rig_group(const char *key);
/* How many facts the home has been sent. */
size_t rig_facts_stored(const char *key);
void rig_abort(const char *key);
void rig_pause(const char *key);
void rig_resume(const char *key, uint32_t concurrency);
void rig_answer_hold(const char *key, bool hold);
/* Each starts the next round and returns "", or returns why it cannot. */
const char *rig_retry(const char *key);
const char *rig_undo(const char *key);

/* Gives every free connection to the core, and returns the attempts that start: "A0 B0". */
const char *rig_take(void);
void rig_reach_gate(const char *attempt);
/* The same, having changed rows. */
void rig_reach_gate_with_rows(const char *attempt);
/* Reaches the gate unless it has, must be let through, and commits. */
void rig_commit(const char *attempt);
/* `sqlstate` may be "timeout". */
void rig_fail(const char *attempt, const char *sqlstate);
void rig_fail_at(const char *attempt, uint32_t step, const char *sqlstate);
/* The rig adds the details. */
void rig_end(const char *attempt, struct ending ending);
/* Must have been asked to stop. */
void rig_stop(const char *attempt);
void rig_check_commit(const char *attempt, enum ending_kind found);

/* What the core has asked for since the last call: "stop A1, commit B0, check A2, ask A". */
const char *rig_requests(void);
/* What it has published since the last call: "started A0, fulfilled A0, verdict A". */
const char *rig_events(void);
/* "pending", "fulfilled by 2", "rejected (job_rejected 1), settled". */
const char *rig_verdict(const char *key);
/* Each job's state, and its effect unless that is none: "fulfilled/applied waiting". */
const char *rig_jobs(const char *key);

#define assert_starts(expected) assert_string_equal(rig_take(), expected)
#define assert_requests(expected) assert_string_equal(rig_requests(), expected)
#define assert_events(expected) assert_string_equal(rig_events(), expected)
#define assert_verdict(key, expected) assert_string_equal(rig_verdict(key), expected)
#define assert_jobs(key, expected) assert_string_equal(rig_jobs(key), expected)

/* An entry's members, for documents. */
#define JOB "'sql':'SELECT'"
#define JOBS(count) JOB ",'range':{'from':1,'to':" #count ",'step':1}"
#define WITH_UNDO ",'undo':{'sql':'SELECT'}"
#define NO_TRANSACTION ",'transactional':false"

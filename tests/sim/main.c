/* Runs many seeded schedules, or replays one with its trace. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

#include "base/memory.h"
#include "sim/world.h"

enum {
    FAILURES_SHOWN = 5,
    SCHEDULES_TO_SEE_ALL = 1000,
};

static const char *const case_names[CASE_COUNT] = {
    [CASE_COMMIT] = "jobs took effect",
    [CASE_UNDO] = "undos committed",
    [CASE_TAKEOVER] = "takeovers",
    [CASE_ORPHAN_COMMIT] = "effects landed after their daemon's death",
    [CASE_RETIRED_COMMIT] = "effects landed after their node was retired",
    [CASE_DOUBT_COMMITTED] = "attempts in doubt had committed",
    [CASE_DOUBT_LOST] = "attempts in doubt had not",
    [CASE_CANCEL_LOST] = "jobs missed their cancel and reached the gate",
    [CASE_COMMIT_AFTER_ABORT] = "effects landed after the abort was answered",
    [CASE_WINNER] = "groups were won",
    [CASE_UNKNOWN] = "reports of an unknown effect",
    [CASE_RETRY_ROUND] = "rounds of retry",
    [CASE_UNDO_ROUND] = "rounds of undo",
    [CASE_RESOLVED] = "jobs were resolved",
    [CASE_RECORD_REFUSED] = "records of a node without its writer were refused",
    [CASE_RELEASE] = "groups were released unsettled",
    [CASE_LEFT_FOR_ROOM] = "adoptions left groups in the home for lack of room",
    [CASE_STOPPED_WITHOUT_ROOM] = "groups were adopted by a full node, to be stopped",
    [CASE_HANDED_BACK] = "groups were handed back because they could not run",
    [CASE_DEFERRED] = "groups that only waited were deferred",
    [CASE_RESTED] = "groups were handed back until a backoff or their rate let them go on",
    [CASE_SURPLUS] = "groups were handed back because enough of their kind waited",
    [CASE_HANDED_OVER] = "groups were handed back by a node that was stopping",
    [CASE_PROMPT] = "groups had to start at once beside a backlog",
    [CASE_MEMORY_FULL] = "big groups were deferred for lack of memory",
    [CASE_BATCH_BARRED] = "batches were halved after a server's crash",
    [CASE_JOB_BARRED] = "attempts were barred as having crashed a server too often",
    [CASE_KEY_REPLAYED] = "jobs were replayed by their key",
    [CASE_KEY_CONFLICT] = "jobs were rejected for their key",
    [CASE_KEY_AWAITED] = "waits for a key that an open transaction had claimed",
    [CASE_BATCH_FAILED] = "batches failed",
    [CASE_ATOMIC_COMMIT] = "atomic groups committed",
    [CASE_BACKEND_LOST_TEN_TIMES] = "jobs lost their backend too often",
    [CASE_DEPENDENCY_FAILED] = "jobs were cancelled for a dependency",
    [CASE_DEADLINE] = "deadlines passed",
    [CASE_MAX_FAILURES] = "groups reached max_failures",
    [CASE_HELD] = "answers of hold_while held a group",
    [CASE_SHARED_FLUSH] = "commits were confirmed by a shared flush",
    [CASE_SHARED_FLUSH_FOUND_LOSS] = "shared flushes found a commit gone",
    [CASE_SETTLED_IN_COMMIT] = "groups were settled by their last commit",
    [CASE_SETTLED_IN_DOUBT] = "of those commits were in doubt",
    [CASE_SETTLEMENT_LOST] = "last commits found an abort or a verdict, and did not settle",
    [CASE_RECORD_LOST] = "records found their group settled by its last commit",
    [CASE_JOINED] = "attempts joined the transaction of another group",
    [CASE_JOINT_FAILED] = "attempts ended with a joint transaction that did not commit",
    [CASE_BATCH_GREW] = "batches that are sized by time had several jobs",
    [CASE_OUTRANKED] = "attempts started ahead of a lower priority",
    [CASE_QUEUE_TURN] = "attempts started ahead of a queue with more connections",
    [CASE_TENANT_TURN] = "attempts started ahead of a tenant with more connections",
    [CASE_QUIET_TURN] = "first attempts of a queue or tenant came before another's next",
    [CASE_TENANT_LIMITED] = "attempts started while another tenant was at its limit",
    [CASE_CLOCK_STEP] = "steps of the home's clock",
    [CASE_RELOAD] = "reloads changed a daemon's connections",
    [CASE_BACKOFF_INHERITED] = "backoffs were ended by another owner than began them",
    [CASE_UNDO_ACROSS_OWNERS] = "undos came before that of an earlier owner's commit",
    [CASE_UNDO_AGAINST_STORED_ORDER] = "undos followed `after` against the stored order",
    [CASE_CUT] = "cuts were stored",
    [CASE_CUT_IN_RETRY] = "cuts were stored in a round of retry",
    [CASE_CUT_CANCELLED] = "cuts ended after they were asked to stop",
    [CASE_CUT_IN_PARTS] = "cuts took several records",
    [CASE_PART_REPLACED] = "jobs replaced those of a cut that was stored only in part",
    [CASE_NOTHING_FOUND] = "cuts found no row",
    [CASE_SPLIT] = "chunks were split",
    [CASE_BEGAN_BADLY] = "groups stopped because their first chunks all failed",
    [CASE_ROWS_FINISHED] = "tables and queries finished well",
    [CASE_PASS_ADDED] = "passes were added",
    [CASE_REPEAT_FINISHED] = "repeats finished well",
    [CASE_TOO_MANY_PASSES] = "passes were beyond max_passes",
    [CASE_UNEXPECTED_ROWS] = "jobs were rejected by expect_rows",
    [CASE_WAL_PACED] = "attempts left their group waiting for max_wal_rate",
    [CASE_OUTDATED] = "groups were handed back for a new revision",
};

static uint64_t current_seed;

static void say_how_to_replay(void)
{
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): abort() raises SIGABRT at once. */
    fprintf(stderr, "replay with: %s --seed %" PRIu64 "\n", program_invocation_name, current_seed);
}

/* A broken invariant aborts. */
static void on_abort(int number)
{
    (void)number;
    say_how_to_replay();
}

static int replay(uint64_t seed)
{
    uint64_t cases[CASE_COUNT] = {0};
    setvbuf(stdout, NULL, _IOLBF, 0);
    current_seed = seed;
    CLEANUP(memory_release) char *violation = world_run(seed, true, cases);
    printf("seed %" PRIu64 ": %s\n", seed, violation ? violation : "every check held");
    return violation ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int explore(uint64_t first_seed, uint64_t schedules)
{
    uint64_t cases[CASE_COUNT] = {0};
    uint64_t failures = 0;
    for (current_seed = first_seed; current_seed - first_seed < schedules; current_seed++) {
        CLEANUP(memory_release) char *violation = world_run(current_seed, false, cases);
        if (violation && failures++ < FAILURES_SHOWN) {
            fprintf(stderr, "%s\n  ", violation);
            say_how_to_replay();
        }
    }
    bool saw_all = true;
    for (size_t i = 0; i < CASE_COUNT; i++) {
        printf("%10" PRIu64 " %s\n", cases[i], case_names[i]);
        saw_all &= cases[i] > 0 || schedules < SCHEDULES_TO_SEE_ALL;
    }
    printf("%" PRIu64 " of %" PRIu64 " schedules failed%s\n", failures, schedules,
           saw_all ? "" : ", but some hard case never came up");
    return failures == 0 && saw_all ? EXIT_SUCCESS : EXIT_FAILURE;
}

static bool read_option(char **pair, const char *name, uint64_t *number)
{
    char *end;
    if (strcmp(pair[0], name) != 0) {
        return false;
    }
    *number = strtoull(pair[1], &end, 10);
    return end != pair[1] && *end == '\0';
}

int main(int count, char **arguments)
{
    uint64_t seed = 1;
    uint64_t schedules;
    signal(SIGABRT, on_abort);
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_set_death_callback(say_how_to_replay);
#endif
    if (count == 3 && read_option(arguments + 1, "--seed", &seed)) {
        return replay(seed);
    }
    if ((count == 3 || (count == 5 && read_option(arguments + 3, "--from", &seed))) &&
        read_option(arguments + 1, "--schedules", &schedules)) {
        return explore(seed, schedules);
    }
    fputs("usage: sim --schedules N [--from SEED]   check N schedules\n"
          "       sim --seed SEED                   replay one, with its trace\n",
          stderr);
    return 2;
}

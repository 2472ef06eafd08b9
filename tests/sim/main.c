/* Runs many seeded schedules, or replays one with its trace. */
#include <errno.h>
#include <inttypes.h>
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

static const char *const sight_names[SIGHT_COUNT] = {
    [SIGHT_COMMIT] = "jobs took effect",
    [SIGHT_UNDO] = "undos committed",
    [SIGHT_TAKEOVER] = "takeovers",
    [SIGHT_ORPHAN_COMMIT] = "effects landed after their daemon's death",
    [SIGHT_RETIRED_COMMIT] = "effects landed after their node was retired",
    [SIGHT_DOUBT_COMMITTED] = "attempts in doubt had committed",
    [SIGHT_DOUBT_LOST] = "attempts in doubt had not",
    [SIGHT_CANCEL_LOST] = "jobs missed their cancel and reached the gate",
    [SIGHT_COMMIT_AFTER_ABORT] = "effects landed after the abort was answered",
    [SIGHT_WINNER] = "groups were won",
    [SIGHT_UNKNOWN] = "reports of an unknown effect",
    [SIGHT_RETRY_ROUND] = "rounds of retry",
    [SIGHT_UNDO_ROUND] = "rounds of undo",
    [SIGHT_RESOLVED] = "jobs were resolved",
    [SIGHT_RECORD_REFUSED] = "records of a node without its writer were refused",
    [SIGHT_RELEASE] = "groups were released unsettled",
    [SIGHT_KEY_REPLAYED] = "jobs were replayed by their key",
    [SIGHT_KEY_CONFLICT] = "jobs were rejected for their key",
    [SIGHT_KEY_AWAITED] = "waits for a key that an open transaction had claimed",
    [SIGHT_BATCH_FAILED] = "batches failed",
    [SIGHT_ATOMIC_COMMIT] = "atomic groups committed",
    [SIGHT_BACKEND_LOST_TEN_TIMES] = "jobs lost their backend too often",
    [SIGHT_DEPENDENCY_FAILED] = "jobs were cancelled for a dependency",
    [SIGHT_DEADLINE] = "deadlines passed",
    [SIGHT_MAX_FAILURES] = "groups reached max_failures",
    [SIGHT_HELD] = "answers of hold_while held a group",
    [SIGHT_SHARED_FLUSH] = "commits were confirmed by a shared flush",
    [SIGHT_SHARED_FLUSH_FOUND_LOSS] = "shared flushes found a commit gone",
    [SIGHT_FLUSH_BY_RECORD] = "commits were flushed by their group's record",
    [SIGHT_HEARD_COMMIT_LOST] = "commits that a core had heard of were lost in a crash",
    [SIGHT_BURST_WAITED] = "times work waited beside an idle connection",
    [SIGHT_WAY_GIVEN] = "attempts were the last that small groups left room for",
    [SIGHT_CLOCK_STEP] = "steps of the home's clock",
    [SIGHT_RELOAD] = "reloads changed a daemon's connections",
    [SIGHT_BACKOFF_INHERITED] = "backoffs were ended by another owner than began them",
    [SIGHT_UNDO_ACROSS_OWNERS] = "undos came before that of an earlier owner's commit",
    [SIGHT_UNDO_AGAINST_STORED_ORDER] = "undos followed `after` against the stored order",
};

static uint64_t current_seed;

static void say_how_to_replay(void)
{
    fprintf(stderr, "replay with: %s --seed %" PRIu64 "\n", program_invocation_name, current_seed);
}

static int replay(uint64_t seed)
{
    uint64_t sights[SIGHT_COUNT] = {0};
    setvbuf(stdout, NULL, _IOLBF, 0);
    current_seed = seed;
    CLEANUP(memory_release) char *violation = world_run(seed, true, sights);
    printf("seed %" PRIu64 ": %s\n", seed, violation ? violation : "every check held");
    return violation ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int explore(uint64_t first_seed, uint64_t schedules)
{
    uint64_t sights[SIGHT_COUNT] = {0};
    uint64_t failures = 0;
    for (current_seed = first_seed; current_seed - first_seed < schedules; current_seed++) {
        CLEANUP(memory_release) char *violation = world_run(current_seed, false, sights);
        if (violation && failures++ < FAILURES_SHOWN) {
            fprintf(stderr, "%s\n  ", violation);
            say_how_to_replay();
        }
    }
    bool saw_all = true;
    for (size_t i = 0; i < SIGHT_COUNT; i++) {
        printf("%10" PRIu64 " %s\n", sights[i], sight_names[i]);
        saw_all &= sights[i] > 0 || schedules < SCHEDULES_TO_SEE_ALL;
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

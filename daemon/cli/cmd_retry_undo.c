/* `settle retry` and `settle undo`, each of which starts a new round of a settled group. */
#include "cli/command.h"
#include "cli/follow.h"
#include "cli/output.h"

static const struct flag round_flags[] = {
    {"round", 0, FLAG_COUNT, "N", NULL,
     "act only if N is still the last round; otherwise just report"},
    {0},
};

static const struct flag_section sections[] = {
    {"Options", round_flags}, {NULL, detach_flags}, {NULL, follow_flags}, {NULL, view_flags}, {0}};

static bool start_round(struct session *session, struct follow *follow, bool undo)
{
    if (!report_fetch(session, follow->key, &follow->report)) {
        return false;
    }
    int64_t round = args_number(session->args, "round", follow->report.round);
    bool starts = round == follow->report.round && follow->report.settled;
    session_catch_signals(session, starts && !undo ? INTERRUPT_ABORTS : INTERRUPT_LEAVES);
    if (starts) {
        follow_tell_of_abort(session, &follow->report);
    }
    follow->report.round = round;
    return follow_new_round(session, follow, undo ? "undo" : "retry");
}

static enum exit_code run_round(struct session *session, bool undo)
{
    struct follow follow = {session->args->operands[0],
                            .timeout_ms = args_number(session->args, "wait-timeout", -1)};
    if (!start_round(session, &follow, undo)) {
        bool open = session->maybe_sent || session->error.code == ERROR_UNAVAILABLE;
        return open ? follow_fail(session, &follow) : session_fail(session);
    }
    if (!follow_detaches(session) && !follow_wait(session, &follow)) {
        return follow_fail(session, &follow);
    }
    follow_print(session, &follow);
    if (args_has(session->args, "detach") && !follow.report.settled) {
        return EXIT_OK;
    }
    if (!undo || !follow.report.settled) {
        return follow_exit_code(session, &follow);
    }
    if (follow.report.applied > 0) {
        say("a job stays applied if it has no undo, or if its own or a later job's undo fails");
    }
    return follow.report.applied + follow.report.unknown > 0 ? EXIT_EFFECT_REMAINS : EXIT_OK;
}

static enum exit_code run_retry(struct session *session)
{
    return run_round(session, false);
}

static enum exit_code run_undo(struct session *session)
{
    return run_round(session, true);
}

const struct command command_retry = {
    .name = "retry",
    .summary = "run again the jobs of a settled group that are not done",
    .usage = "KEY [OPTION...]",
    .description =
        "Starts a new round with the jobs that failed, were cancelled or were undone. Jobs that\n"
        "are applied, or whose effect is unknown, do not run. Waits and exits as `settle run` "
        "does.",
    .examples = "  settle retry migration-7",
    .sections = sections,
    .operands_min = 1,
    .operands_max = 1,
    .patient = true,
    .run = run_retry,
};

const struct command command_undo = {
    .name = "undo",
    .summary = "run the undo of each applied job, latest first",
    .usage = "KEY [OPTION...]",
    .description =
        "Compensates a settled group, and tries failed undos again. Exits 0 if no effect remains,\n"
        "and 3 if one does, as for a job that has no undo. Ctrl-C ends only the wait.",
    .examples = "  settle undo order-1042",
    .sections = sections,
    .operands_min = 1,
    .operands_max = 1,
    .patient = true,
    .run = run_undo,
};

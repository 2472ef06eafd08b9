/* Waiting for a group to end: its progress, the abort on Ctrl-C, and the final report. */
#pragma once

#include "cli/render/report_view.h"

struct follow {
    const char *key;
    bool until_verdict;   /* instead of until settled */
    int64_t timeout_ms;   /* negative: none */
    struct json accepted; /* the submit's answer, which alone tells of a replay */
    bool aborted;         /* the abort that an interrupt asked for has been answered */
    const int64_t *lines; /* as in struct view */
    size_t line_count;
    /* It finds its jobs as it runs. A replay then goes on after Ctrl-C or a deadline, as with
     * --resume. */
    bool grows;
    struct report report; /* the last one; it lasts as long as the command */
};

/* --quiet. */
extern const struct flag follow_flags[];
/* --detach and --wait-timeout, for the commands that start work. */
extern const struct flag detach_flags[];

/* Whether --detach is given, and no interrupt has asked for an abort that must still be sent. */
bool follow_detaches(const struct cli *cli);
/* Whether Ctrl-C on such a command has stopped the group, or its deadline. */
bool follow_was_own_stop(const struct report *report);
/* Before a new round: says that the last was aborted, and why, unless Ctrl-C did it. */
void follow_tell_of_abort(struct cli *cli, const struct report *report);
/* Waits, and sets `report`. A timeout is not a failure: the report shows it. */
bool follow_wait(struct cli *cli, struct follow *follow);
/* Prints `report` for people, as JSON, or as rows. EXIT_OK, unless rows are missing. */
enum exit_code follow_print(struct cli *cli, const struct follow *follow);
/* Says why follow_wait failed and how to find the outcome. */
enum exit_code follow_fail(struct cli *cli, const struct follow *follow);
/* Waits for the follow-ups in `report`, and says how each ended. Returns `code`, unless that is
 * EXIT_OK and one of them did not end well. */
enum exit_code follow_await_follow_ups(struct cli *cli, const struct follow *follow,
                                       enum exit_code code);
/* Prints `report` and returns the exit code. If that leaves the outcome open, says how to find it.
 */
enum exit_code follow_conclude(struct cli *cli, const struct follow *follow);

/* Asks for a new round by `method`, which is retry or undo, after the one in `report`, and puts the
 * answer there. */
bool follow_new_round(struct cli *cli, struct follow *follow, const char *method);

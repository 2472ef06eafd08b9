/* --resume, once a submit has turned out to be a replay. */
#pragma once

#include "cli/follow.h"

/* Whether the group has ended badly, and still has jobs that a new round could run. */
bool resume_is_possible(const struct report *report);
/* Whether --resume would hand the command's guards and limits to the group. */
bool resume_amends(const struct follow *follow);
/* What --resume would do, for a dry run. */
struct resume_plan {
    bool resumes;        /* it would do more than replay */
    int64_t jobs;        /* those that would run */
    const char *account; /* for a person; NULL if it is a plain replay */
};

/* For a key that has the same work. Changes nothing. */
bool resume_foresee(struct session *session, const char *key, struct resume_plan *plan);
/* Amends the group if so, and sets it going again. `group` is the document that was
 * submitted. Returns EXIT_OK, or has said what went wrong. */
enum exit_code resume_group(struct session *session, struct follow *follow, struct json group);

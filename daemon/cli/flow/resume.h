/* --resume, once a submit has turned out to be a replay. */
#pragma once

#include "cli/flow/follow.h"

/* -j and --rate, as the method `resume` takes them. */
extern const struct flag limit_flags[];

/* Whether the group has ended badly, and still has jobs that a new round could run. */
bool resume_is_possible(const struct report *report);
/* Whether --resume would hand the command's guards and limits to the group. */
bool resume_amends(const struct follow *follow);
/* Amends the group if resume_amends says so, and sets it going again. `group` is the document that
 * was submitted. Returns EXIT_OK, or has said what went wrong. */
enum exit_code resume_group(struct cli *cli, struct follow *follow, struct json group);

/* Submitting a group, for `run` and `map`. `params` is a begun object with the member `group`. */
#pragma once

#include "cli/flow/follow.h"

/* --resume and --dry-run. */
extern const struct flag submit_flags[];

/* Submits under follow->key, resumes if asked to, and waits unless detached. Returns EXIT_OK once
 * follow->report is ready for submit_conclude; otherwise it has said what went wrong. */
enum exit_code submit_and_follow(struct cli *cli, struct buffer *params, struct follow *follow);
/* Says why the group could not be put together: bad input, or something out of reach. */
enum exit_code submit_refuse(struct cli *cli, const char *key, const struct error *error);
/* Prints the report and returns the command's exit code. */
enum exit_code submit_conclude(struct cli *cli, const struct follow *follow);

/* Shows what would run, and runs nothing. */
enum exit_code dry_run(struct cli *cli, struct buffer *params, bool prepare, bool follow_up_fails);
/* Whether the answer to a submit or a check has `further_targets`. If so, it names them. */
bool submit_misses_targets(struct cli *cli, struct json answer);

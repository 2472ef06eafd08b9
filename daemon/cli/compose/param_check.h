/* Checks the values of -p, --undo-param and a JSON group, by the rules for a CSV file's cells. */
#pragma once

#include "cli/base/cli.h"

/* `params` is a begun object with the member `group`, whose dates and numbers are respelled where
 * the server would misread them. The daemon is asked only if some value depends on its type. */
bool param_check(struct cli *cli, struct buffer *params, struct error *error);

/* How a text begins, on one short line, to call it by in reports and messages. The result belongs
 * to the caller's arena. */
#pragma once

#include "base/arena.h"

const char *preview_of_text(struct arena *arena, const char *text);
/* Leaves out strings and comments, since any of them may hold a password. */
const char *preview_of_sql(struct arena *arena, const char *sql);

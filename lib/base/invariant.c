#include "base/invariant.h"

#include <stdlib.h>

#include "base/log.h"

void invariant_broken(const char *condition, const char *file, int line)
{
    /* A sink may only queue the line, and nothing will run to write it. */
    log_set_sink(NULL, NULL);
    log_message(LOG_LEVEL_ERROR, "invariant_broken", "%s:%d: %s", file, line, condition);
    abort();
}

/* A script without a transaction: a job for each statement. Jobs share no session, so what a SET
 * changes becomes a setting of the jobs after it, and other state of a session is refused. */
#pragma once

#include "cli/source.h"

/* Valid during the call that gets it. */
struct separate_job {
    const char *text;
    size_t line;
    bool is_script;
    const char *fields; /* a JSON object, whose members replace those that the flags give */
};

typedef void separate_take(void *context, const struct separate_job *job);

void separate_statements(struct source *source, separate_take *take, void *context);

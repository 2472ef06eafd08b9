/* The statements of a file without a transaction are jobs, which share no session. So what a SET
 * changes becomes a setting of the jobs after it, and other state of a session is refused. */
#pragma once

#include "cli/compose/sql_source.h"

/* In the order in which they were set: a role may not be allowed what was set before it. */
struct carried_settings {
    struct arena *arena;
    struct setting *items;
    size_t count, capacity;
    const char **customs; /* the names with a point that the file has ever set */
    size_t custom_count, custom_capacity;
};

/* Those of --set. All that follows is made in `arena`. */
struct carried_settings carried_begin(const struct args *args, struct arena *arena);
bool carried_assign(struct carried_settings *settings, const struct args *args,
                    const struct assignment *assignment, struct error *problem);
/* For a statement that is no assignment. */
bool carried_check_work(const struct carried_settings *settings, const struct piece *piece,
                        struct error *problem);
/* NULL if it has none. */
const char *carried_value(const struct carried_settings *settings, const char *name);
/* Adds them to the object that is begun in `out`. */
void carried_put(const struct carried_settings *settings, struct buffer *out);
/* The statement as its job has it: from its first word on, with the rows of a COPY. */
const char *carried_text_of(const struct piece *piece, struct arena *arena);

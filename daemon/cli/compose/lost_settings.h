/* Settings that the files and scripts of an atomic group leave changed. In psql a change would
 * reach the later statements, but here it ends with its job. A job that would run without it is
 * refused. */
#pragma once

#include "cli/compose/sql_source.h"

/* Begins zeroed but for the arena. */
struct lost_settings {
    struct arena *arena;
    struct lost_setting *items;
    size_t count, capacity;
    bool shared; /* a job that is one SET has changed a setting for all after it */
};

/* Takes each job in turn. Returns how many lines it has refused, which are those of earlier jobs.
 */
size_t lost_settings_add_job(struct lost_settings *lost_settings, const struct source *source,
                             struct source_shape shape);
/* The same for a job whose SQL is not known. */
size_t lost_settings_refuse(struct lost_settings *lost_settings);

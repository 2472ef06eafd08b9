/* The entries of a group that is given as statements. `own` holds the flags of one statement. */
#pragma once

#include "cli/base/cli.h"
#include "cli/compose/lost_settings.h"
#include "cli/compose/sql_source.h"
#include "cli/compose/variables.h"

struct builder {
    struct cli *cli;
    struct syntax_lines *lines; /* as for run_input_put_group */
    struct buffer jobs;         /* a JSON array, begun */
    struct buffer names;        /* those generated so far, each between two newlines */
    size_t count;
    struct variables variables;
    struct lost_settings lost_settings;
    size_t problem_count;  /* lines that have been refused */
    bool has_split_script; /* a script has become several jobs, which must keep their order */
};

/* An entry's statement. */
struct entry_text {
    const char *field; /* sql, script or call */
    const char *text;
    const char *file;   /* or NULL */
    size_t line;        /* or 0 */
    const char *fields; /* NULL, or a JSON object whose members replace those of the flags */
};

void builder_free(struct builder *builder);
bool builder_put_entry(struct builder *builder, const struct args *own, const char *name,
                       struct entry_text text, struct error *error);
/* Adds the source as one entry. A line that is refused does not make it fail, but counts in the
 * source's `problem_count`. */
bool builder_put_source(struct builder *builder, const struct args *own, const char *name,
                        struct source *source, struct source_shape shape, struct error *error);
/* For a `source` that is not one statement. */
bool builder_refuse_statement_flags(const struct args *own, const char *source,
                                    struct error *error);

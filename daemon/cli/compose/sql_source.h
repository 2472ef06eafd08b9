/* SQL as the user gave it, in a file, a -c or a line, on its way to being jobs. Each problem is
 * printed as it is found, so that one run of the command shows them all. */
#pragma once

#include "cli/base/args.h"
#include "model/assignment.h"
#include "model/script.h"

struct source {
    const struct args *args;
    const char *label; /* what messages call it */
    const char *file;  /* or NULL */
    size_t line;       /* on which the text begins */
    struct buffer text;
    bool no_transaction; /* by the flag, or because the file says so */
    bool seems_escaped;  /* the text is refused, and read on as if a backslash escaped a quote */
    bool is_migration;   /* so it goes without saying that only its up half runs */
    size_t problem_count;
};

struct source_shape {
    size_t statement_count;
    size_t param_count; /* the highest $N */
    bool is_script;     /* it cannot be a job's `sql` */
};

void source_free(struct source *source);
void source_refuse(struct source *source, size_t line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* A reader from the start of the text. */
struct script source_script(const struct source *source);
/* The same for SQL that is no source. */
struct splitter source_splitter(const struct args *args, const char *sql);

/* Refuses a text whose strings end elsewhere under the other standard_conforming_strings, unless
 * --set says which it is: only the target knows its own, and the text is cut and filled here. */
void source_check_escapes(struct source *source);
/* Leaves only the up half of a migration, on the lines that it had, and says so. */
void source_keep_up_half(struct source *source);
/* Refuses a file that psql would have the server read in another encoding than it was read in. */
void source_check_encoding(struct source *source);
struct source_shape source_shape(const struct source *source);
/* Refuses what the text may not hold if it is to be one job. */
void source_check(struct source *source, struct source_shape shape);

/* Whether it sets what Settle controls itself and what changes no data, as every dump does. */
bool source_is_harmless(const struct assignment *assignment);
/* Whether the words stand anywhere in its text, in any case, also in a string or a comment. */
bool source_mentions(const struct piece *piece, const char *words);
/* Whether a statement that is no assignment shows signs of changing a setting. */
bool source_hides_setting(const struct piece *piece);

/* For SQL that must be one statement: how many parameters it takes. */
bool source_count_params(const struct args *args, const char *sql, size_t *count,
                         struct error *error);

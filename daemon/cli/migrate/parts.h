/* The jobs that apply one file. A file that is one transaction has one part. Any other has a part
 * for each statement and each BEGIN ... COMMIT, of which all that can have a transaction get one.
 */
#pragma once

#include "cli/migrate/folder.h"

struct part {
    const char *text;
    size_t line;
    const char *digest;
    const char *settings; /* a JSON object */
    bool transactional;   /* it is then a `script` */
    bool drops_index;
    const char *index; /* that it builds or drops concurrently, if it names one; or NULL */
};

struct parts {
    struct part *items;
    size_t count, capacity;
    bool is_split;
    bool split_unasked; /* the file has no mark for that */
};

struct parts_request {
    const struct args *args;
    const struct migration_file *file;
    const char *schema; /* NULL for the whole database */
    bool must_split;    /* some of its statements are applied already */
};

/* Prints each problem, and returns false if there is any. There is one part at least. */
bool parts_read(const struct parts_request *request, struct arena *arena, struct parts *parts);
/* A part that does nothing. */
struct part part_empty(void);

/* `{chunk}` in a statement, and the SQL that it stands for.
 *
 * A table's key is stored with its first cut, as JSON. Every name in it is ready to stand in SQL:
 *
 *   {"table": "public.users", "name": "users", "visible": true, "index": "users_pkey", "columns":
 *    [{"name": "id", "type": "uuid", "cast": false, "collation": null, "generated": null}]}
 *
 * The table is `visible` if its name alone finds it. `type` is the column's without its domains,
 * and `cast` says that it has some. Bounds are compared only by the server, and always in the
 * index's `collation`, so that they keep their order if the column is given another. */
#pragma once

#include "base/buffer.h"
#include "model/lexer.h"
#include "model/spec.h"
#include "json/read.h"

/* The rows above a lower bound, up to and including an upper one. */
struct chunk {
    struct json key;
    const char *const *bounds; /* the lower one's columns, then the upper one's */
    uint32_t params_before;    /* the bounds are the parameters after so many */
    bool is_first;             /* it includes its lower bound too */
};

/* chunk_check.c */
/* Refuses a statement that `{chunk}` does not confine to one chunk. */
bool chunk_check(const struct entry *entry, const struct statement *statement, struct error *error);
bool chunk_begins_clause(struct token token, struct token before);

/* chunk_key_check.c */
/* Refuses an entry whose statement or undo plainly is on another table, changes the table's rows
 * apart from the chunk, or assigns to a column of the key. */
bool chunk_check_key(const struct entry *entry, const char *key, struct error *error);

/* chunk.c */
/* Reads the entry's statement or undo as the entry's settings would have the server read it. */
struct lexer chunk_lexer(const struct entry *entry, const struct statement *statement);
/* The statement of a step of a `table` entry, with each placeholder replaced. */
const char *chunk_fill(const struct spec *spec, uint32_t job, enum step_kind kind,
                       struct arena *arena);

/* These two are for queries in which the table has the alias `t`. */
void chunk_add_condition(struct buffer *out, const struct chunk *chunk);
/* The key's columns with commas between, each followed by `suffix`. */
void chunk_add_columns(struct buffer *out, struct json key, const char *suffix);

#include "exec/table_key.h"

#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/lexer.h"
#include "pg/row.h"

/* The names of a list as SQL reads them, with only commas between; a schema is left out. */
static const char *plain_names(const char *list, struct arena *arena)
{
    CLEANUP(buffer_free) struct buffer names = {0};
    struct lexer lexer = {list};
    for (struct token token; (token = lexer_next(&lexer)).type != TOKEN_END;) {
        const char *name = token_value(token, arena);
        if (!lexer_take(&lexer, ".")) {
            buffer_add(&names, name ? name : token.text, name ? strlen(name) : token.length);
        }
    }
    return arena_string(arena, buffer_text(&names));
}

static bool is_meant(const struct walked_table *table, struct pg_row *row)
{
    if (!table->by) {
        return pg_read_boolean(row, "is_primary");
    }
    CLEANUP(arena_free) struct arena arena = {0};
    const char *plain = plain_names(table->by, &arena);
    const char *index = pg_read_text(row, "index");
    const char *columns = pg_read_text(row, "names");
    return text_equal(index, table->by) || text_equal(index, plain) ||
           text_equal(columns, table->by) || text_equal(columns, plain);
}

static void add_advice(struct buffer *out, const PGresult *indexes)
{
    for (int i = 0; i < PQntuples(indexes); i++) {
        struct pg_row row = pg_job_row(indexes, i);
        if (pg_read_text(&row, "index") && !pg_read_text(&row, "problem")) {
            buffer_add_string(out, out->length == 0 ? "name a key with \"by\" (--by): " : ", ");
            buffer_add_string(out, pg_read_text(&row, "index"));
        }
    }
    if (out->length == 0) {
        buffer_add_string(out, "it needs a unique index on NOT NULL columns to be cut into chunks");
    }
}

const char *table_key_choose(const struct walked_table *table, const PGresult *indexes,
                             struct error *error)
{
    /* The usable ones come first. */
    for (int i = 0; i < PQntuples(indexes); i++) {
        struct pg_row row = pg_job_row(indexes, i);
        if (!is_meant(table, &row)) {
            continue;
        }
        if (!pg_read_text(&row, "problem")) {
            return pg_read_text_or_empty(&row, "key");
        }
        error_set(error, ERROR_INVALID, "%s cannot be walked by %s: that index %s", table->name,
                  pg_read_text_or_empty(&row, "index"), pg_read_text(&row, "problem"));
        return NULL;
    }
    CLEANUP(buffer_free) struct buffer advice = {0};
    add_advice(&advice, indexes);
    error_set(error, ERROR_INVALID, "%s has no %s%s; %s", table->name,
              table->by ? "index with the name or the columns " : "primary key",
              table->by ? table->by : "", advice.data);
    return NULL;
}

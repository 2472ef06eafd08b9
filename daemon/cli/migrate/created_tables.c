#include "cli/migrate/created_tables.h"

#include "base/memory.h"
#include "model/lexer.h"

/* A psql variable before the point stands for the tenant's schema. NULL if it is no name. */
static const char *read_table_name(struct lexer tokens, struct arena *arena)
{
    CLEANUP(buffer_free) struct buffer name = {0};
    do {
        struct token token = lexer_next(&tokens);
        if (token.type == TOKEN_WORD || token.type == TOKEN_NAME) {
            buffer_add_string(&name, name.length > 0 ? "." : "");
            lexer_add_name(&name, token_value(token, arena));
        }
    } while (lexer_take(&tokens, "."));
    return name.length > 0 && name.length <= SPEC_NAME_MAX ? arena_string(arena, name.data) : NULL;
}

static bool take_creation(struct lexer *tokens)
{
    static const char *const beginnings[] = {
        "CREATE TABLE",           "CREATE UNLOGGED TABLE",    "CREATE FOREIGN TABLE", "CREATE VIEW",
        "CREATE OR REPLACE VIEW", "CREATE MATERIALIZED VIEW", "CREATE SEQUENCE"};
    for (size_t i = 0; i < COUNT_OF(beginnings); i++) {
        if (lexer_take(tokens, beginnings[i])) {
            return true;
        }
    }
    return false;
}

static void list_tables_of(const struct migration_file *file, struct arena *arena,
                           struct created_tables *tables)
{
    struct lexer tokens = {file->text};
    do {
        if (take_creation(&tokens)) {
            (void)lexer_take(&tokens, "IF NOT EXISTS");
            const char *name = read_table_name(tokens, arena);
            if (name && tables->count < COUNT_OF(tables->items)) {
                tables->items[tables->count++] = (struct created_table){name, file};
            }
        }
    } while (lexer_next(&tokens).type != TOKEN_END);
}

void created_tables_list(const struct folder *folder, struct arena *arena,
                         struct created_tables *tables)
{
    for (size_t i = 0; i < folder->count && tables->count < COUNT_OF(tables->items); i++) {
        list_tables_of(&folder->files[i], arena, tables);
    }
}

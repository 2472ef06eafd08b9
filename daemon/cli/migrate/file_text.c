#include "cli/migrate/file_text.h"

#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "cli/base/input.h"
#include "cli/compose/variables.h"
#include "cli/migrate/confine.h"

#define SEARCH_PATH "search_path="
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:-"

bool file_text_check_variables(const struct args *args, struct arena *arena, struct error *error)
{
    size_t at = 0;
    for (const char *given; (given = args_next(args, "variable", &at));) {
        if (*given == '=' || !strchr(given, '=')) {
            return error_set(error, ERROR_INVALID, "-v takes NAME=VALUE");
        }
    }
    return variables_fill_flags(
        &(struct variables){args, arena_array(arena, args->given_count, sizeof(bool))}, arena,
        error);
}

const struct args *file_text_args(const struct args *args, const char *schema, struct arena *arena)
{
    static const struct flag set_flag = {"set", 0, FLAG_LIST};
    struct args *own = arena_array(arena, 1, sizeof *own);
    const char *rest_of_path = "public";
    own->given = arena_array(arena, args->given_count + 2, sizeof *own->given);
    if (schema) {
        own->given[own->given_count++] =
            (struct given){variable_flags, arena_format(arena, "schema=%s", schema)};
    }
    for (size_t i = 0; i < args->given_count; i++) {
        const struct given *given = &args->given[i];
        if (schema && given_is(given, "set") &&
            strncasecmp(given->value, SEARCH_PATH, strlen(SEARCH_PATH)) == 0) {
            rest_of_path = given->value + strlen(SEARCH_PATH);
        } else if (!given_is(given, "hold-while")) {
            own->given[own->given_count++] = *given;
        }
    }
    if (schema) {
        CLEANUP(buffer_free) struct buffer name = {0};
        lexer_add_name(&name, schema);
        own->given[own->given_count++] =
            (struct given){&set_flag, arena_format(arena, SEARCH_PATH "%s%s%s", name.data,
                                                   *rest_of_path ? ", " : "", rest_of_path)};
    }
    return own;
}

static const char *placeholder_value(const struct source *source, const char *name,
                                     const char *schema)
{
    if (strcmp(name, "flyway:defaultSchema") == 0) {
        return schema ? schema : "public";
    }
    if (strcmp(name, "flyway:filename") == 0) {
        return basename(source->file);
    }
    const char *value = strcmp(name, "flyway:timestamp") == 0 ? folder_timestamp() : NULL;
    size_t at = 0;
    for (const char *given; (given = args_next(source->args, "variable", &at));) {
        if (strncasecmp(given, name, strlen(name)) == 0 && given[strlen(name)] == '=') {
            value = given + strlen(name) + 1;
        }
    }
    return value;
}

/* Flyway fills them in strings and comments too. */
static void add_with_placeholders(struct source *source, const char *text, const char *schema)
{
    const char *copied = text;
    for (const char *at = text; (at = strstr(at, "${")); at++) {
        size_t length = strspn(at + 2, NAME_CHARACTERS);
        if (length == 0 || at[2 + length] != '}') {
            continue;
        }
        CLEANUP(memory_release) char *name = memory_bytes(at + 2, length);
        const char *value = placeholder_value(source, name, schema);
        if (!value) {
            source_refuse(
                source, input_line_at(text, (size_t)(at - text)),
                "the placeholder ${%s} has no value; give -v %s=VALUE, or --no-placeholders "
                "if it is meant as text",
                name, name);
            continue;
        }
        buffer_add(&source->text, copied, (size_t)(at - copied));
        buffer_add_string(&source->text, value);
        copied = at + length + strlen("${}");
    }
    buffer_add_string(&source->text, copied);
}

/* The first file of many a project is a dump, which would be applied to `public` for every tenant.
 */
static void check_search_path(struct source *source, const char *schema)
{
    struct splitter splitter = source_script(source).splitter;
    for (struct piece piece; splitter_next(&splitter, &piece);) {
        CLEANUP(arena_free) struct arena arena = {0};
        struct assignment assignment;
        if (piece.kind == PIECE_STATEMENT && assignment_read(piece.tokens, &arena, &assignment) &&
            assignment_is_of(&assignment, "search_path") &&
            (assignment.value || assignment.unreadable) && !source_mentions(&piece, schema)) {
            source_refuse(source, piece.line,
                          "this search_path leaves out the schema that is migrated; remove it, or "
                          "begin it with :\"schema\"");
        }
    }
}

struct source file_text_read(const struct args *args, const struct migration_file *file,
                             const char *schema, struct arena *arena)
{
    struct source source = {args,
                            file->path,
                            file->name,
                            1,
                            .no_transaction = file->no_transaction,
                            .is_migration = true};
    struct variables variables = {args, arena_array(arena, args->given_count, sizeof(bool))};
    if (file->has_placeholders) {
        add_with_placeholders(&source, file->text, schema);
    } else {
        buffer_add_string(&source.text, file->text);
    }
    source_check_escapes(&source);
    source_keep_up_half(&source);
    variables_fill(&variables, source_script(&source).splitter, &source.text);
    source_check_encoding(&source);
    /* Such a name stands in the text in another spelling. */
    if (schema && !strpbrk(schema, "\"'\\\n")) {
        check_search_path(&source, schema);
    }
    if (schema) {
        confine_to_schema(&source, schema);
    }
    return source;
}

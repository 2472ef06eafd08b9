#include "cli/compose/variables.h"

#include <string.h>

#include "base/memory.h"
#include "cli/base/output.h"
#include "cli/compose/sql_source.h"

const struct flag variable_flags[] = {
    {"variable", 'v', FLAG_LIST, "NAME=VALUE", NULL,
     "fills :name, :'name' and :\"name\", as in psql; may be repeated"},
    {0},
};

/* The variables whose values are being read, innermost first. */
struct nesting {
    const struct given *given;
    const struct nesting *outer;
};

static bool fill_flag(struct variables *variables, struct given *given, struct arena *arena,
                      struct error *error)
{
    CLEANUP(buffer_free) struct buffer sql = {0};
    buffer_add_string(&sql, given->value);
    variables_fill(variables, source_splitter(variables->args, sql.data), &sql);
    given->value = arena_string(arena, buffer_text(&sql));
    /* A --hold-while that the server cannot read would hold the group for ever. */
    struct script script = {source_splitter(variables->args, given->value)};
    struct piece piece;
    return !splitter_next(&script.splitter, &piece) || piece.bad_token.type != TOKEN_VARIABLE ||
           script_check_piece(&script, &piece, error) ||
           error_prefix(error, "--%s: ", given->flag->name);
}

bool variables_read(const struct args *args, struct arena *arena, struct variables *variables,
                    struct error *error)
{
    *variables = (struct variables){args, arena_array(arena, args->given_count, sizeof(bool))};
    size_t at = 0;
    for (const char *variable; (variable = args_next(args, "variable", &at));) {
        struct lexer lexer = {arena_format(arena, ":%s", variable)};
        struct token name = lexer_next(&lexer);
        if (name.type != TOKEN_VARIABLE || strchr("'\"{", name.text[1]) || *lexer.at != '=') {
            return error_set(error, ERROR_INVALID,
                             "-v takes NAME=VALUE, with a name of letters, digits and underscores");
        }
    }
    return variables_fill_flags(variables, arena, error);
}

bool variables_fill_flags(struct variables *variables, struct arena *arena, struct error *error)
{
    for (size_t i = 0; i < variables->args->given_count; i++) {
        struct given *given = &variables->args->given[i];
        if ((given_is(given, "undo") || given_is(given, "hold-while") ||
             given_is(given, "query")) &&
            !fill_flag(variables, given, arena, error)) {
            return false;
        }
    }
    return true;
}

/* The last that is given counts. */
static const struct given *find(struct variables *variables, struct token token)
{
    const char *name = token.text + 1 + strspn(token.text + 1, "'\"{?");
    size_t length = (size_t)(token.text + token.length - name) - (name > token.text + 1);
    const struct given *found = NULL;
    for (size_t i = 0; i < variables->args->given_count; i++) {
        const struct given *given = &variables->args->given[i];
        if (given_is(given, "variable") && strncmp(given->value, name, length) == 0 &&
            given->value[length] == '=') {
            variables->used[i] = true;
            found = given;
        }
    }
    return found;
}

/* A line end is escaped, so that the lines after it keep their numbers. */
static void add_string(struct buffer *out, const char *value)
{
    buffer_add_string(out, strpbrk(value, "\\\n") ? " E'" : "'");
    for (; *value; value++) {
        if (*value == '\n') {
            buffer_add_string(out, "\\n");
        } else {
            buffer_add(out, (char[]){*value, *value}, *value == '\'' || *value == '\\' ? 2 : 1);
        }
    }
    buffer_add_char(out, '\'');
}

static bool is_within(const struct nesting *nesting, const struct given *given)
{
    return nesting && (nesting->given == given || is_within(nesting->outer, given));
}

static const char *fill(struct variables *variables, struct lexer tokens, const char *copied,
                        const struct nesting *nesting, struct buffer *out);

static void add_value(struct variables *variables, struct token token,
                      const struct nesting *nesting, struct buffer *out)
{
    const struct given *given = find(variables, token);
    const char *value = given ? strchr(given->value, '=') + 1 : NULL;
    if (token.text[1] == '{') {
        buffer_add_string(out, given ? "TRUE" : "FALSE");
    } else if (value && token.text[1] == '\'') {
        add_string(out, value);
    } else if (value && token.text[1] == '"') {
        lexer_add_name(out, value);
    } else if (value && !is_within(nesting, given)) {
        /* A plain value is SQL, which may have variables of its own. */
        struct nesting inner = {given, nesting};
        buffer_add_string(out, fill(variables, (struct lexer){value}, value, &inner, out));
    } else {
        buffer_add(out, token.text, token.length);
    }
}

/* Adds the text from `copied` to the last variable among the tokens, and returns the rest. */
static const char *fill(struct variables *variables, struct lexer tokens, const char *copied,
                        const struct nesting *nesting, struct buffer *out)
{
    for (struct token token; (token = lexer_next(&tokens)).type != TOKEN_END;) {
        if (token.type == TOKEN_VARIABLE) {
            buffer_add(out, copied, (size_t)(token.text - copied));
            add_value(variables, token, nesting, out);
            copied = tokens.at;
        }
    }
    return copied;
}

void variables_fill(struct variables *variables, struct splitter splitter, struct buffer *text)
{
    struct buffer filled = {0};
    const char *rest = text->data;
    for (struct piece piece; splitter_next(&splitter, &piece);) {
        rest = fill(variables, piece.tokens, rest, NULL, &filled);
    }
    if (rest != text->data) {
        buffer_add_string(&filled, rest);
        buffer_free(text);
        *text = filled;
    }
}

void variables_tell_of_unused(const struct variables *variables)
{
    static const char always_on[] = "ON_ERROR_STOP=";
    for (size_t i = 0; i < variables->args->given_count; i++) {
        const struct given *given = &variables->args->given[i];
        if (given_is(given, "variable") && !variables->used[i] &&
            strncmp(given->value, always_on, strlen(always_on)) != 0) {
            say("-v %.*s fills nothing: the SQL does not use it outside quotes and comments",
                (int)strcspn(given->value, "="), given->value);
        }
    }
}

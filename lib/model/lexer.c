#include "model/lexer.h"

#include <string.h>
#include <strings.h>

#define SPACES " \t\n\r\f\v"

/* Each skip_ function returns where its token ends, or NULL if the text ends first. */

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static bool is_letter(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '_' ||
           (unsigned char)byte >= 0x80;
}

static const char *skip_letters_and_digits(const char *at)
{
    while (is_letter(*at) || is_digit(*at)) {
        at++;
    }
    return at;
}

static const char *skip_block_comment(const char *at)
{
    size_t depth = 0;
    do {
        if (at[0] == '/' && at[1] == '*') {
            depth++;
            at += 2;
        } else if (at[0] == '*' && at[1] == '/') {
            depth--;
            at += 2;
        } else if (*at++ == '\0') {
            return NULL;
        }
    } while (depth > 0);
    return at;
}

static const char *skip_quoted(const char *at, bool backslash_escapes)
{
    char quote = *at++;
    while (*at && (*at != quote || at[1] == quote)) {
        at += *at == quote || (backslash_escapes && *at == '\\' && at[1]) ? 2 : 1;
    }
    return *at ? at + 1 : NULL;
}

/* A string goes on, and keeps its kind, if a line end and a quote follow it. Returns that quote. */
static const char *continuation(const char *at)
{
    bool line_ended = false;
    for (;; at++) {
        if (at[0] == '-' && at[1] == '-') {
            at += strcspn(at, "\n\r");
        }
        if (*at == '\0' || !strchr(SPACES, *at)) {
            return line_ended && *at == '\'' ? at : NULL;
        }
        line_ended |= *at == '\n' || *at == '\r';
    }
}

static const char *skip_string(const char *quote, bool backslash_escapes)
{
    const char *end;
    do {
        end = skip_quoted(quote, backslash_escapes);
    } while (end && (quote = continuation(end)));
    return end;
}

static enum token_type read_dollar(const char *at, const char **end)
{
    if (is_digit(at[1])) {
        *end = at + 1 + strspn(at + 1, "0123456789");
        return TOKEN_PARAM;
    }
    const char *tag_end = skip_letters_and_digits(at + 1);
    if (*tag_end != '$') {
        *end = at + 1;
        return TOKEN_SYMBOL;
    }
    size_t length = (size_t)(tag_end + 1 - at);
    const char *close = strchr(tag_end + 1, '$');
    while (close && strncmp(close, at, length) != 0) {
        close = strchr(close + 1, '$');
    }
    *end = close ? close + length : NULL;
    return TOKEN_STRING;
}

static enum token_type read_colon(const char *at, const char **end)
{
    bool quoted = at[1] == '\'' || at[1] == '"';
    bool tests = at[1] == '{' && at[2] == '?';
    const char *name = at + 1 + quoted + 2 * (size_t)tests;
    const char *after = skip_letters_and_digits(name);
    if (after > name && (!quoted || *after == at[1]) && (!tests || *after == '}')) {
        *end = after + (quoted || tests);
        return TOKEN_VARIABLE;
    }
    *end = at + 1 + (at[1] == ':');
    return TOKEN_SYMBOL;
}

static enum token_type read_brace(const char *at, const char **end)
{
    static const char opening[] = "{chunk";
    const char *close = strncmp(at, opening, strlen(opening)) == 0 ? at + strlen(opening) : NULL;
    if (close && close[0] == ':' && close[1] == '"') {
        close = strchr(close + 2, '"');
        close = close ? close + 1 : NULL;
    } else if (close && close[0] == ':' && is_letter(close[1])) {
        close = skip_letters_and_digits(close + 1);
    }
    bool is_chunk = close && *close == '}';
    *end = (is_chunk ? close : at) + 1;
    return is_chunk ? TOKEN_CHUNK : TOKEN_SYMBOL;
}

static enum token_type read_word(const char *at, const char **end)
{
    if (at[1] == '\'' && strchr("eEbBxX", at[0])) {
        *end = skip_string(at + 1, at[0] == 'e' || at[0] == 'E');
        return TOKEN_STRING;
    }
    if (at[1] == '&' && strchr("uU", at[0]) && at[2] == '\'') {
        *end = skip_string(at + 2, false);
        return TOKEN_STRING;
    }
    while (is_letter(*at) || is_digit(*at) || *at == '$') {
        at++;
    }
    *end = at;
    return TOKEN_WORD;
}

static enum token_type read_token(const char *at, bool backslash_escapes, const char **end)
{
    if (is_letter(*at)) {
        return read_word(at, end);
    }
    if (is_digit(*at)) {
        *end = at + strspn(at, "0123456789.");
        return TOKEN_NUMBER;
    }
    if ((at[0] == '-' && at[1] == '-') || (at[0] == '/' && at[1] == '*')) {
        *end = *at == '-' ? at + strcspn(at, "\n\r") : skip_block_comment(at);
        return TOKEN_COMMENT;
    }
    switch (*at) {
    case '\'':
        *end = skip_string(at, backslash_escapes);
        return TOKEN_STRING;
    case '"':
        *end = skip_quoted(at, false);
        return TOKEN_NAME;
    case '$':
        return read_dollar(at, end);
    case ':':
        return read_colon(at, end);
    case '{':
        return read_brace(at, end);
    case '\\':
        *end = at + strcspn(at, "\n\r");
        return TOKEN_COMMAND;
    default:
        *end = at + 1;
        return TOKEN_SYMBOL;
    }
}

struct token lexer_next_or_comment(struct lexer *lexer)
{
    const char *at = lexer->at;
    while (*at == ' ' || (*at >= '\t' && *at <= '\r')) {
        at++;
    }
    if (*at == '\0' || (lexer->end && at >= lexer->end)) {
        return (struct token){TOKEN_END, at, 0};
    }
    enum token_type type = read_token(at, lexer->backslash_escapes, &lexer->at);
    if (!lexer->at) {
        type = TOKEN_UNCLOSED;
        lexer->at = at + strlen(at);
    }
    return (struct token){type, at, (size_t)(lexer->at - at)};
}

struct token lexer_next(struct lexer *lexer)
{
    struct token token;
    do {
        token = lexer_next_or_comment(lexer);
    } while (token.type == TOKEN_COMMENT);
    return token;
}

static bool matches(struct token token, const char *word, size_t length)
{
    return token.length == length && strncasecmp(token.text, word, length) == 0;
}

bool lexer_take(struct lexer *lexer, const char *words)
{
    struct lexer ahead = *lexer;
    while (*words) {
        size_t length = strcspn(words, " ");
        if (!matches(lexer_next(&ahead), words, length)) {
            return false;
        }
        words += length + (words[length] == ' ');
    }
    *lexer = ahead;
    return true;
}

bool lexer_finds(struct lexer lexer, const char *words)
{
    while (!lexer_take(&lexer, words)) {
        if (lexer_next(&lexer).type == TOKEN_END) {
            return false;
        }
    }
    return true;
}

bool lexer_is_done(struct lexer lexer)
{
    return lexer_next(&lexer).type == TOKEN_END;
}

bool token_is(struct token token, const char *word)
{
    return matches(token, word, strlen(word));
}

static char *unquoted(struct token token, struct arena *arena)
{
    char quote = token.text[0];
    char *value = arena_text(arena, token.length);
    char *to = value;
    for (const char *at = token.text + 1; at < token.text + token.length - 1; at++) {
        bool continued = *at == quote && at[1] != quote;
        if (continued || (*at == '\\' && quote == '\'')) {
            return NULL;
        }
        *to++ = *at;
        at += *at == quote;
    }
    return value;
}

char *token_value(struct token token, struct arena *arena)
{
    if (token.type == TOKEN_NAME || (token.type == TOKEN_STRING && token.text[0] == '\'')) {
        return unquoted(token, arena);
    }
    if (token.type != TOKEN_WORD && token.type != TOKEN_NUMBER) {
        return NULL;
    }
    char *value = arena_bytes(arena, token.text, token.length);
    for (char *at = value; *at; at++) {
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    }
    return value;
}

void lexer_add_name(struct buffer *out, const char *name)
{
    buffer_add_char(out, '"');
    for (; *name; name++) {
        buffer_add(out, (char[]){*name, *name}, *name == '"' ? 2 : 1);
    }
    buffer_add_char(out, '"');
}

int token_nesting(struct token token)
{
    return (token_is(token, "(") || token_is(token, "[") || token_is(token, "CASE")) -
           (token_is(token, ")") || token_is(token, "]") || token_is(token, "END"));
}

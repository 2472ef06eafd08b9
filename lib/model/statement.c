#include "model/statement.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "model/spec.h"

#define CONTROLS_TRANSACTION                                                                       \
    "controls the transaction, which Settle begins and ends itself; remove it, and use "           \
    "\"atomic\" or \"script\" to share one transaction"
#define SETS_TRANSACTION                                                                           \
    "controls the transaction; use the job's \"isolation\" and \"read_only\" instead"
#define USES_PREPARED                                                                              \
    "reaches the session's prepared statements, which are Settle's; send the statement itself, "   \
    "with \"params\""

static const char *const plain_words[] = {"SELECT", "INSERT", "UPDATE", "DELETE", "MERGE",
                                          "WITH",   "VALUES", "TABLE",  "("};

static const char *const control_words[] = {"ABORT",     "BEGIN",   "COMMIT",
                                            "END",       "RELEASE", "ROLLBACK",
                                            "SAVEPOINT", "START",   "PREPARE TRANSACTION"};

static const struct {
    const char *word;
    const char *why;
} refused_words[] = {
    {"PREPARE", USES_PREPARED},
    {"DEALLOCATE", USES_PREPARED},
    {"EXECUTE", USES_PREPARED},
    {"DISCARD", "resets the session, which Settle does itself after each job; remove it"},
    {"COPY", "cannot be a job's statement; put it in \"script\", or send rows with \"each\""},
};

static const struct {
    const char *beginning;
    const char *later;  /* words that must come too, or NULL */
    const char *unless; /* with this word it may be allowed after all; or NULL */
    const char *name;   /* if that is more than the beginning */
} outside_transaction[] = {
    {"VACUUM"},
    {"CREATE INDEX CONCURRENTLY"},
    {"CREATE UNIQUE INDEX CONCURRENTLY"},
    {"DROP INDEX CONCURRENTLY"},
    {"REINDEX", "CONCURRENTLY", "FALSE", "REINDEX CONCURRENTLY"},
    {"REINDEX SCHEMA"},
    {"REINDEX DATABASE"},
    {"REINDEX SYSTEM"},
    {"REINDEX (", ") SCHEMA", NULL, "REINDEX SCHEMA"},
    {"REINDEX (", ") DATABASE", NULL, "REINDEX DATABASE"},
    {"REINDEX (", ") SYSTEM", NULL, "REINDEX SYSTEM"},
    {"ALTER TABLE", "CONCURRENTLY", "AS", "DETACH PARTITION CONCURRENTLY"},
    {"CREATE DATABASE"},
    {"DROP DATABASE"},
    {"ALTER DATABASE", "TABLESPACE", NULL, "ALTER DATABASE SET TABLESPACE"},
    {"CREATE TABLESPACE"},
    {"DROP TABLESPACE"},
    {"ALTER SYSTEM"},
    {"DISCARD ALL"},
    {"CREATE SUBSCRIPTION", NULL, "WITH"},
    {"ALTER SUBSCRIPTION", "REFRESH PUBLICATION", NULL, "ALTER SUBSCRIPTION REFRESH"},
};

/* PostgreSQL drops empty statements, so ";COMMIT" is one statement, and commits. */
static struct lexer at_first_word(const char *sql)
{
    struct lexer lexer = {sql};
    while (lexer_take(&lexer, ";")) {
    }
    return lexer;
}

static const char *first_of(struct lexer statement, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (lexer_take(&statement, words[i])) {
            return words[i];
        }
    }
    return NULL;
}

/* SET [LOCAL | SESSION] followed by TRANSACTION or by SESSION CHARACTERISTICS. */
static bool sets_transaction(struct lexer statement)
{
    if (!lexer_take(&statement, "SET")) {
        return false;
    }
    while (lexer_take(&statement, "LOCAL") || lexer_take(&statement, "SESSION")) {
    }
    return (lexer_take(&statement, "TRANSACTION") || lexer_take(&statement, "CHARACTERISTICS")) &&
           !lexer_take(&statement, ".");
}

bool statement_controls_transaction(struct lexer statement)
{
    return first_of(statement, control_words, COUNT_OF(control_words)) ||
           sets_transaction(statement);
}

bool statement_is_empty(const char *sql)
{
    struct lexer lexer = at_first_word(sql);
    struct token first = lexer_next(&lexer);
    return first.type == TOKEN_END || (first.type == TOKEN_UNCLOSED && first.text[0] == '/');
}

bool statement_is_plain(const char *sql)
{
    return first_of(at_first_word(sql), plain_words, COUNT_OF(plain_words)) != NULL;
}

bool statement_may_count_changes(const char *sql)
{
    static const char *const words[] = {"INSERT", "UPDATE", "DELETE", "MERGE", "WITH"};
    return first_of(at_first_word(sql), words, COUNT_OF(words)) != NULL;
}

static char *copy_as_ascii(char *to, const char *from, const char *end)
{
    for (; from < end; from++) {
        if (((unsigned char)*from & 0xc0) != 0x80) {
            *to++ = (char)((unsigned char)*from < 0x80 ? *from : '?');
        }
    }
    return to;
}

const char *statement_to_send(const char *sql, struct arena *arena)
{
    if (!strstr(sql, "--") && !strstr(sql, "/*")) {
        return sql;
    }
    struct lexer lexer = at_first_word(sql);
    const char *start = lexer_next(&(struct lexer){lexer.at}).text;
    const char *text_end = start + strlen(start);
    /* After a backslash and a quote, only the server knows what is a comment and what a string. */
    const char *end = strstr(start, "\\'") ? text_end : start;
    while (end < text_end && lexer_next(&lexer).type != TOKEN_END) {
        end = lexer.at;
    }
    char *copy = arena_text(arena, (size_t)(text_end - sql));
    char *to = mempcpy(copy_as_ascii(copy, sql, start), start, (size_t)(end - start));
    *copy_as_ascii(to, end, text_end) = '\0';
    return copy;
}

bool statement_check(const char *sql, bool *plain, struct error *error)
{
    *plain = statement_is_plain(sql);
    if (*plain) {
        return true;
    }
    if (statement_is_empty(sql)) {
        return error_set(error, ERROR_INVALID, "the statement is empty, or only a comment");
    }
    struct lexer statement = at_first_word(sql);
    const char *control = first_of(statement, control_words, COUNT_OF(control_words));
    if (control) {
        return error_set(error, ERROR_INVALID, "%s " CONTROLS_TRANSACTION, control);
    }
    for (size_t i = 0; i < COUNT_OF(refused_words); i++) {
        if (lexer_take(&statement, refused_words[i].word)) {
            return error_set(error, ERROR_INVALID, "%s %s", refused_words[i].word,
                             refused_words[i].why);
        }
    }
    return !sets_transaction(statement) ||
           error_set(error, ERROR_INVALID, "this SET " SETS_TRANSACTION);
}

/* CLUSTER with no table goes through all of them, each in a transaction of its own. */
static bool clusters_all(struct lexer statement)
{
    if (!lexer_take(&statement, "CLUSTER")) {
        return false;
    }
    if (!lexer_take(&statement, "VERBOSE")) {
        lexer_take(&statement, "( VERBOSE )");
    }
    return lexer_is_done(statement);
}

const char *statement_cannot_run_in_transaction(struct lexer statement)
{
    for (size_t i = 0; i < COUNT_OF(outside_transaction); i++) {
        struct lexer rest = statement;
        if (lexer_take(&rest, outside_transaction[i].beginning) &&
            (!outside_transaction[i].later || lexer_finds(rest, outside_transaction[i].later)) &&
            !(outside_transaction[i].unless && lexer_finds(rest, outside_transaction[i].unless))) {
            return outside_transaction[i].name ? outside_transaction[i].name
                                               : outside_transaction[i].beginning;
        }
    }
    return clusters_all(statement) ? "CLUSTER" : NULL;
}

/* However it is spaced or spelt, so that a slip is not taken for a comment. */
static bool is_mark(const char *line)
{
    line += strspn(line, " \t");
    const char *word = line + strspn(line, "- \t");
    return strncmp(line, "--", 2) == 0 && strncasecmp(word, "settle:", strlen("settle:")) == 0;
}

uint32_t statement_batch(const char *sql)
{
    static const char mark[] = "-- settle: batch ";
    for (const char *end = sql; (end = strchr(end, '\n')); end++) {
        if (is_mark(end + 1)) {
            return 0;
        }
    }
    if (strncmp(sql, mark, strlen(mark)) != 0) {
        return !is_mark(sql);
    }
    char *end;
    long size = strtol(sql + strlen(mark), &end, 10);
    bool ends_line = strspn(end, " \t") == strcspn(end, "\r\n");
    return ends_line && size > 0 && size <= SPEC_BATCH_MAX ? (uint32_t)size : 0;
}

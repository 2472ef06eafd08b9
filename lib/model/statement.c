#include "model/statement.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

#define CONTROLS_TRANSACTION                                                                       \
    "controls the transaction, which Settle begins and ends itself; remove it, and use "           \
    "\"atomic\" "                                                                                  \
    "or \"script\" to share one transaction"
#define SETS_TRANSACTION                                                                           \
    "controls the transaction; use the job's \"isolation\" and \"read_only\" instead"
#define USES_PREPARED                                                                              \
    "reaches the session's prepared statements, which are Settle's; send the statement itself, "   \
    "with \"params\""

struct word {
    const char *text;
    size_t length;
};

static const char *const plain_words[] = {"SELECT", "INSERT", "UPDATE", "DELETE",
                                          "MERGE",  "WITH",   "VALUES", "TABLE"};

static const struct {
    const char *word;
    const char *why;
} refused_words[] = {
    {"ABORT", CONTROLS_TRANSACTION},
    {"BEGIN", CONTROLS_TRANSACTION},
    {"COMMIT", CONTROLS_TRANSACTION},
    {"END", CONTROLS_TRANSACTION},
    {"RELEASE", CONTROLS_TRANSACTION},
    {"ROLLBACK", CONTROLS_TRANSACTION},
    {"SAVEPOINT", CONTROLS_TRANSACTION},
    {"START", CONTROLS_TRANSACTION},
    {"PREPARE", "controls the transaction, or " USES_PREPARED},
    {"DEALLOCATE", USES_PREPARED},
    {"EXECUTE", USES_PREPARED},
    {"DISCARD", "resets the session, which Settle does itself after each job; remove it"},
    {"COPY", "cannot be a job's statement; send rows with \"each\", or put a COPY that uses a file "
             "on the server in \"script\""},
};

/* Block comments nest. One that is left open takes the rest of the text. */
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
        } else {
            at++;
        }
    } while (depth > 0 && *at != '\0');
    return at;
}

/* PostgreSQL drops empty statements, so ";COMMIT" is one statement, and commits. */
static const char *skip_filler(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\n\r\f\v;");
        if (at[0] == '-' && at[1] == '-') {
            at += strcspn(at, "\n\r");
        } else if (at[0] == '/' && at[1] == '*') {
            at = skip_block_comment(at);
        } else {
            return at;
        }
    }
}

static bool is_word_byte(unsigned char byte)
{
    return isalnum(byte) || byte == '_' || byte == '$' || byte >= 0x80;
}

static struct word word_at(const char *at)
{
    struct word word = {skip_filler(at), 0};
    while (is_word_byte((unsigned char)word.text[word.length])) {
        word.length++;
    }
    return word;
}

static struct word word_after(struct word word)
{
    return word_at(word.text + word.length);
}

static bool word_is(struct word word, const char *keyword)
{
    return word.length == strlen(keyword) && strncasecmp(word.text, keyword, word.length) == 0;
}

/* SET [LOCAL | SESSION] followed by TRANSACTION or by SESSION CHARACTERISTICS. */
static bool sets_transaction(struct word first)
{
    if (!word_is(first, "SET")) {
        return false;
    }
    struct word word = word_after(first);
    while (word_is(word, "LOCAL") || word_is(word, "SESSION")) {
        word = word_after(word);
    }
    return word_is(word, "TRANSACTION") || word_is(word, "CHARACTERISTICS");
}

bool statement_is_empty(const char *sql)
{
    return *skip_filler(sql) == '\0';
}

bool statement_is_plain(const char *sql)
{
    struct word first = word_at(sql);
    for (size_t i = 0; i < COUNT_OF(plain_words); i++) {
        if (word_is(first, plain_words[i])) {
            return true;
        }
    }
    return first.text[0] == '(';
}

bool statement_check(const char *sql, bool *plain, struct error *error)
{
    *plain = statement_is_plain(sql);
    if (*plain) {
        return true;
    }
    struct word first = word_at(sql);
    if (first.text[0] == '\0') {
        return error_set(error, ERROR_INVALID, "the statement is empty, or only a comment");
    }
    for (size_t i = 0; i < COUNT_OF(refused_words); i++) {
        if (word_is(first, refused_words[i].word)) {
            return error_set(error, ERROR_INVALID, "%s %s", refused_words[i].word,
                             refused_words[i].why);
        }
    }
    if (sets_transaction(first)) {
        return error_set(error, ERROR_INVALID, "this SET " SETS_TRANSACTION);
    }
    return true;
}

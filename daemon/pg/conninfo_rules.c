/* The options of a conninfo that Settle cannot honour. It refuses them rather than ignore them. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "pg/conninfo.h"

struct rule {
    const char *name;
    const char *allowed; /* the values that can be honoured, between spaces */
    const char *why;
};

#define FALSE_WORDS " off false no 0 "
#define ALWAYS_UTF8 "statements, parameters and results are always UTF-8"

static const struct rule keyword_rules[] = {
    {"client_encoding", " utf8 utf-8 unicode auto ", ALWAYS_UTF8},
    {"target_session_attrs", " any read-write primary ", "Settle needs a writable server"},
    {"load_balance_hosts", " disable ", "Settle keeps all of its connections on one host"},
    {"replication", FALSE_WORDS, "jobs cannot run on a replication connection"},
};

static const struct rule setting_rules[] = {
    {"application_name", "", "give it as a keyword of the connection string"},
    {"client_encoding", " utf8 utf-8 unicode ", ALWAYS_UTF8},
    {"client_min_messages", " debug5 debug4 debug3 debug2 debug1 debug log info notice warning ",
     "only a warning tells that a commit has not waited for its standby"},
    {"exit_on_error", FALSE_WORDS, "a job's error would pass for a lost connection"},
    {"idle_in_transaction_session_timeout", "", "Settle sets it to twice the `lease`"},
    {"idle_session_timeout", " 0 ", "set `idle_timeout` instead"},
    {"synchronous_commit", " on true yes 1 local remote_write remote_apply ",
     "a job is reported only once its commit is durable"},
};

static bool check(const struct rule *rules, size_t count, const char *name, const char *value,
                  struct error *error)
{
    CLEANUP(memory_release) char *word = memory_format(" %s ", value);
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(name, rules[i].name) == 0 && !strcasestr(rules[i].allowed, word)) {
            return error_set(error, ERROR_INVALID,
                             "%s=%s cannot be honoured: %s; remove it from the connection string, "
                             "its service file or the PG* variables",
                             rules[i].name, value, rules[i].why);
        }
    }
    return true;
}

/* Splits as the server does: at white space, which a backslash escapes. NULL at the end. */
static char *next_word(char **rest)
{
    char *at = *rest;
    while (isspace((unsigned char)*at)) {
        at++;
    }
    char *word = *at ? at : NULL;
    char *end = at;
    for (; *at && !isspace((unsigned char)*at); at++) {
        at += at[0] == '\\' && at[1];
        *end++ = *at;
    }
    *rest = *at ? at + 1 : at;
    *end = '\0';
    return word;
}

/* A setting is `-c NAME=VALUE`, `-cNAME=VALUE` or `--NAME=VALUE`, where `-` may stand for `_`. */
static bool check_settings(const char *options, struct error *error)
{
    CLEANUP(memory_release) char *copy = memory_string(options);
    char *rest = copy;
    for (char *name; (name = next_word(&rest));) {
        char *equals = strchr(name, '=');
        if (!equals) {
            continue;
        }
        *equals = '\0';
        name += name[0] == '-' && name[1] ? 2 : 0;
        for (char *dash = name; (dash = strchr(dash, '-'));) {
            *dash = '_';
        }
        if (!check(setting_rules, COUNT_OF(setting_rules), name, equals + 1, error)) {
            return false;
        }
    }
    return true;
}

bool conninfo_can_honour(const PQconninfoOption *options, struct error *error)
{
    for (const PQconninfoOption *each = options; each->keyword; each++) {
        if (!each->val || !*each->val) {
            continue;
        }
        if (!check(keyword_rules, COUNT_OF(keyword_rules), each->keyword, each->val, error) ||
            (strcmp(each->keyword, "options") == 0 && !check_settings(each->val, error))) {
            return false;
        }
    }
    return true;
}

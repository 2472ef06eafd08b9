#include "pg/conninfo.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/duration.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/word.h"

/* libpq has no call that merges a conninfo with its service file. A connect that is bound to fail
 * on one option does the merging, checks the options before that one, and touches no network. */
#define BAD_ON_PURPOSE "settle-reads-the-options"

/* The options that conninfo_write chooses itself. */
static const char *const replaced[] = {"host",
                                       "hostaddr",
                                       "port",
                                       "options",
                                       "application_name",
                                       "client_encoding",
                                       "target_session_attrs"};

/* No tcp_user_timeout here: it would also cut off a backend that is too busy to read its input. */
static const char client_defaults[] = "keepalives_idle=10 keepalives_interval=5 keepalives_count=4";

/* Startup settings are what RESET ALL goes back to, and they outrank a role's defaults. The
 * conninfo's `options` may change these first ones. */
static const char server_defaults[] =
    "-c client_min_messages=notice -c client_connection_check_interval=1000"
    " -c tcp_keepalives_idle=10 -c tcp_keepalives_interval=5 -c tcp_keepalives_count=4"
    " -c tcp_user_timeout=30000 ";

static const char pinned_for_all[] = " -c idle_session_timeout=0 -c exit_on_error=off";

/* The query set_up_own_session has more. */
static const char pinned_for_own_statements[] =
    " -c default_transaction_isolation=read\\ committed -c statement_timeout=0 -c lock_timeout=0"
    " -c IntervalStyle=postgres -c extra_float_digits=1 -c bytea_output=hex -c array_nulls=on"
    " -c standard_conforming_strings=on -c gin_fuzzy_search_limit=0 -c jit=off"
    " -c default_table_access_method=heap -c plpgsql.extra_errors=none";

/* libpq quotes the part that it could not read, which may be a piece of a password. */
static bool refuse(struct error *error, const char *text, const char *message)
{
    int length = (int)strcspn(message, "\n");
    const char *quote = memchr(message, '"', (size_t)length);
    if (quote && text_may_hold_password(text)) {
        return error_set(error, ERROR_INVALID, "bad connection string: %.*s...",
                         (int)(quote - message), message);
    }
    return error_set(error, ERROR_INVALID, "bad connection string: %.*s", length, message);
}

static const char *option(const struct conninfo *conninfo, const char *keyword)
{
    for (const PQconninfoOption *each = conninfo->options; each->keyword; each++) {
        if (each->val && strcmp(each->keyword, keyword) == 0) {
            return each->val;
        }
    }
    return "";
}

/* A list of one stands for every host. */
static const char *list_item(struct arena *arena, const char *list, size_t index)
{
    for (const char *comma; index > 0 && (comma = strchr(list, ',')); index--) {
        list = comma + 1;
    }
    return arena_bytes(arena, list, strcspn(list, ","));
}

static bool port_is_valid(const char *port)
{
    char *end;
    long number = strtol(port, &end, 10);
    return !*port || (number >= 1 && number <= UINT16_MAX && !end[strspn(end, " ")]);
}

static bool split_hosts(struct conninfo *conninfo, struct error *error)
{
    struct arena *arena = &conninfo->arena;
    const char *names = option(conninfo, "host");
    const char *addresses = option(conninfo, "hostaddr");
    const char *list = *addresses ? addresses : names;
    conninfo->host_count = 1 + text_count(list, strlen(list), ',');
    conninfo->hosts = arena_array(arena, conninfo->host_count, sizeof *conninfo->hosts);
    for (size_t i = 0; i < conninfo->host_count; i++) {
        struct host *host = &conninfo->hosts[i];
        host->name = list_item(arena, names, i);
        host->address = list_item(arena, addresses, i);
        host->port = list_item(arena, option(conninfo, "port"), i);
        if (!port_is_valid(host->port)) {
            return error_set(error, ERROR_INVALID,
                             "bad connection string: a port is a number from 1 to 65535");
        }
    }
    return true;
}

/* A password that was written wrongly becomes part of a name, which errors show to everybody. */
static bool check_names(const struct conninfo *conninfo, struct error *error)
{
    static const char *const keywords[] = {"host", "hostaddr", "user", "dbname"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        const char *name = option(conninfo, keywords[i]);
        if (strcasestr(name, "password=") || strcasestr(name, "pwd=") || strstr(name, "://")) {
            return error_set(error, ERROR_INVALID,
                             "bad connection string: %s holds more than a name; part the options "
                             "by spaces, and give a URI alone",
                             keywords[i]);
        }
    }
    for (size_t i = 0; i < conninfo->host_count; i++) {
        const char *name = conninfo->hosts[i].name;
        if (*name != '/' && *name != '@' && strchr(name, '@')) {
            return error_set(error, ERROR_INVALID,
                             "bad connection string: host holds an @; in a URI's password, write "
                             "that as %%40");
        }
    }
    return true;
}

/* As libpq reads it: whole seconds, and no limit if that is 0 or less. */
static bool read_connect_timeout(struct conninfo *conninfo, struct error *error)
{
    const char *text = option(conninfo, "connect_timeout");
    char *end;
    long seconds = strtol(text, &end, 10);
    if (end[strspn(end, " ")] || seconds > INT32_MAX) {
        return error_set(error, ERROR_INVALID,
                         "bad connection string: connect_timeout is a whole number of seconds");
    }
    if (*text) {
        conninfo->connect_timeout_ms = seconds > 0 ? seconds * 1000 : DURATION_MAX_MS;
    }
    return true;
}

/* The options as libpq would use them, but for the `spoiled` one. */
static PQconninfoOption *merge(const char *text, const char *spoiled, struct error *error)
{
    const char *keywords[] = {"dbname", spoiled, NULL};
    const char *values[] = {text, BAD_ON_PURPOSE, NULL};
    PGconn *pq = PQconnectStartParams(keywords, values, true);
    PQconninfoOption *options = strstr(PQerrorMessage(pq), BAD_ON_PURPOSE) ? PQconninfo(pq) : NULL;
    if (!options) {
        refuse(error, text, PQerrorMessage(pq));
    }
    PQfinish(pq);
    return options;
}

/* libpq checks target_session_attrs last, so it takes a second merge to see that option too. */
bool conninfo_load(struct conninfo *conninfo, const char *text, struct error *error)
{
    conninfo->options = merge(text, "target_session_attrs", error);
    PQconninfoOption *all = conninfo->options ? merge(text, "channel_binding", error) : NULL;
    bool honoured = all && conninfo_can_honour(all, error);
    PQconninfoFree(all);
    return honoured && split_hosts(conninfo, error) && check_names(conninfo, error) &&
           read_connect_timeout(conninfo, error);
}

void conninfo_free(struct conninfo *conninfo)
{
    PQconninfoFree(conninfo->options);
    conninfo->options = NULL;
    arena_free(&conninfo->arena);
}

char *conninfo_address(const char *text)
{
    static const char *const keywords[] = {"service", "host", "hostaddr", "port", "dbname", "user"};
    CLEANUP(conninfo_free) struct conninfo conninfo = {.options = PQconninfoParse(text, NULL)};
    struct buffer out = {0};
    for (size_t i = 0; conninfo.options && i < COUNT_OF(keywords); i++) {
        const char *value = option(&conninfo, keywords[i]);
        if (*value) {
            buffer_add_format(&out, "%s%s=%s", out.length > 0 ? " " : "", keywords[i], value);
        }
    }
    buffer_add_string(&out, out.length > 0 ? "" : "libpq's defaults");
    return buffer_take(&out);
}

bool pg_conninfo_check(const char *conninfo, struct error *error)
{
    char *message = NULL;
    PQconninfoOption *options = PQconninfoParse(conninfo, &message);
    if (!options) {
        refuse(error, conninfo, message ? message : "out of memory");
        PQfreemem(message);
        return false;
    }
    PQconninfoFree(options);
    CLEANUP(conninfo_free) struct conninfo merged = {0};
    return conninfo_load(&merged, conninfo, error);
}

char *conninfo_options(const char *text)
{
    CLEANUP(conninfo_free) struct conninfo conninfo = {0};
    struct error error;
    return memory_string(conninfo_load(&conninfo, text, &error) ? option(&conninfo, "options")
                                                                : "");
}

bool host_needs_lookup(const struct host *host)
{
    struct in6_addr address;
    bool is_socket = !*host->name || *host->name == '/' || *host->name == '@';
    return !*host->address && !is_socket && inet_pton(AF_INET, host->name, &address) != 1 &&
           inet_pton(AF_INET6, host->name, &address) != 1;
}

static void write_option(struct buffer *out, const char *keyword, const char *value)
{
    buffer_add_format(out, " %s='", keyword);
    for (; *value; value++) {
        if (*value == '\'' || *value == '\\') {
            buffer_add_char(out, '\\');
        }
        buffer_add_char(out, *value);
    }
    buffer_add_char(out, '\'');
}

char *pg_conninfo_without_password(const char *text)
{
    CLEANUP(conninfo_free) struct conninfo conninfo = {.options = PQconninfoParse(text, NULL)};
    CLEANUP(buffer_free) struct buffer out = {0};
    for (const PQconninfoOption *each = conninfo.options; each && each->keyword; each++) {
        if (!each->val || strcmp(each->dispchar, "*") == 0) {
            continue;
        }
        if (*each->val && !strpbrk(each->val, "'\\ \t\n\r\f\v")) {
            buffer_add_format(&out, " %s=%s", each->keyword, each->val);
        } else {
            write_option(&out, each->keyword, each->val);
        }
    }
    return memory_string(buffer_text(&out) + (out.length > 0));
}

/* Of two settings with one name the later wins. */
static void write_settings(struct buffer *out, const struct conninfo *conninfo,
                           const struct conninfo_choice *choice)
{
    CLEANUP(buffer_free) struct buffer settings = {0};
    int64_t frozen_ms = choice->limits->frozen_timeout_ms;
    buffer_add_string(&settings, server_defaults);
    buffer_add_string(&settings, option(conninfo, "options"));
    buffer_add_string(&settings, pinned_for_all);
    buffer_add_format(&settings, " -c idle_in_transaction_session_timeout=%" PRId64,
                      frozen_ms < INT32_MAX ? frozen_ms : INT32_MAX);
    if (choice->connection->class != PG_CLASS_JOB) {
        buffer_add_string(&settings, pinned_for_own_statements);
    }
    if (choice->synchronous_commit) {
        buffer_add_format(&settings, " -c synchronous_commit=%s", choice->synchronous_commit);
    }
    if (choice->search_path) {
        buffer_add_string(&settings, " -c search_path=");
        for (const char *at = choice->search_path; *at; at++) {
            buffer_add_char(&settings, '\\');
            buffer_add_char(&settings, *at);
        }
    }
    if (choice->connection->settings) {
        buffer_add_format(&settings, " %s", choice->connection->settings);
    }
    write_option(out, "options", buffer_text(&settings));
}

static const char *program_name(const struct conninfo *conninfo)
{
    const char *name = option(conninfo, "application_name");
    name = *name ? name : option(conninfo, "fallback_application_name");
    return *name ? name : "settled";
}

void conninfo_write(struct buffer *out, const struct conninfo *conninfo,
                    const struct conninfo_choice *choice)
{
    buffer_add_string(out, client_defaults);
    for (const PQconninfoOption *each = conninfo->options; each->keyword; each++) {
        if (each->val && word_find(replaced, COUNT_OF(replaced), each->keyword) < 0) {
            write_option(out, each->keyword, each->val);
        }
    }
    /* verify-full and the password file go by the name, the socket by the address. */
    write_option(out, "host", choice->host.name);
    write_option(out, "hostaddr", choice->host.address);
    write_option(out, "port", choice->host.port);
    write_option(out, "client_encoding", "UTF8");
    write_option(out, "target_session_attrs", "read-write");
    CLEANUP(memory_release)
    char *name = memory_format("%s %s", program_name(conninfo), choice->connection->purpose);
    write_option(out, "application_name", name);
    write_settings(out, conninfo, choice);
}

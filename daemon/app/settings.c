#include "app/settings.h"

#include <grp.h>
#include <inttypes.h>
#include <netdb.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "base/duration.h"
#include "base/memory.h"
#include "base/word.h"
#include "webhooks/post.h"
#include "webhooks/signature.h"

enum {
    DAY_MS = 24 * 3600 * 1000,
    OWNER_NAME_MAX = 100,
    /* A group's entry lists all its members. */
    ACCOUNT_ENTRY_SIZE = 4 * 1024 * 1024,
};

static bool refuse(const struct setting_value *to, const char *what)
{
    return error_set(to->error, ERROR_INVALID, "must be %s, not \"%s\"", what, to->text);
}

static bool whole_number(const char *text, int64_t least, int64_t most, uint32_t *number)
{
    size_t digits = strspn(text, "0123456789");
    int64_t value = strtoll(text, NULL, 10);

    *number = (uint32_t)value;
    return digits > 0 && text[digits] == '\0' && value >= least && value <= most;
}

static bool assign_text(const struct setting_value *to)
{
    *(const char **)to->field = arena_string(to->arena, to->text);
    return true;
}

static bool assign_path(const struct setting_value *to)
{
    if (to->text[0] == '\0' && to->setting->default_text[0] != '\0') {
        return refuse(to, "a path");
    }
    if (to->folder == NULL || to->text[0] == '/' || to->text[0] == '\0') {
        return assign_text(to);
    }
    *(const char **)to->field = arena_format(to->arena, "%s/%s", to->folder, to->text);
    return true;
}

static bool assign_count(const struct setting_value *to)
{
    return whole_number(to->text, to->setting->least, to->setting->most, to->field) ||
           refuse(to, arena_format(to->arena, "a whole number from %" PRId64 " to %" PRId64,
                                   to->setting->least, to->setting->most));
}

static bool assign_rate(const struct setting_value *to)
{
    char *end;
    double rate = strtod(to->text, &end);

    *(double *)to->field = rate;
    return (end != to->text && *end == '\0' && (rate == 0 || spec_rate_is_valid(rate))) ||
           refuse(to, "a number " SPEC_RATE_RANGE ", or 0");
}

static bool assign_flag(const struct setting_value *to)
{
    *(bool *)to->field = strcmp(to->text, "true") == 0;
    return *(bool *)to->field || strcmp(to->text, "false") == 0 || refuse(to, "true or false");
}

static bool assign_duration(const struct setting_value *to)
{
    int64_t *duration_ms = to->field;
    char least[DURATION_TEXT_SIZE];
    char most[DURATION_TEXT_SIZE];

    if (!duration_parse(to->text, duration_ms, to->error)) {
        return false;
    }
    return (*duration_ms >= to->setting->least && *duration_ms <= to->setting->most) ||
           refuse(to, arena_format(to->arena, "from %s to %s",
                                   duration_format(to->setting->least, least),
                                   duration_format(to->setting->most, most)));
}

static bool assign_lifetime(const struct setting_value *to)
{
    *(int64_t *)to->field = SPEC_RETAIN_FOREVER;
    return strcmp(to->text, "forever") == 0 || assign_duration(to);
}

static bool assign_level(const struct setting_value *to)
{
    return log_level_parse(to->text, to->field) || refuse(to, "error, warning, info or debug");
}

static bool resolve(const char *host, const char *port, struct http_address *address,
                    struct error *error)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;
    int failure = getaddrinfo(host, port, &hints, &found);

    if (failure != 0) {
        return error_set(error, ERROR_INVALID, "host \"%s\": %s", host, gai_strerror(failure));
    }
    memcpy(&address->storage, found->ai_addr, found->ai_addrlen);
    address->length = found->ai_addrlen;
    freeaddrinfo(found);
    return true;
}

static bool assign_address(const struct setting_value *to)
{
    const char *colon = strrchr(to->text, ':');
    const char *port = colon != NULL ? colon + 1 : to->text;
    uint32_t number;

    if (to->text[0] == '\0') {
        return true;
    }
    if (!whole_number(port, 1, UINT16_MAX, &number) || colon == to->text) {
        return refuse(to, "PORT or HOST:PORT");
    }
    if (colon == NULL) {
        return resolve("127.0.0.1", port, to->field, to->error);
    }
    size_t bracket = to->text[0] == '[' && colon[-1] == ']';
    size_t length = (size_t)(colon - to->text) - 2 * bracket;
    return resolve(arena_bytes(to->arena, to->text + bracket, length), port, to->field, to->error);
}

/* The number of a Unix user or group, given as that or by name. */
static bool find_account(const struct setting_value *to, bool is_group, uint32_t *number)
{
    if (whole_number(to->text, 0, UINT32_MAX - 1, number)) {
        return true;
    }
    CLEANUP(memory_release) char *strings = memory_resize(NULL, ACCOUNT_ENTRY_SIZE, 1);
    struct passwd user_entry, *user = NULL;
    struct group group_entry, *group = NULL;
    int failure = is_group ? getgrnam_r(to->text, &group_entry, strings, ACCOUNT_ENTRY_SIZE, &group)
                           : getpwnam_r(to->text, &user_entry, strings, ACCOUNT_ENTRY_SIZE, &user);
    if (user == NULL && group == NULL) {
        return error_set(to->error, ERROR_INVALID, "there is no Unix %s \"%s\"%s%s",
                         is_group ? "group" : "user", to->text, failure != 0 ? ": " : "",
                         failure != 0 ? strerror(failure) : "");
    }
    *number = group != NULL ? group->gr_gid : user->pw_uid;
    return true;
}

static bool assign_socket_group(const struct setting_value *to)
{
    *(gid_t *)to->field = SOCKET_KEEP_GROUP;
    return to->text[0] == '\0' || find_account(to, true, to->field);
}

static uint32_t *next_number(const struct setting_value *to)
{
    struct number_list *list = to->field;

    if (list->numbers == NULL) {
        list->numbers = arena_array(to->arena, to->list_length, sizeof *list->numbers);
    }
    return &list->numbers[list->count++];
}

static bool add_user(const struct setting_value *to)
{
    return find_account(to, false, next_number(to));
}

static bool add_group(const struct setting_value *to)
{
    return find_account(to, true, next_number(to));
}

static bool add_name(const struct setting_value *to)
{
    struct name_list *list = to->field;

    if (list->names == NULL) {
        list->names = arena_array(to->arena, to->list_length, sizeof *list->names);
    }
    list->names[list->count++] = arena_string(to->arena, to->text);
    return to->text[0] != '\0' || refuse(to, "a name");
}

static bool assign_url(const struct setting_value *to)
{
    return post_check_url(to->text, to->error) && assign_text(to);
}

static bool assign_optional_url(const struct setting_value *to)
{
    return to->text[0] == '\0' ? assign_text(to) : assign_url(to);
}

/* The value is not shown, as it is likely to hold a secret. */
static bool assign_header(const struct setting_value *to)
{
    size_t name = strcspn(to->text, ": ");
    bool fine = to->text[0] == '\0' || (name > 0 && to->text[name] == ':' && to->text[name + 1] &&
                                        strpbrk(to->text, "\r\n") == NULL);

    return (fine || error_set(to->error, ERROR_INVALID, "must be one line, \"Name: value\"")) &&
           assign_text(to);
}

/* The value is not shown, as it may be the secret itself. */
static bool assign_hash(const struct setting_value *to)
{
    return (token_hash_is_valid(to->text) ||
            error_set(to->error, ERROR_INVALID,
                      "must be \"sha256:\" and 64 hex digits, as `settle token` prints it, and "
                      "not the token itself")) &&
           assign_text(to);
}

static bool assign_owner(const struct setting_value *to)
{
    return strlen(to->text) <= OWNER_NAME_MAX ? assign_text(to) : refuse(to, "at most 100 bytes");
}

static bool assign_priority(const struct setting_value *to)
{
    char *end;
    long long most = strtoll(to->text, &end, 10);

    *(struct priority_limit *)to->field = (struct priority_limit){end != to->text, (int32_t)most};
    return (*end == '\0' && most >= INT32_MIN && most <= INT32_MAX) ||
           refuse(to, "a 32-bit integer");
}

static bool assign_secret(const struct setting_value *to)
{
    return signature_check_secret(to->text, to->error) && assign_text(to);
}

static bool add_event(const struct setting_value *to)
{
    int event = word_find(webhook_event_names, WEBHOOK_EVENTS, to->text);
    CLEANUP(buffer_free) struct buffer known = {0};
    for (int i = 0; i < WEBHOOK_EVENTS; i++) {
        buffer_add_format(&known, "%s%s", i > 0 ? ", " : "one of ", webhook_event_names[i]);
    }
    *(uint32_t *)to->field |= event < 0 ? 0 : UINT32_C(1) << event;
    return event >= 0 || refuse(to, known.data);
}

#define TOP(field) offsetof(struct config, field)

const struct config_setting top_settings[] = {
    {"database", "", assign_text, TOP(engine.database), .fixed = true},
    {"socket", "/run/settle/settle.sock", assign_path, TOP(endpoints.socket.path), .fixed = true},
    {"socket_group", "", assign_socket_group, TOP(endpoints.socket.group), .fixed = true},
    {"connections", "16", assign_count, TOP(engine.connections), 1, 10000},
    {"max_connections", "80", assign_count, TOP(engine.max_connections), 1, 100000},
    {"shared_flush", "false", assign_flag, TOP(engine.shared_flush)},
    {"subscribers_ready", "false", assign_flag, TOP(engine.subscribers_ready)},
    {"cancel_grace", "2s", assign_duration, TOP(engine.cancel_grace_ms), 0, DAY_MS},
    {"lease", "10s", assign_duration, TOP(engine.lease_ms), 100, DAY_MS},
    {"drain_timeout", "10s", assign_duration, TOP(engine.drain_timeout_ms), 0, DAY_MS},
    {"connect_timeout", "5s", assign_duration, TOP(engine.connect_timeout_ms), 10, DAY_MS},
    {"silence_timeout", "10s", assign_duration, TOP(engine.silence_timeout_ms), 10, DAY_MS},
    {"idle_timeout", "1m", assign_duration, TOP(engine.idle_timeout_ms), 10, DAY_MS},
    {"max_clients", "1024", assign_count, TOP(limits.max_clients), 1, 1000000},
    {"max_waiters", "10000", assign_count, TOP(limits.max_waiters), 1, 10000000},
    {"max_input_mb", "512", assign_count, TOP(limits.max_input_mb), 1, 1000000},
    {"max_output_mb", "256", assign_count, TOP(limits.max_output_mb), 1, 1000000},
    {"max_groups", "10000", assign_count, TOP(engine.max_groups), 1, 10000000},
    {"max_groups_mb", "1024", assign_count, TOP(engine.max_groups_mb), 1, 1000000},
    {"statements", "", assign_path, TOP(statements)},
    {"log_level", "info", assign_level, TOP(log_level)},
    {"metrics", "", assign_address, TOP(endpoints.metrics), .fixed = true},
    {"listen", "", assign_address, TOP(endpoints.listen), .fixed = true},
    {"tls_certificate", "", assign_path, TOP(tls_certificate)},
    {"tls_key", "", assign_path, TOP(tls_key)},
    {"tls_by_proxy", "false", assign_flag, TOP(tls_by_proxy), .fixed = true},
    {"otlp", "", assign_optional_url, TOP(collector.url)},
    {"otlp_header", "", assign_header, TOP(collector.header)},
    {"key_retain", "forever", assign_lifetime, TOP(engine.key_retain_ms), 0, DURATION_MAX_MS},
    {"job_key_retain", "forever", assign_lifetime, TOP(engine.job_key_retain_ms), 0,
     DURATION_MAX_MS},
    {"request_wait", "5m", assign_duration, TOP(engine.request_wait_ms), 0, DURATION_MAX_MS},
    {"request_retain", "7d", assign_duration, TOP(engine.request_retain_ms), 0, DURATION_MAX_MS},
    {"prune_interval", "1m", assign_duration, TOP(engine.prune_interval_ms), 10, DAY_MS},
    {0},
};

const struct config_setting target_settings[] = {
    {"database", "", assign_text, offsetof(struct target_settings, database)},
    {"connections", "0", assign_count, offsetof(struct target_settings, connections), 0, 10000},
    {"subscribers_ready", "false", assign_flag,
     offsetof(struct target_settings, subscribers_ready)},
    {0},
};

const struct config_setting queue_settings[] = {
    {"concurrency", "0", assign_count, offsetof(struct queue_settings, concurrency), 0, INT32_MAX},
    {"rate", "0", assign_rate, offsetof(struct queue_settings, rate)},
    {"reserve", "0", assign_count, offsetof(struct queue_settings, reserve), 0, 10000},
    {"tenant_concurrency", "0", assign_count, offsetof(struct queue_settings, tenant_concurrency),
     0, INT32_MAX},
    {"tenant_rate", "0", assign_rate, offsetof(struct queue_settings, tenant_rate)},
    {0},
};

const struct config_setting webhook_settings[] = {
    {"url", "", assign_url, offsetof(struct webhook_settings, url)},
    {"secret", "", assign_secret, offsetof(struct webhook_settings, secret)},
    {"events", NULL, add_event, offsetof(struct webhook_settings, events)},
    {"timeout", "15s", assign_duration, offsetof(struct webhook_settings, timeout_ms), 10, 300000},
    {"max_backlog", "10000", assign_count, offsetof(struct webhook_settings, max_backlog), 1,
     100000},
    {0},
};

const struct config_setting token_settings[] = {
    {"hash", "", assign_hash, offsetof(struct known_token, hash)},
    {0},
};

const struct config_setting rule_settings[] = {
    {"users", NULL, add_user, offsetof(struct rule, users)},
    {"groups", NULL, add_group, offsetof(struct rule, groups)},
    {"roles", NULL, add_name, offsetof(struct rule, roles)},
    {"tokens", NULL, add_name, offsetof(struct rule, tokens)},
    {"owner", "", assign_owner, offsetof(struct rule, owner)},
    {"targets", NULL, add_name, offsetof(struct rule, targets)},
    {"statements", NULL, add_name, offsetof(struct rule, statements)},
    {"sequences", NULL, add_name, offsetof(struct rule, sequences)},
    {"webhooks", NULL, add_name, offsetof(struct rule, webhooks)},
    {"settings", NULL, add_name, offsetof(struct rule, settings)},
    {"queues", NULL, add_name, offsetof(struct rule, queues)},
    {"tenants", NULL, add_name, offsetof(struct rule, tenants)},
    {"max_priority", "", assign_priority, offsetof(struct rule, priority)},
    {"key_prefix", "", assign_text, offsetof(struct rule, key_prefix)},
    {"sql", "false", assign_flag, offsetof(struct rule, sql)},
    {"admin", "false", assign_flag, offsetof(struct rule, admin)},
    {"read_only", "false", assign_flag, offsetof(struct rule, read_only)},
    {"metrics", "false", assign_flag, offsetof(struct rule, metrics)},
    {0},
};

size_t settings_count(const struct config_setting *settings)
{
    size_t count = 0;

    while (settings[count].name != NULL) {
        count++;
    }
    return count;
}

static void print_settings(FILE *out, const char *margin, const struct config_setting *setting)
{
    for (; setting->name != NULL; setting++) {
        bool unquoted = setting->assign == assign_count || setting->assign == assign_rate ||
                        setting->assign == assign_flag || setting->default_text == NULL;
        const char *quote = unquoted ? "" : "\"";
        fprintf(out, "%s%s = %s%s%s\n", margin, setting->name, quote,
                setting->default_text != NULL ? setting->default_text : "{}", quote);
    }
}

static void print_section(FILE *out, const char *name, const struct config_setting *settings)
{
    fprintf(out, "\n# %s NAME {\n", name);
    print_settings(out, "#     ", settings);
    fputs("# }\n", out);
}

void config_print_defaults(FILE *out)
{
    print_settings(out, "", top_settings);
    print_section(out, "target", target_settings);
    print_section(out, "queue", queue_settings);
    print_section(out, "webhook", webhook_settings);
    print_section(out, "token", token_settings);
    print_section(out, "allow", rule_settings);
}

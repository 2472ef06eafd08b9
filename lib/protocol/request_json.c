#include "protocol/request_json.h"

#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "protocol/request_members.h"
#include "protocol/schedule_json.h"

enum {
    QUOTED_NAME_MAX = 80
};

/* A bit for each row of request_members. */
typedef unsigned __int128 member_set;

static const char *const method_names[] = {
    [METHOD_SUBMIT] = "submit",
    [METHOD_WAIT] = "wait",
    [METHOD_STATUS] = "status",
    [METHOD_ABORT] = "abort",
    [METHOD_RETRY] = "retry",
    [METHOD_UNDO] = "undo",
    [METHOD_RESOLVE] = "resolve",
    [METHOD_PAUSE] = "pause",
    [METHOD_RESUME] = "resume",
    [METHOD_RECONCILE] = "reconcile",
    [METHOD_LIST] = "list",
    [METHOD_WATCH] = "watch",
    [METHOD_TRACE] = "trace",
    [METHOD_CHECK] = "check",
    [METHOD_INFO] = "info",
    [METHOD_MOVE] = "move",
    [METHOD_AMEND] = "amend",
    [METHOD_FORGET] = "forget",
    [METHOD_SHOW] = "show",
    [METHOD_MIGRATIONS] = "migrations",
    [METHOD_SCHEDULE_ADD] = "schedule_add",
    [METHOD_SCHEDULE_LIST] = "schedule_list",
    [METHOD_SCHEDULE_SHOW] = "schedule_show",
    [METHOD_SCHEDULE_PAUSE] = "schedule_pause",
    [METHOD_SCHEDULE_RESUME] = "schedule_resume",
    [METHOD_SCHEDULE_RUN] = "schedule_run",
    [METHOD_SCHEDULE_BACKFILL] = "schedule_backfill",
    [METHOD_SCHEDULE_REMOVE] = "schedule_remove",
    [METHOD_SCHEDULE_NEXT] = "schedule_next",
    [METHOD_ACTIONS] = "actions",
    [METHOD_COUNTS] = "counts",
};

const char *method_name(enum method method)
{
    return method_names[method];
}

bool method_from_json(struct json name, enum method *method)
{
    for (size_t i = 0; i < COUNT_OF(method_names); i++) {
        if (json_is_string(name, method_names[i])) {
            *method = (enum method)i;
            return true;
        }
    }
    return false;
}

static bool among(uint32_t methods, enum method method)
{
    return (methods >> method & 1) != 0;
}

static member_set bit_of(const struct request_member *member)
{
    return (member_set)1 << (member - request_members);
}

static const struct request_member *find_member(enum method method, struct json name)
{
    for (const struct request_member *member = request_members; member->name; member++) {
        if (among(member->methods, method) && json_is_string(name, member->name)) {
            return member;
        }
    }
    return NULL;
}

static bool refuse_unknown(enum method method, struct json name, struct error *error)
{
    CLEANUP(buffer_free) struct buffer known = {0};
    for (const struct request_member *member = request_members; member->name; member++) {
        if (among(member->methods, method)) {
            buffer_add_format(&known, "%s%s", known.length > 0 ? ", " : "", member->name);
        }
    }
    return error_set(error, ERROR_INVALID, "unknown member %.*s: %s takes %s",
                     (int)(name.length < QUOTED_NAME_MAX ? name.length : QUOTED_NAME_MAX),
                     name.text, method_names[method], buffer_text(&known));
}

static bool check_required(enum method method, member_set given, struct error *error)
{
    for (const struct request_member *member = request_members; member->name; member++) {
        if (among(member->required_by, method) && (given & bit_of(member)) == 0) {
            return error_set(error, ERROR_INVALID, "%s: is required", member->name);
        }
    }
    return true;
}

static bool check_key_or(const struct request *request, const char *name, const char *value,
                         member_set given, struct error *error)
{
    if ((request->key == NULL) == (value == NULL)) {
        return error_set(error, ERROR_INVALID, "%s takes exactly one of key and %s",
                         method_names[request->method], name);
    }
    for (const struct request_member *member = request_members; member->name; member++) {
        if (value != NULL && member->needs_report && (given & bit_of(member)) != 0) {
            return error_set(error, ERROR_INVALID, "%s: goes with key, not with %s", member->name,
                             name);
        }
    }
    return true;
}

static bool check_only_key_with_sequence(member_set given, struct error *error)
{
    for (const struct request_member *member = request_members; member->name; member++) {
        if ((given & bit_of(member)) != 0 && strcmp(member->name, "sequence") != 0 &&
            strcmp(member->name, "key") != 0) {
            return error_set(error, ERROR_INVALID, "%s: does not go with sequence", member->name);
        }
    }
    return true;
}

static bool check_abort_on_disconnect(const struct request *request, struct error *error)
{
    if (!request->abort_on_disconnect ||
        (request->until != UNTIL_ACCEPTED && request->timeout_ms != 0)) {
        return true;
    }
    return error_set(error, ERROR_INVALID,
                     "abort_on_disconnect: holds only while the call waits, and with %s it does "
                     "not; wait for the verdict or until settled",
                     request->until == UNTIL_ACCEPTED ? "\"wait\": \"accepted\""
                                                      : "a timeout of zero");
}

static bool check_combination(struct request *request, member_set given, struct error *error)
{
    switch (request->method) {
    case METHOD_SUBMIT:
        return check_abort_on_disconnect(request, error);
    case METHOD_AMEND:
        return !request->refresh_statements || request->revision > 0 ||
               error_set(error, ERROR_INVALID, "refresh_statements: needs \"revision\"");
    case METHOD_SCHEDULE_ADD:
    case METHOD_SCHEDULE_NEXT:
        return schedule_complete(&request->schedule, error);
    case METHOD_SCHEDULE_BACKFILL:
        return request->to_us == 0 || request->from_us <= request->to_us ||
               error_set(error, ERROR_INVALID, "to: is before from");
    case METHOD_ACTIONS:
        return (request->key != NULL) + (request->queue != NULL) +
                       (request->schedule.name != NULL) <=
                   1 ||
               error_set(error, ERROR_INVALID,
                         "actions takes at most one of key, queue and schedule");
    case METHOD_INFO:
        return !request->tenants || request->activity ||
               error_set(error, ERROR_INVALID, "tenants: needs \"activity\"");
    case METHOD_SHOW:
        return !(request->without_group && request->without_rows) ||
               error_set(error, ERROR_INVALID, "without_rows: does not go with without_group");
    case METHOD_ABORT:
        return check_key_or(request, "signal", request->signal, given, error);
    case METHOD_PAUSE:
    case METHOD_RESUME:
        return request->sequence ? check_only_key_with_sequence(given, error)
                                 : check_key_or(request, "queue", request->queue, given, error);
    default:
        return true;
    }
}

static bool read_members(struct json params, struct member_reading *reading)
{
    enum method method = reading->request->method;
    struct json_cursor cursor = json_open(params);
    struct json name;
    member_set seen = 0;
    member_set given = 0;

    while (json_next_member(&cursor, &name, &reading->field.value)) {
        const struct request_member *member = find_member(method, name);
        if (member == NULL) {
            return refuse_unknown(method, name, reading->error);
        }
        if (seen & bit_of(member)) {
            return error_set(reading->error, ERROR_INVALID, "%s: the member is repeated",
                             member->name);
        }
        seen |= bit_of(member);
        if (json_type_of(reading->field.value) == JSON_NULL && !member->reads_null) {
            continue;
        }
        given |= bit_of(member);
        reading->field.name = member->name;
        reading->row = member;
        if (!json_check_content(reading->field.value, member->name, reading->error) ||
            !member->read(reading)) {
            return false;
        }
    }
    return check_required(method, given, reading->error) &&
           check_combination(reading->request, given, reading->error);
}

struct request *request_from_json(enum method method, struct json params, uint32_t *events,
                                  struct error *error)
{
    /* Client libraries send [] when there is nothing to pass. */
    if (json_type_of(params) == JSON_ARRAY) {
        if (json_count(params) > 0) {
            error_set(error, ERROR_INVALID, "params: must be an object of named members");
            return NULL;
        }
        params = (struct json){0};
    }
    struct request *request = request_new(method);
    struct field document = {.value = params};
    struct member_reading reading = {{.parent = &document}, request, events, error};

    request->filter.limit = LIST_LIMIT_DEFAULT;
    *events = UINT32_MAX;
    if (!read_members(params, &reading)) {
        request_free(request);
        return NULL;
    }
    return request;
}

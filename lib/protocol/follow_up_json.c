#include "protocol/follow_up_json.h"

#include <string.h>
#include <sys/param.h>

#include "base/duration.h"
#include "base/id.h"
#include "base/invariant.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/follow_up.h"
#include "model/glob.h"
#include "model/validate.h"
#include "protocol/blanks.h"
#include "protocol/report_json.h"
#include "protocol/spec_json.h"
#include "protocol/spec_reader.h"
#include "json/write.h"

enum {
    KEY_STEM_MAX = 220,
    ID_TAIL = 12, /* the last digits of an id are random */
};

enum member {
    SQL,
    PARAMS,
    TARGET,
    CALL,
    TIMEOUT,
    RETRY,
    ISOLATION,
    SETTINGS,
    MEMBER_COUNT
};

static const char *const member_names[MEMBER_COUNT] = {
    "sql", "params", "target", "call", "timeout", "retry", "isolation", "settings"};

static bool fill_params(struct buffer *out, struct json params, const char *const texts[4],
                        struct error *error)
{
    const struct setting values[] = {
        {"key", texts[0]}, {"verdict", texts[1]}, {"counts", texts[2]}, {"round", texts[3]}};
    return blanks_fill_params(&(struct blanks){"$group", values, COUNT_OF(values)}, out, "params",
                              params, error);
}

/* NULL if the jobs may have several. */
static const char *only_target(const struct spec *spec)
{
    const char *name =
        spec->entry_count > 0 ? spec->entries->target_patterns[0] : SPEC_DEFAULT_TARGET;
    for (uint32_t i = 0; i < spec->entry_count; i++) {
        const struct entry *entry = &spec->entries[i];
        if (entry->target_pattern_count > 1 || strcmp(entry->target_patterns[0], name) != 0) {
            return NULL;
        }
    }
    return name;
}

static bool put_entry(struct buffer *out, struct spec *spec, const struct field *field,
                      struct error *error)
{
    CLEANUP(buffer_free) struct buffer unused = {0};
    struct field members[MEMBER_COUNT];
    const char *target = only_target(spec);
    uint32_t count;
    if (!field_members(field, member_names, MEMBER_COUNT, members, error) ||
        !field_name(&members[TARGET], SPEC_NAME_MAX, &spec->arena, &target, error) ||
        !field_count(&members[PARAMS], FOLLOW_UP_PARAMS_MAX, &count, error)) {
        return false;
    }
    if (!fill_params(&unused, members[PARAMS].value, (const char *[4]){0}, error)) {
        return error_prefix(error, "%s.", field->name);
    }
    if (!target || is_glob(target)) {
        return field_refuse(&members[TARGET], error,
                            "must name the one target on which the follow-up runs");
    }
    json_begin_object(out, NULL);
    json_put_string(out, "target", target);
    for (enum member i = 0; i < MEMBER_COUNT; i++) {
        if (i != TARGET && field_is_given(&members[i])) {
            json_put_value(out, member_names[i], members[i].value);
        }
    }
    json_end_object(out);
    return out->length <= FOLLOW_UP_BYTES_MAX ||
           field_refuse(field, error, "is longer than %d KiB", FOLLOW_UP_BYTES_MAX / 1024);
}

bool spec_read_follow_ups(struct spec *spec, const struct field *fields, struct error *error)
{
    for (enum follow_up_kind kind = 0; kind < FOLLOW_UP_KINDS; kind++) {
        CLEANUP(buffer_free) struct buffer entry = {0};
        if (!field_is_given(&fields[kind])) {
            continue;
        }
        if (!put_entry(&entry, spec, &fields[kind], error)) {
            return false;
        }
        CLEANUP(memory_release)
        char *group = memory_format("{\"key\":\"k\",\"jobs\":[%s]}", entry.data);
        spec->follow_ups[kind] = (struct follow_up){arena_string(&spec->arena, entry.data),
                                                    spec_read(json_trusted(group), error)};
        if (!spec->follow_ups[kind].spec) {
            return follow_up_blame(kind, error);
        }
    }
    return true;
}

/* It is random, so that nobody can take it beforehand. */
static const char *new_key(const struct settled_round *round, enum follow_up_kind kind,
                           struct arena *arena)
{
    const char *key = round->spec->key;
    char id[ID_TEXT_SIZE];
    return arena_format(arena, "%.*s:%s:%u:%s",
                        (int)text_valid_prefix(key, MIN(strlen(key), KEY_STEM_MAX)), key,
                        follow_up_names[kind], round->state->round,
                        id_format(id_new(), id) + ID_TEXT_SIZE - 1 - ID_TAIL);
}

/* What a follow-up's group has that its entry has not. */
struct filling {
    const char *key;
    const char *sql;      /* before it is renumbered */
    const char *texts[4]; /* as fill_params takes them */
};

static void put_params(struct buffer *out, const struct follow_up *follow_up,
                       const struct filling *filling)
{
    bool used[FOLLOW_UP_PARAMS_MAX + 1];
    struct error unused;
    if (follow_up->spec->entries->run.param_count > 0) {
        fill_params(out, json_member(json_trusted(follow_up->entry), "params"), filling->texts,
                    &unused);
        return;
    }
    follow_up_find_params(filling->sql, used);
    json_begin_array(out, "params");
    for (int i = 0; i < FOLLOW_UP_USUAL_PARAMS; i++) {
        if (used[i + 1]) {
            json_put_string(out, NULL, filling->texts[i]);
        }
    }
    json_end_array(out);
}

static char *document_of(const struct spec *spec, enum follow_up_kind kind,
                         const struct filling *filling)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const struct follow_up *follow_up = &spec->follow_ups[kind];
    struct buffer out = {0};
    char retain[DURATION_TEXT_SIZE];
    json_begin_object(&out, NULL);
    json_put_string(&out, "key", filling->key);
    json_put_string(&out, "queue", spec->queue);
    json_put_string(&out, "tenant", spec->tenant);
    json_put_integer(&out, "priority", spec->priority);
    if (spec->retain_stated) {
        json_put_string(&out, "retain",
                        spec->retain_ms == SPEC_RETAIN_FOREVER
                            ? "forever"
                            : duration_format(spec->retain_ms, retain));
    }
    json_begin_array(&out, "jobs");
    json_begin_object(&out, NULL);
    json_put_string(&out, "name", follow_up_names[kind]);
    json_put_string(&out, "sql",
                    follow_up->spec->entries->run.call ? NULL
                                                       : follow_up_renumber(filling->sql, &arena));
    put_params(&out, follow_up, filling);
    for (enum member i = TARGET; i < MEMBER_COUNT; i++) {
        struct json value = json_member(json_trusted(follow_up->entry), member_names[i]);
        if (json_is_given(value)) {
            json_put_value(&out, member_names[i], value);
        }
    }
    json_end_object(&out);
    json_end_array(&out);
    json_end_object(&out);
    return buffer_take(&out);
}

/* The group is made only when the work is done, and can be longer and deeper than the entry. So one
 * is made now, of the longest texts that it can get: a control character takes six bytes. */
static bool check_group(const struct spec *spec, enum follow_up_kind kind, struct error *error)
{
    const struct statement *run = &spec->follow_ups[kind].spec->entries->run;
    char longest[SPEC_KEY_MAX + 1] = "";
    memset(longest, '\x01', SPEC_KEY_MAX);
    struct filling filling = {
        longest, run->call ? "$1 $2 $3" : run->sql, {longest, longest, longest, longest}};
    CLEANUP(memory_release) char *document = document_of(spec, kind, &filling);
    struct json unused;
    if (strlen(document) > FOLLOW_UP_GROUP_MAX) {
        return error_set(error, ERROR_TOO_LARGE,
                         "its group would be longer than %d KiB; put the SQL in a procedure",
                         FOLLOW_UP_GROUP_MAX / 1024);
    }
    return json_check(document, strlen(document), &unused, error) ||
           error_set(error, ERROR_INVALID, "a parameter is nested too deeply; give it as text");
}

bool spec_validate_follow_ups(const struct spec *spec, struct error *error)
{
    for (enum follow_up_kind kind = 0; kind < FOLLOW_UP_KINDS; kind++) {
        const struct spec *own = spec->follow_ups[kind].spec;
        if (own && !(spec_validate(own, error) && spec_validate_no_unused_fields(own, error) &&
                     check_group(spec, kind, error))) {
            return follow_up_blame(kind, error);
        }
    }
    return true;
}

struct request *follow_up_request(const struct settled_round *round, enum follow_up_kind kind)
{
    const struct spec *pattern = round->spec->follow_ups[kind].spec;
    CLEANUP(buffer_free) struct buffer bindings = {0};
    CLEANUP(buffer_free) struct buffer counts = {0};
    struct error error;
    struct request *request = request_new(METHOD_SUBMIT);
    const char *sql = follow_up_renumber(pattern->entries->run.sql, &request->arena);
    report_put_counts(&counts, NULL, round->counts);
    struct filling filling = {new_key(round, kind, &request->arena),
                              pattern->entries->run.sql,
                              {round->spec->key, verdict_name(round->state->verdict), counts.data,
                               arena_format(&request->arena, "%u", round->state->round)}};
    request->user = arena_string(&request->arena, round->user);
    request->document = request->message = document_of(round->spec, kind, &filling);
    request->document_length = strlen(request->document);
    spec_bindings_to_json(pattern, &bindings);
    request->spec =
        spec_from_stored(json_trusted(request->document), json_trusted(bindings.data), &error);
    INVARIANT(request->spec);
    request->spec->entries->run.sql = sql;
    return request;
}

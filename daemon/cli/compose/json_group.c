/* A group given as a JSON file, with the flags laid over its fields. */
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "cli/base/input.h"
#include "cli/base/json_get.h"
#include "cli/compose/run_input.h"
#include "model/spec.h"
#include "json/write.h"

bool json_group_is_named(const struct given *given)
{
    const char *dot = strrchr(given->value, '.');
    return !given->flag && !(dot && strcasecmp(dot, ".sql") == 0);
}

/* The daemon counts exactly, but only after all else has been done with the file. */
static bool check_job_count(struct json document, struct error *error)
{
    size_t least = 0;
    struct json_cursor entries = json_get_items(document, "jobs");
    for (struct json entry; least <= SPEC_JOBS_MAX && json_next_item(&entries, &entry);) {
        struct json rows = json_member(entry, "each");
        least += json_type_of(rows) == JSON_ARRAY ? json_count(rows) : 1;
    }
    return least <= SPEC_JOBS_MAX ||
           error_set(error, ERROR_TOO_LARGE,
                     "it has more than the 1,000,000 jobs that a group holds; split the file, and "
                     "give each part its own key");
}

static bool read_document(const struct args *args, const char *path, struct buffer *text,
                          struct json *document, struct error *error)
{
    if (!input_read(args, path, INPUT_JSON, text, error)) {
        return false;
    }
    char first = text->data[strspn(text->data, " \t\r\n")];
    if (first != '{') {
        return error_set(error, ERROR_INVALID,
                         "%s %s: a group is a JSON object, {\"jobs\": [...]}. For SQL, give a "
                         "name that ends in .sql, -f FILE or --lines FILE",
                         input_name(path), first ? "does not hold a group" : "is empty");
    }
    return (json_check(text->data, text->length, document, error) &&
            check_job_count(*document, error) && json_check_content(*document, "group", error)) ||
           error_prefix(error, "%s: ", input_name(path));
}

/* PostgreSQL reads the names of settings in any case. */
static bool has_name_in_any_case(struct json object, const char *name, struct arena *arena)
{
    struct json_cursor members = json_open(object);
    for (struct json other, value; json_next_member(&members, &other, &value);) {
        if (strcasecmp(json_string(other, arena), name) == 0) {
            return true;
        }
    }
    return false;
}

/* The flags replace only those of the job's `settings` and `retry` that they name. Anything but an
 * object is left as the job has it, for the daemon to refuse. */
static void put_merged(struct buffer *out, const char *field, struct json own, struct json given)
{
    if (json_is_given(own) && json_type_of(own) != JSON_OBJECT) {
        json_put_value(out, field, own);
        return;
    }
    CLEANUP(arena_free) struct arena arena = {0};
    struct json_cursor members = json_open(own);
    json_begin_object(out, field);
    for (struct json name, value; json_next_member(&members, &name, &value);) {
        const char *text = json_string(name, &arena);
        if (!has_name_in_any_case(given, text, &arena)) {
            json_put_value(out, text, value);
        }
    }
    json_copy_members(out, given, (struct json){0});
    json_end_object(out);
}

/* `replaced` is an object that names the members to leave out. */
static void put_job(struct buffer *out, struct json job, struct json fields, struct json replaced)
{
    if (json_type_of(job) != JSON_OBJECT) {
        json_put_value(out, NULL, job);
        return;
    }
    json_begin_object(out, NULL);
    json_copy_members(out, job, replaced);
    CLEANUP(arena_free) struct arena arena = {0};
    struct json_cursor members = json_open(fields);
    for (struct json name, value; json_next_member(&members, &name, &value);) {
        const char *field = json_string(name, &arena);
        if (json_type_of(value) == JSON_OBJECT) {
            put_merged(out, field, json_member(job, field), value);
        } else {
            json_put_value(out, field, value);
        }
    }
    json_end_object(out);
}

static void put_jobs(const struct args *args, struct json jobs, struct buffer *out)
{
    CLEANUP(buffer_free) struct buffer fields = {0};
    CLEANUP(buffer_free) struct buffer replaced = {0};
    json_begin_object(&fields, NULL);
    group_put_job_fields(args, &fields);
    buffer_add_string(&replaced, fields.data);
    if (args_has(args, "target")) {
        json_put_null(&replaced, "target");
    }
    json_end_object(&fields);
    json_end_object(&replaced);

    json_begin_array(out, "jobs");
    struct json_cursor cursor = json_open(jobs);
    for (struct json job; json_next_item(&cursor, &job);) {
        put_job(out, job, json_trusted(fields.data), json_trusted(replaced.data));
    }
    json_end_array(out);
}

bool json_group_put(struct cli *cli, const char *path, bool dry_run, struct buffer *params,
                    const char **key, struct error *error)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    struct json document = {0};
    if (!read_document(cli->args, path, &text, &document, error)) {
        return false;
    }
    struct json own_key = json_member(document, "key");
    if (json_has(document, "key") && json_type_of(own_key) != JSON_STRING) {
        return error_set(error, ERROR_INVALID, "%s: group.key must be a string", input_name(path));
    }
    *key = group_key(cli, json_string(own_key, &cli->arena), dry_run, error);
    if (!*key) {
        return false;
    }
    CLEANUP(buffer_free) struct buffer fields = {0};
    struct json jobs = json_member(document, "jobs");
    json_begin_object(&fields, NULL);
    group_put_fields(cli->args, *key, (struct group_order){0}, &fields);
    if (json_type_of(jobs) == JSON_ARRAY) {
        put_jobs(cli->args, jobs, &fields);
    }
    json_end_object(&fields);

    struct json overlay = json_trusted(fields.data);
    json_begin_object(params, "group");
    json_copy_members(params, overlay, (struct json){0});
    json_copy_members(params, document, overlay);
    json_end_object(params);
    return true;
}

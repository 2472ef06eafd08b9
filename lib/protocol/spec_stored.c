#include "base/memory.h"
#include "model/follow_up.h"
#include "model/numbering.h"
#include "model/statement.h"
#include "protocol/spec_json.h"
#include "protocol/spec_reader.h"
#include "json/write.h"

static void put_called_sql(struct buffer *out, const char *name, const struct statement *statement)
{
    if (statement != NULL && statement->call != NULL) {
        json_put_string(out, name, statement->sql);
    }
}

static void put_bindings(struct buffer *out, const char *name, const struct spec *spec)
{
    json_begin_object(out, name);
    json_begin_array(out, "entries");
    for (uint32_t i = 0; i < spec->entry_count; i++) {
        const struct entry *entry = &spec->entries[i];
        json_begin_object(out, NULL);
        json_put_integer(out, "first_job", entry->first_job);
        json_put_integer(out, "row_count", entry->row_count);
        json_begin_array(out, "targets");
        for (uint32_t target = 0; target < entry->target_count; target++) {
            json_put_string(out, NULL, spec->targets[entry->targets[target]]);
        }
        json_end_array(out);
        put_called_sql(out, "sql", &entry->run);
        put_called_sql(out, "undo_sql", entry->undo);
        json_end_object(out);
    }
    json_end_array(out);
    if (spec->growth) {
        json_put_boolean(out, "grows", true);
    }
    if (spec->by_admin) {
        json_put_boolean(out, "admin", true);
    }
    for (enum follow_up_kind kind = 0; kind < FOLLOW_UP_KINDS; kind++) {
        if (spec->follow_ups[kind].spec) {
            put_bindings(out, follow_up_names[kind], spec->follow_ups[kind].spec);
        }
    }
    json_end_object(out);
}

void spec_bindings_to_json(const struct spec *spec, struct buffer *out)
{
    put_bindings(out, NULL, spec);
}

static bool restore_call(struct spec *spec, struct json binding, const char *name,
                         struct statement *statement)
{
    if (statement == NULL || statement->call == NULL) {
        return true;
    }
    statement->sql = json_string(json_member(binding, name), &spec->arena);
    statement->plain = statement->sql != NULL && statement_is_plain(statement->sql);
    return statement->sql != NULL;
}

static bool restore_targets(struct numbering *numbering, struct json targets)
{
    CLEANUP(arena_free) struct arena scratch = {0};
    struct json_cursor cursor = json_open(targets);
    struct json target;
    while (json_next_item(&cursor, &target)) {
        const char *name = json_string(target, &scratch);
        if (name == NULL) {
            return false;
        }
        numbering_add_target(numbering, name);
    }
    return numbering->taken_count > 0;
}

/* Journal rows name jobs by index, so a numbering that differs from the stored one must not run. */
static bool restore_entry(struct numbering *numbering, struct json binding, struct error *error)
{
    struct spec *spec = numbering->spec;
    struct entry *entry = &spec->entries[numbering->entry];
    return restore_call(spec, binding, "sql", &entry->run) &&
           restore_call(spec, binding, "undo_sql", (struct statement *)entry->undo) &&
           restore_targets(numbering, json_member(binding, "targets")) &&
           numbering_end_entry(numbering, error) &&
           json_integer_or(json_member(binding, "first_job"), -1) == entry->first_job &&
           json_integer_or(json_member(binding, "row_count"), -1) == entry->row_count;
}

static bool restore_bindings(struct spec *spec, struct json bindings, struct error *error)
{
    CLEANUP(numbering_free) struct numbering numbering = {.spec = spec};
    struct json_cursor cursor = json_open(json_member(bindings, "entries"));
    struct json binding;
    for (uint32_t i = 0; i < spec->entry_count; i++) {
        if (!json_next_item(&cursor, &binding) || !restore_entry(&numbering, binding, error)) {
            return error_set(error, ERROR_INTERNAL, "jobs[%u]: its bindings do not fit it", i);
        }
    }
    numbering_finish(&numbering);
    for (enum follow_up_kind kind = 0; kind < FOLLOW_UP_KINDS; kind++) {
        struct spec *own = spec->follow_ups[kind].spec;
        if (own && !restore_bindings(own, json_member(bindings, follow_up_names[kind]), error)) {
            return follow_up_blame(kind, error);
        }
    }
    spec->by_admin = json_is_true(json_member(bindings, "admin"));
    return !json_next_item(&cursor, &binding) ||
           error_set(error, ERROR_INTERNAL, "jobs: there are more bindings than entries");
}

/* spec_validate is left out: what was accepted runs to its end, even if a rule has tightened. */
struct spec *spec_from_stored(struct json group, struct json bindings, struct error *error)
{
    struct spec *spec = spec_read(group, error);
    if (spec != NULL && restore_bindings(spec, bindings, error)) {
        return spec;
    }
    spec_free(spec);
    error->code = ERROR_INTERNAL;
    error_prefix(error, "the stored group is damaged: ");
    return NULL;
}

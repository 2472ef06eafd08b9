#include "protocol/revision.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "model/chunk.h"
#include "model/growth.h"
#include "model/statement.h"
#include "model/validate.h"
#include "protocol/difference.h"
#include "protocol/fingerprint.h"
#include "protocol/report_json.h"
#include "protocol/spec_reader.h"
#include "json/write.h"

static bool take_run(struct spec *spec, struct entry *entry, struct json change)
{
    struct statement *run = &entry->run;
    bool script = json_is_given(json_member(change, "script"));
    const char *call = json_string(json_member(change, "call"), &spec->arena);
    const char *member = call ? "called_sql" : script ? "script" : "sql";
    const char *sql = json_string(json_member(change, member), &spec->arena);
    if (sql) {
        *run = (struct statement){
            sql, call, script, !script && statement_is_plain(sql), run->params, run->param_count};
        entry->file = json_string(json_member(change, "file"), &spec->arena);
        entry->line = (uint32_t)json_integer_or(json_member(change, "line"), 1);
    }
    return sql || !call;
}

static bool take_undo(struct spec_reader *reader, struct entry *entry, struct json change)
{
    struct field field = {.name = "undo", .value = json_member(change, "undo")};
    if (!field_is_given(&field)) {
        return true;
    }
    if (!spec_read_undo(reader, &field, entry)) {
        return false;
    }
    struct statement *undo = (struct statement *)entry->undo;
    if (undo->call) {
        undo->sql = json_string(json_member(change, "undo_called_sql"), reader->arena);
        undo->plain = undo->sql && statement_is_plain(undo->sql);
    }
    return undo->sql != NULL;
}

bool revision_apply(struct spec *spec, const char *changes)
{
    struct error unused;
    struct spec_reader reader = {.spec = spec, .arena = &spec->arena, .error = &unused};
    for (uint32_t i = 0; changes && i < spec->entry_count; i++) {
        if (spec->entries[i].name) {
            names_add(&reader.entry_names, spec->entries[i].name, &spec->entries[i]);
        }
    }
    bool fits = true;
    struct json_cursor items = json_open(json_trusted(changes));
    for (struct json change; fits && json_next_item(&items, &change);) {
        uint64_t index = (uint64_t)json_integer_or(json_member(change, "entry"), -1);
        fits = index < spec->entry_count && take_run(spec, &spec->entries[index], change) &&
               take_undo(&reader, &spec->entries[index], change);
        spec->revised = true;
    }
    names_free(&reader.entry_names);
    buffer_free(&reader.text);
    return fits;
}

static bool is_work_now(const struct spec *spec, const struct spec *asked)
{
    uint8_t fingerprint[SPEC_FINGERPRINT_SIZE];
    fingerprint_compute(spec, fingerprint);
    return memcmp(fingerprint, asked->fingerprint, sizeof fingerprint) == 0;
}

bool revision_is_same_work(const struct spec *spec, const struct spec *asked)
{
    return memcmp(spec->fingerprint, asked->fingerprint, SPEC_FINGERPRINT_SIZE) == 0 ||
           (spec->revised && is_work_now(spec, asked));
}

static bool is_same_call(const struct statement *one, const struct statement *other)
{
    return one && one->call && text_equal(one->call, other->call);
}

static bool is_stale(const struct statement *statement, const struct statement *asked)
{
    return is_same_call(statement, asked) && strcmp(statement->sql, asked->sql) != 0;
}

static void put_run(struct buffer *out, const struct entry *asked)
{
    const struct statement *run = &asked->run;
    if (run->call) {
        json_put_string(out, "call", run->call);
    }
    json_put_string(out, run->call ? "called_sql" : run->script ? "script" : "sql", run->sql);
    if (asked->file) {
        json_put_string(out, "file", asked->file);
    }
    if (asked->line > 1) {
        json_put_integer(out, "line", asked->line);
    }
}

static void put_undo(struct buffer *out, const struct spec *spec, const struct statement *undo,
                     const char *called_sql)
{
    json_begin_object(out, "undo");
    json_put_string(out, undo->call ? "call" : "sql", undo->call ? undo->call : undo->sql);
    report_put_params(out, spec, undo->params, undo->param_count);
    json_end_object(out);
    if (undo->call) {
        json_put_string(out, "undo_called_sql", called_sql);
    }
}

static void put_changes(struct revision *out, const struct spec *spec, const struct spec *asked,
                        uint32_t index)
{
    const struct entry *entry = &spec->entries[index];
    const struct entry *wanted = &asked->entries[index];
    bool run = fingerprint_part_differs(entry, wanted, PART_STATEMENT) ||
               (out->refreshes && !out->undos_only && is_stale(&entry->run, &wanted->run));
    bool undo = wanted->undo && (fingerprint_part_differs(entry, wanted, PART_UNDO) ||
                                 (out->refreshes && is_stale(entry->undo, wanted->undo)));
    if (!run && !undo) {
        return;
    }
    json_begin_object(&out->text, NULL);
    json_put_integer(&out->text, "entry", index);
    if (run) {
        put_run(&out->text, wanted);
    }
    if (undo) {
        bool keeps_text = !out->refreshes && is_same_call(entry->undo, wanted->undo);
        put_undo(&out->text, spec, wanted->undo, (keeps_text ? entry : wanted)->undo->sql);
    }
    json_end_object(&out->text);
    out->changes_run |= run;
    out->changes_undo |= undo;
}

/* The caller's rights were checked for the targets that its globs match now. */
static bool check_targets(const struct spec *spec, const struct spec *asked, struct error *error)
{
    for (uint32_t e = 0; e < spec->entry_count; e++) {
        CLEANUP(names_free) struct names permitted = {0};
        for (uint32_t i = 0; i < asked->entries[e].target_count; i++) {
            names_add(&permitted, asked->targets[asked->entries[e].targets[i]], &permitted);
        }
        for (uint32_t i = 0; i < spec->entries[e].target_count; i++) {
            const char *name = spec->targets[spec->entries[e].targets[i]];
            if (!names_find(&permitted, name, strlen(name))) {
                return error_set(error, ERROR_INVALID,
                                 "jobs[%" PRIu32 "]: runs on the target \"%s\", which this daemon "
                                 "does not have",
                                 e, name);
            }
        }
    }
    return true;
}

static bool check_table_keys(const struct spec *spec, struct error *error)
{
    for (uint32_t i = 0; spec->growth && i < spec->target_count; i++) {
        const char *key = spec->growth->targets[i].table_key;
        if (key && !chunk_check_key(spec->entries, key, error)) {
            return false;
        }
    }
    return true;
}

static bool has_migration(const struct spec *spec)
{
    for (uint32_t i = 0; i < spec->entry_count; i++) {
        if (spec->entries[i].migration) {
            return true;
        }
    }
    return false;
}

bool revision_make(struct spec *spec, const struct spec *asked, struct revision *out,
                   struct error *error)
{
    for (uint32_t i = 0; asked->entry_count == spec->entry_count && i < spec->entry_count; i++) {
        put_changes(out, spec, asked, i);
    }
    if (out->text.length > 0 && has_migration(spec)) {
        return error_set(error, ERROR_INVALID,
                         "the group applies migrations, whose checksums are those of their files; "
                         "mend the file, and run `settle migrate` again");
    }
    if (out->text.length > REVISION_BYTES_MAX) {
        return error_set(error, ERROR_TOO_LARGE,
                         "the new statements take %zu bytes, and the most is %d", out->text.length,
                         REVISION_BYTES_MAX);
    }
    CLEANUP(memory_release) char *changes = memory_format("[%s]", buffer_text(&out->text));
    if (!revision_apply(spec, changes) || !is_work_now(spec, asked)) {
        CLEANUP(buffer_free) struct buffer difference = {0};
        difference_of_work(&difference, spec, asked);
        return error_set(error, ERROR_KEY_CONFLICT,
                         "a revision may replace statements and undos, but no other part of the "
                         "work, so nothing was changed. What differs: %s",
                         buffer_text(&difference));
    }
    return out->text.length == 0 ||
           (check_targets(spec, asked, error) && spec_validate_scripts(asked, error) &&
            check_table_keys(spec, error));
}

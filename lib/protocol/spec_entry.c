#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/numbering.h"
#include "model/script.h"
#include "model/statement.h"
#include "protocol/spec_reader.h"

enum member {
    SQL,
    PARAMS,
    SCRIPT,
    CALL,
    SOURCE_FILE,
    SOURCE_LINE,
    NAME,
    AFTER,
    EACH,
    RANGE,
    QUERY,
    TABLE,
    REPEAT,
    EXPECT_ROWS,
    MIGRATION,
    BATCH,
    KEY,
    UNDO,
    TIMEOUT,
    RETRY,
    ISOLATION,
    READ_ONLY,
    SETTINGS,
    TARGET,
    TARGETS,
    TRANSACTIONAL,
    MEMBER_COUNT
};

static const char *const member_names[MEMBER_COUNT] = {
    [SQL] = "sql",
    [PARAMS] = "params",
    [SCRIPT] = "script",
    [CALL] = "call",
    [SOURCE_FILE] = "file",
    [SOURCE_LINE] = "line",
    [NAME] = "name",
    [AFTER] = "after",
    [EACH] = "each",
    [RANGE] = "range",
    [QUERY] = "query",
    [TABLE] = "table",
    [REPEAT] = "repeat",
    [EXPECT_ROWS] = "expect_rows",
    [MIGRATION] = "migration",
    [BATCH] = "batch",
    [KEY] = "key",
    [UNDO] = "undo",
    [TIMEOUT] = "timeout",
    [RETRY] = "retry",
    [ISOLATION] = "isolation",
    [READ_ONLY] = "read_only",
    [SETTINGS] = "settings",
    [TARGET] = "target",
    [TARGETS] = "targets",
    [TRANSACTIONAL] = "transactional",
};

int spec_order_entries(const void *left, const void *right)
{
    uint32_t first = *(const uint32_t *)left;
    uint32_t second = *(const uint32_t *)right;
    return (first > second) - (first < second);
}

static uint32_t sort_and_drop_repeats(uint32_t *entries, uint32_t count)
{
    qsort(entries, count, sizeof *entries, spec_order_entries);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (kept == 0 || entries[kept - 1] != entries[i]) {
            entries[kept++] = entries[i];
        }
    }
    return kept;
}

static bool read_after(struct spec_reader *reader, const struct field *after, struct entry *entry)
{
    uint32_t count = 0;
    if (!field_count(after, SPEC_AFTER_MAX, &count, reader->error)) {
        return false;
    }
    CLEANUP(arena_free) struct arena scratch = {0};
    uint32_t *entries = arena_array(reader->arena, count, sizeof *entries);
    for (struct field_cursor at = field_open(after); field_next(&at);) {
        const char *name = "";
        if (!field_name(&at.item, SPEC_NAME_MAX, &scratch, &name, reader->error)) {
            return false;
        }
        const struct entry *named = names_find(&reader->entry_names, name, strlen(name));
        if (named == NULL) {
            return field_refuse(&at.item, reader->error,
                                "no entry of this group has the \"name\" \"%s\"", name);
        }
        entries[at.item.index] = (uint32_t)(named - reader->spec->entries);
    }
    entry->after = entries;
    entry->after_count = sort_and_drop_repeats(entries, count);
    return true;
}

static bool read_sql_or_call(struct spec_reader *reader, const struct field *sql,
                             const struct field *call, struct statement *statement)
{
    if (!field_exclude(sql, call, reader->error) ||
        !field_text(sql, reader->arena, &statement->sql, reader->error) ||
        !field_name(call, SPEC_NAME_MAX, reader->arena, &statement->call, reader->error)) {
        return false;
    }
    statement->plain = statement->sql != NULL && statement_is_plain(statement->sql);
    return true;
}

static bool read_run(struct spec_reader *reader, const struct field *members, struct entry *entry)
{
    struct statement *run = &entry->run;
    run->script = field_is_given(&members[SCRIPT]);
    if (!field_exclude(&members[SQL], &members[SCRIPT], reader->error) ||
        !field_exclude(&members[CALL], &members[SCRIPT], reader->error) ||
        !read_sql_or_call(reader, &members[SQL], &members[CALL], run) ||
        !field_text(&members[SCRIPT], reader->arena, &run->sql, reader->error)) {
        return false;
    }
    if (run->sql == NULL && run->call == NULL) {
        return field_refuse(members->parent, reader->error,
                            "has no statement; give \"sql\", \"script\" or \"call\"");
    }
    entry->line = 1;
    return field_exclude(&members[CALL], &members[SOURCE_FILE], reader->error) &&
           field_exclude(&members[CALL], &members[SOURCE_LINE], reader->error) &&
           field_name(&members[SOURCE_FILE], SPEC_NAME_MAX, reader->arena, &entry->file,
                      reader->error) &&
           field_positive(&members[SOURCE_LINE], INT32_MAX, &entry->line, reader->error) &&
           spec_read_params(reader, &members[PARAMS], entry, run);
}

bool spec_read_undo(struct spec_reader *reader, const struct field *field, struct entry *entry)
{
    enum {
        UNDO_SQL,
        UNDO_CALL,
        UNDO_PARAMS,
        UNDO_MEMBER_COUNT
    };
    static const char *const names[UNDO_MEMBER_COUNT] = {"sql", "call", "params"};
    if (!field_is_given(field)) {
        return true;
    }
    struct field members[UNDO_MEMBER_COUNT];
    struct statement *undo = arena_array(reader->arena, 1, sizeof *undo);
    entry->undo = undo;
    if (!field_members(field, names, UNDO_MEMBER_COUNT, members, reader->error) ||
        !read_sql_or_call(reader, &members[UNDO_SQL], &members[UNDO_CALL], undo)) {
        return false;
    }
    if (undo->sql == NULL && undo->call == NULL) {
        return field_refuse(field, reader->error, "has no statement; give \"sql\" or \"call\"");
    }
    return spec_read_params(reader, &members[UNDO_PARAMS], entry, undo);
}

static bool read_targets(struct spec_reader *reader, const struct field *target,
                         const struct field *targets, struct entry *entry)
{
    static const char *const default_patterns[] = {SPEC_DEFAULT_TARGET};
    entry->target_patterns = default_patterns;
    entry->target_pattern_count = 1;
    entry->targets_listed = field_is_given(targets);
    if (!field_exclude(target, targets, reader->error)) {
        return false;
    }
    if (field_is_given(target)) {
        const char **pattern = arena_array(reader->arena, 1, sizeof *pattern);
        entry->target_patterns = pattern;
        return field_name(target, SPEC_NAME_MAX, reader->arena, pattern, reader->error);
    }
    return field_names(targets, SPEC_PATTERNS_MAX, reader->arena, &entry->target_patterns,
                       &entry->target_pattern_count, reader->error) &&
           (entry->target_pattern_count > 0 ||
            field_refuse(targets, reader->error, "is empty; name a target, or leave it out"));
}

static bool read_batch(struct spec_reader *reader, const struct field *field, struct entry *entry)
{
    if (json_is_string(field->value, "auto")) {
        entry->batch = SPEC_BATCH_AUTO;
        return true;
    }
    return field_positive(field, SPEC_BATCH_MAX, &entry->batch, reader->error) ||
           field_refuse(field, reader->error, "must be a whole number from 1 to %d, or \"auto\"",
                        SPEC_BATCH_MAX);
}

static bool read_transaction(struct spec_reader *reader, const struct field *members,
                             struct entry *entry)
{
    entry->batch = 1;
    entry->stated |= spec_stated(&members[BATCH], STATED_BATCH);
    entry->transactional = true;
    return field_boolean(&members[TRANSACTIONAL], &entry->transactional, reader->error) &&
           read_batch(reader, &members[BATCH], entry) &&
           field_boolean(&members[READ_ONLY], &entry->read_only, reader->error) &&
           spec_read_isolation(reader, &members[ISOLATION], entry) &&
           spec_read_settings(reader, &members[SETTINGS], entry);
}

static bool read_expansion(struct spec_reader *reader, const struct field *members,
                           struct entry *entry)
{
    for (enum member one = EACH; one < REPEAT; one++) {
        for (enum member other = one + 1; other <= REPEAT; other++) {
            if (!field_exclude(&members[one], &members[other], reader->error)) {
                return false;
            }
        }
    }
    return spec_read_expansion(reader, &members[EACH], &members[RANGE], entry) &&
           spec_read_query(reader, &members[QUERY], entry) &&
           spec_read_table(reader, &members[TABLE], entry) &&
           spec_read_repeat(reader, &members[REPEAT], entry);
}

static bool read_entry(struct spec_reader *reader, const struct field *item, struct entry *entry)
{
    struct field members[MEMBER_COUNT];
    return field_members(item, member_names, MEMBER_COUNT, members, reader->error) &&
           read_after(reader, &members[AFTER], entry) && read_run(reader, members, entry) &&
           read_expansion(reader, members, entry) &&
           spec_read_expect_rows(reader, &members[EXPECT_ROWS], entry) &&
           spec_read_migration(reader, &members[MIGRATION], entry) &&
           spec_read_undo(reader, &members[UNDO], entry) &&
           field_name(&members[KEY], SPEC_KEY_MAX, reader->arena, &entry->key, reader->error) &&
           field_time_limit(&members[TIMEOUT], &entry->timeout_ms, reader->error) &&
           spec_read_retry(reader, &members[RETRY], entry) &&
           read_transaction(reader, members, entry) &&
           read_targets(reader, &members[TARGET], &members[TARGETS], entry);
}

static bool read_name(struct spec_reader *reader, const struct field *item, struct entry *entry)
{
    struct field name = {item, member_names[NAME], 0, json_member(item->value, member_names[NAME])};
    if (!json_is_given(name.value)) {
        return true;
    }
    if (!field_name(&name, SPEC_NAME_MAX, reader->arena, &entry->name, reader->error)) {
        return false;
    }
    const struct entry *other = names_find(&reader->entry_names, entry->name, strlen(entry->name));
    if (other != NULL) {
        return field_refuse(&name, reader->error,
                            "\"%s\" is the name of jobs[%td] too; give each entry its own",
                            entry->name, other - reader->spec->entries);
    }
    names_add(&reader->entry_names, entry->name, entry);
    return true;
}

bool spec_read_entries(struct spec_reader *reader, const struct field *jobs)
{
    if (!field_expect(jobs, JSON_ARRAY, reader->error)) {
        return false;
    }
    size_t count = json_count(jobs->value);
    if (count > SPEC_JOBS_MAX) {
        return numbering_refuse_size(reader->error);
    }
    struct entry *entries = arena_array(reader->arena, count, sizeof *entries);
    reader->spec->entries = entries;
    reader->spec->entry_count = (uint32_t)count;
    /* Names come first, because `after` may point forward. */
    for (struct field_cursor at = field_open(jobs); field_next(&at);) {
        if (!read_name(reader, &at.item, &entries[at.item.index])) {
            return false;
        }
    }
    for (struct field_cursor at = field_open(jobs); field_next(&at);) {
        struct entry *entry = &entries[at.item.index];
        if (!read_entry(reader, &at.item, entry)) {
            return false;
        }
        if (entry->run.script) {
            script_apply_begin(entry);
        }
    }
    return true;
}

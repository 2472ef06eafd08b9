/* Refuses fields that would do nothing, given the rest of their group. */
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/word.h"
#include "model/assignment.h"
#include "model/split.h"
#include "model/validate.h"

static const char *unused_in_group(const struct spec *spec)
{
#define ONE_TRANSACTION                                                                            \
    ": the jobs of an \"atomic\" group are one transaction, so it would have no effect; remove it"
    if (spec->atomic && spec->concurrency > 0) {
        return "concurrency" ONE_TRANSACTION;
    }
    if (spec->atomic && spec->rate > 0) {
        return "rate" ONE_TRANSACTION;
    }
    if (spec->atomic && spec->max_wal_rate > 0) {
        return "max_wal_rate" ONE_TRANSACTION;
    }
    if (spec->atomic && spec->continues) {
        return "on_verdict" ONE_TRANSACTION;
    }
    if ((spec->stated & STATED_ON_FAILURE) && !spec->sequence) {
        return "on_failure: says whether the later groups of a \"sequence\" wait, and this group "
               "names none; to go on past a failed job, use mode \"all_settled\"";
    }
    if (spec->max_failures > 1 && !spec->continues &&
        (spec->mode == MODE_ALL || spec->mode == MODE_RACE)) {
        return "max_failures: the first failure stops this group already; to go on past failures, "
               "use mode \"all_settled\"";
    }
    return NULL;
}

static const char *unused_in_retry(const struct entry *entry)
{
    const struct retry_policy *retry = &entry->retry;
    if (!(entry->stated & STATED_RETRY) || retry->attempts == 1 || retry->on_count == 0) {
        return NULL;
    }
    if (!entry->transactional && !entry->undo) {
        return "retry: a job with \"transactional\": false is started at most once; remove it";
    }
    if (word_find(retry->on, retry->on_count, "timeout") >= 0 && entry->timeout_ms == 0) {
        return "retry.on: \"timeout\" is the job's own \"timeout\", and it has none; give one, or "
               "write \"57014\" for a statement_timeout";
    }
    if ((entry->stated & STATED_BACKOFF) && retry->max_backoff_ms < retry->backoff_ms) {
        return "retry.backoff: is longer than \"max_backoff\", which would cut it short";
    }
    return NULL;
}

static bool validate_distinct_settings(const struct entry *entry, struct error *error)
{
    for (uint32_t i = 0; i < entry->setting_count; i++) {
        for (uint32_t earlier = 0; earlier < i; earlier++) {
            if (strcasecmp(entry->settings[earlier].name, entry->settings[i].name) == 0) {
                return error_set(error, ERROR_INVALID,
                                 "settings: \"%s\" and \"%s\" are one setting; remove one",
                                 entry->settings[earlier].name, entry->settings[i].name);
            }
        }
    }
    return true;
}

/* A read-only script of one statement is exempt: that is how a SET is tried out, before the jobs
 * that have it among their `settings`. */
static bool only_sets(const struct entry *entry, struct arena *arena, struct assignment *last)
{
    if (!entry->run.sql) {
        return false;
    }
    struct splitter splitter = splitter_of(entry->run.sql, 1, false);
    size_t count = 0;
    for (struct piece piece; splitter_next(&splitter, &piece);) {
        if (piece.kind == PIECE_STATEMENT && !assignment_read(piece.tokens, arena, last)) {
            return false;
        }
        count += piece.kind == PIECE_STATEMENT;
    }
    return count > (entry->run.script && entry->read_only ? 1 : 0);
}

static bool has_setting(const struct entry *entry, const struct assignment *assignment)
{
    for (uint32_t i = 0; i < entry->setting_count; i++) {
        if (assignment_is_of(assignment, entry->settings[i].name)) {
            return true;
        }
    }
    return false;
}

/* A SET outlasts its job only in an atomic group. Even there it is undone after a script or a
 * read-only job, and a job's own `settings` replace it. */
static bool loses_its_settings(const struct spec *spec, uint32_t index)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const struct entry *entry = &spec->entries[index];
    struct assignment assignment;
    return index + 1 < spec->entry_count && only_sets(entry, &arena, &assignment) &&
           (!spec->atomic || entry->run.script || entry->read_only ||
            has_setting(entry, &assignment) || has_setting(entry + 1, &assignment));
}

static bool validate_entry(const struct spec *spec, uint32_t index, struct error *error)
{
    const struct entry *entry = &spec->entries[index];
    const char *unused = unused_in_retry(entry);
    if (unused) {
        return error_set(error, ERROR_INVALID, "%s", unused);
    }
    if (loses_its_settings(spec, index)) {
        return error_set(error, ERROR_INVALID,
                         "%s: a SET ends with its job, so the next job would run without it. Use "
                         "\"settings\" (--set NAME=VALUE), or put the SET in one script, file or "
                         "-c with the statements that need it",
                         entry->run.script ? "script" : "sql");
    }
    return validate_distinct_settings(entry, error);
}

bool spec_validate_no_unused_fields(const struct spec *spec, struct error *error)
{
    const char *unused = unused_in_group(spec);
    if (unused) {
        return error_set(error, ERROR_INVALID, "%s", unused);
    }
    for (uint32_t i = 0; i < spec->entry_count; i++) {
        if (!validate_entry(spec, i, error)) {
            return error_prefix(error, "jobs[%u].", i);
        }
    }
    return true;
}

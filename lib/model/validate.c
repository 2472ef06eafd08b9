#include "model/validate.h"

#include <fnmatch.h>
#include <string.h>

#include "base/memory.h"
#include "model/entry.h"
#include "model/script.h"
#include "model/statement.h"

static const struct {
    const char *pattern;
    const char *why;
    const char *allowed; /* the one value that is let through, or NULL */
} reserved_settings[] = {
    {"transaction_isolation", "use the job's \"isolation\""},
    {"transaction_read_only", "use the job's \"read_only\""},
    {"transaction_deferrable", "a job's transaction writes its journal row"},
    {"exit_on_error", "a job's error would pass for a lost connection"},
    {"default_transaction_*", "use the job's \"isolation\" and \"read_only\""},
    {"client_encoding", "statements, parameters and results are always UTF-8"},
    {"synchronous_commit",
     "a job is reported only once its commit is durable, so only \"on\" will do", "on"},
    {"session_authorization", "set \"role\" instead"},
    {"idle_in_transaction_session_timeout", "it frees the locks of a frozen daemon"},
    {"application_name", "it shows the job's \"correlation_id\""},
    {"settle.*", "choose another prefix"},
};

bool spec_validate_setting(struct setting setting, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(reserved_settings); i++) {
        const char *allowed = reserved_settings[i].allowed;
        if (fnmatch(reserved_settings[i].pattern, setting.name, FNM_CASEFOLD) == 0 &&
            !(allowed && strcmp(setting.value, allowed) == 0)) {
            return error_set(error, ERROR_INVALID,
                             "%s: Settle depends on this setting, so a job cannot change it; %s",
                             setting.name, reserved_settings[i].why);
        }
    }
    return true;
}

static bool validate_settings(const struct entry *entry, struct error *error)
{
    for (uint32_t i = 0; i < entry->setting_count; i++) {
        if (!spec_validate_setting(entry->settings[i], error)) {
            return error_prefix(error, "settings.");
        }
    }
    return true;
}

static bool validate_sql(const char *sql, const char *path, struct error *error)
{
    bool plain = false;
    return sql == NULL || statement_check(sql, &plain, error) || error_prefix(error, "%s: ", path);
}

static bool validate_statements(const struct entry *entry, struct error *error)
{
    if (entry->run.script &&
        lexer_next_or_comment(&(struct lexer){entry->run.sql}).type == TOKEN_END) {
        return error_set(error, ERROR_INVALID, "script: the script is empty");
    }
    if (entry->run.script && !script_gets_its_isolation(entry)) {
        return error_set(error, ERROR_INVALID,
                         "isolation: the script asks for another level; remove one of them");
    }
    return (entry->run.script || validate_sql(entry->run.sql, "sql", error)) &&
           (entry->undo == NULL || validate_sql(entry->undo->sql, "undo.sql", error));
}

/* Each of the next four gives the message for the first rule that the entry breaks, or NULL. */

static const char *conflict_in_entry(const struct entry *entry)
{
    bool expands = entry->expansion != EXPANSION_NONE;
    bool gives_params =
        expands && entry->expansion != EXPANSION_TABLE && entry->expansion != EXPANSION_REPEAT;
    if (entry->run.script && (expands || entry->run.param_count > 0)) {
        return "script: takes no \"params\", \"each\" or \"range\", nor any other source of jobs; "
               "use \"sql\" for one statement with parameters";
    }
    if (gives_params && entry->run.param_count > 0) {
        return "params: cannot go with \"each\", \"range\" or \"query\", which give each job its "
               "parameters; remove it";
    }
    if (entry->key != NULL && entry->undo != NULL) {
        return "key: cannot go with \"undo\", since other groups rely on a key that is applied; "
               "remove one of them";
    }
    if (entry->read_only && entry->key != NULL) {
        return "key: a \"read_only\" job has no effect to key; remove one of them";
    }
    if (entry->read_only && entry->undo != NULL) {
        return "undo: a \"read_only\" job has no effect to undo; remove one of them";
    }
    return NULL;
}

/* The job is to share its transaction with those of other groups. */
static const char *conflict_with_lone_batch(const struct spec *spec, const struct entry *entry)
{
    if (spec->entry_count > 1 || entry->targets_listed) {
        return "batch: needs \"each\", \"range\" or \"query\", or a group of just one job; to put "
               "several entries in one transaction, use \"atomic\"";
    }
    if (entry->batch == SPEC_BATCH_AUTO) {
        return "batch: \"auto\" needs \"each\", \"range\" or \"query\"; for one job, give a number";
    }
    if (entry->run.script || entry->key || entry->undo || entry->migration || spec->max_wal_rate) {
        return "batch: one job cannot share its transaction with other groups if it has a "
               "\"script\", a \"key\", an \"undo\", a \"migration\" or a \"max_wal_rate\"; remove "
               "it";
    }
    if (spec->mode == MODE_RACE || spec->mode == MODE_ANY) {
        return "batch: one job cannot share its transaction with other groups in mode \"race\" or "
               "\"any\"; remove the mode";
    }
    return NULL;
}

/* An amendment may have given it what a new group would be refused for. */
uint32_t spec_joint_size(const struct spec *spec)
{
    const struct entry *entry = spec->entries;
    if (spec->job_count != 1 || entry->expansion != EXPANSION_NONE || !entry->transactional ||
        spec->atomic || conflict_with_lone_batch(spec, entry)) {
        return 1;
    }
    bool asks_statement = entry->run.call && !(entry->stated & STATED_BATCH);
    uint32_t size = asks_statement ? statement_batch(entry->run.sql) : entry->batch;
    return size > 0 ? size : 1;
}

static const char *conflict_without_transaction(const struct entry *entry)
{
#define NEEDS_TRANSACTION                                                                          \
    ": needs a transaction, so it cannot go with \"transactional\": false; remove one of them"
    if (entry->key != NULL) {
        return "key" NEEDS_TRANSACTION;
    }
    if (entry->run.script) {
        return "script" NEEDS_TRANSACTION;
    }
    if (entry->batch > 1) {
        return "batch" NEEDS_TRANSACTION;
    }
    if (entry->isolation != ISOLATION_DEFAULT) {
        return "isolation" NEEDS_TRANSACTION;
    }
    return entry->read_only ? "read_only" NEEDS_TRANSACTION : NULL;
}

static bool is_after_later_entry(const struct spec *spec, const struct entry *entry)
{
    return entry->after_count > 0 && spec->entries + entry->after[entry->after_count - 1] > entry;
}

static const char *conflict_with_atomic(const struct spec *spec, const struct entry *entry)
{
    if (entry->key != NULL) {
        return "key: cannot go with \"atomic\", whose jobs all run or none does; rely on the "
               "group's key";
    }
    if (entry->batch > 1) {
        return "batch: an \"atomic\" group is one transaction already; remove \"batch\"";
    }
    if (!entry->transactional) {
        return "transactional: an \"atomic\" group is one transaction; move this job to a group of "
               "its own";
    }
    if (entry->isolation != spec->entries[0].isolation) {
        return "isolation: differs from that of jobs[0], but an \"atomic\" group is one "
               "transaction; give every entry the same";
    }
    if (is_after_later_entry(spec, entry)) {
        return "after: names a later entry, but an \"atomic\" group runs in the listed order; "
               "reorder the entries";
    }
    return NULL;
}

static const char *conflict_with_one_winner(const struct entry *entry)
{
#define NEEDS_MANY                                                                                 \
    " cannot go with mode \"race\" or \"any\", which let one job take effect; remove it, or set "  \
    "\"on_verdict\" to \"continue\""
    if (entry->batch > 1) {
        return "batch: a batch" NEEDS_MANY;
    }
    if (entry->after_count > 0) {
        return "after: a dependency" NEEDS_MANY;
    }
    if (entry->key != NULL) {
        return "key: a job key" NEEDS_MANY;
    }
    return entry->transactional ? NULL : "transactional: false" NEEDS_MANY;
}

static bool validate_combination(const struct spec *spec, const struct entry *entry,
                                 struct error *error)
{
    const char *conflict = conflict_in_entry(entry);
    if (conflict == NULL && !entry->transactional) {
        conflict = conflict_without_transaction(entry);
    }
    if (conflict == NULL && spec->atomic) {
        conflict = conflict_with_atomic(spec, entry);
    }
    if (conflict == NULL && spec_wants_one_winner(spec)) {
        conflict = conflict_with_one_winner(entry);
    }
    if (conflict == NULL && entry->batch > 1 && entry->expansion == EXPANSION_NONE) {
        conflict = conflict_with_lone_batch(spec, entry);
    }
    if (conflict == NULL && spec->in_order && is_after_later_entry(spec, entry)) {
        conflict =
            "after: names a later entry, but the group runs \"in_order\"; reorder the entries";
    }
    return conflict == NULL || error_set(error, ERROR_INVALID, "%s", conflict);
}

static bool validate_result_source(const struct entry *entry, struct error *error)
{
    if (!entry->result_is_read || entry->row_count == 1) {
        return true;
    }
    return error_set(error, ERROR_INVALID,
                     "%s: gives \"%s\" %u jobs, but another entry reads its $result, which needs "
                     "exactly one",
                     entry_expansion_name(entry), entry->name, entry->row_count);
}

static bool has_jobs(const struct spec *spec)
{
    for (uint32_t i = 0; i < spec->entry_count; i++) {
        if (spec->entries[i].row_count > 0) {
            return true;
        }
    }
    return false;
}

bool spec_validate(const struct spec *spec, struct error *error)
{
    if (!spec_validate_growth(spec, error) || !spec_validate_guards(spec, error)) {
        return false;
    }
    if (spec->atomic && spec->mode != MODE_ALL) {
        return error_set(error, ERROR_INVALID, "atomic: needs mode \"all\", not \"%s\"",
                         mode_name(spec->mode));
    }
    if (spec->in_order && (spec->mode == MODE_RACE || spec->mode == MODE_ANY)) {
        return error_set(error, ERROR_INVALID,
                         "in_order: needs mode \"all\" or \"all_settled\", not \"%s\"",
                         mode_name(spec->mode));
    }
    if (spec->in_order && spec->atomic) {
        return error_set(
            error, ERROR_INVALID,
            "in_order: an \"atomic\" group runs in the listed order already; remove it");
    }
    if (spec->mode == MODE_RACE && !has_jobs(spec)) {
        return error_set(error, ERROR_INVALID,
                         "jobs: a \"race\" with no jobs would never end; give at least one");
    }
    for (uint32_t i = 0; i < spec->entry_count; i++) {
        const struct entry *entry = &spec->entries[i];
        if (!validate_statements(entry, error) || !validate_combination(spec, entry, error) ||
            !validate_settings(entry, error) || !validate_result_source(entry, error) ||
            !entry_validate_keys(entry, error)) {
            return error_prefix(error, "jobs[%u].", i);
        }
    }
    return validate_sql(spec->hold_while, "hold_while", error) &&
           spec_validate_no_cycles(spec, error);
}

bool spec_validate_scripts(const struct spec *spec, struct error *error)
{
    for (uint32_t i = 0; i < spec->entry_count; i++) {
        if (spec->entries[i].run.script && !script_check(&spec->entries[i], error)) {
            return error_prefix(error, "jobs[%u].script: ", i);
        }
    }
    return true;
}

#include "model/merge.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "base/word.h"
#include "model/work_settings.h"

#define IS_FIXED ": differs from the group's, which cannot change; leave it out"

static const char *fixed_in_group(const struct spec *spec, const struct spec *asked)
{
    if ((asked->stated & STATED_QUEUE) && strcmp(asked->queue, spec->queue) != 0) {
        return "queue" IS_FIXED;
    }
    if (asked->tenant && !text_equal(asked->tenant, spec->tenant)) {
        return "tenant" IS_FIXED;
    }
    if (asked->sequence && !text_equal(asked->sequence, spec->sequence)) {
        return "sequence" IS_FIXED;
    }
    if ((asked->stated & STATED_ON_FAILURE) && asked->on_failure != spec->on_failure) {
        return "on_failure" IS_FIXED;
    }
    if ((asked->stated & STATED_PRIORITY) && asked->priority != spec->priority) {
        return "priority" IS_FIXED;
    }
    if (asked->run_at_us != 0 && asked->run_at_us != spec->run_at_us) {
        return "run_at: differs from the group's; leave it out, or move the group in a new "
               "revision "
               "(settle amend --run-at)";
    }
    if (!word_find_all(spec->signals, spec->signal_count, asked->signals, asked->signal_count)) {
        return "signals" IS_FIXED;
    }
    if (!word_find_all(spec->after, spec->after_count, asked->after, asked->after_count)) {
        return "after" IS_FIXED;
    }
    if (!word_find_all(spec->webhooks, spec->webhook_count, asked->webhooks,
                       asked->webhook_count)) {
        return "webhooks" IS_FIXED;
    }
    for (int kind = 0; kind < FOLLOW_UP_KINDS; kind++) {
        if (!text_equal(asked->follow_ups[kind].entry, spec->follow_ups[kind].entry)) {
            return "then, catch, finally: cannot change; amend a follow-up under its own key, "
                   "once it has failed";
        }
    }
    return NULL;
}

static const char *fixed_in_entry(const struct entry *entry, const struct entry *asked)
{
    if (asked->isolation != ISOLATION_DEFAULT && asked->isolation != entry->isolation) {
        return "isolation" IS_FIXED;
    }
    return asked->read_only && !entry->read_only ? "read_only" IS_FIXED : NULL;
}

static void merge_retry(struct retry_policy *retry, const struct entry *asked)
{
    if (asked->stated & STATED_ATTEMPTS) {
        retry->attempts = asked->retry.attempts;
    }
    if (asked->stated & STATED_BACKOFF) {
        retry->backoff_ms = asked->retry.backoff_ms;
    }
    if ((asked->stated & STATED_MAX_BACKOFF) ||
        ((asked->stated & STATED_BACKOFF) && retry->max_backoff_ms < retry->backoff_ms)) {
        retry->max_backoff_ms = asked->retry.max_backoff_ms;
    }
    if (asked->stated & STATED_RETRY_ON) {
        retry->on = asked->retry.on;
        retry->on_count = asked->retry.on_count;
    }
}

/* The other settings are part of the work, so the two entries agree on them. */
static void merge_tuning(struct entry *entry, const struct entry *asked, struct arena *arena)
{
    struct chosen_settings tuning = settings_of_tuning(asked);
    if (tuning.count == 0) {
        return;
    }
    struct setting *merged =
        arena_array(arena, entry->setting_count + tuning.count, sizeof *merged);
    for (uint32_t i = 0; i < entry->setting_count; i++) {
        merged[i] = entry->settings[i];
    }
    for (uint32_t i = 0; i < tuning.count; i++) {
        uint32_t at = 0;
        while (at < entry->setting_count &&
               strcasecmp(merged[at].name, tuning.items[i]->name) != 0) {
            at++;
        }
        if (at == entry->setting_count) {
            merged[entry->setting_count++].name = tuning.items[i]->name;
        }
        merged[at].value = tuning.items[i]->value;
    }
    entry->settings = merged;
}

static bool merge_entry(struct entry *entry, const struct entry *asked, struct arena *arena,
                        struct error *error)
{
    const char *fixed = fixed_in_entry(entry, asked);
    if (fixed) {
        return error_set(error, ERROR_INVALID, "%s", fixed);
    }
    entry->timeout_ms = asked->timeout_ms ? asked->timeout_ms : entry->timeout_ms;
    entry->batch = asked->stated & STATED_BATCH ? asked->batch : entry->batch;
    entry->stated |= asked->stated & STATED_BATCH;
    entry->expect_rows = asked->expect_rows.given ? asked->expect_rows : entry->expect_rows;
    entry->table.chunk = asked->table.chunk ? asked->table.chunk : entry->table.chunk;
    entry->max_passes = asked->stated & STATED_MAX_PASSES ? asked->max_passes : entry->max_passes;
    merge_retry(&entry->retry, asked);
    merge_tuning(entry, asked, arena);
    entry->stated |= asked->stated;
    return entry->setting_count <= SPEC_SETTINGS_MAX ||
           error_set(error, ERROR_INVALID, "settings: with the job's own there would be over %d",
                     SPEC_SETTINGS_MAX);
}

static void merge_group(struct spec *spec, const struct spec *asked)
{
    spec->deadline_ms = asked->deadline_ms ? asked->deadline_ms : spec->deadline_ms;
    spec->hold_while = asked->hold_while ? asked->hold_while : spec->hold_while;
    spec->max_wal_rate = asked->max_wal_rate ? asked->max_wal_rate : spec->max_wal_rate;
    spec->max_failures = asked->max_failures ? asked->max_failures : spec->max_failures;
    spec->concurrency = asked->concurrency ? asked->concurrency : spec->concurrency;
    spec->rate = asked->rate > 0 ? asked->rate : spec->rate;
    spec->undo_on = asked->stated & STATED_UNDO_ON ? asked->undo_on : spec->undo_on;
    if (asked->retain_stated) {
        spec->retain_stated = true;
        spec->retain_ms = asked->retain_ms;
    }
    bool reorders = (asked->stated & STATED_IN_ORDER) && asked->in_order != spec->in_order;
    if ((asked->stated & STATED_ON_VERDICT) || (reorders && !(spec->stated & STATED_ON_VERDICT))) {
        spec->continues = asked->continues;
    }
    spec->in_order = reorders ? asked->in_order : spec->in_order;
}

bool spec_merge(struct spec *spec, const struct spec *asked, struct error *error)
{
    const char *fixed = fixed_in_group(spec, asked);
    if (fixed) {
        return error_set(error, ERROR_INVALID, "%s", fixed);
    }
    for (uint32_t i = 0; i < spec->entry_count; i++) {
        if (!merge_entry(&spec->entries[i], &asked->entries[i], &spec->arena, error)) {
            return error_prefix(error, "jobs[%u].", i);
        }
    }
    merge_group(spec, asked);
    return true;
}

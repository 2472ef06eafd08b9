#include "model/work_settings.h"

#include <strings.h>

#include "base/memory.h"

static const char *const tuning[] = {
    "statement_timeout",
    "lock_timeout",
    "transaction_timeout",
    "deadlock_timeout",
    "work_mem",
    "maintenance_work_mem",
    "hash_mem_multiplier",
    "temp_buffers",
    "temp_file_limit",
    "max_parallel_workers_per_gather",
    "max_parallel_maintenance_workers",
    "vacuum_cost_delay",
    "vacuum_cost_limit",
    "jit",
    "synchronous_commit",
};

bool setting_only_tunes(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(tuning); i++) {
        if (strcasecmp(name, tuning[i]) == 0) {
            return true;
        }
    }
    return false;
}

static void insert(struct chosen_settings *chosen, const struct setting *setting)
{
    uint32_t at = 0;
    while (at < chosen->count && strcasecmp(chosen->items[at]->name, setting->name) < 0) {
        at++;
    }
    if (at == chosen->count || strcasecmp(chosen->items[at]->name, setting->name) != 0) {
        for (uint32_t i = chosen->count++; i > at; i--) {
            chosen->items[i] = chosen->items[i - 1];
        }
    }
    chosen->items[at] = setting;
}

static struct chosen_settings choose(const struct entry *entry, bool tunes)
{
    struct chosen_settings chosen = {0};
    for (uint32_t i = 0; i < entry->setting_count; i++) {
        if (setting_only_tunes(entry->settings[i].name) == tunes) {
            insert(&chosen, &entry->settings[i]);
        }
    }
    return chosen;
}

struct chosen_settings settings_of_work(const struct entry *entry)
{
    return choose(entry, false);
}

struct chosen_settings settings_of_tuning(const struct entry *entry)
{
    return choose(entry, true);
}

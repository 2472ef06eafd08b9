/* Which of a job's settings are part of its work. Fingerprints and job keys rest on this, so a
 * change to the list needs a new version of both. */
#pragma once

#include "model/spec.h"

bool setting_only_tunes(const char *name);

/* They point into the entry. */
struct chosen_settings {
    const struct setting *items[SPEC_SETTINGS_MAX];
    uint32_t count;
};

/* All but those that only limit or tune. Both functions give the settings in the order of their
 * names, whatever the case of those; of two with one name, only the later. */
struct chosen_settings settings_of_work(const struct entry *entry);
struct chosen_settings settings_of_tuning(const struct entry *entry);

/* The table of all settings: the one place that knows their names, defaults and ranges. */
#pragma once

#include "app/config.h"

/* One value on its way into its field. */
struct setting_value {
    const struct config_setting *setting;
    const char *text;
    void *field;
    size_t list_length;  /* for an item of a list */
    const char *folder;  /* what a relative path starts from, or NULL */
    struct arena *arena; /* keeps what the field points to */
    struct error *error;
};

struct config_setting {
    const char *name;
    const char *default_text; /* NULL for a list, which is empty unless set */
    bool (*assign)(const struct setting_value *value);
    size_t offset;
    int64_t least, most;
    bool fixed; /* changes only at a restart */
};

/* Each ends with a setting that has no name. Their offsets are into struct config, struct
 * target_settings, struct queue_settings, struct webhook_settings, struct known_token and struct
 * rule. */
extern const struct config_setting top_settings[];
extern const struct config_setting target_settings[];
extern const struct config_setting queue_settings[];
extern const struct config_setting webhook_settings[];
extern const struct config_setting token_settings[];
extern const struct config_setting rule_settings[];

size_t settings_count(const struct config_setting *settings);

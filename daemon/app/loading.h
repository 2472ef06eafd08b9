/* A configuration on its way from the parsed file into its records. */
#pragma once

#include "app/settings.h"
#include "app/syntax.h"

struct loading {
    const struct config_source *source;
    const char *folder;
    cfg_t *tree;
    struct config *config;
    struct error *error;
};

/* A setting's value as it was written, or its default. */
const char *loading_text(const struct loading *loading, cfg_t *section,
                         const struct config_setting *setting, unsigned index);
/* Fills the record from the section, by a table of settings. */
bool loading_assign(const struct loading *loading, cfg_t *section,
                    const struct config_setting *setting, void *record, struct arena *arena);
/* Puts in front of the error where the value came from. */
bool loading_blame(const struct loading *loading, cfg_t *section, const char *name, unsigned index);
bool loading_refuse(const struct loading *loading, cfg_t *section, const char *why);

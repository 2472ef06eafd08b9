#include "app/loading.h"

#include <string.h>

static const char *flag_for(const struct loading *loading, cfg_t *section, const char *name)
{
    const struct config_source *source = loading->source;

    if (section != loading->tree) {
        return NULL;
    }
    return strcmp(name, "database") == 0      ? source->database
           : strcmp(name, "socket") == 0      ? source->socket
           : strcmp(name, "connections") == 0 ? source->connections
                                              : NULL;
}

bool loading_blame(const struct loading *loading, cfg_t *section, const char *name, unsigned index)
{
    if (flag_for(loading, section, name) != NULL) {
        return error_prefix(loading->error, "--%s: ", name);
    }
    if (index >= cfg_size(section, name)) {
        return error_prefix(loading->error, "%s: ", name);
    }
    const struct written_value *written = cfg_getnptr(section, name, index);
    return error_prefix(loading->error, "%s:%d: %s: ", loading->source->path, written->line, name);
}

/* The line is that of the section's closing brace. */
bool loading_refuse(const struct loading *loading, cfg_t *section, const char *why)
{
    return error_set(loading->error, ERROR_INVALID, "%s:%d: %s \"%s\": %s", loading->source->path,
                     section->line, cfg_name(section), cfg_title(section), why);
}

const char *loading_text(const struct loading *loading, cfg_t *section,
                         const struct config_setting *setting, unsigned index)
{
    const char *flag = flag_for(loading, section, setting->name);

    if (flag != NULL) {
        return flag;
    }
    if (index < cfg_size(section, setting->name)) {
        return ((const struct written_value *)cfg_getnptr(section, setting->name, index))->text;
    }
    return setting->default_text;
}

bool loading_assign(const struct loading *loading, cfg_t *section,
                    const struct config_setting *setting, void *record, struct arena *arena)
{
    for (; setting->name != NULL; setting++) {
        struct setting_value value = {
            .setting = setting,
            .field = (char *)record + setting->offset,
            .list_length = setting->default_text == NULL ? cfg_size(section, setting->name) : 1,
            .folder = flag_for(loading, section, setting->name) != NULL ? NULL : loading->folder,
            .arena = arena,
            .error = loading->error,
        };
        for (unsigned i = 0; i < value.list_length; i++) {
            value.text = loading_text(loading, section, setting, i);
            if (!setting->assign(&value)) {
                return loading_blame(loading, section, setting->name, i);
            }
        }
    }
    return true;
}

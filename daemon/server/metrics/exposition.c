#include "server/metrics/exposition.h"

#include <string.h>

void exposition_family(struct buffer *out, const char *name, const char *type, const char *help)
{
    buffer_add_format(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

/* The format has these three escapes and no others. */
static void add_label_value(struct buffer *out, const char *value)
{
    for (; *value != '\0'; value++) {
        if (strchr("\\\"\n", *value) != NULL) {
            buffer_add_char(out, '\\');
        }
        buffer_add(out, *value == '\n' ? "n" : value, 1);
    }
}

void exposition_sample(struct buffer *out, const char *name, const struct label *labels,
                       size_t label_count, double value)
{
    size_t written = 0;

    buffer_add_string(out, name);
    for (size_t i = 0; i < label_count; i++) {
        if (labels[i].value != NULL) {
            buffer_add_format(out, "%c%s=\"", written++ == 0 ? '{' : ',', labels[i].name);
            add_label_value(out, labels[i].value);
            buffer_add_char(out, '"');
        }
    }
    buffer_add_format(out, "%s %.15g\n", written > 0 ? "}" : "", value);
}

void exposition_single(struct buffer *out, const char *name, const char *type, const char *help,
                       double value)
{
    exposition_family(out, name, type, help);
    exposition_sample(out, name, NULL, 0, value);
}

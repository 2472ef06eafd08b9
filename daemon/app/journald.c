#include "app/journald.h"

#define SD_JOURNAL_SUPPRESS_LOCATION

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <systemd/sd-journal.h>
#include <unistd.h>

#include "base/memory.h"

enum {
    FIELDS_MAX = 48
};

bool journald_is_standard_error(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;

    if (stream == NULL || fstat(STDERR_FILENO, &status) != 0) {
        return false;
    }
    CLEANUP(memory_release)
    char *ours = memory_format("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return strcmp(stream, ours) == 0;
}

/* An entry is its NAME=value strings, each with its NUL, and then an empty one. */
static void add_field(struct buffer *out, const char *name, const char *value)
{
    for (; *name != '\0'; name++) {
        buffer_add_char(out, (char)toupper((unsigned char)*name));
    }
    buffer_add_char(out, '=');
    buffer_add(out, value, strlen(value) + 1);
}

static const char *value_of(const char *name, const struct log_field *fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(fields[i].name, name) == 0) {
            return fields[i].value;
        }
    }
    return NULL;
}

/* journald matches whole values, and lets a field have several: so a job's entry, whose id is
 * GROUP/JOB, is also found by its group's. */
static void add_group_id(struct buffer *out, const struct log_field *fields, size_t count)
{
    const char *id = value_of("correlation_id", fields, count);
    const char *job = value_of("job", fields, count);
    const char *slash = id != NULL && job != NULL ? strrchr(id, '/') : NULL;

    if (slash != NULL && strcmp(slash + 1, job) == 0) {
        buffer_add_string(out, "CORRELATION_ID=");
        buffer_add(out, id, (size_t)(slash - id));
        buffer_add_char(out, '\0');
    }
}

void journald_format(struct buffer *out, enum log_level level, const char *event,
                     const struct log_field *fields, size_t count)
{
    static const char *const priorities[] = {
        [LOG_LEVEL_ERROR] = "3",
        [LOG_LEVEL_WARNING] = "4",
        [LOG_LEVEL_INFO] = "6",
        [LOG_LEVEL_DEBUG] = "7",
    };

    /* The message is the usual line, less the time and the level, which journald keeps itself. */
    CLEANUP(buffer_free) struct buffer line = {0};

    log_format(&line, level, event, fields, count);
    buffer_set_length(&line, line.length - 1);
    add_field(out, "message", strstr(line.data, "event="));
    add_field(out, "priority", priorities[level]);
    add_field(out, "event", event);
    for (size_t i = 0; i < count; i++) {
        const char *name = fields[i].name;
        bool taken = strcmp(name, "message") == 0 || strcmp(name, "priority") == 0;
        if (fields[i].value != NULL && !taken) {
            add_field(out, name, fields[i].value);
        }
    }
    add_group_id(out, fields, count);
    buffer_add_char(out, '\0');
}

void journald_write(const struct buffer *entries)
{
    struct iovec fields[FIELDS_MAX];
    int count = 0;

    for (size_t at = 0; at < entries->length;) {
        size_t length = strlen(entries->data + at);
        if (length == 0) {
            sd_journal_sendv(fields, count);
            count = 0;
        } else if (count < FIELDS_MAX) {
            fields[count++] = (struct iovec){entries->data + at, length};
        }
        at += length + 1;
    }
}

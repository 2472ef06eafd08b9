#include "cli/base/local_time.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/timestamp.h"

int64_t local_offset_s(int64_t time_s)
{
    struct tm parts = {0};
    localtime_r(&(time_t){time_s}, &parts);
    return parts.tm_gmtoff;
}

const char *offset_text(struct arena *arena, int64_t offset_s)
{
    int64_t minutes = imaxabs(offset_s) / 60;
    return arena_format(arena, "%c%02" PRId64 ":%02" PRId64, offset_s < 0 ? '-' : '+', minutes / 60,
                        minutes % 60);
}

static const char *local_text(struct arena *arena, int64_t time_us, bool precise)
{
    char text[TIMESTAMP_TEXT_SIZE];
    if (time_us == 0) {
        return "";
    }
    int64_t offset_s = local_offset_s(time_us / US_PER_SECOND);
    char *clock = strchr(timestamp_format(time_us + offset_s * US_PER_SECOND, text), 'T');
    *clock = ' ';
    *strchr(clock, precise ? 'Z' : '.') = '\0';
    return arena_format(arena, "%s %s", text, offset_s ? offset_text(arena, offset_s) : "UTC");
}

const char *time_text(struct arena *arena, int64_t time_us)
{
    return local_text(arena, time_us, false);
}

const char *precise_time_text(struct arena *arena, int64_t time_us)
{
    return local_text(arena, time_us, true);
}

const char *with_local_time(struct arena *arena, const char *message, const char *start)
{
    if (strncmp(message, start, strlen(start)) != 0) {
        return message;
    }
    const char *time = message + strlen(start);
    size_t length = strcspn(time, ", ");
    struct error unused;
    int64_t time_us;
    return timestamp_parse(arena_bytes(arena, time, length), &time_us, &unused)
               ? arena_format(arena, "%s%s%s", start, time_text(arena, time_us), time + length)
               : message;
}

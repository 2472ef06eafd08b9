#include "model/schedule.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

const char *const catch_up_names[] = {
    [CATCH_UP_LATEST] = "latest", [CATCH_UP_ALL] = "all", [CATCH_UP_NONE] = "none"};
const char *const overlap_names[] = {[OVERLAP_SKIP] = "skip",
                                     [OVERLAP_QUEUE] = "queue",
                                     [OVERLAP_REPLACE] = "replace",
                                     [OVERLAP_ALLOW] = "allow"};

char *slot_format(int64_t slot_us, char text[SLOT_TEXT_SIZE])
{
    timestamp_format(slot_us, text);
    if (slot_us % US_PER_SECOND == 0) {
        memcpy(strchr(text, '.'), "Z", sizeof "Z");
    }
    return text;
}

char *slot_format_local(int64_t slot_us, struct zone zone, char text[SLOT_TEXT_SIZE])
{
    int minutes = (int)(zone_offset_s(zone, slot_us) / 60);
    slot_format(slot_us + 60 * US_PER_SECOND * minutes, text);
    if (minutes != 0) {
        snprintf(strchr(text, 'Z'), sizeof "+00:00", "%c%02u:%02u", minutes < 0 ? '-' : '+',
                 (unsigned)abs(minutes) / 60 % 100, (unsigned)abs(minutes) % 60);
    }
    return text;
}

char *slot_key(const char *name, int64_t slot_us)
{
    char slot[SLOT_TEXT_SIZE];
    return memory_format("%s@%s", name, slot_format(slot_us, slot));
}

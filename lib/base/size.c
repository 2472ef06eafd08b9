#include "base/size.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

enum {
    DIGITS_MAX = 6
};

bool size_parse(const char *text, int64_t *bytes)
{
    static const char *const units[] = {"kB", "MB", "GB"};
    size_t digits = strspn(text, "0123456789");
    const char *unit = text + digits;
    for (size_t i = 0; i < COUNT_OF(units) && digits <= DIGITS_MAX; i++) {
        if (strncasecmp(unit, units[i], 2) == 0 && (!unit[2] || strcmp(unit + 2, "/s") == 0)) {
            *bytes = strtoll(text, NULL, 10) << (10 * (i + 1));
            return *bytes > 0;
        }
    }
    return false;
}

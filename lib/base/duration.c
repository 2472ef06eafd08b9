#include "base/duration.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

#define DIGITS "0123456789"

enum {
    /* A day is 2^10 * 84375 ms, so a longer fraction never comes to whole milliseconds. */
    FRACTION_DIGITS_MAX = 10
};

static const struct unit {
    const char *name;
    int64_t ms;
} units[] = {{"d", 86400000}, {"h", 3600000}, {"m", 60000}, {"s", 1000}, {"ms", 1}};

static const struct unit *find_unit(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcmp(units[i].name, name) == 0) {
            return &units[i];
        }
    }
    return NULL;
}

static bool fraction_to_ms(const char *digits, size_t count, int64_t unit_ms, int64_t *ms)
{
    while (count > 0 && digits[count - 1] == '0') {
        count--;
    }
    if (count > FRACTION_DIGITS_MAX) {
        return false;
    }
    int64_t numerator = 0;
    int64_t denominator = 1;
    for (size_t i = 0; i < count; i++) {
        numerator = numerator * 10 + (digits[i] - '0');
        denominator *= 10;
    }
    *ms = numerator * unit_ms / denominator;
    return numerator * unit_ms % denominator == 0;
}

bool duration_parse(const char *text, int64_t *duration_ms, struct error *error)
{
    size_t whole_digits = strspn(text, DIGITS);
    bool has_point = text[whole_digits] == '.';
    const char *fraction = text + whole_digits + has_point;
    size_t fraction_digits = strspn(fraction, DIGITS);
    const struct unit *unit = find_unit(fraction + fraction_digits);
    if (whole_digits == 0 || (has_point && fraction_digits == 0) || unit == NULL) {
        return error_set(error, ERROR_INVALID,
                         "\"%.40s\" is not a duration; write a number without a sign and a unit "
                         "(ms, s, m, h or d), such as \"30s\"",
                         text);
    }
    int64_t fraction_ms = 0;
    if (!fraction_to_ms(fraction, fraction_digits, unit->ms, &fraction_ms)) {
        return error_set(error, ERROR_INVALID,
                         "\"%.40s\" is not a whole number of milliseconds; round it", text);
    }
    int64_t total_ms = 0;
    for (size_t i = 0; i < whole_digits && total_ms <= DURATION_MAX_MS; i++) {
        total_ms = total_ms * 10 + (text[i] - '0') * unit->ms;
    }
    if (total_ms + fraction_ms > DURATION_MAX_MS) {
        return error_set(error, ERROR_INVALID, "\"%.40s\" is too long; the most is 36500d", text);
    }
    *duration_ms = total_ms + fraction_ms;
    return true;
}

char *duration_format(int64_t duration_ms, char text[DURATION_TEXT_SIZE])
{
    const struct unit *unit = duration_ms == 0 ? find_unit("s") : units;
    while (duration_ms % unit->ms != 0) {
        unit++;
    }
    (void)snprintf(text, DURATION_TEXT_SIZE, "%" PRId64 "%s", duration_ms / unit->ms, unit->name);
    return text;
}

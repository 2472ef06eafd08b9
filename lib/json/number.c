#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "json/read.h"
#include "json/write.h"

/* More than a message has digits, so that clamping to it changes no answer. */
#define EXPONENT_MAX INT64_C(1000000000000)

static int64_t read_exponent(const char *at, const char *end)
{
    bool negative = *at == '-';
    int64_t exponent = 0;
    for (at += *at == '-' || *at == '+'; at < end && exponent < EXPONENT_MAX; at++) {
        exponent = exponent * 10 + (*at - '0');
    }
    return negative ? -exponent : exponent;
}

static bool append_digit(uint64_t *magnitude, unsigned digit)
{
    return !__builtin_mul_overflow(*magnitude, 10, magnitude) &&
           !__builtin_add_overflow(*magnitude, digit, magnitude);
}

/* Exact, so that 5.0 and 1e6 are whole and 9007199254740993.5 is not. */
static bool read_magnitude(const char *digits, const char *end, uint64_t *magnitude)
{
    const char *stop = digits;
    const char *point = NULL;
    for (; stop < end && *stop != 'e' && *stop != 'E'; stop++) {
        point = *stop == '.' ? stop : point;
    }
    int64_t whole_digits = (point == NULL ? stop : point) - digits;
    whole_digits += stop < end ? read_exponent(stop + 1, end) : 0;
    for (const char *at = digits; at < stop; at++) {
        if (at == point) {
            continue;
        }
        unsigned digit = (unsigned)(*at - '0');
        if (whole_digits-- > 0 ? !append_digit(magnitude, digit) : digit != 0) {
            return false;
        }
    }
    for (; whole_digits > 0 && *magnitude != 0; whole_digits--) {
        if (!append_digit(magnitude, 0)) {
            return false;
        }
    }
    return true;
}

bool json_integer(struct json value, int64_t *number)
{
    if (json_type_of(value) != JSON_NUMBER) {
        return false;
    }
    bool negative = value.text[0] == '-';
    uint64_t magnitude = 0;
    if (!read_magnitude(value.text + negative, value.text + value.length, &magnitude) ||
        magnitude > (uint64_t)INT64_MAX + negative) {
        return false;
    }
    *number = (int64_t)(negative ? -magnitude : magnitude);
    return true;
}

int64_t json_integer_or(struct json value, int64_t otherwise)
{
    int64_t number;
    return json_integer(value, &number) ? number : otherwise;
}

/* A program that links libsettle may have chosen a locale with a decimal comma. */
static locale_t enter_c_locale(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t previous)
{
    freelocale(uselocale(previous));
}

bool json_double(struct json value, double *number)
{
    if (json_type_of(value) != JSON_NUMBER) {
        return false;
    }
    CLEANUP(memory_release) char *text = memory_bytes(value.text, value.length);
    locale_t previous = enter_c_locale();
    double parsed = strtod(text, NULL);
    leave_c_locale(previous);
    if (!isfinite(parsed)) {
        return false;
    }
    *number = parsed;
    return true;
}

void json_put_double(struct buffer *out, const char *name, double number)
{
    char text[32];
    locale_t previous = enter_c_locale();
    for (int precision = 15; precision <= 17; precision++) {
        (void)snprintf(text, sizeof text, "%.*g", precision, number);
        if (strtod(text, NULL) == number) {
            break;
        }
    }
    leave_c_locale(previous);
    json_put_raw(out, name, isfinite(number) ? text : NULL);
}

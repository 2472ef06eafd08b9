#include "model/cron.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

#define SPACES " \t\r\n"

enum {
    MINUTE,
    HOUR,
    DAY,
    MONTH,
    WEEKDAY,
    FIELD_COUNT,
    /* Dates fall on the same weekdays again after 28 years. */
    CALENDAR_CYCLE_S = 28 * 366 * 24 * 3600,
};

const char *const cron_month_names[12] = {"January",   "February", "March",    "April",
                                          "May",       "June",     "July",     "August",
                                          "September", "October",  "November", "December"};
const char *const cron_weekday_names[7] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                           "Thursday", "Friday", "Saturday"};

static const struct cron_field {
    const char *name;
    int least, most;
    const char *const *names;
    int name_count;
} fields[FIELD_COUNT] = {
    [MINUTE] = {"minute", 0, 59},
    [HOUR] = {"hour", 0, 23},
    [DAY] = {"day of the month", 1, 31},
    [MONTH] = {"month", 1, 12, cron_month_names, 12},
    [WEEKDAY] = {"day of the week", 0, 7, cron_weekday_names, 7},
};

static const struct {
    const char *name, *stands_for;
} shorthands[] = {
    {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"},
    {"@weekly", "0 0 * * 0"}, {"@daily", "0 0 * * *"},    {"@midnight", "0 0 * * *"},
    {"@hourly", "0 * * * *"},
};

static bool read_number(const char *text, int least, int most, int *number)
{
    size_t digits = strspn(text, "0123456789");
    long value = strtol(text, NULL, 10);
    *number = value > most ? most : (int)value;
    return digits > 0 && text[digits] == '\0' && value >= least && value <= most;
}

static bool read_value(const struct cron_field *field, const char *text, int *value,
                       struct error *error)
{
    for (int i = 0; i < field->name_count; i++) {
        if (strcasecmp(text, field->names[i]) == 0 ||
            (strlen(text) == 3 && strncasecmp(text, field->names[i], 3) == 0)) {
            *value = field->least + i;
            return true;
        }
    }
    return read_number(text, field->least, field->most, value) ||
           error_set(error, ERROR_INVALID, "\"%.40s\" is not a number from %d to %d%s%.3s%s", text,
                     field->least, field->most, field->names ? " or a name such as " : "",
                     field->names ? field->names[1] : "",
                     field != &fields[DAY] ? ""
                     : *text == '$'        ? "; the last day is L"
                                           : ", or L");
}

/* Cuts the text at the mark, and returns what follows it, or NULL. */
static char *cut_at(char *text, char mark)
{
    char *found = strchr(text, mark);
    if (found) {
        *found++ = '\0';
    }
    return found;
}

static bool read_range(const struct cron_field *field, char *item, uint64_t *set,
                       struct error *error)
{
    const char *step_text = cut_at(item, '/');
    const char *last_text = strcmp(item, "*") == 0 ? NULL : cut_at(item, '-');
    int first = field->least, last = field->most, step = 1;
    int span = field == &fields[WEEKDAY] ? 7 : field->most - field->least + 1;
    if (last_text || strcmp(item, "*") != 0) {
        if (!read_value(field, item, &first, error) ||
            (last_text && !read_value(field, last_text, &last, error))) {
            return false;
        }
        last = last_text || step_text ? last : first;
    }
    if (field == &fields[WEEKDAY] && last == 0 && first > 0) {
        last = 7;
    }
    if (last < first) {
        return error_set(error, ERROR_INVALID, "%s-%s runs backward; write %s-%d,%d-%s", item,
                         last_text, item, field->most, field->least, last_text);
    }
    if (step_text && !read_number(step_text, 1, span, &step)) {
        return error_set(error, ERROR_INVALID,
                         "the step \"%.40s\" is not a number from 1 to %d. A step begins anew with "
                         "each round of its field; for an even distance, use `every`",
                         step_text, span);
    }
    for (int value = first; value <= last; value += step) {
        *set |= UINT64_C(1) << (field == &fields[WEEKDAY] ? value % 7 : value);
    }
    return true;
}

static bool read_weekdays(char *item, struct cron *cron, struct error *error)
{
    const char *week_text = cut_at(item, '#');
    size_t length = strlen(item);
    bool is_last = !week_text && length > 1 && toupper((unsigned char)item[length - 1]) == 'L';
    int weekday, week = 1;
    if (!week_text && !is_last) {
        return read_range(&fields[WEEKDAY], item, &cron->weekdays, error);
    }
    item[length - is_last] = '\0';
    if (!read_value(&fields[WEEKDAY], item, &weekday, error)) {
        return false;
    }
    if (week_text && !read_number(week_text, 1, CRON_WEEKS_MAX, &week)) {
        return error_set(error, ERROR_INVALID, "after # comes a number from 1 to 5, not \"%.40s\"",
                         week_text);
    }
    *(is_last ? &cron->last_weekdays : &cron->nth_weekdays[week - 1]) |= UINT64_C(1) << weekday % 7;
    return true;
}

static bool read_field(int index, char *text, struct cron *cron, struct error *error)
{
    uint64_t *const sets[] = {&cron->minutes, &cron->hours, &cron->days, &cron->months};
    while (text) {
        char *item = strsep(&text, ",");
        if (index == DAY && strcasecmp(item, "L") == 0) {
            cron->last_day = true;
        } else if (index == WEEKDAY ? !read_weekdays(item, cron, error)
                                    : !read_range(&fields[index], item, sets[index], error)) {
            return error_prefix(error, "the %s: ", fields[index].name);
        }
    }
    return true;
}

static bool read_shorthand(const char *word, struct cron *cron, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(shorthands); i++) {
        if (strcasecmp(word, shorthands[i].name) == 0) {
            return cron_parse(shorthands[i].stands_for, cron, error);
        }
    }
    return error_set(error, ERROR_INVALID,
                     "\"%.40s\" is none of @hourly, @daily, @weekly, @monthly and @yearly", word);
}

bool cron_parse(const char *text, struct cron *cron, struct error *error)
{
    if (strnlen(text, CRON_TEXT_MAX + 1) > CRON_TEXT_MAX) {
        return error_set(error, ERROR_INVALID, "is longer than %d bytes", CRON_TEXT_MAX);
    }
    CLEANUP(memory_release) char *copy = memory_string(text);
    char *words[FIELD_COUNT];
    char *rest;
    int count = 0;
    for (char *word = strtok_r(copy, SPACES, &rest); word; word = strtok_r(NULL, SPACES, &rest)) {
        words[count++ % FIELD_COUNT] = word;
    }
    if (count == 1 && words[0][0] == '@') {
        return read_shorthand(words[0], cron, error);
    }
    if (count != FIELD_COUNT) {
        return error_set(
            error, ERROR_INVALID,
            "has %d field%s, and needs five: minute, hour, day of the month, month and "
            "day of the week. For seconds, use `every`",
            count, count == 1 ? "" : "s");
    }
    *cron = (struct cron){.either_day = words[DAY][0] != '*' && words[WEEKDAY][0] != '*',
                          .fixed_time = words[MINUTE][0] != '*' && words[HOUR][0] != '*'};
    for (int i = 0; i < FIELD_COUNT; i++) {
        if (!read_field(i, words[i], cron, error)) {
            return false;
        }
    }
    return cron_first(cron, 0, CALENDAR_CYCLE_S) < CALENDAR_CYCLE_S ||
           error_set(error, ERROR_INVALID, "never fires: none of its months has such a day");
}

/* The fields of an entry that grows. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "base/word.h"
#include "protocol/spec_reader.h"

enum {
    PASSES_DEFAULT = 10000,
    STEP_DIGITS_MAX = 4,
    TABLE_NAME_MAX = 1024, /* a qualified name in quotes, or a list of columns */
};

bool spec_is_of_dates(const struct field *range)
{
    return json_type_of(json_member(range->value, "from")) == JSON_STRING;
}

static bool read_date(struct spec_reader *reader, const struct field *field, const char **date)
{
    CLEANUP(arena_free) struct arena scratch = {0};
    int64_t time_us;
    if (!field_require(field, reader->error) ||
        !field_name(field, SPEC_NAME_MAX, reader->arena, date, reader->error)) {
        return false;
    }
    return timestamp_parse(arena_format(&scratch, "%sT12:00:00Z", *date), &time_us,
                           reader->error) ||
           field_refuse(field, reader->error,
                        "\"%s\" is neither a number nor a date such as \"2025-01-31\"", *date);
}

static bool read_step(struct spec_reader *reader, const struct field *field, const char **interval)
{
    static const char *const units[] = {"h", "d", "w", "mo", "y"};
    static const char *const words[] = {"hours", "days", "weeks", "months", "years"};
    const char *text = json_string(field->value, reader->arena);
    size_t digits = text ? strspn(text, "0123456789") : 0;
    int unit = digits > 0 ? word_find(units, COUNT_OF(units), text + digits) : -1;
    if (unit < 0 || digits > STEP_DIGITS_MAX || strtol(text, NULL, 10) == 0) {
        return field_refuse(field, reader->error,
                            "for dates it must be 1 to 9999 hours, days, weeks, months or years, "
                            "as in \"6h\", \"1d\", \"2w\", \"1mo\" or \"1y\"");
    }
    *interval = arena_format(reader->arena, "%ld %s", strtol(text, NULL, 10), words[unit]);
    return true;
}

bool spec_read_dates(struct spec_reader *reader, const struct field *range, struct entry *entry)
{
    enum {
        FROM,
        TO,
        STEP,
        TIME_ZONE,
        MEMBER_COUNT
    };
    static const char *const names[MEMBER_COUNT] = {"from", "to", "step", "time_zone"};
    struct field members[MEMBER_COUNT];
    struct dates *dates = &entry->dates;
    if (!field_is_given(range)) {
        return true;
    }
    entry->expansion = EXPANSION_DATES;
    return field_members(range, names, MEMBER_COUNT, members, reader->error) &&
           read_date(reader, &members[FROM], &dates->from) &&
           read_date(reader, &members[TO], &dates->to) &&
           read_step(reader, &members[STEP], &dates->step) &&
           field_name(&members[TIME_ZONE], SPEC_NAME_MAX, reader->arena, &dates->time_zone,
                      reader->error) &&
           (strcmp(dates->from, dates->to) < 0 ||
            field_refuse(&members[TO], reader->error,
                         "must be later than \"from\"; a range of dates ends before its \"to\""));
}

bool spec_read_query(struct spec_reader *reader, const struct field *query, struct entry *entry)
{
    entry->expansion = field_is_given(query) ? EXPANSION_QUERY : entry->expansion;
    return field_text(query, reader->arena, &entry->query, reader->error);
}

bool spec_read_table(struct spec_reader *reader, const struct field *table, struct entry *entry)
{
    enum {
        NAME,
        BY,
        CHUNK,
        MEMBER_COUNT
    };
    static const char *const names[MEMBER_COUNT] = {"name", "by", "chunk"};
    struct field members[MEMBER_COUNT];
    struct error *error = reader->error;
    if (!field_is_given(table)) {
        return true;
    }
    entry->expansion = EXPANSION_TABLE;
    return field_members(table, names, MEMBER_COUNT, members, error) &&
           field_require(&members[NAME], error) &&
           field_name(&members[NAME], TABLE_NAME_MAX, reader->arena, &entry->table.name, error) &&
           field_name(&members[BY], TABLE_NAME_MAX, reader->arena, &entry->table.by, error) &&
           field_positive(&members[CHUNK], SPEC_CHUNK_MAX, &entry->table.chunk, error);
}

bool spec_read_repeat(struct spec_reader *reader, const struct field *repeat, struct entry *entry)
{
    static const char *const names[] = {"max_passes"};
    struct field max_passes;
    if (!field_is_given(repeat)) {
        return true;
    }
    if (!field_members(repeat, names, COUNT_OF(names), &max_passes, reader->error)) {
        return false;
    }
    entry->expansion = EXPANSION_REPEAT;
    entry->max_passes = PASSES_DEFAULT;
    entry->stated |= spec_stated(&max_passes, STATED_MAX_PASSES);
    return field_positive(&max_passes, SPEC_JOBS_MAX, &entry->max_passes, reader->error);
}

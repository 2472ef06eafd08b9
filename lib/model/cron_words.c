/* A cron expression in words. They come from what it matches and not from how it is written, so
 * they show where the two differ. */
#include "base/arena.h"
#include "base/memory.h"
#include "model/cron.h"

enum {
    TIMES_LISTED_MAX = 6,
    ITEMS_MAX = 64,
};

struct list {
    struct arena *arena;
    const char *items[ITEMS_MAX];
    int count;
};

static uint64_t all_from(int least, int most)
{
    return (UINT64_C(2) << most) - (UINT64_C(1) << least);
}

static const char *joined(const struct list *list)
{
    const char *text = "";
    for (int i = 0; i < list->count; i++) {
        const char *between = i == 0 ? "" : i == list->count - 1 ? " and " : ", ";
        text = arena_format(list->arena, "%s%s%s", text, between, list->items[i]);
    }
    return text;
}

static const char *name_of(struct arena *arena, const char *const *names, int value)
{
    return names ? names[value] : arena_format(arena, "%d", value);
}

/* Three or more in a row are one item. */
static struct list list_of(struct arena *arena, uint64_t set, const char *const *names)
{
    struct list list = {arena};
    while (set != 0) {
        int first = __builtin_ctzll(set);
        int length = __builtin_ctzll(~(set >> first));
        int last = length >= 3 ? first + length - 1 : first;
        list.items[list.count++] =
            first == last ? name_of(arena, names, first)
                          : arena_format(arena, "%s to %s", name_of(arena, names, first),
                                         name_of(arena, names, last));
        set &= ~all_from(first, last);
    }
    return list;
}

static const char *set_text(struct arena *arena, uint64_t set, const char *const *names)
{
    struct list list = list_of(arena, set, names);
    return joined(&list);
}

static const char *minutes_text(struct arena *arena, uint64_t minutes)
{
    int count = __builtin_popcountll(minutes);
    uint64_t even = 0;
    for (int minute = 0; minute < 60 && 60 % count == 0; minute += 60 / count) {
        even |= UINT64_C(1) << minute;
    }
    if (count == 60) {
        return "every minute";
    }
    return minutes == even && count > 1
               ? arena_format(arena, "every %d minutes", 60 / count)
               : arena_format(arena, "at minute %s", set_text(arena, minutes, NULL));
}

static const char *times_text(struct arena *arena, const struct cron *cron)
{
    if (__builtin_popcountll(cron->minutes) * __builtin_popcountll(cron->hours) >
        TIMES_LISTED_MAX) {
        const char *minutes = minutes_text(arena, cron->minutes);
        return cron->hours == all_from(0, 23) ? arena_format(arena, "%s of every hour", minutes)
                                              : arena_format(arena, "%s of hour %s", minutes,
                                                             set_text(arena, cron->hours, NULL));
    }
    struct list list = {arena};
    for (int minute = 0; minute < 24 * 60; minute++) {
        if ((cron->hours >> minute / 60 & cron->minutes >> minute % 60 & 1) != 0) {
            list.items[list.count++] = arena_format(arena, "%02d:%02d", minute / 60, minute % 60);
        }
    }
    return arena_format(arena, "at %s", joined(&list));
}

static const char *weekdays_text(struct arena *arena, const struct cron *cron)
{
    static const char *const places[] = {"first", "second", "third", "fourth", "fifth", "last"};
    struct list list = list_of(arena, cron->weekdays, cron_weekday_names);
    for (int week = 0; week <= CRON_WEEKS_MAX; week++) {
        uint64_t set = week < CRON_WEEKS_MAX ? cron->nth_weekdays[week] : cron->last_weekdays;
        if (set != 0) {
            list.items[list.count++] = arena_format(arena, "the month's %s %s", places[week],
                                                    set_text(arena, set, cron_weekday_names));
        }
    }
    return joined(&list);
}

static const char *days_text(struct arena *arena, const struct cron *cron)
{
    bool every_day = cron->days == all_from(1, 31);
    bool every_weekday = cron->weekdays == all_from(0, 6);
    if (cron->either_day ? every_day || every_weekday : every_day && every_weekday) {
        return "every day";
    }
    if (every_day) {
        return arena_format(arena, "on %s", weekdays_text(arena, cron));
    }
    const char *days =
        arena_format(arena, "on %s%s%s%s of the month", cron->days ? "day " : "",
                     set_text(arena, cron->days, NULL), cron->days && cron->last_day ? " and " : "",
                     cron->last_day ? "the last day" : "");
    return every_weekday ? days
                         : arena_format(arena, "%s %s %s", days,
                                        cron->either_day ? "and also on every" : "if that is",
                                        weekdays_text(arena, cron));
}

void cron_describe(const struct cron *cron, struct buffer *out)
{
    CLEANUP(arena_free) struct arena arena = {0};
    buffer_add_format(out, "%s, %s", times_text(&arena, cron), days_text(&arena, cron));
    if (cron->months != all_from(1, 12)) {
        buffer_add_format(out, ", in %s", set_text(&arena, cron->months >> 1, cron_month_names));
    }
}

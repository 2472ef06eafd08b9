#include "cli/compose/lost_settings.h"

#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "cli/base/output.h"
#include "model/statement.h"

struct lost_setting {
    const char *name; /* NULL if it cannot be told */
    const char *value;
    const char *label;
    size_t line;
};

static bool is_named(const struct lost_setting *setting, const char *name)
{
    return setting->name && strcasecmp(setting->name, name) == 0;
}

/* The word after RESET for the two settings that RESET ALL leaves alone; otherwise NULL. */
static const char *reset_of(const struct lost_setting *setting)
{
    if (is_named(setting, "role")) {
        return "ROLE";
    }
    return is_named(setting, "session_authorization") ? "SESSION AUTHORIZATION" : NULL;
}

static bool replaces(const struct assignment *assignment, const struct lost_setting *setting,
                     struct arena *arena)
{
    if (!assignment->name) {
        return !reset_of(setting);
    }
    return is_named(setting, assignment->name) &&
           (!assignment->value || strcmp(assignment_value_after(assignment, setting->value, arena),
                                         assignment->value) == 0);
}

static void drop_replaced(struct lost_settings *lost, const struct assignment *assignment)
{
    size_t kept = 0;
    for (size_t i = 0; i < lost->count; i++) {
        if (!replaces(assignment, &lost->items[i], lost->arena)) {
            lost->items[kept++] = lost->items[i];
        }
    }
    lost->count = kept;
}

static void add(struct lost_settings *lost, struct lost_setting setting)
{
    lost->items =
        arena_grow(lost->arena, lost->items, lost->count, &lost->capacity, sizeof setting);
    lost->items[lost->count++] = setting;
}

size_t lost_settings_refuse(struct lost_settings *lost)
{
    size_t count = lost->count;
    CLEANUP(buffer_free) struct buffer resets = {0};
    for (size_t i = 0; i < count; i++) {
        const struct lost_setting *setting = &lost->items[i];
        const char *reset = reset_of(setting) ? reset_of(setting) : "ALL";
        if (i < SCRIPT_PROBLEMS_MAX) {
            say("%s: line %zu: this change of %s would not reach the next job, as it does in psql",
                setting->label, setting->line, setting->name ? setting->name : "settings");
        }
        if (!strstr(buffer_text(&resets), reset)) {
            buffer_add_format(&resets, " -c 'RESET %s'", reset);
        }
    }
    if (count > 0) {
        say_more("If it is meant to, join them into one file, or give it to every job with --set. "
                 "If it is not, put%s between them.",
                 resets.data);
    }
    lost->count = 0;
    return count;
}

size_t lost_settings_add_job(struct lost_settings *lost, const struct source *source,
                             struct source_shape shape)
{
    struct arena *arena = lost->arena;
    struct lost_settings own = {arena};
    const char *label = arena_string(arena, source->label);
    bool keeps_to_itself = shape.is_script || source->file;
    size_t refused = 0;
    struct splitter splitter = source_script(source).splitter;
    for (struct piece piece; splitter_next(&splitter, &piece);) {
        struct assignment assignment;
        if (piece.kind != PIECE_STATEMENT) {
            continue;
        }
        if (!assignment_read(piece.tokens, arena, &assignment)) {
            refused +=
                statement_controls_transaction(piece.tokens) ? 0 : lost_settings_refuse(lost);
            if (keeps_to_itself && source_hides_setting(&piece)) {
                add(&own, (struct lost_setting){NULL, NULL, label, piece.line});
            }
            continue;
        }
        drop_replaced(lost, &assignment);
        drop_replaced(&own, &assignment);
        bool resets = !assignment.value && !assignment.unreadable;
        if (!keeps_to_itself) {
            lost->shared |= !resets;
        } else if (!source_is_harmless(&assignment) && (!resets || lost->shared)) {
            add(&own, (struct lost_setting){assignment.name, assignment.value, label, piece.line});
        }
    }
    for (size_t i = 0; i < own.count; i++) {
        add(lost, own.items[i]);
    }
    return refused;
}
